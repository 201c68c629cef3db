"""The scopes of `Context.device` and `Context.copy_policy`, which follow threads and tasks."""

import contextlib
import functools
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._errors import InvalidArgumentError

if TYPE_CHECKING:
    from ._context import Context

LOCAL = "/job:localhost/"


class Scope(NamedTuple):
    device: str | None = None
    policy: str | None = None


NO_SCOPE = Scope()
scopes: ContextVar["dict[Context, Scope] | None"] = ContextVar("tensorpen_scopes", default=None)


def current(context: "Context") -> Scope:
    return (scopes.get() or {}).get(context, NO_SCOPE)


@contextlib.contextmanager
def entered(context: "Context", scope: Scope) -> Iterator[None]:
    token = scopes.set((scopes.get() or {}) | {context: scope})
    try:
        yield
    finally:
        scopes.reset(token)


def choose(context: "Context", asked: str | None) -> str | None:
    """What was asked for, completed from the scope or else from the context's default."""
    outer = current(context).device or context._device
    return outer if asked is None else merge(outer or "", checked(asked))


def checked(name: object) -> str:
    if not isinstance(name, str) or not name.isprintable():
        raise InvalidArgumentError(f"a device is named as in '/job:worker/task:0', not {name!r}")
    return merge("", name)


@functools.lru_cache(maxsize=1024)
def merge(outer: str, inner: str) -> str:
    """The inner name's fields win. Another job keeps nothing of the outer name."""
    old, new = _native.parse_device(outer), _native.parse_device(inner)
    if old[0] is not None and new[0] not in (None, old[0]):
        old = new
    job, replica, task, kind, number = (
        a if b is None else b for a, b in zip(old, new, strict=True)
    )
    fields = {"job": job, "replica": replica, "task": task}
    if kind is not None or number is not None:
        fields["device"] = f"{kind or '*'}:{'*' if number is None else number}"
    return "".join(f"/{key}:{value}" for key, value in fields.items() if value is not None)
