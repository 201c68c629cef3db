#!/usr/bin/env bash
# Prints each speed and memory figure beside its baseline. Arguments go to the benchmark.
source "$(dirname "$0")/setup.sh"
set_up_rust
set_up_python

# TensorFlow is a baseline, and has an environment of its own since it pins its own NumPy.
if [[ ! -e $tools/peers/installed ]]; then
    step "Installing TensorFlow"
    "$tools/python/bin/python" -m venv "$tools/peers"
    "$tools/peers/bin/python" -m pip install --quiet --no-cache-dir tensorflow-cpu==2.22.0 >&2
    touch "$tools/peers/installed"
fi

# A thousand contexts take more descriptors than the usual soft limit.
ulimit -n "$(ulimit -Hn)"

tests/guests.sh
cargo build --release
cargo bench -p tensorpen-tests --bench speed -- "$@"
