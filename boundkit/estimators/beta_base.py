"""What the two beta-SVMs share: the search settings, the tail statistics and the convex limit."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from boundkit.theory.risk_measures import conditional_value_at_risk, value_at_risk
from boundkit_solvers import Search, SolverStatus, SphereSolution
from boundkit_solvers.arrays import Array, Matrix

from .base import KernelModel, Task, per_machine
from .machines import by_machine, used_rows
from .validation import check_number


class BetaModel(KernelModel):
    """Subclasses say how to prepare the data, build a solver family for a task, and solve it."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows X and targets y. A row of weight k counts as k copies of it."""
        X, tasks = self._prepare(X, y, sample_weight)
        return self._fit_families(X, tasks, (self._family(X, task) for task in tasks))

    def _fit_families(self, X: Matrix, tasks: Sequence[Task], families: Iterable[Any]) -> Self:
        self._check_setting(tasks)
        search = self._search()
        betas, solutions, limits = [], [], []
        for family in families:
            beta, solution = self._solve(family, search)
            betas.append(beta)
            solutions.append(solution)
            limits.append(family.limit if family.knows_limit else None)
        self._limits = limits
        # Where the convex limit would cost more than the fit, it waits until it is asked for.
        self._training = (X if self.kernel_.kind == "precomputed" else X.copy(), tasks) if None in limits else None
        self._describe(X, tasks, betas, solutions)
        self._keep(X, tasks, solutions)
        return self

    def _search(self) -> Search:
        scope: Any = getattr(self, "search", "local")
        if scope not in ("auto", "local", "global"):
            raise ValueError(f"search={scope!r} is not valid; pass 'auto', 'local' or 'global'.")
        if self.n_starts is not None:
            check_number("n_starts", self.n_starts, lambda n: 0 <= n <= 1000, "None or a whole number up to 1000", True)
        seed = (
            self.random_state
            if isinstance(self.random_state, int)
            else check_random_state(self.random_state).randint(2**31)
        )
        return Search(scope, self.n_starts, seed)

    def _describe(
        self, X: Matrix, tasks: Sequence[Task], betas: Sequence[float], solutions: Sequence[SphereSolution]
    ) -> None:
        var, cvar, beyond = [], [], []
        for task, beta, solution in zip(tasks, betas, solutions, strict=True):
            losses = self._losses(task.y, solution.scores + solution.offsets.mean())
            var.append(value_at_risk(losses, beta, task.weight))
            cvar.append(conditional_value_at_risk(losses, beta, task.weight))
            # Rows on the margin differ from it by rounding; their multipliers are below the cap.
            at_cap = solution.multipliers.reshape(-1, len(losses)).max(axis=0) * (
                (1 - beta) * task.weight.sum()
            ) >= task.weight * (1 - 1e-9)
            beyond.append(at_cap & (losses > var[-1] + 1e-9 * np.abs(losses).mean()))
        self.beta_, self.var_, self.cvar_ = per_machine(betas), per_machine(var), per_machine(cvar)
        self.margin_errors_ = used_rows(by_machine([task.rows for task in tasks], beyond, X.shape[0]))
        self.convex_ = per_machine([solution.convex for solution in solutions])
        self.optimality_ = per_machine(
            ["global" if s.is_global and s.status is not SolverStatus.INDEFINITE else "local" for s in solutions]
        )
        self.lower_bound_ = per_machine(np.minimum([solution.lower_bound for solution in solutions], cvar))
        self.kkt_residual_ = per_machine([solution.kkt_residual for solution in solutions])
        self.norm_multiplier_ = per_machine([solution.norm_multiplier for solution in solutions])

    def _limit(self) -> Any:
        if self._training is not None:
            X, tasks = self._training
            self._limits = [
                self._family(X, task).limit if known is None else known
                for task, known in zip(tasks, self._limits, strict=True)
            ]
            self._training = None
        return per_machine(self._limits)

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, list[Task]]:
        raise NotImplementedError

    def _check_setting(self, tasks: Sequence[Task]) -> None:
        raise NotImplementedError

    def _family(self, X: Matrix, task: Task) -> Any:
        raise NotImplementedError

    def _solve(self, family: Any, search: Search) -> tuple[float, SphereSolution]:
        raise NotImplementedError

    def _losses(self, y: Array, predictions: Array) -> Array:
        raise NotImplementedError
