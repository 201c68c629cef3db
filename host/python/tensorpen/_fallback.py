"""Serves a context's fallback operators with a Python callable."""

import threading
import traceback
from collections.abc import Callable
from typing import Any

from . import _dtypes, _native, _values
from ._errors import Error, NotFoundError


class FallbackCall:
    """One call of an operator that is neither registered nor built in."""

    def __init__(self, request: _native.Request) -> None:
        op, inputs, attrs = request.arguments()
        self._request = request
        self.op = op
        """The operator's name."""
        self.inputs = [_dtypes.view(tensor) for tensor in inputs]
        """The arguments, as read-only arrays."""
        self.attrs = dict(attrs)
        """The attributes that the caller gave."""

    def check(self) -> None:
        """Raises once the call is cancelled or out of time. Only the handler can stop its work."""
        self._request.check()


Handler = Callable[[FallbackCall], Any]


def serve(inbox: _native.Inbox, handler: Handler) -> None:
    """Each call gets a thread, since a handler may call operators itself."""

    def dispatch() -> None:
        while (request := inbox.next()) is not None:
            try:
                _start(_answer, request, handler)
            except RuntimeError as error:
                request.fail("Io", f"cannot start a thread for the fallback handler: {error}")
            del request

    _start(dispatch)


def _start(work: Callable[..., None], *args: Any) -> None:
    threading.Thread(target=work, args=args, name="tensorpen-fallback", daemon=True).start()


def _answer(request: _native.Request, handler: Handler) -> None:
    try:
        call = FallbackCall(request)
        results = handler(call)
        if results is NotImplemented:
            raise NotFoundError(f"no handler has an operator `{call.op}`, the fallback included")
        if not isinstance(results, tuple):
            results = () if results is None else (results,)
        request.succeed([_values.read_alone(result, "the fallback's result") for result in results])
    except Error as error:
        request.fail(error.kind, error.message)
    except BaseException:
        request.fail("Failed", traceback.format_exc().strip().encode(errors="replace").decode())
