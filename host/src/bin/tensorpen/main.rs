//! The `tensorpen` command. It uses only the library's public API and its module `internal`.

mod args;
mod commands;
mod console;
mod credentials;
mod failure;
mod inputs;
mod interrupt;
mod json;
mod literal;
mod logging;
mod number;
mod print;
mod progress;
mod session;
mod settings;
mod shipment;
mod target;
mod workers;

use std::{env, process::ExitCode};

use args::{Cli, Command};
use clap::Parser;
use failure::Failure;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return misuse(error).report(env::args_os().any(|arg| arg == "--json")),
    };
    if !matches!(cli.command, Command::Worker(_)) {
        console::show_warnings();
    }
    let (json, outcome) = match &cli.command {
        Command::Run(args) => (args.call.json, commands::run(args)),
        Command::Inspect(args) => (args.json, commands::inspect(args)),
        Command::New(args) => (false, commands::new(args)),
        Command::Build(args) => (false, commands::build(args)),
        Command::Bench(args) => (args.call.json, commands::bench(args)),
        Command::Worker(args) => (false, commands::worker(args)),
        Command::Cache(args) => (args.json, commands::cache(args)),
        Command::CompileModule => tensorpen::compile_module(),
        Command::Status(args) => (args.json, commands::status(args)),
    };
    outcome.map_or_else(|failure| failure.report(json), |()| ExitCode::SUCCESS)
}

/// A request for help is an error to clap, and ends the process here.
fn misuse(error: clap::Error) -> Failure {
    let text = error.render().to_string();
    let Some(message) = text.strip_prefix("error: ") else { error.exit() };
    // clap takes some negative numbers, such as `-1e-3` and `-inf`, for a row of short flags.
    let is_refused = |arg: &String| {
        let flag = arg.get(..2).filter(|_| arg.parse::<f64>().is_ok());
        flag.is_some_and(|flag| message.starts_with(&format!("unexpected argument '{flag}'")))
    };
    Failure::usage(
        match env::args_os().filter_map(|arg| arg.into_string().ok()).rfind(is_refused) {
            Some(number) => format!("{number} looks like a flag; write PARAM={number}"),
            None => message.trim_end().to_owned(),
        },
    )
}
