"""One exception for each of the library's kinds of error. The extension finds them by name."""

from typing import Any, ClassVar

from ._native import error_kinds
from ._records import CallRecord

_KINDS = {f"{row[0]}Error": row for row in error_kinds()}


class Error(Exception):
    """What every error of tensorpen derives from. Its text is safe to show in a terminal."""

    kind: ClassVar[str] = "Failed"
    """The name that records, the wire and the command line use."""
    fault: ClassVar[str] = "author"
    """Who can put it right: `caller`, `author`, `operator` or `tensorpen`."""
    ran: ClassVar[str] = "unknown"
    """Whether the function ran: `no`, `yes` or `unknown`."""
    backtrace: tuple[str, ...] = ()
    """The guest's functions that were running, innermost first."""

    # There is no `__init__`, since the extension makes these and must run no Python code.
    _message: str | None = None
    _record: dict[str, Any] | None = None

    def __init_subclass__(cls) -> None:
        if cls.__name__ in _KINDS:
            cls.kind, cls.fault, cls.ran = _KINDS[cls.__name__]

    @property
    def message(self) -> str:
        """The cause and the remedy, without the function, the device and the backtrace."""
        return str(self) if self._message is None else self._message

    @property
    def record(self) -> CallRecord | None:
        """The record of the call that failed first, with its function, device and log."""
        return None if self._record is None else CallRecord(**self._record)


class InvalidArgumentError(Error, ValueError):
    """An argument, option or setting is wrong."""


class NotFoundError(Error):
    """No function, operator, module or file has that name."""


class InvalidFileError(Error):
    """A tensor or cluster file is damaged or of another kind."""


class InvalidModuleError(Error):
    """A module is damaged, or does not follow the guest ABI."""


class RejectedError(Error):
    """The function refused its arguments."""


class FailedError(Error):
    """The function reported a failure of its own."""


class PanicError(Error):
    """The function panicked."""


class TrapError(Error):
    """The function ran an instruction that traps."""


class MisuseError(Error):
    """The function misused a host call, or its results break its signature."""


class LimitExceededError(Error):
    """A limit other than the deadline was reached. The message names the setting."""


class BusyError(Error):
    """The queue is full. The same call may succeed later."""


class DeadlineExceededError(Error):
    """The call's time ran out."""


class CancelledError(Error):
    """The call was cancelled."""


class ClosedError(Error):
    """The context was closed."""


class UnsupportedError(Error):
    """The device cannot do this."""


class UnauthenticatedError(Error):
    """A token or a certificate is missing or refused."""


class PermissionDeniedError(Error):
    """A worker's operator has not allowed this."""


class UnreachableError(Error):
    """A worker does not answer."""


class WorkerRestartedError(Error):
    """A worker has restarted since the context was made, and what it held is gone."""


class ContextExpiredError(Error):
    """A worker has given up the context, and what it held is gone."""


class IoError(Error):
    """The operating system refused something."""


class InternalError(Error):
    """A fault in tensorpen, or a peer that breaks the protocol."""
