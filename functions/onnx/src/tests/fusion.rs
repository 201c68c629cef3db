//! Each rewrite happens where it should and nowhere else, and gives what the plain graph gives.

use super::writer::{Graph, graph};
use super::*;
use crate::graph::Op;

fn random(shape: &[usize]) -> AnyTensor {
    let mut random =
        fastrand::Rng::with_seed(shape.iter().fold(1, |seed, &size| seed * 31 + size as u64));
    tensor(
        shape,
        &Vec::from_iter((0..shape.iter().product()).map(|_: usize| random.f32() * 2.0 - 1.0)),
    )
}

/// Declares each word that is a number with a point as a scalar of that name.
fn with_numbers(inputs: &str, lines: &str, outputs: &str) -> Graph {
    let words: std::collections::BTreeSet<_> =
        lines.split([' ', ';']).filter(|word| word.contains('.')).collect();
    let numbers = words.into_iter().filter_map(|word| Some((word, word.parse::<f32>().ok()?)));
    numbers.fold(graph(inputs, lines, outputs), |graph, (name, number)| {
        graph.with(name, scalar(number))
    })
}

fn operators(model: &[u8]) -> String {
    let plan = Plan::decode(&load(model, &[], true).unwrap().plan).unwrap();
    let name = |node: &crate::graph::Node| match node.op {
        Op::Kernel(operator) => operator.name().to_owned(),
        Op::Own(own) => format!("{own:?}"),
        Op::Custom(_) => unreachable!(),
    };
    Vec::from_iter(plan.graph.nodes.iter().map(name)).join(" ")
}

/// Checks the operators that are left, and the results on inputs of these shapes.
#[track_caller]
fn check(model: &[u8], left: &str, calls: &[&[&[usize]]]) {
    assert_eq!(operators(model), left);
    for shapes in calls {
        run(model, &Vec::from_iter(shapes.iter().map(|shape| random(shape))));
    }
}

#[test]
fn products_take_bias_residual_and_activation() {
    let model = |lines: &str, outputs| {
        let graph =
            with_numbers("x r", lines, outputs).with("w", random(&[5, 9])).with("b", random(&[9]));
        graph.with("wt", random(&[9, 5])).with("row", random(&[1, 1, 9])).model(24)
    };
    let calls: &[&[&[usize]]] = &[
        &[&[2, 3, 5], &[2, 3, 9]],
        &[&[5], &[9]],
        &[&[0, 5], &[0, 9]],
        &[&[3, 5], &[2, 3, 9]],
        &[&[3, 5], &[1, 3, 9]],
        &[&[9, 5], &[9, 1]],
    ];
    for activation in [
        "Relu s",
        "Clip s -0.5 0.5",
        "Clip s _ 0.5",
        "LeakyRelu s alpha=0.3",
        "Gelu s",
        "Gelu s approximate=tanh",
        "Sigmoid s",
        "Swish s",
        "HardSwish s",
        "Tanh s",
    ] {
        let lines = format!("p = MatMul x w; a = Add b p; s = Add r a; y = {activation}");
        check(&model(&lines, "y"), "Linear", calls);
        let extremes = floats(&[f32::NAN, f32::INFINITY, f32::MIN, 1e4, -1e4, 90., -90., 1e-9, 0.]);
        run(&model(&lines, "y"), &[random(&[5]), extremes]);
    }
    for (lines, outputs, left) in [
        ("p = MatMul x w; y = Relu p", "y p", "Linear Relu"),
        ("p = MatMul x w; y = Add p p", "y", "Linear Add"),
        ("p = MatMul x w; a = Relu p; y = Add a b", "y", "Linear Add"),
        ("p = MatMul x w; a = Add p r; y = Add a b", "y", "Linear Add"),
        ("p = MatMul x w; y = Add p row", "y", "Linear"),
        ("p = MatMul x w; y = Clip p 0.5 -0.5", "y", "Linear Clip"),
        ("t = Transpose wt; p = MatMul x t; q = MatMul x w; y = Add p q", "y", "Linear Linear"),
    ] {
        check(&model(lines, outputs), left, calls);
    }
    let matrices: &[&[&[usize]]] = &[&[&[5, 5], &[9]]];
    check(&model("y = Gemm x wt b transB=1", "y"), "Linear", matrices);
    for line in [
        "y = Gemm x w b alpha=2.0",
        "y = Gemm x w b beta=2.0",
        "y = Gemm x w transA=1",
        "y = Gemm x w r",
    ] {
        check(&model(line, "y"), "Gemm", matrices);
    }
    let wrong = run_with(&model("y = MatMul x w", "y"), true, &[random(&[2, 4]), random(&[1])]);
    assert_refused(wrong, &["the MatMul node", "4", "5"]);
}

