//! What tenants ask of the workers. Each job checks its answer against plain arithmetic.

use std::{thread, time::Duration};

use fastrand::Rng;
use tensorpen::{Call, Context, Error, ErrorKind, Module, Result, Tensor, TensorHandle, Variable};
use tensorpen_tests::{guest, repo_root};

use crate::stage::client;

pub const HOSTILE: &str = "hostile";
/// Below and above the sizes at which a tensor is sent in chunks, and moved by its pages.
const LENGTHS: [usize; 6] = [1, 7, 1000, 9000, 40_000, 300_000];

/// The name of an error that a fault of the fleet can cause. Any other ends the run.
pub fn excuse(error: &Error) -> &'static str {
    use ErrorKind::*;
    let is_excused = matches!(error.kind(), Unreachable | WorkerRestarted | ContextExpired);
    assert!(is_excused, "{error}");
    error.kind().name()
}

pub struct Tenant {
    context: Context,
    module: Module,
    is_hostile: bool,
    workers: usize,
    /// With the least and the most that it may have counted.
    counter: Option<(Variable, i64, i64)>,
}

pub fn ramp(len: usize, times: i64, plus: i64) -> Result<Tensor> {
    Tensor::from_fn(&[len], |index| index as i64 * times + plus)
}

fn check(result: &TensorHandle, expected: Tensor) -> Result<()> {
    let found = result.fetch()?;
    assert!(found == expected, "the answer {found:?} is wrong");
    Ok(())
}

/// The call must fail in this way, unless the fleet fails first.
fn fails(outcome: Result<()>, kind: ErrorKind) -> Result<()> {
    let error = outcome.expect_err("the call cannot succeed");
    if error.kind() == kind { Ok(()) } else { Err(error) }
}

impl Tenant {
    pub fn connect(name: &str, addresses: &[String]) -> Result<Self> {
        let context = client(name).asynchronous(true).workers(addresses).build()?;
        let is_hostile = name == HOSTILE;
        let hostile = || repo_root().join("tests/guests/wat/hostile.wat");
        let module =
            context.register_file(if is_hostile { hostile() } else { guest("guest-probe") })?;
        Ok(Self { context, module, is_hostile, workers: addresses.len(), counter: None })
    }

    fn anywhere(&self, random: &mut Rng) -> String {
        format!("/job:worker/task:{}", random.usize(..self.workers))
    }

    fn call(&self, name: &str, random: &mut Rng) -> Result<Call> {
        Ok(self.module.function(name)?.call().device(&self.anywhere(random)))
    }

    pub fn any_job(&mut self, random: &mut Rng) -> Result<()> {
        match random.u32(..6) {
            _ if self.is_hostile => self.misbehave(random),
            0 | 1 => self.chain_from_here(random),
            2 => self.chain_from_a_worker(random),
            3 => self.count(random),
            4 => self.look_up(random),
            _ => self.cancel(random),
        }
    }

    fn chain_from_here(&self, random: &mut Rng) -> Result<()> {
        let (len, mut times, mut plus) = (LENGTHS[random.usize(..LENGTHS.len())], 1, 0);
        let mut x = self.context.tensor(ramp(len, times, plus)?)?;
        for step in 0..random.i64(1..6) {
            let call = self.call("step", random)?.arg(x).attr("times", 3).attr("plus", step);
            (x, times, plus) = (call.run()?.into_one()?, 3 * times, 3 * plus + step);
        }
        check(&x, ramp(len, times, plus)?)
    }

    fn chain_from_a_worker(&self, random: &mut Rng) -> Result<()> {
        let (len, steps) = (LENGTHS[random.usize(..LENGTHS.len())], random.usize(1..5));
        let devices: Vec<_> = (0..steps).map(|_| self.anywhere(random)).collect();
        let call = self.call("chain", random)?.arg(ramp(len, 1, 0)?).attr("devices", devices);
        let result = call.attr("scripts", vec![String::new(); steps]).run()?.into_one()?;
        let (times, plus) = (0..steps as i64).fold((1, 0), |(t, p), step| (3 * t, 3 * p + step));
        check(&result, ramp(len, times, plus)?)
    }

    /// A call that succeeds has counted once, and one that fails at most once.
    fn count(&mut self, random: &mut Rng) -> Result<()> {
        let call = self.call("bump", random)?;
        let home = self.anywhere(random);
        let (variable, least, most) = match &mut self.counter {
            Some(counter) => counter,
            none => none.insert((self.context.variable_on(Tensor::scalar(0i64)?, &home)?, 0, 0)),
        };
        let count = || {
            *most += 1;
            call.arg(&*variable).arg(Tensor::scalar(1i64)?).run()?.wait()?;
            *least += 1;
            let counted = variable.read()?.fetch()?.as_slice::<i64>()?[0];
            assert!((*least..=*most).contains(&counted), "{counted} is not in {least}..={most}");
            *least = counted;
            Ok(())
        };
        count().inspect_err(|error: &Error| {
            if error.kind() != ErrorKind::Unreachable {
                self.counter = None;
            }
        })
    }

    /// There are few tables, so that the workers' caches of them stop growing early.
    fn look_up(&self, random: &mut Rng) -> Result<()> {
        let (len, first) = (LENGTHS[random.usize(..LENGTHS.len())], random.i64(0..2));
        let table = self.module.function("look_up")?.bind("rows", ramp(len, 1, first)?)?;
        let call = table.call().device(&self.anywhere(random)).attr("row", len as i64 - 1);
        let found = call.run()?.into_one()?.fetch()?;
        assert_eq!(found.as_slice::<i64>()?[0], first + len as i64 - 1);
        Ok(())
    }

    fn cancel(&self, random: &mut Rng) -> Result<()> {
        let call = self.call("relay", random)?.arg(Tensor::scalar(0i64)?);
        let inner = if random.bool() { "spin" } else { "sleep" };
        let outputs = call.attr("device", self.anywhere(random)).attr("inner", inner).run()?;
        thread::sleep(Duration::from_micros(random.u64(..5000)));
        outputs.cancel();
        fails(outputs.wait(), ErrorKind::Cancelled)
    }

    fn misbehave(&self, random: &mut Rng) -> Result<()> {
        use ErrorKind::*;
        let ends = [
            ("spin", DeadlineExceeded),
            ("sleep", DeadlineExceeded),
            ("flood", DeadlineExceeded),
            ("recurse", LimitExceeded),
            ("grow", LimitExceeded),
            ("hoard", LimitExceeded),
            ("panic", Panic),
            ("wild_store", Trap),
        ];
        let (name, kind) = ends[random.usize(..ends.len())];
        let mut call = self.call(name, random)?;
        if kind == DeadlineExceeded {
            call = call.timeout(Duration::from_millis(random.u64(1..100)));
        }
        fails(call.run().and_then(|outputs| outputs.wait()), kind)?;
        let answer = self.call("answer", random)?.run()?.into_one()?;
        check(&answer, Tensor::scalar(424_242i64)?)
    }
}
