"""How loops are compiled. Importing this module loads numba, which is slow, so only large or repeated work does."""

from collections.abc import Callable
from functools import partial
from typing import Any

# Threads that enter numba by different modules break each other's import, so the others get it from here.
import numba
from numba.core.types import Array as CompiledArray
from numba.extending import overload, register_jitable

__all__ = ["IN_ORDER", "CompiledArray", "jit", "overload", "register_jitable"]

IN_ORDER = {"contract", "nnan", "nsz"}  # liberties with rounding; the second set also lets sums vectorise
ANY_ORDER = IN_ORDER | {"reassoc"}


def jit(function: Callable[..., Any], liberties: set[str] | bool = ANY_ORDER) -> Any:
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy", fastmath=liberties)
    try:
        return compiler(cache=True)
    except RuntimeError:  # no directory can be written to
        return compiler()
