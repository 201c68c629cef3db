//! The built-in operators in the sandbox, against ONNX's definitions and its reference evaluator.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::{env, fs};

use serde_json::{Value as Json, json};
use tensorpen::signature::{DTypePattern, Param, Signature};
use tensorpen::{
    AttrType, AttrValue, Context, DType, ErrorKind, Limits, Module, Tensor, bf16, f16, read_tensors,
};
use tensorpen_tests::{Run, builtin_dir, cache_dir, reference, repo_root, scratch};

fn open(threads: usize) -> (Context, Module) {
    open_with(threads, Limits::default())
}

fn open_with(threads: usize, limits: Limits) -> (Context, Module) {
    let builder = Context::builder().threads(threads).limits(limits);
    let context = builder.cache_dir(cache_dir()).build().unwrap();
    let module = context.register_file(builtin_dir().join("ops.wasm")).unwrap();
    (context, module)
}

fn ask_reference(arguments: &[&str]) -> Vec<Json> {
    serde_json::from_str(&reference("ops.py").args(arguments).succeeds().stdout).unwrap()
}

fn dtypes(param: &Param) -> impl Iterator<Item = DType> {
    DType::ALL.iter().copied().filter(|&dtype| param.dtype.admits(dtype))
}

fn attribute(ty: AttrType, json: &Json) -> AttrValue {
    let items = json.as_array().into_iter().flatten();
    match ty {
        AttrType::Int => json.as_i64().unwrap().into(),
        AttrType::Float => json.as_f64().unwrap().into(),
        AttrType::String => json.as_str().unwrap().into(),
        AttrType::Ints => Vec::from_iter(items.map(|item| item.as_i64().unwrap())).into(),
        AttrType::Floats => Vec::from_iter(items.map(|item| item.as_f64().unwrap())).into(),
        _ => Vec::from_iter(items.map(|item| item.as_str().unwrap().to_owned())).into(),
    }
}

/// What `ops.py` prints for a command that saves tensors, and those.
fn ask_for_cases(command: &str, argument: &str) -> (Vec<Json>, HashMap<String, Tensor>) {
    let folder = scratch();
    let file = folder.path().join("tensors.safetensors");
    let cases = ask_reference(&[command, file.to_str().unwrap(), argument]);
    (cases, read_tensors(&file).unwrap().into_iter().collect())
}

struct Case<'a> {
    json: &'a Json,
    tensors: &'a HashMap<String, Tensor>,
}

impl Case<'_> {
    fn op(&self) -> &str {
        self.json["op"].as_str().unwrap()
    }

    fn tensors(&self, field: &str) -> impl Iterator<Item = Option<&Tensor>> {
        let keys = self.json[field].as_array().unwrap().iter();
        keys.map(|key| key.as_str().map(|key| &self.tensors[key]))
    }

    /// Each input that is given, with its parameter.
    fn inputs<'s>(&self, signature: &'s Signature) -> Vec<(&'s Param, &Tensor)> {
        let params = signature.params.iter().chain(signature.params.last().into_iter().cycle());
        params.zip(self.tensors("inputs")).filter_map(|(param, x)| Some((param, x?))).collect()
    }

    /// With `give`, the call gets the only handle of a copy of each input, and may write over it.
    fn run(
        &self,
        (context, module): &(Context, Module),
        give: bool,
    ) -> tensorpen::Result<Vec<Tensor>> {
        let function = module.function(self.op())?;
        let mut call = function.call();
        for (param, x) in self.inputs(function.signature()) {
            let x = if give {
                Tensor::from_bytes(x.dtype(), x.shape(), x.as_bytes())?
            } else {
                x.clone()
            };
            call = call.named(&param.name, context.tensor(x)?);
        }
        for (name, value) in self.json["attrs"].as_object().unwrap() {
            let attr = function.signature().attrs.iter().find(|attr| attr.name == *name).unwrap();
            call = call.attr(name, attribute(attr.ty, value));
        }
        call.run()?.into_vec()?.iter().map(|handle| handle.fetch()).collect()
    }

    fn check(&self, alone: &(Context, Module), threaded: &(Context, Module)) -> Result<(), String> {
        let results = match (self.run(alone, true), self.json["error"].as_str()) {
            (Ok(results), None) => results,
            (Ok(_), Some(_)) => return Err("it was not refused".to_owned()),
            (Err(error), Some(cause))
                if error.kind() == ErrorKind::Rejected && error.message().contains(cause) =>
            {
                return Ok(());
            }
            (Err(error), _) => return Err(error.to_string()),
        };
        let expected: Vec<_> = self.tensors("results").flatten().collect();
        if results.len() != expected.len() {
            return Err(format!("{} results, not {}", results.len(), expected.len()));
        }
        for (got, expected) in results.iter().zip(expected) {
            compare(got, expected, self.json["scale"].as_f64())?;
        }
        // The second run finds large inputs as the first has left them in the sandbox.
        for give in [false, false, true] {
            let again = self.run(threaded, give).map_err(|error| error.to_string())?;
            if !again.iter().map(Tensor::as_bytes).eq(results.iter().map(Tensor::as_bytes)) {
                return Err("the bits differ on several threads".to_owned());
            }
        }
        Ok(())
    }

    fn describe(&self) -> String {
        let inputs =
            self.tensors("inputs").flatten().map(|x| format!("{}{:?}", x.dtype(), x.shape()));
        format!("{}({}) {}", self.op(), Vec::from_iter(inputs).join(", "), self.json["attrs"])
    }
}

