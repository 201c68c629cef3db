//! A model's signature, in the JSON that the host reads.

use crate::{Description, Dim, Port};

/// The characters of a model's description that are kept.
const LONGEST_DOC: usize = 4096;

pub fn to_json(model: &Description) -> String {
    // Exporters often declare outputs' shapes wrongly, and the host would enforce them.
    let declared = |port: &Port| Some(format!("{}{}", port.name, list(port.shape.as_ref()?, show)));
    let declared: Vec<String> = model.outputs.iter().filter_map(declared).collect();
    let mut doc: String = model.doc.chars().take(LONGEST_DOC).collect();
    if !declared.is_empty() {
        doc += &format!("\nDeclared shapes, which are not checked: {}", declared.join(", "));
    }
    format!(
        r#"{{"name":"model","doc":{},"params":{},"results":{},"callees":{}}}"#,
        quote(doc.trim()),
        list(&model.inputs, |input| param(input, input.shape.as_deref())),
        list(&model.outputs, |output| param(output, None)),
        list(&model.custom, |operator| quote(&operator.to_string())),
    )
}

fn param(port: &Port, shape: Option<&[Dim]>) -> String {
    let dim = |dim: &Dim| match dim {
        Dim::Size(size) => size.to_string(),
        Dim::Symbol(name) => quote(name),
        Dim::Unknown => "null".to_owned(),
    };
    let dtype = port.dtype.map_or("null".to_owned(), |dtype| quote(dtype.name()));
    let dims = shape.map_or("null".to_owned(), |dims| list(dims, dim));
    format!(r#"{{"name":{},"dtype":{dtype},"dims":{dims}}}"#, quote(&port.name))
}

fn show(dim: &Dim) -> String {
    match dim {
        Dim::Size(size) => size.to_string(),
        Dim::Symbol(name) => name.clone(),
        Dim::Unknown => "_".to_owned(),
    }
}

fn list<T>(items: &[T], write: impl Fn(&T) -> String) -> String {
    format!("[{}]", items.iter().map(write).collect::<Vec<_>>().join(", "))
}

fn quote(text: &str) -> String {
    let escaped = |char: char| match char {
        '"' | '\\' | '\0'..='\x1f' => format!("\\u{:04x}", u32::from(char)),
        _ => char.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
