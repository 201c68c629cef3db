use std::ops::Add;

use tensorpen_guest::prelude::*;

/// Gives back what it gets.
///
///   Indented, with "quotes".
#[function(shapes = "[...] -> [...]", dtypes = "T -> T")]
fn same(x: AnyTensor) -> AnyTensor {
    x
}

#[function(T = [i8, f16, f64], shapes = "[batch..., 2] -> [batch...]")]
fn add_pairs<T: Element + Add<Output = T>>(x: &Tensor<T>) -> Result<Tensor<T>> {
    let sums = x.as_slice().chunks(2).map(|pair| pair[0] + pair[1]).collect();
    Tensor::from_vec(&x.shape()[..x.shape().len() - 1], sums)
}

#[function(B = [u8, bf16])]
fn dtype_names<A, B>(a: Tensor<A>, b: Option<Tensor<B>>, more: Vec<HostTensor<B>>) -> String
where
    A: Element,
    B: Element,
{
    format!("{} {} {} {} {}", A::DTYPE, B::DTYPE, a.len(), b.is_some(), more.len())
}

#[function(shapes = "[_], [_] -> [], [_]", results = "count, reversed")]
fn reverse_list(
    first: Option<&Tensor<i32>>,
    rest: &[Tensor<i32>],
) -> (Tensor<u64>, Vec<Tensor<i32>>) {
    let all: Vec<_> = first.into_iter().chain(rest).rev().cloned().collect();
    (Tensor::scalar(all.len() as u64), all)
}

#[function]
fn strings(text: &str, owned: String, bytes: &[u8], tail: Option<Vec<u8>>) -> (String, Vec<u8>) {
    (text.to_uppercase() + &owned, [bytes, &tail.unwrap_or_default()].concat())
}

#[function]
fn words(text: Option<&str>) -> Vec<String> {
    text.unwrap_or("nothing given").split(' ').map(str::to_owned).collect()
}

#[function]
fn defaults(
    #[attr(default = i64::MIN)] int: i64,
    #[attr(default = f32::NEG_INFINITY)] float: f32,
    #[attr(default = false)] flag: bool,
    #[attr(default = "")] string: &str,
    #[attr(default = [1, -2])] ints: Vec<i8>,
    #[attr(default = [0.5, 2])] floats: &[f64],
    #[attr(default = [true])] flags: Vec<bool>,
    #[attr(default = ["é", ""])] strings: &[String],
) -> String {
    format!("{int} {float} {flag} {string:?} {ints:?} {floats:?} {flags:?} {strings:?}")
}

#[function]
fn optionals(
    #[attr] r#type: u8,
    #[attr] axes: Option<&[usize]>,
    #[attr] mode: Option<String>,
) -> String {
    format!("{type} {axes:?} {mode:?}")
}

#[function(name = "Nothing")]
fn nothing() {}

macro_rules! operator {
    ($name:ident($input:ident: $ty:ty) for $($dtype:ident)*, $default:expr) => {
        #[doc = concat!("The operator ", stringify!($name), ".")]
        #[function(dtypes = "T -> i64", T = [$($dtype),*], results = Y)]
        fn $name($input: $ty, #[attr(default = $default)] axis: i64) -> Result<AnyTensor> {
            println!("from a macro");
            Ok(Tensor::scalar($input.len() as i64 + axis).into())
        }
    };
}

operator!(Size(X: AnyTensor) for f32 bool, -1);
