//! A series of RPCs to a worker, some damaged and some at once. Each must end, with an answer or a
//! named error. Afterwards the tenant must hold nothing, and a good call must work.

mod conversation;
mod link;
mod sending;

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
pub use link::Link;
use prost::Message;
use serde_json::json;
use tensorpen::{DType, ErrorKind, Tensor};
use tensorpen_proto as pb;
use tonic::transport::Channel;

use self::{
    conversation::Conversation,
    link::{exchange, kind, named_kind, part},
    sending::{Rpc, Sender, address_fields},
};
use crate::{
    choices::Choices,
    guest::Guest,
    rig::{binary, eventually, limits, settings},
};

const MOST_RPCS: usize = 12;
const QUOTA: u64 = 64 << 20;
/// A download may wait for items that never come, and its client may give up.
const DOWNLOAD_WAIT: Duration = Duration::from_millis(100);

const FUNCTIONS: [&str; 8] = ["echo", "echo", "bump", "bump", "nest", "nest", "bad", "nap"];

static MODULE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let echo = "(call $result (call $x #0))";
    let bodies = [
        ("echo", echo.to_owned()),
        ("bump", format!("(if (call $arg_count #1) (then (call $variable_add (call $arg #1 #0) (call $x #0)))) {echo}")),
        ("bad", "(call $fail #256 #15) (return #2)".to_owned()),
        ("nap", format!("(call $sleep ##3) {echo}")),
        (
            "nest",
            "(call $call_arg (local.tee $id (call $call_new #256 #4)) #0 #0 (call $x #0))
             (if (call $arg_count #1) (then (call $call_arg (local.get $id) #260 #1 (call $arg #1 #0))))
             (call $call_start (local.get $id) #261 #7)
             (if (call $wait (local.tee $id (call $call_result (local.get $id) #0)))
               (then (call $error_raise (local.get $id)) (return #2)))
             (call $result (local.get $id))"
                .to_owned(),
        ),
    ];
    let declare = |guest: Guest, (name, body): (&str, String)| {
        let v = json!({"name": "v", "kind": "variable", "access": "mut", "optional": true});
        let signature = json!({"name": name, "params": [{"name": "xs", "list": true}, v], "results": [{"name": "y"}],
            "attrs": [{"name": "n", "type": "int", "default": 0}], "callees": ["bump"]});
        guest.declare(signature, &body)
    };
    binary(&bodies.into_iter().fold(Guest::new().data(256, b"bumpv/task:1\x1b\xff\r"), declare))
});

struct Fixture {
    link: Link,
    incarnation: u64,
    /// A worker does not make a closed context again, so each input gets new ids.
    next_id: AtomicU64,
}

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    assert_eq!(address_fields(), 1);
    let mut limits = limits();
    (limits.timeout, limits.reconnect) = (Duration::from_secs(1), Duration::from_millis(50));
    let link = Link::start(settings().limits(limits), &QUOTA.to_string());
    let request = pb::CreateContextRequest { id: 1, ..Default::default() };
    let created: pb::CreateContextResponse = link.ask("Worker/CreateContext", request).unwrap();
    let fixture = Fixture { link, incarnation: created.incarnation, next_id: (1 << 40).into() };
    fixture.close(1, Bytes::new());
    fixture
});

pub fn check(input: &[u8]) -> bool {
    let Fixture { link, incarnation, next_id } = &*FIXTURE;
    let (module_hash, first_id) = (link.put(None, &MODULE), next_id.fetch_add(4, Relaxed));
    let mut conversation =
        Conversation::new(input, &link.address, *incarnation, module_hash.clone(), first_id);
    let results = link.runtime.block_on(converse(&mut conversation, &link.channel));
    FIXTURE.assert_released(&conversation.sender);
    FIXTURE.assert_working(module_hash);
    results > 0
}

/// Gives the number of tensors that came back.
async fn converse(conversation: &mut Conversation<'_>, channel: &Channel) -> usize {
    let (mut results, mut background) = (0, Vec::new());
    for rpc in conversation.opening() {
        send(channel.clone(), rpc).await;
    }
    for _ in 0..MOST_RPCS {
        let sending = tokio::spawn(send(channel.clone(), conversation.next_rpc()));
        let choices: &mut Choices = &mut conversation.choices;
        match choices.one_in(4) {
            true => background.push(sending),
            false => results += sending.await.unwrap(),
        }
        if choices.is_empty() {
            break;
        }
    }
    for sending in background {
        results += sending.await.unwrap();
    }
    results
}

async fn send(channel: Channel, Rpc { method, messages, is_garbled }: Rpc) -> usize {
    let exchange = exchange(channel, method, messages);
    let (responses, status) = match method {
        "Worker/Download" => {
            tokio::time::timeout(DOWNLOAD_WAIT, exchange).await.unwrap_or_default()
        }
        _ => exchange.await,
    };
    // gRPC itself answers a request that cannot be decoded.
    let is_ours =
        |status: &tonic::Status| !(is_garbled && status.message().starts_with("failed to decode"));
    status.filter(is_ours).map(|status| kind(&status));
    let results = responses.into_iter().flat_map(|response| match method {
        "Worker/Call" => pb::CallResponse::decode(response).unwrap().results,
        "Worker/Enqueue" => {
            let replies = pb::EnqueueResponse::decode(response).unwrap().replies;
            for error in replies.iter().filter_map(|reply| reply.error.as_ref()) {
                named_kind(&error.kind, &error.message);
            }
            replies.into_iter().flat_map(|reply| reply.results).collect()
        }
        _ => Vec::new(),
    });
    results.inspect(assert_whole).count()
}

fn assert_whole(tensor: &pb::Tensor) {
    let pb::TensorType { dtype, shape } = tensor.r#type.clone().unwrap();
    let shape: Vec<_> = shape.into_iter().map(|size| size as usize).collect();
    if let Some(data) = &tensor.data {
        let same = Tensor::from_bytes(DType::from_code(dtype).unwrap(), &shape, data).unwrap();
        assert_eq!(same.as_bytes(), data);
    }
}

impl Fixture {
    fn close(&self, id: u64, secret: Bytes) {
        let context = pb::ContextRef { id, incarnation: self.incarnation, secret };
        self.link.ask::<()>("Worker/CloseContext", context).unwrap();
    }

    fn assert_released(&self, sender: &Sender) {
        eventually("the tenant holds no context and no call", || {
            // Again each time, since a peer that is late may have made one.
            for &id in &sender.context_ids {
                sender.secrets.iter().for_each(|secret| self.close(id, secret.clone()));
            }
            let status: pb::WorkerStatus =
                self.link.ask("Admin/GetStatus", pb::GetStatusRequest {}).unwrap();
            ["contexts", "calls", "nested_calls"]
                .iter()
                .all(|name| status.tenants[0].held[*name] == 0)
        });
        // What is kept to be quick gives way to this. It is refused as too short once it has room.
        let mut all = part(None, &[]);
        all.header.as_mut().unwrap().length = QUOTA;
        eventually("the tenant's whole quota is free", || {
            self.link.ask::<pb::Stored>("Worker/Put", all.clone())
                == Err(ErrorKind::InvalidArgument)
        });
    }

    fn assert_working(&self, module_hash: Bytes) {
        let r#type = Some(pb::TensorType { dtype: DType::U8.code(), shape: vec![3] });
        let x = pb::Tensor { r#type, data: Some(Bytes::from_static(b"abc")) };
        let function =
            pb::manifest::Function { module_hash, name: "echo".into(), bindings: Vec::new() };
        let call = pb::CallRequest {
            inputs: vec![pb::call_request::Input { name: String::new(), tensor: Some(x.clone()) }],
            parts: vec![part(None, &MODULE)],
            manifest: Some(pb::Manifest { functions: vec![function] }),
            ..Default::default()
        };
        // A loaded machine may need more than the worker's short time limit.
        eventually("a good call works", || {
            match self.link.ask::<pb::CallResponse>("Worker/Call", call.clone()) {
                Err(ErrorKind::DeadlineExceeded) => false,
                outcome => outcome.unwrap().results == [x.clone()],
            }
        });
    }
}
