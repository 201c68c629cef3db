//! Many tenants reach a worker at once, and none of their code is compiled.

use std::{sync::Barrier, thread};

use tensorpen_tests::guest;

use super::Size;
use crate::{
    expect::Yields,
    footprint::Footprint,
    jobs::ramp,
    stage::{FIRST, Settings, Stage, constant, wait_until_empty},
};

/// The others bring only a tiny module, which spares the test most of the compiler's time.
const WITH_RUST_GUEST: usize = 20;
/// What the worker may keep for a tenant that has gone: its code, until room is needed.
const KEPT_KIB: usize = 512;
const KEPT_MAPPINGS: usize = 8;

pub fn run(size: Size) {
    let names: Vec<_> = (0..size.pick(20, 200)).map(|index| format!("tenant{index}")).collect();
    let settings = Settings::new(&names.iter().map(|name| (&**name, "")).collect::<Vec<_>>());
    let stage = Stage::start(&mut settings.cold_worker());
    let (before, compiles) = (stage.footprint(), stage.total("compiles_total"));
    let (start, served) = (Barrier::new(names.len()), Barrier::new(names.len()));
    thread::scope(|scope| {
        for (index, name) in names.iter().enumerate() {
            let (stage, start, served) = (&stage, &start, &served);
            scope.spawn(move || {
                start.wait();
                let (context, own) = (stage.context(name), index as i64);
                let x = context.tensor_on(ramp(10_000, 1, own).unwrap(), FIRST).unwrap();
                assert_eq!(constant(&context, own).arg(&x).int(), own);
                if index % WITH_RUST_GUEST == 0 {
                    let step =
                        context.register_file(guest("guest-probe")).unwrap().function("step");
                    let y = step.unwrap().call().device(FIRST).arg(&x).attr("times", 2).outcome();
                    assert!(y.unwrap() == ramp(10_000, 2, 2 * own).unwrap());
                }
                served.wait();
                assert!(x.fetch().unwrap() == ramp(10_000, 1, own).unwrap());
            });
        }
        stage.bystander.goes_on();
    });
    let expected = names.len() + names.len() / WITH_RUST_GUEST;
    assert_eq!(stage.total("compiles_total") - compiles, expected as u64);
    names.iter().for_each(|name| wait_until_empty(&stage.worker.address, name));
    if size.is_full {
        stage.regains(Footprint {
            resident_mib: before.resident_mib + names.len() * KEPT_KIB / 1024,
            mappings: before.mappings + names.len() * KEPT_MAPPINGS,
            ..before
        });
    }
}
