use tensorpen_guest::Pending;
use tensorpen_guest::prelude::*;

struct Table {
    rows: Tensor<i64>,
    lookups: i64,
}

#[init(shapes = "[n]")]
fn load_table(rows: Tensor<i64>, #[attr(default = 0)] offset: i64) -> Result<Table> {
    if rows.is_empty() {
        reject!("the table is empty");
    }
    Ok(Table { rows: rows.map(|row| row + offset), lookups: 0 })
}

#[function(init = load_table, results = "value, lookups")]
fn look_up(table: &mut Table, #[attr] row: usize) -> Result<(Tensor<i64>, Tensor<i64>)> {
    let Some(&value) = table.rows.as_slice().get(row) else { reject!("no row {row}") };
    table.lookups += 1;
    Ok((Tensor::scalar(value), Tensor::scalar(table.lookups)))
}

#[function]
fn whereabouts() -> String {
    Device::current().to_string()
}

#[function(callees = "whereabouts")]
fn visit_devices() -> Result<Vec<String>> {
    let visit = |device| Call::new("whereabouts").on(device).start().result(0);
    let visits: Vec<Pending> = Device::all().iter().map(visit).collect();
    visits.into_iter().map(Pending::wait).collect()
}

/// Doubles `x` this many times, waiting only at the end.
#[function(callees = "add_in_place")]
fn chain(x: Tensor<u32>, #[attr] links: u32) -> Result<Tensor<u32>> {
    let mut last = Call::new("add_in_place").arg(&x).named("a", &x).start().result(0);
    for _ in 1..links {
        last = Call::new("add_in_place").arg(&last).arg(&last).start().result(0);
    }
    last.wait()
}

#[function(callees = "defaults, words")]
fn call_with_attrs() -> Result<(String, Vec<String>)> {
    let call = Call::new("defaults").attr("int", 3usize).attr("float", 2).attr("flag", true);
    let call = call.attr("string", "s").attr("ints", [4u8]).attr("floats", vec![0.25f32]);
    let text = call.attr("flags", &[false, true][..]).attr("strings", ["a", "b"]).run()?;
    Ok((text, Call::new("words").arg("one two").start().wait_for_results()?))
}

/// The error of `parse` reaches this through a call that depends on it.
#[function(callees = "parse, same")]
fn relay(text: &str, #[attr(default = false)] catch: bool) -> Result<String> {
    let parsed = Call::new("parse").arg(text).start().result(0);
    match Call::new("same").arg(&parsed).run::<Tensor<i64>>() {
        Err(error) if catch => Ok(format!("{error:?}")),
        number => Ok(number?.item()?.to_string()),
    }
}

#[function(callees = "step")]
fn apply_twice(x: HostTensor<f32>) -> Result<HostTensor<f32>> {
    Call::new("step").arg(&Call::new("step").arg(&x).start().result(0)).run()
}

#[function]
fn peek(table: Variable<i32>, #[attr] rows: &[i64]) -> Result<(Tensor<i32>, HostTensor<i32>)> {
    Ok((table.rows(rows)?, table.snapshot()?))
}

#[function]
fn bump(
    table: AccumulateVariable<i32>,
    by: Tensor<i32>,
    #[attr] rows: Option<&[i64]>,
) -> Result<()> {
    match rows {
        Some(rows) => table.scatter_add(rows, &by),
        None => table.add(&by),
    }
}

#[function]
fn replace(
    table: MutVariable<i32>,
    by: HostTensor<i32>,
    #[attr(default = false)] fail: bool,
) -> Result<Tensor<i32>> {
    table.assign(&by)?;
    if fail {
        fail!("after the write");
    }
    table.read()
}

/// Has every device add `x` to a local variable.
#[function(callees = "bump")]
fn tally(x: Tensor<i32>) -> Result<Tensor<i32>> {
    let total = MutVariable::new(Tensor::<i32>::full(x.shape(), 77)?);
    // The result is right only if the function's own writes apply at once.
    total.assign(&Tensor::full(x.shape(), 5)?)?;
    total.add(&Tensor::full(x.shape(), -5)?)?;
    let bump = |device| Call::new("bump").arg(&total).arg(&x).on(device).start();
    let started: Vec<_> = Device::all().iter().map(bump).collect();
    started.into_iter().try_for_each(|call| call.wait())?;
    total.read()
}

