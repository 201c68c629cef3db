//! An id that is not the call's own, or is of another sort, never names a tensor.

use tensorpen::ErrorKind::*;
use tensorpen_tests::{Place, at_places};

use crate::{guest::Guest, support::*};

at_places!([Local, Worker]:
    ids_end_with_their_call,
    an_id_of_a_running_call_means_nothing_to_another,
    spent_and_forged_ids_are_misuse,
    ids_of_the_wrong_sort_are_misuse,
    ids_that_are_kept_stay_valid,
);

fn leaky() -> Guest {
    Guest::new()
        .function("leak", "(call $give_i64 (call $x #0)) (call $give_i64 (call $draft ##1))")
        .function("use", "(call $result (call $n))")
}

fn ids_end_with_their_call(place: Place) {
    let site = place.site();
    let call = |name| site.call(&site.function(&leaky(), name)).arg(bytes("secret"));
    let mut seen = std::collections::HashSet::from([0]);
    for round in 0..20 {
        let ids = call("leak").ints();
        assert!(ids.iter().all(|&id| seen.insert(id)), "an id came twice");
        let error = call("use").attr("n", ids[round % 2]).fails(Misuse, &["result", "stale"]);
        assert!(error.record().unwrap().usage.warm);
    }
}

fn an_id_of_a_running_call_means_nothing_to_another(place: Place) {
    let (gate, site) = Gate::start(place.setup());
    let guest = leaky().function("hold", "(call $gate) (call $give_i64 (call $x #0))");
    let call = |name| site.call(&site.function(&guest, name)).arg(bytes("secret"));
    // Ids count up within an instance, which tells the one that `hold` will get.
    let last = call("leak").ints()[1];
    let holder = gate.admit(call("hold"), 0);
    let guesses = last..last + 8;
    for id in guesses.clone() {
        call("use").attr("n", id).fails(Misuse, &["result"]);
    }
    gate.open();
    assert!(guesses.contains(&holder.ints()[0]), "the live id was not among those tried");
}

fn spent_and_forged_ids_are_misuse(place: Place) {
    let site = place.site();
    let read = "(call $tensor_read (local.get $id) ##0 #256 #1)";
    for spoil in [
        "(call $drop (local.get $id))",
        "(call $drop (local.get $id)) (drop (call $draft ##1))",
        "(call $result (local.get $id))",
        "(drop (call $tensor_load (local.get $id) #0 #0))",
        "(local.set $id ##0)",
        "(local.set $id ##1)",
        "(local.set $id ##-1)",
        "(local.set $id (i64.add (local.get $id) ##1))",
        "(local.set $id (i64.sub (local.get $id) ##1))",
        "(local.set $id (i64.and (local.get $id) ##0xffff_ffff))",
    ] {
        let call = site.code(&format!("(local.set $id (call $x #0)) {spoil} {read}"));
        call.arg(bytes("x")).fails(Misuse, &["tensor_read"]);
    }
}

fn ids_of_the_wrong_sort_are_misuse(place: Place) {
    let sorts = [
        ("tensor", "(call $x #0)"),
        ("draft", "(call $draft ##1)"),
        ("variable", "(call $variable_new (call $x #0))"),
        ("call", "(call $call_new #256 #4)"),
        ("pending", "(call $call_result (call $started) #0)"),
    ];
    // Each host call, and the sorts that it takes.
    let uses = [
        ("(call $result ID)", "tensor draft"),
        ("(drop (call $tensor_info ID #0 #8 #1))", "tensor draft variable"),
        ("(call $tensor_read ID ##0 #0 #1)", "tensor draft"),
        ("(call $tensor_write ID ##0 #0 #1)", "draft"),
        ("(drop (call $tensor_load ID #0 #0))", "tensor draft"),
        ("(call $drop ID)", "tensor draft variable call pending"),
        ("(call $call_arg ID #0 #0 (call $x #0))", "call"),
        ("(call $call_arg (call $call_new #256 #4) #0 #0 ID)", "tensor draft variable pending"),
        ("(call $call_start ID #0 #0)", "call"),
        ("(drop (call $call_result_count ID))", ""),
        ("(drop (call $error_text ID #0 #0))", ""),
        ("(call $error_raise ID)", ""),
        ("(drop (call $variable_new ID))", "tensor draft"),
        ("(drop (call $variable_read ID))", "variable"),
        ("(call $variable_add ID (call $x #0))", "variable"),
    ];
    let mut guest = Guest::new().data(256, "same").field(
        "(func $started (result i64) (local $id i64)
           (call $call_arg (local.tee $id (call $call_new #256 #4)) #0 #0 (call $x #0))
           (call $call_start (local.get $id) #0 #0)
           (local.get $id))",
    );
    let mut cases = Vec::new();
    for (code, takes) in uses {
        for (sort, id) in sorts {
            let name = format!("{sort}_{}", cases.len());
            guest = guest.function(&name, &code.replace("ID", id));
            cases.push((name, code, takes.contains(sort)));
        }
    }
    let site = place.site();
    let module = site.context.register(guest.text()).unwrap();
    for (name, code, is_taken) in cases {
        let outcome = site.call(&module.function(&name).unwrap()).arg(bytes("x")).run();
        assert_eq!(outcome.is_ok(), is_taken, "{name} in {code}: {outcome:?}");
        if !is_taken {
            refused(outcome, Misuse, &[code.split(['$', ' ']).find(|word| is_call(word)).unwrap()]);
        }
    }

    fn is_call(word: &str) -> bool {
        word.starts_with(char::is_alphabetic)
    }
}

fn ids_that_are_kept_stay_valid(place: Place) {
    let site = place.site();
    let call = site.code(
        "(call $give_i32 (i64.eq (call $x #0) (call $x #0)))
         (i32.store8 (call $tensor_load (call $x #0) #1 #0) #0)
         (call $result (call $x #0))",
    );
    let results = call.arg(bytes("x")).tensors();
    assert_eq!((int(&results[0]), &results[1]), (1, &bytes("x")));

    // A draft that was loaded is a tensor, and so can no longer change.
    site.code(
        "(drop (call $tensor_load (local.tee $id (call $draft ##1)) #1 #0))
         (call $tensor_write (local.get $id) ##0 #0 #1)",
    )
    .fails(Misuse, &["tensor_write", "not a draft"]);
}
