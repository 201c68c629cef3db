//! The services of a worker.

use std::sync::{Arc, Weak};

use tensorpen_proto::{
    DESCRIPTORS, MAX_MESSAGE, admin_server::AdminServer, worker_server::WorkerServer,
};
use tonic::service::Routes;
use tonic_health::{
    ServingStatus,
    server::{HealthReporter, health_reporter},
};

use super::{Server, admin::Admin};
use crate::{
    Error, Result,
    remote::{cache::CacheService, service::Service},
    sandbox::block_on,
};

/// Strangers may ask about health, so they must not be able to send much.
const MAX_HEALTH_MESSAGE: usize = 1024;

/// The services that can fail to be made.
pub struct Services(Routes);

impl Services {
    pub fn new(cache: &Arc<CacheService>) -> Result<(Self, HealthReporter)> {
        let (reporter, health) = health_reporter();
        block_on(reporter.set_serving::<WorkerServer<Service>>());
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let damaged = |error: tonic_reflection::server::Error| Error::internal(error.to_string());
        let worker = WorkerServer::new(Service::new()?).max_decoding_message_size(MAX_MESSAGE);
        let routes = Routes::new(worker)
            .add_service(cache.server())
            .add_service(health.max_decoding_message_size(MAX_HEALTH_MESSAGE))
            .add_service(reflection().build_v1().map_err(damaged)?)
            // Many clients still speak only this version.
            .add_service(reflection().build_v1alpha().map_err(damaged)?);
        Ok((Self(routes), reporter))
    }

    pub fn of(self, server: Weak<Server>) -> Routes {
        self.0.add_service(AdminServer::new(Admin(server))).prepare()
    }
}

pub async fn stop_serving(reporter: &HealthReporter) {
    reporter.set_not_serving::<WorkerServer<Service>>().await;
    reporter.set_service_status("", ServingStatus::NotServing).await;
}
