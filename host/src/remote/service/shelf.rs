//! The modules, bound tensors and functions that a worker holds for a tenant, by hash. Each is
//! held and charged once. What no context uses is only a cache, and gives way to any other need.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use tensorpen_proto::{self as pb, MISSING_METADATA};
use tonic::Status;

use super::hosted::ServedContext;
use crate::{
    ContentHash, ContextBuilder, Error, ErrorKind, Result,
    module::Definition,
    remote::{
        manifest::{self, Blob},
        server::Quotas,
        wire,
    },
    tensor::{Budget, Charge, Charged, Footprint, Reclaim},
    text::listed,
};

/// What has not been used for this long is forgotten.
const LIFETIME: Duration = Duration::from_secs(600);
const TIDY_EVERY: Duration = Duration::from_secs(10);
const OVERHEAD: usize = 4096;
/// More would not fit the headers that other gRPC clients accept.
const MAX_MISSING_NAMED: usize = 64;

/// An error, with the hashes whose absence is its cause.
pub struct Refusal {
    pub error: Error,
    pub missing: Vec<ContentHash>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, missing: Vec::new() }
    }
}

impl Refusal {
    fn missing(missing: Vec<ContentHash>, remedy: &str) -> Self {
        let more = if missing.len() > 4 { " and more" } else { "" };
        let message =
            format!("the worker lacks {}{more}; {remedy}", listed(missing.iter().take(4)));
        Self { error: Error::new(ErrorKind::NotFound, message), missing }
    }

    pub fn into_status(self) -> Status {
        let mut status = wire::status(self.error);
        let named = self.missing.iter().take(MAX_MISSING_NAMED).map(ToString::to_string);
        if let (Ok(named), false) =
            (named.collect::<Vec<_>>().join(",").parse(), self.missing.is_empty())
        {
            status.metadata_mut().insert(MISSING_METADATA, named);
        }
        status
    }
}

pub struct Shelf {
    /// Pays for the shelf, and runs the calls that have no context of their own.
    pub context: ServedContext,
    entries: Mutex<HashMap<ContentHash, Entry>>,
    /// What was idle at the last look, the oldest last, so that one look serves many evictions.
    oldest: Mutex<Vec<(Instant, ContentHash)>>,
    tidied: Mutex<Instant>,
    quotas: Arc<Quotas>,
}

struct Entry {
    thing: Thing,
    used: Instant,
    _footprint: Footprint,
    /// A module's share of the quota `modules`.
    _count: Option<Charge>,
}

#[derive(Clone)]
enum Thing {
    Blob(Blob),
    Function(Arc<Definition>),
}

impl Entry {
    fn is_in_use(&self) -> bool {
        match &self.thing {
            Thing::Blob(Blob::Module(code)) => Arc::strong_count(code) > 1,
            Thing::Blob(Blob::Tensor(bound)) => bound.tensor.is_shared(),
            Thing::Function(function) => Arc::strong_count(function) > 1,
        }
    }
}

impl Shelf {
    pub fn new(settings: ContextBuilder, quotas: Arc<Quotas>) -> Result<Arc<Self>> {
        let (context, tidied) = (ServedContext::new(settings)?, Mutex::new(Instant::now()));
        let (entries, oldest) = Default::default();
        let shelf = Arc::new(Self { context, entries, oldest, tidied, quotas });
        let own = &shelf.context.core.account.budget;
        for budget in [own, Budget::process(), Budget::mappings(), Budget::descriptors()] {
            budget.add_reclaimer(Arc::<Self>::downgrade(&shelf));
        }
        Ok(shelf)
    }

    fn get(&self, hash: ContentHash) -> Option<Thing> {
        let mut entries = self.entries.lock();
        let entry = entries.get_mut(&hash)?;
        entry.used = Instant::now();
        Some(entry.thing.clone())
    }

    /// `bytes` is what it takes that is not paid for yet.
    fn insert(&self, hash: ContentHash, thing: Thing, bytes: usize, purpose: &str) -> Result<()> {
        if self.get(hash).is_none() {
            let budget = &self.context.core.account.budget;
            let _footprint = Footprint::new(budget, (OVERHEAD + bytes) as u64, purpose)?;
            let is_module = matches!(thing, Thing::Blob(Blob::Module(_)));
            let _count =
                is_module.then(|| self.quotas.module(|| self.free_module())).transpose()?;
            let entry = Entry { thing, used: Instant::now(), _footprint, _count };
            self.entries.lock().entry(hash).or_insert(entry);
        }
        Ok(())
    }

    pub fn put(&self, blob: Blob) -> Result<ContentHash> {
        let (hash, bytes, purpose) = match &blob {
            Blob::Module(code) => (code.hash, code.wasm.len(), "a module"),
            Blob::Tensor(bound) => (bound.hash, 0, "a bound tensor"),
        };
        self.insert(hash, Thing::Blob(blob), bytes, purpose).map(|()| hash)
    }

    /// The manifest's entry, whose hash must be `declared` unless that is empty.
    pub async fn resolve(
        &self,
        manifest: pb::Manifest,
        declared: &[u8],
    ) -> Result<Arc<Definition>, Refusal> {
        // Otherwise each module that the client sent would evict another.
        let modules: HashSet<_> = manifest.functions.iter().map(|each| &each.module_hash).collect();
        if modules.len() as u64 > self.quotas.modules.limit() {
            return Err(self.quotas.too_many_modules().into());
        }
        let (mut blobs, mut missing) = (HashMap::new(), BTreeSet::new());
        for hash in manifest::blobs(&manifest)? {
            match self.get(hash) {
                Some(Thing::Blob(blob)) => drop(blobs.insert(hash, blob)),
                _ => drop(missing.insert(hash)),
            }
        }
        if !missing.is_empty() {
            return Err(Refusal::missing(missing.into_iter().collect(), "send each with Put"));
        }
        // Binding reads tensors that stand for text, which takes too long for the network's thread.
        let is_bare = matches!(&manifest.functions[..], [only] if only.bindings.is_empty());
        let build = move || manifest::entry(manifest, &blobs);
        let function = if is_bare { build() } else { self.off_thread(build).await }?;
        wire::check_hash(declared, function.hash, "function")?;
        Ok(function)
    }

