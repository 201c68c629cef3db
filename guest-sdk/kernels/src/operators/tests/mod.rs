//! What the tests in the sandbox cannot see: memory, real threads, and calls by name that no host
//! has checked. Those compare every operator with ONNX's reference.

mod memory;

use crate::testing::{InTurn, Threads, bits, random};
use crate::{Array, AttrValue, DType, Element, Executor, Operator, Result, Serial, Value, View};

fn owned<T: Element>(shape: &[usize], data: &[T]) -> Value<'static> {
    Array::new(shape.to_vec(), data.to_vec()).unwrap().into()
}

fn run_on<'a>(
    executor: &dyn Executor,
    name: &str,
    inputs: Vec<Value<'a>>,
    attributes: &[(&str, AttrValue)],
) -> Result<Value<'a>> {
    let mut inputs: Vec<_> = inputs.into_iter().map(Some).collect();
    Ok(Operator::find(name).unwrap().run(executor, &mut inputs, attributes)?.remove(0))
}

fn run<'a>(name: &str, inputs: Vec<Value<'a>>) -> Result<Value<'a>> {
    run_on(&Serial, name, inputs, &[])
}

#[test]
fn a_result_takes_the_memory_of_an_owned_input_and_leaves_a_borrowed_one() {
    let data = [1.0f32, 2.0, 3.0, 4.0];
    let borrowed = || Value::from(View::new(&[2, 2], &data).unwrap());
    let input = owned(&[2, 2], &[10.0f32; 4]);
    let place = input.pointer();
    let result = run("Sub", vec![borrowed(), input]).unwrap();
    assert_eq!(result.data::<f32>().unwrap(), [-9.0, -8.0, -7.0, -6.0]);
    assert_eq!(result.pointer(), place);

    let result = run("Sub", vec![owned(&[2], &[1.0f32, 0.0]), borrowed()]).unwrap();
    assert_eq!(result.data::<f32>().unwrap(), [0.0, -2.0, -2.0, -4.0]);
    let reshaped = run("Reshape", vec![borrowed(), owned(&[1], &[4i64])]).unwrap();
    assert_eq!(reshaped.data::<f32>().unwrap().as_ptr(), data.as_ptr());
    assert_eq!(reshaped.into_array::<f32>().unwrap().into_parts(), (vec![4], data.to_vec()));
}

#[test]
fn broadcasting_on_threads_matches_a_plain_loop() {
    for (rows, cols) in [(70_001, 3), (1_501, 131), (101, 2_049)] {
        let (column, row) = (random(1, rows), random(2, cols));
        let inputs = vec![owned(&[rows, 1], &column), owned(&[cols], &row)];
        let got = run_on(&Threads(3), "Sub", inputs, &[]).unwrap();
        let expected: Vec<f32> =
            column.iter().flat_map(|a| row.iter().map(move |b| a - b)).collect();
        assert!(got.data::<f32>().unwrap() == expected);
    }
}

#[test]
fn bits_do_not_depend_on_the_thread_count() {
    let x = owned(&[301, 1001], &random(3, 301 * 1001));
    let (first, row) = (owned(&[1], &[0i64]), owned(&[1001], &random(4, 1001)));
    for (name, other) in [
        ("ReduceSum", None),
        ("ReduceSum", Some(&first)),
        ("Softmax", None),
        ("Gelu", None),
        ("LayerNormalization", Some(&row)),
    ] {
        let [alone, threaded] = [1, 3].map(|threads| {
            let inputs = [Some(&x), other].into_iter().flatten().map(Value::borrowed).collect();
            bits(run_on(&Threads(threads), name, inputs, &[]).unwrap().data().unwrap())
        });
        assert!(alone == threaded, "{name}");
    }
}

