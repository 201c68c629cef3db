//! A context's modules.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    fs::File,
    io::Read,
    path::Path,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use parking_lot::MutexGuard;

use super::{
    Context, Core, DeviceName, Function,
    function::{Body, Callable},
    instantiation::Instantiations,
};
use crate::{
    ContentHash, Error, ErrorKind, Limits, Result,
    module::{Definition, ModuleCode, check_size},
    signature::Signature,
    tensor::Footprint,
    text::listed,
};

const BUILTINS: &[(&str, &[u8])] = &[
    ("examples", include_bytes!("../../builtin/examples.wasm")),
    ("onnx", include_bytes!("../../builtin/onnx.wasm")),
    ("ops", include_bytes!("../../builtin/ops.wasm")),
];

#[derive(Default)]
pub(super) struct Library {
    modules: HashMap<ContentHash, Counted>,
    /// The modules that have a function of each name, by their stamps.
    owners: HashMap<String, BTreeMap<u64, ContentHash>>,
    removed: HashMap<ContentHash, Weak<Registration>>,
    builtins: HashMap<&'static str, Arc<Registration>>,
    pub ops: HashMap<String, Arc<Callable>>,
    pub instantiations: Instantiations,
}

struct Counted {
    registration: Arc<Registration>,
    count: usize,
    /// When it was last registered.
    stamp: u64,
}

pub(super) struct Registration {
    code: Arc<ModuleCode>,
    removed: AtomicBool,
    _footprint: Footprint,
}

impl Registration {
    pub fn is_removed(&self) -> bool {
        self.removed.load(Relaxed)
    }
}

/// A WebAssembly module that is registered with a context.
#[derive(Clone)]
pub struct Module {
    core: Arc<Core>,
    registration: Arc<Registration>,
}

impl Module {
    /// The SHA-256 hash of the binary.
    pub fn hash(&self) -> ContentHash {
        self.registration.code.hash
    }

    pub(super) fn code(&self) -> &Arc<ModuleCode> {
        &self.registration.code
    }

    /// The module in the binary format.
    pub fn binary(&self) -> &[u8] {
        &self.registration.code.wasm
    }

    /// The signatures of its functions, by name.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.registration.code.signatures.iter().map(Arc::as_ref)
    }

    /// The module and the name of each import.
    pub fn imports(&self) -> &[(String, String)] {
        &self.registration.code.structure.imports
    }

    /// The function of this name.
    pub fn function(&self, name: &str) -> Result<Function> {
        let body = Body::Wasm(Arc::new(Definition::new(&self.registration.code, name)?));
        let registration = Some(self.registration.clone());
        Ok(Function::new(&self.core, Callable { body, handler: None, registration }))
    }

    /// Its function, if it has just one.
    pub fn only_function(&self) -> Result<Function> {
        let code = &self.registration.code;
        match code.signatures.as_slice() {
            [only] => self.function(&only.name),
            _ => Err(Error::invalid(format!(
                "name one of the module's functions: {}",
                code.function_names()
            ))),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({})", self.hash())
    }
}

impl Core {
    /// Closing empties it, which must not pass for something that was never there.
    pub(super) fn open_library(&self) -> Result<MutexGuard<'_, Library>> {
        let library = self.library.lock();
        self.check_open().map(|()| library)
    }

    pub(super) fn validate(&self, code: &ModuleCode) -> Result<()> {
        let results = code.signatures.iter().flat_map(|signature| &signature.results);
        for device in results.filter_map(|result| result.device.as_deref()) {
            DeviceName::parse_request(device)
                .map_err(|error| Error::new(ErrorKind::InvalidModule, error.message()))?;
        }
        self.engine.validate(code)
    }

    fn admit_module(&self, code: ModuleCode) -> Result<Arc<Registration>> {
        self.check_open()?;
        let _footprint = self.account.footprint(code.wasm.len() as u64, "a module")?;
        self.validate(&code)?;
        Ok(Arc::new(Registration { code: Arc::new(code), removed: false.into(), _footprint }))
    }
}

impl Library {
    /// Takes a module's functions out of the index, and with a `new` stamp lists them again.
    fn restamp(&mut self, code: &ModuleCode, old: u64, new: Option<u64>) {
        for signature in &code.signatures {
            let owners = self.owners.entry(signature.name.clone()).or_default();
            owners.remove(&old);
            owners.extend(new.map(|stamp| (stamp, code.hash)));
            if owners.is_empty() {
                self.owners.remove(&signature.name);
            }
        }
    }

    /// A removed module's functions work again once the same code is registered again.
    fn known(&self, hash: ContentHash) -> Option<Arc<Registration>> {
        let registered = self.modules.get(&hash).map(|counted| counted.registration.clone());
        registered.or_else(|| self.removed.get(&hash)?.upgrade())
    }
}

impl Context {
    fn module(&self, registration: Arc<Registration>) -> Module {
        Module { core: self.core.clone(), registration }
    }

