//! Values that are typed on the command line, such as `2.5` and `[[1, 2], [3, 4]]`.

use tensorpen::{AttrType, AttrValue, DType, Tensor, internal::MAX_RANK};

use crate::{
    failure::{Failure, Result},
    number::{is_signed_int, parse_float},
};

/// The narrowest sort of element that holds a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Bool,
    Int,
    Float,
}

/// A tensor whose dtype is still open.
pub struct Literal {
    shape: Vec<usize>,
    words: Vec<String>,
}

impl Literal {
    /// The error says what is wrong with the text.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parser = Parser { rest: text, words: Vec::new() };
        let shape = parser.value(0)?;
        match parser.rest.trim() {
            "" => Ok(Self { shape, words: parser.words }),
            rest => Err(format!("{rest:.24?} follows its end")),
        }
    }

    /// `None` if it has no elements.
    pub fn sort(&self) -> Option<Sort> {
        self.words.iter().filter_map(|word| sort_of(word)).max()
    }

    pub fn to_tensor(&self, dtype: DType, param: &str) -> Result<Tensor> {
        let mut bytes = Vec::new();
        for word in &self.words {
            let misfit =
                |why| Failure::invalid(format!("`{param}` takes {dtype}, but {word} {why}"));
            bytes.extend(&bits(word, dtype).map_err(misfit)?.to_le_bytes()[..dtype.size()]);
        }
        Ok(Tensor::from_bytes(dtype, &self.shape, &bytes)?)
    }
}

struct Parser<'a> {
    rest: &'a str,
    words: Vec<String>,
}

impl Parser<'_> {
    fn skip(&mut self, token: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Returns the value's shape.
    fn value(&mut self, depth: usize) -> Result<Vec<usize>, String> {
        if !self.skip('[') {
            return self.word().map(|()| Vec::new());
        }
        if depth == MAX_RANK {
            return Err(format!("a tensor has at most {MAX_RANK} dimensions"));
        }
        let (mut len, mut item_shape, mut commas) = (0, None, None);
        while !self.skip(']') {
            let shape = self.value(depth + 1)?;
            let first = item_shape.get_or_insert_with(|| shape.clone());
            if *first != shape {
                return Err(format!("it is ragged: items of shapes {first:?} and {shape:?} meet"));
            }
            len += 1;
            // NumPy prints spaces. Both at once are more likely decimal commas, as in `[1,5 2,5]`.
            let comma = self.skip(',');
            let ends = self.rest.is_empty() || self.rest.trim_start().starts_with(']');
            if !ends && *commas.get_or_insert(comma) != comma {
                return Err("a comma is missing, or is used as a decimal point".to_owned());
            }
        }
        Ok([vec![len], item_shape.unwrap_or_default()].concat())
    }

    fn word(&mut self) -> Result<(), String> {
        let ends = |char: char| char.is_whitespace() || matches!(char, ',' | '[' | ']');
        let (word, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        // `--json` prints NaN and the infinities as strings.
        let word = ["NaN", "Infinity", "-Infinity"]
            .into_iter()
            .find(|special| word.trim_matches('"') == *special)
            .unwrap_or(word);
        match word.trim_start_matches(['+', '-']).as_bytes() {
            [] if word.is_empty() && rest.is_empty() => {
                Err("a `]` is missing; quote a literal that has spaces".to_owned())
            }
            [] if word.is_empty() => Err(format!("a value is missing before {rest:.24?}")),
            [b'0', b'0'..=b'9', ..] => {
                Err(format!("{word:?} has a leading zero; write no separators within a number"))
            }
            _ if sort_of(word).is_none() => Err(format!("{word:?} is not a number")),
            _ => {
                self.words.push(word.to_owned());
                self.rest = rest;
                Ok(())
            }
        }
    }
}

fn boolean(word: &str) -> Option<bool> {
    word.to_ascii_lowercase().parse().ok()
}

fn sort_of(word: &str) -> Option<Sort> {
    let digits = word.strip_prefix(['+', '-']).unwrap_or(word);
    if boolean(word).is_some() {
        return Some(Sort::Bool);
    }
    let is_int = digits.bytes().all(|byte| byte.is_ascii_digit());
    word.parse::<f64>().ok().map(|_| if is_int { Sort::Int } else { Sort::Float })
}

/// The element's bits. The error completes a sentence about `word`.
fn bits(word: &str, dtype: DType) -> Result<u64, String> {
    if dtype == DType::Bool {
        let flag = boolean(word).or(matches!(word, "0" | "1").then(|| word == "1"));
        return flag.map(u64::from).ok_or("is neither true nor false".to_owned());
    }
    let (bits, value) = parse_float(word, dtype).ok_or("is not a number")?;
    if dtype.is_float() {
        let overflows = value.is_infinite() && word.contains(|char: char| char.is_ascii_digit());
        return if overflows { Err("is too large for that".to_owned()) } else { Ok(bits) };
    }
    let width = 8 * dtype.size();
    let min: i128 = if is_signed_int(dtype) { -(1 << (width - 1)) } else { 0 };
    let max = min + (1 << width) - 1;
    let int = match word.parse::<i128>() {
        Ok(int) => int,
        Err(_) if value.fract() != 0.0 => return Err("is not a whole number".to_owned()),
        Err(_) if value.abs() < 2f64.powi(53) || value.abs() > max as f64 => value as i128,
        Err(_) => return Err("is not exact; write all its digits".to_owned()),
    };
    if (min..=max).contains(&int) {
        Ok(int as u64)
    } else {
        Err(format!("is outside {min} to {max}"))
    }
}

/// A list may leave out its brackets, as in `0,1`.
pub fn attribute(name: &str, ty: AttrType, text: &str) -> Result<AttrValue> {
    let misfit = |why| Failure::invalid(format!("the attribute `{name}` takes {ty}, but {why}"));
    let bracketed = text.trim_start().starts_with('[');
    let (dtype, rank) = match ty {
        AttrType::String => return Ok(text.into()),
        AttrType::Strings if bracketed => {
            let list = serde_json::from_str::<Vec<String>>(text);
            let why = |_| misfit(format!("{text:?} is neither a,b nor [\"a\", \"b\"]"));
            return list.map(AttrValue::from).map_err(why);
        }
        AttrType::Strings => {
            return Ok(text.split_terminator(',').map(String::from).collect::<Vec<_>>().into());
        }
        AttrType::Int => (DType::I64, 0),
        AttrType::Ints => (DType::I64, 1),
        AttrType::Float => (DType::F64, 0),
        AttrType::Floats => (DType::F64, 1),
        AttrType::Bool => (DType::Bool, 0),
        AttrType::Bools => (DType::Bool, 1),
        _ => return Err(misfit("the command line cannot give that".to_owned())),
    };
    let literal = Literal::parse(&if bracketed { text.to_owned() } else { format!("[{text}]") });
    let literal = literal.map_err(misfit)?;
    if literal.shape.len() != 1 || (rank == 0 && (bracketed || literal.shape != [1])) {
        return Err(misfit(format!("got {text:?}")));
    }
    let mut bytes = Vec::new();
    for word in &literal.words {
        let bits = bits(word, dtype).map_err(|why| misfit(format!("{word} {why}")))?;
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    AttrValue::decode(ty, &bytes).ok_or_else(|| misfit(format!("got {text:?}")))
}
