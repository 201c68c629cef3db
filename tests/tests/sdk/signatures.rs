use tensorpen::{DType, ErrorKind, Tensor, bf16, f16};

use crate::sdk;
use crate::support::{Finish, scalar, tensor, text, vector};

#[test]
fn signatures_say_what_the_rust_says() {
    let sdk = sdk();
    for expected in [
        "same(x: T[...]) -> result: T[...]",
        "add_pairs(x: T[batch..., 2]) -> result: T[batch...] where T: i8 | f16 | f64",
        "dtype_names(a: A, b?: B, more: list of B) -> result: text where B: u8 | bf16",
        "reverse_list(first?: i32[_], rest: list of i32[_]) -> (count: u64[], reversed: list of i32[_])",
        "strings(text: text, owned: text, bytes: bytes, tail?: bytes) -> (result0: text, result1: bytes)",
        "optionals(type: int, axes?: ints, mode?: string) -> result: text",
        "Nothing()",
        "Size(X: T, axis: int = -1) -> Y: i64 where T: f32 | bool",
        "peek(table: variable i32, rows: ints) -> (result0: i32, result1: i32)",
        "bump(table: accumulate variable i32, by: i32, rows?: ints)",
        "replace(table: mut variable i32, by: i32, fail: bool = false) -> result: i32",
    ] {
        let function = sdk.module.function(expected.split('(').next().unwrap()).unwrap();
        assert_eq!(function.signature().to_string(), expected);
    }
    let doc = |name| sdk.module.function(name).unwrap().signature().doc.clone();
    assert_eq!(doc("same"), "Gives back what it gets.\n\n  Indented, with \"quotes\".");
    assert_eq!(doc("Size"), "The operator Size.");
}

#[test]
fn every_dtype_and_rank_crosses_unchanged() {
    let (sdk, mut rng) = (sdk(), fastrand::Rng::with_seed(1));
    let shapes: [&[usize]; 8] =
        [&[], &[0], &[3, 0, 2], &[5], &[2; 6], &[2; 7], &[1; 64], &[3, 700_001]];
    for (&dtype, shape) in DType::ALL.iter().flat_map(|dtype| shapes.map(|shape| (dtype, shape))) {
        let mut bytes = vec![0; shape.iter().product::<usize>() * dtype.size()];
        rng.fill(&mut bytes);
        let x = Tensor::from_bytes(dtype, shape, &bytes).unwrap();
        assert_eq!(sdk.call("same").arg(&x).one(), x);
        assert_eq!(sdk.call("pass_through").arg(&x).one(), x);
    }
}

#[test]
fn a_generic_function_runs_at_the_arguments_dtype() {
    let sdk = sdk();
    let add = |x| sdk.call("add_pairs").arg(x);
    assert_eq!(add(tensor(&[2, 2], &[1i8, 2, -3, -4])).one(), vector(&[3i8, -7]));
    assert_eq!(add(vector(&[0.5f64, 0.25])).one(), scalar(0.75f64));
    assert_eq!(add(vector(&[f16::ONE; 2])).one(), scalar(f16::from_f32(2.0)));
    add(vector(&[1f32, 2.0])).fails(ErrorKind::InvalidArgument, "f32");

    let names = || sdk.call("dtype_names").arg(vector(&[true; 3]));
    assert_eq!(names().text(), "bool u8 3 false 0");
    assert_eq!(names().arg(scalar(bf16::ONE)).text(), "bool bf16 3 true 0");
    assert_eq!(names().named("more", scalar(bf16::ONE)).text(), "bool bf16 3 false 1");
    assert_eq!(sdk.call("Size").arg(vector(&[true; 3])).one(), scalar(2i64));
}

#[test]
fn optional_and_list_values() {
    let sdk = sdk();
    let [a, b, c] = [vector(&[1]), vector(&[2, 3]), vector::<i32>(&[])];
    assert_eq!(sdk.call("reverse_list").all(), [scalar(0u64)]);
    assert_eq!(sdk.call("reverse_list").named("rest", &b).all(), [scalar(1u64), b.clone()]);
    assert_eq!(sdk.call("reverse_list").arg(&a).arg(&b).arg(&c).all(), [scalar(3u64), c, b, a]);
    assert_eq!(sdk.call("Nothing").all(), []);
}

#[test]
fn bytes_and_text() {
    let sdk = sdk();
    let call = || sdk.call("strings").arg(text("straße")).arg(text("")).arg(vector(&[255u8]));
    assert_eq!(call().all(), [text("STRASSE"), vector(&[255u8])]);
    assert_eq!(call().arg(vector(&[0u8, 1])).all()[1], vector(&[255u8, 0, 1]));
    assert_eq!(sdk.call("words").all(), [text("nothing"), text("given")]);
    assert_eq!(sdk.call("words").arg(text("é")).all(), [text("é")]);
}

#[test]
fn attributes_of_every_type() {
    let sdk = sdk();
    let defaults = r#"-9223372036854775808 -inf false "" [1, -2] [0.5, 2.0] [true] ["é", ""]"#;
    assert_eq!(sdk.call("defaults").text(), defaults);
    let long = "x".repeat(100);
    let call = sdk.call("defaults").attr("int", i64::MAX).attr("float", 0.25).attr("flag", true);
    let call = call.attr("string", &*long).attr("ints", vec![0i64; 0]).attr("floats", vec![1.5; 9]);
    let given = call.attr("flags", vec![false, true]).attr("strings", vec![long.clone()]).text();
    let floats = [1.5; 9];
    assert_eq!(
        given,
        format!("{} 0.25 true {long:?} [] {floats:?} [false, true] [{long:?}]", i64::MAX)
    );

    let optionals = |number: i64| sdk.call("optionals").attr("type", number);
    assert_eq!(optionals(255).text(), "255 None None");
    assert_eq!(
        optionals(0).attr("axes", vec![0i64; 0]).attr("mode", "").text(),
        r#"0 Some([]) Some("")"#
    );
    optionals(256).fails(ErrorKind::Rejected, "`type`: 256 is not from 0 to 255");
    optionals(0)
        .attr("axes", vec![1i64, -1])
        .fails(ErrorKind::Rejected, "`axes`: -1 is not from 0");
}