#[test]
fn convolutions_take_normalisation_too() {
    let model = |lines: &str, outputs| {
        let graph =
            graph("x r", lines, outputs).with("w", random(&[3, 2, 3, 3])).with("b", random(&[3]));
        let graph = graph.with("v", floats(&[0.5, 2., 1.])).with("m", floats(&[0.1, -0.2, 0.3]));
        graph.with("channels", random(&[3, 1, 1])).model(9)
    };
    let calls: &[&[&[usize]]] = &[&[&[2, 2, 5, 5], &[2, 3, 3, 3]], &[&[1, 2, 5, 5], &[3]]];
    for (lines, outputs, left) in [
        (
            "c = Conv x w b; n = BatchNormalization c b m m v; s = Add n r; y = Relu s",
            "y",
            "Convolution",
        ),
        (
            "c = Conv x w; n = BatchNormalization c v b m v epsilon=0.1; y = Clip n min=0.0 max=0.7",
            "y",
            "Convolution",
        ),
        (
            "c = Conv x w strides=[2,2] pads=[1,1,1,1]; a = Add c channels; y = Add a r",
            "y",
            "Convolution",
        ),
        ("c = Conv x w; y = Add c b", "y", "Convolution"),
        ("c = Conv x w; y = BatchNormalization c b m m v", "y c", "Convolution BatchNormalization"),
        (
            "c = Conv x w; s = Add c r; y = BatchNormalization s b m m v",
            "y",
            "Convolution BatchNormalization",
        ),
    ] {
        check(&model(lines, outputs), left, calls);
    }
}

#[test]
fn spelt_out_functions_become_operators() {
    let erf = "d = Div x 1.4142135; e = Erf d; g = Add e 1.0";
    let tanh = "k = Mul c 0.044715; s = Add x k; d = Mul 0.7978846 s; t = Tanh d; g = Add 1.0 t";
    let powers = "m = ReduceMax x axes=[0]; d = Sub x m; e = Exp d; s = ReduceSum e";
    for (lines, left) in [
        (format!("{erf}; m = Mul x g; y = Mul m 0.5"), "Gelu"),
        (format!("{erf}; h = Mul 0.5 x; y = Mul h g"), "Gelu"),
        (format!("{erf}; m = Mul x g; y = Mul m 0.6"), "Div Erf Add Mul Mul"),
        (format!("{erf}; m = Mul d g; y = Mul m 0.5"), "Div Erf Add Mul Mul"),
        (format!("c = Pow x 3.0; {tanh}; h = Mul x 0.5; y = Mul h g"), "Gelu"),
        (format!("q = Mul x x; c = Mul q x; {tanh}; h = Mul g 0.5; y = Mul x h"), "Gelu"),
        (
            format!("c = Pow x 2.0; {tanh}; h = Mul x 0.5; y = Mul h g"),
            "Pow Mul Add Mul Tanh Add Mul Mul",
        ),
        ("s = Sigmoid x; y = Mul s x".into(), "Swish"),
        ("s = HardSigmoid x alpha=0.16666667; y = Mul x s".into(), "HardSwish"),
        ("s = HardSigmoid x; y = Mul x s".into(), "HardSigmoid Mul"),
        (format!("{powers} axes=[0]; y = Div e s"), "Softmax"),
        (format!("{powers} axes=[0]; l = Log s; y = Sub d l"), "LogSoftmax"),
        (format!("{powers} axes=[1]; y = Div e s"), "ReduceMax Sub Exp ReduceSum Div"),
    ] {
        check(&with_numbers("x", &lines, "y").model(12), left, &[&[&[4, 7]]]);
    }
}

