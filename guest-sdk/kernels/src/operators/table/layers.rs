//! Pooling, normalisations, attention, recurrent layers and losses.

#[doc(hidden)]
#[macro_export]
macro_rules! layer_operators {
    ($($earlier:tt)*) => {
        $crate::for_each_operator! {
            $($earlier)*

            /// The greatest element of each window, and its place.
            MaxPool max_pool<T: [i8, u8, f16, bf16, f32, f64]>(X: tensor T)
                [auto_pad: string = "NOTSET", ceil_mode: flag = 0, dilations: optional_ints,
                    kernel_shape: ints, pads: optional_ints, storage_order: flag = 0,
                    strides: optional_ints]
                -> (Y: tensor T, Indices: optional i64) as by_name;
            /// The mean of each window.
            AveragePool average_pool<T: Float>(X: tensor T)
                [auto_pad: string = "NOTSET", ceil_mode: flag = 0, count_include_pad: flag = 0,
                    dilations: optional_ints, kernel_shape: ints, pads: optional_ints,
                    strides: optional_ints]
                -> (Y: tensor T) as by_name;
            /// The `p`-norm of each window.
            LpPool lp_pool<T: Float>(X: tensor T)
                [auto_pad: string = "NOTSET", ceil_mode: flag = 0, dilations: optional_ints,
                    kernel_shape: ints, p: int = 2, pads: optional_ints, strides: optional_ints]
                -> (Y: tensor T) as by_name;
            /// The greatest element of each channel.
            GlobalMaxPool global_max_pool<T: Float>(X: tensor T) -> (Y: tensor T) as by_name;
            /// The mean of each channel.
            GlobalAveragePool global_average_pool<T: Float>(X: tensor T) -> (Y: tensor T) as by_name;
            /// The `p`-norm of each channel.
            GlobalLpPool global_lp_pool<T: Float>(X: tensor T) [p: int = 2]
                -> (Y: tensor T) as by_name;
            /// Puts maxima back at their places, among zeros.
            MaxUnpool max_unpool<T1: Float>
                (X: tensor T1, I: tensor i64, output_shape: optional_ints i64)
                [kernel_shape: ints, pads: optional_ints, strides: optional_ints]
                -> (output: tensor T1) as by_name;

            /// Normalises each channel by the statistics given or, in training, by the batch's.
            BatchNormalization batch_normalization<T: Float, T1: Float, T2: Float>
                (X: tensor T, scale: tensor T1, B: tensor T1, input_mean: tensor T2,
                    input_var: tensor T2)
                [epsilon: float = 1e-5, momentum: float = 0.9, training_mode: flag = 0]
                -> (Y: tensor T, running_mean: optional T2, running_var: optional T2) as by_name;
            /// Normalises each channel of each sample.
            InstanceNormalization instance_normalization<T: Float>
                (input: tensor T, scale: tensor T, B: tensor T) [epsilon: float = 1e-5]
                -> (output: tensor T) as by_name;
            /// Normalises each group of channels of each sample.
            GroupNormalization group_normalization<T: Float>
                (X: tensor T, scale: tensor T, bias: tensor T)
                [epsilon: float = 1e-5, num_groups: int, stash_type: int = 1]
                -> (Y: tensor T) as by_name;
            /// Divides by the root of the mean square over the axes from `axis` on, and scales.
            RMSNormalization rms_normalization<T: Float, V: Float>(X: tensor T, scale: tensor V)
                [axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1]
                -> (Y: tensor V) as by_name;
            /// Divides by the 1-norm or the 2-norm along an axis.
            LpNormalization lp_normalization<T: Float>(input: tensor T) [axis: int = -1, p: int = 2]
                -> (output: tensor T) as by_name;
            /// Takes away the mean over some axes, and divides by the deviation.
            MeanVarianceNormalization mean_variance_normalization<T: Float>(X: tensor T)
                [axes: ints = [0, 2, 3], epsilon: float = 1e-9] -> (Y: tensor T) as by_name;
            /// Divides by a power of the squares in the neighbouring channels.
            LRN lrn<T: Float>(X: tensor T)
                [alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0, size: int]
                -> (Y: tensor T) as by_name;

            /// Scaled dot-product attention, with masks, shared heads and a cache.
            Attention attention<T1: Float, T2: Float, U: Element>
                (Q: tensor T1, K: tensor T1, V: tensor T2, attn_mask: optional U,
                    past_key: optional T1, past_value: optional T2, nonpad_kv_seqlen: optional i64)
                [is_causal: flag = 0, kv_num_heads: optional_int, left_window_size: int = -1,
                    q_num_heads: optional_int, qk_matmul_output_mode: int = 0,
                    right_window_size: int = -1, scale: optional_float, softcap: float = 0.0,
                    softmax_precision: optional_int]
                -> (Y: tensor T1, present_key: optional T1, present_value: optional T2,
                    qk_matmul_output: optional T1) as by_name;
            /// Attention through a state that each token updates.
            LinearAttention linear_attention<T: [f16, bf16, f32], S: [f16, bf16, f32]>
                (query: tensor T, key: tensor T, value: tensor T, past_state: optional S,
                    decay: optional T, beta: optional T)
                [chunk_size: int = 64, kv_num_heads: int, q_num_heads: int, scale: float = 0.0,
                    update_rule: string = "gated_delta", v_num_heads: int = 0]
                -> (output: tensor T, present_state: tensor S, states: optional S) as by_name;
            /// Turns pairs of elements in each head by the angles of the token's position.
            RotaryEmbedding rotary_embedding<T: Float>
                (X: tensor T, cos_cache: tensor T, sin_cache: tensor T, position_ids: optional i64)
                [interleaved: flag = 0, num_heads: optional_int, rotary_embedding_dim: int = 0]
                -> (Y: tensor T) as by_name;
            /// Convolves each channel with its own past, and gives the state to go on from.
            CausalConvWithState causal_conv_with_state<T: Float>
                (input: tensor T, weight: tensor T, bias: optional T, past_state: optional T)
                [activation: string = "none", dilation: int = 1]
                -> (output: tensor T, present_state: tensor T) as by_name;
            /// Multiplies each row by the matrices that it chooses.
            GroupedMatMul grouped_matmul<T: Float, Tind: Index>
                (input: tensor T, weights: tensor T, group_indices: tensor Tind, bias: optional T)
                [transB: flag = 0] -> (output: tensor T) as by_name;
            /// Sums products of elements, as an equation such as `ij,jk->ik` says.
            Einsum einsum<T: Number>(Inputs: list T) [equation: string]
                -> (Output: tensor T) as by_name;

            /// A plain recurrent layer.
            RNN rnn<T: Float>
                (X: tensor T, W: tensor T, R: tensor T, B: optional T, sequence_lens: optional i32,
                    initial_h: optional T)
                [activation_alpha: optional_floats, activation_beta: optional_floats,
                    activations: strings = ["Tanh", "Tanh"], clip: optional_float,
                    direction: string = "forward", hidden_size: optional_int, layout: flag = 0]
                -> (Y: optional T, Y_h: optional T) as by_name;
            /// A layer of gated recurrent units.
            GRU gru<T: Float>
                (X: tensor T, W: tensor T, R: tensor T, B: optional T, sequence_lens: optional i32,
                    initial_h: optional T)
                [activation_alpha: optional_floats, activation_beta: optional_floats,
                    activations: optional_strings, clip: optional_float,
                    direction: string = "forward", hidden_size: optional_int, layout: flag = 0,
                    linear_before_reset: flag = 0]
                -> (Y: optional T, Y_h: optional T) as by_name;
            /// A layer of long short-term memory.
            LSTM lstm<T: Float>
                (X: tensor T, W: tensor T, R: tensor T, B: optional T, sequence_lens: optional i32,
                    initial_h: optional T, initial_c: optional T, P: optional T)
                [activation_alpha: optional_floats, activation_beta: optional_floats,
                    activations: optional_strings, clip: optional_float,
                    direction: string = "forward", hidden_size: optional_int,
                    input_forget: flag = 0, layout: flag = 0]
                -> (Y: optional T, Y_h: optional T, Y_c: optional T) as by_name;

            /// The negative of the log-probability of each target class.
            NegativeLogLikelihoodLoss negative_log_likelihood_loss<T: Float, Tind: Index>
                (input: tensor T, target: tensor Tind, weight: optional T)
                [ignore_index: optional_int, reduction: string = "mean"]
                -> (loss: tensor T) as by_name;
            /// The cross-entropy of the scores' softmax and the labels.
            SoftmaxCrossEntropyLoss softmax_cross_entropy_loss<T: Float, Tind: Index>
                (scores: tensor T, labels: tensor Tind, weights: optional T)
                [ignore_index: optional_int, reduction: string = "mean"]
                -> (output: tensor T, log_prob: optional T) as by_name;
        }
    };
}
