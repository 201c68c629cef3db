"""Times the Python package beside its peers, and prints each row as JSON.

Usage: python isolation.py python python_rows.py {calls,batches} BENCH_MODULE
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import isolation
import numpy as np
import tensorpen as tp

# Extism keeps the input outside the plug-in, which reads and writes it through imports.
PLUGIN = b"""(module
  (import "extism:host/env" "input_length" (func $length (result i64)))
  (import "extism:host/env" "input_load_u64" (func $load (param i64) (result i64)))
  (import "extism:host/env" "alloc" (func $alloc (param i64) (result i64)))
  (import "extism:host/env" "store_u64" (func $store (param i64 i64)))
  (import "extism:host/env" "output_set" (func $output (param i64 i64)))
  (memory 64)
  (func (export "empty") (result i32) i32.const 0)
  (func (export "echo") (result i32) (local $at i64) (local $n i64) (local $out i64)
    (local.set $out (call $alloc (local.tee $n (call $length))))
    (loop $read
      (i64.store (i32.wrap_i64 (local.get $at)) (call $load (local.get $at)))
      (local.set $at (i64.add (local.get $at) (i64.const 8)))
      (br_if $read (i64.lt_u (local.get $at) (local.get $n))))
    (local.set $at (i64.const 0))
    (loop $write
      (call $store
        (i64.add (local.get $out) (local.get $at)) (i64.load (i32.wrap_i64 (local.get $at))))
      (local.set $at (i64.add (local.get $at) (i64.const 8)))
      (br_if $write (i64.lt_u (local.get $at) (local.get $n))))
    (call $output (local.get $out) (local.get $n))
    i32.const 0))"""
CORES = len(os.sched_getaffinity(0))


def best_of(rounds, *trials):
    """The least seconds for one run of each `(count, work)`. They take turns."""
    best = [float("inf")] * len(trials)
    for _ in range(rounds):
        for index, (count, work) in enumerate(trials):
            start = time.perf_counter()
            for _ in range(count):
                work()
            best[index] = min(best[index], (time.perf_counter() - start) / count)
    return best


def row(name, unit, ours, baseline, theirs, most=None, least=None):
    scale = {"µs": 1e6, "ms": 1e3}.get(unit, 1)
    fields = [f"Python: {name}", unit, ours * scale, baseline, theirs * scale, most, least]
    print(json.dumps(fields), file=ROWS, flush=True)


def start_ray():
    import ray

    quiet = {"include_dashboard": False, "log_to_driver": False, "logging_level": "ERROR"}
    ray.init(address="local", num_cpus=CORES, object_store_memory=4 << 30, **quiet)
    return ray


def local_calls(tf):
    import extism

    ctx, plugin = tp.Context(), extism.Plugin(PLUGIN)
    one, theirs = ctx.tensor(1.0), tf.constant(1.0)
    assert (one + one).item() == tf.add(theirs, theirs).numpy() == 2
    ours, add = best_of(30, (2000, lambda: one + one), (500, lambda: tf.add(theirs, theirs)))
    row("scalar add on handles", "µs", ours, "TensorFlow", add, most=0.5)

    double, small = ctx.register(MODULE)["double"], np.ones(4, np.float32)
    handle = ctx.tensor(small)
    on_handle, on_array, empty = best_of(
        30,
        (2000, lambda: double(handle)),
        (2000, lambda: double(small).numpy()),
        (2000, lambda: plugin.call("empty", b"")),
    )
    row("small call on a handle", "µs", on_handle, "Extism's empty call", empty, most=1)
    row("the same, array in and array out", "µs", on_array, "Extism's empty call", empty, most=1)

    large = np.arange(1 << 20, dtype=np.float32)
    data = large.tobytes()
    assert plugin.call("echo", data) == data and np.array_equal(double(large), large * 2)
    ours, echo = best_of(
        30, (20, lambda: double(large).numpy()), (5, lambda: plugin.call("echo", data))
    )
    row("4 MiB array in and out, doubled", "ms", ours, "Extism's echo", echo, most=0.25)


def round_trips(tf):
    """Each adds a scalar that the worker holds to itself, and fetches the sum."""
    jobs, device = {"worker": ["127.0.0.1:7001"]}, "/job:worker/replica:0/task:0/device:CPU:0"
    with ExitStack() as stack:
        code = f"import tensorflow as tf; tf.distribute.Server({jobs}).join()"
        stack.callback(subprocess.Popen([sys.executable, "-c", code]).kill)
        tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec(jobs))
        stack.enter_context(tf.device(device))
        tf_one = tf.add(0.5, 0.5)
        assert tf.add(tf_one, tf_one).backing_device == device

        ray = start_ray()
        stack.callback(ray.shutdown)
        ray_add, ray_one = ray.remote(lambda a, b: a + b).remote, ray.put(np.float32(1))
        one = stack.enter_context(tp.local_cluster(1)).tensor(1.0)
        assert (one + one).device == device
        trials = [
            (500, lambda: (one + one).numpy()),
            (100, lambda: tf.add(tf_one, tf_one).numpy()),
            (50, lambda: ray.get(ray_add(ray_one, ray_one))),
        ]
        assert [work() for _, work in trials] == [2, 2, 2]
        ours, tensorflow, task = best_of(20, *trials)
    row("remote round trip", "µs", ours, "TensorFlow", tensorflow, most=1 / 3)
    row("remote round trip", "µs", ours, "a Ray task", task, most=1 / 8)


def calls():
    import tensorflow as tf

    local_calls(tf)
    round_trips(tf)


def batches():
    from tensorpen.ray import BatchFunction

    ray, rng, width, rows = start_ray(), np.random.default_rng(0), 256, 16 << 10
    ray.data.DataContext.get_current().enable_progress_bars = False
    data = rng.random((1 << 20, width), np.float32)
    # Blocks of Ray Data's own default size, 128 MiB.
    dataset = ray.data.from_numpy(np.split(data, 8)).materialize()
    examples = tp.Context(threads=1).builtin("examples")
    nearest = examples["nearest"].bind(train=data[:512], labels=np.arange(512))
    score = examples["score"].bind(weights=data[0])

    def compare(name, function, param):
        mapper = BatchFunction(function, columns={param: "data"})

        def through_ray():
            assert dataset.map_batches(mapper, batch_size=rows).materialize().count() == len(data)

        def plain():
            with ThreadPoolExecutor(CORES) as pool:
                list(pool.map(function.options(numpy=True), np.split(data, len(data) // rows)))

        ours, theirs = best_of(4, (1, through_ray), (1, plain))
        row(
            f"`map_batches` over 1 GiB, {name}",
            "GiB/s",
            1 / ours,
            "plain calls",
            1 / theirs,
            least=0.8,
        )

    compare("nearest of 512 rows", nearest, "queries")
    compare("one dot product a row", score, "x")
    ray.shutdown()


if __name__ == "__main__":
    isolation.require()
    # The peers print too.
    ROWS, MODULE = os.fdopen(os.dup(1), "w"), sys.argv[2]
    os.dup2(2, 1)
    {"calls": calls, "batches": batches}[sys.argv[1]]()
    # Leaving normally would wait for TensorFlow's server, which is gone.
    os._exit(0)
