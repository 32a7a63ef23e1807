"""The soft-margin support vector classifier."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from boundkit_solvers import Solution, classification, solve, solve_unpenalised
from boundkit_solvers.arrays import Matrix

from .base import KernelModel, OneAgainstOne, Task
from .validation import check_number


class HingeSVC(OneAgainstOne, KernelModel):
    """Minimise |w|^2 / 2 + C times the summed hinge loss: the problem of scikit-learn's SVC.

    Parameters
    ----------
    C : positive number
        `inf` minimises the hinge loss alone, and of its minimisers returns the one of least norm.
    kernel : "poly", "linear", "rbf", "precomputed" or a function of two matrices
    degree, gamma, coef0, class_weight
        As in scikit-learn, except that `coef0` defaults to 1, which keeps the lower-degree terms.
    tol : number
        The relative duality gap at which to stop.

    Attributes
    ----------
    duality_gap_, status_ : the recomputed relative gap, and "converged" or the reason why not
    objective_, weight_norm_, intercept_, coef_, dual_coef_, multipliers_, support_, support_vectors_, gamma_
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str | Callable[..., Any] = "poly",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 1.0,
        class_weight: str | Mapping[Any, float] | None = None,
        tol: float = 1e-6,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.class_weight = class_weight
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows X and labels y. A row of weight k counts as k copies of it."""
        check_number(
            "C", self.C, lambda C: 1e-100 < C < 1e100 or np.inf == C, "a positive number, or inf for no penalty"
        )
        X, y, weight = self._read_training(X, y, sample_weight)
        tasks = self._split(y, weight)
        X = self._resolve_kernel(X, weight)
        self._keep(X, tasks, [self._solve(task.inputs(X, self.kernel_), task) for task in tasks])
        return self

    def _solve(self, X: Matrix, task: Task) -> Solution:
        if np.isinf(self.C):
            return solve_unpenalised(classification(task.y, task.weight), X, self.kernel_, self.tol)
        return solve(classification(task.y, self.C * task.weight), X, self.kernel_, self.tol)
