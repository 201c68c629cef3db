//! The worker as a bare gRPC client sees it.

mod backlog;
mod contexts;
mod items;
mod raw;
mod resuming;
mod stock;
mod transfers;
mod unary;
