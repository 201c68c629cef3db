//! One sandbox: its instantiation, and calls into it.

use std::sync::Arc;

use tensorpen_abi::{signature::Signature, status};
use wasmtime::{Instance, ModuleExport, Store, TypedFunc, UpdateDeadline, WasmResults};

use super::{
    Control, Inputs, Operand, Policy, Surroundings,
    engine::{Compiled, refused},
    failure,
    ids::Entry,
    state::{Failure, State},
};
use crate::{
    Error, ErrorKind, Result, Usage,
    module::{Binding, BoundTensor, Definition, Matcher},
    tensor::{Charge, Charged},
};

/// On its caller's thread, a call is first interrupted at its second tick, so that short calls
/// never change threads. In the pool, others may be waiting for the first.
const FIRST_INTERRUPT: u64 = 2;

pub struct Sandbox {
    store: Store<State>,
    instance: Option<Instance>,
    /// Type-checked exports, by the function's place in the module.
    entries: Vec<Option<TypedFunc<(), i32>>>,
    /// False from the moment guest code is entered until it has returned by itself.
    is_sound: bool,
    _count: Option<Charge>,
}

/// What a guest does at an epoch tick.
pub fn on_tick(control: &Control) -> Result<UpdateDeadline> {
    control.count_cpu_time();
    control.check()?;
    let gives_way = control.scope.threads.should_yield();
    Ok(if gives_way { UpdateDeadline::Yield(1) } else { UpdateDeadline::Continue(1) })
}

impl Sandbox {
    pub fn new(
        policy: &Arc<Policy>,
        function: &Definition,
        compiled: Arc<Compiled>,
    ) -> Result<Box<Self>> {
        let _count = policy.share.as_ref().map(|share| (share.take_instance)()).transpose()?;
        let state = State::new(policy.clone(), function.module.clone(), compiled)?;
        let mut store = Store::new(&policy.engine.wasmtime, state);
        store.limiter(|state| state);
        store.epoch_deadline_callback(|store| Ok(on_tick(store.data().control()?)?));
        Ok(Box::new(Self { store, instance: None, entries: Vec::new(), is_sound: false, _count }))
    }

    pub fn state(&self) -> &State {
        self.store.data()
    }

    pub fn state_mut(&mut self) -> &mut State {
        self.store.data_mut()
    }

    /// Instantiates if need be, then calls the function if there are `inputs`.
    pub async fn run(
        &mut self,
        function: &Definition,
        inputs: Option<(Inputs, Arc<dyn Surroundings>)>,
        control: &Arc<Control>,
    ) -> Result<Vec<Charged>> {
        self.state_mut().control = Some(control.clone());
        let is_in_pool = control.scope.threads.is_in_pool();
        self.store.set_epoch_deadline(if is_in_pool { 1 } else { FIRST_INTERRUPT });
        self.is_sound = false;
        let instance = match self.instance {
            Some(instance) => instance,
            None => Box::pin(self.instantiate(function)).await?,
        };
        let Some((mut inputs, surroundings)) = inputs else {
            self.is_sound = true;
            return Ok(Vec::new());
        };
        self.state_mut().frame.surroundings = Some(surroundings);
        if function.is_model() {
            inputs.args.iter_mut().for_each(|(param, _)| *param = 0);
        }
        self.open_frame(function.entry(), inputs)?;
        if self.entries.len() <= function.index {
            self.entries.resize_with(function.index + 1, || None);
        }
        let entry = match &mut self.entries[function.index] {
            Some(entry) => entry,
            vacant => {
                let export = self.store.data().compiled.entries[function.index].0;
                vacant.insert(typed(&mut self.store, instance, &export)?)
            }
        };
        let status =
            entry.call_async(&mut self.store, ()).await.map_err(|stop| self.explain(&stop))?;
        self.is_sound = true;
        self.outcome(status)
    }

