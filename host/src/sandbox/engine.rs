//! wasmtime's settings, and the way from native code to code that can be instantiated.
#![allow(unsafe_code)]

use std::{
    ops::Deref,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tensorpen_abi::FUNCTION_EXPORT_PREFIX;
use wasmtime::{Config, InstancePre, Linker, Module, ModuleExport, WasmFeatures};

use super::{
    calls,
    fingerprint::describe,
    memory::{Creator, Geometry, StackPool},
    parallel::HelperState,
    state::State,
    wasi,
};
use crate::{
    Error, ErrorKind, PerProcess, Result,
    module::{self, Build, Entry, Manifest, ModuleCode, Part, invalid_module},
    tensor::{Budget, Charge, charge_mappings},
    text::size,
};

/// The part of a fiber's stack that is left for host calls when the guest has used all of its own.
const HOST_STACK: usize = 1 << 20;
/// Loaded code is mapped in pieces with different protections.
const MAPPINGS_PER_MODULE: u64 = 3;

/// wasmtime turns these on if any crate of the program asks for its cargo features `gc` or
/// `threads`. They are outside the ABI, and would bring a second heap or a wait that no tick ends.
const UNREVIEWED: WasmFeatures =
    WasmFeatures::GC_TYPES.union(WasmFeatures::EXCEPTIONS).union(WasmFeatures::THREADS);

static ENGINES: PerProcess<Mutex<Vec<Weak<Engine>>>> = PerProcess::new(Mutex::default);

/// What compiled code depends on.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub stack: usize,
    pub deterministic: bool,
}

/// Shared by the contexts that have the same settings.
pub struct Engine {
    pub(super) wasmtime: wasmtime::Engine,
    pub(super) geometry: Geometry,
    pub(super) settings: Settings,
    pub build: Build,
    linker: Linker<State>,
}

/// A module, compiled and linked. A tenant's contexts share it.
pub struct Linked {
    pub(super) main: InstancePre<State>,
    /// Made at the first parallel section.
    pub(super) helper: OnceLock<Result<InstancePre<HelperState>>>,
    pub(super) memory: ModuleExport,
    pub(super) initialize: Option<ModuleExport>,
    /// The export of each function, and of its init, in the order of the module's signatures.
    pub(super) entries: Vec<(ModuleExport, Option<ModuleExport>)>,
    pub manifest: Manifest,
    pub(super) size: u64,
    debug_names: Bytes,
    _charges: [Charge; 2],
    /// The next context with these settings must get the same one.
    _engine: Arc<Engine>,
}

impl Linked {
    /// A part of the entry that it was loaded from.
    pub fn part(&self, part: Part) -> Option<Bytes> {
        match part {
            Part::Code => self.main.module().serialize().ok().map(Bytes::from),
            Part::DebugNames => Some(self.debug_names.clone()),
        }
    }
}

/// One context's hold on a module's code.
pub(super) struct Compiled {
    linked: Arc<Linked>,
    forgotten: AtomicBool,
    _charge: Charge,
}

impl Deref for Compiled {
    type Target = Linked;

    fn deref(&self) -> &Linked {
        &self.linked
    }
}

impl Compiled {
    pub fn new(linked: Arc<Linked>, budget: &Arc<Budget>) -> Result<Self> {
        let _charge = budget.charge(linked.size, "compiled code")?;
        Ok(Self { linked, forgotten: false.into(), _charge })
    }

    /// Its module was removed, so its sandboxes are not to be kept warm.
    pub fn forget(&self) {
        self.forgotten.store(true, Relaxed);
    }

    pub fn is_forgotten(&self) -> bool {
        self.forgotten.load(Relaxed)
    }
}

impl Engine {
    pub fn shared(settings: Settings) -> Result<Arc<Self>> {
        let mut engines = ENGINES.lock();
        engines.retain(|engine| engine.strong_count() > 0);
        if let Some(engine) =
            engines.iter().filter_map(Weak::upgrade).find(|e| e.settings == settings)
        {
            return Ok(engine);
        }
        let failed = |error| Error::internal(format!("cannot set up wasmtime: {error:#}"));
        let engine = Arc::new(Self::new(settings).map_err(failed)?);
        engines.push(Arc::downgrade(&engine));
        Ok(engine)
    }

