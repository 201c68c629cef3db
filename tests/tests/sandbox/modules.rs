//! A file that is no guest is refused by name.

use std::fs;

use serde_json::json;
use tensorpen::{Context, ErrorKind::*};
use tensorpen_tests::{Place, at_places, scratch};

use crate::{
    guest::{Guest, HOSTILE},
    support::*,
};

at_places!([Local, Worker]: wrong_types_are_named, allowed_proposals_run);

const MEMORY: &str = r#"(memory (export "memory") 1)"#;
const ENTRY: &str = r#"(@custom "tensorpen" "{\"abi\": 1, \"name\": \"f\"}")
    (func (export "tensorpen:f") (result i32) (i32.const 0))"#;

fn context() -> Context {
    Context::builder().no_cache().build().unwrap()
}

#[test]
fn other_kinds_of_file_are_told_apart() {
    let (context, folder) = (context(), scratch());
    let path = folder.path().join("model.wasm");
    for (file, word) in [
        (&b""[..], "empty"),
        (b"\0as", "cut short"),
        (b"a,b\n1,2\n", "CSV"),
        (b"\x80\x04\x95\x05\0\0\0", "pickle"),
        (b"\x93NUMPY\x01\0", "NumPy"),
        (b"PK\x03\x04", "zip"),
        (b"\x7fELF\x02\x01", "native code"),
        (b"\0asm\x0d\0\x01\0", "component"),
        (b"(component)", "component"),
        (b"\0asm\x02\0\0\0", "version"),
        (b"\0asm\x01\0\0\0\x01\xff\xff\xff\xff\x0f", "cut short"),
        (b"\0asm\x01\0\0\0\x02\x05\xff\xff\xff\xff\x0f", "cut short"),
        (b"(module (func", "text"),
    ] {
        fs::write(&path, file).unwrap();
        refused(context.register_file(&path), InvalidModule, &["model.wasm", word]);
    }
    refused(context.register_file(folder.path().join("absent.wasm")), NotFound, &["absent.wasm"]);
    fs::File::create(&path).unwrap().set_len(1 << 36).unwrap();
    refused(context.register_file(&path), LimitExceeded, &["model.wasm", "`module_size`"]);
    assert_eq!(context.memory_used(), 0);
}

#[test]
fn unknown_imports_are_named() {
    let context = context();
    for (module, name, sort, advice) in [
        ("env", "system", "(func)", "tensorpen_v1"),
        ("__wbindgen_placeholder__", "__wbindgen_describe", "(func)", "wasm-bindgen"),
        ("wbg", "__wbg_now_1", "(func)", "wasm-bindgen"),
        ("tensorpen_v2", "arg", "(func)", "newer ABI"),
        ("tensorpen_v1", "teleport", "(func)", "upgrade"),
        ("wasi_snapshot_preview1", "sock_open", "(func)", "unknown import"),
        ("wasi_unstable", "fd_write", "(func)", "wasi_snapshot_preview1"),
        ("env", "memory", "(memory 1)", "only functions"),
        ("tensorpen_v1", "arg", "(global i32)", "only functions"),
    ] {
        let text = format!("(module (import \"{module}\" \"{name}\" {sort}) {MEMORY} {ENTRY})");
        refused(context.register(text), InvalidModule, &[&format!("{module}.{name}"), advice]);
    }
}

