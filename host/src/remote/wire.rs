//! Conversions to and from protobuf messages. What comes from a peer is checked here.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use tensorpen_proto::{self as pb, KIND_METADATA, attribute, run};
use tonic::{Code, Status, metadata::MetadataValue};

use crate::{
    AttrValue, Call, CallRecord, ContentHash, DType, DeviceName, Error, ErrorKind, Function,
    Result, Tensor, Usage,
    runtime::Operation,
    tensor::byte_len,
    text::{one_line, printable},
};

/// Other gRPC clients refuse headers of about twice this size.
const MAX_STATUS_TEXT: usize = 3800;
/// Keeps a reply with two logs inside one message.
const MAX_LOG: usize = 2 << 20;

const MAX_MESSAGE_TEXT: usize = 60_000;
/// What is kept of a peer's backtrace, and of each name in it or in a record.
const MAX_FRAMES: usize = 64;
const MAX_NAME: usize = 1024;
const MAX_DEVICES: u32 = 1024;
const MAX_TASK_NAME: usize = 256;

/// A dtype and a shape.
pub type Type = (DType, Vec<usize>);

pub fn required<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| Error::invalid(format!("the message lacks its `{name}`")))
}

pub fn hash(bytes: &[u8]) -> Result<ContentHash> {
    ContentHash::from_bytes(bytes)
        .ok_or_else(|| Error::invalid(format!("a hash has 32 bytes, not {}", bytes.len())))
}

/// An empty hash declares nothing.
pub fn check_hash(declared: &[u8], found: ContentHash, what: &str) -> Result<()> {
    if declared.is_empty() || declared == found.as_bytes() {
        return Ok(());
    }
    let declared = hash(declared)?;
    Err(Error::invalid(format!("the {what}'s hash is {found}, not the declared {declared}")))
}

pub fn task(name: &str) -> Result<DeviceName> {
    let parsed =
        Some(name).filter(|name| name.len() <= MAX_TASK_NAME).map(str::parse::<DeviceName>);
    parsed.transpose()?.and_then(DeviceName::into_task).ok_or_else(|| {
        Error::invalid(format!("{name:.300?} must name one task, as /job:worker/task:0 does"))
    })
}

pub fn device_count(count: u32) -> Result<u32> {
    let wrong = || Error::invalid(format!("a worker has 1 to {MAX_DEVICES} devices, not {count}"));
    Some(count).filter(|count| (1..=MAX_DEVICES).contains(count)).ok_or_else(wrong)
}

pub fn hash_to_wire(hash: ContentHash) -> bytes::Bytes {
    hash.as_bytes().to_vec().into()
}

pub fn type_to_wire(dtype: DType, shape: &[usize]) -> Option<pb::TensorType> {
    Some(pb::TensorType {
        dtype: dtype.code(),
        shape: shape.iter().map(|&size| size as u64).collect(),
    })
}

pub fn tensor_type(ty: Option<pb::TensorType>) -> Result<Type> {
    let pb::TensorType { dtype, shape } = required(ty, "type")?;
    let dtype = DType::from_code(dtype)
        .ok_or_else(|| Error::invalid(format!("no dtype has the code {dtype}")))?;
    let shape: Vec<usize> = shape.into_iter().map(|size| size as usize).collect();
    byte_len(dtype, &shape)?;
    Ok((dtype, shape))
}

/// For a tensor that a worker has sent.
pub fn check_type(expected: (DType, &[usize]), found: (DType, &[usize])) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    let [expected, found] = [expected, found].map(|(dtype, shape)| format!("{dtype}{shape:?}"));
    Err(bad_reply(Error::invalid(format!("it gave {found} for {expected}"))))
}

