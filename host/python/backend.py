"""Builds the wheel: maturin's backend, and the `tensorpen` command, which maturin cannot add.

pip, uv and build call the hooks. Before `maturin build` or `maturin develop`, run this file.
"""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE / "command" / "scripts"


def stage_command() -> None:
    """Builds the command, with the profile and so the compiled dependencies of the extension."""
    build = ["cargo", "build", "--release", "-p", "tensorpen", "--bin", "tensorpen"]
    report = subprocess.check_output([*build, "--message-format=json-render-diagnostics"], cwd=HERE)
    artifacts = [json.loads(line) for line in report.splitlines()]
    (program,) = [artifact["executable"] for artifact in artifacts if artifact.get("executable")]
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    (SCRIPTS / "tensorpen").unlink(missing_ok=True)
    (SCRIPTS / "tensorpen").symlink_to(program)


def __getattr__(name: str) -> Callable[..., Any]:
    import maturin

    hook: Callable[..., Any] = getattr(maturin, name)

    def prepared(*args: Any, **kwargs: Any) -> Any:
        os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"
        SCRIPTS.mkdir(parents=True, exist_ok=True)
        if name in ("build_wheel", "build_editable"):
            stage_command()
        return hook(*args, **kwargs)

    return prepared


if __name__ == "__main__":
    stage_command()
