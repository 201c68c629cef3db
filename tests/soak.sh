#!/usr/bin/env bash
# Puts workers through faults and hard use at full size. tests/run.sh does so briefly.
# Usage: tests/soak.sh [--seconds=N] [TRIAL...]
# shellcheck disable=SC2086
source "$(dirname "$0")/setup.sh"
PATH=$PATH:/usr/sbin:/sbin
{ has ip && has tc; } || fail "the soak needs the commands ip and tc, of the package iproute2"
tests/guests.sh guest-probe
host=$(host_packages)
cargo build --release $host
cargo test --release $host --test soak -- --full "$@"
