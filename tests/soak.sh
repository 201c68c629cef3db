#!/usr/bin/env bash
# Runs workers under faults for so many seconds, 60 by default, and checks every answer.
source "$(dirname "$0")/setup.sh"
tests/guests.sh guest-probe
cargo build --release
cargo bench -p tensorpen-tests --bench soak -- "$@"
