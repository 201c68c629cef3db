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
        }
    };
}
