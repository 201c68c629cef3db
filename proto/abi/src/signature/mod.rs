//! What a function takes and returns, as stored in a module's custom section.

mod interface;
mod section;
mod shape;

use std::{fmt, sync::Arc};

#[doc(hidden)]
pub use interface::parse_interface;
pub use section::{is_dtype_variable, parse_section};
pub use shape::{Dim, ShapePattern};

use crate::{AttrType, AttrValue, DType};

/// The bytes in a name.
const MAX_NAME: usize = 256;

/// The declaration of one function. It prints as `score(x: f32[n, d], k: int = 1) -> y: f32[n]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Signature {
    /// The function's name, unique in its module.
    pub name: String,
    /// The author's description. It is the guest's text, so escape it before it is shown.
    pub doc: String,
    /// The tensors and variables that it takes.
    pub params: Vec<Param>,
    /// The settings that it takes.
    pub attrs: Vec<Attr>,
    /// The tensors that it returns. Only the last may be a list.
    pub results: Vec<Param>,
    /// The slots for the functions that it may call.
    pub callees: Vec<String>,
    /// What runs once in each instance, on arguments that were bound to the function.
    pub init: Option<Arc<Signature>>,
}

/// A parameter or a result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Param {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: ParamKind,
    /// The dtypes that it admits.
    pub dtype: DTypePattern,
    /// The shapes that it admits.
    pub shape: ShapePattern,
    /// Whether a caller may leave it out.
    pub optional: bool,
    /// Whether it holds any number of values.
    pub list: bool,
    /// The device on which a result lands: a full, partial or local name, which the host completes
    /// from the task that ran the function.
    pub device: Option<String>,
}

/// What a parameter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParamKind {
    /// A tensor.
    Tensor,
    /// A 1-D `u8` tensor that stands for a string of bytes.
    Bytes,
    /// A 1-D `u8` tensor that holds UTF-8.
    Text,
    /// A variable, and what the function may do to it.
    Variable(Access),
}

/// What a function may do to a variable. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Access {
    /// Read it.
    Read,
    /// Add to it. Such calls may overlap.
    Accumulate,
    /// Assign it. Such calls run in order.
    Mut,
}

/// The dtypes that a parameter admits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DTypePattern {
    /// Every dtype.
    Any,
    /// This one.
    Exact(DType),
    /// The same dtype wherever the name stands.
    #[non_exhaustive]
    Variable {
        /// The variable's name, such as `T`.
        name: String,
        /// The dtypes that it may stand for.
        among: Vec<DType>,
    },
}

/// The declaration of an attribute.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attr {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: AttrType,
    /// The value that it has when the caller gives none.
    pub default: Option<AttrValue>,
    /// Whether it may have no value at all.
    pub optional: bool,
}

impl Signature {
    /// Whether a call can change a variable that it is given.
    pub fn may_modify_variables(&self) -> bool {
        let writes =
            |param: &Param| matches!(param.kind, ParamKind::Variable(a) if a > Access::Read);
        self.params.iter().any(writes)
    }
}

impl DTypePattern {
    /// Whether `dtype` fits, leaving other parameters aside.
    pub fn admits(&self, dtype: DType) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => *exact == dtype,
            Self::Variable { among, .. } => among.contains(&dtype),
        }
    }
}

fn join<T: fmt::Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(separator)
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params = self.params.iter().map(Param::to_string);
        let inputs = params.chain(self.attrs.iter().map(Attr::to_string));
        write!(f, "{}({})", self.name, join(inputs, ", "))?;
        match self.results.as_slice() {
            [] => {}
            [result] => write!(f, " -> {result}")?,
            results => write!(f, " -> ({})", join(results, ", "))?,
        }
        let mut bounds = Vec::new();
        for param in self.params.iter().chain(&self.results) {
            if let DTypePattern::Variable { name, among } = &param.dtype {
                let bound = format!("{name}: {}", join(among, " | "));
                if among.len() < DType::ALL.len() && !bounds.contains(&bound) {
                    bounds.push(bound);
                }
            }
        }
        if !bounds.is_empty() {
            write!(f, " where {}", bounds.join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.optional { "?" } else { "" };
        let list = if self.list { "list of " } else { "" };
        write!(f, "{}{mark}: {list}", self.name)?;
        self.write_type(f)?;
        self.device.iter().try_for_each(|device| write!(f, " on {device}"))
    }
}

impl Param {
    fn write_type(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ParamKind::Bytes => return f.write_str("bytes"),
            ParamKind::Text => return f.write_str("text"),
            ParamKind::Tensor => {}
            ParamKind::Variable(Access::Read) => f.write_str("variable ")?,
            ParamKind::Variable(Access::Accumulate) => f.write_str("accumulate variable ")?,
            ParamKind::Variable(Access::Mut) => f.write_str("mut variable ")?,
        }
        write!(f, "{}", self.dtype)?;
        if !self.shape.is_any() {
            write!(f, "{}", self.shape)?;
        }
        Ok(())
    }
}

impl fmt::Display for DTypePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "any",
            Self::Exact(dtype) => dtype.name(),
            Self::Variable { name, .. } => name,
        })
    }
}

impl fmt::Display for Attr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.optional { "?" } else { "" };
        write!(f, "{}{mark}: {}", self.name, self.ty)?;
        match &self.default {
            Some(default) => write!(f, " = {default}"),
            None => Ok(()),
        }
    }
}

/// Whether `text` can name a function, a parameter, an attribute or a dimension.
pub fn is_name(text: &str) -> bool {
    let mut chars = text.chars();
    text.len() <= MAX_NAME
        && chars.next().is_some_and(|first| first.is_alphabetic() || first == '_')
        && chars.all(|char| char.is_alphanumeric() || char == '_')
}

/// Checks that `text` has the form of a device name, which makes it safe to show. The host reads
/// its fields. The error is a sentence.
pub fn check_device_name(text: &str) -> Result<(), String> {
    const KEYS: [&str; 8] = ["job", "replica", "task", "device", "cpu", "CPU", "gpu", "GPU"];
    let is_plain = |char: char| char.is_ascii_alphanumeric() || "_:/*".contains(char);
    let is_component = |component: &str| {
        component.split_once(':').is_some_and(|(key, rest)| KEYS.contains(&key) && !rest.is_empty())
    };
    let has_form = match text.strip_prefix('/') {
        Some(components) => components.split('/').all(is_component),
        None => text
            .split_once(':')
            .is_some_and(|(kind, id)| is_name(kind) && (id == "*" || id.parse::<u32>().is_ok())),
    };
    if text.len() <= 256 && text.chars().all(is_plain) && has_form {
        return Ok(());
    }
    Err(format!("{text:?} is not a device name such as `CPU:1` or `/job:ps/task:0`"))
}
