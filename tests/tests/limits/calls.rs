//! The fixed limits of a call, here and on a worker.

use tensorpen::{DType, ErrorKind, Tensor};
use tensorpen_tests::{Place, at_places};

use crate::{
    guest::{Guest, repeat},
    support::*,
    table::Row,
};

at_places!([Local, Worker]: dimensions, depth_of_binding, what_a_guest_gives_its_callee);

const COUNT_ARGUMENTS: &str = "(call $give_i32 (call $arg_count #0))";

fn dimensions(place: Place) {
    let site = place.site();
    let same = site.function(&Guest::new(), "same");
    Row::named("Dimensions").is_edge_of(&["dimensions"], |rank| {
        let x = Tensor::zeros(DType::U8, &vec![1; rank])?;
        site.call(&same).arg(&x).run().map(|outputs| assert_eq!(outputs.tensors(), [x]))
    });
}

fn depth_of_binding(place: Place) {
    let site = place.site();
    let f = site.function(&Guest::of(""), "f");
    Row::named("Depth of binding").is_edge_of(&["side by side"], |depth| {
        site.call(&(0..depth).try_fold(f.clone(), |inner, _| f.bind("same", inner))?).run()
    });
}

fn what_a_guest_gives_its_callee(place: Place) {
    let site = place.site();
    let run = |body: &str, len: usize| {
        let begin =
            "(local.set $id (call $call_new #256 #4)) (local.set $i (i32.wrap_i64 (call $n)))";
        let guest = Guest::of(&format!("{begin} {body}")).pages(20).data(256, "same");
        site.call_f(&guest).attr("n", len as i64).run()
    };
    Row::named("Nested attribute").is_edge_of(&["as a tensor"], |len| {
        run("(call $call_attr (local.get $id) #256 #1 #4 #1024 (local.get $i))", len)
    });
    Row::named("Name in a host call").is_edge_of(&["check its length"], |len| {
        run("(call $call_arg (local.get $id) #1024 (local.get $i) (call $draft ##0))", len)
    });
}

/// Has a guest do `what` with this many tildes, which are at address 1024.
fn with_tildes(len: usize, what: &str) -> Guest {
    let body =
        format!("(memory.fill #1024 #126 #{len}) {}", what.replace("LEN", &format!("#{len}")));
    Guest::of(&body).pages(len / 65_536 + 2)
}

#[test]
fn error_text() {
    for (row, place) in [
        (Row::named("Error text"), Place::Local),
        (Row::named("Error from a worker"), Place::Worker),
    ] {
        let site = place.site();
        for len in [row.most(), row.most() + 1] {
            let guest = with_tildes(len, "(call $fail #1024 LEN) (return #2)");
            let error = site.call_f(&guest).fails(ErrorKind::Failed, &[]);
            assert_eq!(error.message().matches('~').count(), row.most());
        }
    }
}

#[test]
fn log_from_a_worker() {
    let most = Row::named("Log from a worker").most();
    let site = Place::Worker.setup().limit("log_size", &(2 * most).to_string()).start();
    for excess in [0, 1] {
        let guest = with_tildes(most + excess, "(call $print #1 #1024 LEN)");
        let usage = site.call_f(&guest).succeeds().usage;
        assert_eq!((usage.log.len(), usage.log_dropped), (most, excess as u64));
    }
}

#[test]
fn tensor_in_a_guest() {
    let row = Row::named("Tensor in a guest");
    let site = Place::Local.setup().limit("memory_budget", "8GiB").start();
    let abs = |len| site.call(&site.context.op("Abs")?).arg(zeros(DType::U8, &[len])).run();
    row.refuses(abs(row.most()), &["2 GiB", "`HostTensor`"]);
    abs(1).unwrap();
}

#[test]
fn variables_of_a_remote_call() {
    let (row, site) = (Row::named("Variables of a call"), Place::Worker.site());
    let variables: Vec<_> = (0..=row.most()).map(|_| site.variable(bytes([1]))).collect();
    row.is_edge_of(&["pass fewer"], |count| {
        let call =
            variables[..count].iter().fold(site.code(COUNT_ARGUMENTS), |call, x| call.arg(x));
        call.run().map(|outputs| assert_eq!(outputs.ints(), [count as i64]))
    });
}

#[test]
fn size_of_a_remote_call() {
    // For the call's options and ids.
    const SPARE: usize = 100;
    let site = Place::Worker.site();
    let (parts, x) = (Row::named("Parts of a call"), site.tensor(bytes([1])));
    let call = |count| (0..count).fold(site.code(COUNT_ARGUMENTS), |call, _| call.arg(&x)).run();
    let count = parts.most() / 2;
    parts.refuses(call(count), &[&parts.most().to_string(), "one tensor instead"]);
    assert_eq!(call(count - SPARE).unwrap().ints(), [(count - SPARE) as i64]);

    let size = Row::named("Bytes of a call");
    let call = |len| site.code("").label("long", &"x".repeat(len)).run();
    size.refuses(call(size.most()), &[&size.most().to_string(), "one tensor instead"]);
    call(size.most() - SPARE).unwrap();
}

#[test]
fn results_of_a_remote_call() {
    let site = Place::Worker.site();
    Row::named("Results of a call").is_edge_of(&["4097", "fewer tensors"], |count| {
        let outputs = site.code(&repeat(count, "(call $result (call $draft ##0))")).run()?;
        outputs.into_vec().map(|results| assert_eq!(results.len(), count))
    });
}
