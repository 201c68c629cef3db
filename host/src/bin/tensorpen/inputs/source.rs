//! What one input stands for: a literal, a tensor file, a member of one, bytes or text.

use std::{ffi::OsStr, fs::File, io::Read, os::unix::ffi::OsStrExt, path::Path};

use tensorpen::{
    DType, ErrorKind, Limits, Tensor, read_tensors,
    signature::{Param, ParamKind, Signature},
};

use crate::{
    console::{listed, note},
    failure::{Failure, Result},
    literal::Literal,
    target::Target,
};

type Members = Vec<(String, Tensor)>;

pub enum Value {
    Tensor(Tensor),
    Literal(Literal),
}

pub struct Source<'a> {
    text: &'a OsStr,
    /// A file is read at most once, since it may be a pipe.
    read: Option<Result<Members>>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a OsStr) -> Self {
        Self { text, read: None }
    }

    /// The members, if this names a whole `.npz` or `.safetensors` file.
    pub fn take_archive(&mut self) -> Option<Members> {
        let path = Path::new(self.text);
        if self.literal().is_ok() || !path.exists() {
            return None;
        }
        match read_tensors(path) {
            Ok(members) if !is_bare(&members) => return Some(members),
            other => self.read = Some(other.map_err(Failure::from)),
        }
        None
    }

    /// The error for an input that no parameter is left for.
    pub fn surplus(self, signature: &Signature) -> Failure {
        let message = format!("no parameter is left for {}\n{signature}", self.text.display());
        self.read.and_then(Result::err).unwrap_or_else(|| Failure::invalid(message))
    }

    pub fn values_for(self, param: &Param) -> Result<Vec<Value>> {
        let (name, text) = (&param.name, self.text.display());
        let (is_text, is_bytes) = (param.kind == ParamKind::Text, param.kind == ParamKind::Bytes);
        let after_at = self.text.as_bytes().strip_prefix(b"@");
        let value = match (after_at, self.literal()) {
            (Some(escaped @ [b'@', ..]), _) if is_text => byte_string(escaped)?,
            (Some(path), _) if is_text || is_bytes => raw_file(OsStr::from_bytes(path).as_ref())?,
            (Some(path), _) if !Path::new(self.text).exists() => {
                return Source::new(OsStr::from_bytes(path)).tensor_file(param);
            }
            _ if is_text => {
                if Path::new(self.text).is_file() {
                    note(format_args!(
                        "`{name}` gets these words; `{name}=@{text}` reads the file"
                    ));
                }
                byte_string(self.text.as_bytes())?
            }
            (_, Ok(literal)) => Value::Literal(literal),
            _ if is_bytes => {
                return Err(Failure::invalid(format!(
                    "`{name}` takes bytes: write `{name}=@FILE`"
                )));
            }
            (_, Err(why)) if !Target::parse(self.text).path.exists() => {
                return Err(self.neither(name, &why));
            }
            _ => return self.tensor_file(param),
        };
        Ok(vec![value])
    }

    fn literal(&self) -> Result<Literal, String> {
        Literal::parse(&self.text.to_string_lossy())
    }

    fn neither(&self, name: &str, why_no_literal: &str) -> Failure {
        let text = self.text.to_string_lossy();
        if text.trim_start().starts_with('[') {
            return Failure::usage(format!("the literal for `{name}` is wrong: {why_no_literal}"));
        }
        Failure::new(
            ErrorKind::NotFound,
            format!(
                "`{name}` got {text:?}, which is neither a file nor a literal such as [1, 2.5]"
            ),
        )
    }

    fn tensor_file(self, param: &Param) -> Result<Vec<Value>> {
        let Target { path, name: member } = Target::parse(self.text);
        let mut members = self.read.unwrap_or_else(|| Ok(read_tensors(path)?))?;
        let found = match member {
            Some(member) => take(&mut members, member).into_iter().collect(),
            None if members.len() == 1 => vec![Value::Tensor(members.remove(0).1)],
            None => take_members(&mut members, param),
        };
        if found.is_empty() {
            let (name, file) = (&param.name, path.display());
            return Err(Failure::invalid(format!(
                "{file} has no member `{}`; choose with `{name}={file}:MEMBER` among: {}",
                member.unwrap_or(name),
                listed(members.iter().map(|(name, _)| name).filter(|name| !name.is_empty()))
            )));
        }
        Ok(found)
    }
}

fn is_bare(members: &Members) -> bool {
    matches!(members.as_slice(), [(name, _)] if name.is_empty())
}

fn take(members: &mut Members, name: &str) -> Option<Value> {
    let position = members.iter().position(|(own, _)| own == name)?;
    Some(Value::Tensor(members.remove(position).1))
}

/// The member of the parameter's name or, for a list, `NAME.0`, `NAME.1` and so on.
pub fn take_members(members: &mut Members, param: &Param) -> Vec<Value> {
    let whole = take(members, &param.name);
    if whole.is_some() || !param.list {
        return whole.into_iter().collect();
    }
    let number =
        |name: &str| name.strip_prefix(&param.name)?.strip_prefix('.')?.parse::<u64>().ok();
    let mut items: Members = members.extract_if(.., |(name, _)| number(name).is_some()).collect();
    items.sort_by_key(|(name, _)| number(name));
    items.into_iter().map(|(_, tensor)| Value::Tensor(tensor)).collect()
}

fn byte_string(bytes: &[u8]) -> Result<Value> {
    Ok(Value::Tensor(Tensor::from_bytes(DType::U8, &[bytes.len()], bytes)?))
}

fn raw_file(path: &Path) -> Result<Value> {
    // A function holds its bytes in its own memory, and a pipe may have no end.
    let most = Limits::default().memory;
    let cannot_read = |error| Failure::io(format_args!("read {}", path.display()), error);
    let file = File::open(path).map_err(cannot_read)?;
    let mut bytes = Vec::new();
    let fits = file.metadata().map_err(cannot_read)?.len() < most
        && (file.take(most).read_to_end(&mut bytes).map_err(cannot_read)? as u64) < most;
    if !fits {
        let (path, most) = (path.display(), bytesize::ByteSize(most));
        let message = format!("{path} does not fit a function's memory of {most}; split it");
        return Err(Failure::new(ErrorKind::LimitExceeded, message));
    }
    byte_string(&bytes)
}
