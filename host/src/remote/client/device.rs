//! A worker's devices, as their client sees them.

use std::{
    future::pending,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use futures_util::future::try_join_all;
use tensorpen_proto::{self as pb, item::Kind};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    call::{InFlight, Outbound},
    held::Held,
    link::Link,
    mirrors::Source,
    variable::{Away, Passed},
};
use crate::{
    ContentHash, Error, ErrorKind, Result, Usage,
    module::Definition,
    remote::wire,
    runtime::{Argument, Body, Device, Home, Job, Producer, Value},
    sandbox::Control,
    signature::ParamKind,
    tensor::Charged,
};

/// A call that is stopped here waits this long for the worker's account of it.
const LAST_WORD: Duration = Duration::from_millis(500);
/// The same where others rely on the call's having ended: it is nested, or may write to a variable.
const LONG_LAST_WORD: Duration = Duration::from_secs(15);

pub struct RemoteDevice(pub Arc<Link>);

/// What a call needs until it has replied.
#[derive(Default)]
struct Needs {
    variables: Passed,
    /// The calls on other workers whose results it was promised.
    elsewhere: Vec<Producer>,
    _place: Option<OwnedSemaphorePermit>,
}

impl RemoteDevice {
    /// Sends what the call needs, and then the call.
    async fn send(&self, job: &mut Job<'_>, needs: &mut Needs) -> Result<InFlight> {
        let (session, signature) = (self.0.session().await?, job.body.signature());
        let mut call = Outbound::new(session.clone(), job.control);
        let (function, _instance) = match job.body {
            Body::Wasm(function) => {
                let (id, instance) = session.instantiated(function).await?;
                call.run.function_id = id;
                (Some(function), Some(instance))
            }
            Body::Native(native) => {
                let local_only = || Error::internal("a fallback operator was sent to a worker");
                let operation = native.operation().ok_or_else(local_only)?;
                call.run.operation = wire::operation_to_wire(operation).into();
                (None, None)
            }
        };
        let is_bound = |name: &str| function.is_some_and(|f| f.binding(name).is_some());

        call.run.prepare = job.args.is_none();
        // Names cost time on both sides, and are needed only if a parameter is left out.
        let args = job.args.take().unwrap_or_default();
        let indices = || args.iter().map(|(index, _)| *index);
        let has_gaps = [0]
            .into_iter()
            .chain(indices().map(|i| i + 1))
            .zip(indices())
            .any(|(next, i)| i > next);
        let is_named = has_gaps || signature.params.iter().rev().skip(1).any(|param| param.list);
        for (index, argument) in args {
            let param = &signature.params[index];
            let name = if is_named { &*param.name } else { "" };
            let source = match argument {
                _ if is_bound(&param.name) => continue,
                Argument::Value(value) => Source::of(value)?,
                Argument::Promised(promise) => {
                    let source = Source::promised(promise.name)?;
                    if !source.is_on(&session) {
                        needs.elsewhere.push(promise.producer);
                    }
                    source
                }
                Argument::Variable(loan) => match (loan.variable.home(), param.kind) {
                    (Home::Away(_), _) | (_, ParamKind::Variable(_)) => {
                        Box::pin(needs.variables.push(&mut call, name, loan)).await?;
                        continue;
                    }
                    _ => Source::Local(Box::pin(loan.variable.snapshot()).await?),
                },
                Argument::Lent(_) => return Err(Error::internal("a loan was sent to a worker")),
            };
            job.report.is_poisoned = source.name_on(&session).is_err();
            call.push_tensor(name, source).await?;
        }

        let attrs = job.attrs.drain(..).map(|(index, value)| (&signature.attrs[index].name, value));
        let attrs = attrs.filter(|(name, _)| !is_bound(name));
        call.run.attributes =
            attrs.map(|(name, value)| (name.clone(), wire::attr_to_wire(value))).collect();
        if let Some(id @ 1..) = job.device.id() {
            call.run.device = format!("CPU:{id}");
        }
        call.run.report_nested = job.report.nested.is_some();
        let label = |(key, value): (String, String)| pb::options::Label { key, value };
        call.options().labels = job.labels.iter().cloned().map(label).collect();
        call.options().fresh = job.fresh;
        // A call is sent only after those that it depends on, so it never waits for a later one.
        if job.control.depth == 0 {
            needs._place = session.window.clone().acquire_owned().await.ok();
        }
        let singles = signature.results.iter().filter(|result| !result.list && !call.run.prepare);
        let singles = singles.count();
        let (call, names) = call.send(singles, job.control)?;
        (job.on_sent)(names);
        Ok(call)
    }

