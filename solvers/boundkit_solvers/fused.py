"""Tiles of a kernel matrix, with the power or exponential taken while the products are still in cache.

`degree` is at most 7, and 0 stands for the exponential. Importing this module loads numba.
"""

from math import factorial, log
from typing import Any

import numpy as np

from .arrays import Array
from .jit import IN_ORDER, jit, overload
from .rbf import least_exponent


def _entry(product: float, degree: int) -> Any:
    """The kernel's value. It makes no call into the C library, which would keep a loop from vectorising."""


@overload(_entry, jit_options={"fastmath": IN_ORDER})
def _compiled_entry(product, degree):  # type: ignore[no-untyped-def]
    real, integer, n_terms = (np.float32, np.int32, 7) if product.bitwidth == 32 else (np.float64, np.int64, 13)
    fraction_bits, least = np.finfo(real).nmant, real(least_exponent(real) / log(2))
    lowerer = real(1.5 * 2**fraction_bits)  # adding it to a whole number leaves that number in the low bits
    series = tuple(real(log(2) ** term / factorial(term)) for term in reversed(range(n_terms)))
    zero, one, log2_e = real(0), real(1), real(1 / log(2))

    def entry(product, degree):  # type: ignore[no-untyped-def]
        if degree:
            square = product * product
            low = (product if degree & 1 else one) * (square if degree & 2 else one)
            return low * (square * square if degree & 4 else one)
        exponent = min(max(product * log2_e, least), zero)
        whole, value = np.rint(exponent), zero
        for coefficient in series:
            value = value * (exponent - whole) + coefficient
        scaling = integer(real(whole + lowerer).view(integer) << fraction_bits)
        return integer(real(value).view(integer) + scaling).view(real)

    return entry


@jit
def add(left: Array, right: Array, degree: int, coefficients: Array, entries: Array, out: Array) -> None:
    """Add the kernel of `left @ right`, times `coefficients`, to `out`. Its rows pass through `entries` in turn."""
    for start in range(0, len(left), len(entries)):
        count = min(len(entries), len(left) - start)
        np.dot(left[start : start + count], right, entries[:count])
        for row in range(count):
            total = left.dtype.type(0)
            for column in range(len(coefficients)):
                entries[row, column] = _entry(entries[row, column], degree)
                total += coefficients[column] * entries[row, column]
            out[start + row] += total
