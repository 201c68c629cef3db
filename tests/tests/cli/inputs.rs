//! How inputs and attributes reach their parameters.

use std::{ffi::OsStr, fs, io::Write, os::unix::ffi::OsStrExt};

use serde_json::json;
use tensorpen::{AttrValue, read_tensors};
use tensorpen_tests::Run;

use crate::Folder;

#[test]
fn a_literal_takes_its_parameters_dtype() {
    let folder = Folder::new();
    folder.save("ints.npy", &[("", &[7])]);
    for (args, expected) in [
        ("same 3", "x: i64[]\n3\n"),
        ("same -2.5", "x: f32[]\n-2.5\n"),
        ("same x=[True,false]", "x: bool[2]\n[ True False]\n"),
        ("same [[1,2],[3,4.5],]", "x: f32[2, 2]\n[[1.  2. ]\n [3.  4.5]]\n"),
        ("same [[1\t2]\n[3\t4]]", "x: i64[2, 2]\n[[1 2]\n [3 4]]\n"),
        ("same [[],[]]", "x: f32[2, 0]\n[]\n"),
        ("same [nan,-inf,\"Infinity\"]", "x: f32[3]\n[ nan -inf  inf]\n"),
        ("real [1]", "x: f32[1]\n[1.]\n"),
        ("alike 1 0.5", "a: f32[]\n1.\nb: f32[]\n0.5\n"),
        ("alike 1 ints.npy", "a: i32[]\n1\nb: i32[1]\n[7]\n"),
        ("as_i8 [-128,127,1e2,2.0]", "x: i8[4]\n[-128  127  100    2]\n"),
        ("as_u64 18446744073709551615", "x: u64[]\n18446744073709551615\n"),
        ("as_i64 x=-9223372036854775807", "x: i64[]\n-9223372036854775807\n"),
        ("as_bool [0,1]", "x: bool[2]\n[False  True]\n"),
        ("as_bf16 [0.1,3]", "x: bf16[2]\n[0.1 3. ]\n"),
        // Just above the middle between 1 and the next f16, which rounding twice would miss.
        ("as_f16 1.00048828126", "x: f16[]\n1.001\n"),
    ] {
        folder.prints(&format!("run guest.wat:{args}"), expected);
    }
}

#[test]
fn a_literal_that_is_wrong_or_does_not_fit_is_refused() {
    let folder = Folder::new();
    let too_deep = format!("same {}", "[".repeat(50_000));
    for (args, status, cause) in [
        ("same [[1,2],[3]]", 2, "ragged"),
        ("same [1,[2]]", 2, "ragged"),
        ("same [1,2", 2, "a `]` is missing"),
        ("same [1,,2]", 2, "a value is missing"),
        ("same [1]]", 2, "follows its end"),
        ("same [1;2]", 2, "\"1;2\" is not a number"),
        ("same [1,000]", 2, "leading zero"),
        ("same [1,5\t2,5]", 2, "decimal point"),
        (&too_deep, 2, "at most 64 dimensions"),
        ("same 1,5", 1, "neither a file nor a literal"),
        ("same missing.npy", 1, "\"missing.npy\", which is neither a file"),
        ("same [1,true]", 1, "true is not a number"),
        ("as_u8 256", 1, "`x` takes u8, but 256 is outside 0 to 255"),
        ("as_u64 -1", 1, "outside 0 to 18446744073709551615"),
        ("as_i64 9007199254740993.0", 1, "not exact"),
        ("as_i32 1.5", 1, "not a whole number"),
        ("as_i32 nan", 1, "not a whole number"),
        ("as_f16 70000", 1, "too large"),
        ("as_f32 1e39", 1, "too large"),
        ("as_bool 2", 1, "neither true nor false"),
    ] {
        folder.fails(&format!("run guest.wat:{args}"), status, cause);
    }
}

