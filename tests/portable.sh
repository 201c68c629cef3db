#!/usr/bin/env bash
# Builds the host as for a system that lacks Linux's memory calls and /proc, and runs the sandbox
# and runtime suites on that. Arguments go to the tests. The guests must have been built.
source "$(dirname "$0")/setup.sh"

# Only our own crates go through a wrapper, and cargo keeps what it makes apart from their usual
# build. So the dependencies are reused, and only the program's name is taken for a while.
stage=$target/portable program=$target/release/tensorpen
rm -rf "$stage"
mkdir -p "$stage/release/deps" "$target/test-cache"
ln -s ../guests ../tools ../test-cache "$stage"
printf '#!/bin/sh\nexec "$@" --cfg tensorpen_portable -Copt-level=0 -Dwarnings\n' >"$stage/rustc"
chmod +x "$stage/rustc"

step "Building without Linux's calls"
[[ ! -e $program ]] || mv "$program" "$stage/usual"
restore() {
    rm -f "$program"
    [[ ! -e $stage/usual ]] || mv "$stage/usual" "$program"
}
trap restore EXIT
# shellcheck disable=SC2046
RUSTC_WORKSPACE_WRAPPER=$stage/rustc cargo build --release $(host_packages) \
    --bin tensorpen --test sandbox --test runtime --message-format json-render-diagnostics \
    >"$stage/built.json"
mv "$program" "$stage/release/tensorpen"
trap - EXIT
restore

imports=$(nm --dynamic --undefined-only "$stage/release/tensorpen")
if grep -wE 'malloc_trim|memfd_create|mincore|mremap' <<<"$imports" ||
    grep -aoE '/proc/(self/(oom_score_adj|statm)|sys/vm)' "$stage/release/tensorpen"; then
    fail "the portable build still uses these"
fi

cd tests
for suite in sandbox runtime; do
    step "Testing $suite without Linux's calls"
    built=$(sed -n "s|.*\"executable\":\"\([^\"]*/$suite-[0-9a-f]*\)\".*|\1|p" "$stage/built.json")
    # A test takes the program from the folder above its own.
    ln "$built" "$stage/release/deps/$suite"
    "$stage/release/deps/$suite" "$@"
done