    fn new(settings: Settings) -> wasmtime::Result<Self> {
        let geometry = Geometry::for_process();
        if geometry != Geometry::FULL {
            let capacity = size(geometry.capacity);
            tracing::warn!(
                "the address space is limited, so guests get at most {capacity} and run with bounds checks"
            );
        }
        let wasmtime = wasmtime_engine(settings, geometry)?;
        let mut linker = Linker::new(&wasmtime);
        calls::define(&mut linker)?;
        wasi::define(&mut linker)?;
        Ok(Self {
            build: describe(&wasmtime, settings, geometry),
            wasmtime,
            geometry,
            settings,
            linker,
        })
    }

    pub(super) fn tick_all() {
        let engines = ENGINES.lock();
        engines
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|engine| engine.wasmtime.increment_epoch());
    }

    /// Refuses, without compiling it, a module that could not be compiled or linked.
    pub fn validate(&self, code: &ModuleCode) -> Result<()> {
        // A linker tells what it defines only to a store, or by refusing to define it again.
        let mut linker = self.linker.clone();
        let is_new =
            |(module, name): &&(String, String)| linker.func_wrap(module, name, || ()).is_ok();
        if let Some((module, name)) = code.structure.imports.iter().find(is_new) {
            return Err(invalid_module(format!(
                "unknown import `{module}.{name:.200}`: if the module was built with a newer SDK, \
                 upgrade tensorpen"
            )));
        }
        module::validate(code, self.wasmtime.get_wasm_features())
    }

    /// Loads the entry, which must be that of `code` for this engine.
    pub(super) fn link(self: &Arc<Self>, code: &ModuleCode, entry: &Entry) -> Result<Arc<Linked>> {
        let size = Part::ALL.iter().map(|&part| entry.part(part).len() as u64).sum();
        let _charges = [
            Budget::process().charge(size, "compiled code")?,
            charge_mappings(MAPPINGS_PER_MODULE)?,
        ];
        // SAFETY: an `Entry` holds what our own compiler gave, or those very bytes authenticated.
        let module = unsafe { Module::deserialize(&self.wasmtime, entry.part(Part::Code)) };
        let module = module.map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot load compiled code: {error:#}"))
        })?;
        let export = |name: &str| {
            module
                .get_export_index(name)
                .ok_or_else(|| invalid_module(format!("`{name}` is not exported")))
        };
        let function = |name: &str| export(&format!("{FUNCTION_EXPORT_PREFIX}{name}"));
        let entries = code.signatures.iter().map(|signature| {
            Ok((
                function(&signature.name)?,
                signature.init.as_ref().map(|init| function(&init.name)).transpose()?,
            ))
        });
        Ok(Arc::new(Linked {
            main: self.linker.instantiate_pre(&module).map_err(refused)?,
            helper: OnceLock::new(),
            memory: export("memory")?,
            initialize: module.get_export_index("_initialize"),
            entries: entries.collect::<Result<_>>()?,
            manifest: entry.manifest().clone(),
            size,
            // They may be a slice of the whole module, which is not to be kept.
            debug_names: Bytes::copy_from_slice(entry.part(Part::DebugNames)),
            _charges,
            _engine: self.clone(),
        }))
    }
}

pub(super) fn wasmtime_engine(
    settings: Settings,
    geometry: Geometry,
) -> wasmtime::Result<wasmtime::Engine> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(settings.stack)
        .async_stack_size(settings.stack + HOST_STACK)
        .with_host_stack(Arc::new(StackPool::default()))
        .with_host_memory(Arc::new(Creator))
        .memory_init_cow(false)
        .memory_may_move(false)
        .memory_reservation(geometry.capacity as u64)
        .memory_guard_size(geometry.guard as u64)
        .wasm_multi_memory(false)
        .wasm_memory64(false)
        .wasm_features(UNREVIEWED, false)
        .wasm_backtrace_max_frames(32.try_into().ok())
        .relaxed_simd_deterministic(settings.deterministic)
        .cranelift_nan_canonicalization(settings.deterministic);
    wasmtime::Engine::new(&config)
}

pub(super) fn refused(error: wasmtime::Error) -> Error {
    invalid_module(format!("the module is not valid here: {:.1000}", format!("{error:#}")))
}
