//! Variables across processes. A variable stays where it is, and a call elsewhere reads it and
//! writes to it there. Only the client cannot be reached, so its variables send a stand-in.

use std::sync::Arc;

use async_trait::async_trait;
use tensorpen_proto::{self as pb, item::Kind};

use super::{call::Outbound, held::Name, link::Link, mirrors::Source, session::Session};
use crate::{
    Error, Result,
    remote::{
        names::{Exported, check_variable_count},
        wire::{self, Type},
    },
    runtime::{Home, Loan, Operation, RemoteVariable, downcast},
    sandbox::{Control, GuestVariable, Write},
    signature::Access,
    tensor::Charged,
};

/// A variable on a worker.
pub struct Away {
    link: Arc<Link>,
    incarnation: u64,
    handle: pb::Handle,
    ty: Type,
    /// Set where it was made. Others know it only during a call.
    owner: Option<Name>,
}

impl Away {
    pub fn of_peer(link: Arc<Link>, incarnation: u64, handle: pb::Handle, ty: Type) -> Self {
        Self { link, incarnation, handle, ty, owner: None }
    }

    pub async fn create(session: &Arc<Session>, value: Charged) -> Result<Self> {
        let ty = (value.dtype(), value.shape().to_vec());
        let (value, _) = session.copy(&Source::Local(value)).await?;
        let (name, item) = new_variable(session, &value, false);
        session.ask(name.handle.op_id, item)?.succeeded().await?;
        let (link, incarnation) = (session.link.clone(), session.context.incarnation);
        Ok(Self { link, incarnation, handle: name.handle, ty, owner: Some(name) })
    }

    /// Fails if its worker is known to have lost it.
    fn check(&self) -> Result<()> {
        self.owner.as_ref().map_or(Ok(()), |name| name.session.check())
    }

    async fn operate(
        &self,
        operation: Operation,
        tensors: Vec<Charged>,
        control: &Control,
    ) -> Result<Vec<Charged>> {
        let operating = async {
            self.check()?;
            let session = self.link.session_of(self.incarnation).await?;
            self.check()?;
            operate(session, operation, self.handle, tensors, control).await
        };
        control.guard(operating).await
    }
}

fn new_variable(session: &Arc<Session>, value: &Name, keeps_writes: bool) -> (Name, Kind) {
    let op_id = session.new_id();
    let item = pb::NewVariable { op_id, value: Some(value.handle), keeps_writes };
    (Name::new(session, op_id, 0, 0), Kind::NewVariable(item))
}

async fn operate(
    session: Arc<Session>,
    operation: Operation,
    variable: pb::Handle,
    tensors: Vec<Charged>,
    control: &Control,
) -> Result<Vec<Charged>> {
    let mut call = Outbound::new(session, control);
    (call.run.operation, call.run.on_behalf) = (wire::operation_to_wire(operation).into(), true);
    call.run.arguments.push(pb::run::Argument { handle: Some(variable), ..Default::default() });
    for tensor in tensors {
        call.push_tensor("", Source::Local(tensor)).await?;
    }
    let (mut call, _) = call.send(0, control)?;
    let (reply, sent) = (call.awaited.reply().await?, call.sent);
    if let Some(error) = reply.error {
        call.fail(&error);
        return Err(wire::error(error, sent));
    }
    let mut results = Vec::new();
    for value in call.succeed(reply.results)? {
        results.push(value.into_local(control).await?);
    }
    Ok(results)
}

#[async_trait]
impl RemoteVariable for Away {
    async fn read(&self, rows: Option<Charged>, control: &Control) -> Result<Charged> {
        let (dtype, mut shape) = self.ty.clone();
        if let (Some(rows), Some(first)) = (&rows, shape.first_mut()) {
            *first = rows.shape().iter().product();
        }
        let operation = if rows.is_some() { Operation::ReadRows } else { Operation::Read };
        let value = self.operate(operation, rows.into_iter().collect(), control).await?.pop();
        let value = wire::required(value, "result").map_err(wire::bad_reply)?;
        wire::check_type((dtype, &shape), (value.dtype(), value.shape())).map(|()| value)
    }

