"""Models for the tests: published ones, and small ones in ONNX's text format."""

from onnx import parser
from support import TARGET

MODELS = TARGET / "models"


def parse(graph, opset=21, ir_version=10):
    """Any operator of the domain `my` is a custom one."""
    head = f'<ir_version: {ir_version}, opset_import: ["" : {opset}, "my" : 1]>'
    return parser.parse_model(f"{head} g {graph}")


def load(ctx, graph, **versions):
    """A function that gives arrays."""
    return ctx.load(parse(graph, **versions).SerializeToString()).options(numpy=True)
