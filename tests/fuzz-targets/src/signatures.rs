//! A signature section, or a model's signature: read, written again, and called with what fits.

use std::{collections::BTreeSet, sync::LazyLock};

use serde_json::{Value, json};
use tensorpen::{
    AttrValue, Context, DeviceName,
    ErrorKind::*,
    Function,
    signature::{Access, Attr, DTypePattern, Param, ParamKind, Signature},
};
use tensorpen_abi::signature::parse_section;

use crate::{
    manifests,
    rig::{ENDINGS, Rig, accepted, assert_printable, fitting, run, settings},
};

static RIG: LazyLock<Rig> = LazyLock::new(|| Rig::new(settings()));

const SEEDS: [&str; 4] = [
    r#"{"abi":1,"name":"f","doc":"é\u001b","dtypes":{"T":["f32","bf16"]},"required":["doc"],
"params":[{"name":"x","dtype":"T","shape":"[batch..., n, 3, _]"},{"name":"y","dtype":"T","shape":"[n]"},
{"name":"z","dtype":"any","shape":"*","list":true},{"name":"t","kind":"text","optional":true}]}"#,
    r#"{"abi":1,"name":"f","attrs":[{"name":"a","type":"int","default":-1},{"name":"b","type":"float","default":"nan"},
{"name":"c","type":"bool","optional":true},{"name":"d","type":"string","default":"s"},{"name":"e","type":"ints","default":[1]},
{"name":"g","type":"floats","default":[1e9,"-inf"]},{"name":"h","type":"bools","default":[true]},{"name":"i","type":"strings","default":[""]}]}"#,
    r#"{"abi":1,"name":"f","init":"i","callees":["g"],"params":[{"name":"v","kind":"variable","access":"mut","dtype":"i64","shape":"[]"},
{"name":"w","kind":"variable","access":"accumulate","shape":"[_...]"}]}
{"abi":1,"name":"i","role":"init","params":[{"name":"b","kind":"bytes","shape":"[4]"}]}"#,
    r#"{"abi":1,"name":"f","results":[{"name":"y","dtype":"U","shape":"[..., m]","device":"CPU:1"}]}
{"abi":1,"name":"g","role":"function","results":[{"name":"r","list":true,"device":"/job:localhost/task:0/device:CPU:*"}]}"#,
];

