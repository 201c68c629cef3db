//! The typed operators of the SDK. Their signatures come from a table, and this must still compile.
#![allow(dead_code, non_snake_case, clippy::too_many_arguments, clippy::type_complexity)]

use tensorpen_guest::ops::{self, Float, Index, Integer, Number, Operand, Signed};
use tensorpen_guest::{Element, Result, Tensor};

fn abs<T: Number>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::abs(X) }
fn acos<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::acos(input) }
fn acosh<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::acosh(input) }
fn add<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<T>> { ops::add(A, B) }
fn and(A: impl Operand<bool>, B: impl Operand<bool>) -> Result<Tensor<bool>> { ops::and(A, B) }
fn arg_max<T: Number>(data: impl Operand<T>, axis: i64, keepdims: bool, select_last_index: bool) -> Result<Tensor<i64>> { ops::arg_max(data, axis, keepdims, select_last_index) }
fn arg_min<T: Number>(data: impl Operand<T>, axis: i64, keepdims: bool, select_last_index: bool) -> Result<Tensor<i64>> { ops::arg_min(data, axis, keepdims, select_last_index) }
fn asin<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::asin(input) }
fn asinh<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::asinh(input) }
fn atan<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::atan(input) }
fn atanh<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::atanh(input) }
fn bit_shift<T: Integer>(X: impl Operand<T>, Y: impl Operand<T>, direction: &str) -> Result<Tensor<T>> { ops::bit_shift(X, Y, direction) }
fn bitwise_and<T: Integer>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<T>> { ops::bitwise_and(A, B) }
fn bitwise_not<T: Integer>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::bitwise_not(X) }
fn bitwise_or<T: Integer>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<T>> { ops::bitwise_or(A, B) }
fn bitwise_xor<T: Integer>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<T>> { ops::bitwise_xor(A, B) }
fn cast<T1: Element, T2: Element>(input: impl Operand<T1>) -> Result<Tensor<T2>> { ops::cast(input) }
fn ceil<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::ceil(X) }
fn celu<T: Float>(X: impl Operand<T>, alpha: f32) -> Result<Tensor<T>> { ops::celu(X, alpha) }
fn clip<T: Number>(input: impl Operand<T>, min: Option<&Tensor<T>>, max: Option<&Tensor<T>>) -> Result<Tensor<T>> { ops::clip(input, min, max) }
fn compress<T: Element>(input: impl Operand<T>, condition: impl Operand<bool>, axis: Option<i64>) -> Result<Tensor<T>> { ops::compress(input, condition, axis) }
fn concat<T: Element>(inputs: impl IntoIterator<Item = impl Operand<T>>, axis: i64) -> Result<Tensor<T>> { ops::concat(inputs, axis) }
fn cos<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::cos(input) }
fn cosh<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::cosh(input) }
fn cum_prod<T: Number>(x: impl Operand<T>, axis: i64, exclusive: bool, reverse: bool) -> Result<Tensor<T>> { ops::cum_prod(x, axis, exclusive, reverse) }
fn cum_sum<T: Number>(x: impl Operand<T>, axis: i64, exclusive: bool, reverse: bool) -> Result<Tensor<T>> { ops::cum_sum(x, axis, exclusive, reverse) }
fn det<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::det(X) }
fn div<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<T>> { ops::div(A, B) }
fn elu<T: Float>(X: impl Operand<T>, alpha: f32) -> Result<Tensor<T>> { ops::elu(X, alpha) }
fn equal<T: Element>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<bool>> { ops::equal(A, B) }
fn erf<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::erf(input) }
fn exp<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::exp(input) }
fn expand<T: Element>(input: impl Operand<T>, shape: &[i64]) -> Result<Tensor<T>> { ops::expand(input, shape) }
fn expm1<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::expm1(input) }
fn flatten<T: Element>(input: impl Operand<T>, axis: i64) -> Result<Tensor<T>> { ops::flatten(input, axis) }
fn floor<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::floor(X) }
fn gather<T: Element, Tind: Index>(data: impl Operand<T>, indices: impl Operand<Tind>, axis: i64) -> Result<Tensor<T>> { ops::gather(data, indices, axis) }
fn gather_elements<T: Element, Tind: Index>(data: impl Operand<T>, indices: impl Operand<Tind>, axis: i64) -> Result<Tensor<T>> { ops::gather_elements(data, indices, axis) }
fn gather_nd<T: Element, Tind: Index>(data: impl Operand<T>, indices: impl Operand<Tind>, batch_dims: i64) -> Result<Tensor<T>> { ops::gather_nd(data, indices, batch_dims) }
fn gelu<T: Float>(X: impl Operand<T>, approximate: &str) -> Result<Tensor<T>> { ops::gelu(X, approximate) }
fn gemm<T: Number>(A: impl Operand<T>, B: impl Operand<T>, C: Option<&Tensor<T>>, alpha: f32, beta: f32, transA: bool, transB: bool) -> Result<Tensor<T>> { ops::gemm(A, B, C, alpha, beta, transA, transB) }
fn greater<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<bool>> { ops::greater(A, B) }
fn greater_or_equal<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<bool>> { ops::greater_or_equal(A, B) }
fn hard_sigmoid<T: Float>(X: impl Operand<T>, alpha: f32, beta: f32) -> Result<Tensor<T>> { ops::hard_sigmoid(X, alpha, beta) }
fn hard_swish<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::hard_swish(X) }
fn identity<T: Element>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::identity(input) }
fn is_inf<T: Float>(X: impl Operand<T>, detect_negative: bool, detect_positive: bool) -> Result<Tensor<bool>> { ops::is_inf(X, detect_negative, detect_positive) }
fn is_nan<T: Float>(X: impl Operand<T>) -> Result<Tensor<bool>> { ops::is_nan(X) }
fn layer_normalization<T: Float>(X: impl Operand<T>, Scale: impl Operand<T>, B: Option<&Tensor<T>>, axis: i64, epsilon: f32) -> Result<(Tensor<T>, Tensor<f32>, Tensor<f32>)> { ops::layer_normalization(X, Scale, B, axis, epsilon) }
fn leaky_relu<T: Float>(X: impl Operand<T>, alpha: f32) -> Result<Tensor<T>> { ops::leaky_relu(X, alpha) }
fn less<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<bool>> { ops::less(A, B) }
fn less_or_equal<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<bool>> { ops::less_or_equal(A, B) }
fn log<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::log(input) }
fn log1p<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::log1p(input) }
fn log_softmax<T: Float>(input: impl Operand<T>, axis: i64) -> Result<Tensor<T>> { ops::log_softmax(input, axis) }
fn matmul<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<T>> { ops::matmul(A, B) }
fn max<T: Number>(data_0: impl IntoIterator<Item = impl Operand<T>>) -> Result<Tensor<T>> { ops::max(data_0) }
fn mean<T: Float>(data_0: impl IntoIterator<Item = impl Operand<T>>) -> Result<Tensor<T>> { ops::mean(data_0) }
fn min<T: Number>(data_0: impl IntoIterator<Item = impl Operand<T>>) -> Result<Tensor<T>> { ops::min(data_0) }
fn mish<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::mish(X) }
fn modulo<T: Number>(A: impl Operand<T>, B: impl Operand<T>, fmod: bool) -> Result<Tensor<T>> { ops::modulo(A, B, fmod) }
fn mul<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<T>> { ops::mul(A, B) }
fn neg<T: Signed>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::neg(X) }
fn non_zero<T: Element>(X: impl Operand<T>) -> Result<Tensor<i64>> { ops::non_zero(X) }
fn not(X: impl Operand<bool>) -> Result<Tensor<bool>> { ops::not(X) }
fn one_hot<T1: Number, T2: Number, T3: Element>(indices: impl Operand<T1>, depth: impl Operand<T2>, values: impl Operand<T3>, axis: i64) -> Result<Tensor<T3>> { ops::one_hot(indices, depth, values, axis) }
fn or(A: impl Operand<bool>, B: impl Operand<bool>) -> Result<Tensor<bool>> { ops::or(A, B) }
fn pad<T: Element>(data: impl Operand<T>, pads: &[i64], constant_value: Option<&Tensor<T>>, axes: Option<&[i64]>, mode: &str) -> Result<Tensor<T>> { ops::pad(data, pads, constant_value, axes, mode) }
fn pow<T: Number, T1: Number>(X: impl Operand<T>, Y: impl Operand<T1>) -> Result<Tensor<T>> { ops::pow(X, Y) }
fn prelu<T: Number>(X: impl Operand<T>, slope: impl Operand<T>) -> Result<Tensor<T>> { ops::prelu(X, slope) }
fn range<T: Signed>(start: impl Operand<T>, limit: impl Operand<T>, delta: impl Operand<T>) -> Result<Tensor<T>> { ops::range(start, limit, delta) }
fn reciprocal<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::reciprocal(X) }
fn reduce_l1<T: Number>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_l1(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_l2<T: Number>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_l2(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_log_sum<T: Float>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_log_sum(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_log_sum_exp<T: Float>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_log_sum_exp(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_max<T: Element>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_max(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_mean<T: Number>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_mean(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_min<T: Element>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_min(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_prod<T: Number>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_prod(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_sum<T: Number>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_sum(data, axes, keepdims, noop_with_empty_axes) }
fn reduce_sum_square<T: Number>(data: impl Operand<T>, axes: Option<&[i64]>, keepdims: bool, noop_with_empty_axes: bool) -> Result<Tensor<T>> { ops::reduce_sum_square(data, axes, keepdims, noop_with_empty_axes) }
fn relu<T: Signed>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::relu(X) }
fn reshape<T: Element>(data: impl Operand<T>, shape: &[i64], allowzero: bool) -> Result<Tensor<T>> { ops::reshape(data, shape, allowzero) }
fn round<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::round(X) }
fn scatter_elements<T: Element, Tind: Index>(data: impl Operand<T>, indices: impl Operand<Tind>, updates: impl Operand<T>, axis: i64, reduction: &str) -> Result<Tensor<T>> { ops::scatter_elements(data, indices, updates, axis, reduction) }
fn scatter_nd<T: Element, Tind: Index>(data: impl Operand<T>, indices: impl Operand<Tind>, updates: impl Operand<T>, reduction: &str) -> Result<Tensor<T>> { ops::scatter_nd(data, indices, updates, reduction) }
fn select<T: Element>(condition: impl Operand<bool>, X: impl Operand<T>, Y: impl Operand<T>) -> Result<Tensor<T>> { ops::select(condition, X, Y) }
fn selu<T: Float>(X: impl Operand<T>, alpha: f32, gamma: f32) -> Result<Tensor<T>> { ops::selu(X, alpha, gamma) }
fn shape<T: Element>(data: impl Operand<T>, start: i64, end: Option<i64>) -> Result<Tensor<i64>> { ops::shape(data, start, end) }
fn sigmoid<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::sigmoid(X) }
fn sign<T: Number>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::sign(input) }
fn sin<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::sin(input) }
fn sinh<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::sinh(input) }
fn size<T: Element>(data: impl Operand<T>) -> Result<Tensor<i64>> { ops::size(data) }
fn slice<T: Element>(data: impl Operand<T>, starts: &[i64], ends: &[i64], axes: Option<&[i64]>, steps: Option<&[i64]>) -> Result<Tensor<T>> { ops::slice(data, starts, ends, axes, steps) }
fn softmax<T: Float>(input: impl Operand<T>, axis: i64) -> Result<Tensor<T>> { ops::softmax(input, axis) }
fn softplus<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::softplus(X) }
fn softsign<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::softsign(input) }
fn split<T: Element>(input: impl Operand<T>, split: Option<&[i64]>, axis: i64, num_outputs: Option<i64>) -> Result<Vec<Tensor<T>>> { ops::split(input, split, axis, num_outputs) }
fn sqrt<T: Float>(X: impl Operand<T>) -> Result<Tensor<T>> { ops::sqrt(X) }
fn squeeze<T: Element>(data: impl Operand<T>, axes: Option<&[i64]>) -> Result<Tensor<T>> { ops::squeeze(data, axes) }
fn sub<T: Number>(A: impl Operand<T>, B: impl Operand<T>) -> Result<Tensor<T>> { ops::sub(A, B) }
fn sum<T: Number>(data_0: impl IntoIterator<Item = impl Operand<T>>) -> Result<Tensor<T>> { ops::sum(data_0) }
fn swish<T: Float>(X: impl Operand<T>, alpha: f32) -> Result<Tensor<T>> { ops::swish(X, alpha) }
fn tan<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::tan(input) }
fn tanh<T: Float>(input: impl Operand<T>) -> Result<Tensor<T>> { ops::tanh(input) }
fn thresholded_relu<T: Float>(X: impl Operand<T>, alpha: f32) -> Result<Tensor<T>> { ops::thresholded_relu(X, alpha) }
fn tile<T: Element>(input: impl Operand<T>, repeats: &[i64]) -> Result<Tensor<T>> { ops::tile(input, repeats) }
fn top_k<T: Number>(X: impl Operand<T>, K: i64, axis: i64, largest: bool) -> Result<(Tensor<T>, Tensor<i64>)> { ops::top_k(X, K, axis, largest) }
fn transpose<T: Element>(data: impl Operand<T>, perm: Option<&[i64]>) -> Result<Tensor<T>> { ops::transpose(data, perm) }
fn trilu<T: Element>(input: impl Operand<T>, k: Option<i64>, upper: bool) -> Result<Tensor<T>> { ops::trilu(input, k, upper) }
fn unique<T: Element>(X: impl Operand<T>, axis: Option<i64>, sorted: bool) -> Result<(Tensor<T>, Tensor<i64>, Tensor<i64>, Tensor<i64>)> { ops::unique(X, axis, sorted) }
fn unsqueeze<T: Element>(data: impl Operand<T>, axes: &[i64]) -> Result<Tensor<T>> { ops::unsqueeze(data, axes) }
fn xor(A: impl Operand<bool>, B: impl Operand<bool>) -> Result<Tensor<bool>> { ops::xor(A, B) }
