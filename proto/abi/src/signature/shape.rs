use std::{fmt, str::FromStr};

use super::{is_name, join};
use crate::MAX_RANK;

/// The shapes that a parameter admits, written as `[n, 3, _]`, `[..., k]`, or `*` for all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShapePattern {
    dims: Vec<Dim>,
}

/// One item of a [`ShapePattern`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dim {
    /// `3`: this size.
    Size(u64),
    /// `n`: the same size wherever the name stands.
    Named(String),
    /// `_`: any size.
    Any,
    /// `...` or `batch...`: any number of dimensions, the same wherever it stands.
    NamedRun(String),
    /// `_...`: any number of dimensions of any size.
    AnyRun,
}

impl Dim {
    /// Whether this stands for any number of dimensions. A pattern has at most one such item.
    pub fn is_run(&self) -> bool {
        matches!(self, Dim::NamedRun(_) | Dim::AnyRun)
    }
}

impl ShapePattern {
    pub(super) fn any() -> Self {
        Self { dims: vec![Dim::AnyRun] }
    }

    pub(super) fn of(dims: Vec<Dim>) -> Self {
        Self { dims }
    }

    /// The items, outermost first.
    pub fn dims(&self) -> &[Dim] {
        &self.dims
    }

    /// Whether every shape fits.
    pub fn is_any(&self) -> bool {
        self.dims == [Dim::AnyRun]
    }
}

impl FromStr for ShapePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text == "*" {
            return Ok(Self::any());
        }
        let Some(items) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            return Err(format!(
                "the shape {text:?} needs brackets, as in `[n, 3]`, or `*` for any"
            ));
        };
        let items = items.trim().split_terminator(',').take(MAX_RANK + 1);
        let dims = items.map(|item| parse_dim(item.trim())).collect::<Result<Vec<_>, _>>()?;
        if dims.len() > MAX_RANK {
            return Err(format!("a shape has at most {MAX_RANK} dimensions"));
        }
        if dims.iter().filter(|dim| dim.is_run()).count() > 1 {
            return Err(format!("the shape {text:?} has more than one `...`"));
        }
        Ok(Self { dims })
    }
}

fn parse_dim(item: &str) -> Result<Dim, String> {
    match (item, item.strip_suffix("...")) {
        ("_", _) => Ok(Dim::Any),
        (_, Some("_")) => Ok(Dim::AnyRun),
        (_, Some(name)) if name.is_empty() || is_name(name) => Ok(Dim::NamedRun(name.to_owned())),
        (name, _) if is_name(name) => Ok(Dim::Named(name.to_owned())),
        _ => item.parse().map(Dim::Size).map_err(|_| {
            format!("{item:?} is not a dimension: write a size, a name, `_` or `...`")
        }),
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Dim::Size(size) => write!(f, "{size}"),
            Dim::Named(name) => f.write_str(name),
            Dim::Any => f.write_str("_"),
            Dim::NamedRun(name) => write!(f, "{name}..."),
            Dim::AnyRun => f.write_str("_..."),
        }
    }
}

impl fmt::Display for ShapePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", join(&self.dims, ", "))
    }
}