#[test]
fn layer_normalisation_is_fused_along_the_last_axis() {
    let model = |first: i64, second: i64, outputs| {
        let lines = format!(
            "m = ReduceMean x axes=[{first}]; c = Sub x m; p = Pow c 2.0; v = ReduceMean p axes=[{second}]; \
             e = Add v 0.001; s = Sqrt e; n = Div c s; g = Mul n scale; y = Add g bias"
        );
        with_numbers("x", &lines, outputs)
            .with("scale", random(&[4]))
            .with("bias", counting(&[4]))
            .model(11)
    };
    let calls: &[&[&[usize]]] = &[&[&[4, 4]], &[&[2, 4, 4]], &[&[3, 1]], &[&[0, 4]]];
    check(&model(-1, -1, "y"), "LayerNorm", calls);
    check(&model(1, 1, "y x"), "LayerNorm", calls);
    for model in [model(-1, 0, "y"), model(-1, -1, "y c")] {
        check(&model, "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add", &calls[..2]);
    }
}

#[test]
fn attention_is_fused_and_falls_back() {
    let model = |inputs, middle: &str, outputs| {
        let lines = format!(
            "qt = Transpose q perm=[0,2,1,3]; vt = Transpose v perm=[0,2,1,3]; {middle}; \
             c = MatMul w vt; y = Transpose c perm=[0,2,1,3]"
        );
        with_numbers(inputs, &lines, outputs).model(11)
    };
    let scores = "kt = Transpose k perm=[0,2,3,1]; p = MatMul qt kt; s = Div p 2.5; a = Add mask s";
    let (q, k, v): (&[usize], &[usize], &[usize]) = (&[2, 5, 3, 4], &[2, 7, 3, 4], &[2, 7, 3, 6]);
    let calls: &[&[&[usize]]] = &[
        &[q, k, v, &[2, 1, 1, 7]],
        &[q, k, v, &[5, 7]],
        &[q, k, v, &[]],
        &[q, &[1, 7, 1, 4], &[2, 7, 1, 6], &[7]],
        &[&[2, 1, 3, 4], k, v, &[5, 7]],
        &[&[2, 0, 3, 4], k, v, &[7]],
    ];
    let masked = |axis: i64, outputs| {
        model("q k v mask", &format!("{scores}; w = Softmax a axis={axis}"), outputs)
    };
    check(&masked(3, "y"), "Attention", calls);
    let plain = "Transpose Transpose Transpose MatMul Div Add Flattened MatMul Transpose";
    check(&masked(2, "y"), plain, &calls[..1]);
    check(&masked(3, "y w"), plain, &calls[..1]);
    for mask in [[0., 0., 0., f32::NEG_INFINITY, 0., 0., 0.], [f32::MIN; 7], [f32::NEG_INFINITY; 7]]
    {
        run(&masked(3, "y"), &[random(q), random(k), random(v), floats(&mask)]);
    }
    let twice = "kh = Transpose k perm=[0,2,1,3]; kt = Transpose kh perm=[0,1,3,2]; qs = Mul qt 0.7; \
        ks = Mul kt 0.7; p = MatMul qs ks; w = Softmax p axis=-1";
    check(&model("q k v", twice, "y"), "Attention", &[&[q, k, v]]);
}

#[test]
fn folding_is_bounded() {
    let model = |size| {
        let lines = "z = ConstantOfShape shape; o = Add z 1.0; y = Mul x o";
        with_numbers("x", lines, "y").with("shape", ints(&[size])).model(13)
    };
    check(&model(8), "Mul", &[&[&[8]]]);
    assert_eq!(operators(&model(1 << 30)), "Expand Add Mul");

    let lines: String =
        (0..40).map(|step| format!("v{} = Concat v{step} v{step} axis=0;", step + 1)).collect();
    let doubling = graph("", &lines, "v40").with("v0", floats(&[1.])).model(13);
    let weights = load(&doubling, &[], true).unwrap().weights;
    assert!(size_of_val(&*weights) <= 16 << 20);
}

#[test]
fn shared_weights_are_stored_once() {
    let model = graph("x", "a = MatMul x w; y = MatMul a w", "y").with("w", random(&[64, 64]));
    let model = model.with("unused", random(&[100])).model(13);
    let weights = load(&model, &[], true).unwrap().weights;
    assert_eq!(size_of_val(&*weights), 64 * 64 * 4);
}
