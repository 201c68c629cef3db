//! The service that `tensorpen status` asks.

use std::sync::{Weak, atomic::Ordering::Relaxed};

use tensorpen_proto::{self as pb, admin_server};
use tonic::{Request, Response, Status};

use super::{Caller, Server, Tenant, metrics};

pub struct Admin(pub Weak<Server>);

#[tonic::async_trait]
impl admin_server::Admin for Admin {
    async fn get_status(
        &self,
        request: Request<pb::GetStatusRequest>,
    ) -> Result<Response<pb::WorkerStatus>, Status> {
        let (Some(server), Some(Caller { tenant, .. })) =
            (self.0.upgrade(), request.extensions().get())
        else {
            return Err(Status::unavailable("the worker has stopped"));
        };
        let mut status = pb::WorkerStatus {
            version: env!("CARGO_PKG_VERSION").into(),
            uptime_ms: server.started.elapsed().as_millis() as u64,
            draining: server.draining.is_raised(),
            cpu_devices: tenant.settings().devices as u32,
            tenants: vec![describe(tenant)],
            ..Default::default()
        };
        // Even a total would tell one tenant what the others do.
        if tenant.is_operator.load(Relaxed) {
            status.tenants = server.tenants().iter().map(|tenant| describe(tenant)).collect();
            let totals = metrics::totals(&server).into_iter();
            status.totals = totals.map(|(name, _, value)| (name.to_owned(), value)).collect();
        }
        Ok(Response::new(status))
    }
}

fn describe(tenant: &Tenant) -> pb::TenantStatus {
    let (quotas, counts) = (&tenant.quotas, tenant.ledger.counts());
    pb::TenantStatus {
        name: tenant.name.to_string(),
        held: quotas.held().map(|(name, amount)| (name.to_owned(), amount)).collect(),
        quotas: quotas.bounds().map(|(name, amount)| (name.to_owned(), amount)).collect(),
        calls_waiting: quotas.calls_waiting(),
        calls_ended: counts.ended(),
        calls_failed: counts.failures.values().sum(),
        cpu_ns: counts.cpu_time.as_nanos() as u64,
    }
}
