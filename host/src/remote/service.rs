//! The worker's gRPC methods.

use std::{collections::HashMap, pin::Pin, sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use tensorpen_proto::{self as pb, worker_server};
use tokio_stream::{Stream, wrappers::ReceiverStream};
use tonic::{Request, Response, Status, Streaming};

use super::{
    enqueue,
    server::Caller,
    session::Session,
    transfer::{self, Assembly},
    wire::{self, required, status},
};
use crate::{
    ContentHash, DeviceName, Error, ErrorKind, Result, module::check_size, system,
    tensor::Footprint, text::listed,
};

const LEASE: Duration = Duration::from_secs(600);
const MAX_CONTEXTS: usize = 4096;
/// A sender that is silent for this long in the middle of a transfer loses it.
const STALL: Duration = Duration::from_secs(60);
/// What a client may ask for in `required_features`.
const FEATURES: &[&str] = &["bindings", "deterministic"];

type Reply<T> = Result<Response<T>, Status>;

pub struct Service {
    incarnation: u64,
}

/// What one tenant has on the worker.
pub struct Holdings {
    /// Absent once the tenant is gone.
    sessions: Mutex<Option<HashMap<u64, Arc<Session>>>>,
}

impl Default for Holdings {
    fn default() -> Self {
        Self { sessions: Mutex::new(Some(HashMap::new())) }
    }
}

fn caller<T>(request: &Request<T>) -> Result<Caller, Status> {
    request.extensions().get().cloned().ok_or_else(|| Status::internal("no caller"))
}

pub fn expired() -> Error {
    Error::new(
        ErrorKind::ContextExpired,
        "the worker has closed this context, or its lease ran out; make a new one",
    )
}

impl Holdings {
    pub fn tidy(&self) {
        self.close_sessions(|_, session| session.has_expired());
    }

    pub fn close_sessions(&self, chosen: impl Fn(u64, &Session) -> bool) {
        let mut sessions = self.sessions.lock();
        let closed =
            sessions.iter_mut().flat_map(|all| all.extract_if(|&id, session| chosen(id, session)));
        closed.for_each(|(_, session)| session.closed().raise());
    }

    pub fn close(&self) {
        self.sessions
            .lock()
            .take()
            .into_iter()
            .flatten()
            .for_each(|(_, session)| session.closed().raise());
    }
}

impl Service {
    pub fn new() -> Result<Self> {
        Ok(Self { incarnation: u64::from_le_bytes(system::random()?) })
    }

    fn session(&self, caller: &Caller, context: Option<pb::ContextRef>) -> Result<Arc<Session>> {
        let context = required(context, "context")?;
        if context.incarnation != self.incarnation {
            let message = "the worker has restarted, and what it held is gone; make a new context";
            return Err(Error::new(ErrorKind::WorkerRestarted, message));
        }
        let session = caller
            .tenant
            .holdings
            .sessions
            .lock()
            .as_ref()
            .and_then(|all| all.get(&context.id).cloned());
        session.inspect(|session| session.renew()).ok_or_else(expired)
    }

    fn create(
        &self,
        caller: &Caller,
        request: pb::CreateContextRequest,
    ) -> Result<pb::CreateContextResponse> {
        let mut lacking = request
            .required_features
            .iter()
            .filter(|name| !FEATURES.contains(&name.as_str()))
            .peekable();
        if lacking.peek().is_some() {
            let message = format!("this worker lacks the features {}; upgrade it", listed(lacking));
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let mut builder = caller.tenant.settings_of(request.id);
        builder.is_deterministic |= request.deterministic;
        if !request.task.is_empty() {
            builder.task = format!("{:.256}", request.task).parse::<DeviceName>()?.task_only();
        }
        if request.id == 0 || !builder.task.names_task() {
            return Err(Error::invalid(
                "a context needs an id other than 0, and a task with job, replica and number",
            ));
        }
        let lease = if request.lease_ms == 0 {
            LEASE
        } else {
            LEASE.min(Duration::from_millis(request.lease_ms))
        };
        let session = Session::new(builder.build()?, lease);
        let cpu_devices = session.devices().len() as u32;

        let mut sessions = caller.tenant.holdings.sessions.lock();
        let sessions = sessions
            .as_mut()
            .ok_or_else(|| Error::new(ErrorKind::Unreachable, "the worker is stopping"))?;
        if sessions.contains_key(&request.id) {
            return Err(Error::invalid("the context id is in use"));
        }
        if sessions.len() >= MAX_CONTEXTS {
            return Err(Error::new(
                ErrorKind::Busy,
                format!("the worker holds {MAX_CONTEXTS} contexts; try again later"),
            ));
        }
        sessions.insert(request.id, Arc::new(session));
        let (lease_ms, features) =
            (lease.as_millis() as u64, FEATURES.iter().map(|&name| name.to_owned()).collect());
        Ok(pb::CreateContextResponse {
            incarnation: self.incarnation,
            cpu_devices,
            lease_ms,
            features,
        })
    }

    async fn register(
        &self,
        caller: &Caller,
        mut stream: Streaming<pb::RegisterModuleRequest>,
    ) -> Result<()> {
        let first = required(next(&mut stream).await?, "first part")?;
        let header = required(first.header, "header")?;
        let (session, hash) = (self.session(caller, header.context)?, wire::hash(&header.hash)?);
        check_size(header.length, session.limits())?;
        let receiving = Footprint::new(&session.core.account.budget, header.length, "a module")?;
        let mut wasm = vec![0; header.length as usize];
        receive(&session, &mut wasm, first.chunk, stream, |message| message.chunk).await?;
        let register = move || {
            let found = ContentHash::of(&wasm);
            if found != hash {
                return Err(Error::invalid(format!(
                    "the module's hash is {found}, not the declared {hash}"
                )));
            }
            if !wasm.starts_with(b"\0asm") {
                return Err(Error::new(
                    ErrorKind::InvalidModule,
                    "a worker takes only the binary format",
                ));
            }
            drop(receiving);
            session
                .registered(hash)
                .map_or_else(|| session.register_bytes(wasm.into()).map(drop), |_| Ok(()))
        };
        tokio::task::spawn_blocking(register)
            .await
            .map_err(|error| Error::internal(error.to_string()))?
    }

    async fn store(&self, caller: &Caller, mut stream: Streaming<pb::UploadRequest>) -> Result<()> {
        let first = required(next(&mut stream).await?, "first part")?;
        let header = required(first.header, "header")?;
        let (session, handle) =
            (self.session(caller, header.context)?, required(header.handle, "handle")?);
        let (dtype, shape) = wire::tensor_type(header.r#type)?;
        let mut tensor = session.core.account.draft(dtype, &shape)?;
        receive(&session, tensor.draft.bytes_mut(), first.chunk, stream, |message| message.chunk)
            .await?;
        session.store(&handle, Ok(session.adopt(tensor.finish())?))
    }
}

async fn next<M>(stream: &mut Streaming<M>) -> Result<Option<M>> {
    match tokio::time::timeout(STALL, stream.message()).await {
        Ok(message) => message
            .map_err(|status| Error::invalid(format!("the stream broke: {}", status.message()))),
        Err(_) => {
            Err(Error::new(ErrorKind::DeadlineExceeded, format!("nothing came for {STALL:?}")))
        }
    }
}

async fn receive<M>(
    session: &Session,
    target: &mut [u8],
    first: Bytes,
    mut stream: Streaming<M>,
    chunk: fn(M) -> Bytes,
) -> Result<()> {
    let mut assembly = Assembly::new(target);
    assembly.push(&first)?;
    while let Some(message) = next(&mut stream).await? {
        if session.closed().is_raised() {
            return Err(expired());
        }
        session.renew();
        assembly.push(&chunk(message))?;
    }
    assembly.finish()
}

fn done(outcome: Result<()>) -> Reply<pb::Empty> {
    outcome.map(|()| Response::new(pb::Empty {})).map_err(status)
}

#[tonic::async_trait]
impl worker_server::Worker for Service {
    type EnqueueStream = ReceiverStream<enqueue::Response>;
    type DownloadStream = Pin<Box<dyn Stream<Item = Result<pb::DownloadResponse, Status>> + Send>>;

    async fn create_context(
        &self,
        request: Request<pb::CreateContextRequest>,
    ) -> Reply<pb::CreateContextResponse> {
        self.create(&caller(&request)?, request.into_inner()).map(Response::new).map_err(status)
    }

    async fn keep_alive(&self, request: Request<pb::ContextRef>) -> Reply<pb::Empty> {
        done(self.session(&caller(&request)?, Some(request.into_inner())).map(drop))
    }

    async fn close_context(&self, request: Request<pb::ContextRef>) -> Reply<pb::Empty> {
        let caller = caller(&request)?;
        let context = request.into_inner();
        caller
            .tenant
            .holdings
            .close_sessions(|id, _| id == context.id && context.incarnation == self.incarnation);
        done(Ok(()))
    }

    async fn find_missing_modules(
        &self,
        request: Request<pb::FindMissingModulesRequest>,
    ) -> Reply<pb::FindMissingModulesResponse> {
        let caller = caller(&request)?;
        let pb::FindMissingModulesRequest { context, mut hashes } = request.into_inner();
        let session = self.session(&caller, context).map_err(status)?;
        hashes.retain(|hash| {
            wire::hash(hash).ok().and_then(|hash| session.registered(hash)).is_none()
        });
        Ok(Response::new(pb::FindMissingModulesResponse { hashes }))
    }

    async fn register_module(
        &self,
        request: Request<Streaming<pb::RegisterModuleRequest>>,
    ) -> Reply<pb::Empty> {
        done(self.register(&caller(&request)?, request.into_inner()).await)
    }

    async fn remove_module(&self, request: Request<pb::RemoveModuleRequest>) -> Reply<pb::Empty> {
        let caller = caller(&request)?;
        let pb::RemoveModuleRequest { context, hash } = request.into_inner();
        let remove = |session: Arc<Session>| {
            session.registered(wire::hash(&hash)?).map_or(Ok(()), |module| session.remove(&module))
        };
        done(self.session(&caller, context).and_then(remove))
    }

    async fn enqueue(
        &self,
        request: Request<Streaming<pb::EnqueueRequest>>,
    ) -> Reply<Self::EnqueueStream> {
        let caller = caller(&request)?;
        let mut requests = request.into_inner();
        let first = next(&mut requests)
            .await
            .and_then(|first| required(first, "first part"))
            .map_err(status)?;
        let session = self.session(&caller, first.context).map_err(status)?;
        // One more than the queue holds, so that a call too many is told so.
        let limits = session.limits();
        let (replies, outgoing) =
            tokio::sync::mpsc::channel(limits.concurrent_calls + limits.queued_calls + 1);
        tokio::spawn(enqueue::serve(session, first, requests, replies));
        Ok(Response::new(ReceiverStream::new(outgoing)))
    }

    async fn upload(&self, request: Request<Streaming<pb::UploadRequest>>) -> Reply<pb::Empty> {
        done(self.store(&caller(&request)?, request.into_inner()).await)
    }

    async fn download(&self, request: Request<pb::DownloadRequest>) -> Reply<Self::DownloadStream> {
        let caller = caller(&request)?;
        let pb::DownloadRequest { context, handle } = request.into_inner();
        let handle = self
            .session(&caller, context)
            .and_then(|session| session.names().tensor(handle))
            .map_err(status)?;
        let tensor = handle.fetch_charged().await.map_err(status)?;
        let ty = wire::type_to_wire(tensor.dtype(), tensor.shape());
        let message =
            |ty: Option<_>, chunk| Ok(pb::DownloadResponse { r#type: ty.flatten(), chunk });
        let messages = transfer::messages(ty, transfer::tensor_bytes(tensor), message);
        Ok(Response::new(Box::pin(tokio_stream::iter(messages))))
    }
}
