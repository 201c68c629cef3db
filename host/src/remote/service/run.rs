//! A `Run` item, from its arguments to its reply.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use prost::Message;
use tensorpen_proto as pb;

use super::{allowance::Payment, items::Reader, outbox::Outbox, pace};
use crate::{
    Arg, Call, Error, Result, TensorHandle, Variable,
    remote::{
        names::{self, Key, Named, Names, Op},
        transfer::{self, INLINE},
        wire::{self, required},
    },
    runtime::{Core, Ending, Home, Served, Value},
    tensor::{Charged, byte_len},
};

/// The most bytes of results that one reply carries.
const INLINE_PER_REPLY: usize = 4 * INLINE;
/// A request that is larger than this is charged, for the several times its size that it takes.
const FREE_REQUEST: usize = 1024;
const DECODED_PER_BYTE: usize = 16;

/// A call's arguments, as the table has them.
#[derive(Default)]
struct Arguments {
    values: Vec<(String, Arg)>,
    /// A variable that is given twice must be the same both times.
    variables: BTreeMap<(String, Key), Variable>,
    variable_count: usize,
    /// Whether one is large, elsewhere or still to come.
    is_slow: bool,
}

impl Reader {
    /// The result of the stream's last call, if that is still to come and a short call needs it.
    pub fn awaited_by(&self, run: &pb::Run) -> Option<TensorHandle> {
        let mut keys = run.arguments.iter().filter_map(|argument| argument.handle).map(names::key);
        let key = keys.find(|key| key.0 == (self.stream.origin, self.patience.previous))?;
        let mut names = self.hosted.names.lock();
        let pending = names.tensor(key).ok().filter(|tensor| !tensor.is_ready())?;
        let function = names.function((self.stream.origin, run.function_id)).ok()?;
        function.is_quick.load(Relaxed).then_some(pending)
    }

    pub fn run(&mut self, mut run: pb::Run) -> Result<()> {
        let (hosted, op) = (self.hosted.clone(), (self.stream.origin, run.op_id));
        let mut names = hosted.names.lock();
        names.check_new(op)?;
        self.patience.previous = run.op_id;
        let len = run.encoded_len();
        let arguments = self.arguments(&mut names, &mut run);
        let function = match wire::operation(run.operation) {
            Ok(None) => {
                names.function((op.0, run.function_id)).map(|f| (f.function, Some(f.is_quick)))
            }
            Ok(Some(operation)) => hosted.context.operation(operation).map(|f| (f, None)),
            Err(error) => Err(error),
        };
        drop(names);

        let (is_poisoned, mut is_quick) = (arguments.is_err(), false);
        let admitted = arguments.and_then(|arguments| {
            let (function, was_quick) = function?;
            let pay =
                || hosted.allowance.charge((DECODED_PER_BYTE * len) as u64, "a call's request");
            let _charge = (len > FREE_REQUEST).then(pay).transpose()?;
            is_quick = !arguments.is_slow && was_quick.as_ref().is_none_or(|was| was.load(Relaxed));
            let mut call = wire::call(&function, run.attributes, run.options)?;
            if !run.device.is_empty() {
                call = call.device(&run.device);
            }
            let push = |call: Call, (name, value): (String, Arg)| match name.is_empty() {
                true => call.arg(value),
                false => call.named(&name, value),
            };
            call = arguments.values.into_iter().fold(call, push);
            let (names, outbox) = (Arc::downgrade(&hosted.names), self.stream.outbox.clone());
            let replier = Replier {
                op,
                core: hosted.context.core.clone(),
                names,
                outbox,
                was_quick,
                _charge,
            };
            let is_on_behalf = run.on_behalf && run.operation != 0;
            if run.prepare { call.preparing() } else { call }.admit(Served {
                depth: run.depth as usize,
                is_on_behalf,
                collects: run.report_nested,
                quota: self.tenant.quotas.call(run.depth > 0 || is_on_behalf),
                on_end: Box::new(|ending| replier.reply(ending)),
            })
        });

        self.stream.outbox.expect();
        let mut names = hosted.names.lock();
        let mut admitted = match admitted {
            Ok(admitted) => admitted,
            Err(error) => {
                let own = error.record().filter(|_| !is_poisoned);
                let refusal = wire::call_error_to_wire(&error, own, is_poisoned);
                names.keep((op, 0), Err(error), &hosted.context);
                let reply = pb::Reply { op_id: op.1, error: Some(refusal), ..Default::default() };
                self.stream.outbox.push(reply);
                return Ok(());
            }
        };
        for (num, handle) in (0..).zip(admitted.take_handles()) {
            names.insert((op, num), Named::Tensor(handle));
        }
        names.begin(op, self.stream.number, admitted.control());
        drop(names);
        if is_quick {
            self.tenant.holdings.pace.run(|here| admitted.serve(here));
        } else {
            admitted.serve(false);
        }
        Ok(())
    }

