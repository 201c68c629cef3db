//! A sequence of host calls, made by a real guest in a new instance and again in the warm one.

mod guest;
mod script;

use std::sync::LazyLock;

use tensorpen::{Context, DType, Function, Tensor, Variable};

use self::{
    guest::{LARGE, STEP_WORDS},
    script::Script,
};
use crate::{
    choices::Choices,
    rig::{ENDINGS, Rig, accepted, binary, run, settings},
};

static RIGS: LazyLock<[Rig; 2]> = LazyLock::new(|| {
    assert_eq!(script::unused(), [""; 0], "every host call needs a form");
    [false, true].map(|copies| Rig::new(settings().native_matmul(true).copy_tensors(copies)))
});
static GUEST: LazyLock<Vec<u8>> = LazyLock::new(|| binary(&guest::interpreter()));
static LARGE_BYTES: LazyLock<Vec<u8>> =
    LazyLock::new(|| (0..LARGE).map(|at| (at % 251) as u8).collect());

pub fn check(input: &[u8]) -> bool {
    let mut choices = Choices(input);
    let (rig, is_large) = (&RIGS[usize::from(choices.one_in(8))], choices.one_in(3));
    let module = rig.context.register(&*GUEST).unwrap();
    let script = Script::choose(&mut choices);
    let succeeded = run_twice(&rig.context, &module.function("run").unwrap(), &script, is_large);
    rig.context.remove(&module).unwrap();
    drop(module);
    rig.assert_unharmed();
    succeeded
}

fn run_twice(context: &Context, function: &Function, script: &Script, is_large: bool) -> bool {
    let bytes = &LARGE_BYTES[..if is_large { LARGE as usize } else { 16 }];
    let block = || Tensor::from_slice(&[bytes.len()], bytes).unwrap();
    let floats = || Tensor::from_slice(&[4], &[1f32, 2., 3., 4.]).unwrap();
    let words: Vec<_> = script.words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let steps = Tensor::from_bytes(DType::I64, &[script.steps(), STEP_WORDS], &words).unwrap();
    let rows = Tensor::from_slice(&[2], &[3i64, 0]).unwrap();
    let pair = Tensor::from_slice(&[2], &[5f32, 6.]).unwrap();
    let (kept, kept_floats) = (context.tensor(block()).unwrap(), floats());
    let [v, w, r] = [(); 3].map(|()| context.variable(floats()).unwrap());
    let value = |variable: &Variable| variable.read().unwrap().fetch().unwrap();

    let mut succeeded = false;
    for _ in 0..2 {
        let before = [&v, &w].map(|variable| value(variable).as_bytes().to_vec());
        let call = function.call().arg(&steps).arg(&rows).arg(block()).arg(&kept).arg(&pair);
        let call = call.arg(&kept_floats).named("v", &v).named("w", &w).named("r", &r);
        let outcome = accepted(run(call), ENDINGS);
        assert!(kept.fetch().unwrap().as_bytes() == bytes, "a large input has changed");
        assert_eq!([kept_floats.clone(), value(&r)], [floats(), floats()]);
        if outcome.is_none() && !script.calls_others {
            let after = [&v, &w].map(|variable| value(variable).as_bytes().to_vec());
            assert_eq!(after, before, "a call that failed has written");
        }
        succeeded |= outcome.is_some();
    }
    succeeded
}
