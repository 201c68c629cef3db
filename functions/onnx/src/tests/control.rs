//! Subgraphs, functions, sequences and custom operators.

use tensorpen_guest::{Error, ErrorKind};

use super::writer::{function, graph, graph_with};
use super::*;

#[test]
fn only_the_chosen_branch_runs() {
    let good = graph("", "a = Neg n", "a n");
    let bad = graph("", "b = Reshape w shape", "b x").with("shape", ints(&[5]));
    let lines = "y z = If c then_branch=$good else_branch=$bad; n = Neg x";
    let model = graph_with("c x", lines, "y z x", &[("good", &good), ("bad", &bad)]);
    let model = model.with("w", floats(&[1.])).model(13);
    let x = floats(&[2.]);
    assert_eq!(run(&model, &[scalar(true), x.clone()]), [x.clone(), floats(&[-2.]), x.clone()]);
    let failure = run_with(&model, true, &[scalar(false), x]);
    assert_refused(failure, &["the Reshape node that makes `b`: cannot reshape"]);
}

#[test]
fn a_loop_ends_by_count_or_by_condition() {
    let lines = "next = Add sum step; more = Less next bound";
    let body = graph("i go sum", lines, "more next sum:1:1");
    let lines = "step = Neg x; last all = Loop count start step body=$body";
    let model = graph_with("count start x bound", lines, "last all", &[("body", &body)]).model(13);
    let call = |count: i64, start: bool| {
        run(&model, &[scalar(count), scalar(start), floats(&[-2.]), scalar(7f32)])
    };
    assert_eq!(call(2, true), [floats(&[6.]), tensor(&[2, 1], &[2f32, 4.])]);
    assert_eq!(call(i64::MAX, true), [floats(&[8.]), tensor(&[3, 1], &[2f32, 4., 6.])]);
    assert_eq!(call(5, false), [floats(&[2.]), counting(&[0, 1])]);
}

#[test]
fn a_scan_takes_axes_and_directions() {
    let body = graph("sum column", "next = Add sum column", "next next:1:2");
    let lines = "last all = Scan zero x body=$body num_scan_inputs=1 scan_input_axes=[-1] \
        scan_input_directions=[1] scan_output_axes=[1] scan_output_directions=[1]";
    let model = graph_with("x", lines, "last all", &[("body", &body)]);
    let model = model.with("zero", floats(&[0., 0.])).model(11);
    let sums = tensor(&[2, 3], &[3f32, 3., 2., 12., 9., 5.]);
    assert_eq!(run(&model, &[counting(&[2, 3])]), [floats(&[3., 12.]), sums]);
    assert_eq!(run(&model, &[counting(&[2, 0])]), [floats(&[0., 0.]), counting(&[2, 0])]);
}

#[test]
fn sequences_pass_through_loops() {
    let body = graph(
        "i go list",
        "row = SequenceAt rows i; more = SequenceInsert list row front",
        "go more",
    );
    let lines = "rows = SplitToSequence x keepdims=0; n = SequenceLength rows; none = SequenceEmpty; \
        turned = Loop n _ none body=$body; maybe = Optional turned; has = OptionalHasElement maybe; \
        list = OptionalGetElement maybe; fewer = SequenceErase list; \
        y = ConcatFromSequence fewer axis=1 new_axis=1";
    let model = graph_with("x", lines, "y has", &[("body", &body)]).with("front", scalar(0i64));
    let wanted = [tensor(&[2, 2], &[4f32, 2., 5., 3.]), scalar(true)];
    assert_eq!(run(&model.model(18), &[counting(&[3, 2])]), wanted);
}

#[test]
fn functions_take_attributes_and_have_their_own_opsets() {
    let leak = function(
        "Leak",
        7,
        ["x", "l = LeakyRelu x alpha=@slope; y = Clip l max=5.0", "y", "slope=0.5"],
    );
    let outer =
        function("Outer", 18, ["x top", "l = local.Leak x slope=@s; y = Clip l _ top", "y", ""]);
    let lines = "a = local.Outer x s=0.25; b = local.Outer x one";
    let model =
        [graph("x", lines, "a b").with("one", scalar(1f32)).model(18), outer, leak].concat();
    assert_eq!(run(&model, &[floats(&[-4., 9.])]), [floats(&[-1., 5.]), floats(&[-2., 1.])]);
}

#[test]
fn a_graph_that_a_function_is_given_sees_its_callers_names() {
    let lines = "x = Not c; y = If c then_branch=@body else_branch=@body";
    let body = graph("", "n = Neg x", "n");
    let main = graph_with("c x", "y = local.Run c body=$body", "y", &[("body", &body)]);
    let model = [main.model(18), function("Run", 18, ["c", lines, "y", ""])].concat();
    assert_eq!(run(&model, &[scalar(true), floats(&[1.])]), [floats(&[-1.])]);
}

#[test]
fn custom_operators_go_to_the_caller() {
    let model = graph("x", "a = my.Pick _ x place=1; y = Add a x", "y").model(18);
    let loaded = load(&model, &[], true).unwrap();
    assert_eq!(loaded.description.custom[0].to_string(), "my.Pick");
    let plan = Plan::decode(&loaded.plan).unwrap();
    let x = || vec![floats(&[2.])];
    let outputs = plan.run(&loaded.weights, x(), &Serial, &mut |call| {
        assert_eq!((call.outputs, call.operator.name.as_str()), (1, "Pick"));
        assert_eq!(call.attributes, [("place".to_owned(), 1.into())]);
        assert_eq!(call.inputs, [None, Some(floats(&[2.]))]);
        Ok(vec![floats(&[5.])])
    });
    assert_eq!(outputs.unwrap(), [floats(&[7.])]);
    let error = plan.run(&loaded.weights, x(), &Serial, &mut |_| Err(Error::failed("no")));
    assert!(error.is_err_and(|error| (error.kind(), error.message()) == (ErrorKind::Failed, "no")));
    assert_refused(
        plan.run(&loaded.weights, x(), &Serial, &mut |_| Ok(Vec::new())),
        &["Pick", "gave 0"],
    );
}
