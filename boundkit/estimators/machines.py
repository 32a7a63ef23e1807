"""The fitted functions of a model: one for a regressor, and one for each pair of classes of a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from boundkit_solvers import Kernel, Solution
from boundkit_solvers.arrays import Array, Indices, Matrix, taken

_DENSE_MACHINES = 64
_LARGEST_EXPLICIT = 6000


@dataclass(frozen=True, eq=False)
class Machine:
    """One function: `weights` on the kernel's explicit features if there are any, else the kernel expansion."""

    kernel: Kernel
    support: Indices  # training rows of the expansion
    support_vectors: Matrix
    dual_coef: Array
    weights: Array | None
    intercept: float
    norm: float

    def decision(self, X: Matrix) -> Array:
        if self.weights is not None:
            return self.kernel.scores(X, self.weights[:, None])[:, 0] + self.intercept
        return self.kernel.apply(X, self.support_vectors, self.dual_coef) + self.intercept


class Machines:
    """Machines that share their support vectors, so that each is stored once and its kernel computed once."""

    def __init__(self, kernel: Kernel, X: Matrix, fits: Sequence[tuple[Indices, Solution]]) -> None:
        self.kernel = kernel
        expansions = [s.coefficients if s.expansion is None else s.expansion for _, s in fits]
        coefficients = by_machine([rows for rows, _ in fits], expansions, X.shape[0])
        self.rows = used_rows(coefficients)
        places = np.searchsorted(self.rows, coefficients.indices)
        self.coefficients = sparse.csr_matrix(
            (coefficients.data, places, coefficients.indptr), (len(fits), len(self.rows))
        )
        self.vectors = taken(kernel.references(X), self.rows)
        self.intercepts = np.array([solution.offsets.mean() for _, solution in fits])
        self.norms = np.array([solution.norm for _, solution in fits])
        self.weights = [solution.weights for _, solution in fits]
        cheaper = kernel.kind == "linear" or kernel.dimension(X.shape[1]) <= min(_LARGEST_EXPLICIT, len(self.rows))
        if cheaper and any(weights is None for weights in self.weights):
            features = kernel.explicit(self.vectors)
            self.weights = [
                features.combine(self.coefficients[[index]].toarray()[0]) if weights is None else weights
                for index, weights in enumerate(self.weights)
            ]

    def scores(self, X: Matrix) -> Array:
        """A column for each machine."""
        scores = np.tile(self.intercepts, (X.shape[0], 1))
        explicit = np.array([weights is not None for weights in self.weights])
        if explicit.any():
            scores[:, explicit] += self.kernel.scores(X, np.column_stack([w for w in self.weights if w is not None]))
        if not explicit.all():
            coefficients = (self.coefficients[~explicit] if explicit.any() else self.coefficients).T
            coefficients = coefficients.toarray() if coefficients.shape[1] <= _DENSE_MACHINES else coefficients.tocsr()
            scores[:, ~explicit] += self.kernel.apply(X, self.vectors, coefficients)
        return scores

    def each(self) -> tuple[Machine, ...]:
        return tuple(
            Machine(
                self.kernel,
                self.rows[row.indices],
                self.vectors[row.indices],
                row.data,
                weights,
                float(intercept),
                float(norm),
            )
            for row, weights, intercept, norm in zip(
                self.coefficients, self.weights, self.intercepts, self.norms, strict=True
            )
        )


def class_scores(scores: Array, n_classes: int) -> Array:
    """Each class's votes from the machines of the pairs (0, 1), (0, 2), ..., with the summed scores breaking ties."""
    first, second = np.triu_indices(n_classes, 1)
    pairs = np.tile(np.arange(len(first)), 2)
    sides = sparse.csr_array((np.repeat([-1.0, 1.0], len(first)), (np.r_[first, second], pairs)))
    votes = np.arange(n_classes - 1, -1, -1) + (sides @ (scores > 0).T).T
    confidence = (sides @ scores.T).T
    return votes + confidence / (3 * (np.abs(confidence) + 1))


def by_machine(rows: Sequence[Indices], values: Sequence[Array], n_rows: int) -> sparse.csr_matrix:
    """A sparse matrix with a row for each machine, holding its values at its training rows."""
    used = [np.flatnonzero(part) for part in values]
    data = np.concatenate([part[kept] for part, kept in zip(values, used, strict=True)])
    columns = np.concatenate([part[kept] for part, kept in zip(rows, used, strict=True)])
    return sparse.csr_matrix((data, columns, np.cumsum([0, *map(len, used)])), shape=(len(used), n_rows))


def used_rows(values: sparse.csr_matrix) -> Indices:
    """The training rows at which any machine has a value."""
    return np.flatnonzero(np.bincount(values.indices))
