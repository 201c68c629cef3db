//! The worker's side of an `Enqueue` stream.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tensorpen_proto::{self as pb, MAX_MESSAGE, binding, item};
use tokio::sync::mpsc::{OwnedPermit, Sender};
use tonic::{Status, Streaming};

use super::{
    session::{OpKey, Session, op_key},
    transfer::{self, INLINE},
    wire,
};
use crate::{Bound, Error, ErrorKind, Function, Outputs, Result, Tensor, TensorHandle};

pub type Response = Result<pb::EnqueueResponse, Status>;

/// The most bytes of results that one reply carries.
const INLINE_PER_REPLY: usize = 4 * INLINE;
/// With the longest shapes, this many results still fit in a message beside the logs.
const MAX_RESULTS: usize = MAX_MESSAGE / 4 / 1024;

struct Stream {
    session: Arc<Session>,
    replies: Sender<Response>,
    /// The calls of this stream that have not replied.
    calls: Mutex<HashSet<OpKey>>,
}

pub async fn serve(
    session: Arc<Session>,
    first: pb::EnqueueRequest,
    mut requests: Streaming<pb::EnqueueRequest>,
    replies: Sender<Response>,
) {
    let stream = Arc::new(Stream { session, replies, calls: Mutex::default() });
    let read = async {
        let mut next = Some(first);
        while let Some(request) = next {
            stream.session.renew();
            for item in request.items {
                stream.handle(item).await.map_err(wire::status)?;
            }
            next = requests.message().await?;
        }
        // The client has sent all, and waits for the replies that are due.
        drop(stream.replies.reserve_many(stream.replies.max_capacity()).await);
        Ok(())
    };
    let outcome = tokio::select! {
        outcome = read => outcome,
        () = stream.replies.closed() => Ok(()),
        () = stream.session.closed().wait() => Err(wire::status(super::service::expired())),
    };
    for op in stream.calls.lock().drain() {
        stream.session.names().abandon(op);
    }
    let replies = stream.replies.clone();
    drop(stream);
    if let Err(status) = outcome {
        let _ = replies.send(Err(status)).await;
    }
}

impl Stream {
    /// An error here ends the stream.
    async fn handle(self: &Arc<Self>, item: pb::Item) -> Result<()> {
        let session = &self.session;
        let unknown = || {
            Error::new(
                ErrorKind::Unsupported,
                "an item is of a kind that this worker does not know; upgrade it",
            )
        };
        match item.kind.ok_or_else(unknown)? {
            item::Kind::Run(run) => {
                // A client that reads no replies gets no further calls.
                let Ok(permit) = self.replies.clone().reserve_owned().await else { return Ok(()) };
                self.run(run, permit)?;
            }
            item::Kind::Instantiate(instantiate) => {
                let id = instantiate.function_id;
                let function = self.instantiate(instantiate).await;
                session.names().insert_function(id, function)?;
            }
            item::Kind::Store(pb::Store { handle, tensor }) => {
                session.store(&wire::required(handle, "handle")?, self.small_tensor(tensor))?;
            }
            item::Kind::Release(id) => {
                let released = session.names().release(id);
                released.iter().for_each(Function::cool);
            }
            item::Kind::Drop(handle) => session.names().drop_tensor(&handle),
            item::Kind::Abandon(handle) => session.names().abandon(op_key(&handle)),
            item::Kind::Cancel(handle) => {
                if let Some(call) = session.names().running.get(&op_key(&handle)) {
                    call.cancel();
                }
            }
        }
        Ok(())
    }

