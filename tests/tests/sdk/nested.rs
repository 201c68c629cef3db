//! State, nested calls and variables.

use tensorpen::{AttrValue, ErrorKind};

use crate::sdk;
use crate::support::{Finish, Loaded, builder, scalar, tensor, text, vector};

#[test]
fn each_binding_has_its_own_state() {
    let sdk = sdk();
    let unbound = sdk.module.function("look_up").unwrap();
    let rows: Vec<i64> = (0..300_000).collect();
    let plain = unbound.bind("rows", vector(&rows)).unwrap();
    let shifted = plain.bind("offset", AttrValue::Int(5)).unwrap();
    for lookups in 1..=3i64 {
        assert_eq!(plain.call().attr("row", 7).all(), [scalar(7i64), scalar(lookups)]);
        plain.call().attr("row", 300_000).fails(ErrorKind::Rejected, "no row 300000");
        assert_eq!(shifted.call().attr("row", 7).all(), [scalar(12i64), scalar(lookups)]);
    }
    assert_eq!(plain.call().attr("row", 0).fresh().all(), [scalar(0i64), scalar(1i64)]);
    let empty = unbound.bind("rows", vector::<i64>(&[])).unwrap();
    empty.call().attr("row", 0).fails(ErrorKind::Rejected, "the table is empty");
    unbound.call().attr("row", 0).fails(ErrorKind::InvalidArgument, "`rows`");
}

#[test]
fn calls_fan_out_and_chain() {
    let sdk = Loaded::new(builder().devices(3), "guest-sdk");
    let names: Vec<_> = sdk.context.devices().iter().map(|name| text(&name.to_string())).collect();
    assert_eq!(sdk.call("visit_devices").all(), names);
    for len in [2, 600_000] {
        let doubled = sdk.call("chain").arg(vector(&vec![3u32; len])).attr("links", 20).one();
        assert_eq!(doubled, vector(&vec![3u32 << 20; len]));
    }
    let attrs = r#"3 2 true "s" [4] [0.25] [false, true] ["a", "b"]"#;
    assert_eq!(sdk.call("call_with_attrs").all(), [attrs, "one", "two"].map(text));
}

#[test]
fn a_failed_call_keeps_its_kind_and_origin() {
    let sdk = sdk();
    let relay = |input| sdk.call("relay").arg(text(input));
    assert_eq!(relay("12").text(), "12");
    for (input, kind, seen, cause) in [
        ("reject", ErrorKind::Rejected, "Rejected: ", "no rejects here"),
        ("fail", ErrorKind::Failed, "Failed: ", "it went wrong"),
        ("panic", ErrorKind::Panic, "Stopped: ", "5 went very wrong"),
    ] {
        assert_eq!(&*relay(input).fails(kind, cause).record().unwrap().function, "parse");
        let caught = relay(input).attr("catch", true).text();
        assert!(caught.starts_with(seen) && caught.contains(cause), "{caught}");
    }
}

#[test]
fn a_callee_can_be_bound_from_another_module() {
    let sdk = sdk();
    let manual = sdk.context.register_file(tensorpen_tests::guest("guest-manual")).unwrap();
    let twice = sdk.module.function("apply_twice").unwrap();
    let x = tensor(&[1, 2], &[3f32, 4.0]);
    let step = |name| twice.bind("step", manual.function(name).unwrap()).unwrap().call().arg(&x);
    assert_eq!(step("negate").one(), x);
    step("row_lengths").fails(ErrorKind::InvalidArgument, "[n, d]");
}

#[test]
fn variables_change_as_their_access_allows() {
    let sdk = Loaded::new(builder().devices(3), "guest-sdk");
    let table = sdk.context.variable(tensor(&[2, 2], &[1, 2, 3, 4])).unwrap();
    let ones = tensor(&[2, 2], &[1; 4]);
    let call = |name| sdk.call(name).arg(&table);
    call("bump").arg(&ones).all();
    call("bump").arg(&ones).attr("rows", vec![1i64, 1]).all();
    call("bump").arg(&ones).attr("rows", vec![0i64, 2]).fails(ErrorKind::Rejected, "row 2");
    call("bump").arg(scalar(1)).fails(ErrorKind::Rejected, "shape [2, 2]");
    call("replace").arg(&ones).attr("fail", true).fails(ErrorKind::Failed, "after the write");
    call("overreach").fails(ErrorKind::InvalidArgument, "asks for more than");
    let now = tensor(&[2, 2], &[2, 3, 6, 7]);
    assert_eq!(
        call("peek").attr("rows", vec![1i64]).all(),
        [tensor(&[1, 2], &[6, 7]), now.clone()]
    );
    assert_eq!(call("replace").arg(&ones).one(), now);
    assert_eq!(table.read().unwrap().fetch().unwrap(), ones);
    assert_eq!(sdk.call("tally").arg(vector(&[1, 2])).one(), vector(&[3, 6]));
}
