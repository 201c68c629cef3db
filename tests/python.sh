#!/usr/bin/env bash
# Builds the wheel, installs it in a new environment, checks its types and tests it there.
# Arguments go to pytest. The guests must have been built.
source "$(dirname "$0")/setup.sh"
set_up_models
build_wheel

step "Installing the wheel in a new environment"
environment=$tools/installed
"$tools/python/bin/python" -m venv --clear --without-pip "$environment"
export PATH=$environment/bin:$PATH MYPY_CACHE_DIR=$tools/mypy-cache
pins=tests/python/requirements.txt
pip_install "$environment" --constraint $pins "$wheel"
# Without any extra.
python -c 'import tensorpen as tp; assert tp.Context().ops.Add(1, 2).item() == 3'
"$environment/bin/tensorpen" --version
pip_install "$environment" --requirement $pins "${wheel}[bf16,dask,onnx,ray]"

step "Checking the package's types, and its stubs against the extension"
(cd host/python && mypy tensorpen backend.py)
python -m mypy.stubtest tensorpen._native

step "Testing the package, alone and on Ray and Dask"
# The tests get an empty home, and some of them run cargo.
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
python tests/python/isolation.py pytest -c tests/python/pytest.ini --quiet "${@:-tests/python}"
