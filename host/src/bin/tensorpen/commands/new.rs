use std::{
    env, fs,
    os::unix::fs::MetadataExt,
    path::{self, Path},
    process::Command,
};

use serde_json::json;

use crate::{
    args::NewArgs,
    console,
    failure::{Failure, Result},
};

const MANIFEST: &str = include_str!("../../../../templates/manifest.toml.in");
const LIBRARY: &str = include_str!("../../../../templates/lib.rs.in");
const IGNORED: &str = include_str!("../../../../templates/gitignore.in");
const OWN_WORKSPACE: &str = "\n# Keeps the crate out of any workspace above it.\n[workspace]\n";

/// Names under which a crate cannot be built or tested.
const TAKEN: &[&str] = &["alloc", "core", "proc_macro", "std", "test", "tensorpen_guest"];

pub fn new(args: &NewArgs) -> Result<()> {
    let (dir, shown) = (&args.dir, args.dir.display());
    if dir.exists() && !fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Failure::invalid(format!("{shown} exists; name a new or empty folder")));
    }
    let name = crate_name(dir)?;
    let sdk = sdk(args.sdk.as_deref())?;
    let manifest = MANIFEST.replace("@NAME@", &name).replace("@SDK@", &sdk);
    let written = fs::create_dir_all(dir.join("src")).and_then(|()| {
        fs::write(dir.join("src/lib.rs"), LIBRARY)?;
        fs::write(dir.join(".gitignore"), IGNORED)?;
        fs::write(dir.join("Cargo.toml"), &manifest)?;
        if !cargo_accepts(dir) {
            fs::write(dir.join("Cargo.toml"), manifest + OWN_WORKSPACE)?;
        }
        Ok(())
    });
    written.map_err(|error| Failure::io(format_args!("write to {shown}"), error))?;
    let module = dir.join(name.replace('-', "_") + ".wasm");
    console::to_stderr(format_args!(
        "made the crate `{name}`, with `tensorpen-guest = {sdk}`; `cargo test` in its folder \
         tests it. Next:\n  \
         tensorpen build {}\n  \
         tensorpen run {} x='[[1, 2], [3, 4]]' weights='[1, 10]'",
        for_shell(dir),
        for_shell(&module)
    ));
    Ok(())
}

fn for_shell(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|char| char.is_alphanumeric() || "/._-".contains(char));
    if is_plain { text.into_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn crate_name(dir: &Path) -> Result<String> {
    let unnamed = || Failure::usage(format!("{} does not end in a folder's name", dir.display()));
    let absolute = path::absolute(dir).map_err(|_| unnamed())?;
    let folder = absolute.file_name().ok_or_else(unnamed)?.to_string_lossy().to_lowercase();
    let words = folder.split(|char: char| !char.is_ascii_alphanumeric() && char != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let is_fit = name.starts_with(|char: char| char.is_ascii_alphabetic())
        && !TAKEN.contains(&name.replace('-', "_").as_str());
    Ok(if is_fit { name } else { format!("function-{name}").trim_end_matches('-').to_owned() })
}

/// False inside a workspace that does not list the crate. One that lists it by a pattern would
/// break if the crate were a workspace of its own.
fn cargo_accepts(dir: &Path) -> bool {
    let found =
        Command::new("cargo").args(["locate-project", "--workspace"]).current_dir(dir).output();
    found.is_ok_and(|found| found.status.success())
}

/// The SDK as a dependency in a manifest. JSON's strings are TOML's too.
fn sdk(given: Option<&str>) -> Result<String> {
    let by_path = |path: &Path| {
        let folder =
            [path.join("guest-sdk"), path.to_owned()].into_iter().find(|dir| is_sdk(dir))?;
        Some(format!("{{ path = {} }}", json!(folder.canonicalize().ok()?.to_str()?)))
    };
    let Some(given) = given else {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("guest-sdk");
        let beside = Some(source.as_path()).filter(|path| is_trusted(path)).and_then(by_path);
        return Ok(beside.unwrap_or_else(|| json!(env!("CARGO_PKG_VERSION")).to_string()));
    };
    match given.split_once(':') {
        _ if given.contains("://") => Ok(format!("{{ git = {} }}", json!(given))),
        // Cargo does not know git's short form, `user@host:path`.
        Some((host, path)) if host.contains('@') && !Path::new(given).exists() => {
            Ok(format!("{{ git = {} }}", json!(format!("ssh://{host}/{path}"))))
        }
        _ => by_path(Path::new(given)).ok_or_else(|| {
            Failure::invalid(format!(
                "{given} does not hold the crate `tensorpen-guest`; give `--sdk` tensorpen's \
                 source folder or the URL of its repository"
            ))
        }),
    }
}

/// pip builds in a temporary folder, whose name another user could take later. So only a folder of
/// this user, of root or of the program's owner counts.
fn is_trusted(folder: &Path) -> bool {
    let owner = |path: &Path| fs::symlink_metadata(path).ok().map(|metadata| metadata.uid());
    let user = tempfile::tempfile().and_then(|file| file.metadata()).ok().map(|file| file.uid());
    let trusted = [user, Some(0), env::current_exe().ok().and_then(|program| owner(&program))];
    folder.ancestors().all(|part| owner(part).is_some_and(|owner| trusted.contains(&Some(owner))))
}

fn is_sdk(folder: &Path) -> bool {
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
    manifest.lines().any(|line| line == r#"name = "tensorpen-guest""#)
}
