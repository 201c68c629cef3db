//! The example functions, against NumPy, Pillow and scikit-learn's stored answers.

#[path = "sdk/support.rs"]
mod support;

use std::{collections::HashMap, path::PathBuf};

use serde_json::{Map, Value};
use support::{Finish, Loaded, builder, tensor, text, vector};
use tensorpen::{AttrValue, Call, DType, ErrorKind, Tensor, read_tensors};
use tensorpen_tests::{Run, reference, repo_root, scratch, tensorpen};

fn examples(devices: usize) -> Loaded {
    Loaded::new(builder().devices(devices), "tensorpen-examples")
}

fn data(file: &str) -> PathBuf {
    repo_root().join("functions/examples/data").join(file)
}

fn members(path: PathBuf) -> HashMap<String, Tensor> {
    read_tensors(path).unwrap().into_iter().collect()
}

struct Case {
    name: String,
    inputs: HashMap<String, Tensor>,
    attrs: Map<String, Value>,
    expected: HashMap<String, Tensor>,
}

fn cases(function: &str) -> Vec<Case> {
    let folder = scratch();
    let printed = reference("examples.py").arg(function).arg(folder.path()).succeeds().stdout;
    let cases: HashMap<String, Map<String, Value>> = serde_json::from_str(&printed).unwrap();
    assert!(!cases.is_empty());
    let read = |file: String| members(folder.path().join(file));
    let case = |(name, attrs)| {
        let (inputs, expected) =
            (read(format!("{name}.npz")), read(format!("{name}.expected.npz")));
        Case { name, inputs, attrs, expected }
    };
    cases.into_iter().map(case).collect()
}

