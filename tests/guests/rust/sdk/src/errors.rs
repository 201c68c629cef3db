use tensorpen_guest::prelude::*;

#[function]
fn parse(text: &str) -> Result<Tensor<i64>> {
    match text {
        "reject" => reject!("no {text}s here"),
        "fail" => fail!("it went wrong"),
        "panic" => panic!("{} went very wrong", text.len()),
        "shape" => Tensor::from_vec([2, 2], vec![1]),
        "kernel" => {
            Ok(ops::matmul::<f32>(&Tensor::zeros([2, 3])?, &Tensor::zeros([2, 3])?)?.map(|_| 0))
        }
        "memory" => Tensor::zeros([200 << 20]),
        _ => Ok(Tensor::scalar(text.parse()?)),
    }
}

#[function]
fn own_error_type(text: &str) -> Result<(), std::num::ParseFloatError> {
    text.parse::<f32>().map(drop)
}
