"""Whatever listens does so on loopback, unless it is told otherwise."""

import contextlib
import subprocess

import isolation
import psutil
import pytest
import tensorpen as tp
from support import guest, until, workers_under


@pytest.fixture(autouse=True)
def own_network():
    """In which the default port is free."""
    isolation.require()


@contextlib.contextmanager
def running(*arguments):
    with subprocess.Popen(["tensorpen", *arguments], stdout=subprocess.PIPE) as child:
        try:
            yield psutil.Process(child.pid)
        finally:
            child.terminate()


def listeners(process):
    """The addresses that the system, not the program, says it is bound to."""
    with contextlib.suppress(psutil.NoSuchProcess):
        sockets = process.net_connections("inet")
        return [tuple(each.laddr) for each in sockets if not each.raddr]
    return []


def test_a_worker_and_its_metrics():
    with running("worker", "--metrics", "9464") as worker:
        until(lambda: len(listeners(worker)) >= 2)
        assert sorted(listeners(worker)) == [("127.0.0.1", 7070), ("127.0.0.1", 9464)]


def test_the_workers_of_a_run():
    call = [f"{guest('probe')}:step", "0", "--attr", "script=sleep"]
    with running("run", *call, "--workers", "2") as run:

        def hosts():
            return [host for child in run.children() for host, _ in listeners(child)]

        until(lambda: len(hosts()) >= 2)
        assert hosts() == ["127.0.0.1"] * 2 and not listeners(run)


def test_the_workers_of_a_local_cluster():
    others = workers_under()
    with tp.local_cluster(2):
        own = [worker for worker in workers_under() if worker not in others]
        assert [host for worker in own for host, _ in listeners(worker)] == ["127.0.0.1"] * 2
