"""`pair_steps` compiled by numba. Importing this module loads numba."""

import numpy as np

from . import pair_steps as source
from .jit import jit, overload, register_jitable


@overload(source.lanes)
def _lanes(start, stop):  # type: ignore[no-untyped-def]
    # Unsigned positions need no check for negative indexing, which would stop the loop from vectorising.
    return lambda start, stop: range(np.uint64(start), np.uint64(stop))


@overload(source.leader)
def _leader(best, values, lane):  # type: ignore[no-untyped-def]
    def scalar(best, values, lane):  # type: ignore[no-untyped-def]
        return max(best, np.int32(_key(np.float32(values).view(np.int32), np.int32(lane))))

    return scalar


_key = register_jitable(source.key)
pair_steps = jit(source.pair_steps, liberties=False)
