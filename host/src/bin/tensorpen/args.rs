//! The command line's grammar and help.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, Parser, Subcommand, value_parser};
use tensorpen::DeviceName;

use crate::{
    commands::{StatusArgs, WorkerArgs},
    credentials::Credentials,
    settings::Settings,
};

/// Runs untrusted tensor code at full speed, in WebAssembly sandboxes
#[derive(Parser)]
#[command(
    name = "tensorpen",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  tensorpen run ops:Add '[1, 2, 3]' 10
  tensorpen inspect examples
  tensorpen new scoring && tensorpen build scoring

Results go to stdout and all else to stderr. The exit status is 0 for success, 1 for a failed call \
or a bad file, and 2 for bad usage."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Call a function, and print or save its results
    #[command(after_help = "\
Examples:
  tensorpen run ops:MatMul '[[1, 2], [3, 4]]' '[5, 6]'
  tensorpen run examples:nearest digits.npz --attr k=3 -o predicted.npy
  tensorpen run scoring.wasm:score x=x.npy weights=w.npy --timeout 2s --workers 1")]
    Run(RunArgs),

    /// Show a module's hash, imports and signatures, or a tensor file's dtypes and shapes
    #[command(after_help = "\
Examples:
  tensorpen inspect scoring.wasm
  tensorpen inspect ops:Softmax
  tensorpen inspect pipeline.wasm:serve --bind model=scoring.wasm:score
  tensorpen inspect weights.safetensors")]
    Inspect(InspectArgs),

    /// Make a Rust crate that holds a function and its test
    #[command(after_help = "\
Example:
  tensorpen new scoring && tensorpen build scoring
  tensorpen run scoring/scoring.wasm x='[[1, 2], [3, 4]]' weights='[1, 10]'")]
    New(NewArgs),

    /// Compile a crate of functions to WebAssembly, and print the module's path
    #[command(after_help = "Example:\n  tensorpen build scoring -o scoring.wasm")]
    Build(BuildArgs),

    /// Measure a function's cold start and warm latency
    #[command(after_help = "Example:\n  tensorpen bench examples:nearest digits.npz --threads 1")]
    Bench(BenchArgs),

    /// Serve calls from other processes, until stopped
    #[command(after_help = "\
It prints `listening on ADDR` when it is ready. Without a token, whoever can reach that address can run \
functions. SIGHUP makes it read its files again, and SIGTERM lets its calls end before it stops.

Example:
  tensorpen worker --listen 127.0.0.1:7070 --memory 1GiB &
  tensorpen run ops:Add 1 2 --connect 127.0.0.1:7070")]
    Worker(WorkerArgs),

    /// List, warm or clear the folder of compiled code
    #[command(after_help = "\
Examples:
  tensorpen cache warm ops scoring.wasm --tenant acme
  tensorpen cache list
  tensorpen cache clear --tenant acme")]
    Cache(crate::commands::CacheArgs),

    /// What the library runs as its compiler.
    #[command(hide = true)]
    CompileModule,

    /// Show the devices, contexts, calls, memory and cache of running workers
    #[command(after_help = "Example:\n  tensorpen status 127.0.0.1:7070 127.0.0.1:7071")]
    Status(StatusArgs),
}

#[derive(Args)]
pub struct RunArgs {
    /// Save the results to an .npy, .npz or .safetensors file instead of printing them
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub call: CallArgs,
}

#[derive(Args)]
pub struct BenchArgs {
    /// How many warm calls to time [default: as many as fit in a second]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000))]
    pub calls: Option<u32>,

    #[command(flatten)]
    pub call: CallArgs,
}

#[derive(Args)]
pub struct CallArgs {
    /// FILE.wasm:NAME, FILE.wat:NAME, FILE.onnx, ops:NAME or examples:NAME. A module's only
    /// function needs no name
    pub function: OsString,

    #[command(flatten)]
    pub given: Given,

    /// Print one JSON object, also on failure
    #[arg(long)]
    pub json: bool,

    /// Write a timeline of the calls, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,

    /// Start N worker processes on loopback for this run
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    #[arg(help_heading = "Placement", conflicts_with = "Credentials")]
    pub workers: Option<u16>,

    /// Use running workers
    #[arg(long, value_name = "ADDR,...", value_delimiter = ',', value_parser = address)]
    #[arg(help_heading = "Placement", conflicts_with = "workers")]
    pub connect: Vec<String>,

    /// Use the running workers that a TOML or JSON file lists [default: those of TF_CONFIG]
    #[arg(long, value_name = "FILE", help_heading = "Placement")]
    #[arg(conflicts_with_all = ["workers", "connect"])]
    pub cluster: Option<PathBuf>,

    /// Where the call runs, such as CPU:1 or /job:worker/task:1 [default: the first worker, if any]
    #[arg(long, value_name = "NAME", value_parser = device, help_heading = "Placement")]
    pub device: Option<DeviceName>,

    #[command(flatten)]
    pub settings: Settings,

    #[command(flatten)]
    pub credentials: Credentials,
}

// What a function is given.
#[derive(Args)]
pub struct Given {
    #[arg(
        value_name = "INPUT",
        allow_negative_numbers = true,
        help = "\
[PARAM=]FILE or [PARAM=]LITERAL, such as x=x.npy or x='[[1, 2], [3, 4]]'. The members of an .npz or \
.safetensors file go to the parameters of their names, and PARAM=FILE:MEMBER picks one. PARAM=@FILE \
gives bytes or text. Repeat a PARAM to fill a list"
    )]
    pub inputs: Vec<OsString>,

    /// Set an attribute, such as k=3 or axes=0,1
    #[arg(long = "attr", value_name = "NAME=VALUE", value_parser = pair)]
    pub attrs: Vec<(String, String)>,

    /// Fill a slot that the function calls, or supply an operator that a model needs
    #[arg(long = "bind", value_name = "SLOT=FUNCTION", value_parser = pair)]
    pub callees: Vec<(String, String)>,
}

#[derive(Args)]
pub struct InspectArgs {
    /// A tensor file, a model, a module, `ops` or `examples`. MODULE:NAME shows one function,
    /// and what a worker would be sent for it
    pub file: OsString,

    #[command(flatten)]
    pub given: Given,

    /// Print one JSON object, also on failure
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct NewArgs {
    /// A new or empty folder, whose name the crate takes
    pub dir: PathBuf,

    /// Where the guest SDK is [default: beside this program's source if that is still there, else
    /// the published one]
    #[arg(long, value_name = "PATH|GIT_URL")]
    pub sdk: Option<String>,
}

#[derive(Args)]
pub struct BuildArgs {
    /// The crate's folder
    #[arg(default_value = ".")]
    pub dir: PathBuf,

    /// Where the module goes [default: DIR/CRATE.wasm]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub fn address(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err("expected HOST:PORT, such as 127.0.0.1:7070"),
    }
}

pub fn device(text: &str) -> Result<DeviceName, String> {
    DeviceName::parse_request(text).map_err(|error| error.message().to_owned())
}