    /// Resolves a manifest, and keeps its entry for calls that name only the hash.
    pub async fn register(
        &self,
        manifest: pb::Manifest,
        declared: &[u8],
    ) -> Result<Arc<Definition>, Refusal> {
        let bytes = 4 * manifest.encoded_len();
        let function = self.resolve(manifest, declared).await?;
        self.insert(function.hash, Thing::Function(function.clone()), bytes, "a function")?;
        Ok(function)
    }

    /// Keeps a model's function for calls that name its hash, and gives that. `declared` is the
    /// hash of the file, or empty.
    pub async fn load_model(
        self: &Arc<Self>,
        file: Charged,
        declared: Bytes,
    ) -> Result<ContentHash> {
        let (_quota, own) = (self.quotas.call(false)?, self.clone());
        let check = move || {
            if !declared.is_empty() {
                wire::check_hash(&declared, ContentHash::of(file.as_bytes()), "model")?;
            }
            own.context.builtin("onnx").map(|_| file)
        };
        let loaded = self.context.run_loader(self.off_thread(check).await?, Vec::new()).await?;
        let packed = loaded.or_advise("save it as one file, or load it with tensorpen's client")?;
        let own = self.clone();
        let keep = move || {
            let bytes = 4 * packed.interface.len();
            let model = own.context.bind_model(packed)?;
            let hash = model.hash;
            own.insert(hash, Thing::Function(model), bytes, "a model").map(|()| hash)
        };
        self.off_thread(keep).await
    }

    pub fn function(&self, hash: ContentHash) -> Result<Arc<Definition>, Refusal> {
        match self.get(hash) {
            Some(Thing::Function(function)) => {
                self.get(function.module.hash);
                Ok(function)
            }
            _ => Err(Refusal::missing(vec![hash], "give the function's manifest")),
        }
    }

    pub async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let done = self.context.core.scope.threads.io.spawn_blocking(work).await;
        done.map_err(|error| Error::internal(error.to_string()))?
    }

    pub fn tidy(&self) {
        let now = Instant::now();
        let mut tidied = self.tidied.lock();
        if now - *tidied < TIDY_EVERY {
            return;
        }
        *tidied = now;
        let mut entries = self.entries.lock();
        entries.values_mut().filter(|entry| entry.is_in_use()).for_each(|entry| entry.used = now);
        let stale: Vec<_> = entries.extract_if(|_, entry| now - entry.used > LIFETIME).collect();
        drop(entries);
        stale.iter().for_each(|(hash, entry)| self.forget_code(*hash, entry));
        if !stale.is_empty() {
            self.context.core.scope.threads.io.spawn_blocking(move || drop(stale));
        }
    }

    /// Evicts the least recently used module that is held only to be quick. Failing that, it frees
    /// something else of the tenant's that is idle, and which may be what holds one.
    fn free_module(&self) -> bool {
        let age = |entry: &Entry| match &entry.thing {
            Thing::Blob(Blob::Module(code)) => Some((entry.used, code.hash)),
            _ => None,
        };
        let modules: BTreeSet<_> = self.entries.lock().values().filter_map(age).collect();
        let evict = |&(_, module): &(Instant, ContentHash)| {
            let is_its = |entry: &Entry| matches!(&entry.thing, Thing::Function(its) if its.module.hash == module);
            let functions: Vec<_> =
                self.entries.lock().extract_if(|_, e| is_its(e) && !e.is_in_use()).collect();
            drop(functions);
            self.context.forget_module(module);
            self.evict(module, Instant::now())
        };
        modules.iter().any(evict) || self.quotas.memory.reclaim()
    }

    /// Unless something else holds it, or has used it after `used`.
    fn evict(&self, hash: ContentHash, used: Instant) -> bool {
        let mut entries = self.entries.lock();
        let is_idle = entries.get(&hash).is_some_and(|e| e.used <= used && !e.is_in_use());
        let evicted = is_idle.then(|| entries.remove(&hash)).flatten();
        drop(entries);
        evicted.inspect(|entry| self.forget_code(hash, entry)).is_some()
    }

    /// The context remembers even a module that failed to compile.
    fn forget_code(&self, hash: ContentHash, gone: &Entry) {
        if matches!(gone.thing, Thing::Blob(Blob::Module(_))) {
            self.context.forget_module(hash);
        }
    }

    fn evict_oldest(&self) -> bool {
        let next = || self.oldest.lock().pop();
        std::iter::from_fn(next).any(|(used, hash)| self.evict(hash, used))
    }
}

impl Reclaim for Shelf {
    fn reclaim(&self) -> bool {
        self.evict_oldest() || {
            let idle = |(hash, entry): (&ContentHash, &Entry)| {
                (!entry.is_in_use()).then_some((entry.used, *hash))
            };
            let mut oldest: Vec<_> = self.entries.lock().iter().filter_map(idle).collect();
            oldest.sort_unstable_by(|a, b| b.cmp(a));
            *self.oldest.lock() = oldest;
            self.evict_oldest()
        }
    }
}
