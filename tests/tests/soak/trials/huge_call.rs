//! One call takes most of its tenant's memory, and small calls of the same function follow. The
//! worker must give the memory back, though they keep the sandbox in use.

use tensorpen::Tensor;
use tensorpen_tests::guest;

use super::Size;
use crate::{
    expect::{Yields, eventually},
    jobs::ramp,
    stage::{FIRST, Settings, Stage},
};

const TENANT: &str = "uneven";
const MIB: usize = 1 << 20;

pub fn run(size: Size) {
    let (input, scratch) = size.pick((32 * MIB, 256 * MIB), (256 * MIB, 1024 * MIB));
    let quota = format!("quotas.memory = '{}'", scratch + 5 * input);
    let settings = Settings::new(&[(TENANT, &quota)]);
    let stage = Stage::start(&mut settings.worker());
    let context = stage.context(TENANT);
    let step = context.register_file(guest("guest-probe")).unwrap().function("step").unwrap();
    let call = |x: &Tensor, script: &str| {
        let call = step.call().device(FIRST).arg(x.clone()).attr("times", 2).attr("script", script);
        call.outcome().unwrap()
    };
    let pair = |bytes: usize| [1, 2].map(|times| ramp(bytes / 8, times, 0).unwrap());
    let [huge, doubled] = pair(input);

    // From 2 MiB on, a call uses the same kind of memory as the huge one did.
    for small in size.pick(&[3 * MIB][..], &[8, 3 * MIB]) {
        let [x, y] = pair(*small);
        let small_call = || assert!(call(&x, "") == y);
        small_call();
        let (before, held) = (stage.footprint(), stage.held(TENANT, "memory"));
        assert!(call(&huge, &format!("hoard {}", scratch / MIB)) == doubled);
        assert!(stage.footprint().has_outgrown(&before), "the call was not huge");
        eventually("the memory is given back", || {
            small_call();
            let resident_mib = stage.footprint().resident_mib;
            resident_mib < before.resident_mib + scratch / MIB / 4
                && stage.held(TENANT, "memory") < held + scratch as u64 / 4
        });
        println!("before: {before}\n after: {}", stage.footprint());
    }
}
