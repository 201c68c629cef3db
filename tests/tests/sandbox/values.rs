//! Tensors and attributes cross the boundary in the bytes that the ABI describes.

use serde_json::json;
use tensorpen::{AttrValue, DType, ErrorKind::*, Tensor};
use tensorpen_tests::{Place, at_places};

use crate::{guest::Guest, support::*};

at_places!([Local, Worker]:
    every_dtype_and_shape_survives,
    only_as_many_dimensions_as_asked_for_are_written,
    any_true_byte_becomes_one,
    text_is_utf8_both_ways,
    attributes_arrive_in_their_encoding,
    an_attribute_that_does_not_fit_is_not_written,
    ranges_are_read_and_written,
    ranges_outside_the_tensor_are_misuse,
    a_tensor_beyond_4_gib_is_streamed,
);

/// Gives the dtype's code, and the tensor as it was rebuilt from the guest's memory.
const REBUILD: &str = "
    (local.set $i (call $tensor_info (call $x #0) #256 #512 #64))
    (local.set $p (i32.wrap_i64 (call $n)))
    (call $tensor_read (call $x #0) ##0 #1025 (local.get $p))
    (call $give_i32 (i32.load #256))
    (call $result (call $tensor_from (i32.load #256) #512 (local.get $i) #1025 (local.get $p) #0))";

fn every_dtype_and_shape_survives(place: Place) {
    use DType::*;
    let dtypes = [F32, U8, I8, U16, I16, I32, I64, Bool, F16, F64, U32, U64, BF16];
    let onnx_codes = [1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16];
    assert_eq!(dtypes.len(), DType::ALL.len());
    let site = place.site();
    let rebuild = site.function(&Guest::of(REBUILD), "f");
    for (dtype, code) in dtypes.into_iter().zip(onnx_codes) {
        for shape in [&[][..], &[0], &[0, 4], &[1 << 40, 0], &[7], &[2, 3, 5], &[1; 64]] {
            let len = shape.iter().product::<usize>() * dtype.size();
            let x = Tensor::from_bytes(dtype, shape, &noise(code as u64, len)).unwrap();
            let results = site.call(&rebuild).arg(&x).attr("n", len as i64).tensors();
            assert_eq!((int(&results[0]), &results[1]), (code, &x));
        }
    }
}

fn only_as_many_dimensions_as_asked_for_are_written(place: Place) {
    let site = place.site();
    let call = site.code(
        "(call $give_i32 (call $tensor_info (call $x #0) #256 #513 #2))
         (call $give_i64 (i64.load #513)) (call $give_i64 (i64.load #521)) (call $give_i64 (i64.load #529))",
    );
    assert_eq!(call.arg(zeros(DType::U8, &[4, 5, 6])).ints(), [3, 4, 5, 0]);
}

fn any_true_byte_becomes_one(place: Place) {
    let site = place.site();
    for len in [300, 2 * MIB + 300] {
        let body = format!(
            "(local.set $p (call $region_alloc #{len} #0))
             (call $tensor_read (call $x #0) ##0 (local.get $p) #{len})
             (local.set $id (call $tensor_new #9 (call $vector ##{len}) #1))
             (call $tensor_write (local.get $id) ##0 (local.get $p) #{len})
             (call $result (local.get $id))
             (call $result (call $tensor_from #9 (call $vector ##{len}) #1 (local.get $p) #{len} #0))
             (call $result (call $tensor_from #9 (call $vector ##{len}) #1 (local.get $p) #{len} #1))"
        );
        let raw: Vec<u8> = (0..len).map(|index| index as u8).collect();
        let expected: Vec<u8> = raw.iter().map(|&byte| byte.min(1)).collect();
        let results = site.code(&body).arg(bytes(raw)).tensors();
        assert_eq!(results.len(), 3);
        assert!(results.iter().all(|y| y.dtype() == DType::Bool && y.as_bytes() == expected));
    }
}

fn text_is_utf8_both_ways(place: Place) {
    let site = place.site();
    let convert = |from: &str, to: &str| {
        let signature = json!({"name": "f",
            "params": [{"name": "x", "kind": from}], "results": [{"name": "y", "kind": to}]});
        site.call_f(&Guest::new().declare(signature, "(call $result (call $x #0))"))
    };
    for text in ["", "naïve 数\0"] {
        assert_eq!(convert("text", "text").arg(bytes(text)).tensors(), [bytes(text)]);
    }
    let cut = bytes(b"a\xe6\x95");
    assert_eq!(convert("bytes", "bytes").arg(&cut).tensors(), std::slice::from_ref(&cut));
    convert("text", "bytes").arg(&cut).fails(InvalidArgument, &["`x`", "UTF-8"]);
    convert("bytes", "text").arg(&cut).fails(Misuse, &["`y`", "UTF-8"]);
    convert("text", "text").arg(zeros(DType::I8, &[2])).fails(InvalidArgument, &["`x`", "i8[2]"]);
    convert("bytes", "bytes").arg(zeros(DType::U8, &[])).fails(InvalidArgument, &["`x`", "u8[]"]);
}

fn attributes_arrive_in_their_encoding(place: Place) {
    let site = place.site();
    let words =
        |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let (inf, minus_inf, half) = (0x7ff0 << 48, 0xfff0 << 48, 0x3fe0 << 48);
    let cases: [(_, _, AttrValue, Vec<u8>); 12] = [
        ("int", json!(i64::MIN), i64::MIN.into(), words(&[1 << 63])),
        ("float", json!(0.5), 0.5f64.into(), words(&[half])),
        ("float", json!(2), 2i64.into(), words(&[0x4000 << 48])),
        ("float", json!("inf"), f64::INFINITY.into(), words(&[inf])),
        ("float", json!("nan"), f64::NAN.into(), words(&[0x7ff8 << 48])),
        ("bool", json!(true), true.into(), vec![1]),
        ("string", json!("é\0"), "é\0".into(), vec![0xc3, 0xa9, 0]),
        ("ints", json!([-1, 2]), vec![-1i64, 2].into(), words(&[u64::MAX, 2])),
        (
            "floats",
            json!(["-inf", 0.5]),
            vec![-f64::INFINITY, 0.5].into(),
            words(&[minus_inf, half]),
        ),
        ("bools", json!([false, true]), vec![false, true].into(), vec![0, 1]),
        (
            "strings",
            json!(["", "a"]),
            vec![String::new(), "a".into()].into(),
            b"\0\0\0\0\x01\0\0\0a".into(),
        ),
        ("strings", json!([]), Vec::<i64>::new().into(), vec![]),
    ];
    for (ty, default, value, encoded) in cases {
        let signature = json!({"name": "f", "results": [{"name": "ys", "list": true}], "attrs": [
            {"name": "needed", "type": ty},
            {"name": "preset", "type": ty, "default": default},
            {"name": "absent", "type": ty, "optional": true}]});
        let body = "(call $give #257 (call $attr #0 #257 #100) #0)
                    (call $give #513 (call $attr #1 #513 #100) #0)
                    (call $give_i32 (call $attr #2 #0 #0))";
        let f = site.function(&Guest::new().declare(signature, body), "f");
        let bound = f.bind("needed", &value).unwrap();
        for call in [site.call(&f).attr("needed", value), site.call(&bound)] {
            let results = call.tensors();
            let seen = (results[0].as_bytes(), results[1].as_bytes(), int(&results[2]));
            assert_eq!(seen, (&encoded[..], &encoded[..], -1), "{ty} {default}");
        }
    }
}

fn an_attribute_that_does_not_fit_is_not_written(place: Place) {
    let site = place.site();
    let call =
        site.code("(call $give_i32 (call $attr #0 #256 #7)) (call $give_i64 (i64.load #256))");
    assert_eq!(call.attr("n", -1).ints(), [8, 0]);
}

fn ranges_are_read_and_written(place: Place) {
    let (site, mut random) = (place.site(), fastrand::Rng::with_seed(2));
    for len in [0, 1, 1000, 2 * MIB + 1] {
        let (source, mut expected) = (noise(3, len), vec![0; len]);
        let mut body = format!("(local.set $id (call $draft ##{len}))");
        for _ in 0..30 {
            let count = random.usize(..=len.min(60_000));
            let (from, to) = (random.usize(..=len - count), random.usize(..=len - count));
            let reads_draft = random.u8(..4) == 0;
            let piece = if reads_draft { &expected } else { &source }[from..][..count].to_vec();
            expected[to..][..count].copy_from_slice(&piece);
            let id = if reads_draft { "(local.get $id)" } else { "(call $x #0)" };
            body += &format!(
                "(call $tensor_read {id} ##{from} #301 #{count})
                 (call $tensor_write (local.get $id) ##{to} #301 #{count})"
            );
        }
        body += "(call $result (local.get $id))";
        assert_eq!(site.code(&body).arg(bytes(source)).tensors(), [bytes(expected)]);
    }
}

fn ranges_outside_the_tensor_are_misuse(place: Place) {
    let site = place.site();
    for call in ["tensor_read", "tensor_write"] {
        let body =
            format!("(call ${call} (call $draft ##10) (call $n) #256 (call $len (call $x #0)))");
        let f = site.function(&Guest::of(&body), "f");
        let access = |at: i64, len| site.call(&f).attr("n", at).arg(zeros(DType::U8, &[len]));
        for (at, len) in [(0, 10), (9, 1), (10, 0)] {
            access(at, len).succeeds();
        }
        for (at, len) in [(0, 11), (10, 1), (11, 0), (-1, 2), (1 << 32, 1), (i64::MIN, 0)] {
            access(at, len).fails(Misuse, &[call, "outside the tensor"]);
        }
    }
}

fn a_tensor_beyond_4_gib_is_streamed(place: Place) {
    let site = place.setup().limit("memory_budget", "8GiB").start();
    let guest = Guest::new()
        .function(
            "make",
            "(local.set $id (call $draft ##0x1_2000_0000))
             (i64.store #256 ##77)
             (call $tensor_write (local.get $id) ##0x1_1fff_fff8 #256 #8)
             (call $tensor_write (local.get $id) ##0xffff_fffc #256 #8)
             (call $result (local.get $id))",
        )
        .function(
            "peek",
            "(call $tensor_read (call $x #0) (call $n) #256 #8) (call $give_i64 (i64.load #256))",
        )
        .function("load", "(drop (call $tensor_load (call $x #0) #0 #0))");
    let call = |name| site.call(&site.function(&guest, name));
    let huge = call("make").run().unwrap().get(0).unwrap();
    assert_eq!(huge.shape().unwrap(), [0x1_2000_0000]);
    call("load").arg(&huge).fails(LimitExceeded, &["stream"]);
    for (offset, value) in [(0x1_1fff_fff8i64, 77), (0xffff_fffc, 77), (0x1fff_fff8, 0)] {
        assert_eq!(call("peek").arg(&huge).attr("n", offset).ints(), [value]);
    }
}
