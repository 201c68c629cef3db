use std::{
    any::Any,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{
    Context, CopyPolicy, Core, DeviceName, Fallback, RecordHook, devices::Devices,
    executor::Executor, local::Local, placement::Rules, trace::Trace,
};
use crate::{
    CallRecord, Error, Limits, Result,
    sandbox::{
        Allowance, CacheSettings, Grant, Policy, Sandboxes, Scope, Signal, TenantShare,
        ThreadsLease, check_not_nested,
    },
    system,
    tensor::{Account, Budget, pages},
};

const MAX_THREADS: usize = 1024;
const MAX_DEVICES: usize = 1024;

/// The settings of a [`Context`], or of the contexts that a [`Worker`](crate::Worker) makes.
#[derive(Clone)]
#[must_use]
pub struct ContextBuilder {
    pub(crate) limits: Limits,
    pub(crate) task: DeviceName,
    /// What the remote layer keeps about workers.
    pub(crate) remote: Option<Arc<dyn Any + Send + Sync>>,
    pub(crate) is_deterministic: bool,
    pub(crate) native_matmul: bool,
    pub(crate) is_served: bool,
    pub(crate) threads: Option<usize>,
    pub(crate) devices: usize,
    placement: Rules,
    is_async: bool,
    copies: bool,
    traces: bool,
    pub(crate) folders: Vec<(PathBuf, bool)>,
    pub(crate) cache: CacheSettings,
    /// Contexts of one tenant share compiled code, and turns at the cores and the compiler.
    pub(crate) tenant: Option<Arc<str>>,
    pub(crate) share: Option<TenantShare>,
    fallback: Option<Arc<dyn Fallback>>,
    pub(crate) on_record: Option<RecordHook>,
}

impl Default for ContextBuilder {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            task: DeviceName::of_task("localhost", 0),
            remote: None,
            is_deterministic: false,
            native_matmul: false,
            is_served: false,
            threads: None,
            devices: 1,
            placement: Rules::default(),
            is_async: false,
            copies: false,
            traces: false,
            folders: Vec::new(),
            cache: CacheSettings::default(),
            tenant: None,
            share: None,
            fallback: None,
            on_record: None,
        }
    }
}

impl ContextBuilder {
    /// What the context and its guests may use. A worker applies its own limits as well.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The threads that one call may use. The default is the cores of the process that runs it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The number of local CPU devices, 1 by default. They share the cores and the memory.
    pub fn devices(self, devices: usize) -> Self {
        Self { devices, ..self }
    }

    /// Whether calls give pending results at once. By default they wait.
    pub fn asynchronous(self, is_async: bool) -> Self {
        Self { is_async, ..self }
    }

    /// What a call does with a handle that is on another device. By default it copies it.
    pub fn copy_policy(self, policy: CopyPolicy) -> Self {
        Self { placement: Rules { policy, ..self.placement }, ..self }
    }

    /// Whether a request that no device matches may take another device of the same task. By
    /// default it is an error.
    pub fn soft_placement(self, soft: bool) -> Self {
        Self { placement: Rules { soft, ..self.placement }, ..self }
    }

    /// Fixes the results of relaxed SIMD, the bits of NaNs and the order of additions to variables,
    /// at a cost in speed. Built-in kernels then give equal bits on any machine and thread count.
    pub fn deterministic(self, is_deterministic: bool) -> Self {
        Self { is_deterministic, ..self }
    }

    /// Whether local guests may have the host multiply their `f32` matrices, with wider vectors
    /// than WebAssembly has. That is native code on a guest's memory, so it is off by default. It
    /// stays off in a [`deterministic`](Self::deterministic) context.
    pub fn native_matmul(self, native_matmul: bool) -> Self {
        Self { native_matmul, ..self }
    }

    /// Whether large tensors are always copied in and out of the sandbox, as they are on systems
    /// that cannot move or share pages.
    pub fn copy_tensors(self, copies: bool) -> Self {
        Self { copies, ..self }
    }

    /// Whether to keep a timeline for [`Context::save_trace`].
    pub fn trace(self, traces: bool) -> Self {
        Self { traces, ..self }
    }

