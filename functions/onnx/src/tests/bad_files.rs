//! Whatever a file holds, the outcome is a result or an error.

use super::writer::{Graph, field, function, graph, graph_with, header, int};
use super::*;
use crate::external_files;

fn try_load(model: &[u8]) -> Result<crate::Loaded> {
    load(model, &[], true)
}

#[test]
fn all_that_is_unsupported_is_named_at_once() {
    let branch = graph("", "b = Hidden x", "b");
    let lines = "a = my.Strange x; b = If a then_branch=$b else_branch=$b; c = Cast b to=17; \
        d = Relu c shiny=1; y = Add d small";
    let model =
        graph_with("x", lines, "y", &[("b", &branch)]).with_field(5, header("small", 22, &[0]));
    let parts = [
        "my.Strange",
        "Hidden",
        "Cast to float8e4m3fn",
        "Relu with the attribute `shiny`",
        "Add on int4",
    ];
    assert_refused(try_load(&model.model(21)), &parts);
    for opset in [6, 1000] {
        let model = graph("x", "y = Relu x", "y").model(opset);
        assert_refused(try_load(&model), &[&format!("Relu of opset {opset}"), "from 7 to"]);
    }
}

#[test]
fn broken_graphs_are_refused() {
    let cases = [
        ("a = Add x y; y = Neg a", "cycle"),
        ("y = Neg y", "cycle"),
        ("y = Add x ghost", "reads `ghost`"),
        ("a = Neg x", "its output `y`"),
        ("y = Neg x; y = Abs x", "`y` twice"),
        ("y = Neg x x", "2 inputs, of at most 1"),
        ("y z = Neg x", "2 outputs, of at most 1"),
        ("y = If x", "`then_branch`"),
        ("y = Loop x x x body=$body", "must have 3 and 2"),
        ("y = Scan x body=$body num_scan_inputs=2", "num_scan_inputs"),
    ];
    for (lines, part) in cases {
        let model = graph_with("x", lines, "y", &[("body", &graph("", "", "x"))]).model(13);
        assert_refused(try_load(&model), &[part]);
    }
    for (dims, part) in
        [(&[2][..], "0 bytes and not 8"), (&[-1], "impossible"), (&[1 << 30; 3], "too large")]
    {
        let model = graph("", "", "w").with_field(5, header("w", 1, dims)).model(13);
        assert_refused(try_load(&model), &[part]);
    }
}

#[test]
fn nodes_may_come_in_any_order() {
    let model = graph("x", "y = Sub b a; b = Mul a a; a = Neg x", "y").model(13);
    assert_eq!(run(&model, &[floats(&[3.])]), [floats(&[12.])]);
}

#[test]
fn nesting_is_bounded() {
    let leaf = graph("", "", "x");
    let wrap = |inner: Graph, _| {
        let bodies = [("inner", &inner), ("leaf", &leaf)];
        graph_with("", "y = If c then_branch=$inner else_branch=$leaf", "y", &bodies)
    };
    let nested =
        |depth| (0..depth).fold(leaf.clone(), wrap).with("c", scalar(true)).with("x", ints(&[1]));
    assert_eq!(run(&nested(32).model(13), &[]), [ints(&[1])]);
    assert_refused(try_load(&nested(33).model(13)), &["32 deep"]);

    let mut model = graph("x", "y = local.F0 x", "y").model(13);
    let recursive = function("F0", 13, ["x", "y = local.F0 x", "y", ""]);
    assert_refused(try_load(&[model.clone(), recursive].concat()), &["calls itself"]);
    for level in 0..30 {
        let lines = format!("a = local.F{0} x; y = local.F{0} a", level + 1);
        model.extend(function(&format!("F{level}"), 13, ["x", &lines, "y", ""]));
    }
    model.extend(function("F30", 13, ["x", "", "x", ""]));
    assert_refused(try_load(&model), &["functions inlined"]);
}

#[test]
fn external_data_stays_in_its_folder_and_its_file() {
    let model = |entries: &[(&str, &str)]| {
        let entries = entries
            .iter()
            .flat_map(|(key, value)| field(13, [field(1, key), field(2, value)].concat()));
        let weights = [header("w", 2, &[2]), int(14, 1), entries.collect()].concat();
        graph("", "", "w").with_field(5, weights).model(13)
    };
    let with_data = |model: &[u8]| load(model, &[("sub/data", &[1, 2, 3, 4])], true);
    let good = model(&[("location", "sub/data"), ("offset", "1"), ("length", "2")]);
    assert_eq!(external_files(&good).unwrap(), ["sub/data"]);
    let loaded = with_data(&good).unwrap();
    let plan = Plan::decode(&loaded.plan).unwrap();
    let outputs = plan.run(&loaded.weights, Vec::new(), &Serial, &mut |_| unreachable!());
    assert_eq!(outputs.unwrap(), [tensor(&[2], &[2u8, 3])]);
    assert_refused(try_load(&good), &["sub/data", "not given"]);
    for location in ["../x", "a/../../x", "/x", "..\\x", ""] {
        assert_refused(
            external_files(&model(&[("location", location)])),
            &["outside the model's folder"],
        );
    }
    for offset in ["3", "18446744073709551615"] {
        let short = model(&[("location", "sub/data"), ("offset", offset)]);
        assert_refused(with_data(&short), &["only 4 bytes"]);
    }
}

/// A model with most things that loading treats specially, and no size that a changed byte could
/// make large.
fn varied_model() -> Vec<u8> {
    let body = graph("sum row", "next = Add sum row", "next next:1:3");
    let lines = "c = Conv x f pads=[0,0]; n = BatchNormalization c v v v v; r = Clip n min=0.0; \
        m = MatMul r w; a = Add m r; s = local.F a; t = Squeeze s axes=[0]; \
        y z = Scan v t body=$body num_scan_inputs=1";
    let main = graph_with("x:1:n,3,3", lines, "y z", &[("body", &body)]);
    let main =
        main.with("f", counting(&[3, 3, 1])).with("v", counting(&[3])).with("w", counting(&[3, 3]));
    [function("F", 9, ["x", "y = Softmax x axis=@a", "y", "a=1"]), main.model(9)].concat()
}

#[test]
fn every_cut_is_refused() {
    let model = varied_model();
    assert_eq!(run(&model, &[counting(&[1, 3, 3])])[1].shape(), [3, 3]);
    for len in 0..model.len() {
        assert_refused(try_load(&model[..len]), &["damaged"]);
    }
}

#[test]
fn changed_bytes_cause_no_panic() {
    let (model, mut random) = (varied_model(), fastrand::Rng::with_seed(7));
    let mut refused = 0;
    for _ in 0..10_000 {
        let mut spoilt = model.clone();
        for _ in 0..random.usize(1..3) {
            let other = model[random.usize(..model.len())];
            spoilt[random.usize(..model.len())] = if random.bool() { other } else { random.u8(..) };
        }
        refused += usize::from(run_with(&spoilt, true, &[counting(&[1, 3, 3])]).is_err());
    }
    assert!((5_000..10_000).contains(&refused), "{refused}");
}
