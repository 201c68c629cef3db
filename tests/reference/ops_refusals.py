"""Arguments that fit an operator's signature but not its definition."""

import numpy as np
from ops_data import I64, Case, ints, small


def refusals():
    def zeros(*shape):
        return np.zeros(shape, np.float32)

    x, empty, huge = small(np.float32, 2, 3), zeros(0, 3), 2**20
    for op, inputs, attrs, error in [
        ("Add", [x, zeros(4)], {}, "the shapes [2, 3] and [4] do not broadcast"),
        ("Add", [empty, x], {}, "[0, 3] and [2, 3]"),
        ("Add", [zeros(2**17, 1), zeros(2**17)], {}, "too many elements"),
        ("Add", [zeros(2**15, 1), zeros(2**15)], {}, "too many for one tensor"),
        ("Where", [np.ones(2, bool), x, x], {}, "do not broadcast"),
        ("Div", [ints(1, 2), ints(256, 0)], {}, "division by zero: element 1"),
        ("Mod", [ints(1, dtype="u1"), ints(0, dtype="u1")], {}, "division by zero"),
        ("Pow", [ints(2, 0), ints(-1)], {}, "division by zero"),
        ("PRelu", [zeros(3), x], {}, "`slope` has the shape [2, 3]"),
        ("Clip", [x, zeros(3)], {}, "`min` must be one number"),
        ("Cast", [x], {"to": 8}, "1 (f32)"),
        ("Cast", [x], {"to": 2**32 + 1}, "no dtype's code"),
        ("Gelu", [x], {"approximate": "fast"}, '"none" or "tanh"'),
        ("BitShift", [ints(1), ints(1)], {"direction": "left"}, '"LEFT" or "RIGHT"'),
        ("MatMul", [x, x], {}, "[2, 3] and [2, 3]: the inner sizes differ"),
        ("MatMul", [zeros(huge, 0), zeros(0, huge)], {}, "too many elements"),
        ("Gemm", [x, x], {"transA": 1, "transB": 1}, "[3, 2] and [3, 2]"),
        ("Gemm", [zeros(3), x], {}, "`A` must be a matrix"),
        ("Gemm", [x, x, zeros(3)], {"transB": 1}, "`C` has the shape [3]"),
        ("ReduceSum", [x, ints(2)], {}, "no axis 2"),
        ("ReduceSum", [x, ints(2**32)], {}, "no axis 4294967296"),
        ("ReduceSum", [x, ints(1, -1)], {}, "axis 1 is named twice"),
        ("ReduceSum", [zeros(huge, 0, huge), ints(1)], {}, "too many elements"),
        ("ReduceMean", [ints()], {}, "no elements to average"),
        ("ArgMax", [empty], {}, "no element to choose"),
        ("ArgMin", [x], {"axis": I64.min}, "no axis"),
        ("TopK", [x, ints(4)], {}, "`K` is 4, but axis 1 has 3"),
        ("TopK", [x, ints(2**32 + 1)], {}, "`K` is 4294967297"),
        ("TopK", [x, ints(-1)], {}, "`K` is -1"),
        ("TopK", [x, ints(1, 1)], {}, "`K` must be one number"),
        ("Softmax", [zeros()], {}, "no axis -1"),
        ("LayerNormalization", [x, zeros(2)], {}, "`Scale` has the shape [2]"),
        ("LayerNormalization", [x, zeros(3)], {"stash_type": 16}, "`stash_type` is 16"),
        ("Reshape", [x, ints(4, -1)], {}, "cannot reshape [2, 3] to [4, -1]"),
        ("Reshape", [x, ints(-1, -1)], {}, "only one"),
        ("Reshape", [x, ints(-2, -3)], {}, "-2 is negative"),
        ("Reshape", [x, ints(2**32 + 6)], {}, "too large"),
        ("Reshape", [x, ints(2, 3, 0)], {}, "allowzero"),
        ("Reshape", [x, ints(6, *[1] * 64)], {}, "at most 64 dimensions"),
        ("Reshape", [x, ints([3, 2])], {}, "`shape` must be a list"),
        ("Reshape", [empty, ints(0, -1)], {}, "could be anything"),
        ("Flatten", [x], {"axis": 3}, "no axis 3"),
        ("Squeeze", [x, ints(0)], {}, "not of size 1"),
        ("Unsqueeze", [x, ints(3)], {}, "no axis 3"),
        ("Transpose", [x], {"perm": [0]}, "`perm` names 1 axes"),
        ("Transpose", [x], {"perm": [0, 0]}, "named twice"),
        ("Concat", [x, zeros(2, 4)], {"axis": 0}, "[2, 3] and [2, 4] along axis 0"),
        ("Concat", [x, zeros(3)], {"axis": 1}, "[2, 3] and [3]"),
        ("Concat", [zeros(0, 2**31)] * 2, {"axis": 1}, "too long"),
        ("Split", [x, ints(1, 2)], {}, "adds up to 3"),
        ("Split", [x, ints(3, -1)], {}, "negative"),
        ("Split", [x], {}, "either `split` or `num_outputs`"),
        ("Split", [x], {"num_outputs": 0}, "`num_outputs` is 0"),
        ("Split", [x], {"num_outputs": I64.max}, "`num_outputs` is"),
        ("Slice", [x, ints(0), ints(1, 1)], {}, "`ends` has 2"),
        ("Slice", [x, ints(0), ints(1), ints(0), ints(0)], {}, "step along axis 0 is 0"),
        ("Gather", [x, ints(0, 2)], {}, "the index 2 is outside axis 0, which has 2"),
        ("Gather", [x, ints(-3)], {}, "the index -3"),
        ("Gather", [x, ints(2**32)], {}, "the index 4294967296"),
        ("Gather", [empty, ints(0)], {}, "the index 0"),
        ("Expand", [x, ints(4)], {}, "[2, 3] and [4]"),
        ("Expand", [x, ints(huge, huge, 1, 1)], {}, "too many elements"),
        ("Tile", [x, ints(2)], {}, "`repeats` has 1"),
        ("Tile", [x, ints(2**31, 1)], {}, "too many elements"),
    ]:
        yield Case(op, inputs, attrs, error=error)


GROUPS = [refusals]
