//! Each layer of the host uses only those before it, as `docs/architecture.md` says.

use std::{fs, path::Path};

use tensorpen_tests::repo_root;

/// What is at the top of `host/src`, and `system`, come before all of these.
const LAYERS: [&str; 6] = ["tensor", "formats", "module", "sandbox", "runtime", "remote"];

/// The crates that only some layers may know.
const CRATES: [(&str, &str); 4] = [
    ("wasmtime", "sandbox"),
    ("prost", "remote"),
    ("tonic", "remote"),
    ("tensorpen_proto", "remote"),
];

/// Without comments, whose links may point anywhere.
fn code(path: &Path) -> String {
    let Ok(entries) = fs::read_dir(path) else {
        let source = fs::read_to_string(path).unwrap();
        return source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    };
    entries.map(|entry| code(&entry.unwrap().path())).collect()
}

/// The first name of each path that follows `prefix`, in braces or not.
fn names_after<'a>(prefix: &str, code: &'a str) -> Vec<&'a str> {
    let word = |text: &'a str| {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    };
    let mut names = Vec::new();
    for rest in code.split(prefix).skip(1) {
        names.push(word(rest));
        let mut depth = 0;
        for (at, character) in rest.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (..=0, _) => break,
                (1, '{' | ',') => names.push(word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn no_layer_uses_a_later_one() {
    let source = repo_root().join("host/src");
    let root = code(&source.join("lib.rs"));
    for (index, layer) in ["system"].iter().chain(&LAYERS).enumerate() {
        let code = code(&source.join(layer));
        let used = names_after("crate::", &code);
        for later in &LAYERS[index..] {
            let exported = names_after(&format!("pub use {later}::"), &root);
            assert!(!exported.is_empty(), "{later} exports nothing");
            let found = used.iter().find(|name| *name == later || exported.contains(name));
            assert_eq!(found, None, "{layer} uses {later}");
        }
        for (name, owner) in CRATES {
            let is_used = code.contains(&format!("{name}::"));
            assert!(!is_used || owner == *layer, "{layer} uses {name}");
        }
    }
}

#[test]
fn the_check_reads_nested_imports() {
    let code = "use crate::{ A, remote::{B, c::D}, text::e, }; fn f() { crate::g::h({ i, j }) }";
    assert_eq!(names_after("crate::", code), ["A", "remote", "text", "g"]);
}
