"""Prints the seconds until TensorFlow's server listens, or the MiB that an idle Dask worker holds.

Usage: python isolation.py python lifecycle_peer.py {tensorflow,dask}
"""

import operator
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import isolation

HOST, PORT = "127.0.0.1", 7001
IDLE = 2


def spawn(stack, *args):
    process = subprocess.Popen([sys.executable, *args], stdout=sys.stderr)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def wait_for_port(process):
    while process.poll() is None:
        with suppress(ConnectionRefusedError), socket.create_connection((HOST, PORT)):
            return
        time.sleep(0.005)
    sys.exit("the server ended before it listened; tests/bench.sh installs it")


def tensorflow(stack):
    cluster = {"worker": [f"{HOST}:{PORT}"]}
    code = f"import tensorflow as tf; tf.distribute.Server({cluster}).join()"
    start = time.perf_counter()
    wait_for_port(spawn(stack, "-c", code))
    return time.perf_counter() - start


def dask(stack):
    import psutil
    from distributed import Client

    # Without a host, Dask would look for the machine's own address.
    common = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    wait_for_port(spawn(stack, "-m", "distributed.cli.dask_scheduler", f"--port={PORT}", *common))
    address = f"tcp://{HOST}:{PORT}"
    flags = ["--no-nanny", "--nthreads=1", *common]
    worker = spawn(stack, "-m", "distributed.cli.dask_worker", address, *flags)
    client = stack.enter_context(Client(address))
    assert client.submit(operator.add, 1, 2).result(timeout=60) == 3
    time.sleep(IDLE)
    return psutil.Process(worker.pid).memory_info().rss / 2**20


if __name__ == "__main__":
    isolation.require()
    with ExitStack() as stack:
        print({"tensorflow": tensorflow, "dask": dask}[sys.argv[1]](stack))
