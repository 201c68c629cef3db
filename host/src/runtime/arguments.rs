//! Assigns a call's arguments to the parameters of its function.

use super::{TensorHandle, Variable, function::Callable};
use crate::{
    AttrValue, Error, Result, Tensor,
    module::{Binding, Definition},
    signature::{Param, ParamKind, Signature},
    tensor::Charged,
    text::listed,
};

/// An argument of a call: a [`Tensor`], a [`TensorHandle`] or a [`Variable`].
///
/// A large tensor or handle that is passed by value, and has no other clone, enters the sandbox
/// without a copy. A variable that is given for a tensor parameter is read.
pub struct Arg(pub(super) ArgKind);

pub(super) enum ArgKind {
    Tensor(Tensor),
    Input(Input),
}

pub(super) enum Input {
    /// On no device, so no copy policy applies.
    Tensor(Charged),
    Handle(TensorHandle),
    Variable(Box<Variable>),
}

impl Input {
    pub fn variable(&self) -> Option<&Variable> {
        if let Self::Variable(variable) = self { Some(variable) } else { None }
    }
}

impl From<Tensor> for Arg {
    fn from(tensor: Tensor) -> Self {
        Self(ArgKind::Tensor(tensor))
    }
}

impl From<TensorHandle> for Arg {
    fn from(handle: TensorHandle) -> Self {
        Self(ArgKind::Input(Input::Handle(handle)))
    }
}

impl From<Variable> for Arg {
    fn from(variable: Variable) -> Self {
        Self(ArgKind::Input(Input::Variable(Box::new(variable))))
    }
}

impl<T: Clone + Into<Arg>> From<&T> for Arg {
    fn from(value: &T) -> Self {
        value.clone().into()
    }
}

/// Each input with the index of its parameter, in order. Named ones go first, and the others fill
/// the parameters that are left; a list takes all that remain.
pub(super) fn assign_inputs(
    callable: &Callable,
    given: Vec<(Option<String>, Input)>,
) -> Result<Vec<(usize, Input)>> {
    let signature = callable.signature();
    let mut assigned = Vec::with_capacity(given.len());
    let mut is_taken = Vec::new();
    let mut take = |index: usize| {
        is_taken.resize(signature.params.len(), false);
        std::mem::replace(&mut is_taken[index], true)
    };
    for (index, param) in signature.params.iter().enumerate() {
        if let Some(Binding::Tensors(tensors)) = callable.binding(&param.name) {
            take(index);
            assigned
                .extend(tensors.iter().map(|bound| (index, Input::Tensor(bound.tensor.clone()))));
        }
    }
    let mut named = Vec::new();
    for name in given.iter().filter_map(|(name, _)| name.as_deref()) {
        // Names mostly come in order, so the search starts at the last one.
        let start = named.last().copied().unwrap_or(0);
        let mut indices = (start..signature.params.len()).chain(0..start);
        let index = indices.find(|&index| signature.params[index].name == name);
        let index = index.ok_or_else(|| unknown(callable, "parameter", name))?;
        check_unbound(callable, name)?;
        if take(index) && !signature.params[index].list {
            return Err(Error::invalid(format!("`{name}` is given twice")));
        }
        named.push(index);
    }

    let (positional, mut named) = (given.len() - named.len(), named.into_iter());
    let is_free = |index: &usize| !is_taken.get(*index).is_some_and(|&taken| taken);
    let mut free = (0..signature.params.len()).filter(is_free).peekable();
    for (name, input) in given {
        let next_free =
            || free.next_if(|&index| !signature.params[index].list).or(free.peek().copied());
        let Some(index) = name.and_then(|_| named.next()).or_else(next_free) else {
            let room = (0..signature.params.len()).filter(is_free).count();
            return Err(Error::invalid(format!(
                "{positional} arguments are given by position, but there is room for {room} in {signature}"
            )));
        };
        check_sort(&signature.params[index], &input)?;
        assigned.push((index, input));
    }
    assigned.sort_by_key(|&(index, _)| index);

    let is_absent =
        |index: usize| assigned.binary_search_by_key(&index, |&(index, _)| index).is_err();
    let params = signature.params.iter().enumerate();
    let mut missing =
        params.filter(|&(index, p)| !p.optional && !p.list && is_absent(index)).peekable();
    if missing.peek().is_some() {
        let missing = listed(missing.map(|(_, param)| format!("`{}`", param.name)));
        return Err(Error::invalid(format!("no argument is given for {missing} of {signature}")));
    }
    Ok(assigned)
}

fn check_sort(param: &Param, input: &Input) -> Result<()> {
    let ParamKind::Variable(needed) = param.kind else { return Ok(()) };
    match input.variable() {
        None => Err(Error::invalid(format!("`{param}` takes a variable, but is given a tensor"))),
        Some(variable) if variable.access() < needed => Err(Error::invalid(format!(
            "`{param}` asks for more than the caller's {:?} access to the variable",
            variable.access()
        ))),
        Some(_) => Ok(()),
    }
}

/// Each attribute that is given or bound, with its index. Defaults stay in the signature.
pub(super) fn assign_attrs(
    callable: &Callable,
    given: Vec<(String, AttrValue)>,
) -> Result<Vec<(usize, AttrValue)>> {
    let signature = callable.signature();
    let mut assigned: Vec<(usize, AttrValue)> = Vec::new();
    for (name, value) in given {
        let index = signature.attrs.iter().position(|attr| attr.name == name);
        let index = index.ok_or_else(|| unknown(callable, "attribute", &name))?;
        check_unbound(callable, &name)?;
        if assigned.iter().any(|&(earlier, _)| earlier == index) {
            return Err(Error::invalid(format!("`{name}` is given twice")));
        }
        assigned.push((index, Definition::coerce(&signature.attrs[index], value)?));
    }
    for (index, attr) in signature.attrs.iter().enumerate() {
        if let Some(Binding::Attr(value)) = callable.binding(&attr.name) {
            assigned.push((index, Definition::coerce(attr, value.clone())?));
        } else if !attr.optional
            && attr.default.is_none()
            && assigned.iter().all(|&(i, _)| i != index)
        {
            return Err(Error::invalid(format!(
                "the attribute `{attr}` has no default, so it must be given"
            )));
        }
    }
    Ok(assigned)
}

fn check_unbound(callable: &Callable, name: &str) -> Result<()> {
    match callable.binding(name) {
        Some(_) => Err(Error::invalid(format!("`{name}` is bound, so a call cannot give it"))),
        None => Ok(()),
    }
}

fn unknown(callable: &Callable, sort: &str, name: &str) -> Error {
    let declares = |signature: &Signature| {
        signature
            .params
            .iter()
            .map(|p| &p.name)
            .chain(signature.attrs.iter().map(|a| &a.name))
            .any(|n| n == name)
    };
    let signature = callable.signature();
    if signature.init.as_deref().is_some_and(declares) && !declares(signature) {
        return Error::invalid(format!("`{name}` is for the function's init, so bind it instead"));
    }
    Error::invalid(format!("there is no {sort} `{name:.300}` in {signature}"))
}
