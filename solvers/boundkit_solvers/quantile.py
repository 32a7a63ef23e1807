"""A weighted quantile, by selection where the weights are equal and by sorting where they are not."""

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
        low, high = self._at(values, np.array([self._level - tie, self._level + tie]))
        return low if self._level > tie else -np.inf, high if self._level < self._total - tie else np.inf

    def weight_below(self, values: Array) -> Array:
        """How much of each value's weight lies below the level. Each row of `values` is taken by itself."""
        place = self._at(values, np.array([self._level]))
        below, tied = (values < place) * self._weight, (values == place) * self._weight
        share = (self._level - below.sum(axis=-1, keepdims=True)) / tied.sum(axis=-1, keepdims=True)
        return below + share.clip(0, 1) * tied

    def _at(self, values: Array, levels: Array) -> Array:
        last = len(self._weight) - 1
        if self._is_even:
            ranks = (levels / self._weight[0]).astype(np.intp).clip(0, last)
            return np.concatenate([np.partition(values, rank)[..., rank, None] for rank in ranks], axis=-1)
        order = np.argsort(values)
        ranks = (np.cumsum(self._weight[order], axis=-1)[..., None, :] < levels[:, None]).sum(axis=-1)
        return np.take_along_axis(values, np.take_along_axis(order, np.minimum(ranks, last), -1), -1)
