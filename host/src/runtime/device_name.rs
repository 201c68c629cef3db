//! TensorFlow's device names: their grammar, merging and matching.

use std::{fmt, str::FromStr};

use crate::{Error, Result};

/// A full name such as `/job:worker/replica:0/task:1/device:CPU:0`, or a pattern that leaves
/// fields out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceName {
    job: Option<String>,
    replica: Option<u32>,
    task: Option<u32>,
    kind: Option<String>,
    id: Option<u32>,
}

impl DeviceName {
    /// As `from_str`, but also takes a local name such as `CPU:1`, which sets only type and id.
    pub fn parse_request(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some((kind, id)) if !text.contains('/') => {
                let kind = legacy_kind(kind).unwrap_or(kind);
                let local = || Ok(Self { kind: word(kind)?, id: number(id)?, ..Self::default() });
                local().and_then(Self::checked).map_err(|why: String| malformed(text, &why))
            }
            _ => text.parse(),
        }
    }

    /// The job, if it is set.
    pub fn job(&self) -> Option<&str> {
        self.job.as_deref()
    }

    /// The replica, if it is set.
    pub fn replica(&self) -> Option<u32> {
        self.replica
    }

    /// The task, if it is set.
    pub fn task(&self) -> Option<u32> {
        self.task
    }

    /// The device's type, such as `CPU`, if it is set.
    pub fn device_type(&self) -> Option<&str> {
        self.kind.as_deref()
    }

    /// The device's number among those of its type and task, if it is set.
    pub fn id(&self) -> Option<u32> {
        self.id
    }

    /// Whether every field that this pattern sets is equal in `device`.
    pub fn matches(&self, device: &Self) -> bool {
        fn fits<T: PartialEq>(pattern: &Option<T>, value: &Option<T>) -> bool {
            pattern.is_none() || pattern == value
        }
        fits(&self.job, &device.job)
            && fits(&self.replica, &device.replica)
            && fits(&self.task, &device.task)
            && fits(&self.kind, &device.kind)
            && fits(&self.id, &device.id)
    }

    /// Whether both set the job, replica and task, and to the same.
    pub fn shares_address_space(&self, other: &Self) -> bool {
        self.names_task()
            && (&self.job, self.replica, self.task) == (&other.job, other.replica, other.task)
    }

    /// The fields of both. A field that they set differently is an error.
    pub fn merge(&self, other: &Self) -> Result<Self> {
        let clash = |field| clash(self, other, field);
        Ok(Self {
            kind: union(&self.kind, &other.kind).ok_or_else(|| clash("type"))?,
            id: union(&self.id, &other.id).ok_or_else(|| clash("id"))?,
            ..self.merge_soft(other)?
        })
    }

    /// As [`merge`](Self::merge), but different ids unset the id, and different types unset both.
    pub fn merge_soft(&self, other: &Self) -> Result<Self> {
        let clash = |field| clash(self, other, field);
        let kind = union(&self.kind, &other.kind);
        Ok(Self {
            job: union(&self.job, &other.job).ok_or_else(|| clash("job"))?,
            replica: union(&self.replica, &other.replica).ok_or_else(|| clash("replica"))?,
            task: union(&self.task, &other.task).ok_or_else(|| clash("task"))?,
            id: kind.as_ref().and_then(|_| union(&self.id, &other.id)).flatten(),
            kind: kind.flatten(),
        })
    }

    pub(crate) fn of_task(job: &str, task: u32) -> Self {
        Self { job: Some(job.to_owned()), replica: Some(0), task: Some(task), ..Self::default() }
    }

    /// The one task that it names, if it does. The replica may be left out.
    pub(crate) fn into_task(self) -> Option<Self> {
        let task = Self { replica: self.replica.or(Some(0)), ..self };
        (task.names_task() && task.kind.is_none()).then_some(task)
    }

    fn names_task(&self) -> bool {
        self.job.is_some() && self.replica.is_some() && self.task.is_some()
    }

    pub(crate) fn task_only(&self) -> Self {
        Self { kind: None, id: None, ..self.clone() }
    }

    pub(crate) fn cpu(&self, id: u32) -> Self {
        Self { kind: Some("CPU".to_owned()), id: Some(id), ..self.clone() }
    }

    fn checked(self) -> Result<Self, String> {
        if self.id.is_some() && self.kind.is_none() {
            return Err("it has an id but no type".to_owned());
        }
        Ok(self)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (mut name, mut seen) = (Self::default(), Vec::new());
        if text.is_empty() || text == "/" {
            return Ok(name);
        }
        for component in text.strip_prefix('/').ok_or("it must start with `/`")?.split('/') {
            let unknown = || format!("{component:?} is no job, replica, task or device");
            let (mut key, value) = component.split_once(':').ok_or_else(unknown)?;
            match key {
                "job" => name.job = word(value)?,
                "replica" => name.replica = number(value)?,
                "task" => name.task = number(value)?,
                "device" => {
                    let (kind, id) = value.split_once(':').unwrap_or((value, "*"));
                    (name.kind, name.id) = (word(kind)?, number(id)?);
                }
                _ => {
                    name.kind = Some(legacy_kind(key).ok_or_else(unknown)?.to_owned());
                    (name.id, key) = (number(value)?, "device");
                }
            }
            if seen.contains(&key) {
                return Err(format!("it gives the {key} twice"));
            }
            seen.push(key);
        }
        name.checked()
    }
}

fn legacy_kind(key: &str) -> Option<&'static str> {
    match key {
        "cpu" | "CPU" => Some("CPU"),
        "gpu" | "GPU" => Some("GPU"),
        _ => None,
    }
}

fn word(text: &str) -> Result<Option<String>, String> {
    let is_word = text.starts_with(|char: char| char.is_ascii_alphabetic())
        && text.chars().all(|char| char.is_ascii_alphanumeric() || char == '_');
    match text {
        "*" => Ok(None),
        _ if is_word => Ok(Some(text.to_owned())),
        _ => Err(format!("{text:?} must be a letter, then letters, digits or `_`")),
    }
}

fn number(text: &str) -> Result<Option<u32>, String> {
    match text.parse::<i32>() {
        _ if text == "*" => Ok(None),
        Ok(number) if text.bytes().all(|byte| byte.is_ascii_digit()) => Ok(Some(number as u32)),
        _ => Err(format!("{text:?} must be a number from 0 to {}", i32::MAX)),
    }
}

/// `None` if they clash.
fn union<T: Clone + PartialEq>(a: &Option<T>, b: &Option<T>) -> Option<Option<T>> {
    (a.is_none() || b.is_none() || a == b).then(|| a.clone().or_else(|| b.clone()))
}

fn clash(a: &DeviceName, b: &DeviceName, field: &str) -> Error {
    Error::invalid(format!("the device names {a} and {b} disagree on the {field}"))
}

fn malformed(text: &str, why: &str) -> Error {
    Error::invalid(format!(
        "{text:?} is not a device name: {why}; write it as /job:worker/task:0/device:CPU:0, or a part of that"
    ))
}

impl FromStr for DeviceName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).map_err(|why| malformed(text, &why))
    }
}

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.job.iter().try_for_each(|job| write!(f, "/job:{job}"))?;
        self.replica.iter().try_for_each(|replica| write!(f, "/replica:{replica}"))?;
        self.task.iter().try_for_each(|task| write!(f, "/task:{task}"))?;
        match (&self.kind, self.id) {
            (Some(kind), Some(id)) => write!(f, "/device:{kind}:{id}"),
            (Some(kind), None) => write!(f, "/device:{kind}:*"),
            (None, _) => Ok(()),
        }
    }
}