#[test]
fn names_go_first_then_members_then_positions() {
    let folder = Folder::new();
    folder.save("one.npy", &[("", &[1])]);
    folder.save("a.safetensors", &[("a", &[1])]);
    folder.save("both.npz", &[("b", &[2]), ("a", &[1]), ("spare", &[3])]);
    folder.save("wrong.npz", &[("a", &[9]), ("b", &[2]), ("spare", &[1])]);
    folder.save("two.npz", &[("arr_0", &[2])]);
    for (inputs, ignored) in [
        ("one.npy b=two.npz", ""),
        ("b=both.npz @one.npy", ""),
        ("two.npz:arr_0 a.safetensors", ""),
        ("both.npz", "note: ignoring `spare` of both.npz\n"),
        ("wrong.npz a=wrong.npz:spare", "note: ignoring `spare`, `a` of wrong.npz\n"),
    ] {
        let finished = folder.command(&format!("run guest.wat:pair {inputs}")).succeeds();
        assert_eq!(finished.stdout, "a: i32[1]\n[1]\nb: i32[1]\n[2]\n", "{inputs}");
        assert_eq!(finished.stderr, ignored, "{inputs}");
    }
    fs::write(folder.path("table.csv"), "1,2\n").unwrap();
    for (args, cause) in [
        ("guest.wat:pair 1", "`b`"),
        ("guest.wat:pair 1 2 3", "no parameter is left for 3"),
        ("guest.wat:pair a=1 a=2", "`a` is given twice"),
        ("guest.wat:pair c=1", "no parameter `c`; it has: `a`, `b`"),
        ("guest.wat:pair both.npz wrong.npz", "both both.npz and wrong.npz hold `a`"),
        ("guest.wat:pair two.npz", "members: `arr_0`"),
        ("guest.wat:same x=both.npz", "no member `x`; choose with `x=both.npz:MEMBER`"),
        ("guest.wat:same table.csv", "this is CSV"),
        ("guest.wat:as_f32 one.npy", "`x` must be f32, but is i32[1]"),
        ("examples:nearest digits.npz k=3", "write `--attr k=3`"),
        ("examples:nearest digits.npz queries=[[1,2]]", "d is 64"),
    ] {
        folder.fails(&format!("run {args}"), 1, cause);
    }
}

#[test]
fn file_names_may_hold_any_bytes() {
    let folder = Folder::new();
    fs::copy(folder.path("guest.wat"), folder.path("a:b=c.wat")).unwrap();
    for name in ["lr=0.1.npy", "x=5.npy", "12:30.npy", "[1].npy", "@at.npy"] {
        folder.save(name, &[("", &[4])]);
        folder.prints(&format!("run a:b=c.wat:same {name}"), "x: i32[1]\n[4]\n");
        folder.prints(&format!("run a:b=c.wat:same x={name}"), "x: i32[1]\n[4]\n");
    }
    let latin = OsStr::from_bytes(b"caf\xe9.npy");
    fs::rename(folder.path("[1].npy"), folder.path("").join(latin)).unwrap();
    let finished = folder.command("run guest.wat:same").arg(latin).succeeds();
    assert_eq!(finished.stdout, "x: i32[1]\n[4]\n");
}

#[test]
fn a_file_may_come_through_a_pipe() {
    let folder = Folder::new();
    for name in ["x.npy", "x.npz", "x.safetensors"] {
        folder.save(name, &[("x", &[4])]);
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&fs::read(folder.path(name)).unwrap()).unwrap();
        drop(writer);
        let finished = folder.command("run guest.wat:same /dev/stdin").stdin(reader).succeeds();
        assert_eq!(finished.stdout, "x: i32[1]\n[4]\n");
    }
}

#[test]
fn lists_fill_by_repetition_and_come_back_from_archives() {
    let folder = Folder::new();
    let expected = "xs.0: i64[]\n1\nxs.1: f32[1]\n[2.5]\n";
    folder.prints("run guest.wat:list xs=1 xs=[2.5]", expected);
    folder.prints("run guest.wat:list 1 [2.5] -o list.npz", "");
    folder.prints("run guest.wat:list list.npz", expected);
    folder.prints("run guest.wat:list", "");
}

