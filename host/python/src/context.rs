//! A context, and what its functions, handles and variables share.

use std::{path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use pyo3::{IntoPyObjectExt, prelude::*, pybacked::PyBackedBytes};
use tensorpen::{
    Error, ErrorKind, Result,
    internal::{load_bytes_until, load_until},
};

use crate::{
    buffers::tensor_of,
    errors::Outcome,
    fallback::Inbox,
    function::{Function, Module},
    handle::{Handle, Variable},
    mail::{Mail, Mailbox},
    pending::{self, Eventual, Value},
    process::{Owned, keep_trap_handlers},
    settings::Settings,
};

pub struct Shared {
    /// Absent once it is closed, so that the last context's threads end then.
    context: Mutex<Option<Arc<tensorpen::Context>>>,
    mail: Arc<Mail>,
    pub is_async: bool,
}

impl Shared {
    pub fn context(&self) -> Result<Arc<tensorpen::Context>> {
        let message =
            "the context is closed; keep it open for as long as its handles and functions";
        self.context.lock().clone().ok_or_else(|| Error::new(ErrorKind::Closed, message))
    }

    pub fn begin<T: Value>(
        &self,
        py: Python<'_>,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Eventual {
        pending::begin(py, Some(&self.mail), work)
    }

    pub fn aside<T: Value>(
        self: &Arc<Self>,
        py: Python<'_>,
        work: impl FnOnce(&tensorpen::Context, &Arc<Self>) -> Result<T> + Send + 'static,
    ) -> Eventual {
        self.aside_until(py, |context, shared, _| work(context, shared))
    }

    fn aside_until<T: Value>(
        self: &Arc<Self>,
        py: Python<'_>,
        work: impl FnOnce(&tensorpen::Context, &Arc<Self>, pending::Abandoned) -> Result<T>
        + Send
        + 'static,
    ) -> Eventual {
        keep_trap_handlers();
        let (context, shared) = (self.context()?, self.clone());
        pending::aside(py, Some(&self.mail), move |stop| work(&context, &shared, stop))
    }
}

/// One of the library's objects, with its context.
pub type Member<T> = Owned<(T, Arc<Shared>)>;

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Context(Owned<Arc<Shared>>);

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Instantiation(tensorpen::Instantiation);

impl Context {
    fn context(&self) -> Result<Arc<tensorpen::Context>> {
        self.0.get()?.context()
    }

    fn module(
        &self,
        py: Python<'_>,
        get: impl FnOnce(&tensorpen::Context) -> Result<tensorpen::Module> + Send + 'static,
    ) -> Eventual {
        self.0.get()?.aside(py, |context, shared| Ok(Module::new(get(context)?, shared)))
    }
}

#[pymethods]
impl Context {
    /// Unless `all_records` is set, the mailbox gets only those that bring a log.
    #[staticmethod]
    fn open(
        py: Python<'_>,
        settings: Settings,
        mailbox: &Mailbox,
        all_records: bool,
        transfers: bool,
        inbox: Option<&Inbox>,
    ) -> Eventual {
        let (is_async, mail) = (settings.asynchronous, mailbox.0.get()?.clone());
        let (posted, fallback) = (mail.clone(), inbox.map(Inbox::forwarder).transpose()?);
        pending::aside(py, None, move |_| {
            let builder = settings.builder()?.on_record(move |record| {
                if all_records || (record.parent.is_none() && !record.usage.log.is_empty()) {
                    posted.post_record(record);
                }
            });
            let builder = transfers.then(|| mail.clone()).into_iter().fold(builder, |all, mail| {
                all.on_transfer(move |transfer| mail.post_transfer(transfer))
            });
            let builder = fallback.into_iter().fold(builder, |builder, to| builder.fallback(to));
            let context = Mutex::new(Some(Arc::new(builder.build()?)));
            keep_trap_handlers();
            Ok(Self(Arc::new(Shared { context, mail, is_async }).into()))
        })
    }

    /// Does nothing to a context that is closed, or inherited.
    fn close(&self, py: Python<'_>) -> Eventual {
        match self.0.get().ok().and_then(|shared| shared.context.lock().take()) {
            Some(context) => pending::aside(py, None, move |_| {
                context.close();
                Ok(())
            }),
            None => Ok(py.None()),
        }
    }

    fn check_open(&self) -> Outcome<()> {
        Ok(self.context().map(drop)?)
    }

    fn devices(&self) -> Outcome<Vec<String>> {
        Ok(self.context()?.devices().iter().map(ToString::to_string).collect())
    }

    fn limits(&self) -> Outcome<String> {
        Ok(self.context()?.limits().to_string())
    }

    fn memory_used(&self) -> Outcome<u64> {
        Ok(self.context()?.memory_used())
    }

    fn join(&self, py: Python<'_>, task: String, address: String) -> Eventual {
        self.0.get()?.aside(py, move |context, _| context.join(&task, &address))
    }

    fn leave(&self, py: Python<'_>, task: String) -> Eventual {
        self.0.get()?.aside(py, move |context, _| context.leave(&task))
    }

    fn sync(&self, py: Python<'_>) -> Eventual {
        let context = self.context()?;
        self.0.get()?.begin(py, async move { context.sync_async().await })
    }

    fn save_trace(&self, py: Python<'_>, path: PathBuf) -> Eventual {
        self.0.get()?.aside(py, |context, _| context.save_trace(path))
    }

    fn register(&self, py: Python<'_>, module: PyBackedBytes) -> Eventual {
        self.module(py, |context| context.register(module))
    }

    fn register_file(&self, py: Python<'_>, path: PathBuf) -> Eventual {
        self.module(py, |context| context.register_file(path))
    }

    fn builtin(&self, py: Python<'_>, name: String) -> Eventual {
        self.module(py, move |context| context.builtin(&name))
    }

    fn load(&self, py: Python<'_>, path: PathBuf) -> Eventual {
        self.0.get()?.aside_until(py, move |context, shared, stop| {
            Ok(Function::new(load_until(context, &path, stop)?, shared))
        })
    }

    fn load_bytes(
        &self,
        py: Python<'_>,
        model: PyBackedBytes,
        external: Vec<(String, PyBackedBytes)>,
    ) -> Eventual {
        self.0.get()?.aside_until(py, move |context, shared, stop| {
            let external: Vec<_> = external.iter().map(|(at, data)| (&**at, &**data)).collect();
            Ok(Function::new(load_bytes_until(context, &model, &external, stop)?, shared))
        })
    }

    fn remove(&self, py: Python<'_>, module: &Module) -> Eventual {
        let module = module.0.get()?.0.clone();
        self.0.get()?.aside(py, move |context, _| context.remove(&module))
    }

    fn op(&self, py: Python<'_>, name: String) -> Eventual {
        self.0
            .get()?
            .aside(py, move |context, shared| Ok(Function::new(context.op(&name)?, shared)))
    }

    fn register_op(&self, name: &str, function: &Function) -> Outcome<()> {
        Ok(self.context()?.register_op(name, &function.0.get()?.0)?)
    }

    fn remove_op(&self, name: &str) -> Outcome<()> {
        Ok(self.context()?.remove_op(name)?)
    }

    fn instantiate(&self, py: Python<'_>, function: &Function, device: String) -> Eventual {
        let function = function.0.get()?.0.clone();
        let instantiate = move |context: &tensorpen::Context, _: &Arc<Shared>| {
            context.instantiate(&function, &[], &device).map(Instantiation)
        };
        self.0.get()?.aside(py, instantiate)
    }

    fn release(&self, py: Python<'_>, instantiation: &Instantiation) -> Eventual {
        let instantiation = instantiation.0;
        self.0.get()?.aside(py, move |context, _| context.release(instantiation))
    }

    fn tensor(&self, data: &Bound<'_, PyAny>, device: Option<String>) -> Eventual {
        let (py, shared, tensor) = (data.py(), self.0.get()?, tensor_of(data)?);
        let Some(device) = device else {
            return Ok(Handle::new(shared.context()?.tensor(tensor)?, shared).into_py_any(py)?);
        };
        shared.aside(py, move |context, shared| {
            Ok(Handle::new(context.tensor_on(tensor, &device)?, shared))
        })
    }

    fn variable(&self, data: &Bound<'_, PyAny>, device: String) -> Eventual {
        let tensor = tensor_of(data)?;
        self.0.get()?.aside(data.py(), move |context, shared| {
            Ok(Variable((context.variable_on(tensor, &device)?, shared.clone()).into()))
        })
    }

    fn save_variables(&self, py: Python<'_>, path: PathBuf, variables: Named) -> Eventual {
        self.0.get()?.aside(py, move |context, _| context.save_variables(path, &named(&variables)?))
    }

    fn restore_variables(&self, py: Python<'_>, path: PathBuf, variables: Named) -> Eventual {
        let shared = self.0.get()?;
        shared.aside(py, move |context, _| context.restore_variables(path, &named(&variables)?))
    }
}

type Named = Vec<(String, Py<Variable>)>;

fn named(variables: &Named) -> Result<Vec<(&str, &tensorpen::Variable)>> {
    variables.iter().map(|(name, variable)| Ok((&**name, &variable.get().0.get()?.0))).collect()
}
