"""The first step of a model trained from a file: everything that is learned about its columns."""

from __future__ import annotations

import re
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from boundkit.cli.files import cells
from boundkit.cli.files.grid import MAX_CELLS, Names, counted, listing

MAX_CATEGORIES = 30
_ROW_NUMBERS_FROM = 20  # fewer rows can be in order by chance
_SERIAL_NAME = re.compile(r"(?i)column1|(.*[ _.-])?(number|no|nr|code|key|serial|patient|customer|record|sample)\.?")


class TableEncoder(TransformerMixin, BaseEstimator):
    """Drops useless columns, fills missing numbers with the median, standardises, and codes categories as 0 or 1.

    All of that is decided in `fit`, so held-out rows have no say in it. `transform` finds a DataFrame's columns by
    name, in any order and letter case, and takes an array's in order. Sparse input is only scaled, into [-1, 1].
    The columns in `keep` are never taken for identifiers or dates. `missing` adds ways to write a missing value.
    """

    def __init__(self, keep: tuple[str, ...] = (), missing: tuple[str, ...] = ()) -> None:
        self.keep = keep
        self.missing = missing

    @property
    def standardises(self) -> bool:
        """Whether any earlier shift and scaling of the columns leaves the output the same."""
        return not self.sparse_

    def fit(self, X: Any, y: Any = None) -> Self:
        self.n_features_in_ = X.shape[1]
        self.numbers_: dict[str, list[float]] = {}  # median, mean, standard deviation
        self.categories_: dict[str, list[str]] = {}
        self.dropped_: dict[str, str] = {}
        self.filled_: dict[str, int] = {}
        self.sparse_ = sparse.issparse(X)
        if self.sparse_:
            self.kept_ = np.unique(X.nonzero()[1])
            self.largest_ = abs(X.tocsr()[:, self.kept_]).max(axis=0).toarray().ravel()
            return self
        self.columns_ = [str(name) for name in X.columns]
        for name in self.columns_:
            fit_column = self._fit_numbers if is_numeric_dtype(X[name]) else self._fit_text
            if reason := fit_column(name, X[name]):
                self.dropped_[name] = reason
        if len(self.dropped_) == len(self.columns_):
            raise ValueError(f"no column is left to learn from. {' '.join(self.notes())}")
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        if self.sparse_:
            X = sparse.csr_matrix(X, dtype=float, copy=True)
            X.resize(X.shape[0], self.n_features_in_)  # a LIBSVM file is only as wide as its last feature
            X = X[:, self.kept_]
            X.data /= self.largest_[X.indices]
            return X
        columns = self._columns_of(X)
        n_rows = len(next(iter(columns.values())))
        width = len(self.numbers_) + sum(map(len, self.categories_.values()))
        if n_rows * width > 2 * MAX_CELLS:
            raise ValueError(f"{n_rows:,} rows of {width:,} coded features are too many. Leave some out with --ignore.")
        encoded = np.empty((n_rows, width))
        for j, (name, (median, mean, spread)) in enumerate(self.numbers_.items()):
            values = _numbers(name, columns[name], self.missing)
            encoded[:, j] = (np.where(np.isnan(values), median, values) - mean) / spread
        start = len(self.numbers_)
        for name, known in self.categories_.items():
            codes = pd.Index(known).get_indexer(_categories(columns[name], self.missing))
            encoded[:, start : start + len(known)] = codes[:, None] == np.arange(len(known))
            start += len(known)
        return encoded

    def notes(self) -> list[str]:
        """What was done to the columns, in plain words."""
        notes = [
            f"Left out as {reason}: {listing([name for name, why in self.dropped_.items() if why == reason])}."
            for reason in dict.fromkeys(self.dropped_.values())
        ]
        if self.filled_:
            total = counted(sum(self.filled_.values()), "missing number")
            notes.append(f"Filled {total} in the training rows with the column's median: {listing([*self.filled_])}.")
        if self.categories_:
            notes.append(
                f"Coded as categories, with a 0/1 feature for each common value: {listing([*self.categories_])}."
            )
        return notes

    def _fit_numbers(self, name: str, column: pd.Series) -> str | None:
        values = _numbers(name, column, self.missing)
        known = values[~np.isnan(values)]
        if not len(known):
            return "empty"
        if name not in self.keep and self.n_features_in_ > 1 and _numbers_the_rows(name, values):
            return "row numbers or identifiers"
        median = float(np.median(known))
        filled = np.where(np.isnan(values), median, values)
        if known.min() == known.max() or not filled.std() > 0:
            return "constant"
        self.numbers_[name] = [median, float(filled.mean()), float(filled.std())]
        if len(known) < len(values):
            self.filled_[name] = len(values) - len(known)
        return None

    def _fit_text(self, name: str, column: pd.Series) -> str | None:
        counts = (
            pd.Series(_categories(column, self.missing))
            .value_counts()
            .sort_index()
            .sort_values(ascending=False, kind="stable")
        )
        present = counts.drop("", errors="ignore")
        if len(counts) == 1:
            return "constant" if len(present) else "empty"
        if name not in self.keep:
            if np.average(cells.like_dates(pa.array(present.index)), weights=present) > 0.5:
                return "dates or times"
            if len(present) > max(10, present.sum() / 2):
                return "identifiers or free text"
        # Of two values, one says it all. A missing value is a category too.
        self.categories_[name] = sorted(counts.index)[1:] if len(counts) == 2 else list(counts.index[:MAX_CATEGORIES])
        return None

    def _columns_of(self, X: Any) -> dict[str, pd.Series]:
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X.toarray() if sparse.issparse(X) else X)
        named = any(isinstance(name, str) for name in frame.columns)
        if not named and frame.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {frame.shape[1]} columns, and the model takes these: {listing(self.columns_)}.")
        names = Names(list(frame.columns) if named else self.columns_)
        places = {name: names.find(name) for name in [*self.numbers_, *self.categories_]}
        if absent := [name for name, place in places.items() if place is None]:
            raise ValueError(f"X lacks the columns {listing(absent)}. It has {listing(names.names)}.")
        return {name: frame.iloc[:, place] for name, place in places.items()}


