//! The calls that a running guest makes.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{
    DeviceName, Function, Home, Outputs, TensorHandle, Variable,
    arguments::Input,
    device::downcast,
    executor,
    function::{Body, Callable},
    submission::{self, Request},
    task::Task,
    variable_access::Loan,
};
use crate::{
    AttrValue, Error, Result, Usage,
    module::Binding,
    record::labels_size,
    sandbox::{Control, GuestVariable, Log, NestedCall, Operand, PendingTensor, Surroundings},
    tensor::{Charged, Footprint},
};

/// What the host spends on a nested call, and on each of its arguments.
pub(super) const CALL_OVERHEAD: u64 = 4096;
const ARGUMENT_OVERHEAD: u64 = 128;

/// What a task keeps about its nested calls.
pub(super) struct Nest {
    /// A guest that has this many in flight waits for one to end before it starts another.
    pub room: Arc<Semaphore>,
    size: u32,
    log: Mutex<Log>,
    /// The guest numbers the devices, so it does not see workers join and leave.
    devices: OnceLock<Arc<[usize]>>,
}

impl Task {
    pub fn nest(&self) -> &Nest {
        let limits = &self.core().limits;
        self.nest.get_or_init(|| {
            let (room, size) = (executor::new_room(limits), executor::room_size(limits) as u32);
            let log = Mutex::new(Log::new(limits.log_size));
            Box::new(Nest { room, size, log, devices: OnceLock::new() })
        })
    }

    /// Each has a copy of the labels, and so has its record.
    fn pay_for_nested_call(&self) -> Result<Footprint> {
        let labels = labels_size(&self.labels) as u64;
        self.core().account.footprint(CALL_OVERHEAD + labels, "a nested call")
    }

    fn devices(&self) -> &[usize] {
        self.nest().devices.get_or_init(|| self.core().devices.present())
    }
}

impl Nest {
    pub fn add_log(&self, usage: &Usage) {
        self.log.lock().append_log(&usage.log, usage.log_dropped);
    }

    /// Cancels the nested calls that are still running and waits for them, so that none outlives
    /// its caller's turn at a variable. Their logs go before the caller's own.
    pub async fn wind_up(&self, control: &Control, usage: &mut Usage) {
        control.cancel();
        drop(self.room.acquire_many(self.size).await);
        self.add_log(usage);
        (usage.log, usage.log_dropped) = self.log.lock().take();
    }
}

impl Surroundings for Task {
    fn device_count(&self) -> usize {
        self.devices().len()
    }

    fn device_current(&self) -> usize {
        self.device
    }

    fn device_name(&self, index: usize) -> Option<Arc<str>> {
        Some(self.core().devices[*self.devices().get(index)?].label.clone())
    }

    fn new_call(self: Arc<Self>, callee: &str) -> Result<Box<dyn NestedCall>> {
        let core = self.core();
        let caller = self.function.sandboxed()?;
        let mut request = Request::new(match (caller.binding(callee), &core.fallback) {
            (Some(Binding::Fallback), Some(fallback)) => core.fallback_op(callee, fallback)?,
            _ => {
                let body = Body::Wasm(caller.callee(callee)?);
                Function::new(core, Callable { body, handler: None, registration: None })
            }
        });
        let charge = self.pay_for_nested_call()?;
        (request.near, request.labels) = (self.device, self.labels.clone());
        request.parent = Some(self.clone());
        Ok(Box::new(Nested { parent: self, stage: Stage::Building(Box::new(request), charge) }))
    }

    fn new_variable(self: Arc<Self>, value: Charged) -> Result<Arc<dyn GuestVariable>> {
        let (dtype, shape) = (value.dtype(), value.shape().to_vec());
        let home = Home::here(value, false);
        Ok(Loan::own(Variable::new(self.core(), self.device, dtype, &shape, home)?))
    }
}

struct Nested {
    parent: Arc<Task>,
    stage: Stage,
}

enum Stage {
    Building(Box<Request>, Footprint),
    Starting,
    /// The charge is for what the call leaves behind, for as long as the guest holds its id.
    Started {
        outputs: Result<Outputs>,
        _charge: Footprint,
    },
}

impl Nested {
    fn request(&mut self, bytes: usize) -> Result<&mut Request> {
        let Stage::Building(request, charge) = &mut self.stage else {
            return Err(Error::misuse("the call has started already"));
        };
        charge.grow(ARGUMENT_OVERHEAD + bytes as u64, "an argument of a nested call")?;
        Ok(request)
    }

    fn started(&self) -> Result<&Result<Outputs>> {
        match &self.stage {
            Stage::Started { outputs, .. } => Ok(outputs),
            _ => Err(Error::misuse("the call has not been started")),
        }
    }
}

#[async_trait]
impl NestedCall for Nested {
    fn arg(&mut self, name: &str, value: Operand) -> Result<()> {
        let input = match value {
            Operand::Tensor(tensor) => Input::Tensor(tensor),
            Operand::Lent(lent) => Input::Tensor(lent.to_copy()?),
            Operand::Pending(pending) => {
                Input::Handle(downcast::<Pending>(pending)?.handle.clone())
            }
            Operand::Variable(loan) => {
                Input::Variable(Box::new(downcast::<Loan>(loan)?.variable.clone()))
            }
        };
        let name = Some(name).filter(|name| !name.is_empty()).map(str::to_owned);
        self.request(name.as_ref().map_or(0, String::len))?.inputs.push((name, input));
        Ok(())
    }

    fn attr(&mut self, name: &str, value: AttrValue, encoded_len: usize) -> Result<()> {
        // A list of empty strings takes six times its encoding.
        self.request(name.len() + 6 * encoded_len)?.attrs.push((name.to_owned(), value));
        Ok(())
    }

    async fn start(&mut self, device: &str) -> Result<()> {
        self.request(0)?;
        let Stage::Building(mut request, charge) =
            std::mem::replace(&mut self.stage, Stage::Starting)
        else {
            return Ok(());
        };
        match DeviceName::parse_request(device) {
            Ok(_) if device.is_empty() => {}
            Ok(name) => request.device = Some(Box::new(name)),
            Err(error) => request.note_mistake(error),
        }
        request.charge = Some(charge);
        let _charge = self.parent.pay_for_nested_call()?;
        self.stage =
            Stage::Started { outputs: submission::submit_when_room(*request).await, _charge };
        Ok(())
    }

    fn result(&mut self, index: usize) -> Result<Arc<dyn PendingTensor>> {
        let outputs = self.started()?.as_ref().map_err(Error::clone);
        let failed =
            |error| TensorHandle::ready(self.parent.core(), self.parent.device, Err(error));
        let handle = outputs.and_then(|outputs| outputs.get(index)).or_else(failed)?;
        Ok(Arc::new(Pending { handle, control: self.parent.control.clone() }))
    }

    async fn wait(&self) -> Result<Result<usize>> {
        Ok(match self.started()? {
            Ok(outputs) => outputs.count().await,
            Err(error) => Err(error.clone()),
        })
    }
}

struct Pending {
    handle: TensorHandle,
    control: Arc<Control>,
}

#[async_trait]
impl PendingTensor for Pending {
    async fn wait(self: Arc<Self>) -> Result<Charged> {
        let (handle, control) = (self.handle.clone(), self.control.clone());
        drop(self);
        handle.into_value().await?.into_mirror(&control).await
    }
}
