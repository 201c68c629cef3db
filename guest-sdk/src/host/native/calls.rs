//! Nested calls, which run to their end as soon as they start. Names, counts, dtypes and access
//! are checked; shapes are not.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex};

use tensorpen_abi::signature::{ParamKind, Signature, parse_section};
use tensorpen_abi::{AttrValue, status};

use super::objects::{Object, Shared, drop_id, lock};
use crate::id::Id;
use crate::{AnyTensor, DType, Result, glue};

const DEVICES: [&str; 2] = [
    "/job:localhost/replica:0/task:0/device:CPU:0",
    "/job:localhost/replica:0/task:0/device:CPU:1",
];

type Run = fn() -> Result<()>;

/// Each function of this program: its entry of the signature section, and its glue.
static EXPORTS: Mutex<BTreeMap<&str, (&[u8], Run)>> = Mutex::new(BTreeMap::new());

/// Makes a function known to nested calls.
pub fn register(name: &'static str, signature: &'static [u8], run: Run) {
    lock(&EXPORTS).insert(name, (signature, run));
}

pub(super) struct Request {
    callee: String,
    args: Vec<(String, Object)>,
    attrs: Vec<(String, AttrValue)>,
}

#[derive(Clone)]
pub(super) struct Failure {
    status: i32,
    text: String,
}

/// A call that is running.
#[derive(Default)]
struct Frame {
    callees: Vec<String>,
    device: usize,
    args: Vec<Vec<Object>>,
    attrs: Vec<Option<AttrValue>>,
    results: Vec<Object>,
    writes: Vec<Box<dyn FnOnce()>>,
    error: String,
    raised: Option<Failure>,
}

thread_local! {
    /// Empty while a test calls a function as plain Rust.
    static FRAMES: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

fn with_frame<R>(user: impl FnOnce(&mut Frame) -> R) -> Option<R> {
    FRAMES.with_borrow_mut(|frames| frames.last_mut().map(user))
}

fn in_call<R>(user: impl FnOnce(&mut Frame) -> R) -> R {
    with_frame(user).expect("only a running call has arguments and results")
}

fn stopped(text: String) -> Failure {
    Failure { status: status::STOPPED, text }
}

/// A write to a parameter waits until the call succeeds. Any other applies at once.
pub(super) fn write_to(variable: Shared, write: impl FnOnce(&mut AnyTensor) + 'static) {
    let is_it =
        |arg: &Object| matches!(arg, Object::Variable(own, _) if Arc::ptr_eq(own, &variable));
    let is_parameter = with_frame(|frame| frame.args.iter().flatten().any(is_it));
    let apply = move || write(&mut lock(&variable));
    if is_parameter == Some(true) {
        in_call(|frame| frame.writes.push(Box::new(apply)))
    } else {
        apply()
    }
}

pub(crate) fn arg_count(param: usize) -> usize {
    in_call(|frame| frame.args[param].len())
}

pub(crate) fn arg(param: usize, index: usize) -> u64 {
    in_call(|frame| frame.args[param][index].clone()).into_id()
}

pub(crate) fn arg_dtype(param: usize) -> DType {
    super::tensor_info(Id::new(arg(param, 0)).get()).0
}

pub(crate) fn attr(index: usize, out: &mut [u8]) -> Option<usize> {
    let mut bytes = Vec::new();
    in_call(|frame| frame.attrs[index].clone())?.encode(&mut bytes);
    if let Some(out) = out.get_mut(..bytes.len()) {
        out.copy_from_slice(&bytes);
    }
    Some(bytes.len())
}

pub(crate) fn result(id: u64) {
    in_call(|frame| frame.results.push(Object::get(id)));
    drop_id(id);
}

pub(crate) fn set_error(text: &str) {
    in_call(|frame| text.clone_into(&mut frame.error));
}

pub(crate) fn device_count() -> usize {
    DEVICES.len()
}

pub(crate) fn device_current() -> usize {
    with_frame(|frame| frame.device).unwrap_or(0)
}

pub(crate) fn device_name(index: usize) -> String {
    DEVICES[index].to_owned()
}

pub(crate) fn call_new(callee: &str) -> u64 {
    let declared = with_frame(|frame| frame.callees.iter().any(|name| name == callee));
    assert!(declared != Some(false), "`{callee}` is not among the function's `callees`");
    let request = Request { callee: callee.to_owned(), args: Vec::new(), attrs: Vec::new() };
    Object::Request(Arc::new(Mutex::new(request))).into_id()
}

fn request(id: u64) -> Arc<Mutex<Request>> {
    let Object::Request(request) = Object::get(id) else { unreachable!("a call starts once") };
    request
}

pub(crate) fn call_arg(id: u64, name: &str, value: u64) {
    lock(&request(id)).args.push((name.to_owned(), Object::get(value)));
}

pub(crate) fn call_attr(id: u64, name: &str, value: &AttrValue) {
    lock(&request(id)).attrs.push((name.to_owned(), value.clone()));
}

pub(crate) fn call_start(id: u64, device: &str) {
    run(&lock(&request(id)), device).map_or_else(Object::Failed, Object::Finished).set(id);
}

fn run(request: &Request, device: &str) -> Result<Vec<Object>, Failure> {
    let callee = &request.callee;
    let refuse = |text: String| stopped(format!("{callee}: {text}"));
    for (_, value) in &request.args {
        if let Object::Failed(failure) = value {
            return Err(failure.clone());
        }
    }
    let (body, signature) = find(callee).map_err(refuse)?;
    let frame = Frame {
        device: find_device(device).map_err(refuse)?,
        args: match_args(&signature, &request.args).map_err(refuse)?,
        attrs: match_attrs(&signature, &request.attrs).map_err(refuse)?,
        callees: signature.callees,
        ..Frame::default()
    };
    FRAMES.with_borrow_mut(|frames| frames.push(frame));
    let outcome = catch_unwind(|| glue::enter(body));
    let frame = FRAMES.with_borrow_mut(Vec::pop).expect("the frame was just pushed");
    match (outcome, frame.raised) {
        (Ok(status::OK), _) => {
            frame.writes.into_iter().for_each(|write| write());
            Ok(frame.results)
        }
        (Ok(_), Some(raised)) => Err(raised),
        (Ok(status), None) => Err(Failure { status, text: format!("{callee}: {}", frame.error) }),
        (Err(panic), _) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Err(refuse(format!("panicked: {text}")))
        }
    }
}

