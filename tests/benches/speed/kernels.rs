//! The matrix product, against what 128-bit vectors can do at all.

use tensorpen::{Outputs, Tensor};

use crate::{
    Result, bare, bench_module, builder,
    report::{Target, best_of, each, row},
};

const SIZE: usize = 1024;
/// Enough independent sums to hide the latency of the instruction, and few enough for registers.
const ACCUMULATORS: usize = 12;
const PEAK_STEPS: u32 = 10_000_000;

/// Each sum is the first operand: as the third, Cranelift would copy a register for every step.
fn peak_loop() -> String {
    let all = |line: fn(usize) -> String| (0..ACCUMULATORS).map(line).collect::<String>();
    format!(
        r#"(module (func (export "f") (param $steps i32) (param $x f32) (result f32)
             (local $a v128) (local $b v128) {locals}
             (local.set $a (f32x4.splat (local.get $x)))
             (local.set $b (f32x4.sqrt (local.get $a)))
             {starts}
             (loop $again {steps}
               (br_if $again (local.tee $steps (i32.sub (local.get $steps) (i32.const 1)))))
             (local.get $a) {sums} (f32x4.extract_lane 0)))"#,
        locals = all(|i| format!("(local $c{i} v128)")),
        starts = all(|i| format!("(local.set $c{i} (f32x4.splat (f32.const {i})))")),
        steps = all(|i| format!(
            "(local.set $c{i} (f32x4.relaxed_madd (local.get $c{i}) (local.get $a) (local.get $b)))"
        )),
        sums = all(|i| format!("(f32x4.add (local.get $c{i}))")),
    )
}

pub fn product() -> Result {
    let context = builder().threads(2).build()?;
    let product = bench_module(&context)?.function("product")?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut matrix = || context.tensor(Tensor::from_fn(&[SIZE, SIZE], |_| random.f32() - 0.5)?);
    let (a, b) = (matrix()?, matrix()?);
    let on = |threads| each(1, || Ok(product.call().arg(&a).arg(&b).threads(threads).run()?));
    let (mut store, peak) = bare::function::<(u32, f32), f32>(&peak_loop())?;
    let mut peak = || each(1, || Ok(peak.call(&mut store, (PEAK_STEPS, 0.001))?));
    // What the machine gives two threads that share nothing: virtual cores may be one real core.
    let mut apart = || {
        let start = || product.call().arg(&a).arg(&b).threads(1).start();
        each(1, || Ok([start()?, start()?].iter().try_for_each(Outputs::wait)?))
            .map(|both| both / 2.0)
    };
    let [peak, one, two, apart] =
        best_of(120, [&mut peak, &mut || on(1), &mut || on(2), &mut apart])?;

    let peak = (8 * ACCUMULATORS) as f64 * f64::from(PEAK_STEPS) / peak / 1e9;
    let [one, two, apart] =
        [one, two, apart].map(|seconds| 2.0 * (SIZE as f64).powi(3) / seconds / 1e9);
    row(
        "1024 x 1024 product, one thread",
        "GFLOP/s",
        one,
        ("128-bit FMA peak", peak),
        Target::AtLeast(0.7),
    );
    row(
        "1024 x 1024 product, two threads",
        "GFLOP/s",
        two,
        ("one thread", one),
        Target::AtLeast(1.7),
    );
    row("Two one-thread products at once", "GFLOP/s", apart, ("one", one), Target::None);
    Ok(())
}
