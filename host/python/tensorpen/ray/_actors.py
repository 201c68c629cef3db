"""Workers as Ray actors, and a context that follows them through restarts."""

import contextlib
import json
import os
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import ray

from .. import _settings
from .._context import Context
from .._errors import ClosedError, Error, InvalidArgumentError, UnreachableError
from .._settings import Tls
from .._waiting import log
from .._workers import FIRST_WORKER, WorkerProcess, plan


def _scratch_file() -> IO[bytes]:
    """Where a worker can read it through `/proc`, it has no name to outlive a killed actor."""
    if Path(f"/proc/{os.getpid()}/fd").is_dir():
        return tempfile.TemporaryFile()
    return tempfile.NamedTemporaryFile()


class Keeper:
    """The actor. It runs a worker process, and dies with it, so that Ray starts both again."""

    def __init__(
        self, flags: list[str], environment: dict[str, str], is_open: bool, driver: str | None
    ) -> None:
        """Unless `is_open`, it serves on loopback, which only the node `driver` reaches."""
        self._flags, self._environment = flags, environment
        self._is_open, self._driver = is_open, driver
        self._worker: WorkerProcess | None = None
        self._address: str | None = None
        self._serving = threading.Lock()

    def locate(self, earlier: str | None) -> str:
        """Holds a port until `serve`: the earlier one if it can, so that nobody need be told."""
        if not self._is_open and ray.get_runtime_context().get_node_id() != self._driver:
            raise InvalidArgumentError(
                "Ray placed a worker on another node than this program's, so it must listen beyond "
                "loopback; give `tls`, or `insecure=True` on a network that you trust"
            )
        if self._address is None:
            host = ray.util.get_node_ip_address() if self._is_open else "127.0.0.1"
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            try:
                port = int(earlier.rpartition(":")[2]) if earlier else 0
                self._held = socket.create_server((host, port), family=family)
            except OSError:
                self._held = socket.create_server((host, 0), family=family)
            port = self._held.getsockname()[1]
            self._address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return self._address

    def serve(self, peers: list[str]) -> None:
        """Starts the worker, or tells the running one whom it may dial now."""
        with self._serving:
            self._serve(peers)

    def _serve(self, peers: list[str]) -> None:
        if self._address is None:
            raise UnreachableError("the actor has restarted since it was located")
        if self._worker is None:
            self._config = _scratch_file()
        name = self._config.name
        config = Path(name if isinstance(name, str) else f"/proc/{os.getpid()}/fd/{name}")
        config.write_text(f"peers = {json.dumps(peers)}\n")
        if self._worker is not None:
            self._worker.reload()
            return
        self._held.close()
        worker = WorkerProcess(
            self._address, [f"--config={config}", *self._flags], self._environment
        )
        worker.ready()
        self._worker = worker

    def watch(self) -> None:
        """Ends when the worker does, and at once if this actor has restarted without one."""
        if self._worker is not None:
            self._worker.wait()
            os._exit(1)


class _Crew:
    """The actors, and where each one's worker listens."""

    def __init__(self, actors: list[Any], timeout: float) -> None:
        self._actors, self._is_done = actors, threading.Event()
        self.addresses: list[str] = _get([actor.locate.remote(None) for actor in actors], timeout)
        _get([actor.serve.remote(self.addresses) for actor in actors], timeout)

    @contextlib.contextmanager
    def followed_by(self, context: Context) -> Iterator[None]:
        for task in range(len(self._actors)):
            follow = threading.Thread(target=self._follow, args=(context, task), daemon=True)
            follow.start()
        try:
            yield
        finally:
            self._is_done.set()

    def _follow(self, context: Context, task: int) -> None:
        actor, name, joined = self._actors[task], f"/job:worker/task:{task}", self.addresses[task]
        is_serving = True
        while True:
            if is_serving:
                with contextlib.suppress(ray.exceptions.RayError):
                    ray.get(actor.watch.options(max_task_retries=0).remote())
            is_serving = False
            # The pause keeps a worker that cannot start from taking a core.
            if self._is_done.wait(0.1):
                return
            try:
                self.addresses[task] = _get([actor.locate.remote(self.addresses[task])])[0]
                _get([actor.serve.remote(self.addresses)])
                if self.addresses[task] != joined:
                    for other in self._actors:
                        other.serve.remote(self.addresses)
                    with contextlib.suppress(InvalidArgumentError):
                        context.leave(name)
                    context.join(name, self.addresses[task])
                    joined = self.addresses[task]
                log.warning("%s has restarted, at %s", name, joined)
                is_serving = True
            except (Error, ray.exceptions.RayError) as error:
                if self._is_done.is_set() or isinstance(error, ClosedError):
                    return
                log.warning("%s has not restarted: %s", name, error)
                if isinstance(error, ray.exceptions.ActorDiedError) or self._is_done.wait(2):
                    return


