//! Asks other workers for code. It believes nothing that the key does not vouch for.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tensorpen_proto::{self as pb, cache_client::CacheClient};
use tokio::{task::JoinSet, time::timeout};
use tonic::Status;

use super::wire_part;
use crate::{
    ContentHash, Error, ErrorKind, Result,
    module::{Authentic, Buffer, CacheKey, Entry, Part, Sealed},
    remote::dial::{self, Dialer, Lane, Transport},
    sandbox::{CacheSettings, Peers, Threads, Wanted},
};

/// A peer that says nothing for this long is given up on. Compiling is what it would save.
const LOOKUP_SILENCE: Duration = Duration::from_secs(3);
/// Longer, since it may first read a large file, or serve others.
const FETCH_SILENCE: Duration = Duration::from_secs(15);
/// For this long after that it is not asked. It is also the least time between two warnings.
const REST: Duration = Duration::from_secs(30);

/// Makes the contexts of these settings ask the workers at `addresses` before they compile.
pub fn peers(settings: &mut CacheSettings, addresses: &[String], dialer: &Dialer) -> Result<()> {
    if addresses.is_empty() {
        return Ok(());
    }
    if settings.key.is_none() {
        return Err(Error::invalid(
            "workers that share compiled code (--cache-from) need one key; give each the same \
             TENSORPEN_CACHE_KEY or --cache-key-file",
        ));
    }
    let peer = |address: &String| {
        Ok(Arc::new(Peer { address: dial::authority(address)?, health: Mutex::default() }))
    };
    let peers = addresses.iter().map(peer).collect::<Result<_>>()?;
    settings.peers = Some(Arc::new(Workers { peers, dialer: dialer.clone() }));
    Ok(())
}

struct Workers {
    peers: Vec<Arc<Peer>>,
    dialer: Dialer,
}

struct Peer {
    address: String,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    fell_silent: Option<Instant>,
    warned: Option<Instant>,
}

/// One entry, asked of one peer, on a connection that ends with it.
struct Inquiry {
    peer: Arc<Peer>,
    client: CacheClient<Transport>,
    name: ContentHash,
}

#[async_trait]
impl Peers for Workers {
    /// All are asked at once, and the entry is fetched from the first that has it.
    async fn fetch(
        &self,
        key: &CacheKey,
        Wanted { name, rank, patience }: Wanted,
        threads: &Arc<Threads>,
    ) -> Option<Entry> {
        let (dialer, mut lookups) = (self.dialer.with_token(&key.peer_token()), JoinSet::new());
        for peer in self.peers.iter().filter(|peer| !is_recent(peer.health.lock().fell_silent)) {
            let connected = dialer.connect(&peer.address, Lane::Bulk, threads);
            let Some(transport) = peer.note(connected) else { continue };
            let (client, key) = (CacheClient::new(transport), key.clone());
            let mut inquiry = Inquiry { peer: peer.clone(), client, name };
            lookups.spawn(async move { (inquiry.look_up(&key, rank).await, inquiry) });
        }
        let first_whole = async {
            while let Some(Ok((found, inquiry))) = lookups.join_next().await {
                let peer = inquiry.peer.clone();
                if let Some(entry) = peer.note(async { inquiry.download(found?).await }.await) {
                    return Some(entry);
                }
            }
            None
        };
        timeout(patience.max(LOOKUP_SILENCE), first_whole).await.ok()?
    }
}

fn is_recent(moment: Option<Instant>) -> bool {
    moment.is_some_and(|moment| moment.elapsed() < REST)
}

impl Peer {
    /// Tells the operator of any failure other than a plain miss.
    fn note<T>(&self, outcome: Result<T>) -> Option<T> {
        let mut health = self.health.lock();
        if let Err(error) = &outcome
            && error.kind() != ErrorKind::NotFound
            && !is_recent(health.warned)
        {
            health.warned = Some(Instant::now());
            let (peer, reason) = (&self.address, error.message());
            let reason = reason.strip_prefix(&format!("{peer}: ")).unwrap_or(reason);
            tracing::warn!("no compiled code comes from {peer}: {reason:.500}");
        }
        outcome.ok()
    }

    async fn hear<T>(
        &self,
        within: Duration,
        reply: impl Future<Output = Result<T, Status>>,
    ) -> Result<T> {
        let Ok(reply) = timeout(within, reply).await else {
            self.health.lock().fell_silent = Some(Instant::now());
            return Err(dial::unreachable(&self.address, "it fell silent"));
        };
        reply.map_err(|status| dial::failure(&status, &self.address))
    }
}

impl Inquiry {
    async fn look_up(&mut self, key: &CacheKey, rank: u64) -> Result<Authentic> {
        let request =
            pb::CacheLookupRequest { name: Bytes::copy_from_slice(self.name.as_bytes()), rank };
        let replies = self.peer.hear(LOOKUP_SILENCE, self.client.lookup(request)).await?;
        let mut replies = replies.into_inner();
        loop {
            let reply = self.peer.hear(LOOKUP_SILENCE, replies.message()).await?;
            let reply = reply.ok_or_else(damaged)?;
            if !reply.pending {
                let sealed = Sealed { json: reply.manifest, tag: reply.tag };
                return sealed.open(key, self.name).ok_or_else(damaged);
            }
        }
    }

    async fn download(mut self, found: Authentic) -> Result<Entry> {
        let mut parts = [Bytes::new(), Bytes::new()];
        for (part, bytes) in Part::ALL.into_iter().zip(&mut parts) {
            let length = found.manifest().length(part);
            if length > 0 {
                *bytes = self.part(part, length).await?;
            }
        }
        let checked = tokio::task::spawn_blocking(move || found.with_parts(parts)).await;
        checked.ok().flatten().ok_or_else(damaged)
    }

    async fn part(&mut self, part: Part, length: u64) -> Result<Bytes> {
        let mut buffer = Buffer::with_capacity(length)?;
        let name = Bytes::copy_from_slice(self.name.as_bytes());
        let fetch = self.client.fetch(pb::CacheFetchRequest { name, part: wire_part(part) });
        let mut chunks = self.peer.hear(FETCH_SILENCE, fetch).await?.into_inner();
        while (buffer.bytes.len() as u64) < length {
            let chunk = self.peer.hear(FETCH_SILENCE, chunks.message()).await?;
            let room = 1..=length as usize - buffer.bytes.len();
            let chunk = chunk.filter(|chunk| room.contains(&chunk.data.len()));
            buffer.bytes.extend_from_slice(&chunk.ok_or_else(damaged)?.data);
        }
        Ok(Bytes::from_owner(buffer))
    }
}

fn damaged() -> Error {
    Error::new(ErrorKind::InvalidFile, "its entry is damaged, or was not made with this cache key")
}
