//! Calls that run no guest: a variable's own operations, and fallback operators. Being calls, they
//! are queued, ordered, cancelled and recorded like any other.

use std::{sync::Arc, time::Instant};

use super::{Argument, Core, Fallback, FallbackCall, Value};
use crate::{
    AttrValue, ContentHash, Error, ErrorKind, Result, Usage,
    sandbox::{Control, Write},
    signature::{Signature, parse_section},
};

pub(super) struct Native {
    pub name: Arc<str>,
    pub hash: ContentHash,
    pub signature: Signature,
    action: Action,
}

#[derive(Clone)]
pub(super) enum Action {
    Read,
    Assign,
    Add,
    ScatterAdd,
    Fallback(Arc<dyn Fallback>),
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

    /// Read, assign, add and scatter-add.
    pub fn variable_operations() -> Result<[Arc<Self>; 4]> {
        let like = |name: &str, shape: &str| {
            format!(r#"{{"name": "{name}", "dtype": "T", "shape": "{shape}"}}"#)
        };
        let variable = |access: &str, shape: &str| {
            format!(
                r#"{{"name": "variable", "kind": "variable", "access": "{access}", "dtype": "T", "shape": "{shape}"}}"#
            )
        };
        let value = like("value", "[...]");
        let write = |access| format!(r#""params": [{}, {value}]"#, variable(access, "[...]"));
        let read = format!(r#""params": [{}], "results": [{value}]"#, variable("read", "[...]"));
        let rows = r#"{"name": "rows", "dtype": "i64", "shape": "[k]"}"#;
        let scatter = format!(
            r#""params": [{}, {rows}, {}]"#,
            variable("accumulate", "[n, ...]"),
            like("values", "[k, ...]")
        );
        Ok([
            Self::new("read", &read, Action::Read)?,
            Self::new("assign", &write("mut"), Action::Assign)?,
            Self::new("add", &write("accumulate"), Action::Add)?,
            Self::new("scatter_add", &scatter, Action::ScatterAdd)?,
        ])
    }

    /// `attrs` are as the caller gave them, since a fallback operator declares none.
    pub async fn run(
        &self,
        core: &Core,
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
            }
        }
        let no_results = |written: Result<()>| written.map(|()| Vec::new());
        let results = match (&self.action, variable, tensors.as_slice()) {
            (Action::Read, Some(variable), []) => {
                variable.read(None).await.map(|value| vec![value])
            }
            (Action::Assign, Some(variable), [value]) => {
                no_results(variable.write(Write::Assign(value.clone())))
            }
            (Action::Add, Some(variable), [value]) => {
                no_results(variable.write(Write::Add(value.clone())))
            }
            (Action::ScatterAdd, Some(variable), [rows, values]) => no_results(
                variable.write(Write::ScatterAdd { rows: rows.clone(), values: values.clone() }),
            ),
            (Action::Fallback(fallback), None, inputs) => {
                let inputs = inputs.iter().map(|tensor| (**tensor).clone()).collect();
                let call =
                    FallbackCall { op: self.name.clone(), inputs, attrs, control: control.clone() };
                let fallback = fallback.clone();
                let running = core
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
                    outputs.into_iter().map(|tensor| core.account.adopt(tensor)).collect()
                })
            }
            _ => Err(Error::internal("a native call does not fit its signature")),
        };
        usage.run_time = start.elapsed();
        Ok(results?.into_iter().map(Value::Local).collect())
    }
}
