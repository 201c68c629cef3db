use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};
use tensorpen_tests::{Run, guest};

use crate::Folder;

#[test]
fn a_module_shows_its_hash_imports_and_signatures() {
    let folder = Folder::new();
    let wasm = fs::read(guest("guest-score")).unwrap();
    let hash: String = Sha256::digest(&wasm).iter().map(|byte| format!("{byte:02x}")).collect();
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
    folder.prints("inspect guest.wat:same", "same(x: any) -> x: any\n    Red\\u{1b}[31m.\n");
    folder.prints("inspect guest.wat:forward", "forward(x: any) -> x: any\n  calls: next\n");
    let kept = "kept() -> words: text\n  init: keep(blob: bytes, more: string)\n";
    folder.prints("inspect guest.wat:kept", kept);
    assert!(folder.command("inspect ops:Add").succeeds().stdout.starts_with("Add("));
    assert!(folder.command("inspect examples").succeeds().stdout.contains("\nnearest("));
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
