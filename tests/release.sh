#!/usr/bin/env bash
# The slow checks before a release, which take about three hours on two cores. They run in a fresh
# clone of the last commit, with nothing built or installed.
source "$(dirname "$0")/setup.sh"

step "Checking the committed modules"
tests/builtin.sh --check

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet "$root" "$scratch/tensorpen"
cd "$scratch/tensorpen"
unset CARGO_TARGET_DIR TENSORPEN_BUILTIN_DIR
export TENSORPEN_CACHE_DIR=$scratch/cache CARGO_INSTALL_ROOT=$scratch/installed

# tests/run.sh runs the README's other commands, through the docs test.
# shellcheck disable=SC2016
mapfile -t commands < <(sed -n '/^```sh$/,/^```$/p' README.md |
    grep -E '^(cargo (run|install) |tests/run\.sh)')
((${#commands[@]} >= 2)) || fail "README.md lacks the commands to run and to test"
for command in "${commands[@]}"; do
    step "$command"
    bash -c "$command" </dev/null
done
for check in portable guards install soak fuzz; do
    step "tests/$check.sh"
    # What a fuzzer has found must outlast the clone.
    "tests/$check.sh" </dev/null || { trap - EXIT && fail "tests/$check.sh failed in $PWD"; }
done
mkdir -p "$target/dist"
cp target/dist/* "$target/dist"
step "Ready to release"
