//! Gives the code that this worker holds to those who hold its key.

use std::{pin::Pin, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, header::AUTHORIZATION};
use parking_lot::RwLock;
use tensorpen_proto::{self as pb, cache_server};
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::{Stream, wrappers::ReceiverStream};
use tonic::{Request, Response, Status};

use super::wire_part;
use crate::{
    ContentHash, Error, ErrorKind, Result,
    module::{CacheKey, DiskCache, Part},
    remote::{
        token::{self, Token},
        transfer::CHUNK,
        wire::status,
    },
    sandbox::{CacheSettings, Threads},
};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// Each holds a whole part in memory until it is sent.
const CONCURRENT_FETCHES: usize = 8;
const MAX_REQUEST: usize = 1024;

type Replies<T> = Result<Response<Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>>, Status>;

pub struct CacheService {
    threads: Arc<Threads>,
    /// Absent without a key.
    store: RwLock<Option<Arc<Store>>>,
    fetches: Arc<Semaphore>,
}

struct Store {
    key: CacheKey,
    token: token::Fingerprint,
    settings: CacheSettings,
    threads: Arc<Threads>,
}

impl CacheService {
    /// It refuses everyone until it is given settings with a key.
    pub fn new(threads: &Arc<Threads>) -> Arc<Self> {
        let fetches = Arc::new(Semaphore::new(CONCURRENT_FETCHES));
        Arc::new(Self { threads: threads.clone(), store: RwLock::default(), fetches })
    }

    pub fn apply(&self, settings: &CacheSettings) {
        let store = |key: &CacheKey| {
            let token = Token::new(&key.peer_token()).fingerprint().ok()?;
            let (settings, threads) = (settings.clone(), self.threads.clone());
            Some(Arc::new(Store { key: key.clone(), token, settings, threads }))
        };
        *self.store.write() = settings.key.as_ref().and_then(store);
        // So that the worker's status has the folder's size before anything is stored there.
        let (settings, code) = (settings.clone(), self.threads.code.clone());
        self.threads.bulk.spawn_blocking(move || {
            let folder = settings.has_folder().then(|| settings.open_folder()).flatten();
            code.count_files(&folder.and_then(|folder| folder.files().ok()).unwrap_or_default());
        });
    }

    pub fn server(self: &Arc<Self>) -> cache_server::CacheServer<Self> {
        cache_server::CacheServer::from_arc(self.clone()).max_decoding_message_size(MAX_REQUEST)
    }

    /// Refuses an `authorization` header that was not made with the key.
    pub fn authenticate(&self, header: Option<&HeaderValue>) -> Result<()> {
        self.store_for(header).map(drop)
    }

    fn store_for(&self, header: Option<&HeaderValue>) -> Result<Arc<Store>> {
        let shown = header.and_then(token::presented);
        self.store.read().clone().filter(|store| Some(store.token) == shown).ok_or_else(|| {
            let message = "the cache serves only workers that have its key; give both the same \
                           TENSORPEN_CACHE_KEY or --cache-key-file";
            Error::new(ErrorKind::Unauthenticated, message)
        })
    }

    fn admit<T>(&self, request: Request<T>) -> Result<(Arc<Store>, T), Status> {
        let (metadata, _, message) = request.into_parts();
        let store = self.store_for(metadata.into_headers().get(AUTHORIZATION));
        Ok((store.map_err(status)?, message))
    }
}

impl Store {
    async fn manifest(self: Arc<Self>, name: ContentHash) -> Result<pb::CacheLookupResponse> {
        let manifest = match self.threads.code.named(name) {
            Some(linked) => linked.manifest.clone(),
            None => {
                let read = move |folder: DiskCache| folder.manifest(name).filter(|found| found.1);
                let store = self.clone();
                find(move || read(store.settings.open_folder()?)).await?.0
            }
        };
        let sealed = manifest.seal(&self.key, name);
        Ok(pb::CacheLookupResponse { pending: false, manifest: sealed.json, tag: sealed.tag })
    }

    fn part(&self, name: ContentHash, part: Part) -> Option<Bytes> {
        let in_memory = self.threads.code.named(name).and_then(|linked| linked.part(part));
        in_memory.or_else(|| self.settings.open_folder()?.part(name, part))
    }
}

async fn find<T: Send + 'static>(look: impl FnOnce() -> Option<T> + Send + 'static) -> Result<T> {
    let found = tokio::task::spawn_blocking(look).await.ok().flatten();
    found.ok_or_else(|| Error::new(ErrorKind::NotFound, "the cache has no such entry"))
}

fn entry_name(bytes: &[u8]) -> Result<ContentHash, Status> {
    ContentHash::from_bytes(bytes).ok_or_else(|| status(Error::invalid("a name has 32 bytes")))
}

#[tonic::async_trait]
impl cache_server::Cache for CacheService {
    type LookupStream = Pin<Box<dyn Stream<Item = Result<pb::CacheLookupResponse, Status>> + Send>>;
    type FetchStream = Pin<Box<dyn Stream<Item = Result<pb::CacheFetchResponse, Status>> + Send>>;

    async fn lookup(
        &self,
        request: Request<pb::CacheLookupRequest>,
    ) -> Replies<pb::CacheLookupResponse> {
        let (store, request) = self.admit(request)?;
        let name = entry_name(&request.name)?;
        let Some(search) = self.threads.code.pending(name, request.rank) else {
            let found = store.manifest(name).await.map_err(status)?;
            return Ok(Response::new(Box::pin(tokio_stream::once(Ok(found)))));
        };
        let (send, replies) = mpsc::channel(1);
        self.threads.bulk.spawn(async move {
            let waiting = pb::CacheLookupResponse { pending: true, ..Default::default() };
            let heartbeat = async {
                while send.send(Ok(waiting.clone())).await.is_ok() {
                    let _ = tokio::time::timeout(HEARTBEAT, send.closed()).await;
                }
            };
            tokio::select! {
                () = search => {}
                () = heartbeat => return,
            }
            let _ = send.send(store.manifest(name).await.map_err(status)).await;
        });
        Ok(Response::new(Box::pin(ReceiverStream::new(replies))))
    }

    async fn fetch(
        &self,
        request: Request<pb::CacheFetchRequest>,
    ) -> Replies<pb::CacheFetchResponse> {
        let (store, request) = self.admit(request)?;
        let name = entry_name(&request.name)?;
        let part = Part::ALL.into_iter().find(|&part| wire_part(part) == request.part);
        let part =
            part.ok_or_else(|| status(Error::invalid("an entry has no part of that kind")))?;
        let permit = self.fetches.clone().acquire_owned().await;
        let bytes = find(move || store.part(name, part)).await.map_err(status)?;
        self.threads.code.count(|stats| stats.served += u64::from(part == Part::Code));
        let chunks = (0..bytes.len().max(1)).step_by(CHUNK).map(move |start| {
            let _until_sent = &permit;
            let data = bytes.slice(start..bytes.len().min(start + CHUNK));
            Ok(pb::CacheFetchResponse { is_empty: bytes.is_empty(), data })
        });
        Ok(Response::new(Box::pin(tokio_stream::iter(chunks))))
    }
}
