//! What it costs to get large tensors in and out.

use std::{hint::black_box, time::Instant};

use tensorpen::{Tensor, TensorHandle};

use crate::{
    Result, bench_module, builder,
    report::{Target, best_of, each, memory_mib, row},
};

const WIDTH: usize = 64;
const LARGE_ROWS: usize = (256 << 20) / (4 * WIDTH);

pub fn ramp(shape: &[usize]) -> Result<Tensor> {
    Ok(Tensor::from_fn(shape, |index| (index % 1000) as f32)?)
}

/// The baseline. It writes to memory that is already there, so it pays for no page fault.
pub fn native_add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    for ((sum, a), b) in sum.iter_mut().zip(black_box(a)).zip(b) {
        *sum = a + b;
    }
    black_box(sum);
}

pub fn reuse() -> Result {
    let context = builder().build()?;
    let function = bench_module(&context)?.function("row")?;
    let [small, large] =
        [context.tensor(ramp(&[4, WIDTH])?)?, context.tensor(ramp(&[LARGE_ROWS, WIDTH])?)?];
    let read = |table| each(1_000, || Ok(function.call().arg(table).attr("index", 3).run()?));
    let [small, large] = best_of(20, [&mut || read(&small), &mut || read(&large)])?;
    let baseline = ("1 KiB input", small * 1e6);
    row(
        "Repeated call that reads one row of 256 MiB",
        "µs",
        large * 1e6,
        baseline,
        Target::AtMost(2.0),
    );
    Ok(())
}

pub fn sharing() -> Result {
    let context = builder().build()?;
    let total = bench_module(&context)?.function("total")?;
    total.call().prepare()?;
    // This counts a page that is mapped several times once.
    let physical = || memory_mib("/proc/self/smaps_rollup", "Pss");
    let before = physical()?;
    let table = context.tensor(ramp(&[LARGE_ROWS, WIDTH])?)?;
    // Twice, since a tensor's very first use is a plain copy.
    for _ in 0..2 {
        let start = |_| total.call().arg(&table).attr("linger_ms", 1500).start();
        (0..8)
            .map(start)
            .collect::<tensorpen::Result<Vec<_>>>()?
            .iter()
            .try_for_each(|call| call.wait())?;
    }
    let (held, mapped) = (physical()? - before, memory_mib("/proc/self/smaps_rollup", "Rss")?);
    assert!(mapped > 8.0 * 256.0, "eight sandboxes map the tensor");
    row(
        "Memory with eight sandboxes on one tensor",
        "MiB",
        held,
        ("the tensor", 256.0),
        Target::AtMost(1.1),
    );
    Ok(())
}

pub fn add() -> Result {
    const LEN: usize = 16 << 20;
    let context = builder().build()?;
    let function = bench_module(&context)?.function("add")?;
    let inputs = || Result::Ok([ramp(&[LEN])?, ramp(&[LEN])?]);
    let mut sum = vec![1.0; LEN];
    let mut native = || {
        let [a, b] = inputs()?;
        let (a, b) = (a.as_slice()?, b.as_slice()?);
        each(1, || {
            native_add(a, b, &mut sum);
            Ok(())
        })
    };
    let ours = |gives_up: bool| {
        let [a, b] = inputs()?;
        let (a, b) = (context.tensor(a)?, context.tensor(b)?);
        let _kept: Option<[TensorHandle; 2]> = (!gives_up).then(|| [a.clone(), b.clone()]);
        let start = Instant::now();
        let sum = function.call().arg(a).arg(b).run()?.into_one()?;
        let seconds = start.elapsed().as_secs_f64();
        assert_eq!(sum.fetch()?.as_slice::<f32>()?[LEN - 1], (2 * ((LEN - 1) % 1000)) as f32);
        Ok(seconds)
    };
    let [native, kept, given_up] =
        best_of(15, [&mut native, &mut || ours(false), &mut || ours(true)])?;
    let baseline = ("native loop", native * 1e3);
    row("A user's `a + b` on new 64 MiB inputs", "ms", kept * 1e3, baseline, Target::AtMost(3.5));
    row("The same, with the handles given up", "ms", given_up * 1e3, baseline, Target::AtMost(1.5));
    Ok(())
}
