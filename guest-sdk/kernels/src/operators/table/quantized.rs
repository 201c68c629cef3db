//! The operators of quantised models.

#[doc(hidden)]
#[macro_export]
macro_rules! quantized_operators {
    ($($earlier:tt)*) => {
        $crate::for_each_operator! {
            $($earlier)*

            /// Divides by a scale, rounds, adds a zero point and saturates.
            QuantizeLinear quantize_linear
                <T1: [i32, f16, bf16, f32], T2: [i32, f16, bf16, f32], T3: [i8, i16, u8, u16]>
                (x: tensor T1, y_scale: tensor T2, y_zero_point: optional T3)
                [axis: int = 1, block_size: int = 0, output_dtype: int = 0, precision: int = 0,
                    saturate: flag = 1]
                -> (y: tensor T3) as by_name;
            /// Takes away a zero point, and multiplies by a scale.
            DequantizeLinear dequantize_linear
                <T1: [i8, i16, i32, u8, u16], T2: [f16, bf16, f32], T3: [f16, bf16, f32]>
                (x: tensor T1, x_scale: tensor T2, x_zero_point: optional T1)
                [axis: int = 1, block_size: int = 0, output_dtype: int = 0]
                -> (y: tensor T3) as by_name;
            /// Quantises with the scale and the zero point that fit the elements.
            DynamicQuantizeLinear dynamic_quantize_linear(x: tensor f32)
                -> (y: tensor u8, y_scale: tensor f32, y_zero_point: tensor u8) as by_name;
            /// The matrix product of bytes, less their zero points.
            MatMulInteger matmul_integer<T1: [i8, u8], T2: [i8, u8]>
                (A: tensor T1, B: tensor T2, a_zero_point: optional T1, b_zero_point: optional T2)
                -> (Y: tensor i32) as by_name;
            /// The convolution of bytes, less their zero points.
            ConvInteger conv_integer<T1: [i8, u8], T2: [i8, u8]>
                (x: tensor T1, w: tensor T2, x_zero_point: optional T1, w_zero_point: optional T2)
                [auto_pad: string = "NOTSET", dilations: optional_ints, group: int = 1,
                    kernel_shape: optional_ints, pads: optional_ints, strides: optional_ints]
                -> (y: tensor i32) as by_name;
            /// The matrix product of quantised tensors, quantised.
            QLinearMatMul qlinear_matmul
                <TS: [f16, bf16, f32], T1: [i8, u8], T2: [i8, u8], T3: [i8, u8]>
                (a: tensor T1, a_scale: tensor TS, a_zero_point: tensor T1, b: tensor T2,
                    b_scale: tensor TS, b_zero_point: tensor T2, y_scale: tensor TS,
                    y_zero_point: tensor T3)
                -> (y: tensor T3) as by_name;
            /// The convolution of quantised tensors, quantised.
            QLinearConv qlinear_conv<T1: [i8, u8], T2: [i8, u8], T3: [i8, u8]>
                (x: tensor T1, x_scale: tensor f32, x_zero_point: tensor T1, w: tensor T2,
                    w_scale: tensor f32, w_zero_point: tensor T2, y_scale: tensor f32,
                    y_zero_point: tensor T3, B: optional i32)
                [auto_pad: string = "NOTSET", dilations: optional_ints, group: int = 1,
                    kernel_shape: optional_ints, pads: optional_ints, strides: optional_ints]
                -> (y: tensor T3) as by_name;
        }
    };
}
