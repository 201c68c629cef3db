"""On a real Dask cluster. It runs only under isolation.py."""

import re

import dask.array as da
import isolation
import numpy as np
import pytest
import tensorpen as tp
from distributed import Client, LocalCluster
from support import check_examples, close, death_in_a_call, floats, guest, same

X, W = floats(64, 8), floats(8, seed=1)


@pytest.fixture(scope="module")
def client():
    isolation.require()
    # With every host named, Dask does not probe for its own address.
    hosts = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    hosts["worker_dashboard_address"] = "127.0.0.1:0"
    hosts["scheduler_kwargs"] = {"dashboard": False}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **hosts) as cluster,
        Client(cluster) as made,
    ):
        yield made
    assert isolation.attempts_to_leave() == 0


@pytest.mark.parametrize("scheduler", ["distributed", "threads"])
@pytest.mark.parametrize("as_numpy", [True, False])
def test_a_function_maps_over_blocks(client, local, scheduler, as_numpy):
    score = local.register(guest("score"))["score"].bind(weights=W).options(numpy=as_numpy)
    blocks = da.from_array(X, chunks=(8, -1))
    scores = blocks.map_blocks(score, scale=2.0, drop_axis=1, dtype=np.float32)
    whole, total = da.compute(scores, (scores[::2] + 1).sum(), scheduler=scheduler)
    close(whole, X @ W * 2)
    close(total, ((X @ W * 2)[::2] + 1).sum())


def test_functions_that_differ_only_in_what_is_bound_are_different_tasks(client, local):
    add, ones = local.ops.Add.options(numpy=True), da.ones(4, dtype=np.int64, chunks=2)
    two, three = da.compute(*(ones.map_blocks(add.bind(B=n)) for n in (1, 2)))
    same(three - two, np.ones(4, np.int64))


def test_the_manuals_example(client):
    check_examples("docs/many-machines.md", lambda code: not re.search(r"\bray\b", code))


def test_a_guests_error_reaches_the_client(client, local):
    step = local.register(guest("probe"))["step"].bind(script="panic in a block")
    with pytest.raises(tp.PanicError, match="in a block"):
        da.arange(4, chunks=2).map_blocks(step, meta=np.int64([])).compute()


def test_a_job_gives_the_same_answer_when_a_worker_is_killed_part_way(client, local, tmp_path):
    step = local.register(guest("probe"))["step"].options(numpy=True)
    die = death_in_a_call(step, tmp_path / "died")

    def doom(block):
        if 120 in block:
            die()
        return block

    blocks = da.arange(96, chunks=8).map_blocks(step, times=3, meta=np.int64([]))
    blocks = blocks.rechunk(12).map_blocks(doom, meta=np.int64([]))
    same(blocks.map_blocks(step, plus=1, meta=np.int64([])).compute(), np.arange(96) * 3 + 1)
    assert (tmp_path / "died").exists()
