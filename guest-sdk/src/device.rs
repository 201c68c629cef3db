use std::fmt;

use crate::host;

/// One of the context's devices, on which a nested [`Call`](crate::Call) can run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    name: String,
}

impl Device {
    /// Every device of the context, this one included. A native unit test has two.
    pub fn all() -> Vec<Device> {
        (0..host::device_count()).map(Self::at).collect()
    }

    /// The device that runs this call.
    pub fn current() -> Device {
        Self::at(host::device_current())
    }

    fn at(index: usize) -> Device {
        Device { name: host::device_name(index) }
    }

    /// The full name, such as `/job:localhost/replica:0/task:0/device:CPU:0`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl AsRef<str> for Device {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}
