"""Takeda's beta-SVR: the regressor of least conditional value at risk."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from boundkit_solvers import BetaRegression, Search, SphereSolution
from boundkit_solvers.arrays import Array, Matrix

from .base import Task
from .beta_base import BetaModel
from .validation import check_number


class BetaSVR(RegressorMixin, BetaModel):
    """Minimise the mean of the largest share 1 - beta of the absolute errors, over weights of a given norm.

    Up to `weight_norm_limit_` this is a nu-SVR with nu = 1 - beta. Above it the problem is nonconvex.

    Parameters
    ----------
    beta : number in [0, 1)
    weight_norm : positive number, or "auto"
        The paper's C. "auto" takes the norm that a nu-SVR with C = 1 reaches on targets scaled to variance 1.
    kernel, degree, gamma, coef0, tol
        As in `HingeSVC`.
    n_starts, random_state
        As in `BetaSVC`.

    Attributes
    ----------
    var_, cvar_ : the half-width of the tube, and the mean error outside it
    weight_norm_, weight_norm_limit_, convex_ : the norm used, the paper's C_beta, and which side this is
    optimality_, lower_bound_, multipliers_, norm_multiplier_, kkt_residual_, support_, margin_errors_ : as in `BetaSVC`
    """

    def __init__(
        self,
        beta: float = 0.5,
        weight_norm: float | str = "auto",
        *,
        kernel: str | Callable[..., Any] = "linear",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 1.0,
        n_starts: int | None = None,
        tol: float = 1e-6,
        random_state: Any = 0,
    ) -> None:
        self.beta = beta
        self.weight_norm = weight_norm
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.n_starts = n_starts
        self.tol = tol
        self.random_state = random_state

    def predict(self, X: Any) -> Array:
        return self._scores(X)[:, 0]

    @property
    def weight_norm_limit_(self) -> float:
        """The least norm at which the CVaR is least. With many dimensions it is computed on first use."""
        return self._limit()

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, list[Task]]:
        check_number("beta", self.beta, lambda beta: 0 <= beta < 1, "a number with 0 <= beta < 1")
        self._fitted_beta = float(self.beta)
        X, y, weight = self._read_training(X, y, sample_weight, y_numeric=True)
        rows = np.flatnonzero(weight)
        return self._resolve_kernel(X, weight), [Task(rows, y[rows].astype(float), weight[rows])]

    def _check_setting(self, tasks: Sequence[Task]) -> None:
        if not (isinstance(self.weight_norm, str) and self.weight_norm == "auto"):
            check_number(
                "weight_norm", self.weight_norm, lambda norm: 1e-100 < norm < 1e100, "'auto' or a positive number"
            )

    def _family(self, X: Matrix, task: Task) -> BetaRegression:
        return BetaRegression(task.inputs(X, self.kernel_), task.y, task.weight, self.kernel_, self._fitted_beta)

    def _solve(self, family: BetaRegression, search: Search) -> tuple[float, SphereSolution]:
        if isinstance(self.weight_norm, str):
            return self._fitted_beta, family.solve_default(self.tol)
        return self._fitted_beta, family.solve(float(self.weight_norm), search, self.tol)

    def _losses(self, y: Array, predictions: Array) -> Array:
        return np.abs(y - predictions)
