//! Admits calls and starts them. A call runs as soon as its arguments are there, so independent
//! ones overlap and an error reaches only those that depend on it.

use std::sync::{Arc, OnceLock, atomic::Ordering::Relaxed};

use tokio::sync::OwnedSemaphorePermit;

use super::{
    CopyPolicy, DeviceName, Function, Outputs, TensorHandle,
    arguments::{Input, assign_attrs, assign_inputs},
    delivery::Delivery,
    executor::room_size,
    ordering,
    rendezvous::Rendezvous,
    task::{Task, Work},
};
use crate::{
    AttrValue, Error, ErrorKind, Handler, Result, Usage,
    module::Matcher,
    sandbox::{Allowance, Control},
    signature::Param,
    tensor::Charge,
};

/// A call as its caller gave it.
pub(super) struct Request {
    pub function: Function,
    pub inputs: Vec<(Option<String>, Input)>,
    pub attrs: Vec<(String, AttrValue)>,
    pub device: Option<Box<DeviceName>>,
    /// The device if none is asked for.
    pub near: usize,
    pub allowance: Allowance,
    pub fresh: bool,
    pub only_prepare: bool,
    /// Whether to keep the records of its nested calls.
    pub collects: bool,
    pub labels: Vec<(String, String)>,
    pub parent: Option<Arc<Task>>,
    /// What a nested call costs its context while it lasts.
    pub charge: Option<Charge>,
    mistake: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// On the submitting thread, which is about to wait for it anyway.
    Here,
    InPool,
}

impl Request {
    pub fn new(function: Function) -> Self {
        Self {
            allowance: function.core.allowance,
            function,
            inputs: Vec::new(),
            attrs: Vec::new(),
            device: None,
            near: 0,
            fresh: false,
            only_prepare: false,
            collects: false,
            labels: Vec::new(),
            parent: None,
            charge: None,
            mistake: None,
        }
    }

    pub fn note_mistake(&mut self, error: Error) {
        self.mistake.get_or_insert(error);
    }

    pub fn control(&self) -> Control {
        let own = || Control::new(&self.function.core.scope, self.allowance);
        self.parent.as_ref().map_or_else(own, |parent| parent.control.child())
    }
}

/// Refuses the call if the queue is full.
pub(super) fn submit(request: Request, start: Start) -> Result<Outputs> {
    let core = &request.function.core;
    let place = core.executor.room.clone().try_acquire_owned().map_err(|_| {
        let calls = room_size(&core.limits);
        let message = format!(
            "{calls} calls are running or queued; try again, or raise the limit `queued_calls`"
        );
        Error::new(ErrorKind::Busy, message)
    });
    let control = request.control();
    launch(request, control, place, start)
}

/// Waits, within the call's time, until the queue has room.
pub(super) async fn submit_when_room(request: Request) -> Result<Outputs> {
    let own = || request.function.core.executor.room.clone();
    let room = request.parent.as_ref().map_or_else(own, |parent| parent.nest().room.clone());
    let control = request.control();
    let acquire =
        async { room.acquire_owned().await.map_err(|error| Error::internal(error.to_string())) };
    let place = control.guard(acquire).await;
    launch(request, control, place, Start::InPool)
}

fn launch(
    mut request: Request,
    control: Control,
    place: Result<OwnedSemaphorePermit>,
    start: Start,
) -> Result<Outputs> {
    let core = &request.function.core;
    // Before the check that the context is open, so that closing it cannot miss this call.
    let active = core.executor.begin();
    let device = core.place(
        &request.function.callable,
        request.device.as_deref(),
        &request.inputs,
        request.near,
    );
    let task = Arc::new(Task {
        id: core.next_id.fetch_add(1, Relaxed),
        function: request.function.clone(),
        device: *device.as_ref().unwrap_or(&request.near),
        labels: std::mem::take(&mut request.labels),
        control: Arc::new(control),
        collected: request
            .parent
            .as_ref()
            .map_or_else(|| request.collects.then(Arc::default), |parent| parent.collected.clone()),
        parent: request.parent.take(),
        record: OnceLock::new(),
        end: Rendezvous::new(),
        nest: OnceLock::new(),
    });
    let charge = request.charge.take();
    let admitted = task
        .core()
        .check_open()
        .and(device)
        .and(place)
        .and_then(|place| Ok((place, plan(&task, request, start)?)));
    let (place, (work, handles)) = admitted.map_err(|error| {
        let record = task.new_record(Some(&error), Usage::default());
        task.publish(&record);
        task.error_for_caller(error, &record)
    })?;

    let delivery = Delivery::new(task.clone(), &handles, place, charge, active);
    let threads = &task.core().scope.threads;
    match start {
        Start::Here => threads.start_here(Box::pin(delivery.run(work))),
        Start::InPool => threads.spawn(delivery.run(work)),
    }
    Ok(Outputs::new(task, handles))
}

/// Checks what can be checked before the arguments are there, and makes the results' handles.
fn plan(task: &Task, request: Request, start: Start) -> Result<(Work, Vec<TensorHandle>)> {
    let (core, callable) = (task.core(), &task.function.callable);
    request.mistake.map_or(Ok(()), Err)?;
    callable.check_runnable()?;
    if task.control.depth > core.limits.call_depth {
        return Err(Error::limit(
            format_args!("calls are nested {} deep", task.control.depth),
            "call_depth",
        ));
    }
    let mut work = Work { fresh: request.fresh, ..Work::default() };
    if request.only_prepare {
        return Ok((work, Vec::new()));
    }
    let (signature, inputs) = (callable.signature(), assign_inputs(callable, request.inputs)?);
    if callable.handler == Some(Handler::Fallback) {
        work.undeclared_attrs = request.attrs;
    } else {
        work.attrs = assign_attrs(callable, request.attrs)?;
    }
    work.policy = if task.parent.is_some() { CopyPolicy::Silent } else { core.policy() };

    // Others who want a lent tensor must wait, so only a caller who is waiting anyway lends.
    let is_trusted =
        callable.handler == Some(Handler::Builtin) && core.devices[task.device].is_local;
    work.borrows = is_trusted && core.remaps && start == Start::Here;

    let mut matcher = Matcher::default();
    for (position, (index, input)) in inputs.iter().enumerate() {
        let dtype = match input {
            Input::Tensor(tensor) => Some(tensor.dtype()),
            Input::Variable(variable) => {
                core.check_owns(variable.core(), "a variable").map(|()| Some(variable.dtype()))?
            }
            Input::Handle(handle) => {
                core.check_owns(handle.core(), "a handle")?;
                let dtype = if start == Start::Here { None } else { handle.known_dtype() };
                core.check_copy(
                    work.policy,
                    (signature, *index, position),
                    dtype,
                    (handle.device_index(), task.device),
                )?;
                dtype
            }
        };
        // A caller that waits gets the full check in a moment.
        if let (Some(dtype), Start::InPool) = (dtype, start) {
            matcher.check_dtype_alone(&signature.params[*index], dtype).map_err(Error::invalid)?;
        }
    }
    let pending =
        |result: &Param| TensorHandle::pending(core, task.device, matcher.dtype_of(result));
    let handles = signature
        .results
        .iter()
        .filter(|result| !result.list)
        .map(pending)
        .collect::<Result<_>>()?;
    work.tickets = ordering::tickets(core, signature, &inputs);
    work.inputs = Some(inputs);
    Ok((work, handles))
}
