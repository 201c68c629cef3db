"""Runs untrusted tensor code at full speed, in WebAssembly sandboxes, here or on workers.

Later releases keep the names in `__all__`, here and in `tensorpen.ray` and `tensorpen.backend`, and
their members that do not start with `_`. Functions, handles, records and the like come from a
`Context`: their constructors are not for users, and may change.
"""

from ._context import Context
from ._errors import (
    BusyError,
    CancelledError,
    ClosedError,
    ContextExpiredError,
    DeadlineExceededError,
    Error,
    FailedError,
    InternalError,
    InvalidArgumentError,
    InvalidFileError,
    InvalidModuleError,
    IoError,
    LimitExceededError,
    MisuseError,
    NotFoundError,
    PanicError,
    PermissionDeniedError,
    RejectedError,
    TrapError,
    UnauthenticatedError,
    UnreachableError,
    UnsupportedError,
    WorkerRestartedError,
)
from ._fallback import FallbackCall
from ._files import describe_tensors, read_cluster, read_tensors, write_tensors
from ._function import Call, Function
from ._handle import TensorHandle
from ._module import Module
from ._native import VERSION as _VERSION
from ._records import CallRecord, Part, Transfer
from ._settings import Tls
from ._signature import Attr, Param, Signature
from ._variable import Variable
from ._workers import local_cluster

__version__ = _VERSION
__all__ = [
    "Attr",
    "BusyError",
    "Call",
    "CallRecord",
    "CancelledError",
    "ClosedError",
    "Context",
    "ContextExpiredError",
    "DeadlineExceededError",
    "Error",
    "FailedError",
    "FallbackCall",
    "Function",
    "InternalError",
    "InvalidArgumentError",
    "InvalidFileError",
    "InvalidModuleError",
    "IoError",
    "LimitExceededError",
    "MisuseError",
    "Module",
    "NotFoundError",
    "PanicError",
    "Param",
    "Part",
    "PermissionDeniedError",
    "RejectedError",
    "Signature",
    "TensorHandle",
    "Tls",
    "Transfer",
    "TrapError",
    "UnauthenticatedError",
    "UnreachableError",
    "UnsupportedError",
    "Variable",
    "WorkerRestartedError",
    "describe_tensors",
    "local_cluster",
    "read_cluster",
    "read_tensors",
    "write_tensors",
]

# Tracebacks and pickles then name these as users do.
for _name in __all__:
    globals()[_name].__module__ = __name__
