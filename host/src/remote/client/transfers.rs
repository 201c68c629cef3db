//! Large transfers to and from a worker, which go on after a broken connection.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;
use tensorpen_proto as pb;

use super::{
    Client, Spawned,
    held::{Name, Release},
    session::Session,
};
use crate::{
    ContentHash, Error, ErrorKind, Result,
    remote::{
        dial::Lane,
        transfer::{self, Assembly},
        wire::{self, Type},
    },
    tensor::{Charged, ChargedDraft},
};

/// A transfer fails after this many attempts in a row that got it no further.
const MAX_ATTEMPTS: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(5);

/// How far a module or a large tensor has got on its way to or from a worker.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Transfer<'a> {
    /// Tells it from the process's other transfers.
    pub id: u64,
    /// The worker's address.
    pub address: &'a str,
    /// Whether it goes to the worker.
    pub is_upload: bool,
    /// The bytes so far. An upload starts again if its connection breaks.
    pub done: u64,
    /// The bytes in all.
    pub total: u64,
}

pub type TransferHook = Arc<dyn Fn(&Transfer) + Send + Sync>;

/// The connection that a session's transfers share, and how many there have been.
#[derive(Default)]
pub struct Bulk(Mutex<(Option<Client>, u64)>);

struct Progress {
    session: Arc<Session>,
    id: u64,
    is_upload: bool,
    attempts: u32,
    /// The number of the connection that its last attempt had.
    connection: u64,
}

