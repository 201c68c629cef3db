use std::{fmt, sync::Arc};

use super::{Call, Core, TensorHandle, library::Registration, native::Native};
use crate::{
    AttrValue, ContentHash, Error, ErrorKind, Handler, Result, Tensor,
    module::{Binding, BoundTensor, Definition, Package, package::Part},
    sandbox::block_on,
    signature::Signature,
};

/// Something that can be called: a function of a module or an operator, with what was bound to it.
#[derive(Clone)]
pub struct Function {
    pub(super) core: Arc<Core>,
    pub(super) callable: Arc<Callable>,
}

pub(super) struct Callable {
    pub body: Body,
    pub handler: Option<Handler>,
    /// Absent where removing the module does not matter, as for a running function's callees.
    pub registration: Option<Arc<Registration>>,
}

#[derive(Clone)]
pub(crate) enum Body {
    Wasm(Arc<Definition>),
    Native(Arc<Native>),
}

impl Body {
    pub fn signature(&self) -> &Signature {
        match self {
            Body::Wasm(definition) => definition.signature(),
            Body::Native(native) => &native.signature,
        }
    }
}

impl Callable {
    pub fn signature(&self) -> &Signature {
        self.body.signature()
    }

    pub fn identity(&self) -> (&Arc<str>, ContentHash) {
        match &self.body {
            Body::Wasm(definition) => (&definition.name, definition.hash),
            Body::Native(native) => (&native.name, native.hash),
        }
    }

    pub fn binding(&self, name: &str) -> Option<&Binding> {
        self.definition().ok()?.binding(name)
    }

    pub fn is_primitive(&self) -> bool {
        self.handler.is_some() || matches!(self.body, Body::Native(_))
    }

    pub fn definition(&self) -> Result<&Arc<Definition>, &Native> {
        match &self.body {
            Body::Wasm(definition) => Ok(definition),
            Body::Native(native) => Err(native),
        }
    }

    pub fn check_runnable(&self) -> Result<()> {
        if self.registration.as_ref().is_some_and(|registration| registration.is_removed()) {
            return Err(Error::new(
                ErrorKind::NotFound,
                "the function's module was removed; register it again",
            ));
        }
        self.definition().map_or(Ok(()), |definition| definition.check_complete())
    }
}

/// What [`Function::bind`] takes: a tensor, a handle, an attribute's value or a function.
pub struct Bound(BoundKind);

enum BoundKind {
    Tensor(Tensor),
    Handle(TensorHandle),
    Attr(AttrValue),
    Function(Function),
}

macro_rules! bound_from {
    ($($ty:ty => $kind:ident),*) => {$(
        impl From<$ty> for Bound {
            fn from(value: $ty) -> Self {
                Self(BoundKind::$kind(value))
            }
        }
    )*};
}

bound_from!(Tensor => Tensor, TensorHandle => Handle, AttrValue => Attr, Function => Function);

impl<T: Clone + Into<Bound>> From<&T> for Bound {
    fn from(value: &T) -> Self {
        value.clone().into()
    }
}

impl Function {
    pub(super) fn new(core: &Arc<Core>, callable: Callable) -> Self {
        Self { core: core.clone(), callable: Arc::new(callable) }
    }

    /// What it takes and returns, as declared. What is bound cannot be given again.
    pub fn signature(&self) -> &Signature {
        self.callable.signature()
    }

    /// The hash of its module, its name and what was bound to it.
    pub fn hash(&self) -> ContentHash {
        self.callable.identity().1
    }

    /// The handler that supplied it, if it came from [`Context::op`](crate::Context::op).
    pub fn handler(&self) -> Option<Handler> {
        self.callable.handler
    }

    /// What a worker needs to run it: the function, those that it can reach, their modules and the
    /// tensors bound to them, each once. A fallback operator has none, since it cannot travel.
    pub fn parts(&self) -> Vec<Part> {
        self.callable.definition().map_or(Vec::new(), |entry| Package::of(entry).parts())
    }

    /// Begins a call.
    pub fn call(&self) -> Call {
        Call::new(self.clone())
    }

    /// A function like this one, with a parameter, an attribute or a callee's slot filled in.
    /// Binding a list parameter again appends to it.
    pub fn bind(&self, name: &str, value: impl Into<Bound>) -> Result<Self> {
        self.core.check_open()?;
        let definition = self.sandboxed()?;
        let bound = match value.into().0 {
            BoundKind::Tensor(tensor) => definition
                .bind_tensors(name, vec![BoundTensor::new(self.core.account.adopt(tensor)?)]),
            BoundKind::Handle(handle) => {
                self.core.check_owns(handle.core(), "the handle")?;
                definition
                    .bind_tensors(name, vec![BoundTensor::new(block_on(handle.fetch_charged())?)])
            }
            BoundKind::Attr(value) => definition.bind_attr(name, value),
            BoundKind::Function(callee) => {
                self.core.check_owns(&callee.core, "the callee")?;
                definition.bind_function(name, callee.sandboxed()?.clone())
            }
        };
        let (handler, registration) = (self.callable.handler, self.callable.registration.clone());
        Ok(Self::new(
            &self.core,
            Callable { body: Body::Wasm(Arc::new(bound?)), handler, registration },
        ))
    }

    /// Drops the warm instances that hold what was bound to it.
    pub(crate) fn cool(&self) {
        if let Ok(definition) = self.callable.definition() {
            self.core.devices.backends().for_each(|backend| backend.forget_function(definition));
        }
    }

    pub(super) fn sandboxed(&self) -> Result<&Arc<Definition>> {
        self.callable.definition().map_err(|native| {
            let message = format!(
                "`{}` is the host program's own code, so it can only be called",
                native.name
            );
            Error::new(ErrorKind::Unsupported, message)
        })
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Function({})", self.signature())
    }
}
