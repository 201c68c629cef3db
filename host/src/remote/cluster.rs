//! The jobs and tasks of a cluster, from code, a file or `TF_CONFIG`.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::{Deserialize, Deserializer, de};

use super::{
    dial::authority,
    files::{decode, line_at, read_text},
};
use crate::{DeviceName, Error, ErrorKind, Result, text::listed};

/// The addresses of running workers, by job. The worker at place `i` of job `j` is
/// `/job:j/replica:0/task:i`.
///
/// It parses from JSON in the form of TensorFlow's `TF_CONFIG`, or from TOML of the same shape.
#[derive(Clone, Debug, Default, Eq)]
pub struct Cluster {
    jobs: BTreeMap<String, Vec<String>>,
    own_task: Option<DeviceName>,
    /// What it was read from, which a worker keeps its guests from changing.
    pub(crate) file: Option<PathBuf>,
}

impl PartialEq for Cluster {
    fn eq(&self, other: &Self) -> bool {
        (&self.jobs, &self.own_task) == (&other.jobs, &other.own_task)
    }
}

impl Cluster {
    /// A cluster without jobs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a job whose tasks listen on these `host:port` addresses.
    pub fn job<T: Into<String>>(
        mut self,
        name: &str,
        addresses: impl IntoIterator<Item = T>,
    ) -> Result<Self> {
        let addresses = addresses.into_iter().map(|address| authority(&address.into()));
        self.jobs.insert(self.new_job(name)?, addresses.collect::<Result<_>>()?);
        Ok(self)
    }

    /// The cluster in a TOML or JSON file. The content tells which.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let cluster = read_text(path)?.parse::<Self>();
        let no_tasks = || {
            bad_cluster(r#"it lists no tasks: write `[cluster]`, then `worker = ["host:port"]`"#)
        };
        let cluster = cluster.and_then(|cluster| {
            if cluster.tasks().count() > 0 { Ok(cluster) } else { Err(no_tasks()) }
        });
        let cluster = cluster.map_err(|error| error.about(path.display()))?;
        Ok(Self { file: Some(path.into()), ..cluster })
    }

    /// The cluster in the environment variable `TF_CONFIG`. It has no jobs if that is not set.
    pub fn from_env() -> Result<Self> {
        let text = std::env::var_os("TF_CONFIG").unwrap_or_default();
        decode(text.as_encoded_bytes())
            .and_then(|text| text.parse())
            .map_err(|error| error.about("TF_CONFIG"))
    }

    /// The name and the address of each task, by job and then by number.
    pub fn tasks(&self) -> impl Iterator<Item = (DeviceName, &str)> {
        self.jobs.iter().flat_map(|(job, addresses)| {
            (0..)
                .zip(addresses)
                .map(|(index, address)| (DeviceName::of_task(job, index), address.as_str()))
        })
    }

    /// The task that its `task` entry says this process is.
    pub fn own_task(&self) -> Option<&DeviceName> {
        self.own_task.as_ref()
    }

    /// The address of the one task that matches, such as `/job:ps/task:1`.
    pub fn address(&self, task: &DeviceName) -> Result<&str> {
        let mut matching = self.tasks().filter(|(name, _)| task.task_only().matches(name));
        if let (Some((_, address)), None) = (matching.next(), matching.next()) {
            return Ok(address);
        }
        let known = listed(self.tasks().map(|(name, _)| name));
        Err(Error::invalid(format!("{task} must name one task of the cluster, which has: {known}")))
    }

    fn new_job(&self, name: &str) -> Result<String> {
        let parsed = format!("/job:{name}").parse::<DeviceName>();
        let fault = match name {
            _ if !parsed.is_ok_and(|parsed| parsed.job() == Some(name)) => {
                "must be a letter, then letters, digits or `_`"
            }
            "localhost" => "is kept for the client's own devices",
            _ if self.jobs.contains_key(name) => "is given twice",
            _ => return Ok(name.to_owned()),
        };
        Err(Error::invalid(format!("the job name {name:?} {fault}")))
    }
}

impl FromStr for Cluster {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let Document { cluster, task } = if after_comments(text).starts_with('{') {
            serde_json::from_str(text).map_err(|error| bad_json(text, &error))?
        } else {
            toml::from_str(text).map_err(|error| {
                let line = line_at(text, error.span().map_or(0, |span| span.start));
                bad_cluster(format!("{} at line {line}", error.message().trim_end()))
            })?
        };
        let mut cluster = cluster.map(|Jobs(cluster)| cluster).unwrap_or_default();
        // TensorFlow's evaluator is a task of no job, and a lone process needs no cluster.
        let is_listed = |job: &String| job != "evaluator" || cluster.jobs.contains_key(job);
        if let Some(Task { r#type: Some(job), index }) = task
            && is_listed(&job)
            && !cluster.jobs.is_empty()
        {
            let task = DeviceName::of_task(&job, index.map_or(Ok(0), Index::number)?);
            cluster
                .address(&task)
                .map_err(|error| bad_cluster(format!("its `task` {}", error.message())))?;
            cluster.own_task = Some(task);
        }
        Ok(cluster)
    }
}

/// Skips comments as people write them in either format.
fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => "\n",
            [b'/', b'*', ..] => "*/",
            _ => return text,
        };
        text = text.split_once(end).map_or("", |(_, rest)| rest);
    }
}

fn bad_json(text: &str, error: &serde_json::Error) -> Error {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    match line.as_bytes().get(error.column().saturating_sub(1)..) {
        Some([b'#', ..] | [b'/', b'/' | b'*', ..]) if error.is_syntax() => bad_cluster(format!(
            "JSON has no comments: remove the one at line {}, or write the file as TOML",
            error.line()
        )),
        _ => bad_cluster(error.to_string()),
    }
}

/// Other keys are ignored, since `TF_CONFIG` carries settings for other programs too.
#[derive(Deserialize)]
struct Document {
    cluster: Option<Jobs>,
    task: Option<Task>,
}

#[derive(Deserialize)]
struct Task {
    r#type: Option<String>,
    index: Option<Index>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a task's `index` must be a whole number from 0")]
enum Index {
    Number(u32),
    Digits(String),
}

impl Index {
    fn number(self) -> Result<u32> {
        match self {
            Self::Number(number) => Ok(number),
            Self::Digits(text) => text
                .trim()
                .parse()
                .map_err(|_| bad_cluster(format!("the task's index {text:?} is not a number"))),
        }
    }
}

/// Names and addresses are checked while they are parsed, so that an error has its line.
struct Jobs(Cluster);

struct Address(String);

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Checked(authority)).map(Self)
    }
}

/// Reads a string through a function that may refuse it.
struct Checked<F>(F);

impl<F: FnOnce(&str) -> Result<String>> de::Visitor<'_> for Checked<F> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string in quotes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        self.0(text).map_err(|error| E::custom(error.message()))
    }
}

impl<'de, F: FnOnce(&str) -> Result<String>> de::DeserializeSeed<'de> for Checked<F> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Jobs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Cluster::new()))
    }
}

impl<'de> de::Visitor<'de> for Jobs {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("job names, each with a list of addresses")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut jobs: A) -> Result<Self, A::Error> {
        while let Some(name) = jobs.next_key_seed(Checked(|name: &str| self.0.new_job(name)))? {
            let addresses: Vec<Address> = jobs.next_value()?;
            self.0
                .jobs
                .insert(name, addresses.into_iter().map(|Address(address)| address).collect());
        }
        Ok(self)
    }
}

fn bad_cluster(cause: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::InvalidFile, format!("bad cluster: {:.1000}", cause.as_ref()))
}
