"""Takeda's beta-SVC: the classifier of least conditional value at risk."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from boundkit.rounding import format_number
from boundkit_solvers import BetaClassification, Search, SphereSolution, least_beta
from boundkit_solvers.arrays import Array, Matrix

from .base import OneAgainstOne, Task, per_machine
from .beta_base import BetaModel
from .validation import check_number


class BetaSVC(OneAgainstOne, BetaModel):
    """Minimise the mean of the worst share 1 - beta of the losses -y f(x), over weights of norm 1.

    Below `beta_bar_` this is the nu-SVC with nu = 1 - beta. Above it the problem is nonconvex, and is solved too.

    Parameters
    ----------
    beta : number in [beta_min, 1), or "auto"
        "auto" takes the middle of the feasible range, or less where that is needed to stay convex.
    kernel, degree, gamma, coef0, class_weight, tol
        As in `HingeSVC`.
    search : "auto", "local" or "global"
        For the nonconvex range. "auto" proves the global optimum in up to 6 dimensions, within a work limit.
        "global" works longer and in up to 10, and gives `lower_bound_` if it cannot finish.
    n_starts : whole number or None
        Local searches besides the default one. None takes up to 20, and fewer on large problems.
    random_state
        Seeds the extra starts.

    Attributes
    ----------
    var_, cvar_ : the value at risk and its conditional form on the training rows (the paper's alpha and phi)
    beta_, beta_min_, beta_bar_, convex_ : the level used, its least value, the convex limit, and which side this is
    optimality_, lower_bound_ : "global" or "local", and a number that the least CVaR is not below
    multipliers_, norm_multiplier_, kkt_residual_ : lambda and delta of the KKT system (8), and its residual
    support_, margin_errors_ : training rows with a positive multiplier, and those with a loss above `var_`

    With more than two classes, each number becomes an array with an entry for each pair.
    """

    def __init__(
        self,
        beta: float | str = "auto",
        *,
        kernel: str | Callable[..., Any] = "linear",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 1.0,
        class_weight: str | Mapping[Any, float] | None = None,
        search: Literal["auto", "local", "global"] = "auto",
        n_starts: int | None = None,
        tol: float = 1e-6,
        random_state: Any = 0,
    ) -> None:
        self.beta = beta
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.class_weight = class_weight
        self.search = search
        self.n_starts = n_starts
        self.tol = tol
        self.random_state = random_state

    @property
    def beta_bar_(self) -> Any:
        """The level at which the least CVaR reaches 0. With many dimensions it is computed on first use."""
        return self._limit()

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, list[Task]]:
        X, y, weight = self._read_training(X, y, sample_weight)
        tasks = self._split(y, weight)
        self.beta_min_ = per_machine([least_beta(task.y, task.weight) for task in tasks])
        return self._resolve_kernel(X, weight), tasks

    def _check_setting(self, tasks: Sequence[Task]) -> None:
        if isinstance(self.beta, str) and self.beta == "auto":
            return
        check_number("beta", self.beta, lambda beta: 0 <= beta < 1, "'auto' or a number with 0 <= beta < 1")
        limit = np.max(self.beta_min_)
        if self.beta < limit - 1e-12:
            first, second = self.classes_[list(list(self._pairs())[np.argmax(self.beta_min_)])].tolist()
            raise ValueError(
                f"beta={self.beta} is infeasible: the sizes of classes {first!r} and {second!r} give "
                f"beta_min={format_number(round(limit, 12), 'number_up')}. Pass at least that, or beta='auto', or "
                "class_weight='balanced'."
            )

    def _family(self, X: Matrix, task: Task) -> BetaClassification:
        return BetaClassification(task.inputs(X, self.kernel_), task.y, task.weight, self.kernel_)

    def _solve(self, family: BetaClassification, search: Search) -> tuple[float, SphereSolution]:
        if isinstance(self.beta, str):
            return family.solve_default(search, self.tol)
        return float(self.beta), family.solve(float(self.beta), search, self.tol)

    def _losses(self, y: Array, predictions: Array) -> Array:
        return -y * predictions
