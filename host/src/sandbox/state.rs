//! What the host keeps beside a sandbox's main instance.

use std::sync::Arc;

use parking_lot::Mutex;
use tensorpen_abi::signature::Signature;
use wasmtime::{Memory, ResourceLimiter};
use wasmtime_wasi::p1::WasiP1Ctx;

use super::{
    Control, Policy, Surroundings,
    engine::Compiled,
    ids::Ids,
    log::Log,
    memory::{Regions, Reservation},
    parallel::Team,
    wasi::Wasi,
};
use crate::{
    AttrValue, Error, Result,
    limits::sizes,
    module::ModuleCode,
    tensor::{Charged, Footprint},
};

/// What the host spends on an instance beside its memory and tables: the store and a fiber stack.
pub const INSTANCE_OVERHEAD: u64 = 128 << 10;
pub const TABLE_ELEMENT: u64 = size_of::<usize>() as u64;

pub struct State {
    pub policy: Arc<Policy>,
    pub code: Arc<ModuleCode>,
    pub compiled: Arc<Compiled>,
    /// Absent while a start section runs, until a host call looks it up.
    pub memory: Option<Memory>,
    pub regions: Regions,
    pub ids: Ids,
    pub team: Team,
    pub log: Arc<Mutex<Log>>,
    pub footprint: Footprint,
    pub size: u64,
    /// Set for as long as guest code may run.
    pub control: Option<Arc<Control>>,
    pub frame: Frame,
    table_elements: usize,
    wasi: Wasi,
}

/// One entry into the guest. Its lists keep their capacity from call to call.
#[derive(Default)]
pub struct Frame {
    pub signature: Option<Arc<Signature>>,
    pub surroundings: Option<Arc<dyn Surroundings>>,
    /// The parameter of each argument, in order. Their ids count up from `first_arg`.
    pub arg_params: Vec<usize>,
    pub first_arg: u64,
    pub attrs: Vec<(usize, AttrValue)>,
    pub results: Vec<Charged>,
    pub failure: Option<Failure>,
    /// Why the guest was last denied memory.
    pub refusal: Option<Error>,
    pub tensor_bytes: TensorBytes,
}

pub enum Failure {
    Text(String),
    /// A nested call's error, passed on as it is.
    Raised(Error),
}

/// The bytes of the tensors that a call has made and still holds, and the most that it held.
#[derive(Clone, Copy, Default)]
pub struct TensorBytes {
    pub held: u64,
    pub peak: u64,
}

impl Frame {
    /// Notes that the tensor behind `id` is no longer held. Arguments were never counted.
    pub fn note_released(&mut self, id: u64, len: usize) {
        if id >= self.first_arg + self.arg_params.len() as u64 {
            self.tensor_bytes.held = self.tensor_bytes.held.saturating_sub(len as u64);
        }
    }
}

impl State {
    pub fn new(
        policy: Arc<Policy>,
        code: Arc<ModuleCode>,
        compiled: Arc<Compiled>,
    ) -> Result<Self> {
        let log = Arc::new(Mutex::new(Log::new(policy.limits.log_size)));
        let prints = code.structure.imports_wasi();
        let overhead =
            INSTANCE_OVERHEAD.saturating_add(if prints { policy.limits.log_size } else { 0 });
        Ok(Self {
            footprint: policy.account.footprint(overhead, "a sandbox with its log")?,
            regions: Regions::new(Reservation::new(
                policy.engine.geometry,
                code.structure.memory_size,
            )?),
            wasi: if prints { Wasi::new(&policy, &log)? } else { Wasi::default() },
            ids: Ids::new(policy.limits.handles),
            memory: None,
            team: Team::default(),
            size: 0,
            control: None,
            frame: Frame::default(),
            table_elements: 0,
            log,
            policy,
            code,
            compiled,
        })
    }

    pub fn wasi(&mut self) -> &mut WasiP1Ctx {
        self.wasi.context(&self.policy, &self.log)
    }

    pub fn control(&self) -> Result<&Arc<Control>> {
        self.control.as_ref().ok_or_else(outside_call)
    }

    pub fn ids_and_control(&mut self) -> Result<(&mut Ids, &Control)> {
        Ok((&mut self.ids, self.control.as_deref().ok_or_else(outside_call)?))
    }

    pub fn signature(&self) -> Result<&Signature> {
        self.frame.signature.as_deref().ok_or_else(outside_function)
    }

    pub fn surroundings(&self) -> Result<&Arc<dyn Surroundings>> {
        self.frame.surroundings.as_ref().ok_or_else(outside_function)
    }

    fn admit_memory(&mut self, desired: u64, declared: Option<usize>) -> Result<()> {
        let (allowed, capacity) =
            (self.control()?.allowance.memory, self.policy.engine.geometry.capacity);
        let facts = |most| {
            let [desired, most] = sizes(desired, most);
            format!("the guest's memory would grow to {desired}, and may have {most}")
        };
        let fixed = declared.unwrap_or(usize::MAX).min(capacity) as u64;
        if desired > allowed && allowed < fixed {
            return Err(Error::limit(facts(allowed), "memory"));
        }
        if desired > fixed {
            let message = format!(
                "{}, all that it can address; stream large tensors by ranges",
                facts(fixed)
            );
            return Err(Error::new(crate::ErrorKind::LimitExceeded, message));
        }
        self.footprint.grow(desired.saturating_sub(self.size), "the guest's memory")?;
        self.size = self.size.max(desired);
        Ok(())
    }

    fn admit_elements(&mut self, more: usize) -> Result<()> {
        let (total, limit) =
            (self.table_elements.saturating_add(more), self.policy.limits.table_elements);
        if total > limit {
            let facts =
                format!("the guest's tables would have {total} elements, and may have {limit}");
            return Err(Error::limit(facts, "table_elements"));
        }
        self.footprint.grow((more as u64).saturating_mul(TABLE_ELEMENT), "the guest's tables")?;
        self.table_elements = total;
        Ok(())
    }

    /// A refusal is no trap: the guest may make do without.
    fn note(&mut self, admission: Result<()>) -> bool {
        admission.map_err(|refusal| self.frame.refusal = Some(refusal)).is_ok()
    }
}

impl ResourceLimiter for State {
    fn memory_growing(
        &mut self,
        _: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let admission = self.admit_memory(desired as u64, maximum);
        Ok(self.note(admission))
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        // A failed mapping call leaves the memory in an unknown state.
        match error.downcast::<std::io::Error>() {
            Ok(error) => Err(Error::io("grow the guest's memory", error).into()),
            Err(_) => Ok(()),
        }
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        let admission = self.admit_elements(desired - current);
        Ok(self.note(admission))
    }
}

fn outside_call() -> Error {
    Error::internal("a guest ran outside a call")
}

fn outside_function() -> Error {
    Error::misuse("it cannot be used during start-up or init")
}
