//! A context's side of its workers. A worker's context uses the same to reach its peers.

mod call;
mod device;
mod held;
mod link;
mod mirrors;
mod queue;
mod roster;
mod session;
mod shipping;
mod transfers;
mod variable;

pub use roster::{OwnWorker, Roster};
use tensorpen_proto::worker_client::WorkerClient;
pub use transfers::{Transfer, TransferHook};

use super::dial::Transport;

type Client = WorkerClient<Transport>;

/// Stops a task on drop.
struct Spawned<T>(tokio::task::JoinHandle<T>);

impl<T> Drop for Spawned<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
