//! The eager runtime: contexts, devices, the function library, calls and variables.

mod arguments;
mod builder;
mod call;
mod compile_cache;
mod compiling;
mod context;
mod delivery;
mod device;
mod device_name;
mod devices;
mod executor;
mod function;
mod handle;
mod instantiation;
mod library;
mod local;
mod model;
mod native;
mod nested;
mod ops;
mod ordering;
mod outputs;
mod placement;
mod recording;
mod rendezvous;
mod served;
mod staging;
mod submission;
mod task;
mod trace;
mod variable;
mod variable_access;

use std::sync::{Arc, atomic::AtomicU64};

pub use arguments::Arg;
pub use builder::ContextBuilder;
pub use call::{Call, CancelOnDrop};
pub use compile_cache::{CacheEntry, CompileCache};
pub use context::Context;
pub(crate) use device::{
    Argument, Device, Job, Producer, Promise, RemoteName, RemoteTensor, RemoteVariable, Value,
    downcast,
};
pub use device_name::DeviceName;
pub(crate) use function::Body;
pub use function::{Bound, Function};
pub use handle::TensorHandle;
pub use instantiation::Instantiation;
pub use library::Module;
pub(crate) use model::check_model_size;
pub(crate) use native::Operation;
pub use ops::{Fallback, FallbackCall};
pub use outputs::Outputs;
use parking_lot::Mutex;
pub use placement::CopyPolicy;
pub(crate) use served::{Ending, Served};
use task::Task;
pub(crate) use variable::Home;
pub use variable::Variable;
pub(crate) use variable_access::Loan;

use crate::{
    CallRecord, Error, ErrorKind, Limits, Result,
    sandbox::{Allowance, Control, Engine, Scope},
    tensor::{Account, Budget},
};

type RecordHook = Arc<dyn Fn(&CallRecord) + Send + Sync>;

/// What a context and all that was made from it share. It outlives the context, closed.
pub(crate) struct Core {
    pub limits: Limits,
    pub account: Account,
    pub scope: Arc<Scope>,
    allowance: Allowance,
    engine: Arc<Engine>,
    pub devices: devices::Devices,
    placement: placement::Rules,
    is_async: bool,
    /// Whether it is a worker's, and so part of a client's context.
    is_served: bool,
    /// Whether large tensors cross into sandboxes without a copy.
    remaps: bool,
    pub is_deterministic: bool,
    handles: Arc<Budget>,
    next_id: AtomicU64,
    executor: executor::Executor,
    library: Mutex<library::Library>,
    fallback: Option<Arc<dyn Fallback>>,
    on_record: Option<RecordHook>,
    trace: Option<trace::Trace>,
}

impl Core {
    pub fn check_open(&self) -> Result<()> {
        if self.scope.closed.is_raised() {
            return Err(Error::new(
                ErrorKind::Closed,
                "the context is closed; keep it alive for as long as its handles and functions",
            ));
        }
        Ok(())
    }

    /// Refuses `what`, made by `owner`, unless that is this context.
    fn check_owns(self: &Arc<Self>, owner: &Arc<Self>, what: &str) -> Result<()> {
        if Arc::ptr_eq(self, owner) {
            return Ok(());
        }
        owner.check_open().map_err(|error| error.about(what))?;
        Err(Error::invalid(format!("{what} belongs to another context; make it in this one")))
    }

    /// For work that is no call, such as a transfer.
    pub fn control(&self) -> Control {
        Control::new(&self.scope, self.allowance)
    }
}
