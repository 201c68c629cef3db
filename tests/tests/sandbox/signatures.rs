//! The host checks arguments before a call and results after it.

use serde_json::{Value, json};
use tensorpen::{
    Call,
    DType::{self, F32, F64, I64},
    ErrorKind::*,
};
use tensorpen_tests::{Place, Site, at_places};

use crate::{guest::Guest, support::*};

at_places!([Local, Worker]:
    shapes_match_their_patterns,
    dtypes_match_their_patterns,
    wrong_arguments_are_named,
    optional_and_list_parameters_are_counted,
    results_are_checked,
    unknown_fields_are_ignored,
);

fn declared(site: &Site, signature: Value, body: &str) -> Call {
    site.call_f(&Guest::new().declare(signature, body))
}

fn shapes_match_their_patterns(place: Place) {
    type Shapes = &'static [[&'static [usize]; 2]];
    // Patterns for `a` and `b`, shapes that fit, and shapes whose `b` does not.
    let cases: [(_, _, Shapes, Shapes); 8] = [
        ("*", "[]", &[[&[2, 3], &[]]], &[[&[], &[1]]]),
        ("[_]", "[3, _]", &[[&[1], &[3, 0]]], &[[&[1], &[4, 1]], [&[1], &[3]]]),
        ("[n, d]", "[d]", &[[&[2, 5], &[5]], [&[2, 0], &[0]]], &[[&[2, 5], &[2]], [&[2, 0], &[1]]]),
        ("*", "[n, n]", &[[&[], &[4, 4]]], &[[&[], &[4, 5]]]),
        ("[...]", "[...]", &[[&[], &[]], [&[2, 3], &[2, 3]]], &[[&[2, 3], &[3, 2]], [&[], &[1]]]),
        (
            "[batch..., k]",
            "[2, batch..., k]",
            &[[&[4], &[2, 4]], [&[5, 6, 4], &[2, 5, 6, 4]]],
            &[[&[4], &[2]], [&[5, 4], &[2, 6, 4]]],
        ),
        ("[p...]", "[q..., 1]", &[[&[7], &[8, 9, 1]]], &[[&[7], &[]]]),
        ("[_..., n]", "[_..., n]", &[[&[1, 2, 3], &[3]]], &[[&[3], &[3, 1]]]),
    ];
    let site = place.site();
    for (a, b, fitting, others) in cases {
        let signature = json!({"name": "f",
            "params": [{"name": "a", "shape": a}, {"name": "b", "shape": b}]});
        let call = |[a, b]: [&[usize]; 2]| {
            declared(&site, signature.clone(), "").arg(zeros(F32, a)).arg(zeros(F32, b))
        };
        for &shapes in fitting {
            call(shapes).succeeds();
        }
        for &shapes in others {
            call(shapes).fails(InvalidArgument, &["`b`", b, &format!("f32{:?}", shapes[1])]);
        }
    }
}

fn dtypes_match_their_patterns(place: Place) {
    let site = place.site();
    let signature = json!({"name": "f", "dtypes": {"T": ["f32", "f64"]}, "params": [
        {"name": "a", "dtype": "T"}, {"name": "b", "dtype": "T"},
        {"name": "c", "dtype": "i64"}, {"name": "d", "dtype": "U"}]});
    let call = |dtypes: [DType; 4]| {
        let call = declared(&site, signature.clone(), "");
        dtypes.into_iter().fold(call, |call, dtype| call.arg(site.tensor(zeros(dtype, &[]))))
    };
    call([F32, F32, I64, DType::Bool]).succeeds();
    call([F64, F64, I64, F32]).succeeds();
    call([I64, I64, I64, F32]).fails(InvalidArgument, &["`a`", "i64", "f32, f64"]);
    call([F32, F64, I64, F32]).fails(InvalidArgument, &["`b`", "f64", "f32 in `a`"]);
    call([F32, F32, DType::I32, F32]).fails(InvalidArgument, &["`c`", "i64", "i32"]);
}

