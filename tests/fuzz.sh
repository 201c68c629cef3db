#!/usr/bin/env bash
# Usage: tests/fuzz.sh [SECONDS [TARGET...]]
# Fuzzes each target for that long, 600 s by default, as many at once as there are cores. With 0 it
# only builds. A corpus is kept between runs; it, the logs and what is found are in target/fuzz.
source "$(dirname "$0")/setup.sh"
seconds=${1:-600}
[[ $seconds =~ ^[0-9]+$ ]] || fail "usage: tests/fuzz.sh [SECONDS [TARGET...]]"
work=$target/fuzz
export PATH=$tools/cargo-fuzz/bin:$PATH

if ! has cargo-fuzz; then
    step "Installing cargo-fuzz"
    cargo install cargo-fuzz --version 0.13.2 --locked --debug --root "$tools/cargo-fuzz"
fi
mapfile -t known < <(cargo fuzz list --fuzz-dir tests/fuzz)
names=("${@:2}")
((${#names[@]})) || names=("${known[@]}")
for name in "${names[@]}"; do
    [[ " ${known[*]} " == *" $name "* ]] || fail "no target is named $name; there are: ${known[*]}"
done

# Only our own crates are instrumented, so the release build of wasmtime serves here too.
step "Building the targets"
RUSTC_WORKSPACE_WRAPPER=$root/tests/fuzz/instrument.sh \
    cargo rustc --release -p tensorpen-fuzz-targets --lib --crate-type cdylib
mkdir -p "$work/bin"
ln -f "$target/release/libtensorpen_fuzz_targets.so" "$work/bin"

step "Building the fuzzers"
LIBRARY_PATH=$work/bin cargo fuzz build --fuzz-dir tests/fuzz --sanitizer none -O --codegen-units 16
for name in "${known[@]}"; do
    ln -f "$target/$(rustc --print host-tuple)/release/$name" "$work/bin"
done
((seconds > 0)) || exit 0

step "Fuzzing for $seconds s each: ${names[*]}"
printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -n 1 tests/fuzz/run.sh "$work" "$seconds" ||
    fail "a fuzzer found a fault. Fix it, and make a test of it"
