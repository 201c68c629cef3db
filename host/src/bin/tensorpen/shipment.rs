//! How `inspect` shows what a worker would be sent for a function.

use std::io;

use bytesize::ByteSize;
use serde_json::{Value, json};
use tensorpen::{Function, Part};

/// Enough digits of a hash to tell the parts of one function apart. `--json` has them all.
const DIGITS: usize = 12;

pub fn print(out: &mut dyn io::Write, function: &Function) -> io::Result<()> {
    let short = |hash: &dyn ToString| hash.to_string()[..DIGITS].to_owned();
    writeln!(out, "\nhash: {}\nships:", function.hash())?;
    for part in function.parts() {
        let (kind, hash, what) = match &part {
            Part::Function { hash, name, module, is_entry, .. } => {
                let kind = if *is_entry { "entry" } else { "callee" };
                (kind, hash, format!("{name}, in module {}", short(module)))
            }
            Part::Module { hash, size, .. } => ("module", hash, ByteSize(*size).to_string()),
            Part::Tensor { hash, dtype, shape, size, .. } => {
                ("tensor", hash, format!("{dtype}{shape:?}, {}", ByteSize(*size)))
            }
            _ => continue,
        };
        writeln!(out, "  {kind:6}  {}  {what}", short(hash))?;
    }
    Ok(())
}

pub fn json(function: &Function) -> Value {
    let part = |part| match part {
        Part::Function { hash, name, module, is_entry, .. } => Some(json!({
            "kind": if is_entry { "entry" } else { "callee" },
            "hash": hash.to_string(),
            "name": *name,
            "module": module.to_string(),
        })),
        Part::Module { hash, size, .. } => {
            Some(json!({"kind": "module", "hash": hash.to_string(), "size": size}))
        }
        Part::Tensor { hash, dtype, shape, size, .. } => Some(json!({
            "kind": "tensor",
            "hash": hash.to_string(),
            "dtype": dtype.name(),
            "shape": shape,
            "size": size,
        })),
        _ => None,
    };
    function.parts().into_iter().filter_map(part).collect()
}
