#!/usr/bin/env bash
# Refreshes the committed modules in host/builtin from functions/. Each ends with a custom section
# that holds the hash of its sources; with --check, that is compared and nothing is built.
source "$(dirname "$0")/setup.sh"
[[ $* == "" || $* == --check ]] || fail "usage: tests/builtin.sh [--check]"

section=tensorpen_sources

source_hash() {
    {
        find proto/abi guest-sdk "functions/$1"/{Cargo.toml,src} -type f \
            \( -name Cargo.toml -o -name build.rs -o -path '*/src/*' \) -not -path '*/tests/*' \
            -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
        cat .cargo/config.toml
        sed -n '/^\[profile\.guest/,/^$/p' Cargo.toml
        cargo tree --quiet -p "tensorpen-$1" --target $wasm --edges normal,no-proc-macro \
            --prefix none | cut -d ' ' -f 1,2 | LC_ALL=C sort -u
    } | sha256sum | cut -c 1-64
}

check() {
    local hash
    hash=$(source_hash "$1")
    tail -c 64 "host/builtin/$1.wasm" 2>/dev/null | cmp -s - <(printf %s "$hash") && return
    echo "host/builtin/$1.wasm is not built from today's sources: run tests/builtin.sh" >&2
    stale=1
}

# Panic messages hold the paths of source files, which must not depend on the machine.
remap_flags() {
    local cargo_home=${CARGO_HOME:-$HOME/.cargo} folder
    printf "'--remap-path-prefix=%s'," "$root=." "$target=target" "$cargo_home=cargo" \
        "$(guest_side rustc --print sysroot)=rust"
    for folder in "$cargo_home"/registry/src/*; do
        printf "'--remap-path-prefix=%s'," "$folder=crates"
    done
}

byte() { printf '%b' "\\x$(printf %02x "$1")"; }

refresh() {
    local hash built=$target/builtin/$wasm/guest/tensorpen_$1.wasm
    hash=$(source_hash "$1")
    guest_side cargo build -p "tensorpen-$1" --target $wasm --profile guest \
        --target-dir "$target/builtin" --config "target.$wasm.rustflags=[$(remap_flags)]"
    if grep -qaF -e "$root/" -e "${CARGO_HOME:-$HOME/.cargo}/" "$built"; then
        fail "$built holds a path of this machine"
    fi
    mkdir -p host/builtin
    {
        cat "$built"
        byte 0
        byte $((1 + ${#section} + ${#hash}))
        byte ${#section}
        printf %s "$section$hash"
    } >"host/builtin/$1.wasm"
    wc -c "host/builtin/$1.wasm"
}

stale=0
(($#)) || set_up_rust
for folder in functions/*/; do
    if (($#)); then check "$(basename "$folder")"; else refresh "$(basename "$folder")"; fi
done
exit $stale
