//! Puts a call together, and runs or starts it.

use std::{future::poll_fn, sync::Arc};

use pyo3::{
    prelude::*,
    pybacked::PyBackedStr,
    types::{PyDict, PyList},
};
use tensorpen::{
    CopyPolicy, Function, Limits, Outputs, Result,
    internal::{CancelOnDrop, start_here},
};

use crate::{
    attrs,
    context::{Member, Shared},
    errors::Outcome,
    handle::{Handle, argument},
    mail::record_fields,
    pending::Eventual,
    process::keep_trap_handlers,
    settings,
};

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Options {
    /// The largest values stand for "as the context has it".
    limits: Limits,
    threads: Option<usize>,
    fresh: bool,
    labels: Vec<(String, String)>,
}

#[pymethods]
impl Options {
    #[new]
    fn new(
        limits: Vec<(String, String)>,
        threads: Option<usize>,
        fresh: bool,
        labels: Vec<(String, String)>,
    ) -> Outcome<Self> {
        let mut lowered = Limits::default();
        let forever = std::time::Duration::MAX;
        (lowered.timeout, lowered.cpu_time, lowered.memory) = (forever, forever, u64::MAX);
        limits.iter().try_for_each(|(name, value)| lowered.set(name, value))?;
        Ok(Self { limits: lowered, threads, fresh, labels })
    }
}

impl Options {
    pub fn apply(call: tensorpen::Call, options: &Self) -> tensorpen::Call {
        let Self { limits, threads, fresh, labels } = options;
        let call = call.timeout(limits.timeout).cpu_time(limits.cpu_time).memory(limits.memory);
        let call = threads.iter().fold(call, |call, &threads| call.threads(threads));
        let call = labels.iter().fold(call, |call, (key, value)| call.label(key, value));
        if *fresh { call.fresh() } else { call }
    }
}

/// What the simplest calls lack: the inputs' names, attributes, a device and a copy policy.
#[derive(FromPyObject)]
pub struct Details<'py>(
    Option<Vec<PyBackedStr>>,
    Option<Bound<'py, PyDict>>,
    Option<PyBackedStr>,
    Option<PyBackedStr>,
);

/// A call, and the copy policy that it is to be submitted under.
fn assemble(
    inputs: &Bound<'_, PyList>,
    function: &Function,
    options: Option<&Options>,
    details: Option<Details<'_>>,
) -> Outcome<(tensorpen::Call, Option<CopyPolicy>)> {
    keep_trap_handlers();
    let Details(names, attrs, device, policy) = details.unwrap_or(Details(None, None, None, None));
    let mut call = options.into_iter().fold(function.call(), Options::apply);
    let mut names = names.iter().flatten();
    for input in inputs {
        call = match names.next() {
            Some(name) => call.named(name, argument(&input)?),
            None => call.arg(argument(&input)?),
        };
    }
    for (name, value) in attrs.iter().flatten() {
        call = call.attr(name.extract()?, attrs::from_python(&value)?);
    }
    let call = device.iter().fold(call, |call, device| call.device(device));
    Ok((call, policy.as_deref().map(settings::copy_policy).transpose()?))
}

/// A policy holds for one thread, and a call that waits for room may be polled from several.
async fn under<T>(
    policy: Option<CopyPolicy>,
    shared: &Shared,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Some(policy) = policy else { return work.await };
    let (context, mut work) = (shared.context()?, Box::pin(work));
    poll_fn(|waker| context.with_copy_policy(policy, || work.as_mut().poll(waker))).await
}

fn handles(outputs: Outputs, shared: &Arc<Shared>) -> Result<Vec<Handle>> {
    Ok(outputs.into_vec()?.into_iter().map(|handle| Handle::new(handle, shared)).collect())
}

pub fn run(
    inputs: &Bound<'_, PyList>,
    function: &Function,
    shared: &Arc<Shared>,
    options: Option<&Options>,
    details: Option<Details<'_>>,
) -> Eventual {
    let ((call, policy), own) = (assemble(inputs, function, options, details)?, shared.clone());
    // The length of a list is known only at the end.
    let has_list = function.signature().results.last().is_some_and(|last| last.list);
    shared.begin(inputs.py(), async move {
        let submit = async {
            if own.is_async { Box::pin(call.run_async()).await } else { start_here(call) }
        };
        let outputs = under(policy, &own, submit).await?;
        if has_list || !own.is_async {
            let cancel = CancelOnDrop(&outputs);
            let outcome = outputs.wait_async().await;
            std::mem::forget(cancel);
            outcome?;
        }
        handles(outputs, &own)
    })
}

pub fn start(
    inputs: &Bound<'_, PyList>,
    function: &Function,
    shared: &Arc<Shared>,
    options: Option<&Options>,
    details: Option<Details<'_>>,
) -> Eventual {
    let ((call, policy), own) = (assemble(inputs, function, options, details)?, shared.clone());
    shared.begin(inputs.py(), async move {
        let outputs = under(policy, &own, async { call.start() }).await?;
        Ok(Call((outputs, own).into()))
    })
}

/// A call that was started.
#[pyclass(frozen, module = "tensorpen._native")]
pub struct Call(Member<Outputs>);

#[pymethods]
impl Call {
    /// Waits for the call, and gives the handles of its results.
    fn results(&self, py: Python<'_>) -> Eventual {
        let (outputs, shared) = self.0.get()?;
        let (outputs, own) = (outputs.clone(), shared.clone());
        shared.begin(py, async move {
            outputs.wait_async().await?;
            handles(outputs, &own)
        })
    }

    fn cancel(&self) -> Outcome<()> {
        self.0.get()?.0.cancel();
        Ok(())
    }

    /// For a call that has ended.
    fn record<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyDict>> {
        let outputs = &self.0.get()?.0;
        Ok(record_fields(py, &py.detach(|| outputs.record()))?)
    }
}