    fn small_tensor(&self, tensor: Option<pb::Tensor>) -> Result<TensorHandle> {
        let tensor = wire::required(tensor, "tensor")?;
        let (dtype, shape) = wire::tensor_type(tensor.r#type)?;
        self.session.tensor(Tensor::from_bytes(dtype, &shape, &tensor.data.unwrap_or_default())?)
    }

    async fn instantiate(&self, request: pb::Instantiate) -> Result<Function> {
        let hash = wire::hash(&request.module_hash)?;
        let unknown = || {
            Error::new(
                ErrorKind::NotFound,
                format!("the worker holds no module {hash}; register it"),
            )
        };
        let function =
            self.session.registered(hash).ok_or_else(unknown)?.function(&request.name)?;
        if request.bindings.is_empty() {
            return Ok(function);
        }
        let resolve = |binding: pb::Binding| {
            let names = self.session.names();
            let bound: Bound = match wire::required(binding.value, "value")? {
                binding::Value::Tensor(handle) => names.tensor(Some(handle))?.into(),
                binding::Value::Attribute(attribute) => wire::attr(attribute)?.into(),
                binding::Value::FunctionId(id) => names.function(id)?.into(),
            };
            Ok((binding.name, bound))
        };
        let bindings = request.bindings.into_iter().map(resolve).collect::<Result<Vec<_>>>()?;
        // Binding hashes the tensors, which takes too long for this thread.
        let bind = || {
            bindings
                .into_iter()
                .try_fold(function, |function, (name, bound)| function.bind(&name, bound))
        };
        tokio::task::spawn_blocking(bind)
            .await
            .map_err(|error| Error::internal(error.to_string()))?
    }

    fn run(self: &Arc<Self>, run: pb::Run, permit: OwnedPermit<Response>) -> Result<()> {
        let op = (run.origin, run.op_id);
        self.session.check_new_op(&self.session.names(), op)?;
        let started = self.start(run);
        let mut names = self.session.names();
        let outputs = match started {
            Ok(outputs) => outputs,
            Err(error) => {
                permit.send(Ok(reply(
                    op,
                    Err(wire::error_to_wire(&error, error.record())),
                    None,
                    Vec::new(),
                )));
                names.insert_tensor(op, 0, Err(error));
                return Ok(());
            }
        };
        for (num, handle) in (0..).zip(outputs.single_results()) {
            names.insert_tensor(op, num, Ok(handle.clone()));
        }
        names.running.insert(op, outputs.watcher());
        drop(names);
        self.calls.lock().insert(op);
        let stream = self.clone();
        tokio::spawn(async move {
            let results = stream.results(op, &outputs).await;
            stream.calls.lock().remove(&op);
            stream.session.names().running.remove(&op);
            let record = outputs.record();
            let results = results.map_err(|error| wire::error_to_wire(&error, Some(&record)));
            let nested = outputs.take_nested_records().into_iter();
            let nested =
                nested.map(|nested| wire::record_to_wire(nested, record.submitted)).collect();
            drop(outputs);
            permit.send(Ok(reply(op, results, Some(wire::usage_to_wire(record.usage)), nested)));
        });
        Ok(())
    }

    fn start(&self, run: pb::Run) -> Result<Outputs> {
        let names = self.session.names();
        let mut call = names.function(run.function_id)?.call().device(&run.device);
        for pb::run::Argument { name, handle } in run.arguments {
            let tensor = names.tensor(handle)?;
            call = if name.is_empty() { call.arg(tensor) } else { call.named(&name, tensor) };
        }
        drop(names);
        for (name, attribute) in run.attributes {
            call = call.attr(&name, wire::attr(attribute)?);
        }
        call = run.labels.iter().fold(call, |call, label| call.label(&label.key, &label.value));
        let time = |micros: Option<u64>| micros.map_or(Duration::MAX, Duration::from_micros);
        call = call.timeout(time(run.timeout_us)).cpu_time(time(run.cpu_time_us));
        call = call.memory(run.memory.unwrap_or(u64::MAX));
        call = call.threads(run.threads.map_or(usize::MAX, |threads| threads as usize));
        call = if run.fresh { call.fresh() } else { call }.collect_nested(run.report_nested);
        if run.prepare { call.preparing().start() } else { call.start() }
    }

    /// Waits for the call, names the results of a list, and describes all for the reply.
    async fn results(&self, op: OpKey, outputs: &Outputs) -> Result<Vec<pb::Tensor>> {
        let count = outputs.count().await?;
        if count > MAX_RESULTS {
            let message =
                format!("the call has {count} results, and a remote one may have {MAX_RESULTS}");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let (mut results, mut room) = (Vec::with_capacity(count), INLINE_PER_REPLY);
        for index in 0..count {
            let handle = outputs.get(index)?;
            let tensor = handle.fetch_charged().await?;
            let mut names = self.session.names();
            if index >= outputs.single_results().len() && names.running.contains_key(&op) {
                names.insert_tensor(op, index as u32, Ok(handle));
            }
            let (r#type, len) =
                (wire::type_to_wire(tensor.dtype(), tensor.shape()), tensor.as_bytes().len());
            let is_inline = len <= INLINE.min(room);
            room -= if is_inline { len } else { 0 };
            results.push(pb::Tensor {
                r#type,
                data: is_inline.then(|| transfer::tensor_bytes(tensor)),
            });
        }
        Ok(results)
    }
}

fn reply(
    (origin, op_id): OpKey,
    outcome: Result<Vec<pb::Tensor>, pb::Error>,
    usage: Option<pb::Usage>,
    nested: Vec<pb::Record>,
) -> pb::EnqueueResponse {
    let (results, error) =
        outcome.map_or_else(|error| (Vec::new(), Some(error)), |results| (results, None));
    pb::EnqueueResponse {
        replies: vec![pb::RunReply { origin, op_id, error, results, usage, nested }],
    }
}
