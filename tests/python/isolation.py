"""Runs a command where Ray, Dask and TensorFlow can reach nothing, and leave nothing behind.

Usage: python isolation.py COMMAND...

It gets a network with only loopback, processes of its own that end with it, and a new home.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # No URL. Otherwise Ray reports that it does not report.
    "RAY_USAGE_STATS_REPORT_URL": "off",
    # Ray then uses loopback, and does not probe for the node's address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "NO_GCE_CHECK": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
}


def has_only_loopback():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def attempts_to_leave():
    """How often anything in this network has tried an address that it has no route to."""
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])


def require():
    if not (has_only_loopback() and SETTINGS.items() <= os.environ.items()):
        raise RuntimeError("run this through tests/python/isolation.py, as tests/run.sh does")


def inside(command):
    assert has_only_loopback()
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    child = subprocess.Popen(command)
    # This is the first process here, so it inherits the orphans.
    while (ended := os.wait())[0] != child.pid:
        pass
    return os.waitstatus_to_exitcode(ended[1])


def outside(command):
    # Ray's sockets go in the home, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        # Without this file Ray asks cloud metadata services, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = os.environ | SETTINGS | dict.fromkeys(["HOME", "TMPDIR", "RAY_TMPDIR"], home)
        unshare = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
        again = [sys.executable, __file__, "--inside"]
        return subprocess.call([*unshare, *again, *command], env=environment)


if __name__ == "__main__":
    sys.exit(inside(sys.argv[2:]) if sys.argv[1] == "--inside" else outside(sys.argv[1:]))
