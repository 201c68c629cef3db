//! Modules that were built for release 0.1 run as they did.

use std::{fs, path::PathBuf};

use sha2::{Digest, Sha256};
use tensorpen::{AttrValue, Call, Context, ErrorKind, Function, Tensor};
use tensorpen_tests::{Place, Site, at_places, guest};

use crate::{
    expect::{Fails, Yields, int, ints, shaped},
    files::of_each_dtype,
    fixture, function,
};

at_places!([Local, Worker]:
    a_module_of_the_old_sdk_runs,
    every_part_of_a_signature_means_the_same,
    every_host_call_does_the_same,
);

#[track_caller]
fn results(call: Call) -> Vec<Tensor> {
    let handles = call.run().unwrap().into_vec().unwrap();
    handles.iter().map(|handle| handle.fetch().unwrap()).collect()
}

fn bytes(bytes: impl AsRef<[u8]>) -> Tensor {
    Tensor::from_slice(&[bytes.as_ref().len()], bytes.as_ref()).unwrap()
}

fn check_affine(site: &Site, module: PathBuf) {
    let affine = site.context.register_file(module).unwrap().function("affine").unwrap();
    let signature =
        "affine(x: i64[n], total: accumulate variable i64[n], scale: int = 2) -> y: i64[n]";
    assert_eq!(affine.signature().to_string(), signature);
    let affine = affine.bind("offset", int(5)).unwrap();
    // The longer one crosses in a region.
    for len in [3, 300_000] {
        let (x, total) = (Vec::from_iter(0..len), site.variable(ints(&vec![1; len as usize])));
        let call = || site.call(&affine).arg(ints(&x)).arg(&total);
        assert!(call().ints() == Vec::from_iter(x.iter().map(|x| x * 2 + 5)));
        call().attr("scale", 0).fails(ErrorKind::Rejected, &["`scale` is 0"]);
        call().attr("scale", -1).fails(ErrorKind::Panic, &["`scale` is negative", ".rs:"]);
        assert!(total.ints() == Vec::from_iter(x.iter().map(|x| x * 2 + 6)));
    }
}

fn a_module_of_the_old_sdk_runs(place: Place) {
    check_affine(&place.site(), fixture("sdk.wat"));
}

#[test]
fn its_source_builds_with_todays_sdk() {
    check_affine(&Place::Local.site(), guest("guest-released"));
}

fn every_part_of_a_signature_means_the_same(place: Place) {
    let site = place.setup().devices(2).start();
    let declared = function(&site.context, "declared");
    assert_eq!(declared.signature().doc, "Gives `x` back, with what else it was given.");
    let x = shaped(&[1, 1, 1, 2, 1], &[7, 8]);
    let with = |x: &Tensor, like: Tensor| {
        let call = site.call(&declared).arg(x).arg(like).named("more", int(1)).named("more", x);
        call.named("loose", ints(&[0])).named("note", bytes("é")).named("blob", bytes([255]))
    };
    let call = || with(&x, bytes([0])).attr("count", -3);
    let numbers = [f64::NEG_INFINITY, 2.0, f64::INFINITY, f64::NAN];
    let expected = [
        x.clone(),
        ints(&[1, 1, 0, 2, 1, 1, 1]),
        bytes((-3i64).to_le_bytes()),
        bytes(0.5f64.to_le_bytes()),
        bytes([1]),
        bytes("up"),
        bytes([1, -2].map(i64::to_le_bytes).concat()),
        bytes(numbers.map(f64::to_le_bytes).concat()),
        bytes([0, 1]),
        bytes(b"\x01\0\0\0a\x02\0\0\0bc"),
    ];
    assert_eq!(results(call()), expected);
    assert_eq!(call().run().unwrap().get(0).unwrap().device().to_string(), site.device(1));

    let floats = Tensor::from_slice(&[1, 2, 1], &[0f32; 2]).unwrap();
    for (call, name) in [
        (with(&x, bytes([0])), "count"),
        (with(&floats, bytes([0])).attr("count", 0), "f32"),
        (with(&x, bytes([0, 0])).attr("count", 0), "like"),
        (call().named("scalar", ints(&[1])), "scalar"),
    ] {
        call.fails(ErrorKind::InvalidArgument, &[name]);
    }

    let interface = r#"{"name": "model", "doc": "", "callees": [],
        "params": [{"name": "in/put:0", "dtype": "i64", "dims": ["batch", 2, null]}],
        "results": [{"name": "same"}, {"name": "state", "dtype": "i64", "dims": [2]}]}"#;
    let model =
        function(&site.context, "run").bind("_interface", AttrValue::from(interface)).unwrap();
    let model = model.bind("_plan", bytes([2])).unwrap();
    let model = model.bind("_weights", Tensor::from_slice(&[1], &[9u64]).unwrap()).unwrap();
    let x = shaped(&[1, 2, 1], &[7, 8]);
    assert_eq!(results(site.call(&model).named("in/put:0", &x)), [x, ints(&[42, 9])]);
}

