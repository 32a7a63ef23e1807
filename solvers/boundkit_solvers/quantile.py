"""A weighted quantile, by selection where the weights are equal and by sorting where they are not."""

from typing import Any

import numpy as np

from .arrays import Array

TIE = 1e-12  # cumulative weights this close to a level, relative to their total, count as equal to it


class Quantile:
    """The place among some values where the weight of those below reaches `level`."""

    def __init__(self, weight: Array, level: float) -> None:
        self._weight, self._level, self._total = weight, level, weight.sum()
        self._is_even = weight.min() == weight.max()

    def ends(self, values: Array) -> tuple[float, float]:
        """The least and the greatest such place. They differ where the level falls between two values."""
        tie = TIE * self._total
        low, high = self._at(values, self._level - tie, self._level + tie)
        return low if self._level > tie else -np.inf, high if self._level < self._total - tie else np.inf

    def weight_below(self, values: Array) -> Array:
        """How much of each value's weight lies below the level. Each row of `values` is taken by itself."""
        place = self._at(values, self._level)[0][..., None]
        below, tied = (values < place) * self._weight, (values == place) * self._weight
        share = (self._level - below.sum(axis=-1, keepdims=True)) / tied.sum(axis=-1, keepdims=True)
        return below + share.clip(0, 1) * tied

    def _at(self, values: Array, *levels: float) -> list[Any]:
        last = len(self._weight) - 1
        if self._is_even:
            ranks = [min(max(int(level / self._weight[0]), 0), last) for level in levels]
            split = np.partition(values, ranks[0])
            # Levels differ only by a tie, so a later one is at most a place further on.
            return [split[..., rank] if rank == ranks[0] else split[..., rank:].min(axis=-1) for rank in ranks]
        order = values.argsort()
        cumulative = self._weight[order].cumsum(axis=-1)
        ranks = [np.minimum((cumulative < level).sum(axis=-1), last) for level in levels]
        if values.ndim == 1:
            return [values[order[rank]] for rank in ranks]
        rows = np.arange(len(values))
        return [values[rows, order[rows, rank]] for rank in ranks]
