//! Hands fallback operators to Python's own threads, and waits for their answers.

use std::{
    sync::{
        Arc, OnceLock,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use parking_lot::Mutex;
use pyo3::prelude::*;
use tensorpen::{AttrValue, Error, ErrorKind, Fallback, FallbackCall, Result};

use crate::{
    attrs,
    buffers::{Tensor, tensor_of},
    errors::Outcome,
    process::Owned,
};

/// How soon a handler that asks learns that its call has ended.
const CHECK_EVERY: Duration = Duration::from_millis(10);

/// It sends `None` to end the inbox.
#[derive(Clone)]
pub struct Forwarder(Sender<Option<Question>>);

struct Question {
    op: String,
    inputs: Vec<tensorpen::Tensor>,
    attrs: Vec<(String, AttrValue)>,
    answer: Sender<Result<Vec<tensorpen::Tensor>>>,
    ended: Arc<OnceLock<Error>>,
}

impl Fallback for Forwarder {
    fn knows(&self, _op: &str) -> bool {
        true
    }

    fn run(&self, call: &FallbackCall) -> Result<Vec<tensorpen::Tensor>> {
        let ((answer, answered), ended) = (mpsc::channel(), Arc::<OnceLock<Error>>::default());
        let (op, inputs, attrs) = (call.op().into(), call.inputs().into(), call.attrs().into());
        // A question that finds no inbox is dropped, which ends the wait below.
        let _ = self.0.send(Some(Question { op, inputs, attrs, answer, ended: ended.clone() }));
        loop {
            match answered.recv_timeout(CHECK_EVERY) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => {
                    call.check().inspect_err(|error| drop(ended.set(error.clone())))?;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let message = "the fallback handler ended without an answer";
                    return Err(Error::new(ErrorKind::Failed, message));
                }
            }
        }
    }
}

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Inbox(Owned<(Forwarder, Mutex<Receiver<Option<Question>>>)>);

impl Inbox {
    pub fn forwarder(&self) -> Result<Forwarder> {
        Ok(self.0.get()?.0.clone())
    }
}

#[pymethods]
impl Inbox {
    #[new]
    fn new() -> Self {
        let (send, receive) = mpsc::channel();
        Self((Forwarder(send), Mutex::new(receive)).into())
    }

    /// Waits for a request. `None` means that the inbox is closed.
    fn next(&self, py: Python<'_>) -> Outcome<Option<Request>> {
        let (_, questions) = self.0.get()?;
        let question = py.detach(|| questions.lock().recv().ok().flatten());
        Ok(question.map(|question| Request(question.into())))
    }

    fn close(&self) {
        if let Ok((forwarder, _)) = self.0.get() {
            let _ = forwarder.0.send(None);
        }
    }
}

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Request(Owned<Question>);

type Arguments<'a> = (&'a str, Vec<Tensor>, Vec<(&'a str, Py<PyAny>)>);

#[pymethods]
impl Request {
    /// The operator's name, its inputs and its attributes.
    fn arguments(&self, py: Python<'_>) -> Outcome<Arguments<'_>> {
        let Question { op, inputs, attrs, .. } = self.0.get()?;
        let attrs = attrs.iter().map(|(name, value)| Ok((&**name, attrs::to_python(py, value)?)));
        let inputs = inputs.iter().cloned().map(Tensor::from).collect();
        Ok((op, inputs, attrs.collect::<PyResult<_>>()?))
    }

    fn check(&self) -> Outcome<()> {
        self.0.get()?.ended.get().map_or(Ok(()), |error| Err(error.clone().into()))
    }

    fn succeed(&self, results: Vec<Bound<'_, PyAny>>) -> Outcome<()> {
        let results = results.iter().map(tensor_of).collect::<Outcome<_>>()?;
        let _ = self.0.get()?.answer.send(Ok(results));
        Ok(())
    }

    fn fail(&self, kind: &str, message: &str) -> Outcome<()> {
        let kind = ErrorKind::ALL.iter().copied().find(|known| known.name() == kind);
        let error = Error::new(kind.unwrap_or(ErrorKind::Failed), message);
        let _ = self.0.get()?.answer.send(Err(error));
        Ok(())
    }
}
