//! Operators that combine or rank the elements along axes.

#[doc(hidden)]
#[macro_export]
macro_rules! reduction_operators {
    ($($earlier:tt)*) => {
        $crate::for_each_operator! {
            $($earlier)*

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
            /// 1 at the first greatest element along an axis, and 0 elsewhere.
            Hardmax hardmax<T: Float>(input: tensor T) [axis: int = -1]
                -> (output: tensor T) as by_name;
            /// The running sum along an axis.
            CumSum cum_sum<T: Number>(x: tensor T, axis: int T2)
                [exclusive: flag = 0, reverse: flag = 0] -> (y: tensor T) where T2: Index;
            /// The running product along an axis.
            CumProd cum_prod<T: Number>(x: tensor T, axis: int T2)
                [exclusive: flag = 0, reverse: flag = 0] -> (y: tensor T) where T2: Index;
            /// The logarithm of the running sum of exponentials along an axis.
            LogCumSumExp log_cum_sum_exp<T: Float>(X: tensor T) [axis: int = 0]
                -> (Y: tensor T) as by_name;
            /// The determinant of each matrix in the last two axes.
            Det det<T: Float>(X: tensor T) -> (Y: tensor T);
            /// The coordinates of the elements that are not 0, with a row for each axis.
            NonZero non_zero<T: Element>(X: tensor T) -> (Y: tensor i64);
            /// The distinct elements or entries of an axis, and where and how often they occur.
            Unique unique<T: Element>(X: tensor T) [axis: optional_int, sorted: flag = 1]
                -> (Y: tensor T, indices: optional i64, inverse_indices: optional i64,
                    counts: optional i64);
            /// Counts or weighs the n-grams of a pool in each row of tokens.
            TfIdfVectorizer tf_idf_vectorizer<T: Index>(X: tensor T)
                [max_gram_length: int, max_skip_count: int, min_gram_length: int, mode: string,
                    ngram_counts: ints, ngram_indexes: ints, pool_int64s: optional_ints,
                    pool_strings: optional_strings, weights: optional_floats]
                -> (Y: tensor f32) as by_name;
        }
    };
}
