"""Repeated points merged into one of their total weight, which removes the commonest cause of degeneracy."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import sparse

from .arrays import Array, Indices, Matrix, taken
from .kernels import Kernel
from .problem import HingeProblem
from .solution import Answer, SolverStatus
from .space import Space

_ALWAYS_MERGED = 5000


def distinct_rows(X: Matrix, labels: Array | None = None) -> tuple[Indices, Indices]:
    """One row of each kind, in an order that depends only on their values, and each row's place among those."""
    keys = _keys(X, labels)
    order = np.argsort(keys)
    ranked, is_new = keys[order], np.ones(len(order), bool)
    suspects = (ranked[1:] == ranked[:-1]).nonzero()[0] + 1
    if len(suspects):
        rows, previous = order[suspects], order[suspects - 1]
        differs = np.asarray((X[rows] != X[previous]).sum(axis=1)).ravel() > 0
        is_new[suspects] = differs if labels is None else differs | (labels[rows] != labels[previous])
    place = np.empty(len(order), np.intp)
    place[order] = np.cumsum(is_new) - 1
    return order[is_new], place


def _keys(X: Matrix, labels: Array | None) -> Array:
    mixer = _mixer(X.shape[1] + 1)
    # Unlike BLAS, these products round equal rows equally.
    keys = X @ mixer[1:] if sparse.issparse(X) else np.einsum("ij,j->i", X, mixer[1:])
    return keys if labels is None else keys + mixer[0] * labels


def _worth_merging(X: Matrix, labels: Array) -> bool:
    """Small problems always are, since the order that merging imposes makes the answer independent of the rows'."""
    return X.shape[0] <= _ALWAYS_MERGED or np.count_nonzero(np.diff(np.sort(_keys(X, labels))) == 0) > 0.02 * X.shape[0]


@lru_cache(maxsize=8)
def _mixer(length: int) -> Array:
    return np.random.default_rng(0).uniform(1, 2, length)


class Merged:
    """A problem on distinct points, and the way back to the rows as given."""

    def __init__(self, problem: HingeProblem, X: Matrix, kernel: Kernel) -> None:
        self._given = problem
        labels = (problem.target if np.ptp(problem.target) else problem.sign)[: problem.n_points]
        if kernel.kind == "precomputed" or not _worth_merging(X, labels):
            self.problem, self.space = problem, Space(X, kernel)
            return
        self._points, self._place = distinct_rows(X, labels)
        self.space = Space(taken(X, self._points), kernel)
        self._row_of = (
            self._place + len(self._points) * np.arange(problem.n_rows // problem.n_points)[:, None]
        ).ravel()
        self.problem = replace(problem.take(self._points), weight=np.bincount(self._row_of, problem.weight))

    def restore(self, solution: Answer) -> Answer:
        """The solution with each merged row's multiplier shared out by weight, and a kernel found indefinite marked."""
        if self.space.is_indefinite:
            solution = replace(solution, status=SolverStatus.INDEFINITE)
        if self.problem is self._given:
            return solution
        return replace(
            solution,
            multipliers=self._given.weight * (solution.multipliers / self.problem.weight)[self._row_of],
            coefficients=self._shared(solution.coefficients),
            expansion=None if solution.expansion is None else self._shared(solution.expansion),
            scores=solution.scores[self._place],
        )

    def _shared(self, per_point: Array) -> Array:
        return (per_point / self.problem.weight[: len(per_point)])[self._place] * self._given.weight[: len(self._place)]
