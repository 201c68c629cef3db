//! Devices in other processes: the gRPC client, and the worker that serves a local context.

mod cluster;
mod connection;
mod device;
mod enqueue;
mod held;
mod service;
mod session;
mod shipping;
mod transfer;
mod wire;
mod worker;

use std::{sync::Arc, time::Duration};

pub use cluster::Cluster;
pub use worker::Worker;

use crate::{
    Context, ContextBuilder, DeviceName, Result,
    runtime::{Device, RemoteDevices},
    sandbox::block_on,
};

/// Large windows and frames double the rate of transfers. A large connection window also keeps a
/// few unread streams from stalling the rest.
const STREAM_WINDOW: u32 = 8 << 20;
const CONNECTION_WINDOW: u32 = 256 << 20;
const MAX_FRAME: u32 = 1 << 20;
/// A peer that leaves a ping unanswered for this long is taken to be gone.
const PING_TIMEOUT: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(2);

impl ContextBuilder {
    /// The `host:port` addresses of running workers, which become `/job:worker/task:0` and so on.
    pub fn workers<T: Into<String>>(mut self, addresses: impl IntoIterator<Item = T>) -> Self {
        let task =
            |(index, address): (u32, T)| (DeviceName::of_task("worker", index), address.into());
        self.workers = (0..).zip(addresses).map(task).collect();
        self
    }

    /// Running workers of any jobs, in place of [`workers`](Self::workers).
    pub fn cluster(mut self, cluster: &Cluster) -> Self {
        self.workers = cluster.tasks().map(|(task, address)| (task, address.to_owned())).collect();
        self
    }

    /// Makes the context, and one on each of its workers.
    pub fn build(self) -> Result<Context> {
        self.build_with(|builder, scope, account| {
            let mut devices = RemoteDevices::new();
            for (task, address) in &builder.workers {
                let opening = connection::Connection::open(
                    address,
                    task,
                    builder.is_deterministic,
                    scope,
                    account,
                );
                let (connection, count) = match block_on(opening) {
                    Ok(opened) => opened,
                    Err(error) => {
                        devices.iter().for_each(|(_, device)| block_on(device.close()));
                        return Err(error);
                    }
                };
                for name in (0..count).map(|id| task.cpu(id)) {
                    let device = device::RemoteDevice::new(connection.clone(), &name);
                    devices.push((name, Arc::new(device) as Arc<dyn Device>));
                }
            }
            Ok(devices)
        })
    }
}
