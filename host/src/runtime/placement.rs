//! Which device runs a call, and what happens to inputs that are elsewhere.

use std::cell::RefCell;

use super::{Core, DeviceName, arguments::Input, function::Callable};
use crate::{
    DType, Error, Handler, Result,
    signature::{Param, Signature},
    text::listed,
};

/// What a call does with a handle that is on another device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CopyPolicy {
    /// Fail.
    Explicit,
    /// Log a warning through `tracing`, and copy it.
    Warn,
    /// Copy it.
    #[default]
    Silent,
    /// Copy it if it holds `i32`, and fail otherwise.
    SilentForInt32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Rules {
    pub policy: CopyPolicy,
    pub soft: bool,
}

// A thread's own policies, innermost last, each with the context that it is for.
thread_local!(static OVERRIDES: RefCell<Vec<(*const Core, CopyPolicy)>> = const { RefCell::new(Vec::new()) });

impl Core {
    /// The first device that matches, with those of the task of device `near` ahead of the rest.
    pub(super) fn find_device(
        &self,
        request: Option<&DeviceName>,
        near: usize,
        local_only: bool,
    ) -> Result<usize> {
        let Some(request) = request else { return Ok(near) };
        let home = &self.devices[near].name;
        let usable = || self.devices.iter().filter(|(_, device)| device.is_local() || !local_only);
        let search = |pattern: &DeviceName| {
            let matching = usable().filter(|(_, device)| pattern.matches(&device.name));
            matching
                .min_by_key(|(_, device)| !device.name.shares_address_space(home))
                .map(|(index, _)| index)
        };
        let softened = || self.placement.soft.then(|| search(&request.task_only()))?;
        search(request).or_else(softened).ok_or_else(|| {
            let known = listed(usable().map(|(_, device)| &device.label));
            let which = if local_only { "that can run this " } else { "" };
            Error::invalid(format!("no device {which}matches {request}; there are: {known}"))
        })
    }

    pub(super) fn find_named_device(&self, name: &str) -> Result<usize> {
        self.find_device(Some(&DeviceName::parse_request(name)?), 0, false)
    }

    /// A variable pins an operator to its device, even against a request. It pins no function.
    pub(super) fn place(
        &self,
        callable: &Callable,
        request: Option<&DeviceName>,
        inputs: &[(Option<String>, Input)],
        near: usize,
        is_served: bool,
    ) -> Result<usize> {
        let local_only = is_served || callable.handler == Some(Handler::Fallback);
        let variables = inputs.iter().filter(|_| callable.is_primitive());
        let mut devices = variables.filter_map(|(_, input)| Some(input.variable()?.device_index()));
        let can_run = |&device: &usize| !local_only || self.devices[device].is_local();
        // A worker knows only the task of a variable, and its caller has named the device.
        let Some(pinned) = devices.next().filter(|device| !is_served && can_run(device)) else {
            return self.find_device(request, near, local_only);
        };
        match devices.find(|&device| device != pinned) {
            None => Ok(pinned),
            Some(other) => Err(Error::invalid(format!(
                "an operator runs where its variables are, but these are on {} and {}; read one first",
                self.devices[pinned].label, self.devices[other].label
            ))),
        }
    }

    /// Where each declared result of a call on `device` goes, or nothing if all stay there.
    pub(super) fn result_devices(&self, callable: &Callable, device: usize) -> Result<Vec<usize>> {
        let (results, listed) = (&callable.signature().results, &self.devices[device]);
        let usual = if listed.is_local() || callable.is_primitive() { device } else { listed.task };
        if usual == device && results.iter().all(|result| result.device.is_none()) {
            return Ok(Vec::new());
        }
        let find = |result: &Param| {
            let Some(declared) = &result.device else { return Ok(usual) };
            let found = DeviceName::parse_request(declared)
                .and_then(|name| self.find_device(Some(&name), device, false));
            found.map_err(|error| error.about(format_args!("the device of `{}`", result.name)))
        };
        results.iter().map(find).collect()
    }

    pub(super) fn with_policy<T>(&self, policy: CopyPolicy, work: impl FnOnce() -> T) -> T {
        struct Restore;
        impl Drop for Restore {
            fn drop(&mut self) {
                OVERRIDES.with_borrow_mut(Vec::pop);
            }
        }
        OVERRIDES.with_borrow_mut(|overrides| overrides.push((self, policy)));
        let _restore = Restore;
        work()
    }

    pub(super) fn policy(&self) -> CopyPolicy {
        let own = OVERRIDES
            .with_borrow(|all| all.iter().copied().rfind(|&(core, _)| std::ptr::eq(core, self)));
        own.map_or(self.placement.policy, |(_, policy)| policy)
    }

    /// Applies `policy` to a handle on `source`. A dtype that is not known yet is checked later.
    pub(super) fn check_copy(
        &self,
        policy: CopyPolicy,
        (signature, param, position): (&Signature, usize, usize),
        dtype: Option<DType>,
        (source, target): (usize, usize),
    ) -> Result<()> {
        let facts = || {
            let (function, param) = (&signature.name, &signature.params[param].name);
            let (source, target) = (&self.devices[source].label, &self.devices[target].label);
            format!(
                "input {position} (`{param}`) of `{function}` is on {source}, but the call is on {target}"
            )
        };
        match policy {
            _ if source == target => {}
            CopyPolicy::Silent => {}
            CopyPolicy::SilentForInt32 if dtype.is_none_or(|dtype| dtype == DType::I32) => {}
            CopyPolicy::Warn => tracing::warn!("{}, so it is copied", facts()),
            CopyPolicy::Explicit | CopyPolicy::SilentForInt32 => {
                let message =
                    format!("{}; move it with `copy_to`, or change the copy policy", facts());
                return Err(Error::invalid(message));
            }
        }
        Ok(())
    }
}
