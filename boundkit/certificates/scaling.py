"""Traces of a scaler that was fitted on the rows before they were passed in, and what that leaves of each bound."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from boundkit.certificates.arrays import Array, column_moments, dense, is_complete, numeric, stack

_EXACT = 1e-6
_TOGETHER = (
    "the {0} {1} were scaled together with the training rows, so they had a small part in the model, which the theorem "
    "does not allow. For a guarantee, start from unscaled rows and fit the scaler on the training rows alone."
)
_ALONE = (
    "the {0} {1} were scaled by their own statistics, as future cases will not be. For a guarantee, transform them "
    "with the scaler that was fitted on the training rows."
)


@dataclass(frozen=True)
class Prescaling:
    """`scaler` is the kind that was fitted on the training rows, alone or with others.

    `together` and `alone` name the unseen parts that shared in it, and those that had a scaler of their own.
    """

    scaler: type | None = None
    together: tuple[str, ...] = ()
    alone: tuple[str, ...] = ()

    def caveat(self, part: str, values: str, undone: bool = False) -> str:
        """Why that part is not quite unseen, if so. `undone` says that the model cancels a shared scaler."""
        if part in self.alone:
            return _ALONE.format(part, values)
        return _TOGETHER.format(part, values) if part in self.together and not undone else ""


def prescaling(training: Any, unseen: dict[str, Any]) -> Prescaling:
    """Look for a scaler's trace on each part, and on the training rows with any of the others. None is no part."""
    parts = {name: matrix for name, X in unseen.items() if (matrix := _matrix(X)) is not None}
    alone = tuple(name for name, X in parts.items() if _trace(X, every_column=True))
    own = _matrix(training)
    if own is None:
        return Prescaling(alone=alone)
    names = [name for name, X in parts.items() if X.shape[1] == own.shape[1]]
    for group in (group for size in (2, 1) for group in combinations(names, size)):
        if scaler := _shared_trace(own, [parts[name] for name in group]):
            return Prescaling(scaler, group, alone)
    return Prescaling(_trace(own), alone=alone)


def _matrix(X: Any) -> Any:
    matrix = None if X is None else numeric(X)
    return matrix if is_complete(matrix) else None


def _shared_trace(own: Any, others: Sequence[Any]) -> type | None:
    whole = stack(own, *others)
    scaler = _trace(whole)
    # If the training rows hold every end of the range, the others made no difference to it.
    if scaler is MinMaxScaler and not (_spans_range(whole) & ~_spans_range(own, whole.min())).any():
        return None
    return scaler


def _trace(X: Any, every_column: bool = False) -> type | None:
    """No measurements have a mean of exactly 0, or a range of exactly [0, 1] or [-1, 1], by chance."""
    if X.shape[0] < 3:
        return None
    mean, spread = column_moments(X)
    unbiased = spread * np.sqrt(X.shape[0] / (X.shape[0] - 1))
    centred, unit = np.abs(mean) < _EXACT * spread, np.minimum(abs(spread - 1), abs(unbiased - 1)) < _EXACT
    varying = spread > 0
    evidence = varying if centred[varying].all() or unit[varying].all() else centred & unit
    # Whole numbers, such as a column of -1 and 1, do balance by chance.
    if any((dense(X[:, [column]]) % 1).any() for column in np.flatnonzero(evidence)):
        return StandardScaler
    if sparse.issparse(X) or min(abs(X.min()), abs(X.min() + 1)) > _EXACT or abs(X.max() - 1) > _EXACT:
        return None
    if every_column and not _spans_range(X)[varying].all():
        return None
    lone_ends = ((X.min(axis=0) == X).sum(axis=0) == 1) & ((X.max(axis=0) == X).sum(axis=0) == 1)
    return MinMaxScaler if (lone_ends & _spans_range(X)).any() else None


def _spans_range(X: Array, low: float | None = None) -> Any:
    """Which columns run from `low`, by default the least entry, to 1."""
    return (X.min(axis=0) < (X.min() if low is None else low) + _EXACT) & (X.max(axis=0) > 1 - _EXACT)
