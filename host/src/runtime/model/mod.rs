//! ONNX models. The host never parses one: the built-in module `onnx` does, in a sandbox, and
//! what it gives back is checked as any guest's results are.

mod files;

use std::{future::pending, path::Path, pin::pin, sync::Arc};

use files::ModelFile;

use super::{Context, Function, call::CancelOnDrop};
use crate::{
    AttrValue, DType, Error, ErrorKind, Handler, Result, Tensor,
    module::{Binding, BoundTensor, Definition, INTERFACE, MAX_ATTR_BYTES},
    sandbox::block_on,
    tensor::Charged,
    text::{listed, size},
};

const PLAN: &str = "_plan";
const WEIGHTS: &str = "_weights";

/// A model's external data, by location.
type External = Vec<(String, Charged)>;

/// What the loader gives.
pub(crate) struct Packed {
    pub interface: String,
    plan: Charged,
    weights: Charged,
}

pub(crate) enum Loaded {
    Model(Packed),
    /// The locations of the external data that the loader was not given.
    Lacks(Vec<String>),
}

impl Loaded {
    /// `remedy` is for a model that lacks external data.
    pub fn or_advise(self, remedy: &str) -> Result<Packed> {
        match self {
            Self::Model(packed) => Ok(packed),
            Self::Lacks(locations) => Err(Error::new(
                ErrorKind::NotFound,
                format!("the model has external data in {}; {remedy}", listed(locations)),
            )),
        }
    }
}

