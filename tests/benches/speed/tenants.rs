//! What it costs to share workers: code between them, and cores and memory between tenants.

use std::{
    thread,
    time::{Duration, Instant},
};

use tensorpen::{Call, Context, Function, Tensor};
use tensorpen_tests::{Node, builtin_dir, repo_root};

use crate::{
    Result, bench_module,
    report::{Target, best_of, memory_mib, row},
};

const KEY: &str = "the key of the benchmark's workers";
const WORKER: &str = "/job:worker";
const TIME_SLICE_MS: f64 = 5.0;

pub fn cache() -> Result {
    let wasm = std::fs::read(builtin_dir().join("ops.wasm"))?;
    assert!(wasm.len() >= 1_000_000);
    let first_call = |node: &Node, compiles: bool| {
        let context = node.context();
        let add = context.register(&wasm)?.function("Add")?;
        let (start, two) = (Instant::now(), Tensor::from_slice(&[], &[2.0f32])?);
        let outputs = add.call().device(WORKER).arg(two.clone()).arg(two).run()?;
        assert_eq!(outputs.record().usage.compiled, compiles);
        assert_eq!(outputs.into_one()?.fetch()?.as_slice::<f32>()?, [4.0]);
        Ok(start.elapsed().as_secs_f64())
    };
    let holder = Node::start(KEY, &[]);
    first_call(&holder, true)?;
    let [compiling, fetching] = best_of(
        3,
        [&mut || first_call(&Node::start(KEY, &[]), true), &mut || {
            first_call(&Node::start(KEY, &["--cache-from", holder.address()]), false)
        }],
    )?;
    let megabytes = wasm.len() as f64 / 1e6;
    let name = format!("A second worker's first call of a {megabytes:.1} MB module, from a peer");
    row(&name, "ms", fetching * 1e3, ("compiling", compiling * 1e3), Target::AtMost(0.2));
    Ok(())
}

fn small_call(call: Call) -> Result {
    let call = call.device(WORKER).arg(Tensor::from_slice(&[2], &[1.0f32, 2.0])?);
    assert_eq!(call.run()?.into_one()?.fetch()?.as_slice::<f32>()?, [2.0, 4.0]);
    Ok(())
}

pub fn fairness() -> Result {
    let node = Node::with_tenants("", &["greedy", "modest"], &[]);
    let (greedy, modest) = (node.context_of("greedy"), node.context_of("modest"));
    let double = bench_module(&modest)?.function("double")?;
    small_call(double.call())?;
    let hostile = greedy.register_file(repo_root().join("tests/guests/wat/hostile.wat"))?;
    let spin = hostile.function("spin")?;
    spin.call().device(WORKER).prepare()?;
    let spinning: Vec<_> =
        (0..64).map(|_| spin.call().device(WORKER).start()).collect::<tensorpen::Result<_>>()?;

    let mut random = fastrand::Rng::with_seed(1);
    // A worker starts a short warm call on its network thread. A fresh one must wait for the pool.
    let mut times = [Vec::new(), Vec::new()];
    for (times, is_fresh) in times.iter_mut().zip([false, true]) {
        for _ in 0..1000 {
            // Or else each call would begin just after a tick.
            thread::sleep(Duration::from_micros(random.u64(..5000)));
            let start = Instant::now();
            small_call(if is_fresh { double.call().fresh() } else { double.call() })?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    for outputs in spinning {
        outputs.cancel();
        assert_eq!(outputs.wait().map_err(|e| e.kind()), Err(tensorpen::ErrorKind::Cancelled));
    }
    let names = [
        "99th percentile of a small remote call, beside 64 spinning guests of another tenant",
        "The same in a fresh instance, which waits for a turn in the pool",
    ];
    for (name, mut times) in names.into_iter().zip(times) {
        times.sort_by(f64::total_cmp);
        row(name, "ms", times[989], ("a time slice", TIME_SLICE_MS), Target::AtMost(3.0));
    }
    Ok(())
}

pub fn contexts() -> Result {
    const COUNT: usize = 1000;
    let node = Node::start("", &[]);
    let status = format!("/proc/{}/status", node.process.child.id());
    let memory = || Result::Ok(memory_mib(&status, "VmRSS")? + memory_mib(&status, "VmPTE")?);
    let before = memory()?;
    let open = |_| {
        let context = node.context();
        let double = bench_module(&context)?.function("double")?;
        small_call(double.call()).map(|()| (context, double))
    };
    let live: Vec<(Context, Function)> = (0..COUNT).map(open).collect::<Result<_>>()?;
    let each = (memory()? - before) / COUNT as f64;
    for (_, double) in &live {
        let call = double.call().device(WORKER).arg(Tensor::from_slice(&[1], &[1.0f32])?);
        assert!(call.run()?.record().usage.warm);
    }
    let name = "A worker's memory for each of 1,000 contexts with a warm function";
    row(name, "KiB", each * 1024.0, ("1 MiB", 1024.0), Target::AtMost(1.0));
    Ok(())
}