    /// Even if one fails, those that are given up are dropped.
    fn arguments(&mut self, names: &mut Names, run: &mut pb::Run) -> Result<Arguments> {
        let (mut all, mut outcome) = (Arguments::default(), Ok(()));
        let takes_turns = run.depth == 0 && !run.on_behalf;
        for argument in std::mem::take(&mut run.arguments) {
            outcome = outcome.and(self.argument(names, argument, takes_turns, &mut all));
        }
        outcome.map(|()| all)
    }

    fn argument(
        &mut self,
        names: &mut Names,
        argument: pb::run::Argument,
        takes_turns: bool,
        all: &mut Arguments,
    ) -> Result<()> {
        let pb::run::Argument { name, handle, last_use, holder, r#type } = argument;
        let (handle, hosted) = (required(handle, "handle")?, &self.hosted);
        let key = names::key(handle);
        let variable = match holder {
            Some(holder) if holder.task != hosted.holder.task => {
                let new = hosted.roster.variable(&hosted.context, &holder, handle, r#type)?;
                all.variables.entry((holder.task, key)).or_insert(new).clone()
            }
            Some(holder) if holder != hosted.holder => return Err(wire::restarted()),
            _ => match names.get(key, last_use)? {
                Named::Variable(variable) if takes_turns && !last_use => {
                    self.turns.entry(key).or_insert_with(|| variable.for_new_stream()).clone()
                }
                Named::Variable(variable) if takes_turns => {
                    self.turns.remove(&key).unwrap_or_else(|| variable.for_new_stream())
                }
                Named::Variable(variable) => variable.for_new_stream(),
                Named::Tensor(tensor) => {
                    all.is_slow |= !is_small(&tensor);
                    all.values.push((name, tensor.into()));
                    return Ok(());
                }
                _ => return Err(Error::internal("an argument is neither tensor nor variable")),
            },
        };
        all.variable_count += 1;
        names::check_variable_count(all.variable_count)?;
        all.is_slow |= matches!(variable.home(), Home::Away(_))
            || byte_len(variable.dtype(), variable.shape())? > INLINE;
        all.values.push((name, variable.into()));
        Ok(())
    }
}

fn is_small(tensor: &TensorHandle) -> bool {
    matches!(tensor.local_value(), Some(Ok(tensor)) if tensor.as_bytes().len() <= INLINE)
}

struct Replier {
    op: Op,
    core: Arc<Core>,
    names: Weak<Mutex<Names>>,
    outbox: Arc<Outbox>,
    was_quick: Option<Arc<AtomicBool>>,
    _charge: Option<Payment>,
}

impl Replier {
    fn reply(self, ending: Ending) {
        let Ending { outcome, singles, record, is_poisoned, nested } = ending;
        let usage = &record.usage;
        if let (Some(was_quick), false) = (&self.was_quick, is_poisoned) {
            was_quick.store(pace::was_quick(usage), Relaxed);
        }
        let results = outcome.as_ref().map_err(Error::clone).and_then(|all| tensors(all));
        let results = self.name_list(results, singles);
        let (results, error) = match results {
            Ok(results) => (describe(results), None),
            Err(error) => {
                (Vec::new(), Some(wire::call_error_to_wire(&error, Some(record), is_poisoned)))
            }
        };
        let nested =
            nested.into_iter().map(|nested| wire::record_to_wire(nested, record.submitted));
        self.outbox.push(pb::Reply {
            op_id: self.op.1,
            error,
            results,
            usage: Some(wire::usage_to_wire(usage.clone())),
            nested: nested.collect(),
            missing: Vec::new(),
        });
    }

    /// Ends the op. The results of a list get their names, unless it was abandoned.
    fn name_list(&self, results: Result<Vec<Charged>>, singles: usize) -> Result<Vec<Charged>> {
        let Some(names) = self.names.upgrade() else { return results };
        let mut names = names.lock();
        if names.end(self.op) {
            for (num, tensor) in (0..).zip(results.iter().flatten()).skip(singles) {
                names.insert((self.op, num), Named::Tensor(self.core.adopt(tensor.clone())?));
            }
        }
        results
    }
}

/// The results of a served call.
pub fn tensors(results: &[Value]) -> Result<Vec<Charged>> {
    let local = |value: &Value| match value {
        Value::Local(tensor) => Ok(tensor.clone()),
        Value::Remote(_) => Err(Error::internal("a served call left a result elsewhere")),
    };
    results.iter().map(local).collect()
}

fn describe(results: Vec<Charged>) -> Vec<pb::Tensor> {
    let mut room = INLINE_PER_REPLY;
    let describe = |tensor: Charged| {
        let (r#type, len) =
            (wire::type_to_wire(tensor.dtype(), tensor.shape()), tensor.as_bytes().len());
        let is_inline = len <= INLINE.min(room);
        room -= if is_inline { len } else { 0 };
        pb::Tensor { r#type, data: is_inline.then(|| transfer::tensor_bytes(tensor)) }
    };
    results.into_iter().map(describe).collect()
}
