//! A context's list of devices. A device keeps its number after its task has left.

use std::{ops::Index, sync::Arc};

use parking_lot::RwLock;

use super::{Device, DeviceName};
use crate::{Error, ErrorKind, Result};

/// Those that have left count too.
const MAX_DEVICES: usize = 1 << 18;

pub(crate) struct Listed {
    pub name: DeviceName,
    pub label: Arc<str>,
    /// The number of `CPU:0` of its task, so the same for the devices that share a memory.
    pub task: usize,
    /// Serves all the devices of the task.
    pub device: Arc<dyn Device>,
}

impl Listed {
    pub fn is_local(&self) -> bool {
        self.task == 0
    }
}

#[derive(Default)]
pub(crate) struct Devices {
    all: boxcar::Vec<Listed>,
    /// The local ones first.
    present: RwLock<Arc<[usize]>>,
}

impl Devices {
    /// Gives the number of the task's `CPU:0`.
    pub fn add(&self, name: &DeviceName, count: u32, device: Arc<dyn Device>) -> Result<usize> {
        let mut present = self.present.write();
        let task = self.all.count();
        if task + count as usize > MAX_DEVICES {
            let message = format!("the context has had {MAX_DEVICES} devices; make a new one");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let add = |name: DeviceName| {
            let (label, device) = (name.to_string().into(), device.clone());
            self.all.push(Listed { name, label, task, device })
        };
        *present = present.iter().copied().chain((0..count).map(|id| add(name.cpu(id)))).collect();
        Ok(task)
    }

    pub fn remove(&self, task: usize) {
        let mut present = self.present.write();
        *present = present.iter().copied().filter(|&index| self[index].task != task).collect();
    }

    pub fn present(&self) -> Arc<[usize]> {
        self.present.read().clone()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Listed)> {
        let present = self.present();
        (0..present.len()).map(move |place| (present[place], &self[present[place]]))
    }

    /// One for each task.
    pub fn backends(&self) -> impl Iterator<Item = &Arc<dyn Device>> {
        self.iter().filter(|(index, listed)| listed.task == *index).map(|(_, first)| &first.device)
    }

    /// With those that have left.
    pub fn ever(&self) -> impl Iterator<Item = &Listed> {
        self.all.iter().map(|(_, listed)| listed)
    }
}

impl Index<usize> for Devices {
    type Output = Listed;

    fn index(&self, index: usize) -> &Listed {
        &self.all[index]
    }
}
