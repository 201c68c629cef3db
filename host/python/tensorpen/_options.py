"""The options of a call."""

import dataclasses
from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class Options:
    device: str | None = None
    limits: tuple[tuple[str, str], ...] = ()
    threads: int | None = None
    fresh: bool = False
    labels: tuple[tuple[str, str], ...] = ()
    numpy: bool = False

    def to_native(self) -> _native.Options | None:
        if not (self.limits or self.threads or self.fresh or self.labels):
            return None
        return _native.Options(self.limits, self.threads, self.fresh, self.labels)

    def portable(self) -> "Options":
        """A device's name means nothing in another process."""
        return dataclasses.replace(self, device=None)
