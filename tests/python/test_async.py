"""Pending handles, started calls, and asyncio."""

import asyncio

import numpy as np
import pytest
import tensorpen as tp
from support import guest, same


@pytest.fixture(params=["local", "remote"])
def lazy(request, tmp_path):
    """An async context, and `step`, whose script can wait for a file in `tmp_path`."""
    settings = {"asynchronous": True, "writable_dirs": [tmp_path]}
    is_local = request.param == "local"
    with tp.Context(**settings) if is_local else tp.local_cluster(1, **settings) as ctx:
        yield ctx, ctx.register(guest("probe"))["step"]


def test_calls_return_before_they_end(lazy, tmp_path):
    ctx, step = lazy
    held = step([1, 2], script=f"await {tmp_path}/go")
    later = held * 2 + 1
    same(step(5), np.int64(5))
    assert (held.is_ready, later.is_ready, later.dtype) == (False, False, np.int64)
    (tmp_path / "go").touch()
    assert later.shape == (2,)
    same(later, np.array([3, 5]))


def test_an_error_poisons_what_depends_on_it_and_sync_reports_it_once(lazy):
    ctx, step = lazy
    poisoned = step(0, script="reject no") + 1
    with pytest.raises(tp.RejectedError, match="`step`"):
        ctx.sync()
    ctx.sync()
    with pytest.raises(tp.RejectedError, match="`step`"):
        poisoned.numpy()


def test_the_event_loop_runs_while_handles_are_awaited(lazy, tmp_path):
    ctx, step = lazy

    async def open_the_gate():
        await asyncio.sleep(0.02)
        (tmp_path / "go").touch()

    async def fetch(handle):
        return await handle

    async def main():
        held = step(0, script=f"await {tmp_path}/go")
        fetches = [fetch(step(held, plus=n)) for n in range(200)]
        *arrays, _, _ = await asyncio.gather(*fetches, ctx.sync_async(), open_the_gate())
        same(np.stack(arrays), np.arange(200))
        with pytest.raises(tp.PanicError):
            await step(0, script="panic")

    asyncio.run(main())


def test_handles_can_be_gathered(lazy):
    _, step = lazy

    async def main():
        return await asyncio.gather(step([1, 1]), step([2, 2]))

    same(asyncio.run(main()), np.array([[1, 1], [2, 2]]))


def test_a_started_call_can_be_awaited_and_a_cancelled_wait_cancels_it(probe):
    async def main():
        same(await probe["step"].start(1, plus=1), np.int64(2))
        call = probe["step"].start(0, script="spin")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(call, 0.05)
        assert call.record().error == "Cancelled"

    asyncio.run(main())


def test_a_full_queue_refuses_a_started_call():
    with tp.Context(limits={"concurrent_calls": 1, "queued_calls": 0}) as ctx:
        step = ctx.register(guest("probe"))["step"]
        step.start(0, script="sleep")
        with pytest.raises(tp.BusyError, match="queued_calls"):
            step.start(0)
