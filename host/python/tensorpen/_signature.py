"""What functions take and return."""

import inspect
import keyword
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Param:
    """A parameter or a result. It prints as `x: f32[n, d]`."""

    name: str
    kind: str
    """`tensor`, `bytes`, `text` or `variable`."""
    access: str | None
    """For a variable: `read`, `accumulate` or `mut`."""
    dtypes: tuple[str, ...]
    """The dtypes that it admits, such as `f32`."""
    dtype_variable: str | None
    """Those that have the same one must have the same dtype."""
    shape: str
    """The shapes that it admits, such as `[n, 3]`."""
    optional: bool
    is_list: bool
    """Whether it holds any number of values."""
    device: str | None
    """Where a result lands, if it says so."""
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, kw_only=True)
class Attr:
    """A setting that goes with a call, and is not a tensor."""

    name: str
    type: str
    """`int`, `float`, `bool` or `string`, with an `s` after it for a list."""
    default: Any
    """Its value when a call gives none, or `None`."""
    optional: bool
    """Whether it may have no value at all."""


@dataclass(frozen=True, kw_only=True)
class Signature:
    """A function's declaration. It prints as `score(x: f32[n, d], k: int = 1) -> y: f32[n]`."""

    name: str
    doc: str
    params: tuple[Param, ...]
    attrs: tuple[Attr, ...]
    results: tuple[Param, ...]
    callees: tuple[str, ...]
    """The slots for the functions that it may call."""
    init: "Signature | None"
    """What runs once in each instance, on arguments that were bound."""
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def from_fields(fields: dict[str, Any]) -> Signature:
    parts: dict[str, Any] = {
        "params": tuple(Param(**param) for param in fields["params"]),
        "attrs": tuple(Attr(**attr) for attr in fields["attrs"]),
        "results": tuple(Param(**result) for result in fields["results"]),
        "callees": tuple(fields["callees"]),
        "init": fields["init"] and from_fields(fields["init"]),
    }
    return Signature(**fields | parts)


def spelled(name: str) -> str:
    """A name as Python can write it."""
    return f"{name}_" if keyword.iskeyword(name) else name


def for_inspect(signature: Signature, bound: Container[str]) -> inspect.Signature:
    """What is left to give, as `help` and editors show it. It is built from the end."""
    kinds, empty = inspect.Parameter, inspect.Parameter.empty
    found = []
    for attr in reversed([attr for attr in signature.attrs if attr.name not in bound]):
        default = empty if attr.default is None and not attr.optional else attr.default
        found.append((attr.name, kinds.KEYWORD_ONLY, default, attr.type))
    may_default = True
    for param in reversed([param for param in signature.params if param.name not in bound]):
        may_default &= param.optional or param.is_list
        default = (() if param.is_list else None) if may_default else empty
        annotation = str(param).partition(": ")[2]
        found.append((param.name, kinds.POSITIONAL_OR_KEYWORD, default, annotation))  # type: ignore[arg-type]
    try:
        parameters = [kinds(spelled(n), k, default=d, annotation=a) for n, k, d, a in found[::-1]]
        return inspect.Signature(parameters, return_annotation=_results(signature))
    except ValueError:
        # The ABI allows a few names that Python does not.
        return inspect.Signature(
            [kinds("args", kinds.VAR_POSITIONAL), kinds("kwargs", kinds.VAR_KEYWORD)]
        )


def _results(signature: Signature) -> str | None:
    return ", ".join(map(str, signature.results)) or None
