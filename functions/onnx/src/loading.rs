//! The steps from a model's file to its plan.

use tensorpen_guest::Result;

use crate::file::Model;
use crate::{Custom, Description, lower, optimize, plan};

/// How to load a model.
pub struct Options<'a> {
    /// Whether runs will be given this operator, which is not built in.
    pub is_custom: &'a dyn Fn(&Custom) -> bool,
    /// Whether to fold constants and fuse nodes. Tests compare the two.
    pub optimize: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { is_custom: &|_| false, optimize: true }
    }
}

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
pub fn load(model: &[u8], external: &[(&str, &[u8])], options: &Options<'_>) -> Result<Loaded> {
    let model = Model::parse(model)?;
    let (description, mut graph, mut table) = lower::model(&model, external, options.is_custom)?;
    if options.optimize {
        optimize::graph(&mut graph, &mut table);
    }
    let (plan, weights) = plan::build(&description, graph, &table)?;
    Ok(Loaded { description, plan, weights })
}
