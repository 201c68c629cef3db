"""Checks the settings of a context, and puts them as the extension and a worker take them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from numbers import Integral, Real
from typing import Literal, TypeAlias, get_args

from ._errors import InvalidArgumentError

Path: TypeAlias = str | os.PathLike[str]
Amount: TypeAlias = float | str | timedelta
"""Seconds, bytes or a count, or text such as `"2s"` or `"64MiB"`."""
CopyPolicy: TypeAlias = Literal["silent", "warn", "silent_for_int32", "explicit"]
Jobs: TypeAlias = Mapping[str, Sequence[str]]

_MAX_COUNT = 1024


@dataclass(frozen=True, kw_only=True)
class Tls:
    """How a client speaks TLS to workers. The files are PEM."""

    ca: Path
    """The authorities that the workers' certificates must come from."""
    cert: Path | None = None
    """This side's certificate chain, for mutual TLS."""
    key: Path | None = None
    server_name: str | None = None
    """The name that the workers' certificates must carry, in place of each one's host."""

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise InvalidArgumentError("TLS takes `cert` and `key` together, or neither")


@dataclass(frozen=True, kw_only=True)
class Settings:
    cluster: tuple[tuple[str, tuple[str, ...]], ...]
    devices: int
    threads: int | None
    limits: tuple[tuple[str, str], ...]
    asynchronous: bool
    copy_policy: str
    soft_placement: bool
    deterministic: bool
    native_matmul: bool
    copy_tensors: bool
    dirs: tuple[str, ...]
    writable_dirs: tuple[str, ...]
    cache: bool
    cache_dir: str | None
    trace: bool
    token: str | None = field(repr=False)
    tls: Tls | None
    compiler: str

    def worker_flags(self) -> list[str]:
        """What gives a worker of our own the same sandbox."""
        flags = [f"--devices={self.devices}"]
        flags += [f"--limit={name}={value}" for name, value in self.limits]
        flags += [f"--dir={folder}" for folder in self.dirs]
        flags += [f"--writable-dir={folder}" for folder in self.writable_dirs]
        flags += [f"--threads={self.threads}"] if self.threads else []
        flags += ["--deterministic"] if self.deterministic else []
        flags += ["--native-matmul"] if self.native_matmul and not self.deterministic else []
        return flags + ([] if self.cache else ["--no-cache"])


def count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= _MAX_COUNT:
        message = f"`{name}` takes a whole number from 1 to {_MAX_COUNT}, not {value!r}"
        raise InvalidArgumentError(message)
    return int(value)


def limits(given: Mapping[str, Amount | None]) -> tuple[tuple[str, str], ...]:
    """The library parses these, as it does for the command line."""

    def text(value: Amount) -> str:
        if isinstance(value, timedelta):
            return str(value.total_seconds())
        return str(int(value)) if isinstance(value, Real) and value % 1 == 0 else str(value)

    if not isinstance(given, Mapping):
        raise InvalidArgumentError(f"`limits` takes a dict such as {{'timeout': 2}}, not {given!r}")
    return tuple((str(name), text(value)) for name, value in given.items() if value is not None)


def labels(given: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    if not isinstance(given, Mapping):
        raise InvalidArgumentError(f"`labels` takes a dict of strings, not {given!r}")
    return tuple((str(key), str(value)) for key, value in given.items())


def copy_policy(name: str) -> str:
    if name not in get_args(CopyPolicy):
        known = ", ".join(get_args(CopyPolicy))
        raise InvalidArgumentError(f"{name!r} is no copy policy; there are: {known}")
    return name


def folders(given: Path | Iterable[Path]) -> tuple[str, ...]:
    # A string is iterable too, and its first item may well be "/".
    paths: Iterable[Path] = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(path) for path in paths)


def jobs(cluster: Jobs | Sequence[str]) -> tuple[tuple[str, tuple[str, ...]], ...]:
    named = cluster if isinstance(cluster, Mapping) else {"worker": cluster}
    for addresses in named.values():
        if not isinstance(addresses, list | tuple) or not all(
            isinstance(a, str) for a in addresses
        ):
            raise InvalidArgumentError(
                f"`cluster` takes lists of addresses, as in {{'worker': ['127.0.0.1:7070']}}, not "
                f"{addresses!r}; `read_cluster` reads a file"
            )
    return tuple((job, tuple(addresses)) for job, addresses in named.items())
