"""Waits for the extension's work, and meanwhile passes on records, logs and warnings."""

import itertools
import logging
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ._native import Bell, Mailbox, Pending
from ._records import CallRecord, Transfer

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

log = logging.getLogger("tensorpen")
guest_log = logging.getLogger("tensorpen.guest")


class Courier:
    """One context's way of waiting. It holds no reference to the context."""

    def __init__(
        self,
        on_record: Callable[[CallRecord], object] | None = None,
        on_transfer: Callable[[Transfer], object] | None = None,
    ) -> None:
        self.mailbox = Mailbox()
        self._on_record, self._on_transfer = on_record, on_transfer

    def wait(self, outcome: T | Pending[T]) -> T:
        """Signal handlers run between the slices, and their exceptions end the work."""
        if not isinstance(outcome, Pending):
            return outcome
        pending: Pending[T] = outcome
        try:
            while not pending.wait():
                self.deliver()
            self.deliver()
            return pending.result()
        finally:
            pending.abandon()

    async def wait_async(self, outcome: T | Pending[T]) -> T:
        if not isinstance(outcome, Pending):
            return outcome
        pending: Pending[T] = outcome
        try:
            await _Doorman.of_running_loop().wait(pending)
            self.deliver()
            return pending.result()
        finally:
            pending.abandon()

    def deliver(self) -> None:
        records, transfers, warnings = self.mailbox.take()
        for warning in warnings:
            log.warning("%s", warning)
        if self._on_transfer is not None:
            for number, address, is_upload, done, total in transfers:
                transfer = Transfer(
                    id=number, address=address, is_upload=is_upload, done=done, total=total
                )
                _tell(self._on_transfer, transfer)
        for fields in records:
            record = CallRecord(**fields)
            # A nested call's log is part of its caller's.
            if record.parent is None:
                _show_log(record)
            if self._on_record is not None:
                _tell(self._on_record, record)


def _tell(hook: Callable[[T], object], news: T) -> None:
    # The thread that reads the mail may be waiting for another call, which must not fail for this.
    try:
        hook(news)
    except Exception:
        log.exception("the hook %r failed", hook)


def _show_log(record: CallRecord) -> None:
    if not guest_log.isEnabledFor(logging.INFO):
        return
    name, extra = record.function, {"call": record}
    if record.log_dropped:
        text = "%s: (%d earlier bytes were dropped; raise the limit `log_size`)"
        guest_log.info(text, name, record.log_dropped, extra=extra)
    # One record for each line, so that a guest cannot pose as another logger.
    for line in record.log.splitlines():
        guest_log.info("%s: %s", name, line, extra=extra)


class _Doorman:
    """Wakes the tasks of one event loop, all through one descriptor."""

    _all: "weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _Doorman]" = (
        weakref.WeakKeyDictionary()
    )

    def __init__(self, loop: "asyncio.AbstractEventLoop") -> None:
        self._bell, self._tokens, self._loop = Bell(), itertools.count(), weakref.proxy(loop)
        self._waiters: dict[int, asyncio.Future[None]] = {}
        loop.add_reader(self._bell.fileno(), self._answer)

    @classmethod
    def of_running_loop(cls) -> "_Doorman":
        import asyncio

        loop = asyncio.get_running_loop()
        if loop not in cls._all:
            cls._all[loop] = cls(loop)
        return cls._all[loop]

    async def wait(self, pending: Pending[T]) -> None:
        token = next(self._tokens)
        while not pending.poll(self._bell, token):
            self._waiters[token] = self._loop.create_future()
            try:
                await self._waiters[token]
            finally:
                del self._waiters[token]

    def _answer(self) -> None:
        for token in self._bell.answer():
            waiter = self._waiters.get(token)
            if waiter is not None and not waiter.done():
                waiter.set_result(None)
