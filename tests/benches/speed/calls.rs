//! What a call costs when there is next to nothing to compute.

use tensorpen::{Call, Tensor};
use tensorpen_tests::guest;
use wasmtime::{Engine, Linker, Module, Store};

use crate::{
    Result, bare, bench_module, builder,
    report::{Target, best_of, each, row},
};

pub fn small_calls() -> Result {
    let context = builder().build()?;
    let double = bench_module(&context)?.function("double")?;
    let x = context.tensor(Tensor::from_slice(&[4], &[1.0f32, 2.0, 3.0, 4.0])?)?;
    let finish = |call: Call| Ok(call.arg(&x).run()?.into_one()?);
    assert_eq!(finish(double.call())?.fetch()?.as_slice::<f32>()?, [2.0, 4.0, 6.0, 8.0]);

    let (mut store, empty) = bare::function::<(), ()>(r#"(module (func (export "f")))"#)?;
    let mut bare_call = || each(20_000, || bare::now(empty.call_async(&mut store, ())));
    let [bare_call, warm] =
        best_of(30, [&mut bare_call, &mut || each(2_000, || finish(double.call()))])?;
    let baseline = ("bare `call_async`", bare_call * 1e6);
    row("Warm call, one small tensor in and out", "µs", warm * 1e6, baseline, Target::AtMost(20.0));

    let engine = Engine::default();
    let (module, mut linker) =
        (Module::from_file(&engine, guest("guest-bench"))?, Linker::new(&engine));
    linker.define_unknown_imports_as_traps(&module)?;
    let linked = linker.instantiate_pre(&module)?;
    let mut instantiate = || each(300, || Ok(linked.instantiate(Store::new(&engine, ()))?));
    let [instantiate, fresh] =
        best_of(30, [&mut instantiate, &mut || each(300, || finish(double.call().fresh()))])?;
    let baseline = ("bare on-demand instantiation", instantiate * 1e6);
    row("The same call in a fresh instance", "µs", fresh * 1e6, baseline, Target::AtMost(3.0));
    Ok(())
}
