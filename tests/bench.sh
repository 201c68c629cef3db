#!/usr/bin/env bash
# Prints each speed and memory figure beside its baseline. Arguments go to the benchmark.
source "$(dirname "$0")/setup.sh"
set_up_rust
set_up_models

# A thousand contexts take more descriptors than the usual soft limit.
ulimit -n "$(ulimit -Hn)"

tests/guests.sh
cargo build --release
build_wheel

step "Installing the peers, and the wheel beside them"
[[ -e $tools/peers/bin/python ]] || "$tools/python/bin/python" -m venv --without-pip "$tools/peers"
pip_install "$tools/peers" --force-reinstall --no-deps "$wheel"
pip_install "$tools/peers" --constraint tests/python/requirements.txt "${wheel}[dask,ray]" \
    tensorflow-cpu==2.22.0 extism==1.1.1 extism-sys==1.41.0 onnx==1.24.0 onnxruntime==1.32.0
if ! has npm; then
    [[ -x $tools/node/bin/npm ]] || conda_forge "$tools/node" nodejs=20 ||
        fail "the WebAssembly peers need Node 20 or later. Install it, or put micromamba on the PATH."
    PATH=$tools/node/bin:$PATH
fi
mkdir -p "$tools/wasm-peers"
cp tests/benches/speed/package.json "$tools/wasm-peers"
npm install --prefix "$tools/wasm-peers" --ignore-scripts --no-audit --no-fund --no-update-notifier >&2

cargo bench -p tensorpen-tests --bench speed -- "$@"
