//! Tensor files and cluster files.

use std::path::PathBuf;

use pyo3::prelude::*;
use tensorpen::Cluster;

use crate::{
    buffers::{Tensor, tensor_of},
    errors::Outcome,
    pending::{Eventual, aside},
};

#[pyfunction]
pub fn read_tensors(py: Python<'_>, path: PathBuf) -> Eventual {
    aside(py, None, |_| {
        let tensors = tensorpen::read_tensors(path)?.into_iter();
        Ok(tensors.map(|(name, tensor)| (name, Tensor::from(tensor))).collect::<Vec<_>>())
    })
}

#[pyfunction]
pub fn describe_tensors(py: Python<'_>, path: PathBuf) -> Eventual {
    aside(py, None, |_| {
        let tensors = tensorpen::describe_tensors(path)?.into_iter();
        Ok(tensors.map(|(name, dtype, shape)| (name, dtype.code(), shape)).collect::<Vec<_>>())
    })
}

#[pyfunction]
pub fn write_tensors(
    py: Python<'_>,
    path: PathBuf,
    tensors: Vec<(String, Bound<'_, PyAny>)>,
) -> Eventual {
    let tensors = tensors.into_iter().map(|(name, data)| Ok((name, tensor_of(&data)?)));
    let tensors = tensors.collect::<Outcome<Vec<_>>>()?;
    aside(py, None, move |_| tensorpen::write_tensors(path, &tensors))
}

/// The job and the address of each task of a file or, without one, of `TF_CONFIG`.
#[pyfunction]
pub fn read_cluster(py: Python<'_>, path: Option<PathBuf>) -> Eventual {
    aside(py, None, |_| {
        let cluster = path.map_or_else(Cluster::from_env, Cluster::read)?;
        let tasks = cluster.tasks();
        let row = |job: Option<&str>, address: &str| (job.map(str::to_owned), address.to_owned());
        Ok(tasks.map(|(task, address)| row(task.job(), address)).collect::<Vec<_>>())
    })
}
