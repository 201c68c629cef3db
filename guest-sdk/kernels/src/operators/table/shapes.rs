//! Operators that read shapes, and move elements by their indices.

#[doc(hidden)]
#[macro_export]
macro_rules! shape_operators {
    ($($earlier:tt)*) => {
        $crate::for_each_operator! {
            $($earlier)*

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
            /// Adds entries at the ends of axes: a `constant`, or by `edge`, `reflect` or `wrap`.
            Pad pad<T: Element>
                (data: tensor T, pads: ints i64, constant_value: optional T,
                    axes: optional_ints Tind)
                [mode: string = "constant"] -> (output: tensor T) where Tind: Index;
            /// Cuts axes, or pads them with 0, evenly at both ends.
            CenterCropPad center_crop_pad<T: Element>(input_data: tensor T, shape: ints Tind)
                [axes: optional_ints] -> (output_data: tensor T) where Tind: Index as by_name;
            /// Moves channels into square blocks of the plane.
            DepthToSpace depth_to_space<T: Element>(input: tensor T)
                [blocksize: int, mode: string = "DCR"] -> (output: tensor T) as by_name;
            /// Moves square blocks of the plane into channels.
            SpaceToDepth space_to_depth<T: Element>(input: tensor T)
                [blocksize: int, mode: string = "DCR"] -> (output: tensor T) as by_name;
            /// Reverses the first steps of each sequence in a batch.
            ReverseSequence reverse_sequence<T: Element>(input: tensor T, sequence_lens: tensor i64)
                [batch_axis: int = 1, time_axis: int = 0] -> (Y: tensor T) as by_name;

            /// Takes one element for each index, which replaces its coordinate along an axis.
            GatherElements gather_elements<T: Element, Tind: Index>
                (data: tensor T, indices: tensor Tind) [axis: int = 0] -> (output: tensor T);
            /// Takes the element or slice that each tuple in the last axis of `indices` names.
            GatherND gather_nd<T: Element, Tind: Index>(data: tensor T, indices: tensor Tind)
                [batch_dims: int = 0] -> (output: tensor T);
            /// Takes the elements, or the entries of an axis, where the condition holds.
            Compress compress<T: Element>(input: tensor T, condition: tensor bool)
                [axis: optional_int] -> (output: tensor T);
            /// Writes or combines updates where GatherElements would read.
            ScatterElements scatter_elements<T: Element, Tind: Index>
                (data: tensor T, indices: tensor Tind, updates: tensor T)
                [axis: int = 0, reduction: string = "none"] -> (output: tensor T);
            /// Writes or combines updates where GatherND would read.
            ScatterND scatter_nd<T: Element, Tind: Index>
                (data: tensor T, indices: tensor Tind, updates: tensor T)
                [reduction: string = "none"] -> (output: tensor T);
            /// Writes new entries into a cache, from an index for each item of the batch.
            TensorScatter tensor_scatter<T: Element>
                (past_cache: tensor T, update: tensor T, write_indices: optional_ints i64)
                [axis: int = -2, mode: string = "linear"] -> (present_cache: tensor T) as by_name;

            /// The numbers from `start` up to `limit`, without that, in steps of `delta`.
            Range range<T: Signed>(start: tensor T, limit: tensor T, delta: tensor T)
                {stash_type: int = 1} -> (output: tensor T);
            /// A new axis that has the second of `values` at each index, and the first elsewhere.
            OneHot one_hot<T1: Number, T2: Number, T3: Element>
                (indices: tensor T1, depth: tensor T2, values: tensor T3) [axis: int = -1]
                -> (output: tensor T3);
            /// A matrix of the input's shape, with 1 on the diagonal `k` and 0 elsewhere.
            EyeLike eye_like<T1: Element, T2: Element>(input: tensor T1)
                [dtype: optional_int, k: int = 0] -> (output: tensor T2) as by_name;
            /// Keeps the upper or lower triangle from the diagonal `k`, and sets the rest to 0.
            Trilu trilu<T: Element>(input: tensor T, k: optional_int i64) [upper: flag = 1]
                -> (output: tensor T);
            /// Packs codes of a few bits into words along an axis.
            Pack pack<TStorage: [u8, u32]>(X: tensor u8)
                [axis: int = -1, bits: optional_int, group_size: optional_int,
                    output_type: int = 2, radix: optional_int]
                -> (Y: tensor TStorage) as by_name;
            /// Undoes Pack.
            Unpack unpack<TStorage: [u8, u32]>(X: tensor TStorage, count: int i64)
                [axis: int = -1, bits: optional_int, group_size: optional_int, radix: optional_int]
                -> (Y: tensor u8) as by_name;
        }
    };
}