def _get(references: list[Any], timeout: float | None = None) -> list[Any]:
    try:
        values: list[Any] = ray.get(references, timeout=timeout)
    except ray.exceptions.GetTimeoutError:
        raise UnreachableError(
            f"Ray has not started {len(references)} workers in {timeout} s; ask for fewer cores or "
            "less memory, or raise `start_timeout`"
        ) from None
    except ray.exceptions.RayTaskError as error:
        raise (error.cause if isinstance(error.cause, Error) else error) from None
    return values


def _security_flags(tls: Tls | None, insecure: bool) -> Sequence[str]:
    if tls is None:
        return ["--insecure"] if insecure else []
    if tls.cert is None:
        raise InvalidArgumentError(
            "the workers show the certificate of `tls`: give `cert` and `key`"
        )
    given = {"ca": tls.ca, "cert": tls.cert, "key": tls.key}
    flags = [f"--tls-{name}={os.path.abspath(path)}" for name, path in given.items() if path]
    return flags + ([f"--tls-server-name={tls.server_name}"] if tls.server_name else [])


@contextlib.contextmanager
def cluster(
    workers: int,
    *,
    num_cpus: float = 1,
    memory: int | None = None,
    actor_options: Mapping[str, Any] | None = None,
    insecure: bool = False,
    start_timeout: float = 120,
    **settings: Any,
) -> Iterator[Context]:
    """Starts workers as actors, which Ray places and restarts, and yields a context on them.

    They are `/job:worker/task:0` and so on, and the first is the default device. They have a token
    of their own. What a worker held is lost when it restarts, and its unfinished calls fail.

    Args:
        num_cpus: The cores of each, which bound the threads of its calls.
        memory: The bytes of each, which bound its tensors, guests and modules together.
        actor_options: More of Ray's options, such as `resources` or `scheduling_strategy`.
        insecure: Lets workers on other nodes do without `tls`. The token travels in the clear.
        start_timeout: The seconds to wait for Ray to place them.
        settings: The keywords of `Context`, which hold for the workers too. The files of `tls` must
            be on every node.
    """
    if not ray.is_initialized():
        raise InvalidArgumentError("call `ray.init` first, which says what cluster to use")
    count, tls = _settings.count("workers", workers), settings.get("tls")
    for_workers = {"threads": max(int(num_cpus), 1), **settings}
    if memory is not None:
        for_workers["limits"] = {"memory_budget": memory, **settings.get("limits", {})}
    flags, environment = plan(for_workers)
    flags += _security_flags(tls, insecure)
    if memory is not None:
        # Modules and bound tensors are held apart from the context, under a budget of their own.
        flags.append(f"--quota=memory={memory}")
    # Through Ray Client, this program is on none of the nodes.
    is_client = ray.util.client.ray.is_connected()
    driver = None if is_client else ray.get_runtime_context().get_node_id()

    options: dict[str, Any] = {"max_restarts": -1, "max_task_retries": -1, "max_concurrency": 2}
    options |= {"num_cpus": num_cpus, "memory": memory, **(actor_options or {})}
    keeper: Any = ray.remote(**options)(Keeper)
    with contextlib.ExitStack() as stack:
        actors = []
        for _ in range(count):
            actors.append(keeper.remote(flags, environment, bool(tls or insecure), driver))
            stack.callback(ray.kill, actors[-1])
        crew, token = _Crew(actors, start_timeout), environment["TENSORPEN_TOKEN"]
        settings.setdefault("device", FIRST_WORKER)
        context = stack.enter_context(Context(cluster=crew.addresses, token=token, **settings))
        with crew.followed_by(context):
            yield context
