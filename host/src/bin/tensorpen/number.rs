//! One element of a tensor of any dtype.

use tensorpen::{DType, Tensor, bf16, f16};

#[derive(Clone, Copy)]
pub enum Number {
    Bool(bool),
    Int(i128),
    Float(Float),
}

/// A value, and the dtype whose precision it has.
#[derive(Clone, Copy)]
pub struct Float {
    pub value: f64,
    dtype: DType,
}

pub fn is_signed_int(dtype: DType) -> bool {
    matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64)
}

/// The element at a row-major index.
pub fn element(tensor: &Tensor, index: usize) -> Number {
    let (dtype, size) = (tensor.dtype(), tensor.dtype().size());
    let mut bytes = [0; 8];
    bytes[..size].copy_from_slice(&tensor.as_bytes()[index * size..][..size]);
    let bits = u64::from_le_bytes(bytes);
    let float = |value| Number::Float(Float { value, dtype });
    match dtype {
        DType::Bool => Number::Bool(bits != 0),
        DType::F16 => float(f16::from_bits(bits as u16).into()),
        DType::BF16 => float(bf16::from_bits(bits as u16).into()),
        DType::F32 => float(f32::from_bits(bits as u32).into()),
        DType::F64 => float(f64::from_bits(bits)),
        _ if is_signed_int(dtype) => {
            let unused = 64 - 8 * size;
            Number::Int((((bits << unused) as i64) >> unused).into())
        }
        _ => Number::Int(bits.into()),
    }
}

/// The bits and the value of the float of this dtype that is nearest to `text`.
pub fn parse_float(text: &str, dtype: DType) -> Option<(u64, f64)> {
    Some(match dtype {
        DType::F16 => {
            let value = f16::from_f64(to_digits(text.parse().ok()?, f16::MANTISSA_DIGITS, -24));
            (value.to_bits().into(), value.into())
        }
        DType::BF16 => {
            let value = bf16::from_f64(to_digits(text.parse().ok()?, bf16::MANTISSA_DIGITS, -133));
            (value.to_bits().into(), value.into())
        }
        DType::F32 => text.parse().map(|value: f32| (value.to_bits().into(), value.into())).ok()?,
        _ => text.parse().map(|value: f64| (value.to_bits(), value)).ok()?,
    })
}

/// Rounds to this many binary digits, none of them below 2 to the `lowest`. The `half` crate
/// would round twice, or drop the low bits first.
fn to_digits(value: f64, digits: u32, lowest: i32) -> f64 {
    let exponent = ((value.to_bits() >> 52) & 0x7ff) as i32 - 1023;
    let step = 2f64.powi((exponent + 1 - digits as i32).max(lowest));
    (value / step).round_ties_even() * step
}

impl Float {
    /// The `f64` with the fewest decimal digits that reads back as this value in its dtype.
    pub fn shortest(self) -> f64 {
        let Self { value, dtype } = self;
        let reads_back = |text: &String| parse_float(text, dtype).is_some_and(|(_, v)| v == value);
        let text = match dtype {
            DType::F64 => None,
            DType::F32 => Some(format!("{:e}", value as f32)),
            _ => (0..5).map(|digits| format!("{value:.digits$e}")).find(reads_back),
        };
        text.and_then(|text| text.parse().ok()).unwrap_or(value)
    }
}