    async fn instantiate(&mut self, function: &Definition) -> Result<Instance> {
        let compiled = self.state().compiled.clone();
        let reservation = self.state().regions.reservation().clone();
        let instance = reservation.provide(compiled.main.instantiate_async(&mut self.store)).await;
        let instance = instance.map_err(|stop| {
            let ran = stop.is::<wasmtime::Trap>()
                || stop.is::<wasmtime::WasmBacktrace>()
                || stop.is::<Error>();
            self.explain(&if ran { stop } else { refused(stop).into() })
        })?;
        let memory = instance.get_module_export(&mut self.store, &compiled.memory);
        self.state_mut().memory = memory.and_then(wasmtime::Extern::into_memory);
        if let Some(export) = &compiled.initialize {
            let initialize = typed::<()>(&mut self.store, instance, export)?;
            initialize.call_async(&mut self.store, ()).await.map_err(|stop| self.explain(&stop))?;
        }
        if let (Some(init), Some(export)) =
            (&function.entry().init, &compiled.entries[function.index].1)
        {
            self.open_frame(init, init_inputs(function, init)?)?;
            let entry = typed(&mut self.store, instance, export)?;
            let status =
                entry.call_async(&mut self.store, ()).await.map_err(|stop| self.explain(&stop))?;
            self.outcome(status)
                .map_err(|error| error.about(format_args!("init `{}`", init.name)))?;
        }
        // What start-up left behind must not explain how the first call ends.
        let State { frame, ids, .. } = self.state_mut();
        (frame.failure, frame.refusal) = (None, None);
        ids.clear();
        self.instance = Some(instance);
        Ok(instance)
    }

    fn open_frame(&mut self, signature: &Arc<Signature>, inputs: Inputs) -> Result<()> {
        let State { frame, ids, .. } = self.store.data_mut();
        frame.signature = Some(signature.clone());
        frame.attrs = inputs.attrs;
        frame.first_arg = ids.next();
        frame.arg_params.clear();
        for (param, operand) in inputs.args {
            frame.arg_params.push(param);
            ids.insert(Entry::Operand(operand))?;
        }
        Ok(())
    }

    fn outcome(&mut self, status: i32) -> Result<Vec<Charged>> {
        let frame = &mut self.state_mut().frame;
        let (results, failure) = (std::mem::take(&mut frame.results), frame.failure.take());
        let text = match failure {
            _ if status == status::OK => return Ok(results),
            Some(Failure::Raised(error)) => return Err(error),
            Some(Failure::Text(text)) if !text.is_empty() => text,
            _ => format!("the function returned status {status}"),
        };
        if status == status::REJECTED {
            return Err(Error::new(ErrorKind::Rejected, text));
        }
        Err(match frame.refusal.take() {
            Some(refusal) => refusal.about(text),
            None => Error::new(ErrorKind::Failed, text),
        })
    }

    fn explain(&mut self, stop: &wasmtime::Error) -> Error {
        let state = self.state_mut();
        failure::explain(stop, state.frame.refusal.take(), &state.policy.limits)
    }

    /// Lets go of everything that belonged to the call, and tells whether to keep the sandbox.
    pub fn finish(&mut self, usage: &mut Usage) -> bool {
        let state = self.store.data_mut();
        (usage.log, usage.log_dropped) = state.log.lock().take();
        let frame = &mut state.frame;
        usage.peak_memory = state.size + std::mem::take(&mut frame.tensor_bytes).peak;
        (frame.signature, frame.surroundings, frame.refusal) = (None, None, None);
        frame.attrs.clear();
        state.control = None;
        state.ids.clear();
        self.is_sound &= state.regions.return_borrowed().is_ok();
        let is_bloated = state.regions.is_bloated(state.policy.limits.memory);
        self.is_sound && !is_bloated && state.regions.drop_stale_views().is_ok()
    }
}

fn typed<R: WasmResults>(
    store: &mut Store<State>,
    instance: Instance,
    export: &ModuleExport,
) -> Result<TypedFunc<(), R>> {
    let function =
        instance.get_module_export(&mut *store, export).and_then(wasmtime::Extern::into_func);
    let function = function.and_then(|function| function.typed(&*store).ok());
    function.ok_or_else(|| Error::internal("an export's type was not checked"))
}

fn init_inputs(function: &Definition, init: &Signature) -> Result<Inputs> {
    let (mut inputs, mut matcher) = (Inputs::default(), Matcher::default());
    for (index, param) in init.params.iter().enumerate() {
        let Some(Binding::Tensors(tensors)) = function.binding(&param.name) else { continue };
        for BoundTensor { tensor, .. } in tensors {
            matcher.check_tensor(param, tensor).map_err(Error::invalid)?;
            inputs.args.push((index, Operand::Tensor(tensor.clone())));
        }
    }
    for (index, attr) in init.attrs.iter().enumerate() {
        if let Some(Binding::Attr(value)) = function.binding(&attr.name) {
            inputs.attrs.push((index, Definition::coerce(attr, value.clone())?));
        }
    }
    Ok(inputs)
}
