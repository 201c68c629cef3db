"""Workers: our own, and those that an operator runs."""

import contextlib
import json
import os
import subprocess
import sysconfig

import numpy as np
import psutil
import pytest
import tensorpen as tp
from support import WORKER_0, WORKER_1, close, floats, guest, has_ended, same, workers_under

COMMAND = os.path.join(sysconfig.get_path("scripts"), "tensorpen")
TOKEN = "the-token-of-this-test"


@contextlib.contextmanager
def worker(*flags):
    command = [COMMAND, "worker", "--listen=127.0.0.1:0", *flags]
    environment = os.environ | {"TENSORPEN_TOKEN": TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def test_the_wheel_installs_the_command():
    assert subprocess.check_output([COMMAND, "--version"], text=True).split()[1] == tp.__version__


def test_calls_and_tensors_go_where_they_are_told(remote):
    where = remote.register(guest("probe"))["whereabouts"].options(numpy=True)
    here, first, second = remote.devices
    assert [where(), where.options(device=WORKER_1)()] == [first, second]
    with remote.device("/job:localhost"):
        assert where() == here
    with remote.device("/task:1"):
        assert where() == second

    x, weights = floats(300, 300), floats(300)
    w = remote.tensor(weights, device=WORKER_1)
    y = remote.register(guest("score"))["score"].options(device=w.device)(x, w)
    assert [w.device, (y + y).device, y.copy_to(WORKER_0).device] == [second, second, first]
    close(remote.ops.Neg(y + y), -2 * (x @ weights))
    assert "<not fetched>, shape=(300, 300)" in repr(remote.tensor(x))


def test_a_local_cluster_has_its_own_token_and_ends_its_workers():
    before = set(workers_under())
    with pytest.raises(KeyError), tp.local_cluster(2, devices=2, fallback=lambda call: 7) as ctx:
        workers = set(workers_under()) - before
        assert (len(workers), len(ctx.devices), int(ctx.ops.Seven())) == (2, 6, 7)
        for process in workers:
            assert process.environ()["TENSORPEN_TOKEN"] not in " ".join(process.cmdline())
            (address,) = [
                c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN
            ]
            assert address.ip == "127.0.0.1"
            with pytest.raises(tp.UnauthenticatedError):
                tp.Context(cluster=[f"{address.ip}:{address.port}"])
        raise KeyError
    assert all(map(has_ended, workers))


def test_a_killed_worker_fails_its_calls_and_no_others():
    before = set(workers_under())
    with tp.local_cluster(2, limits={"reconnect": "100ms"}) as ctx:
        step = ctx.register(guest("probe"))["step"]
        call = step.start(0, script="sleep")
        next(process for process in workers_under() if process not in before).kill()
        with pytest.raises(tp.UnreachableError):
            call.result()
        same(step.options(device=WORKER_1)(1), np.int64(1))


def test_a_cluster_comes_from_a_dict_a_file_or_tf_config(tmp_path, monkeypatch):
    with worker() as address:
        jobs = {"ps": [address]}
        (tmp_path / "cluster.toml").write_text(f'[cluster]\nps = ["{address}"]\n')
        monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": jobs}))
        assert tp.read_cluster(tmp_path / "cluster.toml") == tp.read_cluster() == jobs
        with tp.Context(cluster=jobs, token=TOKEN, device="/job:ps") as ctx:
            assert ctx.ops.Neg(1).device.startswith("/job:ps/")
            assert TOKEN not in repr(vars(ctx))
    with pytest.raises(tp.UnreachableError, match=address):
        tp.Context(cluster=jobs, token=TOKEN)


def test_workers_join_and_leave():
    with worker() as address, tp.Context(token=TOKEN) as ctx:
        ctx.join(WORKER_1, address)
        handle = ctx.tensor(np.arange(100_000), device=WORKER_1)
        assert (handle + 1).device == ctx.devices[1]
        ctx.leave(WORKER_1)
        assert len(ctx.devices) == 1
        with pytest.raises(tp.ContextExpiredError):
            handle.numpy()


def test_transfers_report_their_progress():
    seen, values = [], floats(1 << 20)
    with tp.local_cluster(1, on_transfer=seen.append) as ctx:
        handle = ctx.tensor(values)
        assert (seen[-1].is_upload, seen[-1].done, seen[-1].total) == (True, 4 << 20, 4 << 20)
        same(-handle, -values)
        assert (seen[-1].is_upload, seen[-1].done) == (False, 4 << 20)


def test_parts_tell_what_would_be_shipped(local):
    module = local.register(guest("score"))
    model = module["score"].bind(weights=floats(3))
    parts = [(part.kind, part.size) for part in model.parts()]
    assert parts == [("function", 0), ("module", guest("score").stat().st_size), ("tensor", 12)]
    assert [part.hash for part in model.parts()[:2]] == [model.hash, module.hash]


def test_tls(certificate):
    cert, key = certificate
    with worker(f"--tls-cert={cert}", f"--tls-key={key}", f"--tls-client-ca={cert}") as address:
        settings = {"cluster": [address], "token": TOKEN, "device": WORKER_0}
        with tp.Context(
            tls=tp.Tls(ca=cert, cert=cert, key=key, server_name="w"), **settings
        ) as ctx:
            same(ctx.ops.Neg(1), np.int64(-1))
        with pytest.raises(tp.UnauthenticatedError):
            tp.Context(tls=tp.Tls(ca=cert, server_name="w"), **settings)
