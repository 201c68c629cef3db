use std::{
    fs::File,
    io::{self, Read},
};

use bytesize::ByteSize;
use serde_json::{Value, json};
use tensorpen::{
    Context, Function, Module, describe_tensors,
    internal::printable,
    signature::{Access, Attr, DTypePattern, Param, ParamKind, Signature},
};

use crate::{
    args::{Given, InspectArgs},
    console::{self, one_line},
    failure::{Failure, Result},
    inputs::Inputs,
    json, settings, shipment,
    target::Target,
};

pub fn inspect(args: &InspectArgs) -> Result<()> {
    let target = Target::parse(&args.file);
    let given = &args.given;
    let is_given = !(given.inputs.is_empty() && given.attrs.is_empty() && given.callees.is_empty());
    if !is_module(&target) {
        if is_given {
            return Err(Failure::usage(
                "`inspect` takes one tensor file, and nothing to bind to it",
            ));
        }
        return tensor_file(&target, args.json);
    }
    if target.is_model() {
        return model(&target, args);
    }
    let context = Context::builder().no_cache().build()?;
    let module = target.module(&context)?;
    let chosen = match target.name {
        None if is_given => Some(module.only_function()),
        name => name.map(|name| module.function(name)),
    };
    let chosen = chosen.map(|function| bound(&function?, given, &context)).transpose()?;
    chosen.iter().for_each(|function| note_empty_slots(function, &module, given));
    let signatures: Vec<&Signature> = match &chosen {
        Some(function) => vec![function.signature()],
        None => module.signatures().collect(),
    };
    if args.json {
        return json::print(&json!({
            "hash": module.hash().to_string(),
            "size": module.binary().len(),
            "imports": module.imports(),
            "functions": signatures.into_iter().map(signature_json).collect::<Value>(),
            "ships": chosen.as_ref().map(shipment::json),
        }));
    }
    console::to_stdout(|out| {
        if let Some(function) = &chosen {
            print_signature(out, function.signature())?;
            return shipment::print(out, function);
        }
        print_module(out, &module)?;
        signatures.iter().try_for_each(|one| writeln!(out).and_then(|()| print_signature(out, one)))
    })
}

/// Only its loader can read a model, so this runs code, unlike the rest of the command.
fn model(target: &Target, args: &InspectArgs) -> Result<()> {
    let context = settings::base()?.build()?;
    let function = bound(&target.function_with(&args.given, &context)?, &args.given, &context)?;
    if args.json {
        return json::print(&json!({
            "hash": function.hash().to_string(),
            "functions": [signature_json(function.signature())],
            "ships": shipment::json(&function),
        }));
    }
    console::to_stdout(|out| {
        print_signature(out, function.signature())?;
        shipment::print(out, &function)
    })
}

/// The function as `run` would bind it.
fn bound(function: &Function, given: &Given, context: &Context) -> Result<Function> {
    let mut inputs = Inputs::read(given, function.signature())?;
    let function = inputs.bind_to(function, given, context)?;
    let (tensors, attrs) = (inputs.tensors.iter(), inputs.attrs.iter());
    let mut rest: Vec<_> =
        tensors.map(|(name, _)| name).chain(attrs.map(|(name, _)| name)).collect();
    rest.dedup();
    if !rest.is_empty() {
        console::note(format_args!(
            "sent with each call, and not listed: {}",
            console::listed(rest)
        ));
    }
    Ok(function)
}

fn note_empty_slots(function: &Function, module: &Module, given: &Given) {
    for slot in &function.signature().callees {
        if module.function(slot).is_err() && given.callees.iter().all(|(bound, _)| bound != slot) {
            console::note(format_args!("`{slot}` is not bound; give `--bind {slot}=FUNCTION`"));
        }
    }
}

/// The content tells, as far as it can be looked at without using up a pipe.
fn is_module(target: &Target) -> bool {
    let mut head = Vec::new();
    if target.path.is_file() {
        File::open(target.path).and_then(|file| file.take(512).read_to_end(&mut head)).ok();
    }
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head).trim_ascii_start();
    let is_wat = !head.contains(&0) && (text.starts_with(b"(") || text.starts_with(b";;"));
    let is_named_so = ["wasm", "wat", "onnx"].iter().any(|ending| target.has_extension(ending));
    let is_crate = target.path.join("Cargo.toml").exists();
    target.builtin().is_some() || head.starts_with(b"\0asm") || is_wat || is_named_so || is_crate
}

