"""A function as the callable of Ray Data's `map_batches`."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import ray

from .. import _native
from .._dtypes import Array
from .._errors import Error, InvalidArgumentError
from .._function import Function
from .._options import Options
from .._pickling import Parcel, Terms
from .._signature import Param
from .._waiting import log

# What a batch's own rows can cause. Any other error would skip every batch alike.
_SKIPPABLE = {"Rejected", "Failed", "Panic", "Trap", "Misuse", "LimitExceeded", "DeadlineExceeded"}


class BatchFunction:
    """Calls a function on each batch: `dataset.map_batches(BatchFunction(function))`.

    Each parameter that is not bound takes the column of its name, and each result becomes one. The
    other columns pass through. A call keeps to the cores and the memory that Ray gave its task.

    Args:
        columns: The column for a parameter, where the names differ.
        results: The column for a result, where the names differ.
        keep_inputs: Whether the columns that the function takes pass through too.
        on_error: `"skip"` drops, with a warning, a batch on which the function fails.
    """

    def __init__(
        self,
        function: Function,
        *,
        columns: Mapping[str, str] | None = None,
        results: Mapping[str, str] | None = None,
        keep_inputs: bool = False,
        on_error: Literal["raise", "skip"] = "raise",
    ) -> None:
        if on_error not in ("raise", "skip"):
            raise InvalidArgumentError(f"`on_error` is 'raise' or 'skip', not {on_error!r}")
        self._columns = _renamed("parameter", list(function._binder.open), columns or {})
        declared = [result.name for result in function.signature.results]
        self._results = _renamed("result", declared, results or {})
        self._parcel, self._keeps_inputs = Parcel.of(function), keep_inputs
        self._skips = on_error == "skip"
        self.__name__ = function.__name__

    def __call__(self, batch: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
        if not isinstance(batch, Mapping):
            raise InvalidArgumentError("a batch is a dict of arrays: give `batch_format='numpy'`")
        rows = len(next(iter(batch.values()), ()))
        if rows == 0:
            return
        function, arguments = self._function(), {}
        for name, param in function._binder.open.items():
            if self._columns[name] in batch or not param.optional:
                arguments[name] = _argument(param, self._columns[name], batch)
        try:
            handles = function._submit(function._native.run, (), arguments, None)
        except Error as error:
            if not (self._skips and error.kind in _SKIPPABLE):
                raise
            log.warning("skipped a batch of %d rows: %s", rows, error)
            return
        taken = () if self._keeps_inputs else self._columns.values()
        kept = {name: column for name, column in batch.items() if name not in taken}
        made = dict(
            zip(self._results.values(), map(_column, function._values(handles)), strict=True)
        )
        for name, column in made.items():
            if kept and len(column) != rows:
                raise InvalidArgumentError(
                    f"the result `{name}` has {len(column)} rows and the batch has {rows}, so the "
                    f"columns {', '.join(kept)} cannot pass through; drop them first"
                )
        yield kept | made

    def _function(self) -> Function:
        parcel = dataclasses.replace(self._parcel, terms=_within_share(self._parcel.terms))
        function = parcel.open()
        # Compiling and `init` are no batch's doing: they neither take its time nor get it skipped.
        function._set_options(Options())
        function.prepare()
        function._set_options(dataclasses.replace(parcel.options, numpy=True))
        return function


def _renamed(sort: str, names: list[str], given: Mapping[str, str]) -> dict[str, str]:
    for name in given:
        if name not in names:
            known = ", ".join(names) or "none"
            raise InvalidArgumentError(f"the function has no {sort} {name!r}; it has: {known}")
    return {name: given.get(name, name) for name in names}


def _argument(param: Param, name: str, batch: Mapping[str, Array]) -> Any:
    if name not in batch:
        raise InvalidArgumentError(
            f"there is no column {name!r} for `{param.name}` among {', '.join(batch)}; bind the "
            "parameter, or name its column in `columns`"
        )
    column = batch[name]
    # Ray gives strings, and lists that Arrow does not hold as tensors, as one object for each row.
    if param.is_list or column.dtype == object:
        return [item.item() if isinstance(item, np.character) else item for item in column]
    return column


def _column(value: Any) -> Array:
    if isinstance(value, np.ndarray):
        return np.atleast_1d(value)
    items = value if isinstance(value, list) else [value]
    return np.fromiter(items, object, len(items))


def _within_share(terms: Terms) -> Terms:
    """A task has the part of the node's memory that it has of its cores, or more if it asked."""
    runtime = ray.get_runtime_context() if ray.is_initialized() else None
    if runtime is None or runtime.worker.mode != ray.WORKER_MODE:
        return terms
    assigned = runtime.get_assigned_resources()
    cores, node = assigned.get("CPU") or 1, _resources_of(runtime.get_node_id())
    # A smaller request is no cap: Ray Data itself asks for the size of an output, however small.
    memory = max(assigned.get("memory", 0), node["memory"] * cores / max(node.get("CPU", 1), cores))
    threads = min(max(int(cores), 1), terms.threads or 1024)
    budget = min(int(memory), _native.memory_budget(terms.limits))
    limits = {
        "compile_memory": str(int(memory)),
        **dict(terms.limits),
        "memory_budget": str(budget),
    }
    return dataclasses.replace(terms, threads=threads, limits=tuple(limits.items()))


@functools.cache
def _resources_of(node_id: str) -> dict[str, float]:
    resources: dict[str, float]
    (resources,) = [node["Resources"] for node in ray.nodes() if node["NodeID"] == node_id]
    return resources
