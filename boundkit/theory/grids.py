"""Evaluation over arrays of inputs that broadcast."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundkit.theory.checks import exact_fraction

_BLOCK = 16_384  # points; the temporaries of a block stay in cache


def pointwise(function: Callable[[dict], Any], values: Mapping[str, Any], chosen: NDArray) -> NDArray:
    """`function` of the exact inputs at the chosen points of a grid, computed once for each distinct point."""
    varying = [name for name, value in values.items() if isinstance(value, np.ndarray)]
    columns = [np.broadcast_to(values[name], chosen.shape)[chosen] for name in varying]
    points = list(zip(*columns, strict=True)) if varying else [()]
    results = {
        point: function({**values, **{name: exact_fraction(x, name) for name, x in zip(varying, point, strict=True)}})
        for point in dict.fromkeys(points)
    }
    huge = any(isinstance(result, int) and abs(result) >= 2**63 for result in results.values())
    return np.array([results[point] for point in points], dtype=object if huge else None)


@np.errstate(all="ignore")
def in_blocks(function: Callable, arguments: list[Any]) -> NDArray:
    """An elementwise `function` of arrays, a few rows at a time."""
    inputs = [np.asarray(x, dtype=float) for x in arguments]
    shape = np.broadcast_shapes(*(x.shape for x in inputs))
    if math.prod(shape) <= _BLOCK:
        return np.asarray(function(*inputs), dtype=float)
    result = np.empty(shape)
    rows = max(1, _BLOCK // math.prod(shape[1:]))
    for start in range(0, shape[0], rows):
        block = slice(start, start + rows)
        result[block] = function(*(x[block] if x.ndim == len(shape) and len(x) > 1 else x for x in inputs))
    return result
