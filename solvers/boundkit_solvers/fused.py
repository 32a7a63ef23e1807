"""Tiles of a kernel matrix, with the power or exponential taken while the products are still in cache.

`degree` is at most 7, and 0 stands for the exponential. Importing this module loads numba.
"""

from math import factorial, log
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from .arrays import Array

_TILE_ENTRIES = 2**15
_IN_ORDER: Any = {"fastmath": {"contract", "nnan", "nsz"}, "error_model": "numpy"}
_ANY_ORDER = _IN_ORDER | {"fastmath": _IN_ORDER["fastmath"] | {"reassoc"}}


def _entry(product: float, degree: int) -> Any:
    """The kernel's value. It makes no call into the C library, which would keep a loop from vectorising."""


@overload(_entry, jit_options=_IN_ORDER)
def _compiled_entry(product, degree):  # type: ignore[no-untyped-def]
    real, integer, n_terms = (np.float32, np.int32, 7) if product.bitwidth == 32 else (np.float64, np.int64, 13)
    fraction_bits, least_exponent = np.finfo(real).nmant, real(np.finfo(real).minexp // 2)
    lowerer = real(1.5 * 2**fraction_bits)  # adding it to a whole number leaves that number in the low bits
    series = tuple(real(log(2) ** term / factorial(term)) for term in reversed(range(n_terms)))
    zero, one, log2_e = real(0), real(1), real(1 / log(2))

    def entry(product, degree):  # type: ignore[no-untyped-def]
        if degree:
            square = product * product
            low = (product if degree & 1 else one) * (square if degree & 2 else one)
            return low * (square * square if degree & 4 else one)
        exponent = min(max(product * log2_e, least_exponent), zero)
        whole, value = np.rint(exponent), zero
        for coefficient in series:
            value = value * (exponent - whole) + coefficient
        scaling = integer(real(whole + lowerer).view(integer) << fraction_bits)
        return integer(real(value).view(integer) + scaling).view(real)

    return entry


@numba.njit(cache=True, nogil=True, **_IN_ORDER)
def fill(left: Array, right: Array, degree: int, out: Array) -> None:
    """Write the kernel of `left @ right` into `out`."""
    np.dot(left, right, out)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = _entry(out[row, column], degree)


@numba.njit(cache=True, nogil=True, **_ANY_ORDER)
def add(left: Array, right: Array, degree: int, coefficients: Array, out: Array) -> None:
    """Add the kernel of `left @ right`, times `coefficients`, to `out`."""
    height = _TILE_ENTRIES // len(coefficients)
    products = np.empty((height, len(coefficients)), left.dtype)
    for start in range(0, len(left), height):
        count = min(height, len(left) - start)
        np.dot(left[start : start + count], right, products[:count])
        for row in range(count):
            total = left.dtype.type(0)
            for column in range(len(coefficients)):
                total += coefficients[column] * _entry(products[row, column], degree)
            out[start + row] += total