pub fn tensor(tensor: Option<pb::Tensor>) -> Result<Tensor> {
    let tensor = required(tensor, "tensor")?;
    let (dtype, shape) = tensor_type(tensor.r#type)?;
    Tensor::from_bytes(dtype, &shape, &tensor.data.unwrap_or_default())
}

pub fn operation_to_wire(operation: Operation) -> run::Operation {
    match operation {
        Operation::Read => run::Operation::Read,
        Operation::ReadRows => run::Operation::ReadRows,
        Operation::Assign => run::Operation::Assign,
        Operation::Add => run::Operation::Add,
        Operation::ScatterAdd => run::Operation::ScatterAdd,
        Operation::TakeWrites => run::Operation::TakeWrites,
    }
}

pub fn operation(code: i32) -> Result<Option<Operation>> {
    match Operation::ALL.into_iter().find(|&known| operation_to_wire(known) as i32 == code) {
        None if code != run::Operation::None as i32 => Err(unknown_to_worker("the operation")),
        found => Ok(found),
    }
}

/// A call with all but its arguments and its device.
pub fn call(
    function: &Function,
    attributes: BTreeMap<String, pb::Attribute>,
    options: Option<pb::Options>,
) -> Result<Call> {
    let (mut call, options) = (function.call(), options.unwrap_or_default());
    for (name, attribute) in attributes {
        call = call.attr(&name, attr(attribute)?);
    }
    call = options.labels.iter().fold(call, |call, label| call.label(&label.key, &label.value));
    let time = |micros: Option<u64>| micros.map_or(Duration::MAX, Duration::from_micros);
    call = call.timeout(time(options.timeout_us)).cpu_time(time(options.cpu_time_us));
    call = call.memory(options.memory.unwrap_or(u64::MAX));
    call = call.threads(options.threads.map_or(usize::MAX, |threads| threads as usize));
    Ok(if options.fresh { call.fresh() } else { call })
}

pub fn attr_to_wire(value: AttrValue) -> pb::Attribute {
    use attribute::Value;
    let value = match value {
        AttrValue::Int(value) => Some(Value::Int(value)),
        AttrValue::Float(value) => Some(Value::Float(value)),
        AttrValue::Bool(value) => Some(Value::Bool(value)),
        AttrValue::String(value) => Some(Value::String(value)),
        AttrValue::Ints(values) => Some(Value::Ints(attribute::Ints { values })),
        AttrValue::Floats(values) => Some(Value::Floats(attribute::Floats { values })),
        AttrValue::Bools(values) => Some(Value::Bools(attribute::Bools { values })),
        AttrValue::Strings(values) => Some(Value::Strings(attribute::Strings { values })),
        _ => None,
    };
    pb::Attribute { value }
}

pub fn attr(attribute: pb::Attribute) -> Result<AttrValue> {
    use attribute::Value;
    Ok(match required(attribute.value, "value")? {
        Value::Int(value) => value.into(),
        Value::Float(value) => value.into(),
        Value::Bool(value) => value.into(),
        Value::String(value) => value.into(),
        Value::Ints(list) => list.values.into(),
        Value::Floats(list) => list.values.into(),
        Value::Bools(list) => list.values.into(),
        Value::Strings(list) => list.values.into(),
    })
}

pub fn usage_to_wire(mut usage: Usage) -> pb::Usage {
    let nanos = |time: Duration| time.as_nanos() as u64;
    usage.keep_log_tail(MAX_LOG);
    pb::Usage {
        queue_ns: nanos(usage.queue_time),
        compile_ns: nanos(usage.compile_time),
        run_ns: nanos(usage.run_time),
        cpu_ns: nanos(usage.cpu_time),
        peak_memory: usage.peak_memory,
        compiled: usage.compiled,
        warm: usage.warm,
        log: usage.log,
        log_dropped: usage.log_dropped,
    }
}

pub fn usage(usage: Option<pb::Usage>) -> Usage {
    let usage = usage.unwrap_or_default();
    let mut usage = Usage {
        queue_time: Duration::from_nanos(usage.queue_ns),
        compile_time: Duration::from_nanos(usage.compile_ns),
        run_time: Duration::from_nanos(usage.run_ns),
        cpu_time: Duration::from_nanos(usage.cpu_ns),
        peak_memory: usage.peak_memory,
        compiled: usage.compiled,
        warm: usage.warm,
        log: printable(&usage.log).into_owned(),
        log_dropped: usage.log_dropped.min(u64::MAX >> 16),
    };
    usage.keep_log_tail(MAX_LOG);
    usage
}

/// `start` is when the call that is being answered was submitted.
pub fn record_to_wire(record: CallRecord, start: Instant) -> pb::Record {
    pb::Record {
        id: record.id,
        parent: record.parent,
        function: record.function.to_string(),
        function_hash: hash_to_wire(record.function_hash),
        device: record.device.to_string(),
        delay_ns: record.submitted.saturating_duration_since(start).as_nanos() as u64,
        error_kind: record.error.map_or("", ErrorKind::name).to_owned(),
        usage: Some(usage_to_wire(record.usage)),
    }
}

/// `start` is when the call that is being answered was sent.
pub fn record(wire: pb::Record, start: Instant) -> Option<CallRecord> {
    // Workers number their calls themselves, and those must not pass for the client's.
    let foreign = |id: u64| id | 1 << 63;
    let name = |text: &str| one_line(&format!("{text:.MAX_NAME$}")).into();
    Some(CallRecord {
        id: foreign(wire.id),
        parent: wire.parent.map(foreign),
        labels: Vec::new(),
        function: name(&wire.function),
        function_hash: hash(&wire.function_hash).ok()?,
        handler: None,
        device: name(&wire.device),
        submitted: start.checked_add(Duration::from_nanos(wire.delay_ns))?,
        error: (!wire.error_kind.is_empty())
            .then(|| ErrorKind::from_name(&wire.error_kind).unwrap_or(ErrorKind::Internal)),
        usage: usage(wire.usage),
    })
}

/// `own` is the record of the call that is being answered.
pub fn error_to_wire(error: &Error, own: Option<&CallRecord>) -> pb::Error {
    let start = own.map_or_else(Instant::now, |own| own.submitted);
    let origin = error.record().filter(|record| own.is_none_or(|own| own.id != record.id));
    pb::Error {
        kind: error.kind().name().into(),
        message: format!("{:.MAX_MESSAGE_TEXT$}", error.message()),
        backtrace: error.backtrace().to_vec(),
        origin: origin.map(|record| record_to_wire(record.clone(), start)),
        poisoned: false,
    }
}

pub fn call_error_to_wire(error: &Error, own: Option<&CallRecord>, poisoned: bool) -> pb::Error {
    let mut wire = pb::Error { poisoned, ..error_to_wire(error, own) };
    // The client has had the log from the call that failed first, and a thousand may depend on it.
    if let (Some(origin), true) = (&mut wire.origin, poisoned) {
        origin.usage = None;
    }
    wire
}

/// Leaves out what a reply can do without.
pub fn abridge(reply: &mut pb::Reply) {
    const KEPT: usize = 2048;
    reply.nested = Vec::new();
    if let Some(usage) = &mut reply.usage {
        let start = usage.log.ceil_char_boundary(usage.log.len().saturating_sub(KEPT));
        (usage.log, usage.log_dropped) =
            (usage.log[start..].into(), usage.log_dropped + start as u64);
    }
    if let Some(error) = &mut reply.error {
        (error.message, error.backtrace) = (format!("{:.KEPT$}", error.message), Vec::new());
        error.origin.iter_mut().for_each(|origin| origin.usage = None);
    }
}

pub fn error(wire: pb::Error, start: Instant) -> Error {
    let message = format!("{:.MAX_MESSAGE_TEXT$}", wire.message);
    let frames = wire.backtrace.iter().take(MAX_FRAMES).map(|frame| format!("{frame:.MAX_NAME$}"));
    let error =
        Error::new(ErrorKind::from_name(&wire.kind).unwrap_or(ErrorKind::Internal), message)
            .with_backtrace(frames);
    match wire.origin.and_then(|origin| record(origin, start)) {
        Some(origin) => error.or_record(&origin),
        None => error,
    }
}

pub fn status(error: Error) -> Status {
    // A status travels in a header, percent-encoded.
    let mut encoded = 0;
    let fits = |char: &char| {
        encoded += if char.is_ascii_alphanumeric() { 1 } else { 3 * char.len_utf8() };
        encoded <= MAX_STATUS_TEXT
    };
    let text: String = error.message().chars().take_while(fits).collect();
    let mut status = Status::new(Code::from_i32(error.kind().grpc_code()), text);
    status.metadata_mut().insert(KIND_METADATA, MetadataValue::from_static(error.kind().name()));
    status
}

/// For a reply that does not follow the protocol.
pub fn bad_reply(error: Error) -> Error {
    Error::internal(format!("the worker's reply is malformed: {}", error.message()))
}

/// The error, if a stream failed on a message that cannot be read, and not on its connection.
pub fn malformed(status: &Status) -> Option<Error> {
    let is_unreadable = status.code() == Code::OutOfRange
        || (status.code() == Code::Internal && status.message().starts_with("failed to decode"));
    is_unreadable.then(|| Error::invalid(status.message()))
}

pub fn unknown_to_worker(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("this worker does not know {what}; upgrade it"))
}

pub fn restarted() -> Error {
    let message = "the worker has restarted, and what it held is gone; make that again";
    Error::new(ErrorKind::WorkerRestarted, message)
}

pub fn expired() -> Error {
    let message = "the worker has closed the context, since its lease ran out or its room was \
                   needed while its client was away, and what it held is gone; make that again, \
                   and consider raising the limit `lease`, or the worker's `reconnect`";
    Error::new(ErrorKind::ContextExpired, message)
}