/// It needs the native product.
pub fn product(call: Call) -> Call {
    let matrix = |values: [f32; 4]| Tensor::from_slice(&[2, 2], &values).unwrap();
    call.arg(matrix([1.0, 2.0, 3.0, 4.0])).arg(matrix([1.0, 10.0, 0.0, 1.0]))
}

fn every_host_call_does_the_same(place: Place) {
    let site = place.setup().devices(2).threads(1).native_matmul().start();
    let module = site.context.register_file(fixture("abi.wat")).unwrap();
    let call = |name| site.call(&module.function(name).unwrap());
    let codes = [1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16];
    for ((tensor, _), code) in of_each_dtype().into_iter().zip(codes) {
        assert_eq!(call("info").arg(tensor).ints(), [code, 2, 2, 3]);
    }
    let copies = results(call("copies").arg(ints(&[5, 6, 7])));
    assert_eq!(copies, [ints(&[0, 0, 6, 7]), ints(&[5, 6, 7, 0])]);
    assert_eq!(results(call("squares")), [ints(&[0, 1, 4, 9]), ints(&[1])]);
    let doubled = product(call("product")).outcome().unwrap();
    assert_eq!(doubled.as_slice::<f32>().unwrap(), [42.0, 4.0, 86.0, 8.0]);

    let nested = || call("nested").arg(int(7));
    assert_eq!(results(nested()), [int(7), ints(&[0, 1, 2]), bytes(site.device(1))]);
    for (status, kind) in [(1, ErrorKind::Rejected), (2, ErrorKind::Failed), (3, ErrorKind::Panic)]
    {
        nested().attr("status", status).fails(kind, &["no way", "give"]);
        let outputs = nested().attr("status", status).start().unwrap();
        outputs.wait().unwrap_err();
        assert!(outputs.record().usage.log.contains("no way"));
    }

    let [source, sum, kept] = [[1, 2, 3], [10; 3], [20; 3]].map(|v| site.variable(ints(&v)));
    assert_eq!(
        call("variables").arg(&source).arg(&sum).arg(&kept).arg(ints(&[2, 0])).ints(),
        [3, 1]
    );
    assert_eq!([source.ints(), sum.ints(), kept.ints()], [[1, 2, 3], [12, 12, 16], [21, 22, 23]]);
}

/// Workers of different releases name a function to each other by its hash.
#[test]
fn hashes_stay_the_same() {
    let context = Context::builder().no_cache().build().unwrap();
    let binary = wat::parse_file(fixture("abi.wat")).unwrap();
    let digest: String = Sha256::digest(binary).iter().map(|byte| format!("{byte:02x}")).collect();
    let give = function(&context, "give");
    let bound = function(&context, "nested").bind("status", AttrValue::Int(0)).unwrap();
    let bound = bound.bind("give", &give).unwrap();
    let bound = bound.bind("x", shaped(&[1, 2], &[3, 4])).unwrap();
    let line = |name, function: &Function| format!("{name} {}\n", function.hash());
    let today = format!("module {digest}\n") + &line("give", &give) + &line("nested", &bound);
    crate::listing::record("hashes.txt", &today);
    assert_eq!(today, fs::read_to_string(fixture("hashes.txt")).unwrap());
}
