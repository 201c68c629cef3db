//! The devices of this process, which share its cores and warm sandboxes.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Semaphore;

use super::{Argument, Device, Job, Value, function::Body, variable::Home};
use crate::{
    ContentHash, Error, Limits, Result, Usage,
    module::Definition,
    sandbox::{Control, Inputs, Operand, Sandboxes},
    tensor::{Account, Charged},
};

pub(super) struct Local {
    sandboxes: Arc<Sandboxes>,
    account: Account,
    /// One for each depth of nesting. A call waits only for deeper ones, so callers that hold all
    /// of their own depth's slots cannot keep their callees from running.
    slots: Vec<Semaphore>,
}

impl Local {
    pub fn new(sandboxes: Arc<Sandboxes>, account: Account, limits: &Limits) -> Self {
        let slots = (0..=limits.call_depth).map(|_| Semaphore::new(limits.concurrent_calls));
        Self { sandboxes, account, slots: slots.collect() }
    }
}

#[async_trait]
impl Device for Local {
    async fn place(&self, value: Value, control: &Control) -> Result<Value> {
        value.into_local(control).await.map(Value::Local)
    }

    async fn new_variable(&self, value: Charged, _: &Control) -> Result<Home> {
        Ok(Home::here(value, false))
    }

    async fn run(&self, job: Job<'_>, usage: &mut Usage) -> Result<Vec<Value>> {
        let Job { body, args, attrs, undeclared_attrs, fresh, control, surroundings, .. } = job;
        let function = match body {
            Body::Wasm(function) => function,
            Body::Native(native) => {
                let Some(args) = args else { return Ok(Vec::new()) };
                let running = native.run(&self.account, args, undeclared_attrs, control, usage);
                return Box::pin(running).await;
            }
        };
        let operand = |(param, argument)| match argument {
            Argument::Value(Value::Local(tensor)) => Ok((param, Operand::Tensor(tensor))),
            Argument::Lent(lent) => Ok((param, Operand::Lent(lent))),
            Argument::Variable(loan) => Ok((param, Operand::Variable(loan))),
            _ => Err(Error::internal("an argument was left on another device")),
        };
        let args =
            args.map(|args| args.into_iter().map(operand).collect::<Result<_>>()).transpose()?;
        let inputs = args.map(|args| (Inputs { args, attrs }, surroundings));
        let slots = &self.slots[control.depth];
        let _slot = match slots.try_acquire() {
            Ok(slot) => Some(slot),
            Err(_) => Box::pin(control.guard(async { Ok(slots.acquire().await.ok()) })).await?,
        };
        let results = self.sandboxes.run(function, inputs, fresh, control, usage).await?;
        Ok(results.into_iter().map(Value::Local).collect())
    }

    fn forget_module(&self, module: ContentHash) {
        self.sandboxes.forget(|hash| hash == module);
    }

    fn forget_function(&self, function: &Definition) {
        self.sandboxes.forget_instances(function);
    }

    async fn close(&self) {
        self.sandboxes.forget(|_| true);
    }
}
