"""Builds the wheel: maturin's backend, plus the `tensorpen` command and third parties' licences.

pip, uv and build call the hooks. Before `maturin build` or `maturin develop`, run this file.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE / "command" / "scripts"
NOTICES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE")


def cargo(arguments: str) -> str:
    try:
        return subprocess.check_output(["cargo", *arguments.split()], cwd=HERE, encoding="utf-8")
    except FileNotFoundError:
        raise SystemExit(
            "building tensorpen from source needs Rust's `cargo` on the PATH"
        ) from None


def stage_command() -> None:
    """Builds the command, with the profile and so the compiled dependencies of the extension."""
    report = cargo(
        "build --release -p tensorpen --bin tensorpen --message-format=json-render-diagnostics"
    )
    artifacts = [json.loads(line) for line in report.splitlines()]
    (program,) = [artifact["executable"] for artifact in artifacts if artifact.get("executable")]
    shutil.copy(program, SCRIPTS / "tensorpen")


def stage_licences() -> None:
    """Writes each text once, after the crates that have it."""
    tree = cargo("tree -p tensorpen-python --edges normal,no-proc-macro --prefix none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    texts: dict[str, list[str]] = {}
    for crate in json.loads(cargo("metadata --format-version 1"))["packages"]:
        if crate["source"] and (crate["name"], "v" + crate["version"]) in linked:
            paths = sorted(Path(crate["manifest_path"]).parent.iterdir())
            files = [p for p in paths if p.is_file() and p.name.upper().startswith(NOTICES)]
            found = [file.read_text("utf-8", "replace").strip() for file in files]
            for text in found or ["These crates name their licence, and hold no file of it."]:
                texts.setdefault(text, []).append("{name} {version}: {license}".format(**crate))
    parts = ["\n".join([*crates, "", text, ""]) for text, crates in texts.items()]
    (HERE / "LICENSE-THIRD-PARTY").write_text(f"\n{'=' * 80}\n\n".join(parts), "utf-8")


def stage(with_command: bool) -> None:
    # An earlier build's command must not end up in a source distribution.
    shutil.rmtree(SCRIPTS, ignore_errors=True)
    SCRIPTS.mkdir(parents=True)
    stage_licences()
    if with_command:
        stage_command()


def __getattr__(name: str) -> Callable[..., Any]:
    import maturin

    hook: Callable[..., Any] = getattr(maturin, name)

    def prepared(*args: Any, **kwargs: Any) -> Any:
        os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"
        if not name.startswith("get_requires"):
            stage(with_command=name in ("build_wheel", "build_editable"))
        return hook(*args, **kwargs)

    return prepared


if __name__ == "__main__":
    stage(with_command=True)
