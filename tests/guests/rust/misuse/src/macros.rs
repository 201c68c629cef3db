use tensorpen_guest::prelude::*;

type X = Tensor<f32>;

#[function(shape = "[n]")]
//~ shape => unknown option `shape`
fn unknown_option() {}

#[function(name = "a", name = "b")]
//~ name => given twice
fn repeated_option() {}

#[function(name = "a b")]
//~ "a b" => only letters, digits
fn bad_name() {}

#[function(shapes = 3)]
//~ 3 => expected a string
fn not_a_string() {}

#[function(shapes = "[n], [n]")]
//~ "[n], [n]" => 2 of the function's parameters, but there are 1
fn too_many_shapes(_x: Tensor<f32>, #[attr] _k: i64) {}

#[function(shapes = "[n] -> [n]")]
//~ "[n] -> [n]" => 1 of the function's results, but there are 0
fn shape_of_nothing(_x: Tensor<f32>) {}

#[function(shapes = "[n + 1]")]
//~ "[n + 1]" => is not a dimension
fn bad_dimension(_x: Tensor<f32>) {}

#[function(shapes = "[..., ...]")]
//~ "[..., ...]" => more than one `...`
fn two_runs(_x: Tensor<f32>) {}

#[function(shapes = "[n, 2]")]
//~ "[n, 2]" => `_x` is bytes or text
fn square_text(_x: &str) {}

#[function(dtypes = "float")]
//~ "float" => `float` is not a dtype
fn unknown_dtype(_x: AnyTensor) {}

#[function(dtypes = "f64")]
//~ "f64" => the type of `_x` settles its dtype
fn clashing_dtype(_x: Tensor<f32>) {}

#[function(dtypes = "T", T = [f32, usize])]
//~ usize => `usize` is not a dtype
fn unknown_listed_dtype(_x: AnyTensor) {}

#[function(U = [f32])]
//~ U => no parameter or result has the dtype `U`
fn unused_list(_x: AnyTensor) {}

#[function(results = "a, b")]
//~ "a, b" => names 2 results, of 0
fn too_many_names() {}

#[function(result_devices = "CPU:0")]
//~ "CPU:0" => places 1 results, of 0
fn too_many_devices() {}

#[function(result_devices = "worker 1")]
//~ "worker 1" => is not a device name
fn bad_device(x: AnyTensor) -> AnyTensor {
    x
}

#[function(callees = "f, f")]
//~ "f, f" => listed twice
fn repeated_callee() {}

#[function(callees = "_x")]
//~ "_x" => both named `_x`
fn clashing_callee(_x: AnyTensor) {}

#[function]
fn unmarked_attribute(_k: i64) {}
//~ i64 => mark a parameter `#[attr]`

#[function]
fn alias(_x: X) {}
//~ X => without an alias

#[function]
fn bad_element(_x: Tensor<char>) {}
//~ char => `char` is not a dtype

#[function]
fn optional_list(_x: Option<Vec<AnyTensor>>) {}
//~ Vec<AnyTensor> => expected `Tensor<T>`

#[function]
fn borrowed_items(_x: Vec<&str>) {}
//~ &str => a list owns its items

#[function]
fn nameless(_: AnyTensor) {}
//~ _ => needs a plain one

#[function]
fn tensor_attribute(#[attr] _x: AnyTensor) {}
//~ AnyTensor => an attribute is an integer

#[function]
fn mistyped_default(#[attr(default = 1.5)] _k: i64) {}
//~ 1.5 => expected an integer literal

#[function]
fn default_out_of_range(#[attr(default = [1, 256])] _k: Vec<u8>) {}
//~ 256 => from 0 to 255

#[function]
fn default_and_option(#[attr(default = 1)] _k: Option<i64>) {}
//~ 1 => always has a value

#[function]
fn misspelt_default(#[attr(value = 1)] _k: i64) {}
//~ value => expected `#[attr]` or

#[function]
fn optional_result() -> Result<Option<AnyTensor>> {
    //~ Option<AnyTensor> => cannot be optional
    Ok(None)
}

#[function]
fn early_list() -> (Vec<String>, String) {
    //~ Vec<String> => only the last result
    Default::default()
}

#[function]
fn variable_result(x: Variable<f32>) -> Variable<f32> {
    //~ Variable<f32> => a result cannot be a variable
    x
}

#[function]
fn unchosen<T: Element>() {}
//~ T => no parameter has the dtype `T`

#[function]
fn constant<const N: usize>() {}
//~ const N: usize => only dtypes can be generic

#[function]
async fn asynchronous() {}
//~ async => cannot be `async`

#[init]
fn stateless() {}
//~ stateless => returns the state

#[init]
fn init_with_variable(_x: Variable<f32>) -> u8 {
    //~ Variable<f32> => cannot take a variable
    0
}

#[function(init = stateless)]
fn state_by_value(_state: u8) {}
//~ u8 => the first parameter borrows the state
