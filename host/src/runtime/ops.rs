//! The chain of handlers in which an operator's name is looked up.

use std::{sync::Arc, time::Instant};

use super::{
    Context, Core, Function,
    function::{Body, Callable},
    native::Native,
};
use crate::{AttrValue, Error, ErrorKind, Handler, Result, Tensor, sandbox::Control, text::listed};

/// The last handler in the chain: operators that the embedding program runs itself, outside any
/// sandbox. They run on local devices only.
pub trait Fallback: Send + Sync + 'static {
    /// Whether it has an operator of this name.
    fn knows(&self, op: &str) -> bool;

    /// Runs it, on a thread that may block.
    fn run(&self, call: &FallbackCall) -> Result<Vec<Tensor>>;
}

/// One call of a [`Fallback`] operator.
pub struct FallbackCall {
    pub(super) op: Arc<str>,
    pub(super) inputs: Vec<Tensor>,
    pub(super) attrs: Vec<(String, AttrValue)>,
    pub(super) control: Arc<Control>,
}

impl FallbackCall {
    /// The operator's name.
    pub fn op(&self) -> &str {
        &self.op
    }

    /// The arguments.
    pub fn inputs(&self) -> &[Tensor] {
        &self.inputs
    }

    /// The attributes that the caller gave.
    pub fn attrs(&self) -> &[(String, AttrValue)] {
        &self.attrs
    }

    /// When the call's time runs out.
    pub fn deadline(&self) -> Instant {
        self.control.deadline
    }

    /// Fails once the call has been cancelled or is out of time. The caller has its error by
    /// then, but only the handler can stop its own work.
    pub fn check(&self) -> Result<()> {
        self.control.check()
    }
}

impl Core {
    pub(super) fn fallback_op(
        self: &Arc<Self>,
        name: &str,
        fallback: &Arc<dyn Fallback>,
    ) -> Result<Function> {
        let body = Body::Native(Native::fallback(name, fallback.clone())?);
        Ok(Function::new(
            self,
            Callable { body, handler: Some(Handler::Fallback), registration: None },
        ))
    }
}

impl Context {
    /// The operator of this name, from the first handler that has it: the functions registered
    /// as operators, the built-in ones, then the fallback. One that fails is not tried further on.
    pub fn op(&self, name: &str) -> Result<Function> {
        let core = &self.core;
        core.check_open()?;
        if let Some(callable) = core.library.lock().ops.get(name) {
            return Ok(Function { core: core.clone(), callable: callable.clone() });
        }
        let builtins = self.builtin("ops")?;
        if builtins.signatures().any(|signature| signature.name == name) {
            let callable = Arc::new(as_op(&builtins.function(name)?, Handler::Builtin));
            let callable =
                core.library.lock().ops.entry(name.to_owned()).or_insert(callable).clone();
            return Ok(Function { core: core.clone(), callable });
        }
        if let Some(fallback) = core.fallback.as_ref().filter(|fallback| fallback.knows(name)) {
            return core.fallback_op(name, fallback);
        }
        let library = core.library.lock();
        let registered =
            library.ops.iter().filter(|(_, op)| op.handler == Some(Handler::Registered));
        let registered =
            listed(registered.map(|(name, _)| name).collect::<std::collections::BTreeSet<_>>());
        let builtins = listed(builtins.signatures().map(|signature| &signature.name));
        let fallback = if core.fallback.is_some() { "does not know it" } else { "none" };
        let message = format!(
            "no handler has an operator `{name}`\nregistered: {registered}\nbuilt in: {builtins}\nfallback: {fallback}"
        );
        Err(Error::new(ErrorKind::NotFound, message))
    }

    /// Makes a function the operator of this name, ahead of any built-in one. That affects later
    /// look-ups with [`op`](Self::op), and no kernel that is linked into a function.
    pub fn register_op(&self, name: &str, function: &Function) -> Result<()> {
        self.core.check_owns(&function.core, "the function")?;
        function.sandboxed()?;
        let op = Arc::new(as_op(function, Handler::Registered));
        self.core.open_library()?.ops.insert(name.to_owned(), op);
        Ok(())
    }

    /// Undoes [`register_op`](Self::register_op).
    pub fn remove_op(&self, name: &str) -> Result<()> {
        let mut library = self.core.open_library()?;
        if library.ops.get(name).is_none_or(|op| op.handler != Some(Handler::Registered)) {
            return Err(Error::invalid(format!(
                "no function is registered as the operator `{name}`"
            )));
        }
        library.ops.remove(name);
        Ok(())
    }
}

fn as_op(function: &Function, handler: Handler) -> Callable {
    let Callable { body, registration, .. } = &*function.callable;
    Callable { body: body.clone(), handler: Some(handler), registration: registration.clone() }
}
