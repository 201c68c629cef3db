//! The rows that other suites try, and the figures that only the source shows.

use crate::table::{Row, sources};

/// A row, and the test that takes a guest, a client or a worker past it.
pub const TESTS: &[(&str, &str)] = &[
    ("timeout", "a_call_cannot_raise_its_timeout"),
    ("cpu_time", "each_limit_stops_a_guest"),
    ("concurrent_calls", "a_full_queue_refuses_at_once"),
    ("queued_calls", "a_full_queue_refuses_at_once"),
    ("call_depth", "nesting_is_bounded"),
    ("log_size", "the_log_keeps_what_its_limit_says"),
    ("Native product", "bad_operands_are_refused"),
    ("memory", "what_a_module_declares_counts"),
    ("memory_budget", "two_memories_share_the_budget"),
    ("stack", "each_limit_stops_a_guest"),
    ("open_files", "open_files_are_limited"),
    ("compile_timeout", "a_module_that_runs_away_fails_alone"),
    ("compile_memory", "a_module_that_runs_away_fails_alone"),
    ("concurrent_compiles", "a_tenant_whose_compiles_run_away_leaves_room_for_another"),
    ("cache_memory", "memory_drops_the_least_recently_used"),
    ("cache_disk", "the_folder_drops_the_least_recently_used_and_nothing_else"),
    ("Imports or exports", "too_many_exports_are_refused_by_their_count"),
    ("Cost of validation", "a_small_module_cannot_make_validation_long"),
    ("Operands or blocks", "a_large_module_cannot_make_validation_take_much_memory"),
    ("lease", "a_client_that_was_away_too_long_has_lost_its_handles_and_can_go_on"),
    ("reconnect", "handles_outlast_a_time_in_which_their_worker_is_unreachable"),
    ("quota memory", "memory_is_bounded_over_all_of_a_tenants_contexts"),
    ("quota contexts", "contexts_are_counted_and_a_reload_changes_the_quota"),
    ("quota modules", "modules_in_use_are_bounded_and_the_others_are_evicted"),
    ("quota calls", "a_call_too_many_is_refused_at_once_and_may_be_tried_again"),
    ("quota nested_calls", "claiming_to_be_nested_escapes_no_quota"),
    ("quota connections", "a_tenants_connections_are_bounded"),
    ("quota instances", "instances_are_counted_over_contexts_and_idle_ones_give_way"),
    ("drain_timeout", "a_drain_ends_at_its_timeout_or_a_second_signal_and_logs_what_it_cancels"),
    ("auth_timeout", "a_connection_that_does_not_authenticate_in_time_is_closed"),
    (
        "unauthenticated_connections",
        "stalled_connections_are_bounded_in_number_and_keep_nobody_out",
    ),
    ("Unauthenticated requests", "a_stranger_gets_only_so_many_requests_on_one_connection"),
    ("Backlog of the log", "a_log_that_nobody_reads_stalls_no_call_and_counts_what_it_loses"),
    ("Parts of a message", "a_message_of_countless_empty_parts_is_refused_before_it_is_decoded"),
];

/// A row, a folder, and the text there that stands before its figure.
pub const CONSTANTS: &[(&str, &str, &str)] = &[
    ("Native product", "proto/abi/src", "const MAX_NATIVE_MATMUL_SIZE: usize = "),
    ("Calls in a trace", "host/src/runtime", "const MAX_CALLS: usize = "),
    ("Cache entries", "host/src", "const MAX_ENTRIES: usize = "),
    ("Imports or exports", "host/src/module", "const MAX_NAMES: usize = "),
    ("Cost of validation", "host/src/module", "const VALUES_PER_BYTE: u64 = "),
    ("Operands or blocks", "host/src/module", "const MAX_HEIGHT: u32 = "),
    ("Devices ever", "host/src/runtime/devices.rs", "const MAX_DEVICES: usize = "),
    ("Nested records", "host/src/runtime", "const MAX_COLLECTED: usize = "),
    ("drain_timeout", "host/src/remote", "drain_timeout: Duration::from_secs("),
    ("auth_timeout", "host/src/remote", "auth_timeout: Duration::from_secs("),
    ("unauthenticated_connections", "host/src/remote", "unauthenticated_connections: "),
    ("Unauthenticated requests", "host/src/remote", "const STRANGERS_REQUESTS: u32 = "),
    ("Backlog of the log", "host/src/bin", "const MAX_BACKLOG: usize = "),
    ("Labels in the log", "host/src/remote", "const MAX_LABELS: usize = "),
    ("Parts of a message", "proto/src", "const MAX_PARTS: usize = "),
    ("Open RPCs", "host/src/remote", "const MAX_STREAMS: u32 = "),
    ("Silence", "host/src/remote", "const STALL: Duration = Duration::from_secs("),
    ("Samples of RoiAlign", "guest-sdk/kernels/src", "const MOST_SAMPLES: usize = "),
    ("Items of a list", "host/python/tensorpen", "_MAX_ITEMS = "),
    ("Unread records", "host/python/src", "const MAX_BYTES: usize = "),
];

#[test]
fn the_tests_of_other_suites_expect_what_the_table_says() {
    let tests = sources("tests/tests");
    for (name, test) in TESTS {
        let (_, rest) = tests.split_once(&format!("fn {test}(")).expect(test);
        let (body, row) = (rest.split_once("\n}\n").unwrap().0, Row::named(name));
        let setting = Some(name.trim_start_matches("quota ")).filter(|_| row.set_as != "Fixed");
        for word in setting.into_iter().chain(row.kind().map(|kind| kind.name())) {
            assert!(body.contains(word), "`{test}` does not mention {word}");
        }
    }
}

/// The value of `1_000` or `4 << 20`, if the text starts with such.
fn value(code: &str) -> Option<usize> {
    let code = code.split([';', ',', ')', '\n']).next()?.replace('_', "");
    let (number, shift) = code.split_once(" << ").unwrap_or((&code, "0"));
    Some(number.parse::<usize>().ok()? << shift.parse::<u32>().ok()?)
}

#[test]
fn the_figures_are_those_of_the_source() {
    for (name, folder, before) in CONSTANTS {
        let values: Vec<_> = sources(folder).split(before).skip(1).filter_map(value).collect();
        assert_eq!(values, [Row::named(name).most()], "{name}");
    }
    assert_eq!(Row::named("Mappings").default, "Three quarters");
    assert!(sources("host/src").contains("mapping_limit() / 4 * 3"));
    let weights = format!("more than {} of weights", Row::named("Weights").default);
    assert!(sources("functions/onnx/src").contains(&weights));
}