#[function(callees = "bump")]
fn overreach(table: Variable<i32>) -> Result<()> {
    Call::new("bump").arg(&table).arg(&table.read()?).start().wait()
}

/// The native stand-in for the host gives what `tests/tests/sdk` expects of the real one.
#[cfg(test)]
mod tests {
    use tensorpen_guest::ErrorKind;

    use super::*;

    #[test]
    fn calls_fan_out_and_chain() -> Result<()> {
        let names: Vec<String> = Device::all().iter().map(Device::to_string).collect();
        assert_eq!((visit_devices()?, names.len()), (names.clone(), 2));
        assert_eq!(Call::new("whereabouts").on("/cpu:1").run::<String>()?, names[1]);
        assert_eq!(chain(vec![1, 3].into(), 4)?.as_slice(), [16, 48]);
        let (text, words) = call_with_attrs()?;
        assert_eq!(text, r#"3 2 true "s" [4] [0.25] [false, true] ["a", "b"]"#);
        assert_eq!(words, ["one", "two"]);
        Ok(())
    }

    #[test]
    fn errors_keep_their_kind() -> Result<()> {
        assert_eq!(relay("12", false)?, "12");
        let kinds = [ErrorKind::Rejected, ErrorKind::Failed, ErrorKind::Stopped];
        for (text, kind) in ["reject", "fail", "panic"].into_iter().zip(kinds) {
            let error = Call::new("relay").arg(text).run::<String>().unwrap_err();
            assert_eq!(error.kind(), kind);
            assert!(error.message().starts_with("parse: "), "{error}");
        }
        Ok(())
    }

    #[test]
    fn mistakes_in_a_call_are_errors() {
        for (call, cause) in [
            (Call::new("step"), "no `#[function]` has this name"),
            (Call::new("look_up"), "nothing is bound"),
            (Call::new("parse"), "expected one value for text"),
            (Call::new("parse").arg(&Tensor::scalar(1.0f32)), "but got f32"),
            (Call::new("whereabouts").arg("x"), "has no place"),
            (Call::new("whereabouts").on("/cpu:7"), "is none of"),
            (Call::new("whereabouts").attr("k", 1), "`k` is no attribute"),
            (Call::new("optionals"), "type: int is missing"),
            (Call::new("optionals").attr("type", 0.5), "but got 0.5"),
        ] {
            let error = call.start().wait().unwrap_err();
            assert!(error.message().contains(cause), "{error}");
        }
    }

    #[test]
    fn writes_apply_when_a_call_succeeds() -> Result<()> {
        assert_eq!(tally(vec![1, 2].into())?.as_slice(), [2, 4]);
        let table = MutVariable::new(Tensor::from_vec([2, 2], vec![1, 2, 3, 4])?);
        let ones = Tensor::full([2, 2], 1)?;
        Call::new("bump").arg(&table).arg(&ones).attr("rows", [1, 1]).start().wait()?;
        assert_eq!(table.rows(&[1, 0])?.as_slice(), [5, 6, 1, 2]);
        let replace = || Call::new("replace").arg(&table).arg(&ones);
        assert!(replace().attr("fail", true).start().wait().is_err());
        assert!(Call::new("overreach").arg(&table).start().wait().is_err());
        assert_eq!(replace().run::<Tensor<i32>>()?.as_slice(), [1, 2, 5, 6]);
        assert_eq!(table.read()?, ones);
        Ok(())
    }

    #[test]
    fn an_init_is_a_plain_function() -> Result<()> {
        let mut table = load_table(vec![5, 6].into(), 10)?;
        assert_eq!(look_up(&mut table, 1)?.0.item()?, 16);
        Ok(())
    }
}
