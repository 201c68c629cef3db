//! What loading leaves for runs: the graph, and where each constant is in the block of weights.

mod encoding;
mod lifetimes;
mod weights;

use encoding::Encode;
pub use lifetimes::remove_unused;
use tensorpen_guest::{Result, reject};
pub use weights::Stored;

use crate::constant::Table;
use crate::file::wire::Fields;
use crate::graph::Graph;
use crate::{Custom, Description, Port};

/// A model that is ready to run. Only the module that encoded a plan decodes it, so the encoding
/// has no version.
pub struct Plan {
    pub(crate) inputs: Vec<Port>,
    pub(crate) custom: Vec<Custom>,
    /// One more than the greatest id.
    pub(crate) values: usize,
    pub(crate) constants: Vec<Stored>,
    pub(crate) graph: Graph,
}

/// The encoded plan, and the block of weights.
pub fn build(
    description: &Description,
    mut graph: Graph,
    table: &Table<'_>,
) -> Result<(Vec<u8>, Vec<u64>)> {
    lifetimes::remove_unused(&mut graph);
    let (constants, block) = weights::store(&graph.captures(), table)?;
    let (inputs, custom) = (description.inputs.clone(), description.custom.clone());
    let mut bytes = Vec::new();
    Plan { inputs, custom, values: table.0.len(), constants, graph }.write(&mut bytes);
    Ok((bytes, block))
}

impl Plan {
    /// Reads what [`load`](crate::load) wrote.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut rest = Fields(bytes);
        match Self::read(&mut rest) {
            Some(mut plan) if rest.0.is_empty() => {
                lifetimes::plan_releases(&mut plan.graph);
                Ok(plan)
            }
            _ => reject!("this is no plan that this module made: load the model again"),
        }
    }
}