#[test]
fn mistakes_in_a_call_by_name_are_named() {
    let x = || owned(&[1], &[1.0f32]);
    let softmax = |name, value: AttrValue| run_on(&Serial, "Softmax", vec![x()], &[(name, value)]);
    for (result, cause) in [
        (run("Add", vec![x()]), "`B` is missing"),
        (run("Add", vec![x(), x(), x()]), "at most 2 inputs"),
        (run("Add", vec![x(), owned(&[1], &[1i32])]), "of f32, but got one of i32"),
        (run("Sqrt", vec![owned(&[1], &[1i32])]), "not defined for i32"),
        (run("Reshape", vec![x(), x()]), "`shape` must be of i64"),
        (run("Concat", vec![x()]), "`axis` is missing"),
        (run("Sum", vec![]), "at least one input"),
        (softmax("axes", 0.into()), r#"no attribute "axes": it has ["axis"]"#),
        (softmax("axis", 0.5.into()), "must be of type int"),
    ] {
        let error = result.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    assert!(Operator::find("Ad").is_none() && Operator::find("Adds").is_none());
}

#[test]
fn no_result_has_more_dimensions_than_a_tensor_can() {
    let inputs = vec![owned(&[1; 64], &[0i64]), owned(&[], &[3i64]), owned(&[2], &[0u8, 1])];
    let error = run("OneHot", inputs).unwrap_err();
    assert!(error.message().contains("at most 64 dimensions, not 65"), "{error}");
}

#[test]
fn bytes_are_borrowed_only_if_they_are_elements_as_they_lie() {
    let words = [0x0403_0201u32, 0x0807_0605];
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    let aligned = Value::from_bytes(DType::U16, &[2], &bytes[2..6]).unwrap();
    assert!(!aligned.is_owned() && aligned.data::<u16>().unwrap() == [0x0403, 0x0605]);
    let shifted = Value::from_bytes(DType::U16, &[2], &bytes[1..5]).unwrap();
    assert_eq!(shifted.data::<u16>().unwrap(), [0x0302, 0x0504]);
    let empty = Value::from_bytes(DType::F64, &[0], &bytes[1..1]).unwrap();
    assert!(empty.data::<f64>().unwrap().is_empty());
    assert_eq!(Value::from_bytes(DType::Bool, &[3], &[0, 1, 2]).unwrap().bytes(), [0, 1, 1]);
    assert!(Value::from_bytes(DType::U16, &[1], &bytes[..3]).is_err());
    assert!(Value::from_bytes(DType::U16, &[3], &bytes[..4]).is_err());
}

/// No host checks a call by name, so any dtypes and shapes can meet.
#[test]
fn no_arguments_cause_a_panic() {
    let mut rng = fastrand::Rng::with_seed(5);
    let huge = usize::MAX / 2;
    let shapes: [&[usize]; 11] = [
        &[],
        &[0],
        &[1],
        &[2],
        &[3],
        &[2, 2],
        &[2, 3],
        &[3, 1],
        &[2, 0],
        &[1, 2, 2],
        &[huge, 0, huge],
    ];
    let ints = [0, 1, 1, 2, 3, -1, -2, i64::MAX, i64::MIN];
    let mut reached = 0;
    for operator in Operator::all() {
        let mut successes = 0;
        for _ in 0..1000 {
            let mut inputs = Vec::new();
            // Inputs that are alike, or lists after the first, get past more of the checks.
            let (style, seed) = (rng.u8(..3), rng.u64(..));
            for place in 0..rng.usize(1..=operator.most_inputs().min(5)) {
                let mut rng = if style == 0 { fastrand::Rng::with_seed(seed) } else { rng.fork() };
                let shape = rng.choice(shapes).unwrap();
                let code = rng.choice([1, 1, 7, 7, 9, 10]).unwrap();
                let (shape, code) =
                    if style == 1 && place > 0 { (&[1][..], 7) } else { (shape, code) };
                let len = crate::shape::count(shape).unwrap();
                let data: Vec<i64> = (0..len).map(|_| rng.choice(ints).unwrap()).collect();
                inputs.push(
                    run_on(&Serial, "Cast", vec![owned(shape, &data)], &[("to", code.into())]).ok(),
                );
            }
            let int = AttrValue::Int(rng.choice(ints).unwrap());
            let attributes = match operator.name() {
                "Cast" | "BitCast" => vec![("to", int)],
                "BitShift" => vec![("direction", "LEFT".into())],
                _ => Vec::from_iter(rng.bool().then_some(("axis", int))),
            };
            successes += usize::from(operator.run(&InTurn(3), &mut inputs, &attributes).is_ok());
        }
        reached += usize::from(successes > 0);
    }
    // The rest need arguments that fit each other. The tests in the sandbox spoil such arguments.
    assert!(reached > Operator::all().len() * 2 / 3, "only {reached} operators ever ran");
}
