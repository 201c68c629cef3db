"""What the library reports: on calls, on transfers, and on what a function ships."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class CallRecord:
    """One call, failed or not. Times are in seconds."""

    id: int
    parent: int | None
    """The `id` of the call that made this one, if it is a nested call."""
    labels: dict[str, str]
    function: str
    function_hash: str
    handler: str | None
    """For an operator: `registered`, `builtin` or `fallback`."""
    device: str
    error: str | None
    """The `kind` of its error, if it failed."""
    queue_time: float
    compile_time: float
    run_time: float
    cpu_time: float
    """Over all its threads and nested calls."""
    peak_memory: int
    compiled: bool
    """Whether the compiler ran for it."""
    warm: bool
    """Whether it found a warm instance."""
    log: str
    """The tail of what it and its nested calls printed."""
    log_dropped: int
    """How many earlier bytes of the log were dropped."""


@dataclass(frozen=True, kw_only=True)
class Transfer:
    """How far a module or a large tensor has got on its way to or from a worker."""

    id: int
    address: str
    is_upload: bool
    done: int
    """The bytes so far. An upload starts again if its connection breaks."""
    total: int


@dataclass(frozen=True, kw_only=True)
class Part:
    """One thing that travels with a function."""

    kind: str
    """`function`, `module` or `tensor`."""
    hash: str
    name: str | None
    """A function's."""
    size: int
    """The bytes of a module or a tensor."""
