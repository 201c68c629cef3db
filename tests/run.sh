#!/usr/bin/env bash
# Installs the tools that are missing, builds the guests from source, lints, and runs every test.
# shellcheck disable=SC2086
source "$(dirname "$0")/setup.sh"
(($# == 0)) || fail "tests/run.sh takes no arguments"
set_up_rust
set_up_models
{ cargo fmt --version && cargo clippy --version; } >/dev/null ||
    fail "the checks need rustfmt and clippy: run \`rustup component add rustfmt clippy\`"

host=$(host_packages)
fuzzers="--manifest-path tests/fuzz/Cargo.toml"
sdk=$(packages guest-sdk guest-sdk/kernels)
guests=$(guest_packages)
guest_crates="$sdk $guests $(packages guest-sdk/macros)"

step "Checking the layout of Rust, and linting Python"
cargo fmt --all --check
cargo fmt $fuzzers --all --check
export RUFF_CACHE_DIR=$tools/ruff-cache MYPY_CACHE_DIR=$tools/mypy-cache
mapfile -t python_files < <(find docs functions guest-sdk host proto tests -name '*.py' -o -name '*.pyi')
"$tools/python/bin/python" -m ruff check "${python_files[@]}"
"$tools/python/bin/python" -m ruff format --check "${python_files[@]}"
for file in "${python_files[@]}"; do
    [[ /$file == */tests/* || $file == host/python/* ]] ||
        "$tools/python/bin/python" -m mypy --strict "$file"
done

step "Checking that the table of guards and the charts are current"
tests/guards.sh --only table
"$tools/python/bin/python" tests/benches/publish.py --check

step "Building the guests"
tests/guests.sh

step "Linting the guest side"
guest_side cargo clippy $guest_crates --all-features --all-targets -- -D warnings
guest_side cargo clippy $sdk $guests --all-features --target $wasm -- -D warnings
RUSTDOCFLAGS="-D warnings" guest_side cargo doc $sdk --all-features --no-deps

step "Testing the guest side natively"
guest_side cargo test $guest_crates --all-features --no-fail-fast

step "Building the host side"
cargo build --release $host
cargo build $fuzzers -p tensorpen-smith

step "Linting the host side"
PYO3_PYTHON=$tools/python/bin/python \
    cargo clippy --release $host -p tensorpen-python --all-targets -- -D warnings
# With this set, libFuzzer itself is not compiled.
CUSTOM_LIBFUZZER_PATH=/unused/libfuzzer.a cargo clippy $fuzzers --workspace -- -D warnings
RUSTDOCFLAGS="-D warnings" cargo doc --release $host --lib --no-deps

step "Testing the host side"
cargo test --release $host --no-fail-fast

tests/python.sh

tests/builtin.sh --check || echo "warning: the tests ran on modules built from source" >&2
step "All checks passed"