impl Case {
    /// Integers must be equal, except pixels. Others may differ by `tolerance`.
    fn check(&self, call: Call, tolerance: f32) {
        let call = self.inputs.iter().fold(call, |call, (name, input)| call.named(name, input));
        let value = |json: &Value| {
            json.as_i64().map_or(AttrValue::from(json.as_f64().unwrap()), AttrValue::from)
        };
        let call = self.attrs.iter().fold(call, |call, (name, json)| call.attr(name, value(json)));
        let outputs = call.run().unwrap_or_else(|error| panic!("{}: {error}", self.name));
        for (name, expected) in &self.expected {
            let (got, case) = (outputs.named(name).unwrap().fetch().unwrap(), &self.name);
            assert_eq!((got.dtype(), got.shape()), (expected.dtype(), expected.shape()), "{case}");
            let numbers = |tensor: &Tensor| match tensor.dtype() {
                DType::U8 => tensor.as_bytes().iter().map(|&byte| f32::from(byte)).collect(),
                _ => tensor.as_slice::<f32>().unwrap().to_vec(),
            };
            if expected.dtype() == DType::I64 {
                assert_eq!(
                    got.as_slice::<i64>().unwrap(),
                    expected.as_slice::<i64>().unwrap(),
                    "{case}"
                );
                continue;
            }
            for (got, expected) in numbers(&got).into_iter().zip(numbers(expected)) {
                assert!(
                    (got - expected).abs() <= tolerance,
                    "{case}: {name} has {got}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn nearest_classifies_the_digits_as_scikit_learn_does() {
    let examples = examples(1);
    let digits = members(data("digits.npz"));
    let call = digits.iter().fold(examples.call("nearest"), |call, (name, x)| call.named(name, x));
    assert_eq!(call.one(), members(data("digits_expected.npz"))["predicted"]);
}

#[test]
fn many_threads_do_not_take_a_small_memory() {
    let examples = Loaded::new(builder().threads(64), "tensorpen-examples");
    let digits = members(data("digits.npz"));
    let call = digits.iter().fold(examples.call("nearest"), |call, (name, x)| call.named(name, x));
    let predicted = call.memory(16 << 20).run().unwrap().into_one().unwrap().fetch().unwrap();
    assert_eq!(predicted, members(data("digits_expected.npz"))["predicted"]);
}

#[test]
fn nearest_is_exact_at_any_scale() {
    let examples = examples(1);
    for case in cases("nearest") {
        case.check(examples.call("nearest").threads(1), 0.0);
        case.check(examples.call("nearest").threads(2), 0.0);
    }
}

#[test]
fn nearest_needs_no_memory_for_all_pairs() {
    // A bound for each pair would take 400 MB.
    let (examples, count) = (examples(1), 10_000);
    let mut places: Vec<i64> = (0..count as i64).collect();
    fastrand::Rng::with_seed(6).shuffle(&mut places);
    let points = tensor(&[count, 1], &places.iter().map(|&at| at as f32).collect::<Vec<_>>());
    let call = examples.call("nearest").arg(&points).arg(vector(&places)).arg(&points);
    assert_eq!(call.memory(16 << 20).one(), vector(&places));
}

#[test]
fn bad_arguments_are_explained() {
    let examples = examples(1);
    let (good, labels) = (tensor(&[2, 2], &[1f32; 4]), vector(&[0i64, 1]));
    let bad = |value: f32| tensor(&[2, 2], &[0.0, 0.0, value, 0.0]);
    let call = |name, train: &Tensor| examples.call(name).arg(train).arg(&labels);
    for (call, cause) in [
        (call("nearest", &good).arg(&good).attr("k", 0), "`k` is 0, but must be from 1 to 2"),
        (call("nearest", &good).arg(&good).attr("k", 3), "`k` is 3, but must be from 1 to 2"),
        (call("nearest", &good).arg(&good).attr("k", -1), "`k` is -1"),
        (call("nearest", &bad(f32::NAN)).arg(&good), "`train` has NaN in row 1, column 0"),
        (call("nearest", &good).arg(bad(f32::INFINITY)), "`queries` has inf in row 1"),
        (examples.call("kmeans").arg(tensor::<f32>(&[0, 2], &[])), "`train` has no rows"),
        (call("train", &good).attr("rate", 0.0), "`rate` is 0"),
        (examples.call("train").arg(&good).arg(vector(&[0i64, -1])), "the label -1"),
    ] {
        call.fails(ErrorKind::Rejected, cause);
    }
}

#[test]
fn score_matches_numpy() {
    let examples = examples(1);
    cases("score").iter().for_each(|case| case.check(examples.call("score"), 1e-4));
}

#[test]
fn kmeans_matches_numpy() {
    let examples = examples(1);
    cases("kmeans").iter().for_each(|case| case.check(examples.call("kmeans"), 1e-5));
}

#[test]
fn train_matches_numpy_on_any_number_of_devices() {
    let cases = cases("train");
    for examples in [1, 2, 3, 7].map(examples) {
        cases.iter().for_each(|case| case.check(examples.call("train"), 2e-5));
    }
}

#[test]
fn train_runs_from_the_command_line() {
    let folder = scratch();
    let output = folder.path().join("model.npz");
    let mut command = tensorpen();
    command.args(["run", "examples:train"]).arg(data("digits.npz")).args(["--devices", "3", "-o"]);
    command.arg(&output).succeeds();
    let (model, expected) = (members(output), members(data("digits_expected.npz")));
    let [predicted, truth] =
        [&model["predicted"], &expected["truth"]].map(|x| x.as_slice::<i64>().unwrap());
    let right = predicted.iter().zip(truth).filter(|(a, b)| a == b).count();
    assert!(right >= 450, "only {right} of 500 digits are right");
}

#[test]
fn a_jpeg_decodes_as_in_pillow() {
    let jpeg = Loaded::new(builder(), "tensorpen-example-jpeg");
    let cases = cases("decode_jpeg");
    // Decoders may round the transform and spread the colour samples differently.
    cases.iter().for_each(|case| case.check(jpeg.call("decode_jpeg"), 4.0));
    let photo = &cases[0].inputs["jpeg"];
    for file in [text("GIF89a"), text(""), vector(&photo.as_bytes()[..100])] {
        jpeg.call("decode_jpeg").arg(file).fails(ErrorKind::Rejected, "cannot be read as a JPEG");
    }
    jpeg.call("decode_jpeg").arg(photo).attr("width", 0).fails(ErrorKind::Rejected, "`width` is 0");
}
