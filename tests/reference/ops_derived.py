"""Cases that are made from the others: in further dtypes, and with one argument spoilt."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from ops_data import DTYPES, I64, SIGNED_INTEGERS, is_float

EXTREMES = [0, 1, -1, 2, -2, 3, 7, 2**16, 2**30, 2**31 - 1, 2**32 - 1, 2**32 + 1, I64.max, I64.min]


def small_cases(cases):
    """For each operator, its cases that are quick and succeed."""
    found = defaultdict(list)
    for case in cases:
        if not case.error and all(x is None or np.size(x) < 3000 for x in case.inputs):
            found[case.op].append(case)
    return found


def converted(x, dtype):
    signed = is_float(dtype) or dtype in SIGNED_INTEGERS
    return np.asarray(x if signed else abs(x.astype("f8"))).astype(dtype)


def in_dtype(case, places, dtype):
    old = next(case.inputs[place].dtype for place in places if given(case, place))
    inputs = [
        converted(x, dtype) if place in places and x is not None else x
        for place, x in enumerate(case.inputs)
    ]
    dtypes = case.dtypes and [dtype if one == old and 0 in places else one for one in case.dtypes]
    scale = case.scale if case.scale is not None or not is_float(dtype) else 1
    return replace(case, inputs=inputs, dtypes=dtypes, scale=scale)


def given(case, place):
    return place < len(case.inputs) and case.inputs[place] is not None


def other_dtypes(cases, signatures):
    """A case for each dtype of each input that has none. A signature lists, for each input, the
    name of its dtype variable and the dtypes that it admits."""
    seen = {
        (case.op, place, np.asarray(x).dtype)
        for case in cases
        for place, x in enumerate(case.inputs)
        if x is not None and not case.error
    }
    for op, models in small_cases(cases).items():
        for place, (variable, names) in enumerate(signatures[op]):
            places = [at for at, (other, _) in enumerate(signatures[op]) if other == variable]
            model = next((case for case in models if given(case, place)), None)
            for dtype in (DTYPES[name] for name in names if model and variable):
                if (op, place, np.dtype(dtype)) not in seen:
                    seen |= {(op, at, np.dtype(dtype)) for at in places if given(model, at)}
                    yield in_dtype(model, places, dtype)


def spoilt_list(values, rng):
    values = list(values)
    if not values or rng.random() < 0.25:
        return values[1:] if rng.random() < 0.5 else [*values, *values[:1]]
    extreme = int(rng.choice(EXTREMES))
    if rng.random() < 0.3:
        return [type(values[0])(extreme)] * len(values)
    values[rng.integers(len(values))] = type(values[0])(extreme)
    return values


def spoilt_tensor(x, rng):
    shape, style = list(x.shape), rng.integers(7)
    if style < 3 and x.size:
        values = [np.nan, np.inf, -np.inf, 0, -1, 1e30] if is_float(x.dtype) else EXTREMES
        x = x.copy()
        x.flat[rng.integers(x.size) if style else slice(None)] = rng.choice(values).astype(x.dtype)
        return x
    if style == 3 or not shape:
        shape = shape[1:] if rng.random() < 0.5 else [*shape, 1]
    else:
        axis = rng.integers(len(shape))
        shape[axis] = rng.choice([0, 1, shape[axis] + 1]) if style < 6 else 0
        if style == 6 and len(shape) > 1:
            shape[axis - 1] = 2**31 - 1
    return np.resize(x, shape) if all(shape) else np.zeros(shape, x.dtype)


def spoilt(cases, each):
    """Any outcome but a crash will do for these."""
    for op, models in small_cases(cases).items():
        rng = np.random.default_rng(list(op.encode()))
        for _ in range(each):
            case = models[rng.integers(len(models))]
            inputs, attrs = list(case.inputs), dict(case.attrs)
            parts = [(inputs, place) for place, x in enumerate(inputs) if x is not None]
            parts += [(attrs, name) for name, value in attrs.items() if not isinstance(value, str)]
            for index in rng.permutation(len(parts))[: rng.integers(1, 3)]:
                holder, key = parts[index]
                if holder is inputs:
                    holder[key] = spoilt_tensor(np.asarray(holder[key]), rng)
                elif isinstance(holder[key], list):
                    holder[key] = spoilt_list(holder[key], rng)
                else:
                    holder[key] = type(holder[key])(rng.choice(EXTREMES))
            yield replace(case, inputs=inputs, attrs=attrs)