#[test]
fn the_rules_on_structure_are_enforced() {
    let context = context();
    let parallel = r#"(import "tensorpen_v1" "parallel_for" (func (param i32 i32)))"#;
    let task = r#"(func (export "tensorpen_task") (param i32 i32 i32))"#;
    let computed = r#"(data (i32.add (i32.const 1) (i32.const 2)) "x")"#;
    for (fields, word) in [
        (vec![ENTRY], "memory"),
        (vec!["(memory 1)", ENTRY], "export it as `memory`"),
        (vec![MEMORY, "(memory 1)", ENTRY], "one memory"),
        (vec![r#"(memory (export "memory") 1 1 shared)"#, ENTRY], "shared"),
        (vec![r#"(memory (export "memory") i64 1)"#, ENTRY], "64-bit"),
        (vec![r#"(memory (export "memory") 1 (pagesize 1))"#, ENTRY], "page size"),
        (vec![MEMORY], "no functions"),
        (vec![MEMORY, ENTRY.lines().next().unwrap()], "tensorpen:f"),
        (vec![MEMORY, ENTRY, "(func (result i32))"], "type mismatch"),
        (vec![MEMORY, ENTRY, "(func (drop (i32.atomic.load (i32.const 0))))"], "threads"),
        (vec![MEMORY, ENTRY, "(tag)"], "exceptions"),
        (vec![MEMORY, ENTRY, "(type (struct))"], "gc"),
        (vec![MEMORY, ENTRY, r#"(@custom "tensorpen" "{")"#], "JSON"),
        (vec![parallel, MEMORY, ENTRY], "tensorpen_task"),
        (vec![parallel, MEMORY, ENTRY, task, "(func $s) (start $s)"], "start section"),
        (vec![parallel, MEMORY, ENTRY, task, computed], "computed address"),
    ] {
        refused(context.register(format!("(module {})", fields.join(" "))), InvalidModule, &[word]);
    }
}

#[test]
fn bad_signatures_are_named() {
    let context = context();
    for (signature, word) in [
        (json!({"name": "f", "abi": 2}), "ABI version 2"),
        (json!({"name": "same"}), "`same`"),
        (json!({"name": "f", "later": 1, "required": ["later"]}), "later"),
        (json!({"name": "f", "params": [{"name": "x", "dtype": "f8"}]}), "f8"),
        (json!({"name": "f", "params": [{"name": "x", "shape": "[n"}]}), "[n"),
        (json!({"name": "f", "params": [{"name": "x"}], "callees": ["x"]}), "`x`"),
        (json!({"name": "f", "results": [{"name": "y", "optional": true}]}), "optional"),
        (json!({"name": "f", "init": "same"}), "init"),
    ] {
        let text = Guest::new().declare(signature, "").text();
        refused(context.register(text), InvalidModule, &[word]);
    }
}

#[test]
fn a_missing_function_lists_those_that_exist() {
    let module = context().register(Guest::of("").text()).unwrap();
    refused(module.function("g"), NotFound, &["`g`", "f, same"]);
    refused(module.only_function(), InvalidArgument, &["f, same"]);
}

#[test]
fn a_damaged_module_is_refused_or_harmless() {
    let context = context();
    let binary = wat::parse_str(HOSTILE).unwrap();
    let mut accepted = 0;
    for len in 0..binary.len() {
        match context.register(&binary[..len]) {
            // A cut between the custom sections at the end leaves a whole module.
            Ok(_) => accepted += 1,
            Err(error) => assert_eq!(error.kind(), InvalidModule, "{error}"),
        }
    }
    assert!(accepted <= HOSTILE.matches("@custom").count());

    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..400 {
        let mut damaged = binary.clone();
        damaged[random.usize(..binary.len())] = random.u8(..);
        if let Err(error) = context.register(damaged) {
            assert!(matches!(error.kind(), InvalidModule | LimitExceeded), "{error}");
        }
    }
}

#[test]
fn too_many_exports_are_refused_by_their_count() {
    let binary = [&b"\0asm\x01\0\0\0\x07\x05"[..], b"\xc1\x84\x3d\0\0"].concat();
    refused(context().register(binary), InvalidModule, &["1000001 exports"]);
}

fn wrong_types_are_named(place: Place) {
    let site = place.site();
    let signature = ENTRY.lines().next().unwrap();
    let import = r#"(import "tensorpen_v1" "arg" (func))"#;
    let parallel = r#"(import "tensorpen_v1" "parallel_for" (func (param i32 i32)))"#;
    for (fields, word) in [
        (vec![import, MEMORY, ENTRY], "arg"),
        (vec![MEMORY, signature, r#"(func (export "tensorpen:f"))"#], "`tensorpen:f`"),
        (vec![MEMORY, ENTRY, r#"(func (export "_initialize") (param i32))"#], "`_initialize`"),
        (vec![parallel, MEMORY, ENTRY, r#"(func (export "tensorpen_task"))"#], "`tensorpen_task`"),
    ] {
        let module = site.context.register(format!("(module {})", fields.join(" ")));
        let outcome = module.and_then(|module| site.call(&module.only_function()?).run());
        refused(outcome, InvalidModule, &[word]);
    }
    site.still_works();
}

fn allowed_proposals_run(place: Place) {
    let guest = Guest::of(
        "(memory.init $word #256 #0 #1)
         (call $give_i32 (call $forward (i32x4.extract_lane 3
           (i32x4.relaxed_trunc_f32x4_s (f32x4.convert_i32x4_s (v128.load32_splat #256))))))",
    );
    let guest = guest.field(
        r#"(data $word "\07")
           (func $double (param i32) (result i32) (i32.shl (local.get 0) #1))
           (func $forward (param i32) (result i32) (return_call $double (local.get 0)))"#,
    );
    let site = place.site();
    assert_eq!(site.call_f(&guest).ints(), [14]);
}
