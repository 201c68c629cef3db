//! What a user or an operator can set.

use std::{collections::BTreeMap, fs, process::Command};

use tensorpen::{Context, DType, Limits, Result, TenantConfig, Worker, WorkerConfig};
use tensorpen_tests::{Place, Run, Site, WorkerProcess, binary, cache_dir, repo_root, scratch};

use crate::{
    guest::Guest,
    support::*,
    table::{Row, figure, rows},
};

#[test]
fn the_table_has_every_limit_with_its_default() {
    let (defaults, mut names) = (Limits::default(), Vec::new());
    for row in rows().into_iter().filter(|row| row.set_as == "Limit") {
        let mut limits = defaults.clone();
        match &*row.default {
            "Half the memory" => {
                let machine = fs::read_to_string("/proc/meminfo").unwrap();
                assert!(limits.memory_budget <= figure(&machine) as u64 * 1024 / 2);
            }
            "A quarter of the memory" => {
                limits.compile_memory = (limits.memory_budget / 2).min(8 << 30);
            }
            value => limits.set(&row.name, &value.replace([',', ' '], "")).unwrap(),
        }
        assert_eq!(limits, defaults, "{}", row.name);
        names.push(row.name);
    }
    let listing = defaults.to_string();
    let mut known: Vec<_> = listing.lines().map(|line| line.split(' ').next().unwrap()).collect();
    known.sort();
    names.sort();
    assert_eq!(names, known);
}

#[test]
fn the_table_has_every_quota_with_its_default() {
    let worker = WorkerProcess::start(&[]);
    let tenant = Context::builder().worker_status(&worker.address).unwrap().tenants.remove(0);
    let stated = |row: Row| {
        let most = match &*row.default {
            "None" => None,
            "As `calls`" => Some(tenant.quotas["calls"]),
            _ => Some(row.most() as u64),
        };
        Some((row.name.strip_prefix("quota ")?.to_owned(), most))
    };
    let quotas = rows().into_iter().filter(|row| row.set_as == "Quota");
    let found = tenant.held.keys().map(|name| (name.clone(), tenant.quotas.get(name).copied()));
    assert_eq!(quotas.filter_map(stated).collect::<BTreeMap<_, _>>(), found.collect());
}

#[test]
fn threads_and_devices() {
    let (threads, devices) = (Row::named("threads"), Row::named("devices"));
    assert_eq!(Context::new().unwrap().devices().len(), devices.most());
    for (row, set) in [
        (threads, tensorpen::ContextBuilder::threads as fn(_, _) -> _),
        (devices, tensorpen::ContextBuilder::devices),
    ] {
        let most = figure(row.bounds.split_once("At most").unwrap().1);
        let facts = format!("{} must be from 1 to {most}, not {}", row.name, most + 1);
        row.refuses(set(Context::builder(), most + 1).build(), &[&facts]);
        set(Context::builder(), most).build().unwrap();
    }
}

/// With the limit in this process, on both sides, and on the worker alone.
fn sites(limit: &str, value: usize) -> [Site; 3] {
    let start = |place: Place| place.setup().limit(limit, &value.to_string()).start();
    let both = start(Place::Worker);
    [start(Place::Local), both.neighbour(), both]
}

fn holds_at<T: std::fmt::Debug>(
    row: Row,
    most: usize,
    attempt: impl Fn(&Site, usize) -> Result<T>,
) {
    let words = [most.to_string(), (most + 1).to_string(), format!("limit `{}`", row.name)];
    for site in &sites(&row.name, most) {
        row.refuses(attempt(site, most + 1), &words.each_ref().map(String::as_str));
        attempt(site, most).unwrap();
    }
}

fn call_f(site: &Site, wasm: Vec<u8>) -> Result<tensorpen::Outputs> {
    site.call(&site.context.register(wasm)?.function("f")?).run()
}

#[test]
fn tensor_size() {
    holds_at(Row::named("tensor_size"), MIB, |site, len| {
        site.code("").arg(zeros(DType::U8, &[len])).run()
    });
}

#[test]
fn module_size() {
    let module = |len| wat::parse_str(Guest::of("").data(0, vec![1; len]).text()).unwrap();
    let overhead = module(30_000).len() - 30_000;
    holds_at(Row::named("module_size"), 32 << 10, |site, len| call_f(site, module(len - overhead)));
}

#[test]
fn table_elements() {
    holds_at(Row::named("table_elements"), 100, |site, count| {
        let guest = Guest::of("").field(&format!("(table {count} funcref)"));
        call_f(site, wat::parse_str(guest.text()).unwrap())
    });
}

#[test]
fn handles() {
    let row = Row::named("handles");
    for site in &sites("handles", 20) {
        let hold =
            |count| site.code(&crate::guest::repeat(count, "(drop (call $draft ##0))")).run();
        row.refuses(hold(21), &["20", "limit `handles`"]);
        hold(20).unwrap();
    }
    let site = Place::Local.setup().limit("handles", "20").start();
    let mut held: Vec<_> = (0..20).map(|n| site.context.tensor(bytes([n])).unwrap()).collect();
    row.refuses(site.context.tensor(bytes([20])), &["20 handles", "limit `handles`"]);
    assert_eq!(held.pop().unwrap().fetch().unwrap(), bytes([19]));
    site.still_works();
}

#[test]
fn descriptors() {
    let (row, folder) = (Row::named("Descriptors"), scratch());
    assert_eq!(row.default, "Half");
    let run = |open_files: usize| {
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -n 200 && exec \"$@\"", "sh"]).arg(binary()).arg("run");
        command.arg(repo_root().join("tests/guests/wat/hostile.wat:answer"));
        command.arg(format!("--limit=open_files={open_files}")).arg("--dir").arg(folder.path());
        command.env("TENSORPEN_CACHE_DIR", cache_dir());
        command
    };
    let refusal = run(100).exits_with(1).stderr;
    let words = [row.kind().unwrap().name(), "`ulimit -n`", "`open_files`"];
    assert!(words.iter().all(|word| refusal.contains(word)), "{refusal}");
    run(90).succeeds();
}

/// Starts a worker with this one tenant, and asks it for its status.
fn serve(name: &str, token: &str) -> Result<String> {
    let tenant = TenantConfig::new(name).token(token);
    let config = WorkerConfig::new(Context::builder()).listen("127.0.0.1:0").tenant(tenant);
    let worker = Worker::start(&config)?;
    let mut status =
        Context::builder().token(token).worker_status(&worker.address().to_string())?;
    Ok(status.tenants.remove(0).name)
}

#[test]
fn tokens_and_names_of_tenants() {
    let token = Row::named("Token");
    token.is_edge_of(&["a token"], |len| serve("ann", &"t".repeat(len)));
    let least = figure(&token.bounds);
    token.refuses(serve("ann", &"t".repeat(least - 1)), &[&format!("at least {least}")]);
    let name = Row::named("Tenant's name");
    name.is_edge_of(&["a name"], |len| serve(&"n".repeat(len), &"t".repeat(least)));
}

#[test]
fn a_time_that_could_be_minutes_or_months_is_refused() {
    let mut limits = Limits::default();
    refused(
        limits.set("timeout", "5M"),
        tensorpen::ErrorKind::InvalidArgument,
        &["`timeout`", "5M"],
    );
    limits.set("timeout", "2m").unwrap();
    assert_eq!(limits.timeout.as_secs(), 120);
}
