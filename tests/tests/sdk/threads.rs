use tensorpen::ErrorKind;

use crate::sdk;
use crate::support::{Finish, scalar, tensor, vector};

#[test]
fn tasks_have_their_own_chunks_and_scratch() {
    let (sdk, mut rng) = (sdk(), fastrand::Rng::with_seed(4));
    for (rows, threads) in [(0, 2), (1, 2), (2000, 1), (2000, 2), (2001, 2)] {
        let x: Vec<i32> = (0..rows * 301).map(|_| rng.i32(..)).collect();
        let median = |row: &[i32]| *row.to_vec().select_nth_unstable(150).1;
        let medians: Vec<i32> = x.chunks(301).map(median).collect();
        let results = sdk.call("medians").arg(tensor(&[rows, 301], &x)).threads(threads).all();
        assert_eq!(results, [vector(&medians), scalar(threads as u32)]);
    }
}

#[test]
fn a_loop_in_a_task_runs_inline() {
    let table: Vec<u32> = (0..900).map(|cell| (cell / 30) * (cell % 30)).collect();
    assert_eq!(sdk().call("times_table").attr("size", 30).one(), tensor(&[30, 30], &table));
}

#[test]
fn a_task_that_breaks_a_rule_is_told_why_on_any_number_of_threads() {
    let sdk = sdk();
    for threads in [1, 2] {
        for (how, cause) in [
            ("allocate", "allocated or freed memory"),
            ("free", "allocated or freed memory"),
            ("print", "tasks cannot call the host"),
            ("long panic", "too long to keep"),
            ("panic", "task 63 of panic"),
        ] {
            let call = sdk.call("bad_task").attr("how", how).attr("from", 63).threads(threads);
            let error = call.fails(ErrorKind::Panic, cause);
            assert!(error.message().contains("sdk/src/threads.rs:"), "{error}");
        }
        sdk.call("bad_task").attr("how", "free").attr("from", 64).threads(threads).all();
    }
}

#[test]
fn tasks_that_panic_together_still_give_the_text() {
    let sdk = sdk();
    for _ in 0..100 {
        sdk.call("panic_together").fails(ErrorKind::Panic, "both of 2 tasks");
    }
}
