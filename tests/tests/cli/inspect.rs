use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};
use tensorpen_tests::{Run, guest};

use crate::Folder;

fn hex_hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_module_shows_its_hash_imports_and_signatures() {
    let folder = Folder::new();
    let wasm = fs::read(guest("guest-score")).unwrap();
    let hash = hex_hash(&wasm);
    fs::write(folder.path("no-extension"), &wasm).unwrap();
    let printed = folder.command("inspect no-extension").succeeds().stdout;
    for part in [
        &format!("hash: {hash}\n"),
        "imports from tensorpen_v1: arg",
        "score(x: f32[n, d], weights: f32[d], scale: float = 1.0) -> result: f32[n]\n",
        "    Scores each row.",
    ] {
        assert!(printed.contains(part), "{printed}");
    }
    let report = folder.json("inspect no-extension");
    assert_eq!((&report["hash"], &report["size"]), (&json!(hash), &json!(wasm.len())));
    assert_eq!(report["functions"][0]["params"][0]["shape"], "[n, d]");
    assert_eq!(report["functions"][0]["attrs"][0]["default"], 1.0);
}

#[test]
fn one_function_can_be_shown_alone() {
    let folder = Folder::new();
    for (name, signature) in [
        ("same", "same(x: any) -> x: any\n    Red\\u{1b}[31m.\n"),
        ("forward", "forward(x: any) -> x: any\n  calls: next\n"),
        ("kept", "kept() -> words: text\n  init: keep(blob: bytes, more: string)\n"),
    ] {
        let printed = folder.command(&format!("inspect guest.wat:{name}")).succeeds().stdout;
        assert_eq!(printed.split_once("\nhash: ").unwrap().0, signature);
    }
    assert!(folder.command("inspect ops:Add").succeeds().stdout.starts_with("Add("));
    assert!(folder.command("inspect examples").succeeds().stdout.contains("\nnearest("));
}

#[test]
fn a_function_shows_what_would_be_shipped() {
    let folder = Folder::new();
    let modules = [
        wat::parse_file(folder.path("guest.wat")).unwrap(),
        fs::read(guest("guest-bench")).unwrap(),
    ];
    fs::write(folder.path("bench.wasm"), &modules[1]).unwrap();
    let [outer, inner] = modules.each_ref().map(|wasm| hex_hash(wasm));
    let function = "guest.wat:forward --bind next=bench.wasm:double";
    let ran = &folder.json(&format!("run {function} [1.0]"))["record"]["function_hash"];
    let double = &folder.json("run bench.wasm:double [1.0]")["record"]["function_hash"];
    assert_eq!(
        folder.json(&format!("inspect {function}"))["ships"],
        json!([
            {"kind": "entry", "hash": ran, "name": "forward", "module": outer},
            {"kind": "callee", "hash": double, "name": "double", "module": inner},
            {"kind": "module", "hash": inner, "size": modules[1].len()},
            {"kind": "module", "hash": outer, "size": modules[0].len()},
        ])
    );
    let printed = folder.command(&format!("inspect {function} [1.0]")).succeeds();
    let line =
        format!("\n  callee  {:.12}  double, in module {inner:.12}\n", double.as_str().unwrap());
    assert!(printed.stdout.contains(&line), "{}", printed.stdout);
    assert_eq!(printed.stderr, "note: sent with each call, and not listed: `x`\n");

    let printed = folder.command("inspect guest.wat:kept blob=[1,2,3] --attr more=a").succeeds();
    assert!(printed.stdout.ends_with("  u8[3], 3 B\n"), "{}", printed.stdout);
    let train = folder.command("inspect examples:train").succeeds().stdout;
    assert_eq!(train.matches("\n  callee  ").count(), 2, "{train}");
    assert!(folder.command("inspect guest.wat:forward").succeeds().stderr.contains("--bind next="));
    folder.fails("inspect guest.wat:same --bind next=ops:Neg", 1, "next");
    folder.fails("inspect digits.npz digits.npz", 2, "one tensor file");
}

#[test]
fn a_tensor_file_shows_its_dtypes_and_shapes() {
    let folder = Folder::new();
    let digits = "train: f32[1297, 64]\nlabels: i64[1297]\nqueries: f32[500, 64]\n";
    folder.prints("inspect digits.npz", digits);
    folder.prints("inspect digits.npz:labels", "labels: i64[1297]\n");
    folder.fails("inspect digits.npz:label", 1, "no member `label`; it has: `train`, ");
    folder.save("x.npy", &[("", &[1, 2])]);
    folder.prints("inspect x.npy", "i32[2]\n");
    folder.save("x.safetensors", &[("a\n\u{1b}", &[])]);
    folder.prints("inspect x.safetensors", "a\\n\\u{1b}: i32[0]\n");
    let described = json!([{"name": "a\n\u{1b}", "dtype": "i32", "shape": [0]}]);
    assert_eq!(folder.json("inspect x.safetensors")["tensors"], described);
}