fn tensor_file(&Target { path, name: member }: &Target, as_json: bool) -> Result<()> {
    let mut tensors = describe_tensors(path)?;
    if let Some(member) = member {
        let known = console::listed(tensors.iter().map(|(name, ..)| name));
        tensors.retain(|(name, ..)| name == member);
        if tensors.is_empty() {
            let message = format!("{} has no member `{member}`; it has: {known}", path.display());
            return Err(Failure::invalid(message));
        }
    }
    if as_json {
        let entries = tensors.iter().map(
            |(name, dtype, shape)| json!({"name": name, "dtype": dtype.name(), "shape": shape}),
        );
        return json::print(&json!({"tensors": entries.collect::<Value>()}));
    }
    if tensors.is_empty() {
        console::note(format_args!("{} holds no tensors", path.display()));
    }
    console::to_stdout(|out| {
        tensors.iter().try_for_each(|(name, dtype, shape)| {
            let colon = if name.is_empty() { "" } else { ": " };
            writeln!(out, "{}{colon}{dtype}{shape:?}", one_line(name))
        })
    })
}

fn print_module(out: &mut dyn io::Write, module: &Module) -> io::Result<()> {
    writeln!(out, "hash: {}\nsize: {}", module.hash(), ByteSize(module.binary().len() as u64))?;
    let mut imports: Vec<_> = module.imports().iter().collect();
    imports.sort();
    for group in imports.chunk_by(|a, b| a.0 == b.0) {
        let names: Vec<&str> = group.iter().map(|(_, name)| name.as_str()).collect();
        writeln!(out, "imports from {}: {}", one_line(&group[0].0), one_line(&names.join(", ")))?;
    }
    Ok(())
}

fn print_signature(out: &mut dyn io::Write, signature: &Signature) -> io::Result<()> {
    writeln!(out, "{}", one_line(&signature.to_string()))?;
    if let Some(init) = &signature.init {
        writeln!(out, "  init: {}", one_line(&init.to_string()))?;
    }
    if !signature.callees.is_empty() {
        writeln!(out, "  calls: {}", one_line(&signature.callees.join(", ")))?;
    }
    let doc = printable(&signature.doc);
    doc.lines().try_for_each(|line| writeln!(out, "{}", format!("    {line}").trim_end()))
}

fn signature_json(signature: &Signature) -> Value {
    let attr = |attr: &Attr| {
        json!({
            "name": attr.name,
            "type": attr.ty.name(),
            "default": attr.default.as_ref().map(json::attr),
            "optional": attr.optional,
        })
    };
    json!({
        "name": signature.name,
        "signature": signature.to_string(),
        "doc": signature.doc,
        "params": signature.params.iter().map(param_json).collect::<Value>(),
        "attrs": signature.attrs.iter().map(attr).collect::<Value>(),
        "results": signature.results.iter().map(param_json).collect::<Value>(),
        "callees": signature.callees,
        "init": signature.init.as_deref().map(signature_json),
    })
}

fn param_json(param: &Param) -> Value {
    let (kind, access) = match param.kind {
        ParamKind::Bytes => ("bytes", None),
        ParamKind::Text => ("text", None),
        ParamKind::Variable(Access::Read) => ("variable", Some("read")),
        ParamKind::Variable(Access::Accumulate) => ("variable", Some("accumulate")),
        ParamKind::Variable(_) => ("variable", Some("mut")),
        _ => ("tensor", None),
    };
    let among = match &param.dtype {
        DTypePattern::Variable { among, .. } => among.iter().map(|dtype| dtype.name()).collect(),
        _ => Value::Null,
    };
    json!({
        "name": param.name,
        "kind": kind,
        "access": access,
        "dtype": param.dtype.to_string(),
        "among": among,
        "shape": param.shape.to_string(),
        "optional": param.optional,
        "list": param.list,
        "device": param.device,
    })
}
