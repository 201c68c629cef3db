//! A worker as its operator runs it, and as its tenants share it.

mod config;
mod connections;
#[allow(dead_code)]
#[path = "../runtime/support.rs"]
mod expect;
mod isolation;
mod loading;
mod monitoring;
mod peers;
mod quotas;
mod stopping;
mod support;
mod tls;
mod tokens;
