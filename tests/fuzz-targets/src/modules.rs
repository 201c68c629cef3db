//! A module in either format: registered, and if that succeeds compiled and called.

use std::sync::LazyLock;

use tensorpen::{ErrorKind::*, Tensor};

use crate::{
    guest::{Guest, HOSTILE},
    manifests,
    rig::{ENDINGS, Rig, accepted, binary, fitting, run, settings},
};

const MOST_CALLS: usize = 3;

static RIG: LazyLock<Rig> = LazyLock::new(|| Rig::new(settings()));

const SECTIONS: &str = r#"(module
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (type $pair (func (param i32) (result i32 i64)))
  (memory (export "memory") 1 9) (table 2 funcref) (global $g (mut v128) (v128.const i64x2 1 2))
  (elem (i32.const 1) $pair) (data (i32.add (i32.const 8) (i32.const 1)) "abc") (data "d")
  (@custom "tensorpen" "{\"abi\":1,\"name\":\"f\"}")
  (func $pair (type $pair) (local.get 0) (i64.const 2))
  (func $start (drop (call $random (i32.const 0) (i32.const 4)))) (start $start)
  (func (export "_initialize") (memory.init 1 (i32.const 0) (i32.const 0) (i32.const 1)))
  (func $last (result i32) (drop (memory.grow (i32.const 1))) (i32.const 0))
  (func (export "tensorpen:f") (result i32)
    (drop (table.grow (ref.null func) (i32.const 3)))
    (block (block (br_table 0 1 (drop (call_indirect (type $pair) (i32.const 0) (i32.const 1))))))
    (return_call $last)))"#;

const TASKS: &str = r#"(module
  (import "tensorpen_v1" "parallel_for" (func $for (param i32 i32)))
  (memory (export "memory") 2) (global (export "__stack_pointer") (mut i32) (i32.const 4096))
  (data (i32.const 70000) "abc")
  (@custom "tensorpen" "{\"abi\":1,\"name\":\"f\"}")
  (func (export "tensorpen_task") (param i32 i32 i32) (i32.store (local.get 1) (global.get 0)))
  (func (export "tensorpen:f") (result i32) (call $for (i32.const 0) (i32.const 9)) (i32.const 0)))"#;

pub fn seeds() -> Vec<Vec<u8>> {
    let texts = [SECTIONS, TASKS, HOSTILE];
    let binaries = texts.map(|text| wat::parse_str(text).unwrap());
    let others = [SECTIONS.into(), binary(&Guest::of("")), manifests::MODULES[0].clone()];
    binaries.into_iter().chain(others).collect()
}

pub fn check(input: &[u8]) -> bool {
    let context = &RIG.context;
    let Some(module) = accepted(context.register(input), &[InvalidModule, LimitExceeded]) else {
        RIG.assert_unharmed();
        return false;
    };
    let again = context.register(module.binary()).unwrap();
    assert_eq!(again.hash(), module.hash());
    for signature in module.signatures().take(MOST_CALLS) {
        let inputs = || signature.params.iter().filter_map(fitting).collect::<Vec<Tensor>>();
        let (function, given) = (module.function(&signature.name).unwrap(), inputs());
        let outcome = run(given.iter().fold(function.call(), |call, input| call.arg(input)));
        // What a worker has taken, its compiler must take. Only linking tells the imports' types.
        let is_late = |error: &tensorpen::Error| {
            let says = |words| error.message().contains(words);
            says("not valid here") && !says("incompatible import type")
        };
        assert!(!outcome.as_ref().is_err_and(is_late), "{outcome:?}");
        accepted(outcome, ENDINGS);
        assert_eq!(given, inputs());
    }
    [again, module].into_iter().for_each(|module| context.remove(&module).unwrap());
    RIG.assert_unharmed();
    true
}
