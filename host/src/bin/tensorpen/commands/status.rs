use std::{
    io::{self, Write},
    thread,
    time::Duration,
};

use bytesize::ByteSize;
use clap::Args;
use serde_json::{Value, json};
use tensorpen::{Context, Result as Answer, TenantStatus, WorkerStatus};

use crate::{
    args::address,
    console,
    credentials::Credentials,
    failure::{Failure, Result},
    json,
};

const QUOTAS: [&str; 8] = [
    "contexts",
    "calls",
    "nested_calls",
    "modules",
    "memory",
    "connections",
    "instances",
    "buffers",
];

#[derive(Args)]
pub struct StatusArgs {
    /// The workers to ask
    #[arg(value_name = "ADDR", required = true, value_delimiter = ',', value_parser = address)]
    addresses: Vec<String>,

    /// Print one JSON object, also on failure
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    credentials: Credentials,
}

pub fn status(args: &StatusArgs) -> Result<()> {
    let builder = &args.credentials.apply(Context::builder())?;
    let answers: Vec<(&str, Answer<WorkerStatus>)> = thread::scope(|scope| {
        let ask = |address| scope.spawn(move || (address, builder.worker_status(address)));
        let asking: Vec<_> = args.addresses.iter().map(String::as_str).map(ask).collect();
        asking.into_iter().filter_map(|thread| thread.join().ok()).collect()
    });
    if args.json {
        let workers: Value = answers.iter().map(|(at, answer)| worker_json(at, answer)).collect();
        json::print(&json!({ "workers": workers }))?;
    } else {
        let mut answered =
            answers.iter().filter_map(|(at, answer)| Some((at, answer.as_ref().ok()?)));
        console::to_stdout(|out| answered.try_for_each(|(at, status)| print(out, at, status)))?;
    }
    let errors = answers.iter().filter_map(|(_, answer)| answer.as_ref().err());
    match errors.inspect(|error| console::to_stderr(format_args!("error: {error}"))).count() {
        0 => Ok(()),
        _ => Err(Failure::Reported),
    }
}

fn worker_json(address: &str, answer: &Answer<WorkerStatus>) -> Value {
    let tenant = |tenant: &TenantStatus| {
        json!({
            "name": tenant.name,
            "held": tenant.held,
            "quotas": tenant.quotas,
            "calls_waiting": tenant.calls_waiting,
            "calls_ended": tenant.calls_ended,
            "calls_failed": tenant.calls_failed,
            "cpu_seconds": tenant.cpu_time.as_secs_f64(),
        })
    };
    match answer {
        Ok(status) => json!({
            "address": address,
            "version": status.version,
            "uptime_seconds": status.uptime.as_secs_f64(),
            "draining": status.is_draining,
            "devices": status.devices,
            "tenants": status.tenants.iter().map(tenant).collect::<Value>(),
            "totals": status.totals,
        }),
        Err(error) => json!({
            "address": address,
            "error": {"kind": error.kind().name(), "message": error.message()},
        }),
    }
}

fn print(out: &mut dyn Write, address: &str, status: &WorkerStatus) -> io::Result<()> {
    let WorkerStatus { version, devices, .. } = status;
    let state = if status.is_draining { "draining" } else { "serving" };
    let uptime = humantime::format_duration(Duration::from_secs(status.uptime.as_secs()));
    let plural = if *devices == 1 { "" } else { "s" };
    writeln!(out, "{address}: {state}, version {version}, up {uptime}, {devices} device{plural}")?;

    let header = ["tenant"].iter().chain(&QUOTAS).chain(&["waiting", "ended", "failed", "cpu"]);
    let mut rows: Vec<Vec<_>> = vec![header.map(|name| name.to_uppercase()).collect()];
    rows.extend(status.tenants.iter().map(row));
    console::aligned(&rows).try_for_each(|line| writeln!(out, "  {line}"))?;

    let total = |name: &str| status.totals.get(name).map_or(0, |&value| value as u64);
    if !status.totals.is_empty() {
        let [held, limit] =
            ["memory_bytes", "memory_limit_bytes"].map(|name| ByteSize(total(name)));
        writeln!(out, "  memory: {held} of {limit}")?;
        let [in_memory, on_disk] =
            ["cache_memory_bytes", "cache_disk_bytes"].map(|name| ByteSize(total(name)));
        let [compiled, fetched] = ["compiles_total", "cache_peer_hits_total"].map(total);
        let compiling = total("compiles_running").saturating_add(total("compiles_waiting"));
        writeln!(
            out,
            "  cache: {in_memory} in memory, {on_disk} on disk; {compiled} compiled, {fetched} \
             fetched, {compiling} compiling"
        )?;
    }
    Ok(())
}

/// What the tenant holds, over what it may hold.
fn row(tenant: &TenantStatus) -> Vec<String> {
    let share = |name: &&str| {
        let show = |&amount: &u64| match *name {
            "memory" | "buffers" => ByteSize(amount).to_string().replace(' ', ""),
            _ => amount.to_string(),
        };
        let amounts = [tenant.held.get(*name).or(Some(&0)), tenant.quotas.get(*name)];
        amounts.into_iter().flatten().map(show).collect::<Vec<_>>().join("/")
    };
    let mut cells = vec![tenant.name.clone()];
    cells.extend(QUOTAS.iter().map(share));
    cells.extend(
        [tenant.calls_waiting, tenant.calls_ended, tenant.calls_failed]
            .map(|count| count.to_string()),
    );
    cells.push(format!("{:.1}s", tenant.cpu_time.as_secs_f64()));
    cells
}
