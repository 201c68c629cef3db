//! Modules and functions that a client has sent to a worker.

use std::{collections::HashSet, pin::Pin, sync::Arc};

use parking_lot::Mutex;
use tensorpen_proto::{self as pb, binding, item};

use super::{
    connection::Connection,
    transfer::{self},
    wire,
};
use crate::{
    ContentHash, Result,
    module::{Binding, Definition, ModuleCode},
    runtime::Value,
    sandbox::Control,
};

/// Functions that were bound and forgotten must not pile up on the worker.
const MAX_FUNCTIONS: usize = 256;

/// The code that a worker has been sent.
#[derive(Default)]
pub struct Shipped {
    /// Held while shipping, so that many first calls send a module once.
    turn: tokio::sync::Mutex<()>,
    modules: Mutex<HashSet<ContentHash>>,
    /// Least recently used first.
    functions: Mutex<Vec<Arc<RemoteFunction>>>,
}

pub struct RemoteFunction {
    connection: Arc<Connection>,
    pub id: u64,
    pub hash: ContentHash,
    module: ContentHash,
}

impl Drop for RemoteFunction {
    fn drop(&mut self) {
        self.connection.send(item::Kind::Release(self.id));
    }
}

impl Shipped {
    pub fn forget_functions(&self, chosen: impl Fn(&RemoteFunction) -> bool) {
        self.functions.lock().retain(|function| !chosen(function));
    }

    fn function(&self, hash: ContentHash) -> Option<Arc<RemoteFunction>> {
        let mut functions = self.functions.lock();
        let index = functions.iter().rposition(|function| function.hash == hash)?;
        functions[index..].rotate_left(1);
        functions.last().cloned()
    }
}

impl Connection {
    /// The function as the worker knows it, shipped first if need be.
    pub async fn instantiated(
        self: &Arc<Self>,
        function: &Definition,
        control: &Control,
    ) -> Result<Arc<RemoteFunction>> {
        if let Some(shipped) = self.shipped.function(function.hash) {
            return Ok(shipped);
        }
        let _turn = self.shipped.turn.lock().await;
        self.ship(function, control).await
    }

    /// Has the worker forget a module and its functions.
    pub fn recall(self: &Arc<Self>, module: ContentHash) {
        let shipped = &self.shipped;
        shipped.forget_functions(|function| function.module == module);
        if !shipped.modules.lock().remove(&module) {
            return;
        }
        let connection = self.clone();
        self.scope.threads.io.spawn(async move {
            // In turn with shipping, and only if the module has not been wanted again meanwhile.
            let _turn = connection.shipped.turn.lock().await;
            if !connection.shipped.modules.lock().contains(&module) {
                let request = pb::RemoveModuleRequest {
                    context: Some(connection.context),
                    hash: wire::hash_to_wire(module),
                };
                let _ = connection.control.clone().remove_module(request).await;
            }
        });
    }

    async fn ship_module(self: &Arc<Self>, module: &ModuleCode) -> Result<()> {
        let Connection { shipped, control, bulk, context, .. } = &**self;
        if shipped.modules.lock().contains(&module.hash) {
            return Ok(());
        }
        let (context, hash) = (Some(*context), wire::hash_to_wire(module.hash));
        let failed = |status| self.failed(&status);
        let request = pb::FindMissingModulesRequest { context, hashes: vec![hash.clone()] };
        let missing = control.clone().find_missing_modules(request).await.map_err(failed)?;
        if !missing.get_ref().hashes.is_empty() {
            let header = pb::register_module_request::Header {
                context,
                hash,
                length: module.wasm.len() as u64,
            };
            let message = |header, chunk| pb::RegisterModuleRequest { header, chunk };
            let messages = transfer::messages(header, module.wasm.clone(), message);
            bulk.clone().register_module(tokio_stream::iter(messages)).await.map_err(failed)?;
        }
        shipped.modules.lock().insert(module.hash);
        Ok(())
    }

    /// Instantiates a function on the worker, after its module and all that is bound to it.
    fn ship<'a>(
        self: &'a Arc<Self>,
        function: &'a Definition,
        control: &'a Control,
    ) -> Pin<Box<dyn Future<Output = Result<Arc<RemoteFunction>>> + Send + 'a>> {
        Box::pin(async move {
            if let Some(shipped) = self.shipped.function(function.hash) {
                return Ok(shipped);
            }
            self.ship_module(&function.module).await?;
            let (mut bindings, mut tensors, mut callees) = (Vec::new(), Vec::new(), Vec::new());
            for (name, bound) in function.bindings() {
                let mut bind = |value| {
                    bindings.push(pb::Binding { name: name.to_owned(), value: Some(value) })
                };
                match bound {
                    Binding::Attr(value) => {
                        bind(binding::Value::Attribute(wire::attr_to_wire(value.clone())))
                    }
                    Binding::Function(callee) => {
                        let callee = callees.push_mut(self.ship(callee, control).await?);
                        bind(binding::Value::FunctionId(callee.id));
                    }
                    Binding::Tensors(list) => {
                        for tensor in list {
                            let held = tensors
                                .push_mut(self.hold(Value::Local(tensor.clone()), control).await?);
                            bind(binding::Value::Tensor(held.handle));
                        }
                    }
                }
            }
            let (id, module, name) =
                (self.new_id(), function.module.hash, function.name.to_string());
            let instantiate = pb::Instantiate {
                function_id: id,
                module_hash: wire::hash_to_wire(module),
                name,
                bindings,
            };
            self.send_checked(item::Kind::Instantiate(instantiate))?;
            let shipped = Arc::new(RemoteFunction {
                connection: self.clone(),
                id,
                hash: function.hash,
                module,
            });
            let mut functions = self.shipped.functions.lock();
            functions.push(shipped.clone());
            if functions.len() > MAX_FUNCTIONS {
                functions.remove(0);
            }
            Ok(shipped)
        })
    }
}
