//! Writes an entry of the signature section.

use serde_json::{Value as Json, json};
use syn::ext::IdentExt;
use syn::{Attribute, Path, Result};
use tensorpen_abi::VERSION;
use tensorpen_abi::signature::{Access, ParamKind, parse_section};

use crate::attrs::Attr;
use crate::entry::{Entry, Role};
use crate::syntax::text;
use crate::types::{Count, Value};

pub fn to_json(entry: &Entry) -> Result<String> {
    let dtypes = entry.dtype_lists.iter().map(|(variable, dtypes)| {
        (variable.to_string(), dtypes.iter().map(|dtype| dtype.name()).collect::<Json>())
    });
    let mut json = without_blanks(json!({
        "abi": VERSION,
        "name": entry.name,
        "doc": doc(&entry.item.attrs),
        "role": (entry.role == Role::Init).then_some("init"),
        "params": entry.params.iter().map(value).collect::<Json>(),
        "attrs": entry.attrs.iter().map(attr).collect::<Json>(),
        "results": entry.results.iter().map(value).collect::<Json>(),
        "dtypes": dtypes.collect::<Json>(),
        "callees": entry.callees,
    }));
    // The host's own reader has the last word. It cannot see the init's entry from here.
    if let Err(error) = parse_section(json.to_string().as_bytes()) {
        bail!(&entry.item.sig.ident, "{error}");
    }
    if let Some(init) = &entry.init {
        json["init"] = init_name(init).into();
    }
    Ok(json.to_string())
}

pub fn init_name(path: &Path) -> String {
    path.segments.last().map(|last| last.ident.unraw().to_string()).unwrap_or_default()
}

fn value(value: &Value) -> Json {
    let (kind, access) = match value.kind {
        ParamKind::Bytes => (Some("bytes"), None),
        ParamKind::Text => (Some("text"), None),
        ParamKind::Variable(Access::Mut) => (Some("variable"), Some("mut")),
        ParamKind::Variable(Access::Accumulate) => (Some("variable"), Some("accumulate")),
        ParamKind::Variable(_) => (Some("variable"), None),
        _ => (None, None),
    };
    without_blanks(json!({
        "name": value.name,
        "kind": kind,
        "access": access,
        "dtype": value.dtype,
        "shape": value.shape,
        "device": value.device,
        "optional": value.count == Count::Optional,
        "list": value.count == Count::List,
    }))
}

fn attr(attr: &Attr) -> Json {
    let Attr { name, ty, optional, .. } = attr;
    let mut json = without_blanks(json!({"name": name, "type": ty.name(), "optional": optional}));
    if let Some(default) = &attr.default {
        json["default"] = default.clone();
    }
    json
}

/// Drops the fields that say what a reader assumes anyway.
fn without_blanks(mut object: Json) -> Json {
    let blanks = [json!(null), json!(false), json!(""), json!([]), json!({})];
    if let Json::Object(fields) = &mut object {
        fields.retain(|_, field| !blanks.contains(field));
    }
    object
}

fn doc(attrs: &[Attribute]) -> String {
    let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
    // What only the compiler can expand, such as `include_str!`, is left to rustdoc.
    let texts: Vec<String> =
        docs.filter_map(|doc| text(&doc.meta.require_name_value().ok()?.value).ok()).collect();
    let lines = texts.iter().flat_map(|text| text.split('\n'));
    let lines: Vec<&str> = lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().to_owned()
}
