"""On a real Ray cluster. It runs only under isolation.py."""

import contextlib
import os
import socket
import time

import isolation
import numpy as np
import psutil
import pytest
import ray
import tensorpen as tp
from support import (
    WORKER_0,
    WORKER_1,
    check_examples,
    close,
    death_in_a_call,
    floats,
    guest,
    has_ended,
    same,
    until,
    workers_under,
)
from tensorpen.ray import BatchFunction, cluster

X, W = floats(64, 8), floats(8, seed=1)
NODE_MEMORY = 2 << 30


@pytest.fixture(scope="module", autouse=True)
def node(tmp_path_factory):
    isolation.require()
    with pytest.raises(tp.InvalidArgumentError, match="ray.init"), cluster(1):
        pass
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENSORPEN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        ray.init(
            address="local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=200 << 20,
            _memory=NODE_MEMORY,
        )
    ray.data.DataContext.get_current().enable_progress_bars = False
    yield
    ray.shutdown()
    assert isolation.attempts_to_leave() == 0


@pytest.fixture(scope="module")
def step(local):
    return local.register(guest("probe"))["step"]


def dataset(blocks, **columns):
    parts = zip(*(np.array_split(column, blocks) for column in columns.values()), strict=True)
    block = ray.data.block.BlockAccessor.batch_to_block
    return ray.data.from_blocks([block(dict(zip(columns, part, strict=True))) for part in parts])


def collect(result):
    batch = result.take_batch(10_000)
    return {name: column[np.argsort(batch["id"])] for name, column in batch.items()}


def test_a_function_is_compiled_once_for_the_node(local):
    @ray.remote
    def call(function):
        # Both tasks then meet an empty cache at once.
        while len(os.listdir(meeting)) < 2:
            open(f"{meeting}/{os.getpid()}", "w").close()
        started = function.start(X, W)
        return started.result(), started.record().compiled, os.getpid()

    os.mkdir(meeting := os.path.expanduser("~/meeting"))
    score = local.register(guest("manual"))["score"]
    results, compiled, pids = zip(*ray.get([call.remote(score) for _ in range(2)]), strict=True)
    close(np.stack(results), np.stack([X @ W] * 2))
    assert (sum(compiled), len(set(pids))) == (1, 2)


def test_columns_map_by_name_and_others_pass_through(local):
    score = local.register(guest("score"))["score"].bind(weights=W, scale=2)
    (result,) = score.signature.results
    names = np.array([f"row {n}" for n in range(64)], object)
    rows = dataset(4, id=np.arange(64), features=X, name=names)
    mapper = BatchFunction(score, columns={"x": "features"}, results={result.name: "score"})
    got = collect(rows.map_batches(mapper, batch_size=10))
    assert list(got) == ["id", "name", "score"] and list(got["name"]) == list(names)
    close(got["score"], X @ W * 2)
    same(got["score"], score(X).numpy())


def test_a_failed_batch_fails_the_job_or_is_skipped(local):
    divisors = np.where(np.arange(40) == 13, 0, 3)
    rows = dataset(2, id=np.arange(40), A=np.arange(40) * 3, B=divisors)
    with pytest.raises(tp.RejectedError, match="zero"):
        rows.map_batches(BatchFunction(local.ops.Div), batch_size=10).materialize()
    skipping = BatchFunction(local.ops.Div, on_error="skip", keep_inputs=True)
    got = collect(rows.map_batches(skipping, batch_size=10))
    assert list(got) == ["id", "A", "B", "C"]
    same(got["C"], np.r_[0:10, 20:40])


def test_a_mistake_that_every_batch_would_meet_is_not_skipped(local):
    def apply(function, batch, **settings):
        return list(BatchFunction(function, on_error="skip", **settings)(batch))

    score = local.register(guest("score"))["score"].bind(weights=W)
    for message, function, batch, settings in [
        ("no column 'x' for `x` among features", score, {"features": X}, {}),
        ("astype", score, {"x": X.astype(np.float64)}, {}),
        ("no parameter 'weights'; it has: x", score, {"x": X}, {"columns": {"weights": "w"}}),
        ("has 1 rows and the batch has 64", local.ops.ReduceSum, {"data": X, "id": X}, {}),
        ("batch_format", score, [X], {}),
    ]:
        with pytest.raises(tp.InvalidArgumentError, match=message):
            apply(function, batch, **settings)


def test_a_column_of_lists_is_stacked(local):
    rows = ray.data.from_items([{"id": n, "X": [n, -n]} for n in range(4)], override_num_blocks=1)
    same(
        collect(rows.map_batches(BatchFunction(local.ops.Abs)))["Y"], np.arange(4)[:, None] * [1, 1]
    )