    async fn write(&self, write: Write, control: &Control) -> Result<()> {
        let (operation, tensors) = Operation::of_write(write);
        self.operate(operation, tensors, control).await.map(drop)
    }
}

/// The variables of one remote call, and what keeps them within the worker's reach.
#[derive(Default)]
pub struct Passed(Vec<Passing>);

struct Passing {
    /// Of the parameter that may do most.
    loan: Arc<Loan>,
    argument: pb::run::Argument,
    stand_in: Option<Name>,
    _exported: Option<Exported>,
}

impl Passed {
    pub fn may_write(&self) -> bool {
        self.0.iter().any(|passing| passing.loan.variable.access() > Access::Read)
    }

    pub async fn push(&mut self, call: &mut Outbound, param: &str, loan: Arc<Loan>) -> Result<()> {
        // Here too, since each of the client's variables is uploaded before the worker counts them.
        check_variable_count(call.run.arguments.len() - call.tensor_count() + 1)?;
        let is_its = |known: &Passing| known.loan.variable.identity() == loan.variable.identity();
        let passing = match self.0.iter().position(is_its) {
            Some(index) => &mut self.0[index],
            None => self.0.push_mut(Passing::new(call, &loan).await?),
        };
        if loan.variable.access() > passing.loan.variable.access() {
            passing.loan = loan;
        }
        call.run
            .arguments
            .push(pb::run::Argument { name: param.to_owned(), ..passing.argument.clone() });
        Ok(())
    }

    /// Stages for the client's variables what the call, which has ended, wrote to their stand-ins.
    pub async fn bring_back(&self) -> Result<()> {
        for Passing { loan, stand_in, .. } in &self.0 {
            let Some(name) = stand_in.as_ref().filter(|_| loan.variable.access() > Access::Read)
            else {
                continue;
            };
            let (session, control) = (name.session.clone(), name.session.link.membership.control());
            let taking = operate(session, Operation::TakeWrites, name.handle, Vec::new(), &control);
            let write = match &control.guard(taking).await?[..] {
                [] => continue,
                [assigns, value] if assigns.as_bytes() == [1] => Write::Assign(value.clone()),
                [_, value] => Write::Add(value.clone()),
                [_, rows, values] => {
                    Write::ScatterAdd { rows: rows.clone(), values: values.clone() }
                }
                _ => return Err(wire::bad_reply(Error::invalid("it describes no write"))),
            };
            loan.write(write)?;
        }
        Ok(())
    }

    pub fn commit(&self) -> Result<()> {
        self.0.iter().try_for_each(|passing| passing.loan.commit_here())
    }
}

impl Passing {
    async fn new(call: &mut Outbound, loan: &Arc<Loan>) -> Result<Self> {
        let (variable, session) = (&loan.variable, call.session.clone());
        let (mut stand_in, mut _exported) = (None, None);
        let (holder, handle) = match (variable.home(), &session.link.membership.own) {
            (Home::Away(remote), _) => {
                let away = downcast::<Away>(remote.clone())?;
                away.check()?;
                let (task, incarnation) = (away.link.task.clone(), away.incarnation);
                (Some(pb::Holder { task, incarnation }), away.handle)
            }
            (Home::Here { .. }, Some(own)) => {
                let exported = _exported.insert(Exported::new(&own.names, variable.clone()));
                (Some(own.holder.clone()), exported.handle)
            }
            (Home::Here { .. }, None) => {
                let value = call.mirror(Source::Local(variable.snapshot().await?)).await?;
                let (name, item) = new_variable(&session, &value, true);
                session.send_lazily(item);
                (None, stand_in.insert(name).handle)
            }
        };
        let argument = pb::run::Argument {
            handle: Some(handle),
            holder,
            r#type: wire::type_to_wire(variable.dtype(), variable.shape()),
            ..Default::default()
        };
        Ok(Self { loan: loan.clone(), argument, stand_in, _exported })
    }
}
