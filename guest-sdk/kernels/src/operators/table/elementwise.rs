//! Operators that work on each element alone.

#[doc(hidden)]
#[macro_export]
macro_rules! elementwise_operators {
    ($($earlier:tt)*) => {
        $crate::for_each_operator! {
            $($earlier)*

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
            /// Reads the same bits as another dtype of the same size.
            BitCast bit_cast<T1: Element, T2: Element>(input: tensor T1) [to: int]
                -> (output: tensor T2) as by_name;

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
            /// `exp(x) - 1`, which stays exact near 0.
            Expm1 expm1<T: Float>(input: tensor T) -> (output: tensor T);
            /// `log(1 + x)`, which stays exact near 0.
            Log1p log1p<T: Float>(input: tensor T) -> (output: tensor T);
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
            /// 0 from `-lambd` to `lambd`, and elsewhere `x` moved toward 0 by `bias`.
            Shrink shrink<T: Number>(input: tensor T) [bias: float = 0.0, lambd: float = 0.5]
                -> (output: tensor T) as by_name;
            /// `B` times the Swish of `A`.
            SwiGLU swi_glu<T: Float>(A: tensor T, B: tensor T) [alpha: float = 1.0]
                -> (Y: tensor T) as by_name;
            /// `B` times the Gelu of `A`.
            GeGLU ge_glu<T: Float>(A: tensor T, B: tensor T) [approximate: string = "none"]
                -> (Y: tensor T) as by_name;
        }
    };
}