def test_a_call_keeps_to_its_tasks_cores_and_memory(local, step):
    @ray.remote
    def apply(mapper):
        try:
            return next(mapper({"x": np.arange(2)})), mapper._function()._context._settings.threads
        except tp.LimitExceededError as error:
            return error.message

    modest, greedy = (BatchFunction(step.bind(script=f"hoard {n}")) for n in (1, 1500))
    assert ray.get(apply.options(memory=100).remote(modest))[1] == 1
    assert ray.get(apply.options(num_cpus=2).remote(modest))[1] == 2
    assert "may hold 1.0 GiB" in ray.get(apply.remote(greedy))
    assert "may hold 1.2 GiB" in ray.get(apply.options(memory=1200 << 20).remote(greedy))


def test_a_job_gives_the_same_answer_when_a_worker_is_killed_part_way(step, tmp_path):
    die = death_in_a_call(step, tmp_path / "died")

    def doom(batch):
        if 40 in batch["id"]:
            die()
        return batch

    rows = dataset(8, id=np.arange(64), x=np.arange(64)).map_batches(doom)
    (result,) = step.signature.results
    got = collect(rows.map_batches(BatchFunction(step.bind(times=3))))
    same(got[result.name], np.arange(64) * 3)
    assert (tmp_path / "died").exists()


def test_the_manuals_examples():
    check_examples("docs/many-machines.md", lambda code: "dask" not in code)


def patiently(work):
    end = time.monotonic() + 60
    while True:
        try:
            return work()
        except tp.Error:
            assert time.monotonic() < end
            time.sleep(0.05)


def workers_of_actors():
    """Those that other tests have started are children of this process."""
    own = psutil.Process().children()
    return [worker for worker in workers_under() if worker not in own]


def test_ray_restarts_the_workers_of_a_cluster_of_actors(tmp_path, certificate):
    def job():
        there = step.options(device=WORKER_1)(np.arange(100_000), plus=1)
        return step.options(device=WORKER_0)(there, times=2).numpy()

    def the_one_that_spins():
        call = step.options(device=WORKER_1).start(0, script=f"gate {tmp_path}/go; spin")
        until((tmp_path / "go.reached").exists)
        (tmp_path / "go.reached").unlink()
        workers = workers_of_actors()
        [worker.cpu_percent() for worker in workers]
        time.sleep(0.3)
        return call, max(workers, key=psutil.Process.cpu_percent)

    (tmp_path / "go").touch()
    expected = (np.arange(100_000) + 1) * 2
    cert, key = certificate
    tls = tp.Tls(ca=cert, cert=cert, key=key, server_name="w")
    with cluster(2, memory=256 << 20, writable_dirs=[tmp_path], tls=tls) as ctx:
        step = ctx.register(guest("probe"))["step"]
        same(job(), expected)
        until(lambda: "CPU" not in ray.available_resources())
        with pytest.raises(tp.LimitExceededError, match="256.0 MiB"):
            step(0, script="hoard 300")

        # First the worker dies, and comes back at its address.
        call, worker = the_one_that_spins()
        worker.kill()
        with pytest.raises((tp.UnreachableError, tp.WorkerRestartedError)):
            call.result()
        same(patiently(job), expected)

        # Then its actor does, and finds the address taken, as it would on another node.
        call, worker = the_one_that_spins()
        (address,) = [c.laddr for c in worker.net_connections() if c.status == "LISTEN"]
        worker.parent().kill()
        until(lambda: has_ended(worker))
        with contextlib.ExitStack() as stack:

            def is_taken():
                # The port is freed a moment after the process has ended. Ray may be quicker still.
                with contextlib.suppress(OSError):
                    return stack.enter_context(socket.create_server(tuple(address)))
                return len(workers_of_actors()) == 2

            until(is_taken)
            same(patiently(job), expected)
        workers = workers_of_actors()
    assert len(workers) == 2
    until(lambda: all(map(has_ended, workers)))


def test_actors_without_tls_listen_on_loopback():
    with cluster(1):
        [worker] = workers_of_actors()
        assert [s.laddr.ip for s in worker.net_connections() if not s.raddr] == ["127.0.0.1"]


def test_a_cluster_that_ray_cannot_place_says_so():
    refusal = pytest.raises(tp.UnreachableError, match="fewer cores")
    with refusal, cluster(1, num_cpus=64, start_timeout=0.5):
        pass
