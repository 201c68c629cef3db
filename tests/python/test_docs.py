"""The manual's Python examples print what it says. Those for Ray and Dask are in their files."""

import re
import subprocess

import yaml
from support import ROOT, check_examples


def test_the_python_page():
    check_examples("docs/python.md")


def test_the_readme():
    check_examples("README.md")


def test_the_statefulset_gives_only_flags_that_the_worker_has():
    page = (ROOT / "docs/many-machines.md").read_text()
    _, stateful_set = yaml.safe_load_all(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    (container,) = stateful_set["spec"]["template"]["spec"]["containers"]
    subprocess.run(["tensorpen", *container["args"], "--help"], check=True)
