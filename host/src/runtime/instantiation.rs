//! Functions whose attributes and device are fixed, and which are kept warm there.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{Call, Context, Function, function::Callable};
use crate::{AttrValue, ContentHash, Error, ErrorKind, Result};

/// A function with its attributes and its device, from [`Context::instantiate`]. No number is
/// used twice in a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instantiation(u64);

#[derive(Default)]
pub(super) struct Instantiations {
    /// By the hash, which covers the attributes, and the device.
    by_key: HashMap<(ContentHash, usize), Instantiation>,
    entries: HashMap<Instantiation, Instantiated>,
}

struct Instantiated {
    callable: Arc<Callable>,
    device: usize,
    count: usize,
}

impl Context {
    /// Fixes a function's attributes and device, and makes it warm there. The same function,
    /// attributes and device give the same value until it is released as often as it was made.
    pub fn instantiate(
        &self,
        function: &Function,
        attrs: &[(&str, AttrValue)],
        device: &str,
    ) -> Result<Instantiation> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        self.core.check_owns(&function.core, "the function")?;
        let bind =
            |function: Function, (name, value): &(&str, AttrValue)| function.bind(name, value);
        let function = attrs.iter().try_fold(function.clone(), bind)?;
        let device = self.core.find_named_device(device)?;
        function.call().on(device).prepare()?;
        let mut library = self.core.open_library()?;
        let Instantiations { by_key, entries } = &mut library.instantiations;
        let new = || Instantiation(NEXT.fetch_add(1, Relaxed));
        let instantiation = *by_key.entry((function.hash(), device)).or_insert_with(new);
        let entry = Instantiated { callable: function.callable.clone(), device, count: 0 };
        entries.entry(instantiation).or_insert(entry).count += 1;
        Ok(instantiation)
    }

    /// Begins a call of an instantiated function, on its device.
    pub fn call(&self, instantiation: Instantiation) -> Result<Call> {
        let library = self.core.open_library()?;
        let entry = library
            .instantiations
            .entries
            .get(&instantiation)
            .ok_or_else(|| released(instantiation))?;
        Ok(Function { core: self.core.clone(), callable: entry.callable.clone() }
            .call()
            .on(entry.device))
    }

    /// Undoes one [`instantiate`](Self::instantiate). Calls in flight finish.
    pub fn release(&self, instantiation: Instantiation) -> Result<()> {
        let mut library = self.core.open_library()?;
        let Instantiations { by_key, entries } = &mut library.instantiations;
        let entry = entries.get_mut(&instantiation).ok_or_else(|| released(instantiation))?;
        entry.count -= 1;
        if entry.count > 0 {
            return Ok(());
        }
        let (callable, device) = (entry.callable.clone(), entry.device);
        let hash = callable.identity().1;
        entries.remove(&instantiation);
        by_key.remove(&(hash, device));
        let devices = &self.core.devices;
        let backend = &devices[device].device;
        let is_still_wanted = devices.iter().any(|(other, listed)| {
            listed.task == devices[device].task && by_key.contains_key(&(hash, other))
        });
        drop(library);
        if let (Ok(definition), false) = (callable.definition(), is_still_wanted) {
            backend.forget_function(definition);
        }
        Ok(())
    }
}

fn released(instantiation: Instantiation) -> Error {
    Error::new(
        ErrorKind::NotFound,
        format!("{instantiation:?} was released, or is of another context"),
    )
}
