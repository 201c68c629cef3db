//! Old definitions, the forms of constants, and the corners that other runtimes got wrong.

use tensorpen_guest::f16;

use super::writer::{field, graph, header, int, tensor_message, varint};
use super::*;

#[test]
fn softmax_follows_the_opset() {
    let x = Tensor::from_iter((0..24).map(|index| index as f32 / 8.0)).reshape([2, 3, 4]).unwrap();
    for (opset, row) in [(11, 12), (13, 4)] {
        let normalise = |row: &[f32]| {
            let sum: f32 = row.iter().map(|x| x.exp()).sum();
            Vec::from_iter(row.iter().map(|x| x.exp() / sum))
        };
        let wanted: Vec<f32> = x.as_slice().chunks(row).flat_map(normalise).collect();
        let given = run(&graph("x", "y = Softmax x", "y").model(opset), &[x.clone().into()]);
        assert_close(&given[0], &tensor(&[2, 3, 4], &wanted));
    }
}

#[test]
fn old_nodes_keep_their_meaning() {
    let cases: [(i64, &str, &[usize], &[f32]); 13] = [
        (7, "y = Clip x max=2.0", &[2, 3], &[0., 1., 2., 2., 2., 2.]),
        (7, "y = Pad x pads=[0,1,0,0] value=9.0", &[2, 4], &[9., 0., 1., 2., 9., 3., 4., 5.]),
        (9, "y = Slice x starts=[1] ends=[1000] axes=[1]", &[2, 2], &[1., 2., 4., 5.]),
        (11, "_ y = Split x axis=1 split=[1,2]", &[2, 2], &[1., 2., 4., 5.]),
        (13, "y _ _ = Split x axis=1", &[2, 1], &[0., 3.]),
        (9, "y i = TopK x k=1", &[2, 1], &[2., 5.]),
        (11, "y = ReduceSum x axes=[0] keepdims=0", &[3], &[3., 5., 7.]),
        (17, "y = ReduceMean x axes=[-1]", &[2, 1], &[1., 4.]),
        (
            11,
            "u = Unsqueeze x axes=[0,3]; y = Squeeze u axes=[0]",
            &[2, 3, 1],
            &[0., 1., 2., 3., 4., 5.],
        ),
        (11, "y = Hardmax x axis=0", &[2, 3], &[0., 0., 0., 0., 0., 1.]),
        (7, "y _ = Dropout x ratio=0.9", &[2, 3], &[0., 1., 2., 3., 4., 5.]),
        (7, "y = Upsample x scales=[1.0,1.5]", &[2, 4], &[0., 0., 1., 2., 3., 3., 4., 5.]),
        (
            10,
            "s = Constant value_floats=[1.5,0.7]; y = Resize x s",
            &[3, 2],
            &[0., 2., 0., 2., 3., 5.],
        ),
    ];
    for (opset, lines, shape, wanted) in cases {
        let given = run(&graph("x", lines, "y").model(opset), &[counting(&[2, 3])]);
        assert_eq!(given, [tensor(shape, wanted)], "{lines}");
    }
    let clip = graph("x", "y = Clip x min=1.0", "y").model(7);
    assert_eq!(run(&clip, &[tensor(&[2], &[0f64, 3.])]), [tensor(&[2], &[1f64, 3.])]);
}

#[test]
fn inputs_are_left_out_by_name_or_by_size() {
    for line in ["y = Resize x _ _ sizes", "y = Resize x none none sizes"] {
        let model = graph("x", line, "y").with("none", floats(&[])).with("sizes", ints(&[4]));
        assert_eq!(run(&model.model(13), &[floats(&[1., 2.])]), [floats(&[1., 1., 2., 2.])]);
    }
    let model = graph("x", "y = Clip x _ max", "y").with("max", scalar(1f32)).model(13);
    assert_eq!(run(&model, &[floats(&[-5., 5.])]), [floats(&[-5., 1.])]);
}

#[test]
fn zero_is_a_size() {
    let lines = "r = Reshape x shape allowzero=1; c = Concat r r axis=1; m = ReduceMax x axes=[1]";
    let model = graph("x:1:n,4", lines, "c m").with("shape", ints(&[0, 2, 2])).model(14);
    assert_eq!(run(&model, &[counting(&[0, 4])]), [counting(&[0, 4, 2]), counting(&[0, 1])]);
}

