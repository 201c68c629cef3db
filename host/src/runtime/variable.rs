use std::{fmt, path::Path, sync::Arc};

use parking_lot::Mutex;

use super::{
    Arg, Call, Context, Core, DeviceName, Operation, RemoteVariable, TensorHandle,
    ordering::Order,
    staging::{Layout, Staged},
};
use crate::{
    DType, Error, ErrorKind, Result, Tensor, read_tensors,
    sandbox::block_on,
    signature::Access,
    tensor::{Charge, Charged},
    text::listed,
    write_tensors,
};

/// A tensor that can change, with a fixed dtype and shape. Clones name the same variable.
///
/// Its methods are calls: they take their turn with the functions that it is passed to, and an
/// async context does not wait for them.
#[derive(Clone)]
pub struct Variable {
    state: Arc<State>,
    order: Arc<Order>,
    access: Access,
}

struct State {
    core: Arc<Core>,
    device: usize,
    dtype: DType,
    shape: Box<[usize]>,
    home: Home,
    _count: Charge,
}

/// Where a variable's value is.
pub(crate) enum Home {
    /// A stand-in for a variable of the client also has a journal of what was written to it.
    Here {
        value: Mutex<Charged>,
        journal: Option<Mutex<Staged>>,
    },
    Away(Arc<dyn RemoteVariable>),
}

impl Home {
    pub fn here(value: Charged, keeps_writes: bool) -> Self {
        Self::Here { value: Mutex::new(value), journal: keeps_writes.then(Mutex::default) }
    }
}

impl Variable {
    pub(super) fn new(
        core: &Arc<Core>,
        device: usize,
        dtype: DType,
        shape: &[usize],
        home: Home,
    ) -> Result<Self> {
        let (shape, _count) = (shape.into(), core.count_handle()?);
        let state = State { core: core.clone(), device, dtype, shape, home, _count };
        Ok(Self { state: Arc::new(state), order: Arc::default(), access: Access::Mut })
    }

    /// The same variable as a guest holds it, whose nested calls are a stream of their own.
    pub(super) fn for_guest(&self, order: Option<&Arc<Order>>, access: Access) -> Self {
        Self { state: self.state.clone(), order: order.cloned().unwrap_or_default(), access }
    }

    /// The same for its clones, and for no other while it lives.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.state).addr()
    }

    pub(super) fn core(&self) -> &Arc<Core> {
        &self.state.core
    }

    pub(super) fn order(&self) -> &Arc<Order> {
        &self.order
    }

    pub(crate) fn access(&self) -> Access {
        self.access
    }

    pub(super) fn device_index(&self) -> usize {
        self.state.device
    }

    pub(crate) fn home(&self) -> &Home {
        &self.state.home
    }

    pub(super) fn layout(&self) -> Layout<'_> {
        Layout { account: &self.core().account, dtype: self.dtype(), shape: self.shape() }
    }

    /// Its value now, out of turn.
    pub(crate) async fn snapshot(&self) -> Result<Charged> {
        match self.home() {
            Home::Here { value, .. } => Ok(value.lock().clone()),
            Home::Away(remote) => remote.read(None, &self.core().control()).await,
        }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.state.dtype
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.state.shape
    }

    /// The device that holds it.
    pub fn device(&self) -> &DeviceName {
        &self.core().devices[self.state.device].name
    }

    /// A snapshot, which later writes do not change.
    pub fn read(&self) -> Result<TensorHandle> {
        self.operation(Operation::Read)?.run()?.into_one()
    }

    /// Replaces the value by one of the same dtype and shape.
    pub fn assign(&self, value: impl Into<Arg>) -> Result<()> {
        self.operation(Operation::Assign)?.arg(value).run().map(drop)
    }

    /// Adds a tensor of the same dtype and shape. Integers wrap.
    pub fn add(&self, value: impl Into<Arg>) -> Result<()> {
        self.operation(Operation::Add)?.arg(value).run().map(drop)
    }

    /// Adds row `i` of `values` to row `rows[i]`. The rows are `i64`, and may repeat.
    pub fn scatter_add(&self, rows: impl Into<Arg>, values: impl Into<Arg>) -> Result<()> {
        self.operation(Operation::ScatterAdd)?.arg(rows).arg(values).run().map(drop)
    }

    fn operation(&self, operation: Operation) -> Result<Call> {
        Ok(operation.function(self.core())?.call().arg(self))
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Variable({}{:?} on {})", self.dtype(), self.shape(), self.device())
    }
}

impl Context {
    /// A variable with this first value, on the default device.
    pub fn variable(&self, value: Tensor) -> Result<Variable> {
        self.variable_on(value, "")
    }

    /// A variable with this first value, on the device of this full, partial or local name.
    pub fn variable_on(&self, value: Tensor, device: &str) -> Result<Variable> {
        let device = self.core.find_named_device(device)?;
        let (dtype, shape) = (value.dtype(), value.shape().to_vec());
        let (value, control) = (self.core.account.adopt(value)?, self.control());
        let home = block_on(self.core.devices[device].device.new_variable(value, &control))?;
        self.variable_at(device, dtype, &shape, home)
    }

    /// Writes the variables, as they are after the calls made so far, to a `.safetensors` or
    /// `.npz` file. The file appears whole or not at all.
    pub fn save_variables(
        &self,
        path: impl AsRef<Path>,
        variables: &[(&str, &Variable)],
    ) -> Result<()> {
        let read = |(name, variable): &(&str, &Variable)| {
            self.core.check_owns(variable.core(), "a variable")?;
            Ok(((*name).to_owned(), variable.read()?))
        };
        let handles = variables.iter().map(read).collect::<Result<Vec<_>>>()?;
        let tensors = handles.into_iter().map(|(name, handle)| Ok((name, handle.fetch()?)));
        write_tensors(path.as_ref(), &tensors.collect::<Result<Vec<_>>>()?)
    }

    /// Assigns each variable the tensor of its name in the file. If one is missing or does not
    /// fit, none is assigned.
    pub fn restore_variables(
        &self,
        path: impl AsRef<Path>,
        variables: &[(&str, &Variable)],
    ) -> Result<()> {
        let (path, mut assignments) = (path.as_ref(), Vec::new());
        let saved: std::collections::BTreeMap<_, _> = read_tensors(path)?.into_iter().collect();
        for &(name, variable) in variables {
            self.core.check_owns(variable.core(), "a variable")?;
            let tensor = saved.get(name).ok_or_else(|| {
                let message =
                    format!("there is no tensor `{name}`; there are: {}", listed(saved.keys()));
                Error::new(ErrorKind::NotFound, message).about(path.display())
            })?;
            if (tensor.dtype(), tensor.shape()) != (variable.dtype(), variable.shape()) {
                let message = format!("`{name}` is {tensor:?}, which does not fit {variable:?}");
                return Err(Error::invalid(message).about(path.display()));
            }
            assignments
                .push((variable, self.tensor_on(tensor.clone(), &variable.device().to_string())?));
        }
        assignments.into_iter().try_for_each(|(variable, value)| variable.assign(value))
    }
}
