#!/usr/bin/env bash
# Stands in for rustc, and adds libFuzzer's counters and Rust's checks to the product's own crates.
case $2:$3 in
--crate-name:tensorpen | --crate-name:tensorpen_abi | --crate-name:tensorpen_proto)
    exec "$@" -Copt-level=1 -Cdebug-assertions=on -Coverflow-checks=on -Cpasses=sancov-module \
        -Cllvm-args=-sanitizer-coverage-{level=3,inline-8bit-counters,pc-table,trace-compares}
    ;;
*) exec "$@" ;;
esac
