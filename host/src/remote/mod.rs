//! Devices in other processes: the gRPC client, and the worker that serves a local context.

mod cache;
mod cluster;
mod connection;
mod device;
pub(crate) mod dial;
mod enqueue;
mod files;
mod held;
mod server;
mod service;
mod session;
mod shipping;
mod status;
mod tls;
mod token;
mod transfer;
mod transport;
mod wire;

use std::sync::Arc;

pub use cluster::Cluster;
pub use server::{TenantConfig, Worker, WorkerConfig};
pub use status::{TenantStatus, WorkerStatus};
pub use tls::Tls;

use crate::{
    Context, ContextBuilder, DeviceName, Result,
    runtime::{Device, RemoteDevices},
    sandbox::block_on,
};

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
                let opening = connection::Connection::open(address, task, builder, scope, account);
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
