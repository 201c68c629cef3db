//! Conversions to and from protobuf messages. What comes from a peer is checked here.

use std::time::{Duration, Instant};

use tensorpen_proto::{self as pb, KIND_METADATA, attribute};
use tonic::{Code, Status, metadata::MetadataValue};

use crate::{
    AttrValue, CallRecord, ContentHash, DType, Error, ErrorKind, Result, Usage, printable,
    tensor::byte_len,
};

/// Other gRPC clients refuse headers of about twice this size.
const MAX_STATUS_TEXT: usize = 3800;
/// Keeps a reply with two logs inside one message.
const MAX_LOG: usize = 2 << 20;

pub fn required<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| Error::invalid(format!("the message lacks its `{name}`")))
}

pub fn hash(bytes: &[u8]) -> Result<ContentHash> {
    ContentHash::from_bytes(bytes)
        .ok_or_else(|| Error::invalid(format!("a hash has 32 bytes, not {}", bytes.len())))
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

pub fn tensor_type(ty: Option<pb::TensorType>) -> Result<(DType, Vec<usize>)> {
    let pb::TensorType { dtype, shape } = required(ty, "type")?;
    let dtype = DType::from_code(dtype)
        .ok_or_else(|| Error::invalid(format!("no dtype has the code {dtype}")))?;
    let shape: Vec<usize> = shape.into_iter().map(|size| size as usize).collect();
    byte_len(dtype, &shape)?;
    Ok((dtype, shape))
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
    Usage {
        queue_time: Duration::from_nanos(usage.queue_ns),
        compile_time: Duration::from_nanos(usage.compile_ns),
        run_time: Duration::from_nanos(usage.run_ns),
        cpu_time: Duration::from_nanos(usage.cpu_ns),
        peak_memory: usage.peak_memory,
        compiled: usage.compiled,
        warm: usage.warm,
        log: printable(&usage.log).into_owned(),
        log_dropped: usage.log_dropped,
    }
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
    let one_line = |text: &str| printable(text).replace('\n', " ").into();
    Some(CallRecord {
        id: foreign(wire.id),
        parent: wire.parent.map(foreign),
        labels: Vec::new(),
        function: one_line(&wire.function),
        function_hash: hash(&wire.function_hash).ok()?,
        handler: None,
        device: one_line(&wire.device),
        submitted: start.checked_add(Duration::from_nanos(wire.delay_ns))?,
        error: (!wire.error_kind.is_empty())
            .then(|| kind(&wire.error_kind).unwrap_or(ErrorKind::Internal)),
        usage: usage(wire.usage),
    })
}

/// `own` is the record of the call that is being answered.
pub fn error_to_wire(error: &Error, own: Option<&CallRecord>) -> pb::Error {
    let start = own.map_or_else(Instant::now, |own| own.submitted);
    let origin = error.record().filter(|record| own.is_none_or(|own| own.id != record.id));
    pb::Error {
        kind: error.kind().name().into(),
        message: format!("{:.60000}", error.message()),
        backtrace: error.backtrace().to_vec(),
        origin: origin.map(|record| record_to_wire(record.clone(), start)),
    }
}

pub fn error(wire: pb::Error, start: Instant) -> Error {
    let error = Error::new(kind(&wire.kind).unwrap_or(ErrorKind::Internal), wire.message)
        .with_backtrace(wire.backtrace);
    match wire.origin.and_then(|origin| record(origin, start)) {
        Some(origin) => error.or_record(&origin),
        None => error,
    }
}

fn kind(name: &str) -> Option<ErrorKind> {
    ErrorKind::ALL.iter().copied().find(|kind| kind.name() == name)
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
