//! Products, convolutions, and the normalisations that follow them in a model.

#[doc(hidden)]
#[macro_export]
macro_rules! product_operators {
    ($($earlier:tt)*) => {
        $crate::for_each_operator! {
            $($earlier)*

            /// The matrix product, as NumPy's `matmul` defines it.
            MatMul matmul<T: Number>(A: tensor T, B: tensor T) -> (Y: tensor T);
            /// `alpha * A * B + beta * C` for a matrix `B`. Either factor may be transposed first.
            Gemm gemm<T: Number>(A: tensor T, B: tensor T, C: optional T)
                [alpha: float = 1.0, beta: float = 1.0, transA: flag = 0, transB: flag = 0]
                -> (Y: tensor T);
            /// Slides filters over `[batch, channels, ...]`, and sums the products in each window.
            Conv conv<T: Float>(X: tensor T, W: tensor T, B: optional T)
                [auto_pad: string = "NOTSET", dilations: optional_ints, group: int = 1,
                    kernel_shape: optional_ints, pads: optional_ints, strides: optional_ints]
                -> (Y: tensor T) as by_name;
            /// The transpose of Conv: each element adds its multiple of the filters to a window.
            ConvTranspose conv_transpose<T: Float>(X: tensor T, W: tensor T, B: optional T)
                [auto_pad: string = "NOTSET", dilations: optional_ints, group: int = 1,
                    kernel_shape: optional_ints, output_padding: optional_ints,
                    output_shape: optional_ints, pads: optional_ints, strides: optional_ints]
                -> (Y: tensor T) as by_name;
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
        }
    };
}
