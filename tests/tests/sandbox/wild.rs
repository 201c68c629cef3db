//! Wild numbers on every host call.

use std::collections::BTreeSet;

use fastrand::Rng;
use tensorpen::ErrorKind::*;
use tensorpen_tests::{Place, at_places};

use crate::{
    abi::{HostCall, host_calls, is_id},
    guest::Guest,
    support::*,
};

at_places!([Local, Worker]:
    every_pointer_is_checked,
    bad_dtypes_shapes_flags_and_regions_are_named,
    random_host_calls_harm_only_the_guest,
);

/// The names `same` and `n`, and a call that has failed.
fn base() -> Guest {
    Guest::new().data(256, "samen").field(
        "(func $failed (result i64) (local $id i64)
           (call $call_start (local.tee $id (call $call_new #256 #4)) #260 #1)
           (drop (call $wait (local.get $id)))
           (local.get $id))",
    )
}

fn every_pointer_is_checked(place: Place) {
    // `PTR` points to at least 2 bytes. `LEN` is its length, where the guest gives one.
    let uses = [
        "(drop (call $attr #0 PTR #8))",
        "(call $fail PTR LEN)",
        "(call $panic PTR LEN #0 #0)",
        "(call $panic #0 #0 PTR LEN)",
        "(drop (call $tensor_info (call $x #0) PTR #0 #1))",
        "(drop (call $tensor_info (call $x #0) #0 PTR #1))",
        "(call $tensor_read (call $x #0) ##0 PTR LEN)",
        "(drop (call $tensor_from #2 PTR #1 #0 #0 #0))",
        "(drop (call $tensor_from #2 (call $vector ##4) #1 PTR LEN #0))",
        "(drop (call $tensor_new #2 PTR #1))",
        "(call $tensor_write (call $draft ##4) ##0 PTR LEN)",
        "(drop (call $tensor_load (call $x #0) #0 (select #-2 PTR (i32.eq PTR #65535))))",
        "(call $native_matmul #1 #1 #1 PTR #1 #1 #0 #1 #1 #8 #1 #0)",
        "(call $native_matmul #1 #1 #1 #0 #1 #1 PTR #1 #1 #8 #1 #0)",
        "(call $native_matmul #1 #1 #1 #0 #1 #1 #0 #1 #1 PTR #1 #0)",
        "(drop (call $device_name #0 PTR #200))",
        "(drop (call $call_new PTR LEN))",
        "(call $call_arg (call $call_new #256 #4) PTR LEN (call $x #0))",
        "(call $call_attr (call $call_new #256 #4) PTR LEN #1 #0 #8)",
        "(call $call_attr (call $call_new #256 #4) #260 #1 #4 PTR LEN)",
        "(call $call_start (call $call_new #256 #4) PTR LEN)",
        "(drop (call $error_text (call $failed) PTR #60000))",
    ];
    let pointers = |call: HostCall| call.params.iter().filter(|p| p.ends_with("ptr")).count();
    // The one that is left is `region_free`'s, which is not read.
    assert_eq!(host_calls().into_iter().map(pointers).sum::<usize>(), uses.len() + 1);

    let (ptr, len) = ("(i32.wrap_i64 (call $n))", "(i32.wrap_i64 (i64.shr_u (call $n) ##32))");
    let guest = uses.iter().enumerate().fold(base(), |guest, (index, code)| {
        guest.function(&format!("f{index}"), &code.replace("PTR", ptr).replace("LEN", len))
    });
    let site = place.setup().native_matmul().start();
    for (index, code) in uses.iter().enumerate() {
        let f = site.function(&guest, &format!("f{index}"));
        let name = code.split('$').nth(1).unwrap().split(' ').next().unwrap();
        let ranges = [(65535, 4), (1 << 31, 4), (u32::MAX, 4), (0, u32::MAX), (0, 65537)];
        for &(ptr, len) in &ranges[..if code.contains("LEN") { 5 } else { 3 }] {
            let call =
                site.call(&f).arg(bytes("abcd")).attr("n", i64::from(len) << 32 | i64::from(ptr));
            call.fails(Misuse, &[name, "outside the guest's memory"]);
        }
    }
    site.still_works();
}

fn bad_dtypes_shapes_flags_and_regions_are_named(place: Place) {
    let site = place.site();
    let region = "(local.set $p (call $region_alloc #1 #0))";
    for (code, kind, words) in [
        ("(drop (call $tensor_new #8 #0 #0))", Misuse, ["tensor_new", "dtype"]),
        ("(drop (call $tensor_from #0 #0 #0 #0 #0 #0))", Misuse, ["tensor_from", "dtype"]),
        ("(drop (call $tensor_new #1 #256 #65))", Misuse, ["tensor_new", "64 dimensions"]),
        ("(drop (call $tensor_new #1 #256 #-1))", Misuse, ["tensor_new", "64 dimensions"]),
        ("(drop (call $tensor_from #1 #0 #0 #0 #5 #0))", Misuse, ["tensor_from", "4 bytes"]),
        ("(drop (call $tensor_from #1 #0 #0 #0 #4 #2))", Misuse, ["tensor_from", "flags"]),
        ("(drop (call $tensor_load (call $draft ##1) #3 #0))", Misuse, ["tensor_load", "flags"]),
        ("(drop (call $region_alloc #1 #-1))", Misuse, ["region_alloc", "flags"]),
        ("(call $region_free #0)", Misuse, ["region_free", "no region"]),
        ("(call $region_free (i32.add (local.get $p) #1))", Misuse, ["region_free", "no region"]),
        (
            "(call $region_free (local.get $p)) (call $region_free (local.get $p))",
            Misuse,
            ["region_free", "no region"],
        ),
        ("(call $give #0 #4 #1)", Misuse, ["tensor_from", "no region"]),
        (
            "(call $give (local.get $p) #4 #1) (call $region_free (local.get $p))",
            Misuse,
            ["region_free", "no region"],
        ),
        (
            "(drop (call $region_alloc #1 #0)) (call $give (local.get $p) #0x40_0000 #1)",
            Misuse,
            ["tensor_from", "region"],
        ),
        (
            "(drop (call $tensor_new #1 (call $vector ##0x4000_0000_0000_0001) #1))",
            LimitExceeded,
            ["f32[", "too large"],
        ),
        ("(drop (call $draft ##-1))", LimitExceeded, ["u8[", "too large"]),
        ("(drop (call $draft ##0x100_0000_0000))", LimitExceeded, ["u8[", "`tensor_size`"]),
    ] {
        site.code(&format!("{region} {code}")).fails(kind, &words);
    }
    site.still_works();
}

/// Mostly arguments that make sense, so that a sequence gets somewhere before it is stopped.
fn random_argument(random: &mut Rng, call: &str, param: &str) -> String {
    let wild = [0, 1, 7, 65535, 65536, 2 << 20, i32::MAX, i32::MIN, -8, -1];
    let is_wild = random.u8(..30) == 0;
    let mut pick =
        |numbers: &[i32]| random.choice(if is_wild { &wild } else { numbers }).copied().unwrap();
    let is_text = call.starts_with("call_") && call != "call_new";
    match param {
        _ if is_id(param) && is_wild => format!("(i64.add (global.get $tensor) ##{})", pick(&[])),
        "id" if call.starts_with("call_") || call.starts_with("error") || call == "wait" => {
            "(global.get $call)".into()
        }
        "id" if call.starts_with("variable") => "(global.get $variable)".into(),
        "id" if call == "tensor_write" => "(global.get $draft)".into(),
        _ if is_id(param) => {
            let ids =
                ["(global.get $tensor)", "(global.get $draft)", "(call $x #0)", "(call $x #1)"];
            ids[pick(&[0, 0, 1, 2, 3]) as usize].into()
        }
        // Billions of tasks are no mistake, and would only take long.
        "tasks" => format!("#{}", pick(&[8]) & 0xff),
        "offset" => format!("##{}", pick(&[0])),
        "ptr" if !is_wild && (call == "region_free" || pick(&[0, 1]) == 1) => {
            "(global.get $region)".into()
        }
        _ => {
            let sensible: &[i32] = match param {
                "name_ptr" => &[256],
                "name_len" | "device_len" if is_text => &[0],
                "name_len" => &[4],
                "dims_ptr" if call != "tensor_info" => &[512, 512, 520],
                "dtype" => &[2, 9],
                "rank" | "type" => &[1],
                "len" if call == "region_alloc" || call == "tensor_from" => &[8, 8, 0x20_0008],
                "len" | "capacity" => &[8],
                "flags" => &[0, 0, 1],
                "param" | "index" => &[0],
                "m" | "k" | "n" => &[1, 17],
                "out_ptr" => &[8192],
                "out_row_stride" => &[17],
                _ if param.ends_with("stride") => &[0, 1, 17],
                _ => &[1024],
            };
            format!("#{}", pick(sensible))
        }
    }
}

fn random_call(random: &mut Rng, HostCall { name, params, result }: &HostCall) -> String {
    let args: Vec<_> = params.iter().map(|param| random_argument(random, name, param)).collect();
    let call = format!("(call ${name} {})", args.join(" "));
    let global = match (name.as_str(), result.as_deref()) {
        (_, None) => return call,
        (_, Some("ptr")) => "region",
        ("tensor_new", _) => "draft",
        ("call_new", _) => "call",
        ("variable_new", _) => "variable",
        (_, Some("id")) => "tensor",
        _ => return format!("(drop {call})"),
    };
    format!("(global.set ${global} {call})")
}

fn random_host_calls_harm_only_the_guest(place: Place) {
    const SEQUENCES: usize = 500;
    let (calls, mut random) = (host_calls(), Rng::with_seed(place as u64));
    let mut guest = base()
        .data(512, [8u64.to_le_bytes(), 0x20_0008u64.to_le_bytes()].concat())
        .field(
        "(global $tensor (mut i64) ##0) (global $draft (mut i64) ##0) (global $call (mut i64) ##0)
         (global $variable (mut i64) ##0) (global $region (mut i32) #0)
         (func (export \"tensorpen_task\") (param i32 i32 i32))
         (func $begin
           (global.set $tensor (call $x #1)) (global.set $draft (call $draft ##8))
           (global.set $call (call $call_new #256 #4))
           (global.set $variable (call $variable_new (call $x #0)))
           (global.set $region (call $region_alloc #0x20_0008 #0)))",
    );
    for index in 0..SEQUENCES {
        // A few kinds of call to each sequence, or most would end at one that cannot succeed yet.
        let kinds: Vec<_> = (0..4).map(|_| random.choice(&calls).unwrap()).collect();
        let step = |_| {
            let call = *random.choice(&kinds).unwrap();
            random_call(&mut random, call)
        };
        let body: String = (0..10).map(step).collect();
        guest = guest.function(&format!("f{index}"), &format!("(call $begin) {body}"));
    }
    let site =
        place.setup().native_matmul().limit("memory", "256MiB").limit("timeout", "60s").start();
    let module = site.context.register(guest.text()).unwrap();
    let inputs = [bytes(noise(1, 8)), bytes(noise(2, 2 * MIB + 8))];
    let (small, large) = (site.tensor(inputs[0].clone()), site.tensor(inputs[1].clone()));
    let mut endings = BTreeSet::new();
    for index in 0..SEQUENCES {
        let f = module.function(&format!("f{index}")).unwrap();
        let outcome = site.call(&f).arg(&small).arg(&large).run();
        endings.insert(outcome.as_ref().map_or_else(|error| error.kind().name(), |_| "Ok"));
        if let Err(error) = outcome {
            let is_named = matches!(error.kind(), Misuse | Panic | LimitExceeded | InvalidArgument);
            assert!(is_named, "{error}");
        }
    }
    assert!(endings.contains("Ok") && endings.contains("Misuse"), "{endings:?}");
    assert_eq!(small.fetch().unwrap(), bytes(noise(1, 8)));
    assert_eq!(large.fetch().unwrap(), bytes(noise(2, 2 * MIB + 8)));
    site.still_works();
}