impl Progress {
    fn new(session: &Arc<Session>, is_upload: bool) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let (session, id) = (session.clone(), NEXT.fetch_add(1, Relaxed));
        Self { session, id, is_upload, attempts: 0, connection: 0 }
    }

    fn report(&self, done: usize, total: usize) {
        let (id, is_upload, link) = (self.id, self.is_upload, &self.session.link);
        if let Some(hook) = &link.membership.on_transfer {
            let (address, done, total) = (&*link.address, done as u64, total as u64);
            let transfer = Transfer { id, address, is_upload, done, total };
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| hook(&transfer)));
        }
    }

    /// Waits until the worker is there, and gives the connection for the next attempt.
    async fn client(&mut self) -> Result<Client> {
        let session = &self.session;
        session.check()?;
        session.link.session().await?;
        session.check()?;
        let (shared, number) = &mut *session.bulk.0.lock();
        // One that has failed may have stalled. The first transfer to find that replaces it for all.
        let client = match shared.as_ref().filter(|_| *number != self.connection) {
            Some(client) => client.clone(),
            None => {
                *number += 1;
                shared.insert(session.link.connect(Lane::Bulk)?).clone()
            }
        };
        self.connection = *number;
        Ok(client)
    }

    /// Gives `None` if the connection broke, and it is worth another attempt.
    async fn outcome<T>(&mut self, attempt: Result<T>) -> Result<Option<T>> {
        match attempt {
            Err(error) if error.kind() == ErrorKind::Unreachable => {
                if self.attempts + 1 >= MAX_ATTEMPTS {
                    return Err(error);
                }
                tokio::time::sleep(FIRST_PAUSE * (1 << self.attempts)).await;
                self.attempts += 1;
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// The messages of one attempt. They stop when the second result is dropped.
    fn messages<H: Send, M: Send>(
        &self,
        header: H,
        bytes: &Bytes,
        message: fn(Option<H>, Bytes) -> M,
    ) -> (impl tokio_stream::Stream<Item = M> + Send + use<H, M>, Arc<()>) {
        let (progress, wanted) = (Self { session: self.session.clone(), ..*self }, Arc::new(()));
        let (is_wanted, total) = (Arc::downgrade(&wanted), bytes.len());
        let all = transfer::messages(header, bytes.clone(), message).zip(1..);
        let messages = all.map_while(move |(message, count)| {
            is_wanted.upgrade()?;
            progress.report(total.min(count * transfer::CHUNK), total);
            Some(message)
        });
        (tokio_stream::iter(messages), wanted)
    }
}

impl Session {
    /// Runs `work` on the thread for transfers, until it ends or the worker is given up on.
    async fn transfer<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.check()?;
        self.link.session().await?;
        let mut task = Spawned(self.link.membership.scope.threads.bulk.spawn(work));
        tokio::select! {
            done = &mut task.0 => done.map_err(|error| Error::internal(error.to_string()))?,
            error = self.link.outage() => Err(error),
        }
    }

    pub async fn upload(self: &Arc<Self>, tensor: &Charged) -> Result<Arc<Name>> {
        let (session, mut progress) = (self.clone(), Progress::new(self, true));
        let r#type = wire::type_to_wire(tensor.dtype(), tensor.shape());
        let bytes = transfer::tensor_bytes(tensor.clone());
        self.transfer(async move {
            loop {
                let mut client = progress.client().await?;
                // A new id each time, as the last attempt may have arrived after all.
                let name =
                    Name::new(&session, session.new_id(), 0, 0).released_by(Release::Abandon);
                let (context, handle) = (Some(session.context.clone()), Some(name.handle));
                let header = pb::upload_request::Header { context, handle, r#type: r#type.clone() };
                let message = |header, chunk| pb::UploadRequest { header, chunk };
                let (messages, _wanted) = progress.messages(header, &bytes, message);
                let sent = client.upload(messages).await;
                let sent = sent.map(|_| name).map_err(|status| session.link.failed(&status));
                if let Some(name) = progress.outcome(sent).await? {
                    return Ok(Arc::new(name.released_by(Release::Drop)));
                }
            }
        })
        .await
    }

    /// Sends a module, or with a type a bound tensor.
    pub async fn put(
        self: &Arc<Self>,
        hash: ContentHash,
        r#type: Option<pb::TensorType>,
        bytes: Bytes,
    ) -> Result<()> {
        let (session, mut progress) = (self.clone(), Progress::new(self, true));
        let (hash, length) = (wire::hash_to_wire(hash), bytes.len() as u64);
        let header = pb::put_request::Header { hash, length, r#type, model: false };
        self.transfer(async move {
            loop {
                let mut client = progress.client().await?;
                let message = |header, chunk| pb::PutRequest { header, chunk };
                let (messages, _wanted) = progress.messages(header.clone(), &bytes, message);
                let sent =
                    client.put(messages).await.map_err(|status| session.link.failed(&status));
                if progress.outcome(sent).await?.is_some() {
                    return Ok(());
                }
            }
        })
        .await
    }

    /// Refuses a tensor of another type than `expected`.
    pub async fn download(
        self: &Arc<Self>,
        handle: pb::Handle,
        after_items: u64,
        expected: Option<Type>,
    ) -> Result<Charged> {
        let (context, handle) = (Some(self.context.clone()), Some(handle));
        let request = pb::DownloadRequest { context, handle, offset: 0, after_items };
        let (mut progress, mut download) =
            (Progress::new(self, false), Download { request, expected, draft: None });
        self.transfer(async move {
            loop {
                let (client, before) = (progress.client().await?, download.request.offset);
                let received = download.attempt(client, &progress).await;
                if download.request.offset > before {
                    progress.attempts = 0;
                }
                if let Some(tensor) = progress.outcome(received).await? {
                    return Ok(tensor);
                }
            }
        })
        .await
    }
}

struct Download {
    /// Its offset is how far the draft is filled.
    request: pb::DownloadRequest,
    expected: Option<Type>,
    draft: Option<ChargedDraft>,
}

impl Download {
    async fn attempt(&mut self, mut client: Client, progress: &Progress) -> Result<Charged> {
        let link = &progress.session.link;
        let failed = |status| link.failed(&status);
        let mut chunks = client.download(self.request.clone()).await.map_err(failed)?.into_inner();
        let mut next = chunks.message().await.map_err(failed)?;
        let found = wire::tensor_type(next.as_mut().and_then(|first| first.r#type.take()));
        let found = found.map_err(wire::bad_reply)?;
        let (dtype, shape) = &*self.expected.get_or_insert_with(|| found.clone());
        wire::check_type((*dtype, shape), (found.0, &found.1))?;
        let tensor = match &mut self.draft {
            Some(draft) => draft,
            none => none.insert(link.membership.account.draft(*dtype, shape)?),
        };
        let bytes = tensor.draft.bytes_mut();
        let total = bytes.len();
        let mut assembly = Assembly::resume(bytes, self.request.offset as usize);
        while let Some(message) = next {
            assembly.push(&message.chunk).map_err(wire::bad_reply)?;
            self.request.offset += message.chunk.len() as u64;
            progress.report(self.request.offset as usize, total);
            next = chunks.message().await.map_err(failed)?;
        }
        assembly.finish().map_err(wire::bad_reply)?;
        self.draft
            .take()
            .map(ChargedDraft::finish)
            .ok_or_else(|| Error::internal("a draft is gone"))
    }
}