    /// Lets local guests read a folder, which they see under this same path.
    pub fn dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.folders.push((path.into(), false));
        self
    }

    /// Lets local guests read and write a folder. Nothing bounds how much they write.
    pub fn writable_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.folders.push((path.into(), true));
        self
    }

    /// The handler of operators that are neither registered nor built in.
    pub fn fallback(self, fallback: impl Fallback) -> Self {
        Self { fallback: Some(Arc::new(fallback)), ..self }
    }

    /// Gives `hook` the record of every call, nested ones too, before its results are delivered.
    /// It runs on the thread that ended the call, so it should be quick and wait for no call.
    pub fn on_record(self, hook: impl Fn(&CallRecord) + Send + Sync + 'static) -> Self {
        Self { on_record: Some(Arc::new(hook)), ..self }
    }

    /// Makes the context with its local devices only.
    pub(crate) fn build_local(self) -> Result<Context> {
        let threads = self.threads.unwrap_or(system::cores().min(MAX_THREADS));
        self.limits.validate()?;
        for (name, count, most) in
            [("threads", threads, MAX_THREADS), ("devices", self.devices, MAX_DEVICES)]
        {
            if !(1..=most).contains(&count) {
                return Err(Error::invalid(format!(
                    "the number of {name} must be from 1 to {most}, not {count}"
                )));
            }
        }
        let grants = self.folders.iter().map(|(path, writable)| self.grant(path, *writable));
        let grants = grants.collect::<Result<_>>()?;
        check_not_nested(&self.folders)?;
        let lease = ThreadsLease::acquire()?;
        let scope = Arc::new(Scope {
            threads: lease.threads(self.tenant.as_deref()),
            closed: Signal::default(),
        });
        let (account, remaps) = (
            Account::new(&self.limits, self.share.as_ref().map(|share| share.memory.clone())),
            !self.copies && pages::can_remap(),
        );
        let source = self.code_source()?;
        let engine = source.engine.clone();
        let sandboxes = Sandboxes::new(Policy {
            engine: engine.clone(),
            limits: self.limits.clone(),
            account: account.clone(),
            grants,
            share: self.share,
            source,
            remap: remaps,
            native_matmul: self.native_matmul && !self.is_deterministic,
        });

        let (devices, local) =
            (Devices::default(), Local::new(sandboxes, account.clone(), &self.limits));
        devices.add(&self.task, self.devices as u32, Arc::new(local))?;
        let core = Core {
            devices,
            allowance: Allowance::new(&self.limits, self.threads),
            handles: Budget::new(self.limits.handles as u64),
            executor: Executor::new(&self.limits),
            library: Mutex::default(),
            next_id: 1.into(),
            trace: self.traces.then(Trace::new),
            placement: self.placement,
            is_async: self.is_async,
            is_served: self.is_served,
            is_deterministic: self.is_deterministic,
            fallback: self.fallback,
            on_record: self.on_record,
            limits: self.limits,
            remaps,
            account,
            scope,
            engine,
        };
        Ok(Context { core: Arc::new(core), peers: None, _threads: lease })
    }

    fn grant(&self, path: &Path, writable: bool) -> Result<Grant> {
        let failed = |error| Error::io(format_args!("grant the folder {}", path.display()), error);
        let host_path = path.canonicalize().map_err(failed)?;
        host_path.read_dir().map_err(failed)?;
        let resolved = self.cache.dir.as_deref().map(crate::system::resolve);
        let holds_cache = resolved.is_some_and(|cache| cache.starts_with(&host_path));
        if holds_cache && !writable {
            tracing::warn!(
                "guests can read the cache of compiled code and its secret, since {path:?} holds them"
            );
        } else if holds_cache {
            return Err(Error::invalid(format!(
                "{} cannot be writable: it holds the cache of compiled code, so a guest could plant \
                 native code; grant a narrower folder, or set TENSORPEN_CACHE_DIR",
                path.display()
            )));
        }
        Ok(Grant { host_path, guest_path: path.to_string_lossy().into_owned(), writable })
    }
}
