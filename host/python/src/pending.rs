//! Work that has not ended, which Python waits for a slice at a time or from an event loop.

use std::{
    io::{Read, Write},
    mem,
    os::{fd::AsRawFd, unix::net::UnixStream},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pyo3::{IntoPyObjectExt, prelude::*};
use tensorpen::{Error, ErrorKind, Result};

use crate::{errors::Outcome, mail::Mail, process::Owned};

/// How long a signal can go unnoticed.
const SLICE: Duration = Duration::from_millis(50);

/// A result, or a [`Pending`] that will give it.
pub type Eventual = Outcome<Py<PyAny>>;
type Finish = Box<dyn FnOnce(Python<'_>) -> Eventual + Send>;

pub trait Value: for<'py> IntoPyObject<'py> + Send + 'static {}
impl<T: for<'py> IntoPyObject<'py> + Send + 'static> Value for T {}

#[derive(Default)]
enum State {
    Waiting(Pin<Box<dyn Future<Output = Finish> + Send>>),
    Ended(Finish),
    #[default]
    Gone,
}

impl State {
    fn advance(&mut self, waker: &Waker) -> bool {
        if let Self::Waiting(work) = self {
            let Poll::Ready(finish) = work.as_mut().poll(&mut Context::from_waker(waker)) else {
                return false;
            };
            *self = Self::Ended(finish);
        }
        true
    }

    fn finish(self, py: Python<'_>) -> Eventual {
        match self {
            Self::Ended(finish) => finish(py),
            _ => Err(Error::new(ErrorKind::Internal, "the work has no result to give").into()),
        }
    }
}

/// Starts `work` without the interpreter's lock. The result comes as it is only if it is there at
/// once and no mail has to be read first.
pub fn begin<T: Value>(
    py: Python<'_>,
    mail: Option<&Mail>,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Eventual {
    let mut state = State::Waiting(Box::pin(async {
        let result = work.await;
        Box::new(|py: Python<'_>| Ok(result?.into_py_any(py)?)) as Finish
    }));
    if py.detach(|| state.advance(Waker::noop())) && !mail.is_some_and(Mail::is_waiting) {
        return state.finish(py);
    }
    Ok(Pending(Mutex::new(state).into()).into_py_any(py)?)
}

/// Ready once nobody waits for the work any more.
pub type Abandoned = tokio::sync::oneshot::Receiver<()>;

/// Runs blocking `work` on a thread of its own, where it may go on if the wait is interrupted.
pub fn aside<T: Value>(
    py: Python<'_>,
    mail: Option<&Mail>,
    work: impl FnOnce(Abandoned) -> Result<T> + Send + 'static,
) -> Eventual {
    let (send, result) = tokio::sync::oneshot::channel();
    let (wanted, abandoned) = tokio::sync::oneshot::channel();
    let thread = thread::Builder::new().name("tensorpen-aside".to_owned());
    let refused = |error| Error::new(ErrorKind::Io, format!("cannot start a thread: {error}"));
    thread.spawn(move || drop(send.send(work(abandoned)))).map_err(refused)?;
    let panicked = |_| Err(Error::new(ErrorKind::Internal, "a thread of tensorpen panicked"));
    begin(py, mail, async move {
        let _wanted = wanted;
        result.await.unwrap_or_else(panicked)
    })
}

/// One thread at a time uses it. Dropping it drops the work, which cancels a call.
#[pyclass(frozen, generic, module = "tensorpen._native")]
pub struct Pending(Owned<Mutex<State>>);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[pymethods]
impl Pending {
    /// Waits for one slice at most, and tells whether the work has ended.
    fn wait(&self, py: Python<'_>) -> Outcome<bool> {
        let (state, end) = (self.0.get()?, Instant::now() + SLICE);
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        Ok(py.detach(|| {
            while !state.lock().advance(&waker) {
                let Some(left) = end.checked_duration_since(Instant::now()) else { return false };
                thread::park_timeout(left);
            }
            true
        }))
    }

    /// Tells whether the work has ended. If not, `bell` rings with `token` when to ask again.
    fn poll(&self, py: Python<'_>, bell: &Bell, token: u64) -> Outcome<bool> {
        let state = self.0.get()?;
        let waker = Waker::from(Arc::new(Ring { wire: bell.0.get()?.clone(), token }));
        Ok(py.detach(|| state.lock().advance(&waker)))
    }

    fn result(&self, py: Python<'_>) -> Eventual {
        let state = mem::take(&mut *self.0.get()?.lock());
        state.finish(py)
    }

    fn abandon(&self) {
        if let Ok(state) = self.0.get() {
            let _work = mem::take(&mut *state.lock());
        }
    }
}

/// A descriptor that becomes readable when polled work can go on.
#[pyclass(frozen, module = "tensorpen._native")]
pub struct Bell(Owned<Arc<Wire>>);

struct Wire {
    near: UnixStream,
    far: UnixStream,
    rung: Mutex<Vec<u64>>,
}

struct Ring {
    wire: Arc<Wire>,
    token: u64,
}

impl Wake for Ring {
    fn wake(self: Arc<Self>) {
        let mut rung = self.wire.rung.lock();
        rung.push(self.token);
        if rung.len() == 1 {
            // The socket holds at most this one byte, and both its ends are ours.
            let _ = (&self.wire.far).write(&[0]);
        }
    }
}

#[pymethods]
impl Bell {
    #[new]
    fn new() -> PyResult<Self> {
        let (near, far) = UnixStream::pair()?;
        near.set_nonblocking(true)?;
        Ok(Self(Arc::new(Wire { near, far, rung: Mutex::default() }).into()))
    }

    fn fileno(&self) -> Outcome<i32> {
        Ok(self.0.get()?.near.as_raw_fd())
    }

    /// The tokens that have rung since the last call.
    fn answer(&self) -> Outcome<Vec<u64>> {
        let wire = self.0.get()?;
        let mut rung = wire.rung.lock();
        let _ = (&wire.near).read(&mut [0]);
        Ok(mem::take(&mut *rung))
    }
}