fn wrong_arguments_are_named(place: Place) {
    let site = place.site();
    let signature = json!({"name": "f", "params": [{"name": "left"}, {"name": "right"}],
        "attrs": [{"name": "k", "type": "int"}]});
    // A guest that ran would turn each of these errors into a trap.
    let bare = || declared(&site, signature.clone(), "(unreachable)");
    let (x, with_k) = (&zeros(F32, &[]), || bare().attr("k", 1));
    with_k().arg(x).fails(InvalidArgument, &["`right`"]);
    with_k().arg(x).arg(x).arg(x).fails(InvalidArgument, &["3", "2"]);
    with_k().arg(x).named("rihgt", x).fails(InvalidArgument, &["`rihgt`", "right"]);
    with_k().named("left", x).named("left", x).fails(InvalidArgument, &["`left`", "twice"]);
    with_k().arg(x).arg(x).attr("kk", 1).fails(InvalidArgument, &["`kk`", "k: int"]);
    bare().arg(x).arg(x).fails(InvalidArgument, &["k: int", "must be given"]);
    bare().arg(x).arg(x).attr("k", 1.5).fails(InvalidArgument, &["`k`", "int", "float", "1.5"]);
    with_k().named("right", x).arg(x).fails(Trap, &["unreachable"]);
}

fn optional_and_list_parameters_are_counted(place: Place) {
    let site = place.site();
    let signature = json!({"name": "f", "results": [{"name": "ys", "list": true}], "params": [
        {"name": "x"}, {"name": "mask", "optional": true}, {"name": "more", "list": true, "shape": "[n]"}]});
    let counts = "(call $give_i32 (call $arg_count #0)) (call $give_i32 (call $arg_count #1))
                  (call $give_i32 (call $arg_count #2))";
    let call = |body| declared(&site, signature.clone(), body).arg(bytes("x"));
    assert_eq!(call(counts).ints(), [1, 0, 0]);
    assert_eq!(call(counts).arg(bytes("m")).arg(bytes("a")).arg(bytes("b")).ints(), [1, 1, 2]);
    let two = |body| call(body).named("more", bytes("a")).named("more", bytes("b"));
    assert_eq!(two("(call $result (call $arg #2 #1))").tensors(), [bytes("b")]);
    two("").named("more", bytes("cc")).fails(InvalidArgument, &["`more`", "u8[2]"]);
    two("(drop (call $arg #1 #0))").fails(Misuse, &["arg", "parameter 1"]);
    two("(drop (call $arg #2 #2))").fails(Misuse, &["arg", "value 2"]);
    two("(drop (call $arg_count #3))").fails(Misuse, &["arg_count", "parameter 3"]);
    two("(drop (call $attr #0 #0 #0))").fails(Misuse, &["attr", "attribute 0"]);
}

fn results_are_checked(place: Place) {
    let site = place.site();
    let signature = json!({"name": "f",
        "params": [{"name": "x", "dtype": "T", "shape": "[n]"}],
        "results": [{"name": "y", "dtype": "T", "shape": "[n]"},
                    {"name": "p", "shape": "[m]"}, {"name": "q", "shape": "[m]"}]});
    let call = |sizes: &[usize], x| {
        let give = |size| format!("(call $result (call $draft ##{size}))");
        declared(&site, signature.clone(), &sizes.iter().map(give).collect::<String>()).arg(x)
    };
    assert_eq!(call(&[2, 5, 5], bytes("ab")).tensors()[2], bytes([0; 5]));
    call(&[3, 5, 5], bytes("ab")).fails(Misuse, &["`y`", "u8[3]", "n is 2 in `x`"]);
    call(&[2, 5, 5], zeros(F32, &[2])).fails(Misuse, &["`y`", "u8[2]", "T is f32 in `x`"]);
    call(&[2, 5, 6], bytes("ab")).fails(Misuse, &["`q`", "u8[6]", "m is 5 in `p`"]);
    call(&[2, 5], bytes("ab")).fails(Misuse, &["2 results", "3"]);
    call(&[2, 5, 5, 5], bytes("ab")).fails(Misuse, &["3 results"]);
}

fn unknown_fields_are_ignored(place: Place) {
    let site = place.site();
    let signature = json!({"name": "f", "later": {"a": 1}, "required": ["name"],
        "params": [{"name": "x", "layout": "nhwc"}]});
    declared(&site, signature, "").arg(bytes("x")).succeeds();
}

#[test]
fn a_device_that_no_call_could_use_is_the_authors_fault() {
    let site = Place::Local.site();
    for device in ["/task:x", "/job:a/job:b"] {
        let signature = json!({"name": "f", "results": [{"name": "y", "device": device}]});
        let text = Guest::new().declare(signature, "").text();
        refused(site.context.register(text), InvalidModule, &[device]);
    }
}
