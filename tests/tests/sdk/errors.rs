use tensorpen::{DType, ErrorKind, Tensor};

use crate::sdk;
use crate::support::{Finish, scalar, text};

#[test]
fn errors_have_their_kind_and_keep_the_instance() {
    let sdk = sdk();
    let parse = |input| sdk.call("parse").arg(text(input));
    parse("reject").fails(ErrorKind::Rejected, "no rejects here");
    parse("fail").fails(ErrorKind::Failed, "it went wrong");
    parse("1x").fails(ErrorKind::Failed, "invalid digit found in string");
    parse("shape").fails(ErrorKind::Rejected, "[2, 2] takes 4 elements, but there are 1");
    parse("kernel").fails(ErrorKind::Rejected, "[2, 3]");
    sdk.call("own_error_type").arg(text("")).fails(ErrorKind::Failed, "from empty string");
    let outputs = parse("-12").run().unwrap();
    assert!(outputs.record().usage.warm);
    assert_eq!(outputs.into_one().unwrap().fetch().unwrap(), scalar(-12i64));
}

#[test]
fn a_panic_gives_its_text_and_location() {
    let sdk = sdk();
    let error = sdk.call("parse").arg(text("panic")).fails(ErrorKind::Panic, "5 went very wrong");
    assert!(error.message().contains("sdk/src/errors.rs:8:20"), "{error}");
    assert_eq!(sdk.call("parse").arg(text("1")).one(), scalar(1i64));
}

#[test]
fn what_does_not_fit_is_named() {
    let sdk = sdk();
    let call = sdk.call("parse").arg(text("memory")).memory(64 << 20);
    call.fails(ErrorKind::LimitExceeded, "no memory left for a tensor of 1677721600 bytes");
    for shape in [[1, 1 << 31], [0, 1 << 32]] {
        let huge = Tensor::zeros(DType::U8, &shape).unwrap();
        let error = sdk.call("same").arg(huge).fails(ErrorKind::Rejected, "`x`: a tensor of u8");
        assert!(error.message().contains("`HostTensor`"), "{error}");
    }
}
