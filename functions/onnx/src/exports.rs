//! The module's two functions. The host calls `load` once, and binds its results to `run`.

use tensorpen_guest::__private::Threads;
use tensorpen_guest::prelude::*;

use crate::{CustomCall, Loaded, Plan, external_files, interface};

/// Parses an ONNX file. `data` has the external data of each of the `locations`. If the model
/// needs more, `lacking` has those locations and the other results are empty.
#[allow(clippy::type_complexity, reason = "`function` reads the types as they are written")]
#[function(results = "interface, plan, weights, lacking")]
fn load(
    model: &[u8],
    data: &[Tensor<u8>],
    #[attr] locations: Vec<String>,
) -> Result<(String, Vec<u8>, Tensor<u64>, Vec<String>)> {
    let external: Vec<(&str, &[u8])> =
        locations.iter().zip(data).map(|(at, data)| (at.as_str(), data.as_slice())).collect();
    let mut lacking = external_files(model)?;
    lacking.retain(|location| !locations.contains(location));
    if !lacking.is_empty() {
        return Ok((String::new(), Vec::new(), Vec::new().into(), lacking));
    }
    let Loaded { description, plan, weights } = crate::load(model, &external, true)?;
    Ok((interface::to_json(&description), plan, weights.into(), lacking))
}

struct Model {
    plan: Plan,
    /// Large weights are a view that all of the model's instances share.
    weights: Tensor<u64>,
}

/// The names start with `_`, to leave the plain ones to the model's inputs.
#[init]
fn open(_plan: &[u8], _weights: Tensor<u64>, #[attr] _interface: String) -> Result<Model> {
    Ok(Model { plan: Plan::decode(_plan)?, weights: _weights })
}

/// Runs the model that is bound to it. `Context::load` and `tensorpen run FILE.onnx` do that.
#[function(init = open, results = "outputs")]
fn run(model: &Model, inputs: Vec<AnyTensor>) -> Result<Vec<AnyTensor>> {
    model.plan.run(model.weights.as_slice(), inputs, &Threads, &mut call_operator)
}

/// Inputs go by position, and attributes by name.
fn call_operator(node: CustomCall<'_>) -> Result<Vec<AnyTensor>> {
    let CustomCall { operator, mut inputs, attributes, outputs } = node;
    while inputs.pop_if(|input| input.is_none()).is_some() {}
    let mut call = Call::new(&operator.to_string());
    for (position, input) in inputs.into_iter().enumerate() {
        let Some(input) = input else {
            reject!("a node of {operator} leaves out input {position}; it may omit only the last");
        };
        call = call.arg(&AnyHostTensor::from(input));
    }
    for (name, value) in attributes {
        call = call.attr(name, value);
    }
    let results: Vec<AnyTensor> = call.start().wait_for_results()?;
    if results.len() < outputs {
        fail!("{operator} gave {} results, and its node has {outputs} outputs", results.len());
    }
    Ok(results)
}
