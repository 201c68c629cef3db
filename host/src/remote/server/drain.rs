//! Letting a worker's work end before the worker does.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Server, Worker, routes};
use crate::sandbox::block_on;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// A client needs a moment to ask for the result of a call that has just ended.
const QUIET: Duration = Duration::from_millis(500);

impl Worker {
    /// Fails health checks and refuses new contexts and calls as `Busy` from now on, and waits for
    /// the calls and transfers that it has. False if its
    /// [`drain_timeout`](crate::WorkerConfig::drain_timeout) ran out first.
    pub fn drain(&self) -> bool {
        block_on(self.drain_async())
    }

    /// [`drain`](Self::drain) for async code, on any runtime.
    pub async fn drain_async(&self) -> bool {
        self.server.draining.raise();
        self.server.threads.io.spawn(self.server.clone().drain()).await.unwrap_or(false)
    }
}

impl Server {
    async fn drain(self: Arc<Self>) -> bool {
        routes::stop_serving(&self.health).await;
        let (start, timeout) = (Instant::now(), self.door.read().drain_timeout);
        let mut last_busy = start;
        loop {
            let tenants = self.tenants();
            let has_calls = tenants.iter().any(|tenant| tenant.quotas.has_calls());
            let is_busy = has_calls || self.transfers.used() > 0;
            let has_clients = tenants.iter().any(|tenant| tenant.quotas.contexts.used() > 0);
            if is_busy {
                last_busy = Instant::now();
            } else if !has_clients || last_busy.elapsed() >= QUIET {
                return true;
            }
            if start.elapsed() >= timeout {
                return !is_busy;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
