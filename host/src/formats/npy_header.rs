//! The header of an `.npy` file, which is a Python literal:
//! `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.

use super::{
    bad_file,
    elements::{Description, Layout},
};
use crate::{DType, Error, Result};

const TYPE_CODES: [(DType, &str); 12] = [
    (DType::Bool, "b1"),
    (DType::I8, "i1"),
    (DType::I16, "i2"),
    (DType::I32, "i4"),
    (DType::I64, "i8"),
    (DType::U8, "u1"),
    (DType::U16, "u2"),
    (DType::U32, "u4"),
    (DType::U64, "u8"),
    (DType::F16, "f2"),
    (DType::F32, "f4"),
    (DType::F64, "f8"),
];

/// A dtype that NumPy lacks is written as raw bytes.
pub fn format(dtype: DType, shape: &[usize]) -> String {
    let known = TYPE_CODES.iter().find(|(known, _)| *known == dtype);
    let code = known.map_or_else(|| format!("V{}", dtype.size()), |(_, code)| code.to_string());
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let sizes = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({sizes}{comma}), }}")
}

pub fn parse(header: &str) -> Result<(Description, Layout)> {
    let mut parser = Parser { rest: header };
    let (mut element, mut column_major, mut shape) = (None, None, None);
    parser.sequence("{", "}", |parser| {
        let key = parser.string()?;
        parser.expect(":")?;
        match key {
            "descr" => element = Some(parser.element_type()?),
            "fortran_order" => column_major = Some(parser.boolean()?),
            "shape" => shape = Some(parser.shape()?),
            _ => return Err(bad_file(format!("the header has the unknown key {key:?}"))),
        }
        Ok(())
    })?;
    let (Some((dtype, big_endian)), Some(column_major), Some(shape)) =
        (element, column_major, shape)
    else {
        return Err(bad_file("the header lacks one of `descr`, `fortran_order` and `shape`"));
    };
    Ok((Description { dtype, shape }, Layout { big_endian, column_major }))
}

fn unsupported(descr: &str, code: &str) -> Error {
    const CONVERT: &str = "convert them with `astype` and save again";
    let (content, remedy) = match code.as_bytes().first() {
        Some(b'O') => ("Python objects", "those are pickled, so save an array of numbers instead"),
        Some(b'U' | b'S' | b'a') => ("strings", "pass text as UTF-8, or save numbers instead"),
        Some(b'c') => ("complex numbers", "save the real and imaginary parts as floats"),
        Some(b'M' | b'm') => ("dates or time spans", CONVERT),
        Some(b'V') => ("raw bytes", "NumPy saves bf16 so, and a .safetensors file keeps its type"),
        Some(b'f') => ("floats of another width than 16, 32 or 64 bits", CONVERT),
        _ => ("elements of an unknown type", CONVERT),
    };
    bad_file(format!("the array holds {content} ('{descr:.40}'), which no tensor can; {remedy}"))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn skip(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Error {
        let found: String = self.rest.trim().chars().take(24).collect();
        bad_file(format!("the header is damaged: expected {what} at {found:?}"))
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.skip(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn sequence(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while !self.skip(close) {
            item(self)?;
            if !self.skip(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn string(&mut self) -> Result<&'a str> {
        // Python 2 marked some strings with `u`, and some integers with `L`.
        self.skip("u");
        let quote = ["'", "\""].into_iter().find(|quote| self.skip(quote));
        let parts = quote.and_then(|quote| self.rest.split_once(quote));
        let (string, rest) = parts.ok_or_else(|| self.expected("a string"))?;
        self.rest = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool> {
        if self.skip("True") { Ok(true) } else { self.expect("False").map(|()| false) }
    }

    fn shape(&mut self) -> Result<Vec<usize>> {
        let mut shape = Vec::new();
        self.sequence("(", ")", |parser| {
            let rest = parser.rest.trim_start_matches(|char: char| char.is_ascii_digit());
            let digits = &parser.rest[..parser.rest.len() - rest.len()];
            shape.push(digits.parse().map_err(|_| parser.expected("a size that fits 64 bits"))?);
            parser.rest = rest;
            parser.skip("L");
            Ok(())
        })?;
        Ok(shape)
    }

    /// The dtype, and whether it is big-endian.
    fn element_type(&mut self) -> Result<(DType, bool)> {
        if self.skip("[") {
            return Err(bad_file(
                "the array holds records, which no tensor can; save each field as its own array",
            ));
        }
        let descr = self.string()?;
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        let known = TYPE_CODES.iter().find(|(_, known)| *known == code);
        let (dtype, _) = known.ok_or_else(|| unsupported(descr, code))?;
        Ok((*dtype, descr.starts_with('>')))
    }
}
