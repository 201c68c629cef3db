//! A client's context on one worker, and the stream that carries its items.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use prost::Message;
use tensorpen_proto::{self as pb, MAX_MESSAGE, item, worker_client::WorkerClient};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{
    dial::{self, Lane, Transport},
    shipping::Shipped,
    wire,
};
use crate::{
    ContextBuilder, DeviceName, Error, ErrorKind, Result, sandbox::Scope, system, tensor::Account,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// If the worker does not hear that a context is closed, its lease frees it.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// Items are sent together until they reach this size.
const BATCH: usize = 256 << 10;
const MAX_DEVICES: u32 = 1024;

type Client = WorkerClient<Transport>;
pub type Reply = oneshot::Receiver<Result<pb::RunReply>>;

pub struct Connection {
    pub address: String,
    pub context: pb::ContextRef,
    pub control: Client,
    pub bulk: Client,
    pub account: Account,
    pub scope: Arc<Scope>,
    pub shipped: Shipped,
    next_id: AtomicU64,
    items: mpsc::UnboundedSender<pb::Item>,
    /// By op id.
    waiting: Mutex<HashMap<u64, oneshot::Sender<Result<pb::RunReply>>>>,
    tasks: Mutex<Vec<tokio::task::AbortHandle>>,
}

impl Connection {
    /// Also gives the number of the worker's devices.
    pub async fn open(
        address: &str,
        task: &DeviceName,
        builder: &ContextBuilder,
        scope: &Arc<Scope>,
        account: &Account,
    ) -> Result<(Arc<Self>, u32)> {
        let io = &scope.threads.io;
        let client = |lane| {
            let transport = builder.dialer.connect(address, lane, &scope.threads);
            transport.map(|made| WorkerClient::new(made).max_decoding_message_size(MAX_MESSAGE))
        };
        let (control, bulk, id) = (
            client(Lane::Control)?,
            client(Lane::Bulk)?,
            u64::from_le_bytes(system::random()?).max(1),
        );
        let request = pb::CreateContextRequest {
            id,
            task: task.to_string(),
            deterministic: builder.is_deterministic,
            ..Default::default()
        };
        let mut creator = control.clone();
        let creating = io
            .spawn(async move { timeout(CONNECT_TIMEOUT, creator.create_context(request)).await });
        let created = match creating.await {
            Ok(Ok(reply)) => reply.map_err(|status| dial::failure(&status, address))?.into_inner(),
            _ => return Err(dial::unreachable(address, "it timed out")),
        };
        if !(1..=MAX_DEVICES).contains(&created.cpu_devices) {
            return Err(wire::bad_reply(Error::invalid(format!(
                "it has {} devices",
                created.cpu_devices
            ))));
        }

        let (items, queued) = mpsc::unbounded_channel();
        let connection = Arc::new(Self {
            address: address.to_owned(),
            context: pb::ContextRef { id, incarnation: created.incarnation },
            account: account.clone(),
            scope: scope.clone(),
            shipped: Shipped::default(),
            next_id: AtomicU64::new(1),
            waiting: Mutex::default(),
            tasks: Mutex::default(),
            control,
            bulk,
            items,
        });
        let renewal = Duration::from_millis(created.lease_ms.clamp(100, 3_600_000) / 4);
        *connection.tasks.lock() = vec![
            io.spawn(pump(Arc::downgrade(&connection), queued)).abort_handle(),
            io.spawn(keep_alive(connection.control.clone(), connection.context, renewal))
                .abort_handle(),
        ];
        Ok((connection, created.cpu_devices))
    }

    /// For an op or a function.
    pub fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    /// Queues a small item. A closing context sends none: cancelling its calls one by one would let
    /// a queued call take the place of a cancelled one.
    pub fn send(&self, kind: item::Kind) {
        if !self.scope.closed.is_raised() {
            let _ = self.items.send(pb::Item { kind: Some(kind) });
        }
    }

    /// Queues an item whose size the user decides.
    pub fn send_checked(&self, kind: item::Kind) -> Result<()> {
        let (len, most) = (kind.encoded_len(), MAX_MESSAGE - 2 * BATCH);
        if len > most {
            let message = format!(
                "a call's attributes and labels take {len} bytes, and may take {most}; pass a tensor instead"
            );
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        self.send(kind);
        Ok(())
    }

    pub fn run(&self, run: pb::Run) -> Result<Reply> {
        let (op_id, (sender, reply)) = (run.op_id, oneshot::channel());
        self.waiting.lock().insert(op_id, sender);
        self.send_checked(item::Kind::Run(run)).inspect_err(|_| self.stop_waiting(op_id))?;
        Ok(reply)
    }

    pub fn stop_waiting(&self, op_id: u64) {
        self.waiting.lock().remove(&op_id);
    }

    pub fn failed(&self, status: &Status) -> Error {
        dial::failure(status, &self.address)
    }

    pub async fn close(&self) {
        let tasks = std::mem::take(&mut *self.tasks.lock());
        if tasks.is_empty() {
            return;
        }
        let (mut client, context) = (self.control.clone(), self.context);
        let closing =
            async move { drop(timeout(CLOSE_TIMEOUT, client.close_context(context)).await) };
        let _ = self.scope.threads.io.spawn(closing).await;
        tasks.iter().for_each(tokio::task::AbortHandle::abort);
        self.shipped.forget_functions(|_| true);
    }
}

async fn keep_alive(mut client: Client, context: pb::ContextRef, interval: Duration) {
    loop {
        tokio::time::sleep(interval).await;
        // A failure shows to the next call, which can tell its caller.
        let _ = timeout(CONNECT_TIMEOUT, client.keep_alive(context)).await;
    }
}

/// Opens a stream when there is something to send. When it breaks, the calls that were waiting
/// fail, and the next item opens another.
async fn pump(connection: Weak<Connection>, mut queued: mpsc::UnboundedReceiver<pb::Item>) {
    while let Some(first) = queued.recv().await {
        let Some(connection) = connection.upgrade() else { return };
        let (requests, outgoing) = mpsc::channel(1);
        let error = tokio::select! {
            error = receive_replies(&connection, outgoing) => error,
            () = send_items(connection.context, first, &mut queued, requests) => return,
        };
        // What the worker missed is unknown, so functions are instantiated again.
        connection.shipped.forget_functions(|_| true);
        while queued.try_recv().is_ok() {}
        for (_, waiter) in connection.waiting.lock().drain() {
            let _ = waiter.send(Err(error.clone()));
        }
    }
}

async fn send_items(
    context: pb::ContextRef,
    first: pb::Item,
    queued: &mut mpsc::UnboundedReceiver<pb::Item>,
    requests: mpsc::Sender<pb::EnqueueRequest>,
) {
    let (mut context, mut next) = (Some(context), Some(first));
    while let Some(item) = next {
        let (mut size, mut items) = (item.encoded_len(), vec![item]);
        while size < BATCH
            && let Ok(item) = queued.try_recv()
        {
            size += item.encoded_len();
            items.push(item);
        }
        if requests.send(pb::EnqueueRequest { context: context.take(), items }).await.is_err() {
            // The other half of the stream will say why.
            return std::future::pending().await;
        }
        next = queued.recv().await;
    }
}

async fn receive_replies(
    connection: &Connection,
    outgoing: mpsc::Receiver<pb::EnqueueRequest>,
) -> Error {
    let receive = async {
        let mut responses =
            connection.control.clone().enqueue(ReceiverStream::new(outgoing)).await?.into_inner();
        while let Some(response) = responses.message().await? {
            for reply in response.replies {
                if let Some(waiter) = connection.waiting.lock().remove(&reply.op_id) {
                    let _ = waiter.send(Ok(reply));
                }
            }
        }
        Ok(())
    };
    match receive.await {
        Ok(()) => dial::unreachable(&connection.address, "it ended the stream"),
        Err(status) => connection.failed(&status),
    }
}
