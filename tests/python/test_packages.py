"""The crates and the wheel hold what a registry asks for. tests/install.sh installs them."""

import importlib.metadata
import json
import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT, check_examples

LICENCES = ["LICENSE-APACHE", "LICENSE-MIT"]
INTERNAL = ["tensorpen-abi", "tensorpen-kernels", "tensorpen-macros", "tensorpen-proto"]
PUBLISHED = ["tensorpen", "tensorpen-guest", *INTERNAL]


def cargo(arguments):
    return subprocess.check_output(["cargo", *arguments.split(), "--offline"], cwd=ROOT, text=True)


@pytest.fixture(scope="module")
def crates():
    """Those that Cargo would publish."""
    members = json.loads(cargo("metadata --no-deps --format-version 1"))["packages"]
    return {crate["name"]: crate for crate in members if crate["publish"] != []}


def test_no_other_crate_can_be_published(crates):
    assert sorted(crates) == sorted(PUBLISHED)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_crate_describes_itself_and_pins_its_parts(crates, name):
    crate = crates[name]
    assert all(crate[key] for key in ("description", "license", "readme", "rust_version"))
    assert 1 <= len(crate["keywords"]) <= 5 and 1 <= len(crate["categories"]) <= 5
    assert crate["metadata"]["docs"]["rs"]["targets"]
    for dependency in crate["dependencies"]:
        if "path" in dependency:
            assert dependency["name"] in INTERNAL and dependency["req"] == "=" + crate["version"]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_crate_holds_its_licences_and_all_that_it_includes(crates, name):
    folder = Path(crates[name]["manifest_path"]).parent
    listed = cargo(f"package --list --quiet --allow-dirty -p {name}").splitlines()
    files = {folder / file for file in listed if (folder / file).exists()}
    for licence in LICENCES:
        assert licence in listed and (folder / licence).read_text() == (ROOT / licence).read_text()
    assert "README.md" in listed and sum(file.stat().st_size for file in files) < 10_000_000
    assert files >= {*folder.glob("tensorpen/v1/*.proto"), *folder.glob("include/*.h")}
    for source in (file for file in files if file.suffix == ".rs"):
        for path in re.findall(
            r'(?:include(?:_str|_bytes)?!\(\s*|#\[path = )"(.*?)"', source.read_text()
        ):
            assert (source.parent / path).resolve() in files, source


def test_the_wheel_has_its_licences_types_and_command(crates):
    wheel = importlib.metadata.distribution("tensorpen")
    files = {file.name: file for file in wheel.files}
    assert files.keys() >= {*LICENCES, "py.typed", "_native.pyi", "tensorpen"}
    notices = files["LICENSE-THIRD-PARTY"].read_text()
    assert all(f"\n{crate} " in notices for crate in ("pyo3", "ring", "wasmtime"))
    crate = crates["tensorpen"]
    assert (wheel.version, wheel.metadata["Summary"]) == (crate["version"], crate["description"])
    assert wheel.metadata["License-Expression"] == crate["license"]


def test_the_packages_own_readmes():
    check_examples("host/python/README.md")
    function = (ROOT / "tests/guests/rust/score/src/lib.rs").read_text()
    assert f"```rust\n{function}```" in (ROOT / "guest-sdk/README.md").read_text()
