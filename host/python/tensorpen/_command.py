"""Finds the `tensorpen` command that was installed with this package."""

import functools
import os
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from ._errors import NotFoundError


@functools.cache
def find() -> str:
    """It compiles modules and serves as a worker. `PATH` could give another version."""
    for folder in _folders():
        if os.access(folder / "tensorpen", os.X_OK) and (folder / "tensorpen").is_file():
            return str(folder / "tensorpen")
    raise NotFoundError(
        "the `tensorpen` command is not where this package's wheel puts it; install the wheel again"
    )


def _folders() -> Iterator[Path]:
    packages = Path(__file__).absolute().parent.parent
    if packages.name in ("site-packages", "dist-packages") and len(packages.parents) > 2:
        # PREFIX/lib/python3.N/site-packages, which may be another prefix than the interpreter's.
        yield packages.parents[2] / "bin"
    else:
        # From `pip install --target`.
        yield packages / "bin"
    yield Path(sysconfig.get_path("scripts"))
