"""Paths, and helpers that several tests share."""

import io
import os
import re
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import psutil

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
WORKER_0, WORKER_1 = "/job:worker/task:0", "/job:worker/task:1"


def guest(name):
    """The module that tests/guests.sh built from the crate `guest-NAME`."""
    return TARGET / f"guests/wasm32-unknown-unknown/guest/guest_{name}.wasm"


def same(actual, expected):
    """Equal in values, shape and dtype."""
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def close(actual, expected):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-4, atol=1e-4, strict=True)


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.005)
    return found


def command_for(code):
    """A new interpreter that runs the code, with `np`, `tp` and the path `PROBE` at hand."""
    prelude = "import os, sys, time, numpy as np, tensorpen as tp\n"
    prelude += f"PROBE = {str(guest('probe'))!r}\n"
    return [sys.executable, "-c", prelude + textwrap.dedent(code)]


def run(code):
    """What the code prints. It must end well, and say nothing on stderr."""
    ended = subprocess.run(command_for(code), capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stdout
    return ended.stdout


def check_examples(page, wanted=lambda code: True):
    """Runs the `python` blocks of a page. A `text` block right after one is what it must print."""
    pattern = r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?"
    blocks = [b for b in re.findall(pattern, (ROOT / page).read_text(), re.DOTALL) if wanted(b[0])]
    assert any(expected for _, expected in blocks)
    names = {"__name__": "example", "print": lambda *items: print(*items, file=printed)}
    for code, expected in blocks:
        printed = io.StringIO()
        exec(compile(code, page, "exec"), names)
        assert printed.getvalue() == expected, code


def death_in_a_call(step, marker):
    """Something that, the first time, has its process killed while a guest spins in it."""

    def die():
        if not marker.exists():
            marker.touch()
            step.prepare()
            threading.Timer(0.05, os.kill, [os.getpid(), 9]).start()
            step(0, script="spin")

    return die


def workers_under(process=None):
    """The `tensorpen worker` processes that descend from it, oldest first."""

    def is_worker(child):
        try:
            return child.name() == "tensorpen" and child.cmdline()[1:2] == ["worker"]
        except psutil.Error:
            return False

    children = (process or psutil.Process()).children(recursive=True)
    return sorted(filter(is_worker, children), key=lambda child: child.pid)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
