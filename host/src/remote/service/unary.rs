//! `Call`: one request that runs a function, in the context that a tenant's such calls share.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use prost::Message;
use tensorpen_proto::{self as pb, MAX_MESSAGE};
use tokio::sync::oneshot;
use tonic::metadata::MetadataMap;

use super::{Holdings, receiving, run, shelf::Refusal};
use crate::{
    Error, ErrorKind,
    limits::sizes,
    remote::{server::Tenant, transfer, wire},
    runtime::{Ending, Served},
    sandbox::Control,
    tensor::Charged,
};

struct CancelOnDrop(Arc<Control>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// The RPC's own deadline, which holds even if its client never gets to cancel it.
pub fn time_left_us(metadata: &MetadataMap) -> Option<u64> {
    let text = metadata.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let nanos: u64 = match unit {
        "H" => 3_600_000_000_000,
        "M" => 60_000_000_000,
        "S" => 1_000_000_000,
        "m" => 1_000_000,
        "u" => 1000,
        "n" => 1,
        _ => return None,
    };
    Some(count.parse::<u64>().ok()?.saturating_mul(nanos).div_ceil(1000))
}

pub async fn call(tenant: &Tenant, request: pb::CallRequest) -> Result<pb::CallResponse, Refusal> {
    // The body's own charge ended when it was decoded.
    let _buffer = tenant.quotas.buffer(request.encoded_len() as u64)?;
    let pb::CallRequest { function_hash, inputs, attributes, options, parts, manifest } = request;
    let shelf = Holdings::shelf(tenant)?;
    let (arrived, mut options) = (Instant::now(), options.unwrap_or_default());
    let finding = async {
        let mut model = None;
        for part in parts {
            let is_model = part.header.as_ref().is_some_and(|header| header.model);
            model = Some(receiving::put(&shelf, part, None).await?).filter(|_| is_model);
        }
        match (manifest, model) {
            (Some(manifest), _) => shelf.register(manifest, &function_hash).await,
            (None, Some(model)) if function_hash.is_empty() => shelf.function(model),
            (None, _) => shelf.function(wire::hash(&function_hash)?),
        }
    };
    let time = options.timeout_us.map_or(Duration::MAX, Duration::from_micros);
    let function = tokio::time::timeout(time, finding).await.map_err(|_| {
        let message = "the call's time ran out while its parts were loaded; send them with Put";
        Error::new(ErrorKind::DeadlineExceeded, message)
    })??;
    let spent = arrived.elapsed().as_micros() as u64;
    options.timeout_us = options.timeout_us.map(|time| time.saturating_sub(spent));
    let function_hash = wire::hash_to_wire(function.hash);
    let mut call = wire::call(&shelf.context.function_of(function), attributes, Some(options))?;
    for pb::call_request::Input { name, tensor } in inputs {
        let tensor = wire::tensor(tensor)?;
        call = if name.is_empty() { call.arg(tensor) } else { call.named(&name, tensor) };
    }

    let (sender, ended) = oneshot::channel();
    let on_end = Box::new(move |ending: Ending| {
        let results = ending.outcome.as_ref().map_err(Error::clone).and_then(|r| run::tensors(r));
        drop(sender.send((results, wire::usage_to_wire(ending.record.usage.clone()))));
    });
    let quota = tenant.quotas.call(false);
    let served = Served { depth: 0, is_on_behalf: false, collects: false, quota, on_end };
    let mut admitted = call.admit(served)?;
    let _cancel = CancelOnDrop(admitted.control());
    drop(admitted.take_handles());
    admitted.serve(false);
    let (results, usage) = ended.await.map_err(|_| Error::internal("a call was lost"))?;

    let whole = |tensor: Charged| pb::Tensor {
        r#type: wire::type_to_wire(tensor.dtype(), tensor.shape()),
        data: Some(transfer::tensor_bytes(tensor)),
    };
    let results = results?.into_iter().map(whole).collect();
    let response = pb::CallResponse { results, usage: Some(usage), function_hash };
    if response.encoded_len() > MAX_MESSAGE {
        let [len, most] = sizes(response.encoded_len() as u64, MAX_MESSAGE as u64);
        let message = format!("the results take {len}, and Call can give {most}; use a context");
        return Err(Error::new(ErrorKind::LimitExceeded, message).into());
    }
    Ok(response)
}