def _numbers_the_rows(name: str, values: NDArray[np.float64]) -> bool:
    """Whole numbers too close together to all differ by chance, or long and mostly different under a telling name."""
    if len(values) < _ROW_NUMBERS_FROM or not (values == np.round(values)).all():
        return False
    n, different = len(values), len(np.unique(values))
    counter = different == n and np.ptp(values) < max(2 * n, n**2 / 50)
    return bool(counter or (different >= 0.9 * n and np.median(values) >= 10_000 and _SERIAL_NAME.fullmatch(name)))


def _cleaned(column: pd.Series, missing: tuple[str, ...]) -> cells.Column:
    words = [*cells.MISSING, *missing]
    if is_numeric_dtype(column):
        return cells.cleaned(pa.array(column.to_numpy(dtype=float, na_value=np.nan)), words)
    return cells.cleaned(pa.array(column.astype("string"), pa.string()), words)


def _numbers(name: str, column: pd.Series, missing: tuple[str, ...]) -> NDArray[np.float64]:
    typed = _cleaned(column, missing)
    values, strays = cells.to_numbers(typed)
    if len(strays):
        raise ValueError(
            f"X[{name!r}] holds {typed[strays[0]].as_py()!r} at position {strays[0]}, not a usable number."
        )
    return values


def _categories(column: pd.Series, missing: tuple[str, ...]) -> NDArray[np.object_]:
    """Each cell's category; "" where it is missing."""
    codes, values = pd.factorize(column)
    spellings = [
        "" if value is None else cells.category(value) for value in _cleaned(pd.Series(values), missing).to_pylist()
    ]
    return np.array([*spellings, ""], dtype=object)[codes]
