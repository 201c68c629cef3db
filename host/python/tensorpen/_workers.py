"""Worker processes of our own."""

import contextlib
import os
import secrets
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import _command, _settings
from ._context import Context
from ._errors import InvalidArgumentError, IoError, UnreachableError

FIRST_WORKER = "/job:worker/task:0"
_READY = "listening on "


class WorkerProcess:
    """If this process is killed, the worker sees its standard input close, and exits."""

    def __init__(self, address: str, flags: Sequence[str], environment: Mapping[str, str]) -> None:
        listen = f"--listen={address}"
        command = [_command.find(), "worker", listen, "--exit-when-stdin-closes", *flags]
        inherited = {name: value for name, value in os.environ.items() if name != "TF_CONFIG"}
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={"TENSORPEN_LOG": "warn", **inherited, **environment},
                # Ctrl-C in a terminal is for the call, and not for the workers.
                process_group=0,
            )
        except OSError as error:
            raise IoError(f"cannot start a worker: {error}") from error
        self._owner = os.getpid()

    def ready(self) -> str:
        """Waits until it is ready, and gives its address."""
        line = self._process.stdout.readline() if self._process.stdout else ""
        if not line.startswith(_READY):
            raise UnreachableError("a worker ended before it was ready; its stderr says why")
        return line.removeprefix(_READY).strip()

    def reload(self) -> None:
        self._process.send_signal(signal.SIGHUP)

    def wait(self) -> None:
        self._process.wait()

    def stop(self) -> None:
        if os.getpid() == self._owner:
            with self._process:
                self._process.kill()


def plan(given: Mapping[str, Any]) -> tuple[list[str], dict[str, str]]:
    """The flags and the environment of workers for a context with these settings."""
    for name in ("cluster", "token"):
        if name in given:
            raise InvalidArgumentError(
                f"`{name}` cannot be given for workers that tensorpen starts"
            )
    # Bad settings are reported here once, and not by every worker.
    with Context(**given) as context:
        settings = context._settings
    environment = {"TENSORPEN_TOKEN": secrets.token_urlsafe(32)}
    if settings.cache_dir is not None:
        environment["TENSORPEN_CACHE_DIR"] = settings.cache_dir
    return settings.worker_flags(), environment


@contextlib.contextmanager
def local_cluster(workers: int, **settings: Any) -> Iterator[Context]:
    """Starts worker processes on loopback, and yields a context on them.

    They are `/job:worker/task:0` and so on, and the first is the default device. They have a token
    of their own. The keywords are those of `Context`, and hold for the workers too.
    """
    if "tls" in settings:
        raise InvalidArgumentError("`tls` cannot be given for workers on loopback")
    count, (flags, environment) = _settings.count("workers", workers), plan(settings)
    with contextlib.ExitStack() as stack:
        processes = []
        for _ in range(count):
            processes.append(WorkerProcess("127.0.0.1:0", flags, environment))
            stack.callback(processes[-1].stop)
        cluster, token = [process.ready() for process in processes], environment["TENSORPEN_TOKEN"]
        settings.setdefault("device", FIRST_WORKER)
        yield stack.enter_context(Context(cluster=cluster, token=token, **settings))
