"""Faults patched into the real solvers and estimators, one at a time, for the theorem suite to find."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from boundkit_solvers import SolverStatus

# The parts of the suite that exercise the solvers.
CHECKS = ("takeda", "hinge-svc", "kon-thm-5.4")


class Patch(NamedTuple):
    """`faulty(sound, *arguments)` stands in for the function at `target`."""

    target: str
    faulty: Callable[..., Any]

    @contextmanager
    def applied(self) -> Iterator[None]:
        sound = resolve_name(self.target)
        with patch(self.target, lambda *arguments, **named: self.faulty(sound, *arguments, **named)):
            yield


def stops_early(solve: Callable, problem: Any, X: Any, kernel: Any, tol: float) -> Any:
    return replace(solve(problem, X, kernel, 0.02), relative_gap=0.0, status=SolverStatus.CONVERGED)


def flips_the_intercept(solve: Callable, *arguments: Any) -> Any:
    solution = solve(*arguments)
    return replace(solution, offsets=-solution.offsets)


def one_row_short(solve: Callable, model: Any, family: Any, search: Any) -> Any:
    return model.beta, family.solve(min(model.beta + 0.02, (model.beta + 1) / 2), search, model.tol)


def stays_convex(solve: Callable, model: Any, family: Any, search: Any) -> Any:
    beta = min(model.beta, max(model.beta_min_, family.limit - 0.01))
    return model.beta, family.solve(beta, search, model.tol)


def squares_the_norm(solve: Callable, model: Any, family: Any, search: Any) -> Any:
    return model.beta, family.solve(model.weight_norm**2, search, model.tol)


def drops_coef0(resolve: Callable, kind: Any, degree: int, gamma: Any, coef0: float, *data: Any) -> Any:
    return resolve(kind, degree, gamma, 0.0, *data)


def ignores_the_ball(
    solve: Callable, X: Any, y: Any, weight: Any, kernel: Any, loss: Any, bound: float, tol: float
) -> Any:
    return solve(X, y, weight, kernel, loss, 1000.0, tol)


def ranks_in_floats(sound: Callable, losses: Any, beta: float, weights: Any = None) -> float:
    return np.sort(losses)[math.ceil(beta * len(losses)) - 1] if weights is None else sound(losses, beta, weights)


ESTIMATORS = "boundkit.estimators"
FAULTS = {
    "solver stops early and reports no gap": Patch(f"{ESTIMATORS}.hinge_svc.solve", stops_early),
    "intercept with the wrong sign": Patch(f"{ESTIMATORS}.hinge_svc.solve", flips_the_intercept),
    "tail about one row short": Patch(f"{ESTIMATORS}.beta_svc.BetaSVC._solve", one_row_short),
    "convex solution returned past beta_bar": Patch(f"{ESTIMATORS}.beta_svc.BetaSVC._solve", stays_convex),
    "squared norm for the norm": Patch(f"{ESTIMATORS}.beta_svr.BetaSVR._solve", squares_the_norm),
    "kernel loses its constant": Patch(f"{ESTIMATORS}.base.resolve_kernel", drops_coef0),
    "weight bound ignored": Patch(f"{ESTIMATORS}.polynomial_loss_svc.solve_polynomial_loss", ignores_the_ball),
    "C-hat not divided by the rows": Patch(
        f"{ESTIMATORS}.maps.nusvr_c", lambda sound, model: sound(model) * model.total_weight_
    ),
    "rank of VaR formed in floats": Patch("boundkit.value_at_risk", ranks_in_floats),
}
