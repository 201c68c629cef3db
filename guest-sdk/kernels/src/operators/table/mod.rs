//! The one list of operators, in a file for each family. The registry, the SDK's `ops` and the
//! built-in module expand it.

mod elementwise;
mod layers;
mod products;
mod quantized;
mod reductions;
mod shapes;
mod signals;

/// Passes every operator to the macro `$expand`. An entry has, in this order:
///
/// - ONNX's name, and the function in [`operators`](crate::operators) that implements it;
/// - dtype variables, with the trait that bounds each;
/// - inputs: a `tensor`, an `optional` one, a `list` of them, or integers that the function reads
///   at once (`int`, `ints`, `optional_int`, `optional_ints`);
/// - in square brackets, attributes: a `flag`, or `int`, `float`, `string`, `ints`, `floats` or
///   `strings`, each of which can follow `optional_`;
/// - in braces, attributes that the SDK's typed function does not take. It passes the default, or
///   for a `dtype` that of its result. Typed functions are stable, so a new attribute goes here,
///   and a new input or output needs a new function;
/// - outputs: a `tensor`, a `list`, or an `optional` tensor. If one is optional, the function's
///   last parameter says how many the caller wants, and it gives a `Vec` of at least so many;
/// - after `where`, dtype variables that only integer inputs use;
/// - `as by_name`, if the SDK has no typed function for it. A list of dtypes, such as `[i8, u8]`,
///   can then bound a variable.
#[macro_export]
macro_rules! for_each_operator {
    ($expand:ident) => {
        $crate::for_each_operator! {
            $expand [
                elementwise_operators
                reduction_operators
                shape_operators
                product_operators
                layer_operators
                quantized_operators
                signal_operators
            ]
        }
    };
    // Each family adds its entries, and comes back here.
    ($expand:ident [$family:ident $($others:ident)*] $($entries:tt)*) => {
        $crate::$family! { $expand [$($others)*] $($entries)* }
    };
    ($expand:ident [] $($entries:tt)*) => {
        $expand! { $($entries)* }
    };
}
