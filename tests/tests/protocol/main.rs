//! The worker as a bare gRPC client sees it, and our client when its worker fails.

mod client;
mod raw;
mod requests;
mod stock;
mod transfers;
