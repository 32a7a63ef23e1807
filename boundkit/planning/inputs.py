"""Checks on the rows and labels that a user hands to the planner."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

MIN_ROWS = 10
MAX_CLASSES = 50
MAX_DENSE_ENTRIES = 10**8
MAX_MAGNITUDE = 1e150


@dataclass(frozen=True, eq=False)
class Data:
    """Finite features, and labels as positions in `classes`."""

    X: Array
    labels: Indices
    classes: NDArray

    @classmethod
    def of(cls, X: ArrayLike, y: ArrayLike, sort: bool = False) -> "Data":
        """Unless `sort`, classes are numbered as they first occur, so that no split depends on their names."""
        features = densified(check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False))
        names = column_or_1d(y)
        if len(names) != len(features):
            raise ValueError(f"X has {len(features)} rows but y has {len(names)} labels; pass one label for each row.")
        if len(names) < MIN_ROWS:
            raise ValueError(f"n_samples={len(names)} is too few to measure an error; pass at least {MIN_ROWS} rows.")
        if unusable := np.count_nonzero(~np.isfinite(features).all(axis=1)):
            raise ValueError(f"X has NaN or infinity in {unusable:,} rows; drop those rows, or impute the values.")
        if (largest := max(features.max(), -features.min())) > MAX_MAGNITUDE:
            raise ValueError(f"X holds {largest:.3g}, whose square overflows; rescale it below {MAX_MAGNITUDE:g}.")
        require_labels(names)
        labels, classes = pd.factorize(names, sort=sort)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; pass rows of at least two classes.")
        if len(classes) > min(MAX_CLASSES, len(names) / 2):
            raise ValueError(
                f"y has {len(classes)} distinct values in {len(names)} rows, like a regression target or an ID. "
                f"Pass at most {MAX_CLASSES} classes, with two or more rows each on average."
            )
        return cls(features, labels, classes)

    @cached_property
    def baseline_error(self) -> float:
        """The error of always naming the commonest class."""
        return float(1 - np.bincount(self.labels).max() / len(self.labels))


def require_labels(y: NDArray) -> None:
    if missing := np.count_nonzero(pd.isna(y)):
        raise ValueError(f"y has {missing} missing labels; drop those rows.")


def densified(X: Any) -> Array:
    """X as a dense array, which standardising would make it anyway."""
    if not sparse.issparse(X):
        return X
    if math.prod(X.shape) > MAX_DENSE_ENTRIES:
        raise ValueError(
            f"X is sparse with shape={X.shape}, and standardising makes it dense. The limit is "
            f"{MAX_DENSE_ENTRIES:,} entries; reduce the columns first, with TruncatedSVD for example."
        )
    return X.toarray()


def as_list(name: str, value: Any) -> list:
    """One setting or several, as a list."""
    several = isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    values = list(value) if several else [value]
    if not values:
        raise ValueError(f"{name}={value!r} is empty; pass at least one value.")
    return values


def number_in(name: str, value: Any, low: float, high: float, example: str) -> float:
    """`value` as a float, if it lies in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name}={value!r} is not a number; pass {example}.")
    if not low <= float(value) <= high:
        raise ValueError(f"{name}={value} is out of range; pass {example}.")
    return float(value)
