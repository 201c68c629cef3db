//! Runs the `sh` blocks of the manual. A `text` block right after one is what it must print.

use std::{env, fs, os::unix::fs::symlink, process::Command};

use tensorpen::ErrorKind;
use tensorpen_tests::{
    Run, binary, builtin_dir, cache_dir, guest_toolchain_path, repo_root, scratch, target_dir,
    with_guest_toolchain,
};

/// `cargo run` stands for the binary under test. Installing, testing and benchmarking are left to
/// `tests/release.sh`.
const PRELUDE: &str = r#"
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
cargo() {
    case $1 in
        run) while [[ $1 != -- ]]; do shift; done; shift; tensorpen "$@" ;;
        install) ;;
        *) command cargo "$@" ;;
    esac
}
"#;

const SEPARATOR: &str = "-- end of block --\n";

/// Each block's commands, and its output if the page gives that.
fn blocks(page: &str) -> Vec<(String, Option<&str>)> {
    let parts: Vec<&str> = page.split("```").collect();
    let block = |index: usize| {
        let lines = parts[index].strip_prefix("sh\n")?.lines();
        let commands: Vec<&str> = lines.filter(|line| !line.starts_with("tests/")).collect();
        let adjacent = parts.get(index + 2).filter(|_| parts[index + 1].trim().is_empty());
        Some((commands.join("\n"), adjacent.and_then(|next| next.strip_prefix("text\n"))))
    };
    (1..parts.len()).step_by(2).filter_map(block).collect()
}

fn page(name: &str) -> String {
    fs::read_to_string(repo_root().join(name)).unwrap()
}

fn check(name: &str) {
    let page = page(name);
    let blocks = blocks(&page);
    assert!(!blocks.is_empty(), "{name} has no commands");
    let ended = |(commands, _): &(String, _)| format!("{commands}\nprintf %s '{SEPARATOR}'\n");
    let script = PRELUDE.to_owned() + &blocks.iter().map(ended).collect::<String>();

    let folder = scratch();
    for shared in ["functions", "guest-sdk"] {
        symlink(repo_root().join(shared), folder.path().join(shared)).unwrap();
    }
    symlink(target_dir().join("models"), folder.path().join("models")).unwrap();
    let (program, toolchain) = (binary(), guest_toolchain_path());
    let path = program.parent().map(Into::into).into_iter().chain(env::split_paths(&toolchain));
    let mut shell = Command::new("bash");
    with_guest_toolchain(&mut shell).env("PATH", env::join_paths(path).unwrap());
    shell.env("TENSORPEN_CACHE_DIR", cache_dir()).env("TENSORPEN_BUILTIN_DIR", builtin_dir());
    let stdout = shell.current_dir(&folder).args(["-c", &script]).succeeds().stdout;

    let outputs: Vec<&str> = stdout.split_terminator(SEPARATOR).collect();
    assert_eq!(outputs.len(), blocks.len());
    for ((commands, expected), output) in blocks.iter().zip(outputs) {
        // A block's last commands are the ones whose output a page shows.
        assert!(output.ends_with(expected.unwrap_or("")), "{name}:\n{commands}\nprinted\n{output}");
    }
}

#[test]
fn the_readmes_commands_work() {
    check("README.md");
}

#[test]
fn the_command_line_pages_commands_work() {
    check("docs/cli.md");
}

#[test]
fn the_models_pages_commands_work() {
    check("docs/onnx.md");
}

#[test]
fn the_operators_commands_work() {
    check("docs/workers.md");
}

#[test]
fn the_cache_pages_commands_work() {
    check("docs/cache.md");
}

#[test]
fn the_remote_pages_commands_work() {
    check("docs/remote.md");
}

#[test]
fn the_readmes_function_is_the_one_that_the_tests_build() {
    let source = page("tests/guests/rust/score/src/lib.rs");
    assert!(page("README.md").contains(&format!("```rust\n{source}```")));
}

#[test]
fn the_sandbox_page_has_every_kind_of_error() {
    let page = page("docs/sandbox.md");

    for kind in ErrorKind::ALL {
        let (code, fault, ran) = (kind.grpc_code(), kind.fault(), kind.ran());
        assert!(page.contains(&format!("| `{kind}` | {code} | {fault:?} | {ran:?} |")), "{kind}");
    }
}

/// As GitHub makes it from a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    words.chars().filter(is_kept).collect::<String>().replace(' ', "-")
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let files = fs::read_dir(repo_root().join("docs")).unwrap().map(Result::unwrap);
    let names = files.map(|file| format!("docs/{}", file.file_name().display()));
    let pages: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
    for name in &pages {
        assert!(page("README.md").contains(&format!("]({name}) |")), "the README lacks {name}");
    }
    for name in pages.iter().map(String::as_str).chain(["README.md"]) {
        let (path, text) = (repo_root().join(name), page(name));
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_section = || {
                let text = fs::read_to_string(&file).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(file.exists() && (section.is_empty() || has_section()), "{name}: {link}");
        }
    }
}
