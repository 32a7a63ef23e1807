"""The solves that only one criterion needs. Both are judged on held-out rows, which is what carries over to large n."""

import math
from typing import ClassVar

import numpy as np

from boundkit.estimators.machines import Machines
from boundkit.estimators.polynomial_loss_svc import PolynomialLossSVC
from boundkit.planning.jobs import Fold, Measures
from boundkit.theory.risk_measures import conditional_value_at_risk
from boundkit_solvers import nu_classification, solve

SQUARED_LOSS = "(1 - y*g)**2"
_TOLERANCE = 1e-4


class CvarRuns:
    """The beta-SVC, for beta at rising shares of the way from beta_min to 1.

    Bound (12) needs a negative CVaR, so only the convex range is solved. There the beta-SVC is the nu-SVC scaled to
    |w| = 1.
    """

    parameter: ClassVar[str] = "share of the beta range"

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._y = 2.0 * fold.labels - 1
        self._beta_min = abs(float(self._y[: fold.size].mean()))
        self._radius = math.sqrt(fold.kernel.diagonal(fold.X).max())
        self._exhausted = self._beta_min == 1

    def __call__(self, share: float) -> Measures:
        beta = self._beta_min + share * (1 - self._beta_min)
        # CVaR rises with beta, so once it is no longer negative the remaining solves would be wasted.
        cvar = math.inf if self._exhausted else self._cvar(beta)
        self._exhausted = cvar >= 0
        return {"beta": beta, "cvar": cvar, "radius": self._radius}

    def _cvar(self, beta: float) -> float:
        fold, size = self._fold, self._fold.size
        train = fold.X[:size]
        solution = solve(nu_classification(self._y[:size], 1.0, 1 - beta), train, fold.kernel, _TOLERANCE)
        if not solution.loss < 0 < solution.norm:
            return math.inf
        scores = Machines(fold.kernel, train, [(np.arange(size), solution)]).scores(fold.X[size:])[:, 0]
        return conditional_value_at_risk(-self._y[size:] * scores / solution.norm, beta)


class PolynomialLossRuns:
    """PolynomialLossSVC with the squared loss, for any weight bound."""

    parameter: ClassVar[str] = "weight_bound"

    def __init__(self, fold: Fold) -> None:
        self._fold = fold

    def __call__(self, weight_bound: float) -> Measures:
        fold, size = self._fold, self._fold.size
        y = 2.0 * fold.labels - 1
        model = PolynomialLossSVC(loss=SQUARED_LOSS, degree=fold.kernel.degree, weight_bound=weight_bound)
        scores = model.fit(fold.X[:size], y[:size]).decision_function(fold.X[size:])
        lengths = np.sqrt(model.kernel_.diagonal(fold.X))
        return {
            "weight_bound": weight_bound,
            "loss": np.mean((1 - y[size:] * scores) ** 2),
            "moments": [np.mean((1 + lengths) ** (2 * power)) for power in range(3)],
        }
