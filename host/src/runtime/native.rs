//! Calls that run no guest: a variable's own operations, and fallback operators. Being calls, they
//! are queued, ordered, cancelled and recorded like any other.

use std::{
    sync::{Arc, LazyLock},
    time::Instant,
};

use tensorpen_abi::signature::{Signature, parse_section};

use super::{
    Argument, Core, Fallback, FallbackCall, Function, Loan, Value,
    function::{Body, Callable},
};
use crate::{
    AttrValue, ContentHash, Error, ErrorKind, Result, Tensor, Usage,
    sandbox::{Control, GuestVariable, Write},
    tensor::{Account, Charged},
};

pub(crate) struct Native {
    pub name: Arc<str>,
    pub hash: ContentHash,
    pub signature: Signature,
    action: Action,
}

enum Action {
    Variable(Operation),
    Fallback(Arc<dyn Fallback>),
}

/// What can be done to a variable, which is the first argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Read,
    ReadRows,
    Assign,
    Add,
    ScatterAdd,
    /// Gives whether the writes to a stand-in come to an assignment, and then that write's tensors.
    TakeWrites,
}

impl Operation {
    pub const ALL: [Self; 6] =
        [Self::Read, Self::ReadRows, Self::Assign, Self::Add, Self::ScatterAdd, Self::TakeWrites];

    pub(super) fn function(self, core: &Arc<Core>) -> Result<Function> {
        static NATIVES: LazyLock<[Result<Arc<Native>>; 6]> =
            LazyLock::new(|| Operation::ALL.map(Operation::native));
        let body = Body::Native(NATIVES[self as usize].clone()?);
        Ok(Function::new(core, Callable { body, handler: None, registration: None }))
    }

    fn native(self) -> Result<Arc<Native>> {
        let value = r#"{"name": "value", "dtype": "T", "shape": "[...]"}"#;
        let values = r#"{"name": "values", "dtype": "T", "shape": "[k, ...]"}"#;
        let rows = r#"{"name": "rows", "dtype": "i64", "shape": "[k]"}"#;
        let writes = r#"{"name": "write", "list": true}"#;
        let (name, access, shape, params, result): (_, _, _, &[&str], _) = match self {
            Self::Read => ("read", "read", "[...]", &[], value),
            Self::ReadRows => ("read_rows", "read", "[n, ...]", &[rows], values),
            Self::Assign => ("assign", "mut", "[...]", &[value], ""),
            Self::Add => ("add", "accumulate", "[...]", &[value], ""),
            Self::ScatterAdd => ("scatter_add", "accumulate", "[n, ...]", &[rows, values], ""),
            Self::TakeWrites => ("take_writes", "mut", "[...]", &[], writes),
        };
        let variable = format!(
            r#"{{"name": "variable", "kind": "variable", "access": "{access}", "dtype": "T", "shape": "{shape}"}}"#
        );
        let params = [&[variable.as_str()], params].concat().join(", ");
        let fields = format!(r#""params": [{params}], "results": [{result}]"#);
        Native::new(name, &fields, Action::Variable(self))
    }

    /// The operation that makes a write, and its tensors.
    pub fn of_write(write: Write) -> (Self, Vec<Charged>) {
        match write {
            Write::Assign(value) => (Self::Assign, vec![value]),
            Write::Add(value) => (Self::Add, vec![value]),
            Write::ScatterAdd { rows, values } => (Self::ScatterAdd, vec![rows, values]),
        }
    }

    async fn perform(self, loan: &Loan, tensors: &[Charged]) -> Result<Vec<Charged>> {
        let write = match (self, tensors) {
            (Self::Read | Self::ReadRows, rows) => {
                return Ok(vec![loan.read(rows.first().cloned()).await?]);
            }
            (Self::TakeWrites, _) => {
                let Some(write) = loan.take_writes()? else { return Ok(Vec::new()) };
                let (operation, mut tensors) = Self::of_write(write);
                let account = loan.variable.layout().account;
                tensors.insert(0, account.adopt(Tensor::scalar(operation == Self::Assign)?)?);
                return Ok(tensors);
            }
            (Self::Assign, [value]) => Write::Assign(value.clone()),
            (Self::Add, [value]) => Write::Add(value.clone()),
            (Self::ScatterAdd, [rows, values]) => {
                Write::ScatterAdd { rows: rows.clone(), values: values.clone() }
            }
            _ => return Err(misfit()),
        };
        loan.write(write).map(|()| Vec::new())
    }
}

fn misfit() -> Error {
    Error::internal("a native call does not fit its signature")
}

impl Native {
    fn new(name: &str, fields: &str, action: Action) -> Result<Arc<Self>> {
        let entry = format!(r#"{{"abi": 1, "name": "f", {fields}}}"#);
        let mut signature = parse_section(entry.as_bytes()).map_err(Error::internal)?.remove(0);
        name.clone_into(&mut signature.name);
        let hash = ContentHash::of_parts(["tensorpen native", name]);
        Ok(Arc::new(Self { name: name.into(), hash, signature, action }))
    }

    pub fn fallback(name: &str, fallback: Arc<dyn Fallback>) -> Result<Arc<Self>> {
        let fields = r#""params": [{"name": "inputs", "list": true}], "results": [{"name": "outputs", "list": true}]"#;
        Self::new(name, fields, Action::Fallback(fallback))
    }

    pub fn operation(&self) -> Option<Operation> {
        if let Action::Variable(operation) = self.action { Some(operation) } else { None }
    }

    /// `attrs` are as the caller gave them, since a fallback operator declares none.
    pub async fn run(
        &self,
        account: &Account,
        args: Vec<(usize, Argument)>,
        attrs: Vec<(String, AttrValue)>,
        control: &Arc<Control>,
        usage: &mut Usage,
    ) -> Result<Vec<Value>> {
        let (mut tensors, mut variable, start) = (Vec::new(), None, Instant::now());
        control.check_at(start)?;
        usage.queue_time = start - control.submitted;
        for (_, argument) in args {
            match argument {
                Argument::Value(value) => tensors.push(value.into_local(control).await?),
                Argument::Lent(lent) => tensors.push(lent.to_copy()?),
                Argument::Variable(given) => variable = Some(given),
                Argument::Promised(_) => return Err(misfit()),
            }
        }
        let results = match (&self.action, variable, tensors.as_slice()) {
            (Action::Variable(operation), Some(loan), tensors) => {
                control.guard(operation.perform(&loan, tensors)).await
            }
            (Action::Fallback(fallback), None, inputs) => {
                let inputs = inputs.iter().map(|tensor| (**tensor).clone()).collect();
                let call =
                    FallbackCall { op: self.name.clone(), inputs, attrs, control: control.clone() };
                let fallback = fallback.clone();
                let running = control
                    .scope
                    .threads
                    .io
                    .spawn_blocking(move || call.check().and_then(|()| fallback.run(&call)));
                let panicked = |error| {
                    Err(Error::new(
                        ErrorKind::Panic,
                        format!("the fallback handler failed: {error}"),
                    ))
                };
                let outputs = control.guard(async { running.await.unwrap_or_else(panicked) }).await;
                outputs.and_then(|outputs| {
                    outputs.into_iter().map(|tensor| account.adopt(tensor)).collect()
                })
            }
            _ => Err(misfit()),
        };
        usage.run_time = start.elapsed();
        Ok(results?.into_iter().map(Value::Local).collect())
    }
}
