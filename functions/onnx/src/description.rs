//! What a model says about itself.

use std::fmt;

use tensorpen_guest::DType;

/// What a caller needs to know about a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    pub doc: String,
    /// Initializers are never among these, though old models list them as inputs.
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The operators that a run asks its caller for.
    pub custom: Vec<Custom>,
}

/// An input or output, as the model declares it.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub name: String,
    pub dtype: Option<DType>,
    pub shape: Option<Vec<Dim>>,
}

/// A declared dimension.
#[derive(Clone, Debug, PartialEq)]
pub enum Dim {
    Size(u64),
    /// In one call, every input's dimensions of this name have one size.
    Symbol(String),
    Unknown,
}

/// An operator that is not built in. The domain of ONNX's own operators is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Custom {
    pub domain: String,
    pub name: String,
}

impl fmt::Display for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.domain.as_str() {
            "" => f.write_str(&self.name),
            domain => write!(f, "{domain}.{}", self.name),
        }
    }
}
