//! A worker's device, as its client sees it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use tensorpen_proto::{self as pb, item};

use super::{
    connection::{Connection, Reply},
    held::handle,
    wire,
};
use crate::{
    ContentHash, DeviceName, Error, ErrorKind, Result, Usage,
    module::Definition,
    runtime::{Argument, Device, Job, Value},
    sandbox::Control,
};

/// A call that is stopped here waits this long for the worker's account of it.
const LAST_WORD: Duration = Duration::from_millis(250);
pub struct RemoteDevice {
    connection: Arc<Connection>,
    name: String,
}

impl RemoteDevice {
    pub fn new(connection: Arc<Connection>, name: &DeviceName) -> Self {
        Self { connection, name: name.to_string() }
    }

    /// Sends what the call needs, and then the call.
    async fn submit(&self, job: Job<'_>, op_id: u64, report_nested: bool) -> Result<Reply> {
        let Job { function, args, attrs, fresh, labels, control, .. } = job;
        let (signature, remote) =
            (function.signature(), self.connection.instantiated(function, control).await?);
        let (prepare, mut arguments, mut held) = (args.is_none(), Vec::new(), Vec::new());
        for (index, argument) in args.into_iter().flatten() {
            let name = &signature.params[index].name;
            let Argument::Value(value) = argument else {
                let message = format!(
                    "`{name}` is a variable, which cannot be passed to a worker; use a local device"
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            };
            if function.binding(name).is_none() {
                let handle =
                    Some(held.push_mut(self.connection.hold(value, control).await?).handle);
                arguments.push(pb::run::Argument { name: name.clone(), handle });
            }
        }
        let named = attrs
            .into_iter()
            .map(|(index, value)| (signature.attrs[index].name.clone(), wire::attr_to_wire(value)));
        let micros = |time: Duration| u64::try_from(time.as_micros()).ok();
        let label = |(key, value): &(String, String)| pb::run::Label {
            key: key.clone(),
            value: value.clone(),
        };
        self.connection.run(pb::Run {
            origin: 0,
            op_id,
            function_id: remote.id,
            device: self.name.clone(),
            arguments,
            attributes: named.filter(|(name, _)| function.binding(name).is_none()).collect(),
            timeout_us: micros(
                control.deadline.saturating_duration_since(Instant::now())
                    + Duration::from_micros(1),
            ),
            cpu_time_us: micros(control.allowance.cpu_time),
            memory: Some(control.allowance.memory),
            threads: control.allowance.threads.map(|threads| threads as u32),
            fresh,
            prepare,
            report_nested,
            labels: labels.iter().map(label).collect(),
        })
    }

    /// The worker's reply, if it comes, and the reason if the call was stopped on this side.
    async fn await_reply(
        &self,
        op_id: u64,
        mut reply: Reply,
        control: &Control,
    ) -> (Option<pb::RunReply>, Option<Error>) {
        let stop = match control.guard(async { Ok((&mut reply).await) }).await {
            Ok(Ok(Ok(reply))) => return (Some(reply), None),
            Ok(Ok(Err(error))) => return (None, Some(error)),
            Ok(Err(_)) => return (None, Some(Error::internal("a reply was lost"))),
            Err(stop) if control.scope.closed.is_raised() => return (None, Some(stop)),
            Err(stop) => stop,
        };
        self.connection.send(item::Kind::Cancel(handle(op_id, 0)));
        let last_word =
            control.scope.threads.io.spawn(async { tokio::time::timeout(LAST_WORD, reply).await });
        let reply = last_word.await.ok().and_then(|answer| answer.ok()?.ok()?.ok());
        self.connection.stop_waiting(op_id);
        (reply, Some(stop))
    }
}

#[async_trait]
impl Device for RemoteDevice {
    async fn place(&self, value: Value, control: &Control) -> Result<Value> {
        Ok(Value::Remote(control.guard(self.connection.hold(value, control)).await?))
    }

    async fn run(&self, mut job: Job<'_>, usage: &mut Usage) -> Result<Vec<Value>> {
        let (control, records, op_id) = (job.control, job.nested.take(), self.connection.new_id());
        control.check()?;
        let reply = control.guard(self.submit(job, op_id, records.is_some())).await?;
        let sent = Instant::now();
        let (reply, stop) = self.await_reply(op_id, reply, control).await;
        let pb::RunReply { error, results, usage: reported, nested, .. } =
            reply.unwrap_or_default();
        if let Some(records) = records {
            records.extend(nested.into_iter().filter_map(|record| wire::record(record, sent)));
        }
        *usage = wire::usage(reported);
        usage.queue_time = usage.queue_time.saturating_add(sent - control.submitted);
        control.add_cpu_time(usage.cpu_time);
        let outcome = match (stop, error.map(|error| wire::error(error, sent))) {
            (Some(stop), Some(error)) => Err(stop.with_backtrace(error.backtrace().to_vec())),
            // The worker knows only the time that remained, not the timeout that the caller set.
            (None, Some(error)) if error.kind() == ErrorKind::DeadlineExceeded => {
                let own = control
                    .check()
                    .err()
                    .map(|stop| stop.with_backtrace(error.backtrace().to_vec()));
                Err(own.unwrap_or(error))
            }
            (Some(error), None) | (None, Some(error)) => Err(error),
            (None, None) => (0..)
                .zip(results)
                .map(|(num, tensor)| self.connection.result(handle(op_id, num), tensor))
                .collect(),
        };
        outcome.inspect_err(|_| self.connection.send(item::Kind::Abandon(handle(op_id, 0))))
    }

    fn forget_module(&self, module: ContentHash) {
        self.connection.recall(module);
    }

    fn forget_function(&self, function: &Definition) {
        self.connection.shipped.forget_functions(|shipped| shipped.hash == function.hash);
    }

    async fn close(&self) {
        self.connection.close().await;
    }
}
