//! What a worker needs of a context to run the calls of another process.

use std::sync::Arc;

use bytes::Bytes;

use super::{
    Call, Context, Core, Function, TensorHandle, Value, Variable,
    function::{Body, Callable},
    native::Operation,
    submission::{self, Admitted},
    variable::Home,
};
use crate::{
    CallRecord, ContentHash, DType, Error, Result,
    module::{Definition, ModuleCode},
    sandbox::Control,
    signature::Access,
    tensor::{Charge, Charged},
};

/// How a call that another process asked for differs from one of the context's own. It runs on a
/// local device, and its results stay there.
pub(crate) struct Served {
    /// How many calls it is nested in. A nested call takes no place in the queue, where its
    /// callers may be.
    pub depth: usize,
    /// An operation that a call elsewhere needs takes none either, and has no record.
    pub is_on_behalf: bool,
    /// Whether to keep the records of its nested calls.
    pub collects: bool,
    /// Without its share of the tenant's quota, the call is refused, and recorded as that.
    pub quota: Result<Charge>,
    /// Called before the results' handles get their values.
    pub on_end: OnEnd,
}

pub(crate) type OnEnd = Box<dyn FnOnce(Ending) + Send + Sync>;

pub(crate) struct Ending<'a> {
    pub outcome: &'a Result<Vec<Value>>,
    /// How many of the results are no list.
    pub singles: usize,
    pub record: &'a CallRecord,
    pub is_poisoned: bool,
    pub nested: Vec<CallRecord>,
}

impl Call {
    pub(crate) fn admit(self, served: Served) -> Result<Admitted> {
        let mut request = self.into_request();
        if let Err(refusal) = &served.quota {
            request.note_mistake(refusal.clone());
        }
        request.served = Some(Box::new(served));
        submission::admit_now(request, submission::Start::InPool)
    }
}

impl Core {
    /// An error as a worker holds it for its client: paid for, or else cut short.
    pub(crate) fn kept(&self, error: Error) -> Error {
        let paid = error.clone().paid_by(|bytes| self.account.footprint(bytes, "an error"));
        paid.unwrap_or_else(|_| Error::new(error.kind(), format!("{:.200}", error.message())))
    }
}

impl Context {
    /// Checks a module without adding it to the library.
    pub(crate) fn check_module(&self, wasm: Bytes) -> Result<ModuleCode> {
        let code = ModuleCode::parse(wasm, &self.core.limits)?;
        self.core.validate(&code).map(|()| code)
    }

    pub(crate) fn function_of(&self, definition: Arc<Definition>) -> Function {
        let body = Body::Wasm(definition);
        Function::new(&self.core, Callable { body, handler: None, registration: None })
    }

    pub(crate) fn operation(&self, operation: Operation) -> Result<Function> {
        operation.function(&self.core)
    }

    pub(crate) fn forget_module(&self, module: ContentHash) {
        self.core.devices.backends().for_each(|backend| backend.forget_module(module));
    }

    /// A local handle whose value `work` gives.
    pub(crate) fn computed(
        &self,
        work: impl Future<Output = Result<Value>> + Send + 'static,
    ) -> Result<TensorHandle> {
        TensorHandle::computed(&self.core, 0, None, work)
    }

    pub(crate) fn local_variable(&self, value: Charged, keeps_writes: bool) -> Result<Variable> {
        let (dtype, shape) = (value.dtype(), value.shape().to_vec());
        self.variable_at(0, dtype, &shape, Home::here(value, keeps_writes))
    }

    pub(crate) fn variable_at(
        &self,
        device: usize,
        dtype: DType,
        shape: &[usize],
        home: Home,
    ) -> Result<Variable> {
        Variable::new(&self.core, device, dtype, shape, home)
    }

    pub(crate) fn control(&self) -> Control {
        self.core.control()
    }
}

impl Variable {
    /// The same variable for another stream, whose calls take turns among themselves.
    pub(crate) fn for_new_stream(&self) -> Self {
        self.for_guest(None, Access::Mut)
    }
}
