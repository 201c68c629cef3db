//! One call on a worker, from its arguments to its results.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use tensorpen_proto::{self as pb, item::Kind};

use super::{
    held::{Held, Name, Release},
    mirrors::{Arriving, Source},
    session::{Awaited, Session},
};
use crate::{
    Result,
    runtime::{RemoteName, Value},
    sandbox::Control,
};

/// A call that is being put together.
pub struct Outbound {
    pub session: Arc<Session>,
    pub run: pb::Run,
    /// Each tensor with the place of its argument.
    tensors: Vec<(usize, Arc<Name>)>,
    arriving: Vec<Arriving>,
}

/// A call that has been sent. Dropping it cancels the call.
pub struct InFlight {
    pub awaited: Awaited,
    pub sent: Instant,
    /// Those that were promised. Whoever uses one up must not find it held here.
    results: Vec<Weak<Name>>,
    arriving: Vec<Arriving>,
}

impl Outbound {
    pub fn new(session: Arc<Session>, control: &Control) -> Self {
        let allowance = &control.allowance;
        let options = pb::Options {
            cpu_time_us: micros(control.cpu_time_left()),
            memory: Some(allowance.memory),
            threads: allowance.threads.map(|threads| threads as u32),
            ..Default::default()
        };
        let run = pb::Run {
            op_id: session.new_id(),
            options: Some(options),
            depth: control.depth as u32,
            ..Default::default()
        };
        Self { session, run, tensors: Vec::new(), arriving: Vec::new() }
    }

    pub fn options(&mut self) -> &mut pb::Options {
        self.run.options.get_or_insert_default()
    }

    pub fn tensor_count(&self) -> usize {
        self.tensors.len()
    }

    /// The tensor's name on the worker, where it is sent if need be.
    pub async fn mirror(&mut self, source: Source) -> Result<Arc<Name>> {
        let (name, arriving) = self.session.mirror(source).await?;
        self.arriving.extend(arriving);
        Ok(name)
    }

    /// An empty `param` means the next position.
    pub async fn push_tensor(&mut self, param: &str, source: Source) -> Result<()> {
        let name = self.mirror(source).await?;
        let (handle, place) = (Some(name.handle), self.run.arguments.len());
        let argument = pb::run::Argument { name: param.to_owned(), handle, ..Default::default() };
        self.run.arguments.push(argument);
        self.tensors.push((place, name));
        Ok(())
    }

    /// Also gives the names of the first `promised` results.
    pub fn send(
        mut self,
        promised: usize,
        control: &Control,
    ) -> Result<(InFlight, Vec<RemoteName>)> {
        let sent = Instant::now();
        control.check_at(sent)?;
        self.options().timeout_us = micros(control.deadline - sent + Duration::from_micros(1));
        let Self { session, mut run, tensors, arriving } = self;
        let (mut given_up, mut shared) = (Vec::new(), Vec::new());
        for (place, name) in tensors {
            match Arc::try_unwrap(name) {
                Ok(name) => {
                    run.arguments[place].last_use = true;
                    given_up.push(name);
                }
                Err(name) => shared.push(name),
            }
        }
        let awaited = session.ask(run.op_id, Kind::Run(run))?;
        given_up.iter_mut().for_each(|name| name.release = Release::Done);
        let names = (0..promised as u32).map(|num| Arc::new(result_name(&awaited, num)));
        let (results, names) =
            names.map(|name| (Arc::downgrade(&name), name as RemoteName)).unzip();
        Ok((InFlight { awaited, sent, results, arriving }, names))
    }
}

impl InFlight {
    /// The call's results, from a reply that has no error.
    pub fn succeed(self, results: Vec<pb::Tensor>) -> Result<Vec<Value>> {
        let Self { awaited, results: promised, arriving, .. } = self;
        arriving.into_iter().for_each(|copy| copy.settle(true));
        let value = |(num, tensor): (u32, pb::Tensor)| {
            let name = match promised.get(num as usize).map(Weak::upgrade) {
                Some(Some(name)) => name,
                Some(None) => Arc::new(result_name(&awaited, num).released_by(Release::Done)),
                None => Arc::new(result_name(&awaited, num)),
            };
            Held::result(name, tensor)
        };
        let values = (0..).zip(results).map(value).collect::<Result<_>>()?;
        awaited.forget();
        Ok(values)
    }

    /// For a reply that has this error.
    pub fn fail(self, error: &pb::Error) {
        if error.poisoned {
            self.arriving.into_iter().for_each(|copy| copy.settle(false));
        }
    }
}

fn result_name(awaited: &Awaited, num: u32) -> Name {
    Name::new(&awaited.session, awaited.op_id, num, awaited.after_items)
}

fn micros(time: Duration) -> Option<u64> {
    u64::try_from(time.as_micros()).ok()
}