#[test]
fn text_is_typed_or_read_and_bytes_are_read() {
    let folder = Folder::new();
    fs::write(folder.path("note.txt"), "grüße\n").unwrap();
    fs::write(folder.path("raw"), [0, 255]).unwrap();
    for (input, text) in
        [("words=@note.txt", "grüße"), ("[1]", "[1]"), ("words=a=b", "a=b"), ("@@home", "@home")]
    {
        folder.prints(&format!("run guest.wat:text {input}"), &format!("words: text\n{text}\n"));
    }
    let finished = folder.command("run guest.wat:text note.txt").succeeds();
    assert!(finished.stdout.contains("note.txt") && finished.stderr.contains("words=@note.txt"));
    folder.prints("run guest.wat:bytes blob=@raw", "blob: u8[2]\n[  0 255]\n");
    folder.fails("run guest.wat:bytes raw", 1, "write `blob=@FILE`");
    folder.fails("run guest.wat:bytes @missing", 1, "cannot read missing");
    folder.fails("run guest.wat:text @raw", 1, "UTF-8");
}

#[test]
fn attributes_are_parsed_by_their_type() {
    let folder = Folder::new();
    let strings = |list: &[&str]| list.iter().map(|item| item.to_string()).collect::<Vec<_>>();
    let cases: [(&str, AttrValue); 12] = [
        ("-9223372036854775808", i64::MIN.into()),
        ("2", 2.0.into()),
        ("-inf", f64::NEG_INFINITY.into()),
        ("True", true.into()),
        ("[1]=2", "[1]=2".into()),
        ("0,-1", vec![0, -1].into()),
        ("3", vec![3].into()),
        ("[]", Vec::<i64>::new().into()),
        ("[0.1,2]", vec![0.1, 2.0].into()),
        ("1,false", vec![true, false].into()),
        ("a,b", strings(&["a", "b"]).into()),
        (r#"["a,b",""]"#, strings(&["a,b", ""]).into()),
    ];
    for (text, value) in cases {
        let mut bytes = Vec::new();
        value.encode(&mut bytes);
        let report = folder.json(&format!("run guest.wat:attr_{} --attr a={text}", value.ty()));
        assert_eq!(report["results"]["blob"]["data"], json!(bytes), "{text}");
    }
    for (args, cause) in [
        ("int --attr a=1.5", "`a` takes int, but 1.5 is not a whole number"),
        ("int --attr a=", "`a` takes int"),
        ("float --attr a=1,5", "`a` takes float, but got \"1,5\""),
        ("ints --attr a=[[1]]", "`a` takes ints"),
        ("int --attr b=1", "no attribute `b`; it has: `a`"),
        ("int", "must be given"),
    ] {
        folder.fails(&format!("run guest.wat:attr_{args}"), 1, cause);
    }
}

#[test]
fn callees_and_what_init_takes_are_bound() {
    let folder = Folder::new();
    fs::write(folder.path("start"), "sand").unwrap();
    for place in ["", " --workers 1"] {
        let kept = format!("run guest.wat:kept blob=@start --attr more=box{place}");
        folder.prints(&kept, "words: text\nsandbox\n");
        let negated = format!("run guest.wat:forward [1,2] --bind next=ops:Neg{place}");
        folder.prints(&negated, "x: i64[2]\n[-1 -2]\n");
    }
    folder.fails("run guest.wat:kept --attr more=box", 1, "`blob`");
    folder.fails("run guest.wat:forward 1", 1, "`next`");
    folder.fails("run guest.wat:forward 1 --bind other=ops:Neg", 1, "it has: next");
}

#[test]
fn a_variable_that_may_change_is_a_result() {
    let folder = Folder::new();
    folder.save("total.npz", &[("total", &[1, 2])]);
    folder.prints("run guest.wat:add_to total.npz [10,20]", "total: i32[2]\n[11 22]\n");
    folder.prints("run guest.wat:add_to total.npz [1,1] -o total.npz", "");
    let saved = read_tensors(folder.path("total.npz")).unwrap();
    assert_eq!((saved[0].0.as_str(), saved[0].1.as_slice().unwrap()), ("total", &[2, 3][..]));
    folder.prints("run guest.wat:look 1", "");
}
