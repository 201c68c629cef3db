use std::{
    env, fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::json;
use tensorpen::{Context, ErrorKind};

use crate::{
    args::BuildArgs,
    console::{self, listed, one_line},
    failure::{Failure, Result},
};

const TARGET: &str = "wasm32-unknown-unknown";

const RUSTFLAGS: [&str; 3] = [
    "-Ctarget-feature=+simd128,+relaxed-simd",
    // Each thread of a parallel section needs a stack of its own.
    "-Clink-arg=--export=__stack_pointer",
    "--cfg=getrandom_backend=\"custom\"",
];

/// Stripping only the debug information keeps the function names for backtraces.
const PROFILE: [&str; 6] = [
    "inherits='release'",
    "opt-level=3",
    "codegen-units=1",
    "lto=true",
    "panic='abort'",
    "strip='debuginfo'",
];

/// One line of Cargo's JSON output.
#[derive(Deserialize)]
struct Artifact {
    filenames: Vec<PathBuf>,
}

pub fn build(args: &BuildArgs) -> Result<()> {
    let dir = &args.dir;
    if !dir.join("Cargo.toml").is_file() {
        let message =
            format!("{} holds no Cargo.toml; `tensorpen new` makes a crate", dir.display());
        return Err(Failure::new(ErrorKind::NotFound, message));
    }
    args.output.iter().try_for_each(|path| super::check_folder_of(path))?;
    check_toolchain(dir)?;
    let built = compile(dir)?;
    let module = Context::builder().no_cache().build()?.register_file(&built)?;

    let beside = || dir.join(built.file_name().unwrap_or_default());
    let output = args.output.clone().unwrap_or_else(beside);
    copy(&built, &output)
        .map_err(|error| Failure::io(format_args!("write {}", output.display()), error))?;
    let functions = listed(module.signatures().map(|signature| &signature.name));
    console::to_stderr(format_args!(
        "built {functions} in {}",
        ByteSize(module.binary().len() as u64)
    ));
    console::to_stdout(|out| writeln!(out, "{}", one_line(&output.to_string_lossy())))
}

fn output_of(command: &mut Command) -> Result<Output> {
    command.stderr(Stdio::inherit()).output().map_err(|error| {
        let program = command.get_program().display();
        Failure::io(format_args!("run `{program}`, so check that Rust is installed"), error)
    })
}

fn check_toolchain(dir: &Path) -> Result<()> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc.args(["--print", "target-libdir", "--target", TARGET]).current_dir(dir);
    let printed = output_of(&mut rustc)?;
    if Path::new(String::from_utf8_lossy(&printed.stdout).trim_end()).is_dir() {
        return Ok(());
    }
    Err(Failure::new(
        ErrorKind::NotFound,
        format!(
            "this Rust toolchain cannot build for {TARGET}; run `rustup target add {TARGET}`, \
             or install conda-forge's `rust` and `rust-std-{TARGET}` and put them on the PATH"
        ),
    ))
}

fn compile(dir: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(dir).args(["rustc", "--lib", "--crate-type=cdylib", "--target", TARGET]);
    cargo.args(["--profile=tensorpen", "--message-format=json-render-diagnostics"]);
    cargo.args(PROFILE.map(|setting| format!("--config=profile.tensorpen.{setting}")));
    // Cargo takes flags from one place only, and the environment wins over its configuration.
    let plain = |flags: String| flags.split_whitespace().collect::<Vec<_>>().join("\x1f");
    match env::var("CARGO_ENCODED_RUSTFLAGS").or_else(|_| env::var("RUSTFLAGS").map(plain)) {
        Ok(own) => {
            let flags: Vec<&str> = own.split_terminator('\x1f').chain(RUSTFLAGS).collect();
            cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        }
        Err(_) => cargo.arg(format!("--config=target.{TARGET}.rustflags={}", json!(RUSTFLAGS))),
    };
    let finished = output_of(&mut cargo)?;

    // The crate itself is built last.
    let messages = finished.stdout.split(|&byte| byte == b'\n');
    let artifacts = messages.filter_map(|line| serde_json::from_slice::<Artifact>(line).ok());
    let mut files = artifacts.flat_map(|artifact| artifact.filenames);
    let module = files.rfind(|file| file.extension().is_some_and(|ending| ending == "wasm"));
    let failed =
        || Failure::new(ErrorKind::InvalidModule, format!("{} did not build", dir.display()));
    module.filter(|_| finished.status.success()).ok_or_else(failed)
}

/// The copy appears whole or not at all, and is not marked executable as the linker's file is.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    if fs::symlink_metadata(to).is_ok_and(|old| !old.is_file()) {
        return fs::write(to, fs::read(from)?);
    }
    let mut file = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(to.with_file_name("."))?;
    file.write_all(&fs::read(from)?)?;
    file.persist(to)?;
    Ok(())
}
