//! Reads the signature of a model, whose names are its exporter's and follow no rule.

use std::collections::HashSet;

use serde::Deserialize;

use super::{DTypePattern, Dim, Param, ParamKind, ShapePattern, Signature, is_name};
use crate::{DType, MAX_RANK};

const MAX_ITEMS: usize = 1024;
/// The longest name that a host call takes.
const MAX_NAME: usize = 1024;

#[derive(Deserialize)]
struct Entry {
    name: String,
    doc: String,
    params: Vec<ParamEntry>,
    results: Vec<ParamEntry>,
    callees: Vec<String>,
}

#[derive(Deserialize)]
struct ParamEntry {
    name: String,
    dtype: Option<String>,
    dims: Option<Vec<DimEntry>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum DimEntry {
    Size(u64),
    Named(String),
    Any,
}

/// The signature that a model's loader describes. The error is a sentence.
pub fn parse_interface(json: &str) -> Result<Signature, String> {
    let Entry { name, doc, params, results, callees } =
        serde_json::from_str(json).map_err(|error| error.to_string())?;
    if !is_name(&name) {
        return Err(format!("{name:?} cannot name a function"));
    }
    if params.len().max(results.len()).max(callees.len()) > MAX_ITEMS {
        return Err(format!(
            "it has more than {MAX_ITEMS} inputs, outputs or custom operators; split it"
        ));
    }
    let mut seen = HashSet::new();
    for name in params.iter().map(|param| &param.name).chain(&callees) {
        check_length(name)?;
        if !seen.insert(name) {
            return Err(format!("the name `{name}` is used twice"));
        }
    }
    let resolve = |entries: Vec<ParamEntry>| -> Result<Vec<Param>, String> {
        entries.into_iter().map(ParamEntry::resolve).collect()
    };
    let (params, results) = (resolve(params)?, resolve(results)?);
    Ok(Signature { name, doc, params, attrs: Vec::new(), results, callees, init: None })
}

fn check_length(name: &str) -> Result<(), String> {
    if (1..=MAX_NAME).contains(&name.len()) {
        return Ok(());
    }
    Err(format!("a name has from 1 to {MAX_NAME} bytes, unlike `{name:.100}`; rename it"))
}

impl ParamEntry {
    fn resolve(self) -> Result<Param, String> {
        let Self { name, dtype, dims } = self;
        check_length(&name)?;
        let exact = |dtype: String| {
            let known = DType::from_name(&dtype).map(DTypePattern::Exact);
            known.ok_or_else(|| format!("`{name}` has the unknown dtype `{dtype:.100}`"))
        };
        let dtype = dtype.map_or(Ok(DTypePattern::Any), exact)?;
        let dim = |entry| match entry {
            DimEntry::Size(size) => Ok(Dim::Size(size)),
            DimEntry::Named(symbol) => check_length(&symbol).map(|()| Dim::Named(symbol)),
            DimEntry::Any => Ok(Dim::Any),
        };
        let shape = match dims {
            None => ShapePattern::any(),
            Some(dims) if dims.len() > MAX_RANK => {
                return Err(format!("`{name}` has more than {MAX_RANK} dimensions"));
            }
            Some(dims) => ShapePattern::of(dims.into_iter().map(dim).collect::<Result<_, _>>()?),
        };
        let (kind, optional, list, device) = (ParamKind::Tensor, false, false, None);
        Ok(Param { name, kind, dtype, shape, optional, list, device })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(params: &str) -> Result<String, String> {
        let rest = r#""name":"f","doc":"","results":[{"name":"y:0"}],"callees":["a.Op"]"#;
        parse_interface(&format!(r#"{{"params":[{params}],{rest}}}"#)).map(|f| f.to_string())
    }

    #[test]
    fn names_may_hold_any_character() {
        let signature = parse(r#"{"name":"in/put.1","dtype":"f32","dims":["a+b, c",3,null]}"#);
        assert_eq!(signature.unwrap(), "f(in/put.1: f32[a+b, c, 3, _]) -> y:0: any");
    }

    #[test]
    fn mistakes_are_named() {
        let deep = format!(r#"{{"name":"x","dims":{:?}}}"#, [1; 65]);
        let many = [r#"{"name":"x"}"#; 1025].join(",");
        for (params, cause) in [
            (r#"{"name":""}"#, "from 1 to 1024 bytes"),
            (r#"{"name":"x"},{"name":"x"}"#, "`x` is used twice"),
            (r#"{"name":"a.Op"}"#, "`a.Op` is used twice"),
            (r#"{"name":"x","dtype":"float"}"#, "unknown dtype"),
            (&deep, "more than 64 dimensions"),
            (&many, "more than 1024 inputs"),
        ] {
            let error = parse(params).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
