//! The functions that a worker has instantiated for this process.

use std::{
    collections::HashSet,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use parking_lot::Mutex;
use tensorpen_proto::{self as pb, item::Kind};
use tokio::sync::OnceCell;

use super::session::Session;
use crate::{
    ContentHash, Error, ErrorKind, Result,
    module::{BoundTensor, Definition, Package},
    remote::{manifest, transfer, wire},
};

/// Functions that were bound and forgotten must not pile up on the worker.
const MAX_FUNCTIONS: usize = 256;
const WEIGHTY: usize = 1 << 20;
/// A worker that is short of memory may forget one part while it is sent another.
const MAX_ROUNDS: usize = 3;

#[derive(Default)]
pub struct Shipped {
    /// Held while parts are sent, so that functions which share one send it once.
    turn: tokio::sync::Mutex<()>,
    /// Least recently used first.
    functions: Mutex<Vec<Arc<Entry>>>,
}

pub struct Entry {
    pub hash: ContentHash,
    pub module: ContentHash,
    /// Set if large tensors are bound to it, which the worker should not keep for longer than we do.
    weighty: Option<Weak<Definition>>,
    instance: OnceCell<Instance>,
    /// Whether it is being shipped for no call.
    is_on_its_way: AtomicBool,
}

impl Entry {
    pub fn is_dead_weight(&self) -> bool {
        self.weighty.as_ref().is_some_and(|own| own.strong_count() == 0)
    }
}

struct Instance {
    session: Weak<Session>,
    id: u64,
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.session.upgrade().map(|session| session.send(Kind::Release(self.id)));
    }
}

impl Shipped {
    pub fn forget(&self, chosen: impl Fn(&Entry) -> bool) {
        self.functions.lock().retain(|entry| !chosen(entry));
    }

    pub fn clear(&self) {
        self.forget(|_| true);
    }

    fn entry(&self, function: &Arc<Definition>) -> Arc<Entry> {
        let mut functions = self.functions.lock();
        if let Some(index) = functions.iter().rposition(|entry| entry.hash == function.hash) {
            functions[index..].rotate_left(1);
            return functions[functions.len() - 1].clone();
        }
        functions.retain(|entry| !entry.is_dead_weight());
        if functions.len() >= MAX_FUNCTIONS {
            functions.remove(0);
        }
        let weight: usize =
            Package::of(function).tensors().map(|t| t.tensor.as_bytes().len()).sum();
        let weighty = (weight > WEIGHTY).then(|| Arc::downgrade(function));
        let (hash, module, instance) = (function.hash, function.module.hash, OnceCell::new());
        let entry = Entry { hash, module, weighty, instance, is_on_its_way: false.into() };
        functions.push_mut(Arc::new(entry)).clone()
    }
}

impl Session {
    /// The function's id on the worker, which holds for as long as the entry does.
    pub async fn instantiated(
        self: &Arc<Self>,
        function: &Arc<Definition>,
    ) -> Result<(u64, Arc<Entry>)> {
        let entry = self.shipped.entry(function);
        let id = match entry.instance.get() {
            Some(instance) => instance.id,
            None => Box::pin(entry.instance.get_or_try_init(|| self.ship(function))).await?.id,
        };
        Ok((id, entry))
    }

    /// For a call that has run out of time before it was sent. Otherwise no call with a timeout
    /// shorter than the shipping would ever succeed.
    pub fn ship_for_retries(self: Arc<Self>, function: &Arc<Definition>) {
        let entry = self.shipped.entry(function);
        if entry.instance.initialized() || entry.is_on_its_way.swap(true, Relaxed) {
            return;
        }
        let (threads, function) = (self.link.membership.scope.threads.clone(), function.clone());
        threads.spawn(async move {
            // A failure comes again to the next call.
            drop(entry.instance.get_or_try_init(|| self.ship(&function)).await);
            entry.is_on_its_way.store(false, Relaxed);
        });
    }

    /// Asks for the function, sends what the worker says it lacks, and asks again.
    async fn ship(self: &Arc<Self>, function: &Arc<Definition>) -> Result<Instance> {
        let package = Package::of(function);
        package.check_portable()?;
        if let Ok(instance) = self.instantiate(&package, function.hash).await? {
            return Ok(instance);
        }
        let _turn = self.shipped.turn.lock().await;
        for round in 0.. {
            let missing = match self.instantiate(&package, function.hash).await? {
                Ok(instance) => return Ok(instance),
                Err(missing) if round < MAX_ROUNDS => missing,
                Err(_) => break,
            };
            for module in package.modules().filter(|module| missing.contains(&module.hash)) {
                self.put(module.hash, None, module.wasm.clone()).await?;
            }
            for BoundTensor { tensor, hash } in package.tensors() {
                if missing.contains(hash) {
                    let r#type = wire::type_to_wire(tensor.dtype(), tensor.shape());
                    self.put(*hash, r#type, transfer::tensor_bytes(tensor.clone())).await?;
                }
            }
        }
        let (address, name) = (&self.link.address, &function.name);
        let facts =
            format!("the worker at {address} cannot hold all the parts of `{name}` at once");
        Err(Error::limit(facts, "memory_budget"))
    }

    /// The inner error has the hashes that the worker lacks.
    async fn instantiate(
        self: &Arc<Self>,
        package: &Package<'_>,
        hash: ContentHash,
    ) -> Result<Result<Instance, HashSet<ContentHash>>> {
        let op_id = self.new_id();
        let (manifest, function_hash) =
            (Some(manifest::to_wire(package)), wire::hash_to_wire(hash));
        let instance = Instance { session: Arc::downgrade(self), id: op_id };
        let mut awaited =
            self.ask(op_id, Kind::Instantiate(pb::Instantiate { op_id, manifest, function_hash }))?;
        let pb::Reply { error, missing, .. } = awaited.reply().await?;
        awaited.forget();
        match error.map(|error| wire::error(error, Instant::now())) {
            None => Ok(Ok(instance)),
            Some(error) if error.kind() != ErrorKind::NotFound || missing.is_empty() => Err(error),
            Some(_) => {
                let missing = missing.iter().map(|hash| wire::hash(hash).map_err(wire::bad_reply));
                missing.collect::<Result<_>>().map(Err)
            }
        }
    }
}
