"""Assigns a call's arguments to its function's parameters, and gives literals their dtypes."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _attrs, _dtypes, _values
from ._dtypes import CODES
from ._errors import Error, InvalidArgumentError
from ._handle import TensorHandle
from ._operand import Operand
from ._signature import Param, Signature, spelled
from ._values import Data, Literal


def plain_inputs(args: Iterable[Any]) -> list[Any] | None:
    """The usual case, kept quick: handles, and arrays that can be copied as they are."""
    inputs: list[Any] = []
    for value in args:
        if type(value) is TensorHandle:
            inputs.append(value._native)
        elif type(value) is np.ndarray and value.flags.c_contiguous and value.dtype in CODES:
            inputs.append((CODES[value.dtype], value))
        else:
            return None
    return inputs


class Binder:
    """Knows what a call of one function still has to give."""

    def __init__(
        self, signature: Signature, bound: Mapping[str, int | None], takes_any_attr: bool
    ) -> None:
        """`bound` has the names that are bound, a tensor's with its dtype's code."""
        self._signature, self._bound, self._takes_any_attr = signature, bound, takes_any_attr
        declared = [signature] if signature.init is None else [signature.init, signature]
        self.params = {param.name: param for part in declared for param in part.params}
        self.attrs = {attr.name: attr for part in declared for attr in part.attrs}
        self.open = {param.name: param for param in signature.params if param.name not in bound}
        self._open_attrs = {attr.name: attr for attr in signature.attrs if attr.name not in bound}
        names = (*self.params, *self.attrs, *signature.callees)
        self._real_names = {spelled(name): name for name in names if spelled(name) not in names}

    def real_name(self, key: str) -> str:
        return self._real_names.get(key, key)

    def arrange(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[list[Any], list[str] | None, dict[str, Any]]:
        """The extension's inputs, their names unless they go by position, and the attributes."""
        named, attrs = self._split(kwargs)
        inputs = None if named else plain_inputs(args)
        if inputs is not None:
            return inputs, None, attrs
        given = self._assign(args, named)
        inputs = [v._native if isinstance(v, Operand) else v for v in self.convert(given)]
        return inputs, [param.name for param, _ in given], attrs

    def _split(self, kwargs: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        named, attrs = {}, {}
        for key, value in kwargs.items():
            name = self.real_name(key)
            if name in self.open:
                named[name] = value
            elif name not in self._open_attrs and not self._takes_any_attr:
                raise InvalidArgumentError(self._why_not(name))
            elif value is not None:
                declared = None if self._takes_any_attr else self.attrs[name].type
                attrs[name] = _attrs.convert(name, value, declared)
        return named, attrs

    def _why_not(self, name: str) -> str:
        if name in self._bound:
            return f"`{name}` is bound, so a call cannot give it"
        if name in self.params or name in self.attrs:
            return f"`{name}` is for the function's init, so bind it instead"
        return f"there is no parameter or attribute {name!r} in {self._signature}"

    def _assign(self, args: Sequence[Any], named: Mapping[str, Any]) -> list[tuple[Param, Any]]:
        values, rest = dict(named), list(args)
        free = [param for param in self.open.values() if param.name not in named]
        for param in free:
            if not rest:
                break
            # A list's items may be given one by one, or as one list.
            is_whole = isinstance(rest[0], list | tuple) and (len(rest) == 1 or param != free[-1])
            if param.is_list and (self._takes_any_attr or not is_whole):
                values[param.name], rest = rest, []
            else:
                values[param.name] = rest.pop(0)
        if rest:
            raise InvalidArgumentError(
                f"{len(args)} arguments are given by position, but there is room for {len(free)} "
                f"in {self._signature}"
            )
        present = [(p, values[name]) for name, p in self.open.items() if name in values]
        return [(param, item) for param, value in present for item in items_of(param, value)]

    def convert(self, given: Sequence[tuple[Param, Any]]) -> list[Operand | Data]:
        read = [(param, _read(param, value)) for param, value in given]
        return [
            value.to_data(self._code_for(param, value, read), f"`{param.name}`")
            if isinstance(value, Literal)
            else value
            for param, value in read
        ]

    def _code_for(
        self, param: Param, literal: Literal, read: Sequence[tuple[Param, Operand | Data | Literal]]
    ) -> int:
        """The dtype of a tensor under the same dtype variable, or else one that holds them all."""
        literals = [literal]
        if param.dtype_variable is not None:
            for name, code in self._bound.items():
                if code and self.params[name].dtype_variable == param.dtype_variable:
                    return code
            for other, value in read:
                if other.dtype_variable == param.dtype_variable:
                    if not isinstance(value, Literal):
                        return _code_of(value)
                    literals.append(value)
        return _values.preferred_code(literals, param.dtypes)

    def explain(self, error: Error, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """Adds NumPy's remedy to the error of a call that was refused for a dtype."""
        with contextlib.suppress(Error):
            given = self._assign(args, self._split(kwargs)[0])
            self.advise(error, [param for param, _ in given], self.convert(given))

    def advise(
        self, error: Error, params: Sequence[Param], values: Sequence[Operand | Data]
    ) -> None:
        chosen = {self.params[n].dtype_variable: c for n, c in self._bound.items() if c}
        for param, value in zip(params, values, strict=True):
            if isinstance(value, TensorHandle) and not value.is_ready:
                continue
            code = _code_of(value)
            wanted = param.dtypes
            if param.dtype_variable and _dtypes.name_of(code) in wanted:
                wanted = (_dtypes.name_of(chosen.setdefault(param.dtype_variable, code)),)
            if _dtypes.name_of(code) not in wanted:
                name = _dtypes.numpy_name("f32" if "f32" in wanted else wanted[-1])
                fix = f"; nothing is cast silently, so give `{param.name}` as `.astype({name!r})`"
                error.args, error._message = (f"{error}{fix}",), error.message + fix
                return


def items_of(param: Param, value: Any) -> Sequence[Any]:
    if value is None:
        return []
    return value if param.is_list and isinstance(value, list | tuple) else [value]


def _read(param: Param, value: Any) -> Operand | Data | Literal:
    if isinstance(value, Operand):
        return value
    if isinstance(value, str | bytes | bytearray) and param.kind in ("text", "bytes"):
        return _values.of_bytes(value, f"`{param.name}`")
    return _values.read(value, f"`{param.name}`")


def _code_of(value: Operand | Data) -> int:
    return value._code if isinstance(value, Operand) else value[0]
