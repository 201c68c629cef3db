//! Reads the signature section: JSON objects, one after another.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Access, Attr, DTypePattern, MAX_NAME, Param, ParamKind, ShapePattern, Signature,
    check_device_name, is_name,
};
use crate::{AttrType, AttrValue, DType, VERSION};

/// Bounds what matching a call against a signature can cost.
const MAX_ITEMS: usize = 1024;

const ENTRY_FIELDS: &[&str] =
    &["abi", "name", "doc", "role", "params", "attrs", "results", "dtypes", "callees", "init"];
const PARAM_FIELDS: &[&str] =
    &["name", "kind", "access", "dtype", "shape", "optional", "list", "device"];
const ATTR_FIELDS: &[&str] = &["name", "type", "default", "optional"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    name: String,
    doc: String,
    role: Option<String>,
    params: Vec<ParamEntry>,
    attrs: Vec<AttrEntry>,
    results: Vec<ParamEntry>,
    dtypes: BTreeMap<String, Vec<String>>,
    callees: Vec<String>,
    init: Option<String>,
    required: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ParamEntry {
    name: String,
    kind: Option<String>,
    access: Option<String>,
    dtype: Option<String>,
    shape: Option<String>,
    optional: bool,
    list: bool,
    device: Option<String>,
    required: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AttrEntry {
    name: String,
    r#type: String,
    default: Option<Value>,
    optional: bool,
    required: Vec<String>,
}

/// The functions that a signature section declares, sorted by name. The error is a sentence.
pub fn parse_section(section: &[u8]) -> Result<Vec<Signature>, String> {
    let mut functions = Vec::new();
    let mut inits = HashMap::new();
    let mut names = HashSet::new();
    // C compilers end each string with a NUL.
    let pieces = section.split(|&byte| byte == 0);
    for value in pieces.flat_map(|piece| serde_json::Deserializer::from_slice(piece).into_iter()) {
        let mut entry = read_entry(value.map_err(|error| format!("it is not JSON: {error}"))?)?;
        let (name, role, init) = (entry.name.clone(), entry.role.take(), entry.init.take());
        let signature = entry.resolve().map_err(|error| format!("function {name:?}: {error}"))?;
        if !names.insert(name.clone()) {
            return Err(format!("two functions are named `{name}`"));
        }
        match role.as_deref() {
            None | Some("function") => functions.push((signature, init)),
            Some("init") if init.is_some() => {
                return Err(format!("init `{name}` cannot have an init"));
            }
            Some("init") => drop(inits.insert(name, Arc::new(signature))),
            Some(role) => return Err(unknown("role", role)),
        }
        if names.len() > MAX_ITEMS {
            return Err(format!("a module has at most {MAX_ITEMS} functions; split it"));
        }
    }
    functions.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    functions.into_iter().map(|(function, init)| attach_init(function, init, &inits)).collect()
}

/// The version comes first, since a later one may give the fields other types.
fn read_entry(value: Value) -> Result<Entry, String> {
    match value.get("abi").and_then(Value::as_u64) {
        Some(version) if version == u64::from(VERSION) => {
            Entry::deserialize(value).map_err(|error| error.to_string())
        }
        Some(version) => Err(format!(
            "it is for ABI version {version}, and this tensorpen knows version {VERSION}: \
             upgrade tensorpen, or build with an older SDK"
        )),
        None => Err("an entry lacks its `abi` version".to_owned()),
    }
}

fn attach_init(
    mut function: Signature,
    init: Option<String>,
    inits: &HashMap<String, Arc<Signature>>,
) -> Result<Signature, String> {
    let Some(name) = init else { return Ok(function) };
    let Some(init) = inits.get(&name) else {
        return Err(format!("function `{}` names {name:?}, which is no init", function.name));
    };
    let takes_variable = init.params.iter().any(|p| matches!(p.kind, ParamKind::Variable(_)));
    if takes_variable || !init.results.is_empty() || !init.callees.is_empty() {
        return Err(format!("init `{name}` cannot have variables, results or callees"));
    }
    function.init = Some(init.clone());
    Ok(function)
}

impl Entry {
    fn resolve(self) -> Result<Signature, String> {
        check_required(&self.required, ENTRY_FIELDS)?;
        check_names([&self.name])?;
        let params = self.params.iter().map(|param| &param.name);
        check_names(params.chain(self.attrs.iter().map(|attr| &attr.name)).chain(&self.callees))?;
        check_names(self.results.iter().map(|result| &result.name))?;

        let resolve_all = |entries: Vec<ParamEntry>| -> Result<Vec<Param>, String> {
            entries.into_iter().map(|entry| entry.resolve(&self.dtypes)).collect()
        };
        let results = resolve_all(self.results)?;
        if results.iter().any(|r| r.optional || matches!(r.kind, ParamKind::Variable(_))) {
            return Err("a result cannot be optional or a variable".to_owned());
        }
        if results.iter().rev().skip(1).any(|result| result.list) {
            return Err("only the last result can be a list".to_owned());
        }
        let params = resolve_all(self.params)?;
        if let Some(param) = params.iter().find(|param| param.device.is_some()) {
            return Err(format!("`{}` is a parameter, and only a result has a device", param.name));
        }
        Ok(Signature {
            params,
            attrs: self.attrs.into_iter().map(AttrEntry::resolve).collect::<Result<_, _>>()?,
            name: self.name,
            doc: self.doc,
            results,
            callees: self.callees,
            init: None,
        })
    }
}

impl ParamEntry {
    fn resolve(self, variables: &BTreeMap<String, Vec<String>>) -> Result<Param, String> {
        check_required(&self.required, PARAM_FIELDS)?;
        let kind = match self.kind.as_deref().unwrap_or("tensor") {
            "tensor" => ParamKind::Tensor,
            "bytes" => ParamKind::Bytes,
            "text" => ParamKind::Text,
            "variable" => ParamKind::Variable(match self.access.as_deref().unwrap_or("read") {
                "read" => Access::Read,
                "accumulate" => Access::Accumulate,
                "mut" => Access::Mut,
                access => return Err(unknown("access", access)),
            }),
            kind => return Err(unknown("kind", kind)),
        };
        if self.access.is_some() && !matches!(kind, ParamKind::Variable(_)) {
            return Err(format!("`{}` is no variable, so it has no access", self.name));
        }
        let (dtype, any_shape) = match kind {
            ParamKind::Bytes | ParamKind::Text
                if self.dtype.as_ref().is_some_and(|d| d != "u8") =>
            {
                return Err(format!("`{}` is bytes or text, so its dtype is u8", self.name));
            }
            ParamKind::Bytes | ParamKind::Text => (DTypePattern::Exact(DType::U8), "[_]"),
            _ => (dtype_pattern(self.dtype.as_deref(), variables)?, "*"),
        };
        let shape = self.shape.as_deref().filter(|&shape| shape != "*").unwrap_or(any_shape);
        let shape: ShapePattern = shape.parse()?;
        let is_vector = matches!(shape.dims(), [dim] if !dim.is_run());
        if matches!(kind, ParamKind::Bytes | ParamKind::Text) && !is_vector {
            return Err(format!("`{}` is bytes or text, so it has one dimension", self.name));
        }
        let Self { name, optional, list, device, .. } = self;
        device.as_deref().map_or(Ok(()), check_device_name)?;
        Ok(Param { name, kind, dtype, shape, optional, list, device })
    }
}

/// Whether it stands for a dtype that the arguments decide, as `T` does.
pub fn is_dtype_variable(name: &str) -> bool {
    is_name(name) && name.starts_with(char::is_uppercase)
}

fn dtype_pattern(
    name: Option<&str>,
    variables: &BTreeMap<String, Vec<String>>,
) -> Result<DTypePattern, String> {
    let dtype = |name: &str| DType::from_name(name).ok_or_else(|| unknown("dtype", name));
    match name {
        None | Some("any") => Ok(DTypePattern::Any),
        Some(name) if is_dtype_variable(name) => {
            let among = match variables.get(name) {
                None => DType::ALL.to_vec(),
                Some(names)
                    if !names.is_empty() && HashSet::<_>::from_iter(names).len() == names.len() =>
                {
                    names.iter().map(|name| dtype(name)).collect::<Result<_, _>>()?
                }
                Some(_) => return Err(format!("`{name}` must list its dtypes, each once")),
            };
            Ok(DTypePattern::Variable { name: name.to_owned(), among })
        }
        Some(name) => dtype(name).map(DTypePattern::Exact),
    }
}

impl AttrEntry {
    fn resolve(self) -> Result<Attr, String> {
        check_required(&self.required, ATTR_FIELDS)?;
        let Self { name, r#type, default, optional, .. } = self;
        let ty = AttrType::from_name(&r#type).ok_or_else(|| unknown("attribute type", &r#type))?;
        if optional && default.is_some() {
            return Err(format!("`{name}` has a default, so it cannot be optional"));
        }
        let mistyped = || format!("the default of `{name}` is not of type {ty}");
        let default = default.map(|json| attr_value(ty, &json).ok_or_else(mistyped)).transpose()?;
        Ok(Attr { name, ty, default, optional })
    }
}

fn attr_value(ty: AttrType, json: &Value) -> Option<AttrValue> {
    fn list<T>(json: &Value, item: fn(&Value) -> Option<T>) -> Option<Vec<T>> {
        json.as_array()?.iter().map(item).collect()
    }
    // JSON has no infinity or NaN, so they come as strings.
    fn float(json: &Value) -> Option<f64> {
        json.as_f64().or_else(|| json.as_str()?.parse().ok().filter(|f: &f64| !f.is_finite()))
    }
    fn string(json: &Value) -> Option<String> {
        json.as_str().map(str::to_owned)
    }
    Some(match ty {
        AttrType::Int => json.as_i64()?.into(),
        AttrType::Float => float(json)?.into(),
        AttrType::Bool => json.as_bool()?.into(),
        AttrType::String => string(json)?.into(),
        AttrType::Ints => list(json, Value::as_i64)?.into(),
        AttrType::Floats => list(json, float)?.into(),
        AttrType::Bools => list(json, Value::as_bool)?.into(),
        AttrType::Strings => list(json, string)?.into(),
    })
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = HashSet::new();
    for name in names {
        if name.len() > MAX_NAME {
            let len = name.len();
            return Err(format!("a name has {len} bytes, and may have {MAX_NAME}; shorten it"));
        }
        if !is_name(name) {
            return Err(format!("{name:?} is not a name: use letters, digits and `_`"));
        }
        if !seen.insert(name) {
            return Err(format!("the name `{name}` is used twice"));
        }
        if seen.len() > MAX_ITEMS {
            return Err(format!(
                "it has more than {MAX_ITEMS} parameters, attributes and callees, or results; use \
                 a list"
            ));
        }
    }
    Ok(())
}

fn check_required(required: &[String], known: &[&str]) -> Result<(), String> {
    match required.iter().find(|field| !known.contains(&field.as_str())) {
        Some(field) => Err(unknown("required field", field)),
        None => Ok(()),
    }
}

fn unknown(what: &str, name: &str) -> String {
    format!(
        "the {what} {name:?} is unknown; if the module was built with a newer SDK, upgrade tensorpen"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(fields: &str) -> Result<String, String> {
        let section = format!(r#"{{"abi":1,"name":"f",{fields}}}"#);
        Ok(parse_section(section.as_bytes())?[0].to_string())
    }

    #[test]
    fn the_whole_language_is_read() {
        let signature = parse(
            r#""params":[{"name":"x","dtype":"T","shape":"[..., n, 3, _]"},
                {"name":"more","list":true},{"name":"note","kind":"text","optional":true},
                {"name":"w","kind":"variable","access":"mut","dtype":"f32","shape":"[]"}],
               "attrs":[{"name":"top","type":"float","default":"inf"},
                {"name":"axes","type":"ints","optional":true}],
               "results":[{"name":"y","dtype":"T","shape":"[batch..., m]"}],
               "dtypes":{"T":["f32","f64"]}"#,
        );
        assert_eq!(
            signature.unwrap(),
            "f(x: T[..., n, 3, _], more: list of any, note?: text, w: mut variable f32[], \
             top: float = inf, axes?: ints) -> y: T[batch..., m] where T: f32 | f64"
        );
    }

    #[test]
    fn a_result_may_name_its_device() {
        for device in ["CPU:1", "/task:2", "/job:ps/replica:0/task:0/device:CPU:*", "/cpu:0"] {
            let results =
                format!(r#""results":[{{"name":"y","kind":"text","device":"{device}"}}]"#);
            assert_eq!(parse(&results).unwrap(), format!("f() -> y: text on {device}"));
        }
        for device in ["", "/", "CPU", "CPU:one", "job:ps/task:0", "/jobs:ps", r"/job:\u001b"] {
            let results = format!(r#""results":[{{"name":"y","device":"{device}"}}]"#);
            assert!(parse(&results).unwrap_err().contains("not a device name"), "{device}");
        }
    }

    #[test]
    fn unknown_fields_are_ignored_unless_required() {
        assert_eq!(parse(r#""later":1,"params":[{"name":"x","later":[]}]"#).unwrap(), "f(x: any)");
        for fields in [
            r#""later":1,"required":["later"]"#,
            r#""params":[{"name":"x","required":["later"]}]"#,
            r#""attrs":[{"name":"x","type":"int","required":["later"]}]"#,
        ] {
            assert!(parse(fields).unwrap_err().contains(r#""later" is unknown"#));
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (fields, cause) in [
            (r#""params":[{"name":"x"},{"name":"x"}]"#, "`x` is used twice"),
            (r#""params":[{"name":"a b"}]"#, "is not a name"),
            (r#""params":[{"name":"x","dtype":"float"}]"#, r#"dtype "float""#),
            (r#""params":[{"name":"x","shape":"[..., ...]"}]"#, "more than one"),
            (r#""params":[{"name":"x","shape":"[n,,m]"}]"#, "not a dimension"),
            (r#""params":[{"name":"x","shape":"[-1]"}]"#, "not a dimension"),
            (r#""params":[{"name":"x","kind":"text","shape":"[]"}]"#, "one dimension"),
            (r#""attrs":[{"name":"k","type":"int","default":1.5}]"#, "not of type int"),
            (r#""results":[{"name":"a","list":true},{"name":"b"}]"#, "only the last"),
            (r#""params":[{"name":"x","device":"CPU:0"}]"#, "only a result has a device"),
            (r#""init":"g""#, "no init"),
            (r#""role":"init","init":"g""#, "cannot have an init"),
            (r#""params":[{"name":"x","access":"mut"}]"#, "no access"),
            (r#""params":[{"name":"x","kind":"text","dtype":"f32"}]"#, "its dtype is u8"),
            (r#""attrs":[{"name":"k","type":"int","default":1,"optional":true}]"#, "a default"),
            (r#""params":[{"name":"x","dtype":"T"}],"dtypes":{"T":["u8","u8"]}"#, "each once"),
        ] {
            let error = parse(fields).unwrap_err();
            assert!(error.contains(cause), "{fields}: {error}");
        }
    }

    #[test]
    fn entries_follow_each_other_and_carry_a_version() {
        let section = b"{\"abi\":1,\"name\":\"b\"}\0{\"abi\":1,\"name\":\"a\"}\n";
        let names: Vec<_> = parse_section(section).unwrap().into_iter().map(|f| f.name).collect();
        assert_eq!(names, ["a", "b"]);
        let error = parse_section(br#"{"abi":2,"name":7}"#).unwrap_err();
        assert!(error.contains("ABI version 2"), "{error}");
    }
}
