"""Shows that the tests notice when a guard of `guards.toml` is removed. tests/guards.sh runs it.

All the guards are removed in one build, of a copy of the sources. There, the variable
`WITHOUT_GUARD` picks at run time which one is off.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ["CARGO_TARGET_DIR"])
# Tests take the folder above their profile's for the build folder.
HOME = TARGET / "guards"
TREE, PROGRAMS = HOME / "tree", HOME / "release"
SWITCH = "WITHOUT_GUARD"
PATIENCE = 300


@dataclass
class Guard:
    name: str
    promise: int
    file: str
    text: str
    without: str
    test: str
    hangs: bool = False

    @property
    def path(self):
        return Path("host/src", self.file)

    def switched(self):
        is_off = f'std::env::var("{SWITCH}").is_ok_and(|name| name == "{self.name}")'
        return f"(if {is_off} {{ {self.without} }} else {{ {self.text} }})"


def read_table():
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return [Guard(name, **fields) for name, fields in table.items()]


def read(path):
    return path.read_text() if path.exists() else ""


def test_exists(test):
    target, name = test.split()
    *modules, last = name.split("::")
    if last[0].isupper():
        *modules, function = modules
        pattern = rf"at_places!\(\[[^\]]*\b{last}\b[^)]*\b{function}\b"
    else:
        pattern = rf"test\]\s+(async )?fn {last}\("
    return re.search(
        pattern, read(ROOT.joinpath("tests/tests", target, *modules).with_suffix(".rs"))
    )


def faults_of_table(guards):
    section = (ROOT / "docs/sandbox.md").read_text().split("## Promises")[1].split("\n## ")[0]
    for promise in re.findall(r"^(\d+)\. ", section, re.MULTILINE):
        if sum(guard.promise == int(promise) for guard in guards) < 2:
            yield f"promise {promise} has fewer than two guards"
    for guard in guards:
        if (count := read(ROOT / guard.path).count(guard.text)) != 1:
            yield f"{guard.name}: {guard.path} has `{guard.text}` {count} times, not once"
        if not test_exists(guard.test):
            yield f"{guard.name}: there is no test {guard.test}"


def copy_sources(guards):
    """Leaves unchanged files alone, so that cargo rebuilds only what it must."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    paths = {Path(name) for name in names if (ROOT / name).is_file()}
    for copy in list(TREE.rglob("*")):
        if copy.is_file() and copy.relative_to(TREE) not in paths:
            copy.unlink()
    for path in paths:
        content, copy = (ROOT / path).read_bytes(), TREE / path
        for guard in guards:
            if guard.path == path:
                content = content.replace(guard.text.encode(), guard.switched().encode())
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)


def build(guards):
    copy_sources(guards)
    # Cargo keeps what it builds through a wrapper apart, and still shares the dependencies.
    wrapper = HOME / "unoptimised"
    wrapper.write_text(
        '#!/bin/sh\nexec "$@" -Copt-level=0 -Cdebug-assertions=off --cap-lints=allow\n'
    )
    wrapper.chmod(0o755)
    command = "cargo build --release --message-format=json-render-diagnostics --bin=tensorpen"
    command += " " + os.environ["HOST_PACKAGES"]
    tests = sorted({f"--test={guard.test.split()[0]}" for guard in guards})
    environment = os.environ | {"RUSTC_WORKSPACE_WRAPPER": str(wrapper)}
    shutil.rmtree(PROGRAMS, ignore_errors=True)
    (PROGRAMS / "deps").mkdir(parents=True)
    # Only the binary's name is shared, so the real one steps aside.
    binary, real = TARGET / "release/tensorpen", HOME / "real-tensorpen"
    if binary.exists():
        binary.replace(real)
    try:
        printed = subprocess.check_output([*command.split(), *tests], cwd=TREE, env=environment)
        binary.replace(PROGRAMS / "tensorpen")
    finally:
        binary.unlink(missing_ok=True)
        if real.exists():
            real.replace(binary)
    for message in map(json.loads, printed.splitlines()):
        if message.get("executable") and message["target"]["kind"] == ["test"]:
            os.link(message["executable"], PROGRAMS / "deps" / message["target"]["name"])
    (HOME / "guests").unlink(missing_ok=True)
    (HOME / "guests").symlink_to(TARGET / "guests")


def run(test, without, patience):
    """How the test ends (`passes`, `fails`, `crashes` or `hangs`), and what it printed."""
    target, name = test.split()
    log, cache = HOME / "log", HOME / "test-cache"
    settings = {SWITCH: without, "TENSORPEN_CACHE_DIR": str(cache), "TMPDIR": str(HOME / "tmp")}
    with log.open("w") as output:
        child = subprocess.Popen(
            [PROGRAMS / "deps" / target, "--exact", name],
            cwd=TREE / "tests",
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )
    try:
        child.wait(patience)
    except subprocess.TimeoutExpired:
        return "hangs", log.read_text()
    finally:
        if child.returncode is None:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
    printed = log.read_text(errors="replace")
    if "ok. 1 passed" in printed:
        return "passes", printed
    return "fails" if "0 passed; 1 failed" in printed else "crashes", printed


def faults_of_tests(guards):
    shutil.rmtree(HOME / "tmp", ignore_errors=True)
    (HOME / "tmp").mkdir()
    for guard in guards:
        start = time.monotonic()
        ending, printed = run(guard.test, "", PATIENCE)
        if ending != "passes":
            yield f"{guard.name}: {guard.test} {ending} with every guard in place:\n{printed}"
            continue
        patience = 10 + 10 * (time.monotonic() - start) if guard.hangs else PATIENCE
        ending, printed = run(guard.test, guard.name, patience)
        cause = re.search(r"panicked at (.*\n.*)", printed)
        shown = " ".join(cause[1].split())[:160] if cause else ""
        print(
            f"promise {guard.promise}, without {guard.name}: its test {ending} {shown}", flush=True
        )
        if ending != "fails" and not (ending == "hangs" and guard.hangs):
            yield f"{guard.name}: {guard.test} {ending} without it"


def stop_at(faults):
    if faults := list(faults):
        sys.exit("\n".join(f"error: {fault}" for fault in faults))


def main():
    parser = argparse.ArgumentParser(prog="tests/guards.sh")
    parser.add_argument("--only", choices=["table", "build", "tests"], help="run one step")
    parser.add_argument("guard", nargs="*", help="whose tests to run, by default all")
    arguments, guards = parser.parse_args(), read_table()
    stop_at(f"no guard is named {name}" for name in {*arguments.guard} - {g.name for g in guards})
    stop_at(faults_of_table(guards))
    if arguments.only in (None, "build"):
        build(guards)
    if arguments.only in (None, "tests"):
        stop_at(faults_of_tests([g for g in guards if g.name in (arguments.guard or [g.name])]))


if __name__ == "__main__":
    main()
