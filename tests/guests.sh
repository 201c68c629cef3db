#!/usr/bin/env bash
# Builds the Rust guests from source: all of them, or the crates named as arguments.
source "$(dirname "$0")/setup.sh"
set_up_rust

if (($#)); then
    crates=$(printf -- '-p %s\n' "$@")
else
    crates=$(guest_packages)
fi
# shellcheck disable=SC2086
guest_side cargo build --target $wasm --profile guest $crates

mkdir -p "$TENSORPEN_BUILTIN_DIR"
for folder in functions/*/; do
    name=$(basename "$folder")
    ln -sf "../$wasm/guest/tensorpen_$name.wasm" "$TENSORPEN_BUILTIN_DIR/$name.wasm"
done
