//! Prints each speed and memory figure beside its baseline. Arguments pick groups by name, or by
//! what stands before a name's hyphen.

mod bare;
mod calls;
mod eager;
mod growth;
mod kernels;
mod lifecycle;
mod models;
mod operators;
mod peer;
mod python;
mod remote;
mod report;
mod runtimes;
mod tenants;
mod tensors;

use tensorpen::{Context, ContextBuilder, Module};
use tensorpen_tests::{cache_dir, guest};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Group = (&'static str, fn() -> Result);

const GROUPS: &[Group] = &[
    ("product", kernels::product),
    ("operators-one", || operators::against_peers(1)),
    ("operators-two", || operators::against_peers(2)),
    ("operators-odd", operators::odd_sizes),
    ("models-sandboxed", models::sandboxed),
    ("models-native", models::with_native_product),
    ("models-start", models::first_result),
    ("models-memory", models::memory),
    ("calls", calls::small_calls),
    ("reuse", tensors::reuse),
    ("sharing", tensors::sharing),
    ("add", tensors::add),
    ("chain", eager::chains),
    ("scale", eager::scale),
    ("cache", tenants::cache),
    ("fairness", tenants::fairness),
    ("contexts", tenants::contexts),
    ("tensorflow", eager::scalar_add),
    ("remote-call", remote::scalar_call),
    ("remote-chain", remote::chain),
    ("remote-bulk", remote::bulk),
    ("remote-huge", remote::huge),
    ("remote-busy", remote::call_during_bulk),
    ("growth", growth::tenfold),
    ("lifecycle", lifecycle::start_and_idle),
    ("python", python::calls),
    ("batches", python::batches),
];

fn builder() -> ContextBuilder {
    Context::builder().cache_dir(cache_dir())
}

fn bench_module(context: &Context) -> Result<Module> {
    Ok(context.register_file(guest("guest-bench"))?)
}

fn main() -> Result {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if chosen == [remote::baselines::SERVE] {
        return remote::baselines::serve();
    }
    if let [first, model] = &chosen[..]
        && first == models::MEASURE
    {
        return models::measure_memory(model);
    }
    if let [first, job, size] = &chosen[..]
        && first == growth::MEASURE
    {
        return growth::measure(job, size);
    }
    let picks = |arg: &str, name: &str| arg == name || name.split('-').next() == Some(arg);
    if let Some(unknown) =
        chosen.iter().find(|arg| GROUPS.iter().all(|(name, _)| !picks(arg, name)))
    {
        let known: Vec<_> = GROUPS.iter().map(|(name, _)| name).collect();
        return Err(format!("no group is named {unknown}; there are {known:?}").into());
    }
    report::header();
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|arg| picks(arg, name));
    GROUPS.iter().filter(|(name, _)| is_chosen(name)).try_for_each(|(_, run)| run())
}
