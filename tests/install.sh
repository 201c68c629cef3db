#!/usr/bin/env bash
# Installs the last commit in each way that users do, deletes its sources, and tries what was
# installed. What would be published is left in target/dist. Nothing is uploaded.
source "$(dirname "$0")/setup.sh"
ways=("$@")
((${#ways[@]})) || ways=(git crates wheel)
for way in "${ways[@]}"; do
    [[ $way =~ ^(git|crates|wheel)$ ]] || fail "usage: tests/install.sh [git] [crates] [wheel]"
done
set_up_rust
set_up_python

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
dist=$target/dist
clone=$scratch/clone
published=(tensorpen{,-abi,-guest,-kernels,-macros,-proto})
version=$(sed -n '/^version = "/{s/version = "\(.*\)"/\1/p;q;}' Cargo.toml)
unset TENSORPEN_BUILTIN_DIR TENSORPEN_TOKEN TF_CONFIG
# Dependencies come from the shared build folder. Cargo would also take our crates there for those
# of any copy of the workspace, unless a wrapper sets them apart.
export RUSTC_WORKSPACE_WRAPPER=${RUSTC_WORKSPACE_WRAPPER:-$(command -v env)}

# Users' folders have spaces in their names, and lie inside workspaces that do not list them.
home="$scratch/a user's folder"
mkdir -p "$home" "$dist"
printf '[workspace]\nresolver = "3"\n' >"$home/Cargo.toml"
cp functions/examples/data/digits{,_expected}.npz "$home"
cd "$scratch"

# Cargo goes by files' times, and those in an archive are old.
unpack() { mkdir -p "$2" && tar --extract --touch --file "$1" --directory "$2"; }

# Leaves the .crate files in $dist, and makes Cargo take them for those of the registry.
package_crates() {
    local crate
    [[ -e $scratch/packaged ]] && return
    step "Packaging the crates"
    git clone --quiet "$root" "$clone"
    # What follows is the verification. Cargo's own would compile wasmtime once more.
    (cd "$clone" && cargo package --quiet --locked --no-verify "${published[@]/#/--package=}")
    rm -rf "$clone" "$dist"/*.crate
    mkdir .cargo
    echo '[patch.crates-io]' >.cargo/registry.toml
    for crate in "${published[@]}"; do
        cp "$target/package/$crate-$version.crate" "$dist"
        (($(wc -c <"$dist/$crate-$version.crate") < 10000000)) || fail "$crate is over 10 MB"
        unpack "$dist/$crate-$version.crate" packaged
        [[ $crate == tensorpen ]] ||
            echo "$crate.path = 'packaged/$crate-$version'" >>.cargo/registry.toml
    done
}

# with_packaged_crates COMMAND...
with_packaged_crates() {
    cp "$scratch"/.cargo/{registry,config}.toml
    "$@"
    rm "$scratch/.cargo/config.toml"
}

# run_main_job PREFIX: with no Rust on the PATH, and nothing in the cache.
run_main_job() (
    step "Classifying the digits on a worker"
    cd "$home"
    rm -f predicted.npy
    env -i HOME="$1/home" "$1/bin/tensorpen" run examples:nearest digits.npz --workers 1 \
        --output predicted.npy
    "$tools/python/bin/python" -c 'import numpy as np
expected = np.load("digits_expected.npz")["predicted"]
np.testing.assert_array_equal(np.load("predicted.npy"), expected, strict=True)'
)

# write_function PREFIX SDK [FLAG...]: the new crate must get an SDK whose source starts with SDK.
write_function() (
    step "Making, testing, building and running a function"
    local prefix=$1 sdk=$2 crate="my function" printed
    shift 2
    cd "$home"
    rm -rf "$crate"
    unset RUSTC_WORKSPACE_WRAPPER
    export PATH=$prefix/bin:$tools/rust/bin:$PATH TENSORPEN_CACHE_DIR=$prefix/cache
    export CARGO_TARGET_DIR=$target/crates
    tensorpen new "$crate" "$@"
    printed=$(cd "$crate" && cargo tree --quiet --depth 1)
    [[ $printed == *"tensorpen-guest v$version ($sdk"* ]] || fail "the SDK is not $sdk: $printed"
    printed=$(cd "$crate" && cargo test --quiet)
    [[ $printed == *"1 passed"* ]] || fail "the crate's test did not run: $printed"
    printed=$(tensorpen build "$crate")
    printed=$(tensorpen run "$printed" x='[[1, 2], [3, 4]]' weights='[1, 10]' --workers 1)
    [[ $printed == *"[21. 43.]" ]] || fail "the function gave $printed"
)

from_git() {
    step "Installing from a git URL"
    local prefix="$scratch/from git" url=file://$scratch/origin/tensorpen-install-check.git
    local copies=${CARGO_HOME:-$HOME/.cargo}/git
    git clone --quiet --bare "$root" "${url#file://}"
    cargo install --locked --git "$url" --root "$prefix" tensorpen
    write_function "$prefix" "$copies/checkouts/tensorpen-install-check-"

    # Cargo clears out its copies in time. `--sdk` makes a crate that outlasts them.
    rm -rf "$copies"/{checkouts,db}/tensorpen-install-check-*
    run_main_job "$prefix"
    "$prefix/bin/tensorpen" new "$home/lasting" --sdk "$url"
    (cd "$home/lasting" && cargo tree --quiet --depth 1) | grep -F "($url#" >&2
    rm -rf "$copies"/{checkouts,db}/tensorpen-install-check-*
}

from_crates() {
    package_crates
    step "Installing from the packaged crates"
    local prefix="$scratch/from crates" source=$scratch/packaged/tensorpen-$version
    with_packaged_crates cargo install --locked --path "$source" --root "$prefix"
    rm -rf "$source"
    run_main_job "$prefix"
    with_packaged_crates write_function "$prefix" "$scratch/packaged/tensorpen-guest-"
}

# Leaves the source distribution in $dist, with a wheel that was built from nothing else.
package_python() {
    step "Building the source distribution, and the wheel from that"
    local bin=$tools/publishing/bin
    [[ -e $bin/python ]] || "$tools/python/bin/python" -m venv --without-pip "$tools/publishing"
    pip_install "$tools/publishing" auditwheel==6.8.2 build==1.6.1 maturin==1.17.0 \
        patchelf==0.19.3.0 twine==7.0.0
    rm -f "$dist"/*.{whl,tar.gz}
    git clone --quiet "$root" "$clone"
    PATH=$bin:$PATH pyproject-build --no-isolation --sdist --outdir "$dist" "$clone/host/python" >&2
    unpack "$dist/tensorpen-$version.tar.gz" sdist
    rm -rf "$clone"
    "$tools/python/bin/python" -m pip wheel --quiet --disable-pip-version-check --no-deps \
        --cache-dir "$tools/pip-cache" --wheel-dir untagged "sdist/tensorpen-$version" >&2
    rm -rf sdist
    # Unlike maturin, it looks at the command too when it finds the oldest glibc that will do.
    PATH=$bin:$PATH auditwheel repair --wheel-dir "$dist" untagged/*.whl
    "$bin/twine" check --strict "$dist"/*.{whl,tar.gz} >&2
}

from_wheel() {
    package_crates
    package_python
    step "Installing the wheel in a new environment"
    local prefix="$scratch/from wheel"
    "$tools/python/bin/python" -m venv --without-pip "$prefix"
    pip_install "$prefix" "$dist/tensorpen-$version"-cp311-abi3-manylinux*.whl
    run_main_job "$prefix"
    (cd "$home" && env -i HOME="$prefix/home" "$prefix/bin/python" -c 'import numpy as np
import tensorpen as tp
with tp.local_cluster(1) as context:
    predicted = context.builtin("examples")["nearest"](**np.load("digits.npz")).numpy()
np.testing.assert_array_equal(predicted, np.load("digits_expected.npz")["predicted"], strict=True)')
    with_packaged_crates write_function "$prefix" "$scratch/packaged/tensorpen-guest-"
}

for way in "${ways[@]}"; do "from_$way"; done
step "Installed and ran from: ${ways[*]}"
