//! The worker's side of an `Enqueue` stream, which a series of connections may carry.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use tensorpen_proto as pb;
use tonic::Streaming;

use super::{
    hosted::Hosted,
    items::{Reader, Turns},
    outbox::{Outbox, Responses},
    pace::Patience,
    receiving::over_quota,
};
use crate::{
    Result,
    remote::{server::Tenant, wire},
};

/// A long batch lets other connections, and its own replies, through this often.
const TURN: Duration = Duration::from_micros(500);

/// Waking an idle core takes longer than a small call. So if a client's last request came within
/// this time, the thread looks for its next one this long, giving way to all else that can run.
const WAKEFUL: Duration = Duration::from_micros(200);

pub struct Stream {
    pub number: u64,
    pub origin: u64,
    pub is_from_worker: bool,
    pub outbox: Arc<Outbox>,
    /// Held by the connection that is handling items.
    turns: Arc<tokio::sync::Mutex<Turns>>,
}

impl Stream {
    pub fn new(open: &pb::Open, outbox: Arc<Outbox>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let (number, turns) = (NEXT.fetch_add(1, Relaxed), Arc::default());
        Self { number, origin: open.origin, is_from_worker: open.from_worker, outbox, turns }
    }
}

/// Lets a new connection carry a stream, once the last one has stopped between two items.
pub async fn attach(
    tenant: Arc<Tenant>,
    hosted: Arc<Hosted>,
    open: &pb::Open,
    first: pb::EnqueueRequest,
    requests: Streaming<pb::EnqueueRequest>,
) -> Result<Responses> {
    let stream = hosted.stream(open)?;
    if let Some(origin) = open.replaces.filter(|&origin| origin != open.origin) {
        hosted.end_stream_of(origin);
    }
    let connection = stream.outbox.displace();
    let turns = stream.turns.clone().lock_owned().await;
    let responses = stream.outbox.attach(connection, first.replies_received)?;
    let patience = Patience::default();
    let mut reader =
        Reader { tenant, hosted: hosted.clone(), stream: stream.clone(), turns, patience };
    tokio::spawn(async move {
        let outcome = hosted.while_open(read(&mut reader, connection, first, requests)).await;
        if outcome.is_err() || !stream.outbox.is_resumable {
            hosted.end_stream(&stream, outcome.err());
        }
    });
    Ok(responses)
}

/// Handles items until the connection is gone. An error ends the stream.
async fn read(
    reader: &mut Reader,
    connection: u64,
    mut request: pb::EnqueueRequest,
    mut requests: Streaming<pb::EnqueueRequest>,
) -> Result<()> {
    let outbox = reader.stream.outbox.clone();
    let mut is_cut = std::pin::pin!(outbox.is_cut(connection));
    let mut is_brisk = false;
    loop {
        if !reader.stream.is_from_worker {
            reader.hosted.renew();
        }
        let mut turn = Instant::now();
        for item in request.items {
            if let Err(breach) = reader.handle(item).await {
                outbox.count_item();
                return outbox.refuse(connection, breach);
            }
            if !outbox.count_item() || turn.elapsed() > TURN {
                tokio::task::yield_now().await;
                tokio::select! {
                    biased;
                    outcome = &mut is_cut => return outcome,
                    () = outbox.has_room() => turn = Instant::now(),
                }
            }
        }
        let idle = Instant::now();
        let next = tokio::select! {
            biased;
            outcome = &mut is_cut => return outcome,
            next = requests.message() => next,
            never = stay_awake(idle), if is_brisk => match never {},
        };
        is_brisk = idle.elapsed() < WAKEFUL;
        request = match next {
            Ok(Some(request)) => request,
            Err(status) => match (wire::malformed(&status), over_quota(&status)) {
                (Some(breach), _) => return outbox.refuse(connection, breach),
                (_, Some(refusal)) if !outbox.is_resumable => return Err(refusal),
                _ => break,
            },
            // The client has sent all, and waits for the replies that are due.
            Ok(None) if !outbox.is_resumable => tokio::select! {
                outcome = &mut is_cut => return outcome,
                () = outbox.is_drained() => return Ok(()),
            },
            Ok(None) => break,
        };
        if let Err(breach) = outbox.acknowledge(request.replies_received) {
            return outbox.refuse(connection, breach);
        }
    }
    outbox.detach(connection);
    Ok(())
}

async fn stay_awake(since: Instant) -> Infallible {
    // The first turn is the reply's.
    tokio::task::yield_now().await;
    while since.elapsed() < WAKEFUL {
        std::thread::yield_now();
        tokio::task::yield_now().await;
    }
    std::future::pending().await
}
