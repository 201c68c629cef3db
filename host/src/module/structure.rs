//! What the ABI demands of a module's imports, exports, memory and tables.

use std::{collections::HashMap, ops::Range};

use tensorpen_abi::{FUNCTION_EXPORT_PREFIX, IMPORT_MODULE, SIGNATURE_SECTION, TASK_EXPORT};
use wasmparser::{DataKind, Encoding, ExternalKind, Operator, Parser, Payload, TypeRef};

use super::invalid_module;
use crate::{Error, Limits, Result, text::size};

const WASI_MODULE: &str = "wasi_snapshot_preview1";
const MAX_SIGNATURE_BYTES: usize = 4 << 20;
/// The validator's own bound on imports and on exports. We copy their names before it runs.
const MAX_NAMES: usize = 1_000_000;

#[derive(Default)]
pub struct Structure {
    pub imports: Vec<(String, String)>,
    /// The span of memory that instantiation writes to.
    pub data: Range<usize>,
    /// The bytes that the memory starts with.
    pub memory_size: usize,
    pub table_elements: u64,
    /// Where the contents of the name section are in the module.
    pub debug_names: Range<usize>,
    exports: HashMap<String, ExternalKind>,
    memories: u32,
    /// Whether instantiation does more than write constant data to constant addresses.
    runs_at_start: bool,
}

impl Structure {
    /// Also gives the signature section's bytes.
    pub(super) fn read(wasm: &[u8], limits: &Limits) -> Result<(Self, Vec<u8>)> {
        let (mut structure, mut signatures) = (Self::default(), Vec::new());
        for payload in Parser::new(0).parse_all(wasm) {
            match payload.map_err(damaged)? {
                Payload::CustomSection(section) if section.name() == SIGNATURE_SECTION => {
                    if signatures.len() + section.data().len() > MAX_SIGNATURE_BYTES {
                        let most = size(MAX_SIGNATURE_BYTES);
                        return Err(invalid_module(format!(
                            "the signatures take over {most}; shorten their docs, or split the module"
                        )));
                    }
                    signatures.extend(section.data());
                }
                payload => structure.note(payload)?,
            }
        }
        structure.check(limits)?;
        Ok((structure, signatures))
    }

    fn note(&mut self, payload: Payload) -> Result<()> {
        match payload {
            Payload::Version { encoding: Encoding::Component, .. } => {
                return Err(invalid_module(
                    "this is a WebAssembly component, and tensorpen runs core modules: build for \
                     wasm32-unknown-unknown or wasm32-wasip1",
                ));
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import.map_err(damaged)?;
                    check_count(self.imports.len() + 1, "imports")?;
                    check_import(import.module, import.name, import.ty)?;
                    self.imports.push((import.module.to_owned(), import.name.to_owned()));
                }
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    let memory = memory.map_err(damaged)?;
                    if memory.shared || memory.memory64 {
                        return Err(invalid_module(
                            "the module's memory is shared or 64-bit: build for wasm32 without \
                             atomics, and use the SDK's parallel loop for threads",
                        ));
                    }
                    self.memories += 1;
                    self.memory_size = (memory.initial as usize).saturating_mul(64 << 10);
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    let elements = table.map_err(damaged)?.ty.initial;
                    self.table_elements = self.table_elements.saturating_add(elements);
                }
            }
            Payload::ExportSection(exports) => {
                check_count(exports.count() as usize, "exports")?;
                for export in exports {
                    let export = export.map_err(damaged)?;
                    self.exports.insert(export.name.to_owned(), export.kind);
                }
            }
            Payload::CustomSection(section) if section.name() == "name" => {
                self.debug_names = section.data_offset()..section.range().end;
            }
            Payload::StartSection { .. } => self.runs_at_start = true,
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.note_data(segment.map_err(damaged)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn note_data(&mut self, segment: wasmparser::Data) {
        let DataKind::Active { offset_expr, .. } = segment.kind else { return };
        let mut operators = offset_expr.get_operators_reader();
        let (Ok(Operator::I32Const { value }), Ok(Operator::End)) =
            (operators.read(), operators.read())
        else {
            self.runs_at_start = true;
            return;
        };
        let start = value as u32 as usize;
        let first = if self.data.is_empty() { start } else { self.data.start.min(start) };
        self.data = first..self.data.end.max(start + segment.data.len());
    }

    fn check(&self, limits: &Limits) -> Result<()> {
        if self.memories != 1 || self.exports.get("memory") != Some(&ExternalKind::Memory) {
            return Err(invalid_module(format!(
                "a module must define exactly one memory and export it as `memory`; this defines {}",
                self.memories
            )));
        }
        let (elements, limit) = (self.table_elements, limits.table_elements);
        if elements > limit as u64 {
            let facts =
                format!("the module's tables have {elements} elements, and may have {limit}");
            return Err(Error::limit(facts, "table_elements"));
        }
        if self.imports.iter().any(|(_, name)| name == "parallel_for") {
            if self.runs_at_start {
                return Err(invalid_module(
                    "a module that imports `parallel_for` cannot have a start section or data at \
                     a computed address: export `_initialize` instead",
                ));
            }
            self.check_function(TASK_EXPORT)?;
        }
        Ok(())
    }

    pub(super) fn check_entry(&self, name: &str) -> Result<()> {
        self.check_function(&format!("{FUNCTION_EXPORT_PREFIX}{name}"))
    }

    fn check_function(&self, export: &str) -> Result<()> {
        match self.exports.get(export) {
            Some(ExternalKind::Func) => Ok(()),
            _ => Err(invalid_module(format!("the module must export a function `{export}`"))),
        }
    }

    pub fn imports_wasi(&self) -> bool {
        self.imports.iter().any(|(module, _)| module == WASI_MODULE)
    }
}

fn check_count(count: usize, what: &str) -> Result<()> {
    if count <= MAX_NAMES {
        return Ok(());
    }
    Err(invalid_module(format!(
        "{count} {what} are more than the {MAX_NAMES} that a module may have; split it"
    )))
}

fn check_import(module: &str, name: &str, ty: TypeRef) -> Result<()> {
    let remedy = match (module, ty) {
        (IMPORT_MODULE | WASI_MODULE, TypeRef::Func(_)) => return Ok(()),
        _ if module.starts_with("tensorpen_v") && module != IMPORT_MODULE => {
            "it is built for a newer ABI, so upgrade tensorpen or build with an older SDK"
        }
        _ if module == "wbg" || module.contains("wbindgen") || name.starts_with("__wb") => {
            "it uses wasm-bindgen, which needs JavaScript; turn off the `js` or `wasm_js` feature \
             of the dependency that brings it in"
        }
        (_, TypeRef::Func(_)) => {
            "a guest imports only from tensorpen_v1 and wasi_snapshot_preview1"
        }
        _ => "a guest imports only functions, and defines its own memory, tables and globals",
    };
    Err(invalid_module(format!("unknown import `{module:.200}.{name:.200}`: {remedy}")))
}

fn damaged(error: wasmparser::BinaryReaderError) -> Error {
    invalid_module(format!("the module is cut short or damaged: {error}"))
}
