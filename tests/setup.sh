# shellcheck shell=bash
# Sourced by the other scripts. It installs the tools that the machine lacks into the build
# folder, without root, and reuses what an earlier run left there.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
mkdir -p "${CARGO_TARGET_DIR:-$root/target}"
target=$(cd "${CARGO_TARGET_DIR:-$root/target}" && pwd -P)
tools=$target/tools
wasm=wasm32-unknown-unknown
rust_version=1.96.0
export CARGO_TARGET_DIR=$target
# Tests that embed the library must not use the committed modules either.
export TENSORPEN_BUILTIN_DIR=$target/guests/builtin TENSORPEN_CACHE_DIR=$target/test-cache
cd "$root"

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS" >&2; }
has() { command -v "$1" >/dev/null; }
fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# Prints `-p NAME` for the crate in each folder.
packages() {
    local folder
    for folder; do
        sed -n '/^name = "/{s/name = "\(.*\)"/-p \1/p;q;}' "$folder/Cargo.toml"
    done
}

# One set of packages has one set of features, so that wasmtime is compiled once.
host_packages() {
    packages host proto proto/abi tests tests/fuzz-targets
}

guest_packages() {
    # shellcheck disable=SC2046
    packages $(find functions tests/guests/rust -name Cargo.toml -printf '%h\n' | sort)
}

# Runs a command with the toolchain and the build folder of the guests.
# RUSTFLAGS would replace the flags of .cargo/config.toml.
guest_side() {
    PATH=$tools/rust/bin:$PATH CARGO_TARGET_DIR=$target/guests env -u RUSTFLAGS "$@"
}

# conda_forge FOLDER PACKAGE...
conda_forge() {
    local folder=$1 installer
    shift
    for installer in micromamba mamba conda; do
        has "$installer" || continue
        rm -rf "$folder"
        MAMBA_ROOT_PREFIX=$tools/conda CONDA_PKGS_DIRS=$tools/conda/pkgs \
            "$installer" create --yes --quiet --prefix "$folder" -c conda-forge "$@" >&2 && return
    done
    rm -rf "$folder"
    return 1
}

has_wasm_target() {
    local libraries
    libraries=$(guest_side rustc --print target-libdir --target $wasm 2>/dev/null) &&
        compgen -G "$libraries/libstd-*.rlib" >/dev/null
}

# rustup waits for ever where its server cannot be reached. RUSTUP_SECONDS=0 skips it.
rust_from_rustup() {
    local seconds=${RUSTUP_SECONDS:-120} sysroot
    [[ $seconds != 0 ]] && has rustup || return 1
    step "Installing Rust $rust_version for $wasm with rustup, for at most $seconds s"
    RUSTUP_HOME=$tools/rustup timeout --kill-after 5 "$seconds" \
        rustup toolchain install $rust_version --no-self-update \
        --profile minimal --component clippy --target $wasm </dev/null >&2 &&
        sysroot=$(RUSTUP_HOME=$tools/rustup rustup run $rust_version rustc --print sysroot) &&
        ln -s "$sysroot" "$tools/rust"
}

rust_from_conda_forge() {
    step "Installing Rust $rust_version for $wasm from conda-forge"
    conda_forge "$tools/rust" rust=$rust_version rust-std-$wasm=$rust_version
}

set_up_rust() {
    has cargo || fail "cargo is not on the PATH: install Rust first"
    has_wasm_target && return
    mkdir -p "$tools"
    rm -rf "$tools/rust"
    has_wasm_target || rust_from_rustup || rust_from_conda_forge ||
        fail "no Rust toolchain for $wasm could be installed." \
            "Run \`rustup target add $wasm\`, or put micromamba on the PATH."
}

python_from_venv() {
    local python
    for python in python3 python3.14 python3.13 python3.12 python3.11; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null &&
            "$python" -m venv --clear "$tools/python" >/dev/null 2>&1 && return
    done
    return 1
}

# NumPy and ONNX supply the expected values, and ziglang is the C compiler for WebAssembly.
set_up_python() {
    local python=$tools/python/bin/python installed=$tools/python/requirements.txt
    if ! "$python" -m pip --version >/dev/null 2>&1; then
        step "Making a Python environment"
        python_from_venv || conda_forge "$tools/python" python=3.11 pip ||
            fail "the tests need Python 3.11 or later with its venv module." \
                "Install that (on Debian, python3-venv), or put micromamba on the PATH."
    fi
    cmp -s tests/requirements.txt "$installed" && return
    step "Installing tests/requirements.txt"
    PIP_ROOT_USER_ACTION=ignore \
        "$python" -m pip install --quiet --no-cache-dir --requirement tests/requirements.txt >&2
    cp tests/requirements.txt "$installed"
}

# Published models are downloaded once, into $target/models.
set_up_models() {
    set_up_python
    HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_PROGRESS_BARS=1 \
        "$tools/python/bin/python" tests/models/make_models.py "$target/models" >&2 ||
        fail "the models could not be downloaded from the Hugging Face hub"
}

# pip_install ENVIRONMENT ARGUMENT...
pip_install() {
    local environment=$1
    shift
    "$tools/python/bin/python" -m pip --python "$environment/bin/python" install --quiet \
        --disable-pip-version-check --no-compile --cache-dir "$tools/pip-cache" "$@" >&2
}

# Leaves the wheel's path in $wheel. It reuses what a release build of the binary has compiled.
build_wheel() {
    step "Building the wheel"
    rm -rf "$target/wheel"
    "$tools/python/bin/python" -m pip wheel --quiet --disable-pip-version-check --no-deps \
        --cache-dir "$tools/pip-cache" --wheel-dir "$target/wheel" ./host/python >&2
    wheel=$(echo "$target"/wheel/tensorpen-*-abi3-*.whl)
}
