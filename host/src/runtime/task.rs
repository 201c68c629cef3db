//! A call from its submission to its end.

use std::{
    pin::pin,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use super::{
    Argument, CopyPolicy, Core, Function, Job, Loan, Producer, Promise, RemoteName, Value,
    arguments::Input,
    device::Report,
    handle::{Cell, Lending},
    nested::Nest,
    ordering::Ticket,
    rendezvous::Rendezvous,
    variable_access::Loans,
};
use crate::{
    AttrValue, CallRecord, Error, ErrorKind, Result, Usage,
    module::Matcher,
    sandbox::Control,
    signature::{Access, Param, ParamKind},
    tensor::pages::BLOCK,
};

/// With the longest shapes, this many results still fit in a reply beside the logs.
const MAX_SERVED_RESULTS: usize = 4096;

pub(super) struct Task {
    pub id: u64,
    pub function: Function,
    pub device: usize,
    /// Of each declared result. It is empty if all stay on the call's device.
    pub result_devices: Vec<usize>,
    /// Whether it has no record to publish.
    pub is_on_behalf: bool,
    pub labels: Vec<(String, String)>,
    pub control: Arc<Control>,
    pub parent: Option<Arc<Task>>,
    pub record: OnceLock<CallRecord>,
    /// The values of a last result that is a list. It is sent last, after the record is set.
    pub end: Rendezvous<Vec<Value>>,
    /// Where the records of the calls below it go, for a client that wants them.
    pub collected: Option<Arc<Mutex<Vec<CallRecord>>>>,
    /// Made at the first nested call.
    pub nest: OnceLock<Box<Nest>>,
}

/// What a task uses up.
#[derive(Default)]
pub(super) struct Work {
    /// Absent if the task only prepares the function.
    pub inputs: Option<Vec<(usize, Input)>>,
    pub attrs: Vec<(usize, AttrValue)>,
    pub undeclared_attrs: Vec<(String, AttrValue)>,
    pub policy: CopyPolicy,
    pub fresh: bool,
    pub tickets: Vec<Ticket>,
    /// Whether the function may borrow the pages of arguments that the caller keeps.
    pub borrows: bool,
    pub lendings: Vec<Lending>,
    /// Set if the task fails only because an argument did.
    pub is_poisoned: bool,
}

impl Task {
    pub fn core(&self) -> &Arc<Core> {
        &self.function.core
    }

    pub fn result_device(&self, index: usize) -> usize {
        let declared = self.result_devices.get(index).or(self.result_devices.last());
        *declared.unwrap_or(&self.device)
    }

    /// `cells` are for the results that are no list.
    pub async fn run(
        self: &Arc<Self>,
        work: &mut Work,
        cells: &[Arc<Cell>],
        usage: &mut Usage,
    ) -> Result<Vec<Value>> {
        let (callable, control) = (&self.function.callable, &self.control);
        let (mut matcher, mut loans) = (Matcher::default(), Loans::default());
        let args = match work.inputs.take() {
            Some(inputs) => Some(
                control.guard(pin!(self.gather(inputs, work, &mut matcher, &mut loans))).await?,
            ),
            None => None,
        };
        let declared = if args.is_some() { &callable.signature().results[..] } else { &[] };
        let results = self.dispatch(args, work, cells, usage).await;
        let results =
            results.and_then(|all| self.check_results(declared, &all, &mut matcher).map(|()| all));
        let results = match results {
            Ok(all) if !self.result_devices.is_empty() => Box::pin(self.place_results(all)).await,
            results => results,
        };
        if let Some(nest) = self.nest.get() {
            Box::pin(nest.wind_up(control, usage)).await;
        }
        let results = results?;
        if !loans.firsts.is_empty() {
            Box::pin(Loan::commit_all(&loans.firsts)).await?;
        }
        Ok(results)
    }

    async fn dispatch(
        self: &Arc<Self>,
        args: Option<Vec<(usize, Argument)>>,
        work: &mut Work,
        cells: &[Arc<Cell>],
        usage: &mut Usage,
    ) -> Result<Vec<Value>> {
        let (core, tickets) = (self.core(), &work.tickets);
        let listed = &core.devices[self.device];
        // Results that must move on are promised to nobody, who might use them up.
        let moving = Mutex::new(Vec::new());
        let on_sent = |names: Vec<RemoteName>| {
            for (cell, name) in cells.iter().zip(names) {
                if core.devices[cell.device].task == listed.task {
                    *cell.promise.lock() = Some(Promise { name, producer: Producer(self.clone()) });
                    cell.value.nudge();
                } else {
                    moving.lock().push(name);
                }
            }
            tickets.iter().for_each(Ticket::mark_sent);
        };
        let producers: Vec<Producer> = (args.iter().flatten())
            .filter_map(|(_, argument)| match argument {
                Argument::Promised(promise) => Some(promise.producer.clone()),
                _ => None,
            })
            .collect();
        let wants_records = self.collected.is_some() || core.wants_remote_records();
        let mut report = Report { nested: wants_records.then(Vec::new), is_poisoned: false };
        let job = Job {
            body: &self.function.callable.body,
            device: &listed.name,
            args,
            attrs: std::mem::take(&mut work.attrs),
            undeclared_attrs: std::mem::take(&mut work.undeclared_attrs),
            fresh: work.fresh,
            labels: &self.labels,
            control: &self.control,
            surroundings: self.clone(),
            on_sent: &on_sent,
            report: &mut report,
        };
        let results = listed.device.run(job, usage).await;
        if let Some(records) = report.nested.filter(|records| !records.is_empty()) {
            self.publish_remote(records);
        }
        if report.is_poisoned {
            work.is_poisoned = true;
            for producer in producers {
                Box::pin(self.control.guard(producer.outcome())).await?;
            }
        }
        results
    }

    async fn place_results(&self, mut results: Vec<Value>) -> Result<Vec<Value>> {
        let devices = &self.core().devices;
        for (index, value) in results.iter_mut().enumerate() {
            let target = &devices[self.result_device(index)];
            if target.task != devices[self.device].task {
                *value = target.device.place(value.clone(), &self.control).await?;
            }
        }
        Ok(results)
    }

    /// Waits for the arguments and for the variables' turn, and checks them.
    async fn gather<'a>(
        &'a self,
        inputs: Vec<(usize, Input)>,
        work: &mut Work,
        matcher: &mut Matcher<'a>,
        loans: &mut Loans,
    ) -> Result<Vec<(usize, Argument)>> {
        for ticket in &work.tickets {
            ticket.turn().await;
        }
        let (core, signature) = (self.core(), self.function.callable.signature());
        let is_local = core.devices[self.device].is_local();
        let (mut args, mut lenders) = (Vec::with_capacity(inputs.len()), Vec::new());
        for (position, (index, input)) in inputs.into_iter().enumerate() {
            let param = &signature.params[index];
            let mut value = match (input, param.kind) {
                (Input::Variable(variable), kind)
                    if matches!(kind, ParamKind::Variable(_)) || !is_local =>
                {
                    let access = if let ParamKind::Variable(a) = kind { a } else { Access::Read };
                    matcher
                        .check(param, variable.dtype(), variable.shape())
                        .map_err(Error::invalid)?;
                    args.push((index, Argument::Variable(Loan::among(loans, &variable, access))));
                    continue;
                }
                (Input::Variable(variable), _) => {
                    Value::Local(Box::pin(variable.snapshot()).await?)
                }
                (Input::Tensor(tensor), _) => Value::Local(tensor),
                (Input::Handle(handle), _) => {
                    let devices = (handle.device_index(), self.device);
                    let lender = (work.borrows && !handle.is_last()).then(|| handle.clone());
                    let needs_dtype =
                        work.policy == CopyPolicy::SilentForInt32 && devices.0 != devices.1;
                    let received = if is_local || needs_dtype {
                        handle.into_value().await.map(Argument::Value)
                    } else {
                        handle.into_promise_or_value().await
                    };
                    let value = match received.inspect_err(|_| work.is_poisoned = true)? {
                        Argument::Value(value) => value,
                        // The worker checks it.
                        promised => {
                            args.push((index, promised));
                            continue;
                        }
                    };
                    if needs_dtype {
                        core.check_copy(
                            work.policy,
                            (signature, index, position),
                            Some(value.dtype()),
                            devices,
                        )?;
                    }
                    if matches!(&value, Value::Local(tensor) if tensor.as_bytes().len() >= BLOCK) {
                        lenders.extend(lender.map(|handle| (position, handle)));
                    }
                    value
                }
            };
            if matches!(value, Value::Remote(_)) && is_local {
                value = Value::Local(Box::pin(value.into_mirror(&self.control)).await?);
            }
            self.check(matcher, param, &value, Error::invalid)?;
            args.push((index, Argument::Value(value)));
        }
        // Only now that all are received, or two calls could each wait for what the other borrowed.
        for (position, handle) in lenders {
            if let (index, Argument::Value(Value::Local(tensor))) = args.remove(position) {
                let lent =
                    handle.lend(tensor).map(|lending| work.lendings.push_mut(lending).lent.clone());
                args.insert(
                    position,
                    (
                        index,
                        lent.map_or_else(
                            |kept| Argument::Value(Value::Local(kept)),
                            Argument::Lent,
                        ),
                    ),
                );
            }
        }
        Ok(args)
    }

    fn check<'a>(
        &self,
        matcher: &mut Matcher<'a>,
        param: &'a Param,
        value: &Value,
        refuse: fn(String) -> Error,
    ) -> Result<()> {
        match value {
            Value::Local(tensor) => matcher.check_tensor(param, tensor).map_err(refuse)?,
            Value::Remote(tensor) => {
                matcher.check(param, tensor.dtype(), tensor.shape()).map_err(refuse)?
            }
        }
        // Checking text reads all of it, and a list can hold the same long text many times.
        if param.kind == ParamKind::Text { self.control.check() } else { Ok(()) }
    }

    fn check_results<'a>(
        &self,
        declared: &'a [Param],
        results: &[Value],
        matcher: &mut Matcher<'a>,
    ) -> Result<()> {
        let list = declared.last().filter(|last| last.list);
        let fixed = declared.len() - usize::from(list.is_some());
        if results.len() < fixed || (results.len() > fixed && list.is_none()) {
            let given = results.len();
            return Err(Error::misuse(format!(
                "the function gave {given} results, but declares {fixed}"
            )));
        }
        // Here, and not in the reply, so that the call's writes are not applied.
        if results.len() > MAX_SERVED_RESULTS && self.parent.is_none() && self.core().is_served {
            let count = results.len();
            let message = format!(
                "the call has {count} results, and a remote one may have {MAX_SERVED_RESULTS}; \
                 stack them into fewer tensors"
            );
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let refuse = |mismatch| Error::misuse(format!("result {mismatch}"));
        let params = declared[..fixed].iter().chain(list.into_iter().cycle());
        params.zip(results).try_for_each(|(param, value)| self.check(matcher, param, value, refuse))
    }
}
