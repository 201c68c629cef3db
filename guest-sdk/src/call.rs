//! Calls from one function to another.

use tensorpen_abi::status;

use crate::error::Origin;
use crate::host::{self, Fate};
use crate::id::Id;
use crate::value::arguments;
use crate::{Argument, Error, ErrorKind, FromHost, Result, Setting};

/// A call of one of the function's `callees`, while it is put together.
///
/// ```
/// use tensorpen_guest::prelude::*;
///
/// #[function]
/// fn scale(x: Tensor<f32>, #[attr] by: f32) -> Tensor<f32> {
///     x.map(|value| value * by)
/// }
///
/// #[function(callees = "scale")]
/// fn sixfold(x: HostTensor<f32>) -> Result<HostTensor<f32>> {
///     let twice = Call::new("scale").arg(&x).attr("by", 2.0).start().result(0);
///     Call::new("scale").arg(&twice).attr("by", 3.0).run()
/// }
///
/// assert_eq!(sixfold(Tensor::scalar(7.0).into())?.load()?.item()?, 42.0);
/// # Ok::<(), Error>(())
/// ```
#[must_use = "nothing runs until `start` or `run`"]
pub struct Call {
    id: Id,
    device: String,
}

/// A call that has started. One that still runs when its caller returns is cancelled.
#[must_use = "wait for the call, or for one of its results, to learn whether it failed"]
pub struct Started {
    id: Id,
}

/// A result that may not be ready. It can be passed to further calls at once.
#[must_use = "wait for the result, or pass it on, to learn whether its call failed"]
pub struct Pending {
    id: Id,
}

impl Call {
    /// Begins a call of a callee that the function declares.
    pub fn new(callee: &str) -> Self {
        Self { id: Id::new(host::call_new(callee)), device: String::new() }
    }

    /// Passes the next argument by position.
    pub fn arg(self, value: &(impl Argument + ?Sized)) -> Self {
        self.named("", value)
    }

    /// Passes an argument by name. For a list, pass each item under the same name.
    pub fn named(self, name: &str, value: &(impl Argument + ?Sized)) -> Self {
        value.lend_id(&mut |value| host::call_arg(self.id.get(), name, value));
        self
    }

    /// Passes an attribute.
    pub fn attr(self, name: &str, value: impl Setting) -> Self {
        host::call_attr(self.id.get(), name, &value.to_attr());
        self
    }

    /// Chooses a [`Device`](crate::Device), or one by a name that may be partial, instead of the
    /// caller's own.
    pub fn on(mut self, device: impl AsRef<str>) -> Self {
        device.as_ref().clone_into(&mut self.device);
        self
    }

    /// Starts the call and returns at once. Any mistake in it shows when it is waited for.
    pub fn start(self) -> Started {
        host::call_start(self.id.get(), &self.device);
        Started { id: self.id }
    }

    /// Starts the call and waits for its first result.
    pub fn run<R: FromHost>(self) -> Result<R> {
        self.start().result(0).wait()
    }
}

impl Started {
    /// The result at this position, without waiting.
    pub fn result(&self, index: usize) -> Pending {
        Pending { id: Id::new(host::call_result(self.id.get(), index)) }
    }

    /// Waits until the call has ended and its writes to variables are applied.
    pub fn wait(self) -> Result<()> {
        wait(self.id).map(drop)
    }

    /// Waits for all the results. The items of a list count as one each.
    pub fn wait_for_results<R: FromHost>(self) -> Result<Vec<R>> {
        let call = Self { id: wait(self.id)? };
        (0..host::call_result_count(call.id.get())).map(|index| call.result(index).wait()).collect()
    }
}

impl Pending {
    /// Waits for the value.
    ///
    /// A function that returns the error unchanged, as `?` does, passes on its kind and origin.
    pub fn wait<R: FromHost>(self) -> Result<R> {
        R::from_id(wait(self.id)?.into_raw(), Fate::Spend)
    }
}

arguments! {
    [] Pending: |pending| pending.id;
}

fn wait(id: Id) -> Result<Id> {
    let kind = match host::wait(id.get()) {
        status::OK => return Ok(id),
        status::REJECTED => ErrorKind::Rejected,
        status::FAILED => ErrorKind::Failed,
        _ => ErrorKind::Stopped,
    };
    Err(Error::new(kind, &host::error_text(id.get()), Some(Box::new(id))))
}

impl Origin for Id {
    fn raise(&self) -> bool {
        if self.is_live() {
            host::error_raise(self.get());
        }
        self.is_live()
    }
}
