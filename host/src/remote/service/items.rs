//! What each item of a stream does.

use std::{collections::HashMap, sync::Arc};

use parking_lot::MutexGuard;
use prost::Message;
use tensorpen_proto::{self as pb, item::Kind};
use tokio::sync::OwnedMutexGuard;

use super::{Holdings, hosted::Hosted, pace::Patience, shelf::Refusal, stream::Stream};
use crate::{
    Error, Function, Result, Variable,
    remote::{
        names::{self, Instantiated, Key, Named, Names, Op},
        server::Tenant,
        wire::{self, required},
    },
    runtime::Value,
};

const FUNCTION_OVERHEAD: usize = 1024;
const PULL_OVERHEAD: u64 = 32 << 10;

/// The variables that a stream has used, each with the order of the stream's calls at it.
pub type Turns = HashMap<Key, Variable>;

/// What the connection that carries a stream handles its items with.
pub struct Reader {
    pub tenant: Arc<Tenant>,
    pub hosted: Arc<Hosted>,
    pub stream: Arc<Stream>,
    pub turns: OwnedMutexGuard<Turns>,
    pub patience: Patience,
}

impl Reader {
    /// An error here is a breach of the protocol.
    pub async fn handle(&mut self, item: pb::Item) -> Result<()> {
        let origin = self.stream.origin;
        match item.kind.ok_or_else(|| wire::unknown_to_worker("an item's kind"))? {
            Kind::Run(run) => {
                if let Some(argument) = self.awaited_by(&run) {
                    Box::pin(self.patience.wait_for(argument)).await;
                }
                self.run(run)?;
            }
            Kind::Instantiate(request) => Box::pin(self.instantiate(request)).await?,
            Kind::Store(pb::Store { handle, tensor }) => {
                let key = names::key(required(handle, "handle")?);
                let stored = wire::tensor(tensor).and_then(|t| self.hosted.context.tensor(t));
                self.names_for(key.0)?.keep(key, stored.map(Named::Tensor), &self.hosted.context);
            }
            Kind::Pull(pull) => self.pull(pull)?,
            Kind::NewVariable(request) => self.new_variable(request)?,
            Kind::Update(pb::Update { op_id, cluster }) => {
                let updated = self.hosted.update(required(cluster, "cluster")?);
                self.answer(op_id, updated.map_err(Refusal::from));
            }
            Kind::Release(op_id) => {
                let released = self.hosted.names.lock().release((origin, op_id));
                released.iter().for_each(Function::cool);
            }
            Kind::Drop(handle) => {
                self.turns.remove(&names::key(handle));
                self.hosted.names.lock().remove(names::key(handle));
            }
            Kind::Abandon(op_id) => {
                self.turns.remove(&((origin, op_id), 0));
                self.hosted.names.lock().abandon((origin, op_id));
            }
            Kind::Cancel(op_id) => self.hosted.names.lock().cancel((origin, op_id)),
            Kind::ForgetModule(hash) => self.hosted.context.forget_module(wire::hash(&hash)?),
        }
        Ok(())
    }

    /// The table, if the op's id is new.
    pub fn names_for(&self, op: Op) -> Result<MutexGuard<'_, Names>> {
        let names = self.hosted.names.lock();
        names.check_new(op).map(|()| names)
    }

    /// Replies to an op that has ended at once.
    pub fn answer(&self, op_id: u64, outcome: Result<(), Refusal>) {
        self.stream.outbox.expect();
        self.stream.outbox.push(bare_reply(op_id, outcome));
    }

    async fn instantiate(&self, request: pb::Instantiate) -> Result<()> {
        let (op, hosted) = ((self.stream.origin, request.op_id), &self.hosted);
        drop(self.names_for(op)?);
        let resolving = async {
            let manifest = required(request.manifest, "manifest")?;
            let bytes = (FUNCTION_OVERHEAD + 4 * manifest.encoded_len()) as u64;
            let charge = hosted.allowance.charge(bytes, "a function")?;
            let shelf = Holdings::shelf(&self.tenant)?;
            let definition = shelf.resolve(manifest, &request.function_hash).await?;
            let function = hosted.context.function_of(definition);
            let _payers = Arc::new((charge, shelf));
            Ok::<_, Refusal>(Instantiated { function, is_quick: Arc::default(), _payers })
        };
        let (function, outcome) = match resolving.await {
            Ok(function) => (Ok(function), Ok(())),
            Err(refusal) => (Err(hosted.context.core.kept(refusal.error.clone())), Err(refusal)),
        };
        let inserted = hosted.names.lock().insert_function(op, function);
        self.answer(op.1, outcome.and(inserted.map_err(Refusal::from)));
        Ok(())
    }

    fn new_variable(&self, request: pb::NewVariable) -> Result<()> {
        let (op, value) = ((self.stream.origin, request.op_id), required(request.value, "value")?);
        let mut names = self.names_for(op)?;
        let variable = names.tensor(names::key(value)).and_then(|value| {
            let pending = || Err(Error::invalid("a variable's first value must be there already"));
            let value = value.local_value().unwrap_or_else(pending)?;
            self.hosted.context.local_variable(value, request.keeps_writes)
        });
        names.keep((op, 0), variable.clone().map(Named::Variable), &self.hosted.context);
        drop(names);
        self.answer(op.1, variable.map(drop).map_err(Refusal::from));
        Ok(())
    }

    fn pull(&self, pull: pb::Pull) -> Result<()> {
        let (op, hosted) = ((self.stream.origin, pull.op_id), &self.hosted);
        let control = Arc::new(hosted.context.control());
        self.names_for(op)?.begin(op, self.stream.number, control.clone());
        let (names, outbox) = (Arc::downgrade(&hosted.names), self.stream.outbox.clone());
        let charge = hosted.allowance.charge(PULL_OVERHEAD, "a transfer");
        let fetching = charge.and_then(|charge| Ok((charge, hosted.roster.pull(pull)?)));
        let tensor = hosted.context.computed(async move {
            outbox.expect();
            let fetching = async {
                let (_charge, download) = fetching?;
                download.await
            };
            let fetched = control.guard(fetching).await;
            names.upgrade().map(|names| names.lock().end(op));
            let outcome = fetched.as_ref().map(drop).map_err(|error| error.clone().into());
            outbox.push(bare_reply(op.1, outcome));
            fetched.map(Value::Local)
        });
        let mut names = hosted.names.lock();
        if let Err(error) = &tensor {
            names.end(op);
            self.answer(op.1, Err(error.clone().into()));
        }
        names.keep((op, 0), tensor.map(Named::Tensor), &hosted.context);
        Ok(())
    }
}

fn bare_reply(op_id: u64, outcome: Result<(), Refusal>) -> pb::Reply {
    let Err(Refusal { error, missing }) = outcome else {
        return pb::Reply { op_id, ..Default::default() };
    };
    let missing = missing.into_iter().map(wire::hash_to_wire).collect();
    pb::Reply {
        op_id,
        error: Some(wire::error_to_wire(&error, None)),
        missing,
        ..Default::default()
    }
}