pub fn seeds() -> Vec<Vec<u8>> {
    let joined = [SEEDS[2], r#"{"abi":1,"name":"g"}"#].join("\0");
    SEEDS.into_iter().chain([&joined, manifests::INTERFACES[0]]).map(Vec::from).collect()
}

pub fn check(input: &[u8]) -> bool {
    let is_accepted = check_section(&RIG.context, input) | check_interface(&RIG.context, input);
    RIG.assert_unharmed();
    is_accepted
}

fn check_section(context: &Context, section: &[u8]) -> bool {
    let signatures = parse_section(section).unwrap_or_default();
    let inits = signatures.iter().filter_map(|signature| signature.init.as_deref());
    let entries: BTreeSet<_> = (signatures.iter().map(|function| write(function, "function")))
        .chain(inits.clone().map(|init| write(init, "init")))
        .collect();
    let again = parse_section(String::from_iter(entries).as_bytes()).unwrap();
    // As text, since a default may be NaN.
    assert_eq!(format!("{again:?}"), format!("{signatures:?}"));

    let names = signatures.iter().chain(inits).map(|entry| entry.name.as_str()).collect();
    let module = accepted(context.register(module(section, names)), &[InvalidModule]);
    // Only the host reads the fields of a device's name.
    let results = signatures.iter().flat_map(|signature| &signature.results);
    let mut devices = results.filter_map(|result| result.device.as_deref());
    let is_unusable = |name: &str| DeviceName::parse_request(name).is_err();
    assert_eq!(module.is_some(), !signatures.is_empty() && !devices.any(is_unusable));
    let Some(module) = module else { return false };
    for signature in &signatures {
        assert_printable(&signature.to_string());
        call(context, module.function(&signature.name).unwrap());
    }
    context.remove(&module).unwrap();
    true
}

fn check_interface(context: &Context, json: &[u8]) -> bool {
    let (Ok(json), true) = (str::from_utf8(json), json.starts_with(b"{\"name")) else {
        return false;
    };
    let module = context.register(&manifests::MODULES[0]).unwrap();
    let model = module.function("model").unwrap().bind("_interface", AttrValue::from(json));
    let model = accepted(model, &[InvalidModule]).map(|model| call(context, model));
    context.remove(&module).unwrap();
    model.is_some()
}

/// A module whose entries do nothing. It is put together by hand, which is quicker than from text.
fn module(section: &[u8], names: BTreeSet<&str>) -> Vec<u8> {
    fn number(value: usize) -> Vec<u8> {
        (0..4).map(|at| (value >> (7 * at)) as u8 & 0x7f | u8::from(at < 3) << 7).collect()
    }
    let sized = |bytes: &[u8]| [&number(bytes.len()), bytes].concat();
    let export = |name: &&str| [sized(format!("tensorpen:{name}").as_bytes()), vec![0, 0]].concat();
    let functions = names.iter().flat_map(export).collect();
    let exports = [number(names.len() + 1), sized(b"memory"), vec![2, 0], functions].concat();
    let types_functions_and_memory =
        b"\0asm\x01\0\0\0\x01\x05\x01\x60\0\x01\x7f\x03\x02\x01\0\x05\x03\x01\0\0";
    let code = b"\x0a\x06\x01\x04\0\x41\0\x0b";
    let custom = sized(&[&sized(b"tensorpen"), section].concat());
    [&types_functions_and_memory[..], &[7], &sized(&exports), code, &[0], &custom].concat()
}

/// What fits a signature by its declaration must be taken.
fn call(context: &Context, mut function: Function) {
    let signature = function.signature().clone();
    for param in signature.init.iter().flat_map(|init| &init.params) {
        let bound = fitting(param).map(|tensor| function.bind(&param.name, tensor));
        function = bound.and_then(|it| accepted(it, &[InvalidArgument])).unwrap_or(function);
    }
    let mut call = function.call();
    for param in &signature.params {
        let Some(tensor) = fitting(param) else { return };
        call = match param.kind {
            ParamKind::Variable(_) => call.named(&param.name, context.variable(tensor).unwrap()),
            _ => call.named(&param.name, tensor),
        };
    }
    let is_complete = signature.init.is_none()
        && signature.callees.is_empty()
        && signature.attrs.iter().all(|attr| attr.optional || attr.default.is_some())
        && signature.results.iter().all(|result| result.device.is_none());
    let lacks_results = [Misuse, LimitExceeded, DeadlineExceeded];
    accepted(run(call), if is_complete { &lacks_results } else { ENDINGS });
}

fn write(signature: &Signature, role: &str) -> String {
    let Signature { name, doc, params, attrs, results, callees, init, .. } = signature;
    let mut dtypes = json!({});
    let mut param = |param: &Param| {
        if let DTypePattern::Variable { name, among, .. } = &param.dtype {
            dtypes[name] = among.iter().map(|dtype| dtype.name()).collect();
        }
        let (kind, access) = match param.kind {
            ParamKind::Bytes => ("bytes", None),
            ParamKind::Text => ("text", None),
            ParamKind::Variable(Access::Mut) => ("variable", Some("mut")),
            ParamKind::Variable(Access::Accumulate) => ("variable", Some("accumulate")),
            ParamKind::Variable(_) => ("variable", None),
            _ => ("tensor", None),
        };
        let Param { name, dtype, shape, optional, list, device, .. } = param;
        json!({"name": name, "kind": kind, "access": access, "dtype": dtype.to_string(),
            "shape": shape.to_string(), "optional": optional, "list": list, "device": device})
    };
    let [params, results]: [Value; 2] =
        [params, results].map(|all| all.iter().map(&mut param).collect());
    let attr = |Attr { name, ty, default, optional, .. }: &Attr| {
        let default = default.as_ref().map(value);
        json!({"name": name, "type": ty.name(), "default": default, "optional": optional})
    };
    json!({"abi": 1, "name": name, "doc": doc, "role": role, "params": params, "results": results,
        "attrs": Value::from_iter(attrs.iter().map(attr)), "dtypes": dtypes, "callees": callees,
        "init": init.as_ref().map(|init| &init.name)})
    .to_string()
}

fn value(value: &AttrValue) -> Value {
    let float =
        |float: &f64| if float.is_finite() { json!(float) } else { json!(float.to_string()) };
    match value {
        AttrValue::Int(int) => json!(int),
        AttrValue::Float(value) => float(value),
        AttrValue::Bool(flag) => json!(flag),
        AttrValue::String(text) => json!(text),
        AttrValue::Ints(ints) => json!(ints),
        AttrValue::Floats(floats) => floats.iter().map(float).collect(),
        AttrValue::Bools(flags) => json!(flags),
        AttrValue::Strings(texts) => json!(texts),
        other => panic!("{other} is of a type that this target does not know"),
    }
}