    /// Checks a module, in the binary or the text format, and adds it to the library. Nothing is
    /// compiled until it is called. Registering the same module again only counts.
    pub fn register(&self, module: impl AsRef<[u8]>) -> Result<Module> {
        check_size(module.as_ref().len() as u64, &self.core.limits)?;
        self.register_bytes(Bytes::copy_from_slice(module.as_ref()))
    }

    /// As [`register`](Self::register), from a file.
    pub fn register_file(&self, path: impl AsRef<Path>) -> Result<Module> {
        let (path, limits) = (path.as_ref(), &self.core.limits);
        let failed = |error| Error::io(format_args!("read {}", path.display()), error);
        let about = |error: Error| error.about(path.display());
        let (file, mut bytes) = (File::open(path).map_err(failed)?, Vec::new());
        check_size(file.metadata().map_err(failed)?.len(), limits).map_err(about)?;
        file.take(limits.module_size.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
        self.register_bytes(bytes.into()).map_err(about)
    }

    fn register_bytes(&self, file: Bytes) -> Result<Module> {
        let code = ModuleCode::parse(file, &self.core.limits)?;
        let known = self.core.library.lock().known(code.hash);
        let registration = known.map_or_else(|| self.core.admit_module(code), Ok)?;
        let mut library = self.core.open_library()?;
        let registration = library.known(registration.code.hash).unwrap_or(registration);
        registration.removed.store(false, Relaxed);
        let stamp = self.core.next_id.fetch_add(1, Relaxed);
        let new = || Counted { registration: registration.clone(), count: 0, stamp };
        let counted = library.modules.entry(registration.code.hash).or_insert_with(new);
        counted.count += 1;
        let old = std::mem::replace(&mut counted.stamp, stamp);
        library.restamp(&registration.code, old, Some(stamp));
        Ok(self.module(registration))
    }

    /// Undoes one registration. The last drops the module's compiled code and warm instances:
    /// calls in flight finish, and later ones fail.
    pub fn remove(&self, module: &Module) -> Result<()> {
        self.core.check_owns(&module.core, "the module")?;
        let (hash, mut library) = (module.hash(), self.core.open_library()?);
        let unknown = || Error::invalid(format!("the module {hash} is not registered"));
        let counted = library.modules.get_mut(&hash).ok_or_else(unknown)?;
        counted.count -= 1;
        if counted.count == 0 {
            counted.registration.removed.store(true, Relaxed);
            let (removed, stamp) = (Arc::downgrade(&counted.registration), counted.stamp);
            library.modules.remove(&hash);
            library.restamp(&module.registration.code, stamp, None);
            // Only when the table must grow, or each removal would take a pass over the others.
            if library.removed.len() == library.removed.capacity() {
                library.removed.retain(|_, registration| registration.strong_count() > 0);
                let live = library.removed.len();
                library.removed.reserve(live);
            }
            library.removed.insert(hash, removed);
            drop(library);
            self.forget_module(hash);
        }
        Ok(())
    }

    /// The function of this name in the module that was registered last among those that have one.
    pub fn function(&self, name: &str) -> Result<Function> {
        let library = self.core.open_library()?;
        if let Some((_, latest)) = library.owners.get(name).and_then(BTreeMap::last_key_value) {
            return self.module(library.modules[latest].registration.clone()).function(name);
        }
        let known = listed(library.owners.keys().collect::<BTreeSet<_>>());
        Err(Error::new(
            ErrorKind::NotFound,
            format!("no function `{name}` is registered; there are: {known}"),
        ))
    }

    /// A module that comes with tensorpen: `ops` or `examples`. There is also `onnx`, whose
    /// functions are only for [`load`](Self::load) to call, and may change.
    pub fn builtin(&self, name: &str) -> Result<Module> {
        let Some(&(name, embedded)) = BUILTINS.iter().find(|(known, _)| *known == name) else {
            let known = listed(BUILTINS.iter().map(|(name, _)| name));
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("no module `{name}` is built in; there are: {known}"),
            ));
        };
        if let Some(registration) = self.core.library.lock().builtins.get(name) {
            return Ok(self.module(registration.clone()));
        }
        // The tests use this to run the modules that they have just built from source.
        let wasm = match std::env::var_os("TENSORPEN_BUILTIN_DIR") {
            None => Cow::Borrowed(embedded),
            Some(folder) => {
                let path = Path::new(&folder).join(format!("{name}.wasm"));
                Cow::Owned(
                    std::fs::read(&path)
                        .map_err(|e| Error::io(format_args!("read {}", path.display()), e))?,
                )
            }
        };
        let registration = self
            .core
            .admit_module(ModuleCode::parse(Bytes::from_owner(wasm), &Limits::default())?)?;
        Ok(self
            .module(self.core.library.lock().builtins.entry(name).or_insert(registration).clone()))
    }
}
