//! Tensors as NumPy's `print` shows them.

use tensorpen::{DType, Tensor};

use crate::number::{Float, Number, element};

/// A tensor with more elements is summarised.
const THRESHOLD: usize = 1000;
/// The items that a summary shows at each end of each dimension.
const EDGE: usize = 3;
/// A summary of many dimensions is still long. Past this it is left out.
const MOST_SHOWN: usize = 100_000;
const LINE_WIDTH: usize = 75;
/// The most digits after the point.
const PRECISION: usize = 8;

pub fn is_summarised(tensor: &Tensor) -> bool {
    tensor.shape().iter().product::<usize>() > THRESHOLD
}

pub fn format(tensor: &Tensor) -> String {
    if tensor.as_bytes().is_empty() {
        return "[]".to_owned();
    }
    // The indices shown along each dimension. `None` is the gap.
    let shown = |&size: &usize| -> Vec<Option<usize>> {
        if is_summarised(tensor) && size > 2 * EDGE {
            (0..EDGE).map(Some).chain([None]).chain((size - EDGE..size).map(Some)).collect()
        } else {
            (0..size).map(Some).collect()
        }
    };
    let axes: Vec<_> = tensor.shape().iter().map(shown).collect();
    if axes.iter().map(Vec::len).product::<usize>() > MOST_SHOWN {
        return "[...]".to_owned();
    }
    let mut offsets = vec![0];
    for (axis, &size) in axes.iter().zip(tensor.shape()) {
        let within = |offset: usize| axis.iter().flatten().map(move |index| offset * size + index);
        offsets = offsets.into_iter().flat_map(within).collect();
    }
    let numbers: Vec<Number> = offsets.into_iter().map(|index| element(tensor, index)).collect();
    let words = words(&numbers, tensor.dtype());
    if axes.is_empty() {
        return words[0].trim().to_owned();
    }
    let mut text = String::new();
    lay_out(&axes, 0, &mut words.iter().map(String::as_str), &mut text);
    text
}

fn lay_out<'a>(
    axes: &[Vec<Option<usize>>],
    depth: usize,
    words: &mut impl Iterator<Item = &'a str>,
    text: &mut String,
) {
    let (indent, inner_axes) = (depth + 1, axes.len() - depth - 1);
    let mut column = indent;
    text.push('[');
    for (position, index) in axes[depth].iter().enumerate() {
        if inner_axes > 0 {
            if position > 0 {
                *text += &("\n".repeat(inner_axes) + &" ".repeat(indent));
            }
            match index {
                Some(_) => lay_out(axes, depth + 1, words, text),
                None => *text += "...",
            }
            continue;
        }
        let word = index.and_then(|_| words.next()).unwrap_or("...");
        // The closing brackets need room too.
        if position > 0 && column + 1 + word.len() + axes.len() > LINE_WIDTH {
            text.truncate(text.trim_end().len());
            *text += &format!("\n{:indent$}", "");
            column = indent;
        } else if position > 0 {
            text.push(' ');
            column += 1;
        }
        *text += word;
        column += word.len();
    }
    text.push(']');
}

/// The numbers at one width, with their points in one column.
fn words(numbers: &[Number], dtype: DType) -> Vec<String> {
    let finite = |number: &Number| match number {
        Number::Float(float) if float.value.is_finite() => Some(*float),
        _ => None,
    };
    let style = Style::of(&numbers.iter().filter_map(finite).collect::<Vec<_>>(), dtype);
    let word = |number: &Number| match *number {
        Number::Bool(true) => " True".to_owned(),
        Number::Bool(false) => "False".to_owned(),
        Number::Int(int) => int.to_string(),
        Number::Float(float) if float.value.is_finite() => style.word(float),
        Number::Float(float) => float.value.to_string().to_lowercase(),
    };
    let words: Vec<String> = numbers.iter().map(word).collect();
    let width = words.iter().map(String::len).max().unwrap_or(0);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

/// How the finite floats of one tensor are written.
struct Style {
    fraction_digits: usize,
    /// `None` for positional notation.
    exponent_digits: Option<usize>,
}

impl Style {
    fn of(floats: &[Float], dtype: DType) -> Self {
        let sizes = || floats.iter().map(|float| float.shortest().abs()).filter(|&size| size > 0.0);
        let (min, max) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
        let too_large = match dtype {
            DType::F64 => 1e8,
            DType::F32 => 1e6,
            _ => 1e3,
        };
        let scientific = max >= too_large || min < 1e-4 || max / min > 1e3;
        let parts: Vec<_> = floats.iter().map(|&float| split(float, scientific)).collect();
        let exponents = parts.iter().map(|(_, _, exponent)| exponent.abs().to_string().len());
        Self {
            fraction_digits: parts.iter().map(|(_, part, _)| part.len()).max().unwrap_or(0),
            exponent_digits: scientific.then(|| exponents.fold(2, usize::max)),
        }
    }

    fn word(&self, float: Float) -> String {
        let digits = self.fraction_digits;
        let (whole, fraction, exponent) = split(float, self.exponent_digits.is_some());
        let Some(exponent_digits) = self.exponent_digits else {
            return format!("{whole}.{fraction:<digits$}");
        };
        // A short number is filled up with its further digits, not with zeros.
        let (whole, fraction, exponent) = if fraction.len() < digits {
            parts(&format!("{:.digits$e}", float.value))
        } else {
            (whole, fraction, exponent)
        };
        format!("{whole}.{fraction:0<digits$}e{exponent:+0width$}", width = exponent_digits + 1)
    }
}

/// The whole part, the fraction and the exponent, in as few digits as tell the number apart.
fn split(float: Float, scientific: bool) -> (String, String, i32) {
    let (short, exact) = (float.shortest(), float.value);
    match parts(&if scientific { format!("{short:e}") } else { format!("{short}") }) {
        (_, fraction, _) if fraction.len() > PRECISION && scientific => {
            parts(&format!("{exact:.PRECISION$e}"))
        }
        (_, fraction, _) if fraction.len() > PRECISION => parts(&format!("{exact:.PRECISION$}")),
        parts => parts,
    }
}

fn parts(text: &str) -> (String, String, i32) {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    (whole.to_owned(), fraction.trim_end_matches('0').to_owned(), exponent.parse().unwrap_or(0))
}