#[test]
fn slices_keep_64_bits() {
    let lines = "a = Slice x one most; b = Slice x back least _ back";
    let model = graph("x", lines, "a b").with("one", ints(&[1])).with("back", ints(&[-1]));
    let model = model.with("most", ints(&[i64::MAX])).with("least", ints(&[i64::MIN])).model(13);
    assert_eq!(run(&model, &[counting(&[3])]), [floats(&[1., 2.]), floats(&[2., 1., 0.])]);
}

#[test]
fn initializers_are_not_inputs() {
    let model = graph("w x", "y = Add x w", "y").with("w", floats(&[1.])).model(7);
    let inputs = load(&model, &[], true).unwrap().description.inputs;
    assert_eq!(Vec::from_iter(inputs.iter().map(|input| &input.name)), ["x"]);
    assert_eq!(run(&model, &[floats(&[2.])]), [floats(&[3.])]);
    assert_refused(run_with(&model, true, &[floats(&[2.]), floats(&[2.])]), &["takes 1 inputs"]);
}

#[test]
fn symbols_are_bound_in_each_call() {
    let model = graph("a:1:a+b,2,? b:1:a+b,2,?", "y = Add a b", "y").model(13);
    let loaded = load(&model, &[], true).unwrap();
    let plan = Plan::decode(&loaded.plan).unwrap();
    let call = |inputs| plan.run(&loaded.weights, inputs, &Serial, &mut |_| unreachable!());
    for batch in [1, 3, 1] {
        let outputs = call(vec![counting(&[batch, 2, 5]), counting(&[batch, 2, 1])]).unwrap();
        assert_eq!(outputs[0].shape(), [batch, 2, 5]);
    }
    let a = || counting(&[1, 2, 1]);
    assert_refused(call(vec![a(), counting(&[3, 2, 1])]), &["`a+b` is 1", "`a`", "3 in `b`"]);
    assert_refused(call(vec![a(), counting(&[1, 1, 1])]), &["axis 1 of the input `b`"]);
    assert_refused(call(vec![a(), ints(&[1])]), &["`b` must be of f32, not i64"]);
    assert_refused(call(vec![a()]), &["`b` is missing"]);
}

#[test]
fn constants_come_in_every_form() {
    let sparse = |name, indices: AnyTensor| {
        let values = field(1, tensor_message(name, &floats(&[7., 8.])));
        [values, field(2, tensor_message("", &indices)), int(3, 2), int(3, 2)].concat()
    };
    let lines =
        "i = Constant value_int=3; f = Constant value_floats=[0.5]; z = ConstantOfShape two";
    let model = graph("", lines, "i f z flat pairs bytes half singles two two")
        .with_field(15, sparse("flat", ints(&[1, 2])))
        .with_field(15, sparse("pairs", tensor(&[2, 2], &[0i64, 0, 1, 1])))
        .with_field(5, [header("bytes", 3, &[2]), int(5, -2), int(5, 5)].concat())
        .with_field(5, [header("half", 10, &[]), field(5, varint(0x3c00))].concat())
        .with_field(5, [header("singles", 1, &[1]), field(4, 2f32.to_le_bytes())].concat())
        .with_field(5, [header("two", 7, &[1]), int(7, 2)].concat());
    let wanted = [
        scalar(3i64),
        floats(&[0.5]),
        floats(&[0., 0.]),
        tensor(&[2, 2], &[0f32, 7., 8., 0.]),
        tensor(&[2, 2], &[7f32, 0., 0., 8.]),
        tensor(&[2], &[-2i8, 5]),
        scalar(f16::ONE),
        floats(&[2.]),
        ints(&[2]),
        ints(&[2]),
    ];
    assert_eq!(run(&model.model(13), &[]), wanted);
    let outside = graph("", "", "s").with_field(15, sparse("s", ints(&[1, 4]))).model(13);
    assert_refused(run_with(&outside, true, &[]), &["sparse tensor `s`"]);
}
