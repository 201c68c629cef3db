//! The one list of operators. The registry, the SDK's `ops` and the built-in module expand it.

/// Passes every operator to the macro `$expand`. An entry has, in this order:
///
/// - ONNX's name, and the function in [`operators`](crate::operators) that implements it;
/// - dtype variables, with the trait that bounds each;
/// - inputs: a `tensor`, an `optional` one, a `list` of them, or integers that the function reads
///   at once (`int`, `ints`, `optional_ints`);
/// - in square brackets, attributes: `int`, `flag`, `float`, `string`, `optional_int` or
///   `optional_ints`;
/// - in braces, attributes that the SDK's typed function does not take. It passes the default, or
///   for a `dtype` that of its result;
/// - outputs, and a dtype variable that only integer inputs use.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_operator {
    ($expand:ident) => {
        $expand! {
            /// Adds elements.
            Add add<T: Number>(A: tensor T, B: tensor T) -> (C: tensor T);
            /// Subtracts elements.
            Sub sub<T: Number>(A: tensor T, B: tensor T) -> (C: tensor T);
            /// Multiplies elements.
            Mul mul<T: Number>(A: tensor T, B: tensor T) -> (C: tensor T);
            /// Divides elements. Integers are cut toward zero.
            Div div<T: Number>(A: tensor T, B: tensor T) -> (C: tensor T);
            /// The remainder, with the sign of `B`, or of `A` if `fmod` is set.
            Mod modulo<T: Number>(A: tensor T, B: tensor T) [fmod: flag = 0] -> (C: tensor T);
            /// Raises `X` to the power `Y`.
            Pow pow<T: Number, T1: Number>(X: tensor T, Y: tensor T1) -> (Z: tensor T);
            /// The least of the inputs at each place.
            Min min<T: Number>(data_0: list T) -> (min: tensor T);
            /// The greatest of the inputs at each place.
            Max max<T: Number>(data_0: list T) -> (max: tensor T);
            /// The sum of the inputs at each place.
            Sum sum<T: Number>(data_0: list T) -> (sum: tensor T);
            /// The mean of the inputs at each place.
            Mean mean<T: Float>(data_0: list T) -> (mean: tensor T);
            /// Limits each element to a range. If `min` is above `max`, all become `max`.
            Clip clip<T: Number>(input: tensor T, min: optional T, max: optional T)
                -> (output: tensor T);

            /// Whether `A == B`.
            Equal equal<T: Element>(A: tensor T, B: tensor T) -> (C: tensor bool);
            /// Whether `A < B`.
            Less less<T: Number>(A: tensor T, B: tensor T) -> (C: tensor bool);
            /// Whether `A <= B`.
            LessOrEqual less_or_equal<T: Number>(A: tensor T, B: tensor T) -> (C: tensor bool);
            /// Whether `A > B`.
            Greater greater<T: Number>(A: tensor T, B: tensor T) -> (C: tensor bool);
            /// Whether `A >= B`.
            GreaterOrEqual greater_or_equal<T: Number>(A: tensor T, B: tensor T) -> (C: tensor bool);
            /// Whether both are true.
            And and(A: tensor bool, B: tensor bool) -> (C: tensor bool);
            /// Whether either is true.
            Or or(A: tensor bool, B: tensor bool) -> (C: tensor bool);
            /// Whether exactly one is true.
            Xor xor(A: tensor bool, B: tensor bool) -> (C: tensor bool);
            /// Whether each element is false.
            Not not(X: tensor bool) -> (Y: tensor bool);
            /// The bits that are set in both.
            BitwiseAnd bitwise_and<T: Integer>(A: tensor T, B: tensor T) -> (C: tensor T);
            /// The bits that are set in either.
            BitwiseOr bitwise_or<T: Integer>(A: tensor T, B: tensor T) -> (C: tensor T);
            /// The bits that are set in exactly one.
            BitwiseXor bitwise_xor<T: Integer>(A: tensor T, B: tensor T) -> (C: tensor T);
            /// Flips every bit.
            BitwiseNot bitwise_not<T: Integer>(X: tensor T) -> (Y: tensor T);
            /// Shifts `X` by `Y` bits, to the `LEFT` or the `RIGHT`.
            BitShift bit_shift<T: Integer>(X: tensor T, Y: tensor T) [direction: string]
                -> (Z: tensor T);
            /// Whether each element is NaN.
            IsNaN is_nan<T: Float>(X: tensor T) -> (Y: tensor bool);
            /// Whether each element is infinite.
            IsInf is_inf<T: Float>(X: tensor T)
                [detect_negative: flag = 1, detect_positive: flag = 1] -> (Y: tensor bool);
            /// `X` where the condition holds, and `Y` elsewhere.
            Where select<T: Element>(condition: tensor bool, X: tensor T, Y: tensor T)
                -> (output: tensor T);
            /// Converts elements to another dtype.
            Cast cast<T1: Element, T2: Element>(input: tensor T1)
                {to: dtype, saturate: flag = 1, round_mode: string = "up"} -> (output: tensor T2);

            /// The absolute value.
            Abs abs<T: Number>(X: tensor T) -> (Y: tensor T);
            /// The negative.
            Neg neg<T: Signed>(X: tensor T) -> (Y: tensor T);
            /// The sign: -1, 0 or 1.
            Sign sign<T: Number>(input: tensor T) -> (output: tensor T);
            /// Rounds down.
            Floor floor<T: Float>(X: tensor T) -> (Y: tensor T);
            /// Rounds up.
            Ceil ceil<T: Float>(X: tensor T) -> (Y: tensor T);
            /// Rounds to the nearest integer, and ties to the even one.
            Round round<T: Float>(X: tensor T) -> (Y: tensor T);
            /// `1 / x`.
            Reciprocal reciprocal<T: Float>(X: tensor T) -> (Y: tensor T);
            /// The square root.
            Sqrt sqrt<T: Float>(X: tensor T) -> (Y: tensor T);
            /// `e` to the power of each element.
            Exp exp<T: Float>(input: tensor T) -> (output: tensor T);
            /// The natural logarithm.
            Log log<T: Float>(input: tensor T) -> (output: tensor T);
            /// The error function.
            Erf erf<T: Float>(input: tensor T) -> (output: tensor T);
            /// The sine.
            Sin sin<T: Float>(input: tensor T) -> (output: tensor T);
            /// The cosine.
            Cos cos<T: Float>(input: tensor T) -> (output: tensor T);
            /// The tangent.
            Tan tan<T: Float>(input: tensor T) -> (output: tensor T);
            /// The inverse sine.
            Asin asin<T: Float>(input: tensor T) -> (output: tensor T);
            /// The inverse cosine.
            Acos acos<T: Float>(input: tensor T) -> (output: tensor T);
            /// The inverse tangent.
            Atan atan<T: Float>(input: tensor T) -> (output: tensor T);
            /// The hyperbolic sine.
            Sinh sinh<T: Float>(input: tensor T) -> (output: tensor T);
            /// The hyperbolic cosine.
            Cosh cosh<T: Float>(input: tensor T) -> (output: tensor T);
            /// The hyperbolic tangent.
            Tanh tanh<T: Float>(input: tensor T) -> (output: tensor T);
            /// The inverse hyperbolic sine.
            Asinh asinh<T: Float>(input: tensor T) -> (output: tensor T);
            /// The inverse hyperbolic cosine.
            Acosh acosh<T: Float>(input: tensor T) -> (output: tensor T);
            /// The inverse hyperbolic tangent.
            Atanh atanh<T: Float>(input: tensor T) -> (output: tensor T);

            /// `max(x, 0)`.
            Relu relu<T: Signed>(X: tensor T) -> (Y: tensor T);
            /// `alpha * x` below 0, and `x` elsewhere.
            LeakyRelu leaky_relu<T: Float>(X: tensor T) [alpha: float = 0.01] -> (Y: tensor T);
            /// `slope * x` below 0, and `x` elsewhere.
            PRelu prelu<T: Number>(X: tensor T, slope: tensor T) -> (Y: tensor T);
            /// `x` above `alpha`, and 0 elsewhere.
            ThresholdedRelu thresholded_relu<T: Float>(X: tensor T) [alpha: float = 1.0]
                -> (Y: tensor T);
            /// `alpha * (exp(x) - 1)` below 0, and `x` elsewhere.
            Elu elu<T: Float>(X: tensor T) [alpha: float = 1.0] -> (Y: tensor T);
            /// `gamma` times Elu.
            Selu selu<T: Float>(X: tensor T) [alpha: float = 1.6732632, gamma: float = 1.050701]
                -> (Y: tensor T);
            /// `max(x, 0) + min(alpha * (exp(x / alpha) - 1), 0)`.
            Celu celu<T: Float>(X: tensor T) [alpha: float = 1.0] -> (Y: tensor T);
            /// `x` times the normal distribution function, or its `tanh` approximation.
            Gelu gelu<T: Float>(X: tensor T) [approximate: string = "none"] -> (Y: tensor T);
            /// `1 / (1 + exp(-x))`.
            Sigmoid sigmoid<T: Float>(X: tensor T) -> (Y: tensor T);
            /// `alpha * x + beta`, limited to the range from 0 to 1.
            HardSigmoid hard_sigmoid<T: Float>(X: tensor T) [alpha: float = 0.2, beta: float = 0.5]
                -> (Y: tensor T);
            /// `x * sigmoid(alpha * x)`.
            Swish swish<T: Float>(X: tensor T) [alpha: float = 1.0] -> (Y: tensor T);
            /// `x` times `x / 6 + 0.5` limited to the range from 0 to 1.
            HardSwish hard_swish<T: Float>(X: tensor T) -> (Y: tensor T);
            /// `log(1 + exp(x))`.
            Softplus softplus<T: Float>(X: tensor T) -> (Y: tensor T);
            /// `x / (1 + abs(x))`.
            Softsign softsign<T: Float>(input: tensor T) -> (output: tensor T);
            /// `x * tanh(softplus(x))`.
            Mish mish<T: Float>(X: tensor T) -> (Y: tensor T);

            /// The matrix product, as NumPy's `matmul` defines it.
            MatMul matmul<T: Number>(A: tensor T, B: tensor T) -> (Y: tensor T);
            /// `alpha * A * B + beta * C` for matrices, each of which may be transposed first.
            Gemm gemm<T: Number>(A: tensor T, B: tensor T, C: optional T)
                [alpha: float = 1.0, beta: float = 1.0, transA: flag = 0, transB: flag = 0]
                -> (Y: tensor T);
            /// `exp(x)`, scaled so that it sums to 1 along an axis.
            Softmax softmax<T: Float>(input: tensor T) [axis: int = -1] -> (output: tensor T);
            /// The logarithm of Softmax.
            LogSoftmax log_softmax<T: Float>(input: tensor T) [axis: int = -1]
                -> (output: tensor T);
            /// Gives the axes from `axis` on a mean of 0 and a variance of 1, then scales and shifts.
            LayerNormalization layer_normalization<T: Float>
                (X: tensor T, Scale: tensor T, B: optional T)
                [axis: int = -1, epsilon: float = 1e-5] {stash_type: int = 1}
                -> (Y: tensor T, Mean: tensor f32, InvStdDev: tensor f32);

            /// The sum along some axes, or all.
            ReduceSum reduce_sum<T: Number>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The product along some axes, or all.
            ReduceProd reduce_prod<T: Number>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The mean along some axes, or all.
            ReduceMean reduce_mean<T: Number>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The greatest element along some axes, or all.
            ReduceMax reduce_max<T: Element>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The least element along some axes, or all.
            ReduceMin reduce_min<T: Element>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The sum of absolute values along some axes, or all.
            ReduceL1 reduce_l1<T: Number>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The root of the sum of squares along some axes, or all.
            ReduceL2 reduce_l2<T: Number>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The sum of squares along some axes, or all.
            ReduceSumSquare reduce_sum_square<T: Number>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The logarithm of the sum along some axes, or all.
            ReduceLogSum reduce_log_sum<T: Float>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The logarithm of the sum of exponentials along some axes, or all.
            ReduceLogSumExp reduce_log_sum_exp<T: Float>(data: tensor T, axes: optional_ints i64)
                [keepdims: flag = 1, noop_with_empty_axes: flag = 0] -> (reduced: tensor T);
            /// The index of the greatest element along an axis.
            ArgMax arg_max<T: Number>(data: tensor T)
                [axis: int = 0, keepdims: flag = 1, select_last_index: flag = 0]
                -> (reduced: tensor i64);
            /// The index of the least element along an axis.
            ArgMin arg_min<T: Number>(data: tensor T)
                [axis: int = 0, keepdims: flag = 1, select_last_index: flag = 0]
                -> (reduced: tensor i64);
            /// The `K` greatest or least elements along an axis, in order, and their indices.
            TopK top_k<T: Number>(X: tensor T, K: int i64)
                [axis: int = -1, largest: flag = 1] {sorted: flag = 1}
                -> (Values: tensor T, Indices: tensor i64);

            /// The input, unchanged.
            Identity identity<T: Element>(input: tensor T) -> (output: tensor T);
            /// The same elements in another shape. A -1 is inferred, and a 0 copies a size.
            Reshape reshape<T: Element>(data: tensor T, shape: ints i64) [allowzero: flag = 0]
                -> (reshaped: tensor T);
            /// A matrix whose rows are the axes from `axis` on.
            Flatten flatten<T: Element>(input: tensor T) [axis: int = 1] -> (output: tensor T);
            /// Removes some axes of size 1, or all.
            Squeeze squeeze<T: Element>(data: tensor T, axes: optional_ints i64)
                -> (squeezed: tensor T);
            /// Inserts axes of size 1.
            Unsqueeze unsqueeze<T: Element>(data: tensor T, axes: ints i64) -> (expanded: tensor T);
            /// The sizes of a range of axes.
            Shape shape<T: Element>(data: tensor T) [start: int = 0, end: optional_int]
                -> (shape: tensor i64);
            /// The number of elements.
            Size size<T: Element>(data: tensor T) -> (size: tensor i64);
            /// Puts the axes in the order `perm`, or reverses them.
            Transpose transpose<T: Element>(data: tensor T) [perm: optional_ints]
                -> (transposed: tensor T);
            /// Joins tensors along an axis.
            Concat concat<T: Element>(inputs: list T) [axis: int] -> (concat_result: tensor T);
            /// Cuts an axis into parts of the sizes `split`, or into `num_outputs` parts.
            Split split<T: Element>(input: tensor T, split: optional_ints i64)
                [axis: int = 0, num_outputs: optional_int] -> (outputs: list T);
            /// Takes a range, with a step, along some axes.
            Slice slice<T: Element>
                (data: tensor T, starts: ints Tind, ends: ints Tind, axes: optional_ints Tind,
                    steps: optional_ints Tind)
                -> (output: tensor T) where Tind: Index;
            /// Takes the entries of an axis that `indices` names.
            Gather gather<T: Element, Tind: Index>(data: tensor T, indices: tensor Tind)
                [axis: int = 0] -> (output: tensor T);
            /// Broadcasts a tensor with a shape.
            Expand expand<T: Element>(input: tensor T, shape: ints i64) -> (output: tensor T);
            /// Repeats a tensor along each axis.
            Tile tile<T: Element>(input: tensor T, repeats: ints i64) -> (output: tensor T);
        }
    };
}
