#!/usr/bin/env bash
# Usage: run.sh FOLDER SECONDS TARGET
# Runs one fuzzer that tests/fuzz.sh has built in that folder, and prints how far it got.
set -euo pipefail
work=$1 seconds=$2 name=$3
log=$work/$name.log
mkdir -p "$work/corpus/$name" "$work/found"
export FUZZ_SEEDS=$work/corpus/$name LD_LIBRARY_PATH=$work/bin
# Tensor files are synced when they are written, which takes long on a disk.
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm

# The targets wait 60 s for what must happen, and say more than a timeout here could.
if ! "$work/bin/$name" "$FUZZ_SEEDS" -max_total_time="$seconds" -max_len=8192 -timeout=150 \
    -rss_limit_mb=4096 -artifact_prefix="$work/found/$name-" >"$log" 2>&1; then
    tail -n 20 "$log" | cut -c 1-1000
    echo "$name failed. To repeat it: LD_LIBRARY_PATH=$work/bin $work/bin/$name FILE"
    exit 1
fi
echo "$name: $(tail -n 1 "$log"), $(grep -oE 'cov: [0-9]+ ft: [0-9]+' "$log" | tail -n 1)"