impl Context {
    /// The ONNX model in this file, as a function with its own inputs and outputs. External data
    /// is read from the model's folder.
    ///
    /// The file is parsed by a call on the first local device. Operators that are not built in
    /// are taken from those that are [registered](Self::register_op) now, or else from the fallback.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Function> {
        self.load_until(path.as_ref(), pending::<()>())
    }

    pub(crate) fn load_until(&self, path: &Path, stop: impl Future) -> Result<Function> {
        let (file, account, mut stop) = (ModelFile::new(path), &self.core.account, pin!(stop));
        // The loader gets the only copy of the bytes, so that their pages can move. A model with
        // external data, whose own file is small, is therefore read again once that is found.
        let model = file.read(account)?;
        let load = || {
            let mut loaded = until(&mut stop, self.run_loader(model, Vec::new()))?;
            if let Loaded::Lacks(locations) = loaded {
                let external = file.read_external(locations, account)?;
                loaded = until(&mut stop, self.run_loader(file.read_again(account)?, external))?;
            }
            self.bind_model(loaded.or_advise("it changed while it was read")?)
        };
        Ok(self.function_of(load().map_err(|error| error.about(path.display()))?))
    }

    /// As [`load`](Self::load), from the file's bytes, and those of each location of external data.
    pub fn load_bytes(&self, model: &[u8], external: &[(&str, &[u8])]) -> Result<Function> {
        self.load_bytes_until(model, external, pending::<()>())
    }

    pub(crate) fn load_bytes_until(
        &self,
        model: &[u8],
        external: &[(&str, &[u8])],
        stop: impl Future,
    ) -> Result<Function> {
        let copy = |bytes: &[u8]| -> Result<Charged> {
            let mut copy = self.core.account.draft(DType::U8, &[bytes.len()])?;
            copy.draft.bytes_mut().copy_from_slice(bytes);
            Ok(copy.finish())
        };
        check_model_size(model.len() as u64)?;
        let named = |&(location, bytes): &(&str, _)| Ok((location.to_owned(), copy(bytes)?));
        let external = external.iter().map(named).collect::<Result<_>>()?;
        let loaded = until(stop, self.run_loader(copy(model)?, external))?;
        let packed = loaded.or_advise("give the bytes of each, or load it by its path")?;
        Ok(self.function_of(self.bind_model(packed)?))
    }

    /// Dropping the future cancels the loader.
    pub(crate) async fn run_loader(&self, model: Charged, external: External) -> Result<Loaded> {
        let (locations, data): (Vec<_>, Vec<_>) = external.into_iter().unzip();
        // A fresh instance is dropped after its call, and the file's bytes with it.
        let call = self.builtin("onnx")?.function("load")?.call().fresh();
        let call = call.attr("locations", locations).arg(self.core.adopt(model)?);
        let call = data
            .into_iter()
            .try_fold(call, |call, bytes| Ok::<_, Error>(call.arg(self.core.adopt(bytes)?)))?;
        let blame_file = |error: Error| match error.kind() {
            ErrorKind::Rejected => Error::new(ErrorKind::InvalidFile, error.message()),
            _ => error,
        };
        let outputs = call.run_async().await.map_err(blame_file)?;
        let _cancel = CancelOnDrop(&outputs);
        let count = outputs.count().await.map_err(blame_file)?;
        let result = async |index| outputs.get(index)?.fetch_charged().await;
        // No budget pays for the copies, so they are bounded.
        let mut room = MAX_ATTR_BYTES;
        let mut text = |tensor: Charged| {
            room = room.checked_sub(tensor.as_bytes().len()).ok_or_else(|| {
                let most = size(MAX_ATTR_BYTES);
                let message =
                    format!("the names of the model's inputs, outputs or files pass {most}");
                Error::new(ErrorKind::InvalidFile, message)
            })?;
            Ok::<_, Error>(String::from_utf8_lossy(tensor.as_bytes()).into_owned())
        };
        let mut lacking = Vec::new();
        for index in 3..count {
            lacking.push(text(result(index).await?)?);
        }
        if !lacking.is_empty() {
            return Ok(Loaded::Lacks(lacking));
        }
        let interface = text(result(0).await?)?;
        let (plan, weights) = (result(1).await?, result(2).await?);
        Ok(Loaded::Model(Packed { interface, plan, weights }))
    }

    /// Hashes the weights, which takes long.
    pub(crate) fn bind_model(&self, packed: Packed) -> Result<Arc<Definition>> {
        let runner = self.builtin("onnx")?.function("run")?;
        let model = runner.sandboxed()?.bind_attr(INTERFACE, packed.interface.into());
        let model = model.map_err(|error| Error::new(ErrorKind::InvalidFile, error.message()))?;
        let model = self
            .bind_operators(model)?
            .bind_tensors(PLAN, vec![BoundTensor::new(packed.plan)])?
            .bind_tensors(WEIGHTS, vec![BoundTensor::new(packed.weights)])?;
        Ok(Arc::new(model))
    }

    /// Each of the model's callees is an operator that the runner lacks: `Op` or `domain.Op`.
    fn bind_operators(&self, mut model: Definition) -> Result<Definition> {
        let registered = |name: &str| {
            let library = self.core.library.lock();
            let op = library.ops.get(name).filter(|op| op.handler == Some(Handler::Registered))?;
            op.definition().ok().cloned()
        };
        // A worker's fallback is not for its clients.
        let fallback = self.core.fallback.as_ref().filter(|_| !self.core.is_served);
        let mut unknown = Vec::new();
        for name in model.signature().callees.clone() {
            let bare = name.rsplit('.').next().unwrap_or_default();
            match registered(&name).or_else(|| registered(bare)) {
                Some(function) => model = model.bind_function(&name, function)?,
                None if fallback.is_some_and(|fallback| fallback.knows(&name)) => {
                    model = model.bind_fallback(&name);
                }
                None => unknown.push(name),
            }
        }
        if unknown.is_empty() {
            return Ok(model);
        }
        let message = format!(
            "the model needs operators that are not built in: {}; register a function as each \
             before loading it",
            listed(unknown)
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

impl Function {
    pub(crate) fn model_parts(&self) -> Option<(String, Tensor, Tensor)> {
        let tensor = |name| match self.callable.binding(name)? {
            Binding::Tensors(tensors) => Some(tensors.first()?.tensor.clone().into_tensor()),
            _ => None,
        };
        let Binding::Attr(AttrValue::String(interface)) = self.callable.binding(INTERFACE)? else {
            return None;
        };
        Some((interface.clone(), tensor(PLAN)?, tensor(WEIGHTS)?))
    }
}

fn until(stop: impl Future, loading: impl Future<Output = Result<Loaded>>) -> Result<Loaded> {
    block_on(async {
        tokio::select! {
            biased;
            _ = stop => Err(Error::new(ErrorKind::Cancelled, "loading was cancelled")),
            loaded = loading => loaded,
        }
    })
}

/// Protocol buffers end at 2 GiB.
pub(crate) fn check_model_size(len: u64) -> Result<()> {
    if len < 2 << 30 {
        return Ok(());
    }
    let message = format!("it has {}, and ONNX allows 2 GiB; use external data", size(len));
    Err(Error::new(ErrorKind::InvalidFile, message))
}
