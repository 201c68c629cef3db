//! Prometheus metrics. Their only labels are tenants' names and names of our own, so no client
//! can add a series, and nothing needs escaping.

use std::{
    convert::Infallible,
    fmt::{self, Write},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use http::{Request, Response, StatusCode, header::CONTENT_TYPE};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::{Server, connection::next_socket, ledger::BUCKETS, lobby::Lobby};
use crate::{sandbox::Signal, tensor::Budget};

const MAX_SCRAPERS: usize = 16;
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);

/// The name, the meaning and the value of each metric that has no tenant.
pub fn totals(server: &Server) -> Vec<(&'static str, &'static str, f64)> {
    let (memory, cache) = (Budget::process(), server.threads.code.stats());
    let counts = [
        ("draining", "1 once it takes no new work", server.draining.is_raised().into()),
        ("memory_bytes", "Memory charged to all tenants", memory.used()),
        ("memory_limit_bytes", "Memory that all tenants may hold", memory.limit()),
        ("unauthenticated_connections", "Connections yet to be known", server.lobby.waiting()),
        ("auth_failures_total", "Refused tokens and handshakes", server.refusals.load(Relaxed)),
        ("cache_memory_bytes", "Compiled code in memory", cache.memory_bytes),
        ("cache_memory_entries", "Modules whose code is in memory", cache.memory_entries),
        ("cache_disk_bytes", "Compiled code on disk", cache.disk_bytes),
        ("cache_disk_entries", "Modules whose code is on disk", cache.disk_entries),
        ("cache_memory_hits_total", "Code found in memory", cache.memory_hits),
        ("cache_disk_hits_total", "Code found on disk", cache.disk_hits),
        ("cache_peer_hits_total", "Code fetched from other workers", cache.peer_hits),
        ("cache_served_total", "Code sent to other workers", cache.served),
        ("compiles_total", "Modules compiled", cache.compiles),
        ("compile_failures_total", "Compiles that failed", cache.compile_failures),
        ("compiles_running", "Compiles under way", cache.compiles_running),
        ("compiles_waiting", "Compiles that wait for their turn", cache.compiles_waiting),
    ];
    let times = [
        ("uptime_seconds", "Time since the start", server.started.elapsed()),
        ("compile_seconds_total", "Time of the compiles that succeeded", cache.compile_time),
    ];
    let times = times.map(|(name, help, time)| (name, help, time.as_secs_f64()));
    counts.map(|(name, help, count)| (name, help, count as f64)).into_iter().chain(times).collect()
}

struct Page(String);

impl Page {
    fn family(&mut self, name: &str, help: &str) -> fmt::Result {
        let kind = match name {
            "call_duration_seconds" => "histogram",
            _ if name.ends_with("_total") => "counter",
            _ => "gauge",
        };
        writeln!(self.0, "# HELP tensorpen_{name} {help}.\n# TYPE tensorpen_{name} {kind}")
    }

    fn sample(
        &mut self,
        name: &str,
        tenant: &str,
        label: Option<(&str, &str)>,
        value: impl fmt::Display,
    ) -> fmt::Result {
        write!(self.0, "tensorpen_{name}{{tenant=\"{tenant}\"")?;
        label.into_iter().try_for_each(|(key, text)| write!(self.0, ",{key}=\"{text}\""))?;
        writeln!(self.0, "}} {value}")
    }
}

fn render(server: &Server) -> Result<String, fmt::Error> {
    let mut page = Page(String::new());
    for (name, help, value) in totals(server) {
        page.family(name, help)?;
        writeln!(page.0, "tensorpen_{name} {value}")?;
    }
    let tenants = server.tenants();
    page.family("held", "What a tenant holds; memory is in bytes")?;
    for tenant in &tenants {
        for (quota, amount) in tenant.quotas.held() {
            page.sample("held", &tenant.name, Some(("quota", quota)), amount)?;
        }
    }
    page.family("quota", "What a tenant may hold")?;
    for tenant in &tenants {
        for (quota, amount) in tenant.quotas.bounds() {
            page.sample("quota", &tenant.name, Some(("quota", quota)), amount)?;
        }
    }
    page.family("calls_waiting", "Calls that are not in a sandbox now")?;
    for tenant in &tenants {
        page.sample("calls_waiting", &tenant.name, None, tenant.quotas.calls_waiting())?;
    }

    let ledgers: Vec<_> = tenants.iter().map(|each| (&each.name, each.ledger.counts())).collect();
    page.family("calls_total", "Calls that have ended, by Ok or the kind of error")?;
    for (tenant, counts) in &ledgers {
        let succeeded = counts.ended() - counts.failures.values().sum::<u64>();
        for (outcome, count) in [(&"Ok", &succeeded)].into_iter().chain(&counts.failures) {
            page.sample("calls_total", tenant, Some(("outcome", outcome)), count)?;
        }
    }
    page.family("cpu_seconds_total", "Processor time of calls that have ended")?;
    for (tenant, counts) in &ledgers {
        page.sample("cpu_seconds_total", tenant, None, counts.cpu_time.as_secs_f64())?;
    }
    page.family("queue_seconds_total", "Time that those calls waited to start")?;
    for (tenant, counts) in &ledgers {
        page.sample("queue_seconds_total", tenant, None, counts.queue_time.as_secs_f64())?;
    }
    page.family("call_duration_seconds", "Time from a call's arrival to its end")?;
    for (tenant, counts) in &ledgers {
        let mut so_far = 0;
        for (bound, count) in BUCKETS.iter().zip(counts.by_duration) {
            so_far += count;
            let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".into() };
            page.sample("call_duration_seconds_bucket", tenant, Some(("le", &bound)), so_far)?;
        }
        page.sample("call_duration_seconds_sum", tenant, None, counts.duration.as_secs_f64())?;
        page.sample("call_duration_seconds_count", tenant, None, so_far)?;
    }
    Ok(page.0)
}

fn answer(server: &Server, request: &Request<Incoming>) -> Response<String> {
    let page = (request.uri().path() == "/metrics").then(|| render(server).ok()).flatten();
    let status = if page.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let mut response = Response::new(page.unwrap_or_else(|| "see /metrics\n".into()));
    *response.status_mut() = status;
    let format = http::HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, format);
    response
}

pub async fn serve(listener: TcpListener, server: Arc<Server>) {
    let lobby = Arc::<Lobby>::default();
    loop {
        let ((socket, _), evicted) = (next_socket(&listener).await, Arc::<Signal>::default());
        let (seat, shared) = (lobby.enter(evicted.clone(), MAX_SCRAPERS), server.clone());
        server.spawn(async move {
            let service = service_fn(|request| {
                std::future::ready(Ok::<_, Infallible>(answer(&shared, &request)))
            });
            let mut http = http1::Builder::new();
            http.keep_alive(false).half_close(true);
            let scrape = http.serve_connection(TokioIo::new(socket), service);
            tokio::select! {
                _ = tokio::time::timeout(SCRAPE_TIMEOUT, scrape) => {}
                () = evicted.wait() => {}
            }
            drop(seat);
        });
        tokio::task::yield_now().await;
    }
}
