//! What compiles, what does not, and what a module comes to.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;
use tensorpen_tests::{Run, guest, repo_root};

use crate::support::{Finish, Loaded, builder, cargo, tensor, vector};

fn source(path: &str) -> String {
    fs::read_to_string(repo_root().join(path)).unwrap()
}

#[test]
fn score_is_small_and_imports_only_what_it_uses() {
    let size = fs::metadata(guest("guest-score")).unwrap().len();
    assert!(size < 150_000, "the module has {size} bytes");
    let score = Loaded::new(builder(), "guest-score");
    let imports: BTreeSet<&str> = score.module.imports().iter().map(|(_, name)| &**name).collect();
    let used = "arg attr result fail panic tensor_info tensor_read tensor_load tensor_from \
                region_alloc region_free thread_count parallel_for has_native_matmul native_matmul";
    assert_eq!(imports, used.split(' ').collect());

    let call = score.call("score").arg(tensor(&[2, 2], &[1f32, 2.0, 3.0, 4.0]));
    assert_eq!(call.arg(vector(&[1f32, 10.0])).attr("scale", 2).one(), vector(&[42f32, 86.0]));
}

#[test]
fn the_manuals_code_is_that_of_the_guests() {
    let manual = source("docs/functions.md");
    let rust = source("tests/guests/rust/manual/src/lib.rs");
    for (language, compiled) in [("rust", rust), ("c", source("tests/guests/c/scale.c"))] {
        let fence = format!("```{language}\n");
        assert!(manual.contains(&fence));
        for block in manual.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap()) {
            assert!(compiled.contains(block), "no guest has this code:\n{block}");
        }
    }
    assert!(manual.contains(&source("tests/guests/rust/score/src/lib.rs")));
    let manual = Loaded::new(builder().devices(2), "guest-manual");
    let parts = [vector(&[1f32, -2.0]), vector(&[3f32; 70_000]), vector::<f32>(&[])];
    assert_eq!(
        parts.iter().fold(manual.call("there_and_back"), |call, x| call.arg(x)).all(),
        parts
    );
}

/// An error's line, the tokens that it points at, and its message.
fn compile_errors(flag: &str) -> Vec<(usize, String, String)> {
    let mut command = cargo("rustc", "guest-misuse");
    let printed = command.args(["--message-format=json", "--", "--cfg", flag]).exits_with(101);
    let error = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        let message = Some(&line["message"]).filter(|message| message["level"] == "error")?;
        let span = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        let column = |name: &str| span["text"][0][name].as_u64().unwrap() as usize - 1;
        let tokens =
            &span["text"][0]["text"].as_str()?[column("highlight_start")..column("highlight_end")];
        let text = message["message"].as_str()?.to_owned();
        Some((span["line_start"].as_u64()? as usize, tokens.to_owned(), text))
    };
    printed.stdout.lines().filter_map(error).collect()
}

#[test]
fn misuse_is_a_compile_error_at_the_token() {
    for file in ["macros", "types"] {
        let mut errors = compile_errors(&format!("misuse_of_{file}"));
        let cases = source(&format!("tests/guests/rust/misuse/src/{file}.rs"));
        // Counted from 0, a comment's line is the number of the line before it.
        for (line, comment) in cases.lines().enumerate() {
            let Some(comment) = comment.trim().strip_prefix("//~ ") else { continue };
            let (tokens, text) = comment.split_once(" => ").unwrap();
            let found =
                errors.iter().position(|e| (e.0, &*e.1) == (line, tokens) && e.2.contains(text));
            errors.remove(
                found.unwrap_or_else(|| panic!("{file}.rs:{line}: {comment}\n{errors:#?}")),
            );
        }
        assert!(errors.is_empty(), "{file}.rs has other errors too: {errors:#?}");
    }
}
