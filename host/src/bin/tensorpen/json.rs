//! What `--json` prints. It is strict JSON, and safe to show in a terminal.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Value, json, ser::Formatter};
use tensorpen::{AttrValue, CallRecord, Tensor, internal::printable};

use crate::{
    console,
    failure::Result,
    number::{Number, element},
};

pub fn print(value: &impl Serialize) -> Result<()> {
    console::to_stdout(|out| {
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, Escaping))?;
        writeln!(out)
    })
}

pub fn quoted(text: &str) -> String {
    let mut out = Vec::new();
    text.serialize(&mut serde_json::Serializer::with_formatter(&mut out, Escaping)).ok();
    String::from_utf8_lossy(&out).into_owned()
}

/// Also escapes the characters that JSON allows in a string but that steer a terminal.
struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if printable(text) == text {
            return out.write_all(text.as_bytes());
        }
        text.encode_utf16().try_for_each(|unit| match unit {
            0x20..0x7f => out.write_all(&[unit as u8]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}

/// JSON has no NaN or infinity. Python's `float` and JavaScript's `Number` read these strings.
fn float(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}

pub fn attr(value: &AttrValue) -> Value {
    match value {
        AttrValue::Int(int) => json!(int),
        AttrValue::Float(value) => float(*value),
        AttrValue::Bool(flag) => json!(flag),
        AttrValue::String(text) => json!(text),
        AttrValue::Ints(list) => json!(list),
        AttrValue::Floats(list) => list.iter().copied().map(float).collect(),
        AttrValue::Bools(list) => json!(list),
        AttrValue::Strings(list) => json!(list),
        other => other.to_string().into(),
    }
}

pub fn record(record: &CallRecord) -> Value {
    let usage = &record.usage;
    json!({
        "id": record.id,
        "function": *record.function,
        "function_hash": record.function_hash.to_string(),
        "device": *record.device,
        "queue_seconds": usage.queue_time.as_secs_f64(),
        "compile_seconds": usage.compile_time.as_secs_f64(),
        "run_seconds": usage.run_time.as_secs_f64(),
        "cpu_seconds": usage.cpu_time.as_secs_f64(),
        "peak_memory": usage.peak_memory,
        "compiled": usage.compiled,
        "warm": usage.warm,
        "log": usage.log,
        "log_dropped": usage.log_dropped,
    })
}

/// A tensor's elements as nested lists, written one by one.
pub struct Elements<'a> {
    tensor: &'a Tensor,
    depth: usize,
    index: usize,
}

impl<'a> Elements<'a> {
    pub fn of(tensor: &'a Tensor) -> Self {
        Self { tensor, depth: 0, index: 0 }
    }
}

impl Serialize for Elements<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let &Self { tensor, depth, index } = self;
        if let Some(&size) = tensor.shape().get(depth) {
            // An empty tensor's other dimensions may be huge, so it is one empty list.
            let items = if tensor.as_bytes().is_empty() { 0..0 } else { 0..size };
            let item = |item| Self { tensor, depth: depth + 1, index: index * size + item };
            return out.collect_seq(items.map(item));
        }
        match element(tensor, index) {
            Number::Bool(flag) => out.serialize_bool(flag),
            Number::Int(int) => out.serialize_i128(int),
            Number::Float(number) => float(number.shortest()).serialize(out),
        }
    }
}
