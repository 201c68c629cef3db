//! Saved variables and cluster files.

use tensorpen::{Cluster, Context, Element, Tensor, bf16, f16};

use crate::{expect::Yields, fixture};

/// What was saved under the name of a dtype, and another value of that dtype and shape.
fn saved<T: Element>(from: fn(u8) -> T) -> (Tensor, Tensor) {
    let tensor = |values: [u8; 6]| Tensor::from_slice(&[2, 3], &values.map(from)).unwrap();
    (tensor([0, 1, 2, 3, 4, 100]), tensor([9; 6]))
}

pub fn of_each_dtype() -> [(Tensor, Tensor); 13] {
    [
        saved(f32::from),
        saved(u8::from),
        saved(|value| value as i8),
        saved(u16::from),
        saved(i16::from),
        saved(i32::from),
        saved(i64::from),
        saved(|value| value != 0),
        saved(f16::from),
        saved(f64::from),
        saved(u32::from),
        saved(u64::from),
        saved(bf16::from),
    ]
}

#[test]
fn saved_variables_are_restored() {
    let (context, values) = (Context::builder().no_cache().build().unwrap(), of_each_dtype());
    // NumPy has no bf16.
    for (file, values) in [("variables.safetensors", &values[..]), ("variables.npz", &values[..12])]
    {
        let variable = |(_, other): &(_, Tensor)| context.variable(other.clone()).unwrap();
        let variables: Vec<_> = values.iter().map(variable).collect();
        let named: Vec<_> = values.iter().map(|(v, _)| v.dtype().name()).zip(&variables).collect();
        context.restore_variables(fixture(file), &named).unwrap();
        for (variable, (expected, _)) in variables.iter().zip(values) {
            assert_eq!(&variable.outcome().unwrap(), expected, "{file}");
        }
    }
    let only = tensorpen::read_tensors(fixture("result.npy")).unwrap();
    assert!(matches!(&only[..], [(_, tensor)] if *tensor == values[0].0), "{only:?}");
}

#[test]
fn cluster_files_name_the_same_tasks() {
    for file in ["cluster.toml", "cluster.json"] {
        let cluster = Cluster::read(fixture(file)).unwrap();
        let tasks: Vec<_> = cluster.tasks().map(|(name, at)| format!("{name} {at}")).collect();
        let expected = [
            "/job:ps/replica:0/task:0 127.0.0.1:7072",
            "/job:worker/replica:0/task:0 worker-0.example:7070",
            "/job:worker/replica:0/task:1 [::1]:7071",
        ];
        assert_eq!(tasks, expected);
        assert_eq!(cluster.own_task().unwrap().to_string(), "/job:worker/replica:0/task:1");
    }
}
