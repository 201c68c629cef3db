//! However much one tenant or context spins, another gets its share of the cores.

use std::time::Duration;

use tensorpen::{Context, ErrorKind::DeadlineExceeded, Function, Outputs};
use tensorpen_tests::{Node, cache_dir};

use crate::{guest::Guest, support::*};

const SPIN: &str = "(loop (br 0))";
const GREEDY_CALLS: usize = 64;

/// `f` spins, `nests` leaves that to calls of `f`, and `fans_out` to a parallel section.
fn spinner(context: &Context, name: &str) -> Function {
    let nests = "(call $call_start (call $call_new #256 #1) #0 #0)
        (call $call_start (local.tee $id (call $call_new #256 #1)) #0 #0)
        (drop (call $wait (local.get $id)))";
    let guest = Guest::of(SPIN)
        .declare(serde_json::json!({"name": "nests", "callees": ["f"]}), nests)
        .function("fans_out", "(call $parallel_for #0 #1000)")
        .field(&format!("(func (export \"tensorpen_task\") (param i32 i32 i32) {SPIN})"))
        .field("(global (export \"__stack_pointer\") (mut i32) #0x8000)")
        .data(256, "f");
    let function = context.register(guest.text()).unwrap().function(name).unwrap();
    function.call().device(&device(context)).prepare().unwrap();
    function
}

fn device(context: &Context) -> String {
    context.devices().last().unwrap().to_string()
}

/// The modest context makes one call, and the greedy ones many.
#[track_caller]
fn check_share(modest: &Context, greedy: &[Context], name: &str) {
    let start = |context: &Context, function: &Function| {
        function
            .call()
            .device(&device(context))
            .timeout(Duration::from_millis(600))
            .start()
            .unwrap()
    };
    let used =
        |outputs: Outputs| outputs.fails(DeadlineExceeded, &[]).record().unwrap().usage.cpu_time;
    let functions: Vec<_> =
        greedy.iter().map(|context| (context, spinner(context, name))).collect();
    let own = spinner(modest, "f");
    let calls = functions.iter().cycle().take(GREEDY_CALLS);
    let calls: Vec<_> = calls.map(|(context, function)| start(context, function)).collect();
    let (ours, theirs) = (used(start(modest, &own)), calls.into_iter().map(used).sum::<Duration>());

    // Its due is a whole core, or half of the only one. A turn for each call would give it 1/65.
    let cores = std::thread::available_parallelism().unwrap().get() as u32;
    assert!(
        ours * 4 * cores > theirs && ours > Duration::from_millis(30),
        "{name}: {ours:?} against {theirs:?}"
    );
}

#[test]
fn a_tenant_gains_nothing_by_more_contexts_nested_calls_or_threads() {
    let node = Node::with_tenants("", &["greedy", "modest"], &[]);
    let greedy: Vec<_> = (0..GREEDY_CALLS / 2).map(|_| node.context_of("greedy")).collect();
    for name in ["f", "nests", "fans_out"] {
        check_share(&node.context_of("modest"), &greedy, name);
    }
}

#[test]
fn the_contexts_of_one_tenant_take_turns() {
    let node = Node::with_tenants("", &["only"], &[]);
    check_share(&node.context_of("only"), &[node.context_of("only")], "f");
}

#[test]
fn contexts_without_a_tenant_take_turns() {
    let context = || Context::builder().cache_dir(cache_dir()).build().unwrap();
    check_share(&context(), &[context()], "f");
}
