//! Single operators, against the other WebAssembly runtimes and at odd sizes.

use std::{iter::repeat, process::Command};

use tensorpen::{Context, TensorHandle};
use tensorpen_tests::scratch;

use crate::{
    Result, builder,
    report::{Target, best_of, each, row},
    runtimes::{self, Input, Runtime, on},
};

/// A turn takes about this many seconds, or else is one call.
const TURN: f64 = 0.02;

struct Case {
    title: String,
    op: &'static str,
    inputs: Vec<Input>,
    /// The size of the work, in any unit that is the same for one operator.
    work: usize,
}

fn product([m, k, n]: [usize; 3]) -> Case {
    let inputs = vec![Input::floats("A", &[m, k]), Input::floats("B", &[k, n])];
    Case { title: format!("{m} x {k} x {n} product"), op: "MatMul", inputs, work: m * k * n }
}

fn convolution(channels: usize, size: usize) -> Case {
    let (x, w) = ([1, channels, size, size], [channels, channels, 3, 3]);
    Case {
        title: format!("3 x 3 convolution of {channels} x {size} x {size}"),
        op: "Conv",
        inputs: vec![Input::floats("X", &x), Input::floats("W", &w)],
        work: (channels * size).pow(2),
    }
}

fn softmax(rows: usize, cols: usize) -> Case {
    let inputs = vec![Input::floats("X", &[rows, cols])];
    Case { title: format!("Softmax of {rows} x {cols}"), op: "Softmax", inputs, work: rows * cols }
}

/// Each with odd sizes near it.
fn cases() -> [(Case, Vec<Case>); 5] {
    [
        (product([256; 3]), vec![product([255, 257, 253])]),
        (product([1024; 3]), vec![product([1023, 1025, 1021])]),
        (product([128, 384, 1536]), vec![product([127, 383, 1537])]),
        (convolution(64, 56), vec![convolution(63, 55)]),
        // The second falls just short of whole 2 MiB blocks, so half of its result is copied out.
        (softmax(1024, 1024), vec![softmax(1027, 1023), softmax(1025, 1023)]),
    ]
}

/// What calls the eager operator, and how many calls make a turn.
fn prepare(
    context: &Context,
    case: &Case,
) -> Result<(impl Fn() -> Result<TensorHandle> + use<>, usize)> {
    let (op, is_padded) = (context.op(case.op)?, case.op == "Conv");
    let inputs = case.inputs.iter().map(|input| Ok(context.tensor(input.tensor()?)?));
    let inputs: Vec<_> = inputs.collect::<Result<_>>()?;
    let run = move || {
        let call = inputs.iter().fold(op.call(), |call, input| call.arg(input));
        let call = if is_padded { call.attr("pads", vec![1i64; 4]) } else { call };
        Ok(call.run()?.into_one()?)
    };
    run()?;
    let count = (TURN / each(3, &run)?).ceil() as usize;
    Ok((run, count))
}

pub fn against_peers(threads: usize) -> Result {
    let (context, folder) = (builder().threads(threads).build()?, scratch());
    let (mut web, mut tfjs) = (Runtime::onnxruntime_web(threads)?, Runtime::tensorflow_js()?);
    for (case, _) in cases() {
        let work = runtimes::work(case.op, &folder.path().join("operator.onnx"), &case.inputs);
        let mut write = Command::new(runtimes::python());
        if !write
            .arg(runtimes::script("operator_model.py"))
            .arg(work.to_string())
            .status()?
            .success()
        {
            return Err("the operator's model could not be written".into());
        }
        let (run, count) = prepare(&context, &case)?;
        let expected = runtimes::checksum(&run()?)?;
        web.open(&work, expected)?;
        tfjs.open(&work, expected)?;
        let [ours, by_web, by_tfjs] = best_of(
            20,
            [&mut || each(count, &run), &mut || web.each(count), &mut || tfjs.each(count)],
        )?;
        let better =
            if by_web < by_tfjs { (web.name, by_web * 1e3) } else { (tfjs.name, by_tfjs * 1e3) };
        row(
            &format!("{}, {}", case.title, on(threads)),
            "ms",
            ours * 1e3,
            better,
            Target::AtMost(1.0),
        );
    }
    Ok(())
}

pub fn odd_sizes() -> Result {
    for threads in [1, 2] {
        let context = builder().threads(threads).build()?;
        for (round, odd) in cases().iter().flat_map(|(round, odd)| repeat(round).zip(odd)) {
            let ((run_round, count), (run_odd, _)) =
                (prepare(&context, round)?, prepare(&context, odd)?);
            let [by_round, by_odd] =
                best_of(25, [&mut || each(count, &run_round), &mut || each(count, &run_odd)])?;
            let scaled = by_round * odd.work as f64 / round.work as f64;
            let baseline = ("at the round sizes' rate", scaled * 1e3);
            let title = format!("{}, {}", odd.title, on(threads));
            row(&title, "ms", by_odd * 1e3, baseline, Target::AtMost(1.0 / 0.85));
        }
    }
    Ok(())
}