    /// The worker's reply, if it comes, and the reason if the call was stopped on this side.
    async fn await_reply(
        call: &mut InFlight,
        needs: &Needs,
        job: &mut Job<'_>,
    ) -> (Result<pb::Reply>, Option<Error>) {
        let control = job.control;
        // The worker would wait for a result from one that only we know to be out of reach.
        let doomed = async {
            if !needs.elsewhere.is_empty() {
                Box::pin(try_join_all(needs.elsewhere.iter().map(Producer::outcome))).await?;
            }
            pending().await
        };
        let waiting = async {
            tokio::select! {
                biased;
                reply = call.awaited.reply() => Ok(reply),
                failure = doomed => {
                    job.report.is_poisoned = true;
                    failure
                }
            }
        };
        let stop = match control.guard(waiting).await {
            Ok(reply) => return (reply, None),
            Err(stop) if control.scope.closed.is_raised() => return (Err(stop), None),
            Err(stop) => stop,
        };
        call.awaited.session.send(Kind::Cancel(call.awaited.op_id));
        let patience = match needs.variables.may_write() || control.depth > 0 {
            true => LONG_LAST_WORD,
            false if call.awaited.session.link.up().is_some() => LAST_WORD,
            false => return (Err(stop), None),
        };
        let silence = {
            let _runtime = control.scope.threads.io.enter();
            Box::pin(tokio::time::sleep(patience))
        };
        tokio::select! {
            biased;
            reply = call.awaited.reply() => (reply.map_err(|_| stop.clone()), Some(stop)),
            () = silence => (Err(stop), None),
        }
    }
}

#[async_trait]
impl Device for RemoteDevice {
    async fn place(&self, value: Value, control: &Control) -> Result<Value> {
        let (ty, source) = ((value.dtype(), value.shape().to_vec()), Source::of(value)?);
        let copying = async { self.0.session().await?.copy(&source).await };
        control.guard(copying).await.map(|(name, copy)| Held::value(name, ty, copy))
    }

    async fn new_variable(&self, value: Charged, control: &Control) -> Result<Home> {
        let creating = async { Away::create(&self.0.session().await?, value).await };
        Ok(Home::Away(Arc::new(control.guard(creating).await?)))
    }

    async fn run(&self, mut job: Job<'_>, usage: &mut Usage) -> Result<Vec<Value>> {
        let (control, mut needs) = (job.control, Needs::default());
        let sent = control.guard(Box::pin(self.send(&mut job, &mut needs))).await;
        let mut call = sent.inspect_err(|_| {
            if let (true, Body::Wasm(function), Some(session)) =
                (control.is_out_of_time(), job.body, self.0.up())
            {
                session.ship_for_retries(function);
            }
        })?;
        let (reply, stop) = Self::await_reply(&mut call, &needs, &mut job).await;
        let (pb::Reply { error, results, usage: reported, nested, .. }, sent) = (reply?, call.sent);
        if let Some(records) = &mut job.report.nested {
            records.extend(nested.into_iter().filter_map(|record| wire::record(record, sent)));
        }
        *usage = wire::usage(reported);
        usage.queue_time = usage.queue_time.saturating_add(sent - control.submitted);
        control.add_cpu_time(usage.cpu_time);
        let may_write = needs.variables.may_write();
        // A call that ended before it could be stopped has had its effects, so it has succeeded.
        let Some(error) = error else {
            let results = call.succeed(results)?;
            if may_write {
                Box::pin(needs.variables.bring_back()).await?;
            }
            return Ok(results);
        };
        call.fail(&error);
        if may_write && !job.body.signature().callees.is_empty() {
            // Its nested calls that finished stay applied.
            let brought = Box::pin(needs.variables.bring_back()).await;
            drop(brought.and_then(|()| needs.variables.commit()));
        }
        job.report.is_poisoned |= error.poisoned && stop.is_none();
        Err(own_account(wire::error(error, sent), stop, control))
    }

    fn forget_module(&self, module: ContentHash) {
        if let Some(session) = self.0.current() {
            session.shipped.forget(|entry| entry.module == module);
            // The client tells every worker. Workers that told each other would never stop.
            if self.0.membership.own.is_none() {
                session.send(Kind::ForgetModule(wire::hash_to_wire(module)));
            }
        }
    }

    fn forget_function(&self, function: &Definition) {
        if let Some(session) = self.0.current() {
            session.shipped.forget(|entry| entry.hash == function.hash);
        }
    }

    async fn close(&self) {
        self.0.close(Error::new(ErrorKind::Closed, "the context is closed")).await;
    }
}

/// The worker knows only the time that remained, not the limits that the caller set.
fn own_account(error: Error, stop: Option<Error>, control: &Control) -> Error {
    let is_of_time = matches!(error.kind(), ErrorKind::DeadlineExceeded | ErrorKind::LimitExceeded);
    let own = || control.check_at(Instant::now()).err().filter(|own| own.kind() == error.kind());
    match stop.or_else(|| own().filter(|_| is_of_time)) {
        Some(own) => own.with_backtrace(error.backtrace().to_vec()),
        None => error,
    }
}
