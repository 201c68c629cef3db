//! Protobuf's wire format. A general decoder would copy every tensor's bytes; this one borrows.

use tensorpen_guest::{Error, Result};

#[cold]
pub fn damaged(reason: &str) -> Error {
    Error::rejected(format_args!(
        "the file is damaged or is no ONNX model ({reason}): export or download it again"
    ))
}

/// A field's value.
#[derive(Clone, Copy)]
pub enum Field<'m> {
    Varint(u64),
    Fixed(&'m [u8]),
    Delimited(&'m [u8]),
}

/// The fields of a message that have not been read.
pub struct Fields<'m>(pub &'m [u8]);

impl<'m> Fields<'m> {
    /// The next field's number and value.
    pub fn read(&mut self) -> Result<Option<(u64, Field<'m>)>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        let field = match key & 7 {
            _ if key >> 3 == 0 => return Err(damaged("a field has no number")),
            0 => Field::Varint(self.varint()?),
            1 => Field::Fixed(self.take(8)?),
            2 => Field::Delimited(self.varint().and_then(|len| self.take(len))?),
            5 => Field::Fixed(self.take(4)?),
            _ => return Err(damaged("a field has an unknown encoding")),
        };
        Ok(Some((key >> 3, field)))
    }

    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(damaged("a number has more than 64 bits"))
    }

    pub fn take(&mut self, len: u64) -> Result<&'m [u8]> {
        let taken = usize::try_from(len).ok().and_then(|len| self.0.split_off(..len));
        taken.ok_or_else(|| damaged("it ends in the middle of a field, as if cut short"))
    }
}

impl<'m> Field<'m> {
    pub fn int(self) -> Result<i64> {
        match self {
            Self::Varint(value) => Ok(value as i64),
            _ => Err(mistyped()),
        }
    }

    pub fn bytes(self) -> Result<&'m [u8]> {
        match self {
            Self::Delimited(bytes) => Ok(bytes),
            _ => Err(mistyped()),
        }
    }

    pub fn text(self) -> Result<&'m str> {
        str::from_utf8(self.bytes()?).map_err(|_| damaged("a name is not UTF-8"))
    }

    pub fn message(self) -> Result<Fields<'m>> {
        self.bytes().map(Fields)
    }

    /// Passes on the integers of a repeated field, which may be packed or not.
    pub fn each_int(self, each: &mut dyn FnMut(i64)) -> Result<()> {
        let Self::Delimited(packed) = self else { return self.int().map(each) };
        let mut packed = Fields(packed);
        while !packed.0.is_empty() {
            each(packed.varint()? as i64);
        }
        Ok(())
    }

    /// The bytes of a repeated field of floats of this width, which may be packed or not.
    pub fn floats(self, width: usize) -> Result<&'m [u8]> {
        match self {
            Self::Fixed(bytes) if bytes.len() == width => Ok(bytes),
            Self::Delimited(bytes) if bytes.len().is_multiple_of(width) => Ok(bytes),
            _ => Err(mistyped()),
        }
    }
}

fn mistyped() -> Error {
    damaged("a field has the wrong type")
}
