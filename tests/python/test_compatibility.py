"""The package still has the names of release 0.1, and opens what that release pickled."""

import ast
import dataclasses
import dis
import importlib
import inspect
import pickle

import numpy as np
import pytest
import tensorpen as tp
from support import ROOT, TARGET, same

RELEASED = ROOT / "tests/data/v0.1"
MODULES = ["tensorpen", "tensorpen.backend", "tensorpen.ray"]
# These come with Python's own classes, and change with its version.
PYTHONS = {*dir(dataclasses.make_dataclass("Plain", [], frozen=True)), "__annotations__"}
PYTHONS -= {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"}


def parameters(function):
    """As in a `def`, without types. A default that is no plain value is `...`."""

    def plain(param):
        is_plain = (
            isinstance(param.default, None | int | float | str) or param.default is param.empty
        )
        return param.replace(annotation=param.empty, default=param.default if is_plain else ...)

    params = inspect.signature(function).parameters.values()
    return str(inspect.Signature([plain(p) for p in params])).replace("=Ellipsis", "=...")


def lines_of(name, value):
    """A line for a public name, and for each of its members."""
    if not inspect.isclass(value):
        yield name + (parameters(value) if inspect.isfunction(value) else "")
        return
    yield name
    ours = [base for base in value.__mro__ if base.__module__.startswith("tensorpen")]
    if issubclass(value, Exception):
        yield from (f"{name} is {base.__name__}" for base in value.__mro__[1:-2])
        ours = [value] if value is tp.Error else []
    members = {key: member for base in reversed(ours) for key, member in vars(base).items()}
    if inspect.isfunction(make := members.get("__init__")):
        stored = (step.argval for step in dis.get_instructions(make) if step.opname == "STORE_ATTR")
        members |= {key: None for key in stored if key not in members}
        if value in (tp.Context, tp.Tls) or name.startswith("tensorpen.ray"):
            yield name + parameters(value)
    if dataclasses.is_dataclass(value):
        members |= {field.name: None for field in dataclasses.fields(value)}
    for key, member in members.items():
        is_protocol = key.endswith("__") and key not in PYTHONS and inspect.isfunction(member)
        if is_protocol and not dataclasses.is_dataclass(value):
            yield f"{name}.{key}"
        elif not key.startswith("_"):
            yield f"{name}.{key}" + (parameters(member) if inspect.isfunction(member) else "")


def facts(line):
    """What a caller may rely on."""
    name, is_callable, rest = line.partition("(")
    yield name
    if not is_callable:
        return
    args = ast.parse(f"def f({rest}: pass").body[0].args
    positional = args.posonlyargs + args.args
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults + args.kw_defaults
    params = dict(zip((p.arg for p in positional + args.kwonlyargs), defaults, strict=True))
    yield f"{name} needs {sum(default is None for default in params.values())}"
    yield from (f"{name} has {p.arg} at {i}" for i, p in enumerate(positional) if p in args.args)
    yield from (f"{name} takes {p.arg}" for p in args.args + args.kwonlyargs)
    yield from (f"{name} has {key}={ast.unparse(given)}" for key, given in params.items() if given)
    yield from (
        f"{name} takes {stars}" for stars, p in [("*", args.vararg), ("**", args.kwarg)] if p
    )


def lost(released, today):
    before, now = ({fact for line in lines for fact in facts(line)} for lines in (released, today))
    return sorted(before - now)


def test_every_name_and_parameter_remains():
    today = set()
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            today.update(lines_of(f"{module.__name__}.{name}", getattr(module, name)))
    # For the next release to keep.
    (TARGET / "interfaces").mkdir(exist_ok=True)
    (TARGET / "interfaces/python.txt").write_text("".join(f"{line}\n" for line in sorted(today)))
    released = (RELEASED / "python.txt").read_text().splitlines()
    assert released and lost(released, today) == []


@pytest.mark.parametrize(
    ("later", "broken"),
    [
        (lambda a, b=1, e=0, *, c=None, d=2, **more: 0, None),
        (lambda x, b=1, *, c=None, **more: 0, "f takes a"),
        (lambda a, e=0, b=1, *, c=None, **more: 0, "f has b at 1"),
        (lambda a, b=2, *, c=None, **more: 0, "f has b=1"),
        (lambda a, b=1, *, c=None, d, **more: 0, "f needs 1"),
        (lambda a, b=1, **more: 0, "f takes c"),
        (lambda a, b=1, *, c=None: 0, "f takes **"),
    ],
)
def test_the_check_tells_a_break_from_an_addition(later, broken):
    found = lost(lines_of("f", lambda a, b=1, *, c=None, **more: 0), lines_of("f", later))
    assert broken in found if broken else not found


def test_the_check_misses_no_removed_member(monkeypatch):
    released = list(lines_of("Module", tp.Module))
    monkeypatch.delattr(tp.Module, "imports")
    monkeypatch.delattr(tp.Module, "__len__")
    assert lost(released, lines_of("Module", tp.Module)) == ["Module.__len__", "Module.imports"]


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((RELEASED / "objects.pickle").read_bytes())


def test_a_pickled_function_has_its_bindings_options_and_limits(stored):
    function = stored["function"]
    assert f"nested {function.hash}" in (RELEASED / "hashes.txt").read_text()
    call = function.start()
    assert type(call.result().y) is np.ndarray
    same(call.result().y, np.array([[3, 4]]))
    assert call.record().labels == {"team": "blue"} and not function.start().record().warm
    with pytest.raises(tp.LimitExceededError, match="tensor_size"):
        stored["module"]["info"](np.zeros(2 << 20, np.uint8))


def test_pickled_modules_models_and_builtins_run(stored):
    same(stored["module"]["squares"]().threads, np.array([1]))
    same(stored["model"](**{"in/put:0": [7]}).state, np.array([42, 9]))
    same(stored["builtin"]([1, 2]), np.array([11, 22]))


def test_pickled_errors_and_results_keep_their_fields(stored):
    error = stored["error"]
    assert type(error) is tp.PanicError and "no way" in error.message and error.backtrace
    assert (error.record.function, error.record.error) == ("give", "Panic")
    same(stored["results"].padded, np.array([5, 6, 7, 0]))