/// The elements of a float tensor, the relative error that they may have, and their least normal.
fn floats(tensor: &Tensor) -> Option<(Vec<f64>, f64, f64)> {
    fn widened<T: tensorpen::Element + Into<f64>>(tensor: &Tensor) -> Vec<f64> {
        tensor.as_slice::<T>().unwrap().iter().map(|&value| value.into()).collect()
    }
    Some(match tensor.dtype() {
        DType::F16 => (widened::<f16>(tensor), 1e-3, 6e-8),
        DType::BF16 => (widened::<bf16>(tensor), 8e-3, 1e-38),
        DType::F32 => (widened::<f32>(tensor), 2e-6, 1e-38),
        DType::F64 => (widened::<f64>(tensor), 1e-13, 1e-308),
        _ => return None,
    })
}

fn compare(got: &Tensor, expected: &Tensor, scale: Option<f64>) -> Result<(), String> {
    let [got_type, expected_type] = [got, expected].map(|x| (x.dtype(), x.shape()));
    if got_type != expected_type {
        return Err(format!("the result is {got_type:?}, not {expected_type:?}"));
    }
    let Some(((got, tolerance, tiny), (expected, ..))) = floats(got).zip(floats(expected)) else {
        let [got, expected] = [got, expected].map(|x| x.as_bytes().chunks(x.dtype().size()));
        return match got.zip(expected).enumerate().find(|(_, (got, expected))| got != expected) {
            Some((at, (got, expected))) => {
                Err(format!("element {at} is {got:?}, not {expected:?}"))
            }
            None => Ok(()),
        };
    };
    for (at, (got, expected)) in got.into_iter().zip(expected).enumerate() {
        let allowed = scale.map_or(0.0, |scale| tolerance * (expected.abs() + scale) + tiny);
        let close = expected.is_finite() && (got - expected).abs() <= allowed;
        if !(close || got == expected || (got.is_nan() && expected.is_nan())) {
            return Err(format!("element {at} is {got:e}, not {expected:e}"));
        }
    }
    Ok(())
}

#[test]
fn every_operator_matches_the_reference_in_every_dtype() {
    let (alone, threaded) = (open(1), open(3));
    let admitted = |param: &Param| {
        let variable = match &param.dtype {
            DTypePattern::Variable { name, .. } => Some(name),
            _ => None,
        };
        json!([variable, Vec::from_iter(dtypes(param).map(DType::name))])
    };
    let signatures = alone
        .1
        .signatures()
        .map(|signature| (&signature.name, Json::from_iter(signature.params.iter().map(admitted))));
    let (cases, tensors) = &ask_for_cases("cases", &Json::from_iter(signatures).to_string());

    let mut untested = HashSet::new();
    for signature in alone.1.signatures() {
        for param in &signature.params {
            untested.extend(dtypes(param).map(|dtype| (&*signature.name, &*param.name, dtype)));
        }
    }
    let mut faults = Vec::new();
    for json in cases {
        let case = Case { json, tensors };
        if let Err(fault) = case.check(&alone, &threaded) {
            faults.push(format!("{}: {fault}", case.describe()));
        }
        let signature = alone.1.signatures().find(|signature| signature.name == case.op()).unwrap();
        for (param, x) in case.inputs(signature).into_iter().filter(|_| json["error"].is_null()) {
            untested.remove(&(&*signature.name, &*param.name, x.dtype()));
        }
    }
    assert!(faults.is_empty(), "{} of {} cases:\n{}", faults.len(), cases.len(), faults.join("\n"));
    assert!(untested.is_empty(), "tests/reference has no case for {untested:?}");
}

