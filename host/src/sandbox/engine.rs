//! wasmtime's settings, and the way from a module's bytes to code that can be instantiated.
#![allow(unsafe_code)]

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use tensorpen_abi::{FUNCTION_EXPORT_PREFIX, TASK_EXPORT};
use wasmtime::{Config, InstancePre, Linker, Module, ModuleExport};

use super::{
    calls,
    memory::{Creator, Geometry, StackPool},
    parallel::HelperState,
    state::State,
    wasi,
};
use crate::{
    ContentHash, Error, PerProcess, Result,
    module::{DiskCache, ModuleCode, invalid_module},
    tensor::{Budget, Footprint},
    text::size,
};

/// The part of a fiber's stack that is left for host calls when the guest has used all of its own.
const HOST_STACK: usize = 1 << 20;
/// Cranelift recurses, and overflows the small default stacks of some systems.
const COMPILER_STACK: usize = 8 << 20;

static ENGINES: PerProcess<Mutex<Vec<Weak<Engine>>>> = PerProcess::new(Mutex::default);

/// What compiled code depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    pub stack: usize,
    pub deterministic: bool,
}

/// Shared by the contexts that have the same settings.
pub struct Engine {
    pub(super) wasmtime: wasmtime::Engine,
    pub(super) geometry: Geometry,
    settings: Settings,
    linker: Linker<State>,
}

/// A module, compiled and linked.
pub(super) struct Compiled {
    pub main: InstancePre<State>,
    /// Made at the first parallel section.
    pub helper: OnceLock<Result<InstancePre<HelperState>>>,
    pub memory: ModuleExport,
    pub initialize: Option<ModuleExport>,
    /// The export of each function, and of its init, in the order of the module's signatures.
    pub entries: Vec<(ModuleExport, Option<ModuleExport>)>,
    /// Whether the compiler made it, rather than the disk cache.
    pub is_new: bool,
    forgotten: AtomicBool,
    _footprint: Footprint,
}

impl Compiled {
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
            .wasm_backtrace_max_frames(32.try_into().ok())
            .relaxed_simd_deterministic(settings.deterministic)
            .cranelift_nan_canonicalization(settings.deterministic);
        let wasmtime = wasmtime::Engine::new(&config)?;
        let mut linker = Linker::new(&wasmtime);
        calls::define(&mut linker)?;
        wasi::define(&mut linker)?;
        Ok(Self { wasmtime, geometry, settings, linker })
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
        on_compiler_threads(1, || Module::validate(&self.wasmtime, &code.wasm))?.map_err(refused)
    }

    /// Blocks while the compiler runs.
    pub(super) fn compile(
        &self,
        code: &ModuleCode,
        cache: Option<&DiskCache>,
        budget: &Arc<Budget>,
    ) -> Result<Compiled> {
        // This covers wasmtime's version, the settings and the processor's features.
        let mut hasher = DefaultHasher::new();
        self.wasmtime.precompile_compatibility_hash().hash(&mut hasher);
        let key =
            ContentHash::of_parts([&code.hash.as_bytes()[..], &hasher.finish().to_le_bytes()]);

        let load = |native: Vec<u8>| {
            // SAFETY: the cache has authenticated these very bytes as what `serialize` gave for this key.
            unsafe { Module::deserialize(&self.wasmtime, native) }.ok()
        };
        if let Some(module) = cache.and_then(|cache| cache.load(key)).and_then(load) {
            return self.link(code, &module, false, budget);
        }
        let compile = || Module::from_binary(&self.wasmtime, &code.wasm);
        let module = on_compiler_threads(crate::system::cores(), compile)?.map_err(refused)?;
        if let Some(cache) = cache
            && let Ok(native) = module.serialize()
        {
            cache.store(key, &native);
        }
        self.link(code, &module, true, budget)
    }

    fn link(
        &self,
        code: &ModuleCode,
        module: &Module,
        is_new: bool,
        budget: &Arc<Budget>,
    ) -> Result<Compiled> {
        let export = |name: &str| {
            module
                .get_export_index(name)
                .ok_or_else(|| invalid_module(format!("`{name}` is not exported")))
        };
        let entry = |name: &str| {
            let name = format!("{FUNCTION_EXPORT_PREFIX}{name}");
            check_type(module, &name, 0, 1).and_then(|()| export(&name))
        };
        check_type(module, "_initialize", 0, 0)?;
        check_type(module, TASK_EXPORT, 3, 0)?;
        let entries = code.signatures.iter().map(|signature| {
            Ok((
                entry(&signature.name)?,
                signature.init.as_ref().map(|init| entry(&init.name)).transpose()?,
            ))
        });
        let image = module.image_range();
        Ok(Compiled {
            main: self.linker.instantiate_pre(module).map_err(refused)?,
            helper: OnceLock::new(),
            memory: export("memory")?,
            initialize: module.get_export_index("_initialize"),
            entries: entries.collect::<Result<_>>()?,
            is_new,
            forgotten: false.into(),
            _footprint: Footprint::new(
                budget,
                (image.end.addr() - image.start.addr()) as u64,
                "compiled code",
            )?,
        })
    }
}

/// If the module has this export, it must be a function that takes and returns so many i32s.
fn check_type(module: &Module, name: &str, params: usize, results: usize) -> Result<()> {
    let Some(export) = module.get_export(name) else { return Ok(()) };
    let fits = export.func().is_some_and(|ty| {
        (ty.params().len(), ty.results().len()) == (params, results)
            && ty.params().chain(ty.results()).all(|ty| ty.is_i32())
    });
    if fits {
        return Ok(());
    }
    let [params, results] = [params, results].map(|count| vec!["i32"; count].join(", "));
    Err(invalid_module(format!("the export `{name}` must be a function ({params}) -> ({results})")))
}

/// wasmtime would otherwise start rayon's global threads, which have small stacks and never end.
fn on_compiler_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> Result<T> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(COMPILER_STACK);
    let guarded = || std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    builder
        .build_scoped(|thread| thread.run(), |pool| pool.install(guarded))
        .map_err(|error| Error::io("start the compiler", std::io::Error::other(error)))?
        .map_err(|_| invalid_module("the compiler failed on this module"))
}

pub(super) fn refused(error: wasmtime::Error) -> Error {
    invalid_module(format!("the module is not valid here: {:.1000}", format!("{error:#}")))
}
