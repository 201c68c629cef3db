//! Admits calls and starts them. A call runs as soon as its arguments are there, so independent
//! ones overlap and an error reaches only those that depend on it.

use std::sync::{Arc, OnceLock, atomic::Ordering::Relaxed};

use tokio::sync::OwnedSemaphorePermit;

use super::{
    CopyPolicy, DeviceName, Function, Outputs, Served, TensorHandle,
    arguments::{Input, assign_attrs, assign_inputs},
    delivery::Delivery,
    executor::room_size,
    nested::CALL_OVERHEAD,
    ordering,
    rendezvous::Rendezvous,
    task::{Task, Work},
};
use crate::{
    AttrValue, Error, ErrorKind, Handler, Result, Usage,
    module::Matcher,
    sandbox::{Allowance, Control, TIME_SLICE, block_on, block_up_to},
    tensor::Footprint,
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
    pub served: Option<Box<Served>>,
    pub labels: Vec<(String, String)>,
    pub parent: Option<Arc<Task>>,
    /// What a nested call costs its context while it lasts.
    pub charge: Option<Footprint>,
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
            served: None,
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
        let depth = self.served.as_ref().map_or(0, |served| served.depth);
        let own = || Control::new(&self.function.core.scope, self.allowance).at_depth(depth);
        self.parent.as_ref().map_or_else(own, |parent| parent.control.child())
    }
}

/// A call that has its place, and its results' handles, but has not started.
pub(crate) struct Admitted {
    task: Arc<Task>,
    handles: Vec<TensorHandle>,
    delivery: Delivery,
    work: Work,
}

impl Admitted {
    pub fn control(&self) -> Arc<Control> {
        self.task.control.clone()
    }

    /// Of the results that are no list.
    pub fn take_handles(&mut self) -> Vec<TensorHandle> {
        std::mem::take(&mut self.handles)
    }

    /// For a served call. If it `is_quick`, it runs on this thread until it waits or a tick comes.
    pub fn serve(self, is_quick: bool) {
        self.launch(if is_quick { Start::Here } else { Start::InPool });
    }

    /// As `Start::Here`, but a remote call too leaves this thread after one time slice.
    pub(super) fn launch_briefly(self) -> Outputs {
        if self.task.core().devices[self.task.device].is_local() {
            return self.launch(Start::Here);
        }
        let Self { task, handles, delivery, work } = self;
        let mut running = Box::pin(delivery.run(work));
        if block_up_to(Some(TIME_SLICE), &mut running).is_none() {
            task.core().scope.threads.spawn(running);
        }
        Outputs::new(task, handles)
    }

    fn launch(self, start: Start) -> Outputs {
        let Self { task, handles, delivery, work } = self;
        let (core, threads) = (task.core(), &task.core().scope.threads);
        // Sending a call is quick, and waking another thread for it, or for its reply, is not.
        match (start, core.devices[task.device].is_local()) {
            (Start::Here, true) => threads.start_here(Box::pin(delivery.run(work))),
            (Start::Here, false) => block_on(delivery.run(work)),
            (Start::InPool, true) => threads.spawn(delivery.run(work)),
            (Start::InPool, false) => threads.spawn_here(delivery.run(work)),
        }
        Outputs::new(task, handles)
    }
}

/// Refuses the call if the queue is full.
pub(super) fn submit(request: Request, start: Start) -> Result<Outputs> {
    Ok(admit_now(request, start)?.launch(start))
}

pub(super) fn admit_now(mut request: Request, start: Start) -> Result<Admitted> {
    let core = &request.function.core;
    let place = if request.served.as_ref().is_some_and(|s| s.depth > 0 || s.is_on_behalf) {
        let charge = core.account.footprint(CALL_OVERHEAD, "a nested call");
        charge.map(|charge| request.charge = Some(charge)).map(|()| None)
    } else {
        core.executor.room.clone().try_acquire_owned().map(Some).map_err(|_| {
            let calls = room_size(&core.limits);
            let message = format!(
                "{calls} calls are running or queued; try again, or raise the limit `queued_calls`"
            );
            Error::new(ErrorKind::Busy, message)
        })
    };
    let control = request.control();
    admit(request, control, place, start)
}

/// Waits, within the call's time, until the queue has room.
pub(super) async fn submit_when_room(request: Request) -> Result<Outputs> {
    let own = || request.function.core.executor.room.clone();
    let room = request.parent.as_ref().map_or_else(own, |parent| parent.nest().room.clone());
    let control = request.control();
    let acquire =
        async { room.acquire_owned().await.map_err(|error| Error::internal(error.to_string())) };
    let place = control.guard(acquire).await;
    Ok(admit(request, control, place.map(Some), Start::InPool)?.launch(Start::InPool))
}

fn admit(
    mut request: Request,
    control: Control,
    place: Result<Option<OwnedSemaphorePermit>>,
    start: Start,
) -> Result<Admitted> {
    let core = &request.function.core;
    // Before the check that the context is open, so that closing it cannot miss this call.
    let active = core.executor.begin();
    let (callable, served) = (&request.function.callable, request.served.take());
    let device = core.place(
        callable,
        request.device.as_deref(),
        &request.inputs,
        request.near,
        served.is_some(),
    );
    let mut result_devices = match (&device, &served) {
        (Ok(device), None) if !request.only_prepare => core.result_devices(callable, *device),
        _ => Ok(Vec::new()),
    };
    let collects = served.as_ref().is_some_and(|served| served.collects);
    let task = Arc::new(Task {
        id: core.next_id.fetch_add(1, Relaxed),
        function: request.function.clone(),
        device: *device.as_ref().unwrap_or(&request.near),
        result_devices: result_devices.as_mut().map(std::mem::take).unwrap_or_default(),
        is_on_behalf: served.as_ref().is_some_and(|served| served.is_on_behalf),
        labels: std::mem::take(&mut request.labels),
        control: Arc::new(control),
        collected: request
            .parent
            .as_ref()
            .map_or_else(|| collects.then(Arc::default), |parent| parent.collected.clone()),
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
        .and(result_devices)
        .and(place)
        .and_then(|place| Ok((place, plan(&task, request, start)?)));
    let (place, (work, handles)) = admitted.map_err(|error| {
        let record = task.new_record(Some(&error), Usage::default());
        task.publish(&record);
        task.error_for_caller(error, &record)
    })?;

    let delivery = Delivery::new(task.clone(), &handles, place, served, charge, active);
    Ok(Admitted { task, handles, delivery, work })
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
    let listed = &core.devices[task.device];
    let is_trusted = callable.handler == Some(Handler::Builtin) && listed.is_local();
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
    let results = signature.results.iter().filter(|result| !result.list).enumerate();
    let pending = |(index, result)| {
        TensorHandle::pending(core, task.result_device(index), matcher.dtype_of(result))
    };
    let handles = results.map(pending).collect::<Result<_>>()?;
    let worker = (!listed.is_local() && task.parent.is_none()).then_some(listed.task);
    work.tickets = ordering::tickets(core, signature, &inputs, worker);
    work.inputs = Some(inputs);
    Ok((work, handles))
}
