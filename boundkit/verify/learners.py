"""Cheap linear classifiers that overfit hard. A bound for every linear classifier must hold for these too."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve
from sklearn.base import BaseEstimator, ClassifierMixin

Array = NDArray[np.float64]


class LinearRule(ClassifierMixin, BaseEstimator):
    """Predicts +1 where X @ coef_[0] + intercept_[0] > 0 and -1 elsewhere. Labels are -1 and +1."""

    classes_ = np.array([-1, 1])

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        labels = np.asarray(y, dtype=float)
        if not (np.abs(labels) == 1).all():
            raise ValueError(f"y holds the labels {np.unique(labels)}; pass labels of -1 and +1.")
        return self._set(*self._learn(np.asarray(X, dtype=float), labels))

    def decision_function(self, X: Any) -> Array:
        return X @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: Any) -> NDArray[np.int_]:
        return np.where(self.decision_function(X) > 0, 1, -1)

    def _learn(self, X: Array, y: Array) -> tuple[Array, float]:
        raise NotImplementedError

    def _set(self, weights: Array, intercept: float) -> Self:
        self.coef_, self.intercept_, self.n_features_in_ = weights[None, :], np.array([intercept]), len(weights)
        return self


class FixedRule(LinearRule):
    """A rule that was chosen before the data."""

    def __init__(self, weights: ArrayLike = (1.0,), intercept: float = 0.0):
        self.weights = weights
        self.intercept = intercept

    def _learn(self, X: Array, y: Array) -> tuple[Array, float]:
        return np.asarray(self.weights, dtype=float), self.intercept


class LeastSquares(LinearRule):
    """Least squares on the labels with a vanishing ridge. It fits any labels once it has as many features as rows."""

    def _learn(self, X: Array, y: Array) -> tuple[Array, float]:
        centre = X.mean(axis=0)
        Z, target = X - centre, y - y.mean()
        wide = X.shape[1] > len(X)
        gram = Z @ Z.T if wide else Z.T @ Z
        gram[np.diag_indices_from(gram)] += 1e-9 * (np.trace(gram) or 1.0)
        solution = solve(gram, target if wide else Z.T @ target, assume_a="pos", check_finite=False)
        weights = Z.T @ solution if wide else solution
        return weights, y.mean() - centre @ weights


class BestStump(LinearRule):
    """The one feature, threshold and sign with the fewest training errors."""

    def _learn(self, X: Array, y: Array) -> tuple[Array, float]:
        order = np.argsort(X, axis=0)
        values = np.take_along_axis(X, order, axis=0)
        values = np.vstack([values, values[-1] + 1])
        # Rows right minus rows wrong, if the rows up to each one are called -1 and the rest +1.
        advantage = y.sum() - 2 * np.cumsum(y[order], axis=0)
        row, feature = np.unravel_index(np.argmax(np.abs(advantage) * (np.diff(values, axis=0) > 0)), X.shape)
        sign = 1.0 if advantage[row, feature] >= 0 else -1.0
        weights = np.zeros(X.shape[1])
        weights[feature] = sign
        return weights, -sign * values[row : row + 2, feature].mean()


class CellVote(LinearRule):
    """The majority label of each one-hot cell, and the wrong label of `Cells` wherever the vote is tied or empty.

    It minimises the training error and is the worst rule that does. With `contrary` it takes the minority label.
    """

    def __init__(self, contrary: bool = False):
        self.contrary = contrary

    def fit_votes(self, votes: NDArray) -> Self:
        """Fit from each cell's sum of labels, which takes the same work for any number of rows."""
        return self._set(self._weights(votes), 0.0)

    def _learn(self, X: Array, y: Array) -> tuple[Array, float]:
        return self._weights(y @ X), 0.0

    def _weights(self, votes: NDArray) -> Array:
        leaning = (-1.0 if self.contrary else 1.0) * votes
        return np.sign(np.where(leaning == 0, -cell_labels(len(votes)), leaning))


def cell_labels(n_cells: int) -> Array:
    """The noiseless label of each cell: +1, -1, +1 and so on."""
    labels = np.ones(n_cells)
    labels[1::2] = -1
    return labels
