//! The steps from a model's file to its plan.

use tensorpen_guest::Result;

use crate::file::Model;
use crate::{Description, lower, optimize, plan};

/// All that runs need, so the file's bytes can go.
pub struct Loaded {
    pub description: Description,
    /// For [`Plan::decode`](crate::Plan::decode).
    pub plan: Vec<u8>,
    /// Words, so that any copy is aligned for every dtype.
    pub weights: Vec<u64>,
}

/// The files that hold a model's external data, as paths below the model's folder.
pub fn external_files(model: &[u8]) -> Result<Vec<String>> {
    Ok(Model::parse(model)?.locations.into_iter().map(str::to_owned).collect())
}

/// Checks and prepares a model. `external` has the contents of its [`external_files`].
/// Only tests turn `optimize` off, to compare the two.
pub fn load(model: &[u8], external: &[(&str, &[u8])], optimize: bool) -> Result<Loaded> {
    let model = Model::parse(model)?;
    let (description, mut graph, mut table) = lower::model(&model, external)?;
    if optimize {
        optimize::graph(&mut graph, &mut table);
    }
    let (plan, weights) = plan::build(&description, graph, &table)?;
    Ok(Loaded { description, plan, weights })
}
