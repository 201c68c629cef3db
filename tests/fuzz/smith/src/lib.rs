//! Random modules. Most follow the guest ABI, so that they are compiled and called.

use std::borrow::Cow;

use arbitrary::Unstructured;
use wasm_encoder::{
    CodeSection, CustomSection, EntityType, ExportKind, ExportSection, Function, FunctionSection,
    ImportSection, MemorySection, MemoryType, Section, TypeSection, ValType,
};
use wasm_smith::{Config, Module};

const HOST_CALLS: &str = include_str!("../../../guests/wat/imports.wat");
const SIGNATURES: &str = r#"{"abi": 1, "name": "f", "params": [{"name": "x", "list": true}],
    "results": [{"name": "y", "list": true}], "callees": ["g"]}
    {"abi": 1, "name": "g", "params": [{"name": "x", "optional": true}]}"#;

/// `None` if wasm-smith can make nothing of these bytes.
pub fn module(input: &[u8]) -> Option<Vec<u8>> {
    let mut input = Unstructured::new(input);
    let config = config(&mut input).ok()?;
    let mut wasm = Module::new(config, &mut input).ok()?.to_bytes();
    let signatures = Cow::Borrowed(SIGNATURES.as_bytes());
    CustomSection { name: "tensorpen".into(), data: signatures }.append_to(&mut wasm);
    Some(wasm)
}

fn config(input: &mut Unstructured) -> arbitrary::Result<Config> {
    let [strays, has_init, traps, starts, pages] = input.arbitrary::<[u8; 5]>()?;
    // One module in four may use one thing that the ABI forbids.
    let may = |stray: u8| strays % 32 == 31 - stray;
    Ok(Config {
        available_imports: (!may(0)).then(imports),
        exports: Some(exports(has_init % 4 == 1, pages.into())),
        threads_enabled: may(1),
        // With these come references to the host's objects, which it refuses.
        reference_types_enabled: may(2) || may(8),
        gc_enabled: may(2),
        exceptions_enabled: may(3),
        memory64_enabled: may(4),
        custom_page_sizes_enabled: may(5),
        wide_arithmetic_enabled: may(6),
        max_memories: if may(7) { 2 } else { 0 },
        disallow_traps: traps % 2 == 0,
        allow_start_export: starts % 4 == 1,
        min_types: 1,
        max_imports: 12,
        max_funcs: 20,
        max_tables: 3,
        max_instructions: 300,
        ..Config::default()
    })
}

/// A module that imports every host call.
fn imports() -> Vec<u8> {
    let (mut types, mut imports) = (TypeSection::new(), ImportSection::new());
    let value_types = |text: &str| -> Vec<ValType> {
        let known =
            |word| [("i32", ValType::I32), ("i64", ValType::I64)].into_iter().find(|t| t.0 == word);
        text.split([' ', ')']).filter_map(known).map(|(_, ty)| ty).collect()
    };
    for line in HOST_CALLS.lines() {
        let [_, module, _, name, ty] = line.split('"').collect::<Vec<_>>()[..] else { continue };
        let (params, results) = ty.split_once("(result").unwrap_or((ty, ""));
        imports.import(module, name, EntityType::Function(types.len()));
        types.ty().function(value_types(params), value_types(results));
    }
    let mut module = wasm_encoder::Module::new();
    module.section(&types).section(&imports);
    module.finish()
}

/// A module that exports what a guest does.
fn exports(has_init: bool, pages: u64) -> Vec<u8> {
    let entries = [("tensorpen:f", 0, 1), ("tensorpen:g", 0, 1), ("tensorpen_task", 3, 0)];
    let entries = entries.into_iter().chain(has_init.then_some(("_initialize", 0, 0)));
    let (mut types, mut functions) = (TypeSection::new(), FunctionSection::new());
    let (mut exports, mut code) = (ExportSection::new(), CodeSection::new());
    for (index, (name, params, results)) in (0..).zip(entries) {
        types.ty().function(vec![ValType::I32; params], vec![ValType::I32; results]);
        functions.function(index);
        exports.export(name, ExportKind::Func, index);
        let mut body = Function::new([]);
        body.instructions().unreachable().end();
        code.function(&body);
    }
    let mut memories = MemorySection::new();
    memories.memory(MemoryType {
        minimum: pages % 40,
        maximum: (pages >= 200).then_some(pages),
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    exports.export("memory", ExportKind::Memory, 0);
    let mut module = wasm_encoder::Module::new();
    module.section(&types).section(&functions).section(&memories).section(&exports).section(&code);
    module.finish()
}
