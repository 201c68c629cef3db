//! wasmtime as it comes, with none of our code around it.

use std::task::{Context, Poll, Waker};

use wasmtime::{Engine, Instance, Module, Store, TypedFunc, WasmParams, WasmResults};

use crate::Result;

pub fn function<P: WasmParams, R: WasmResults>(text: &str) -> Result<(Store<()>, TypedFunc<P, R>)> {
    let engine = Engine::default();
    let mut store = Store::new(&engine, ());
    let instance = Instance::new(&mut store, &Module::new(&engine, wat::parse_str(text)?)?, &[])?;
    let function = instance.get_typed_func(&mut store, "f")?;
    Ok((store, function))
}

/// Finishes a future that never waits.
pub fn now<T>(future: impl Future<Output = wasmtime::Result<T>>) -> Result<T> {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => Ok(outcome?),
        Poll::Pending => Err("the future waited".into()),
    }
}