/// Sizes, indices and attributes at their extremes, where `usize` has 32 bits.
#[test]
fn spoilt_arguments_give_a_result_or_a_refusal() {
    let (cases, tensors) = &ask_for_cases("spoilt", "60");
    let mut limits = Limits::default();
    limits.set("memory", "16MiB").unwrap();
    limits.set("cpu_time", "5s").unwrap();
    let sandbox = open_with(1, limits);
    let (mut faults, mut unreached) = (Vec::new(), BTreeSet::new());
    unreached.extend(sandbox.1.signatures().map(|signature| signature.name.as_str()));
    for case in cases.iter().map(|json| Case { json, tensors }) {
        let Err(error) = case.run(&sandbox, true) else {
            unreached.remove(case.op());
            continue;
        };
        let too_large =
            error.kind() == ErrorKind::LimitExceeded && error.message().contains("memory");
        if error.kind() != ErrorKind::Rejected && !too_large {
            faults.push(format!("{}: {error}", case.describe()));
        }
    }
    assert!(faults.is_empty(), "{} of {} cases:\n{}", faults.len(), cases.len(), faults.join("\n"));
    assert!(unreached.is_empty(), "no spoilt case gets past the checks of {unreached:?}");
}

#[test]
fn signatures_are_those_of_onnx() {
    let (_context, module) = open(1);
    let mut arguments = vec!["schemas"];
    arguments.extend(module.signatures().map(|signature| signature.name.as_str()));
    let schemas = ask_reference(&arguments);
    assert_eq!(schemas.len(), module.signatures().count());
    for (signature, schema) in module.signatures().zip(schemas) {
        for (params, field) in [(&signature.params, "inputs"), (&signature.results, "outputs")] {
            let wanted = schema[field].as_array().unwrap();
            assert_eq!(params.len(), wanted.len(), "{signature}");
            for (param, wanted) in params.iter().zip(wanted) {
                assert_eq!(wanted["name"], param.name, "{signature}");
                assert_eq!(wanted["option"] == "Variadic", param.list, "{signature}");
                if field == "inputs" {
                    assert_eq!(wanted["option"] == "Optional", param.optional, "{signature}");
                    let admitted: Vec<Json> =
                        dtypes(param).map(|dtype| dtype.name().into()).collect();
                    let mut wanted = wanted["dtypes"].as_array().unwrap().iter();
                    assert!(wanted.all(|dtype| admitted.contains(dtype)), "{signature}");
                }
            }
        }
        let attrs = signature.attrs.iter().map(|attr| {
            let default = match &attr.default {
                Some(AttrValue::Int(int)) => json!(int),
                Some(AttrValue::Float(float)) => json!(f64::from(*float as f32)),
                Some(AttrValue::String(text)) => json!(text),
                Some(AttrValue::Ints(ints)) => json!(ints),
                Some(AttrValue::Strings(texts)) => json!(texts),
                other => json!(other.as_ref().map(AttrValue::to_string)),
            };
            let required = attr.default.is_none() && !attr.optional;
            (&attr.name, json!({"type": attr.ty.name(), "default": default, "required": required}))
        });
        assert_eq!(Json::from_iter(attrs), schema["attrs"], "{signature}");
    }
}

/// The word that the manual uses for the dtypes of a variable.
fn class(among: &[DType]) -> String {
    match among.len() {
        13 => "any".to_owned(),
        12 => "number".to_owned(),
        8 if among.contains(&DType::F32) => "signed".to_owned(),
        8 => "integer".to_owned(),
        4 => "float".to_owned(),
        _ => Vec::from_iter(among.iter().map(|dtype| dtype.name())).join(" or "),
    }
}

fn row(signature: &Signature) -> String {
    fn code(items: &[impl ToString]) -> String {
        Vec::from_iter(items.iter().map(|item| format!("`{}`", item.to_string()))).join(", ")
    }
    let mut variables = BTreeSet::new();
    for param in signature.params.iter().chain(&signature.results) {
        if let DTypePattern::Variable { name, among, .. } = &param.dtype {
            variables.insert(format!("`{name}`: {}", class(among)));
        }
    }
    let Signature { name, doc, params, attrs, results, .. } = signature;
    let cells = [code(params), code(attrs), code(results), Vec::from_iter(variables).join(", ")];
    format!("| `{name}` | {doc} | {} |\n", cells.join(" | "))
}

#[test]
fn the_manual_lists_the_operators() {
    const HEAD: &str = "| Operator | Meaning | Inputs | Attributes | Results | Dtypes |\n|---|---|---|---|---|---|\n";
    let path = repo_root().join("docs/operators.md");
    let manual = fs::read_to_string(&path).unwrap();
    let (text, _) = manual.split_once(HEAD).expect("the manual ends with the table");
    let rows: String = open(1).1.signatures().map(row).collect();
    let current = format!("{text}{HEAD}{rows}");
    if env::var_os("TENSORPEN_UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(manual == current, "docs/operators.md is stale: run this with TENSORPEN_UPDATE_DOCS=1");
}