fn find(name: &str) -> Result<(Run, Signature), String> {
    let Some((entry, body)) = lock(&EXPORTS).get(name).copied() else {
        return Err("no `#[function]` has this name: a native test must define its callees".into());
    };
    // An entry cannot be read alone if it is an init or names one.
    match parse_section(entry).ok().and_then(|mut found| found.pop()) {
        Some(signature) => Ok((body, signature)),
        None => Err("nothing is bound in a native test: call it and its init as plain Rust".into()),
    }
}

fn find_device(name: &str) -> Result<usize, String> {
    if name.is_empty() {
        return Ok(device_current());
    }
    let fits = |full: &&str| {
        let full = format!("{full}/").to_lowercase();
        name.to_lowercase().split('/').all(|part| full.contains(&format!("{part}/")))
    };
    DEVICES.iter().position(fits).ok_or_else(|| format!("{name:?} is none of {DEVICES:?}"))
}

fn match_args(
    signature: &Signature,
    args: &[(String, Object)],
) -> Result<Vec<Vec<Object>>, String> {
    let params = &signature.params;
    let mut slots = vec![Vec::new(); params.len()];
    // Arguments without a name fill the parameters that no other names.
    let is_named = |index: &usize| args.iter().any(|(name, _)| *name == params[*index].name);
    let mut open = (0..params.len()).filter(|index| !is_named(index)).peekable();
    for (name, value) in args {
        let index = match name.as_str() {
            "" => open.next_if(|&index| !params[index].list).or_else(|| open.peek().copied()),
            name => params.iter().position(|param| param.name == name),
        };
        let index = index.ok_or_else(|| format!("an argument has no place in {signature}"))?;
        let param = &params[index];
        let (storage, value) = match (param.kind, value) {
            (ParamKind::Variable(needed), Object::Variable(storage, held)) if needed <= *held => {
                (storage, Object::Variable(storage.clone(), needed))
            }
            (ParamKind::Variable(_), _) => return Err(format!("expected {param}")),
            (_, Object::Tensor(storage)) => (storage, value.clone()),
            (_, Object::Variable(storage, _)) => {
                (storage, Object::Tensor(Arc::new(Mutex::new(lock(storage).clone()))))
            }
            _ => unreachable!("only tensors and variables are arguments"),
        };
        let dtype = lock(storage).dtype();
        if !param.dtype.admits(dtype) {
            return Err(format!("expected {param}, but got {dtype}"));
        }
        slots[index].push(value);
    }
    for (param, values) in params.iter().zip(&slots) {
        if !(param.list || values.len() == 1 || (param.optional && values.is_empty())) {
            return Err(format!("expected one value for {param}, but got {}", values.len()));
        }
    }
    Ok(slots)
}

fn match_attrs(
    signature: &Signature,
    given: &[(String, AttrValue)],
) -> Result<Vec<Option<AttrValue>>, String> {
    let mut values: Vec<_> = signature.attrs.iter().map(|attr| attr.default.clone()).collect();
    for (name, value) in given {
        let index = signature.attrs.iter().position(|attr| attr.name == *name);
        let index = index.ok_or_else(|| format!("`{name}` is no attribute of {signature}"))?;
        let attr = &signature.attrs[index];
        let value = value.clone().coerce(attr.ty);
        values[index] = Some(value.map_err(|value| format!("expected {attr}, but got {value}"))?);
    }
    let mut attrs = signature.attrs.iter().zip(&values);
    match attrs.find(|(attr, value)| value.is_none() && !attr.optional) {
        Some((attr, _)) => Err(format!("the attribute {attr} is missing")),
        None => Ok(values),
    }
}

pub(crate) fn call_result(id: u64, index: usize) -> u64 {
    let missing = || Object::Failed(stopped(format!("the call has no result {index}")));
    match Object::get(id) {
        Object::Finished(results) => results.get(index).cloned().unwrap_or_else(missing).into_id(),
        failed => failed.into_id(),
    }
}

pub(crate) fn call_result_count(id: u64) -> usize {
    let Object::Finished(results) = Object::get(id) else { unreachable!("the call succeeded") };
    results.len()
}

fn failure(id: u64) -> Option<Failure> {
    match Object::get(id) {
        Object::Failed(failure) => Some(failure),
        _ => None,
    }
}

pub(crate) fn wait(id: u64) -> i32 {
    failure(id).map_or(status::OK, |failure| failure.status)
}

pub(crate) fn error_text(id: u64) -> String {
    failure(id).map(|failure| failure.text).unwrap_or_default()
}

pub(crate) fn error_raise(id: u64) {
    in_call(|frame| frame.raised = failure(id));
}
