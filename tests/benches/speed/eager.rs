//! Eager operators.

use std::time::Instant;

use tensorpen::{Context, Function, Tensor, TensorHandle};

use crate::{
    Result, builder,
    peer::TensorFlow,
    report::{Target, best_of, each, memory_mib, row},
    tensors::{native_add, ramp},
};

pub fn scalar_add() -> Result {
    let (context, mut tensorflow) = (builder().build()?, TensorFlow::start("local")?);
    let one = context.tensor(Tensor::scalar(1.0f32)?)?;
    let mut ours =
        || each(2_000, || Ok(context.op("Add")?.call().arg(&one).arg(&one).run()?.into_one()?));
    let [ours, theirs] = best_of(20, [&mut ours, &mut || tensorflow.seconds_per_op()])?;
    row(
        "Eager scalar Add",
        "µs",
        ours * 1e6,
        ("TensorFlow", theirs * 1e6),
        Target::AtMost(1.0 / 3.0),
    );
    Ok(())
}

pub fn chains() -> Result {
    for (mib, steps) in [(4, 100), (64, 10)] {
        let (context, len) = (builder().threads(1).build()?, (mib << 20) / 4);
        let (add, step) = (context.op("Add")?, ramp(&[len])?);
        let x = context.tensor(step.clone())?;
        let (mut current, mut next) = (vec![1.0; len], vec![1.0; len]);
        let mut native = || {
            each(steps, || {
                native_add(&current, step.as_slice()?, &mut next);
                std::mem::swap(&mut current, &mut next);
                Ok(())
            })
        };
        let chain = |gives_up: bool| {
            let mut sum = context.tensor(ramp(&[len])?)?;
            let start = Instant::now();
            for _ in 0..steps {
                let _kept = (!gives_up).then(|| sum.clone());
                sum = add.call().arg(sum).arg(&x).run()?.into_one()?;
            }
            let seconds = start.elapsed().as_secs_f64() / steps as f64;
            assert_eq!(sum.fetch()?.as_slice::<f32>()?[7], 7.0 * (steps + 1) as f32);
            Ok(seconds)
        };
        let [native, given_up, kept] =
            best_of(8, [&mut native, &mut || chain(true), &mut || chain(false)])?;
        for (how, seconds) in [("`y = Add(y, &x)`", given_up), ("`y = Add(&y, &x)`", kept)] {
            let name = format!("Chain of {how} on {mib} MiB, one thread");
            row(&name, "ms", seconds * 1e3, ("native loop", native * 1e3), Target::AtMost(1.5));
        }
    }
    Ok(())
}

/// The seconds per op of a chain whose every result stays alive.
fn live_chain(context: &Context, add: &Function, count: usize) -> Result<f64> {
    let one = context.tensor(Tensor::scalar(1.0f32)?)?;
    let mut handles: Vec<TensorHandle> = vec![one.clone()];
    let start = Instant::now();
    for index in 0..count {
        handles.push(add.call().arg(&handles[index]).arg(&one).run()?.into_one()?);
    }
    context.sync()?;
    let seconds = start.elapsed().as_secs_f64() / count as f64;
    assert_eq!(handles[count].fetch()?.as_slice::<f32>()?, [(count + 1) as f32]);
    Ok(seconds)
}

pub fn scale() -> Result {
    let context = builder().asynchronous(true).build()?;
    let add = context.op("Add")?;
    live_chain(&context, &add, 10_000)?;
    let resident = || memory_mib("/proc/self/status", "VmRSS");
    let (charged, before) = (context.memory_used(), resident()?);
    let [few, many] = best_of(
        3,
        [&mut || live_chain(&context, &add, 10_000), &mut || live_chain(&context, &add, 1_000_000)],
    )?;
    row(
        "Async op among 1,000,000 live handles",
        "µs",
        many * 1e6,
        ("among 10,000", few * 1e6),
        Target::AtMost(1.25),
    );
    // Memory that is held only for speed goes back within two seconds.
    std::thread::sleep(std::time::Duration::from_millis(2500));
    let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    row(
        "Budget in use once they are dropped",
        "MiB",
        mib(context.memory_used()),
        ("before", mib(charged)),
        Target::AtMost(1.0),
    );
    row(
        "Resident memory once they are dropped",
        "MiB",
        resident()?,
        ("before", before),
        Target::AtMost(1.25),
    );
    Ok(())
}
