"""Reading boundkit's own estimators into plain data."""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from boundkit.certificates.readers import Fit, Machine, Objective, class_weight_of, complement, is_indefinite
from boundkit.estimators import BetaSVC, BetaSVR, HingeSVC, PolynomialLossSVC
from boundkit.theory.losses import PolynomialLoss


def read_own(model: Any) -> Fit | None:
    """The estimator as plain data, or None if it is not one of the four."""
    if type(model) not in (HingeSVC, BetaSVC, BetaSVR, PolynomialLossSVC):
        return None
    check_is_fitted(model)
    pairs = combinations(range(len(getattr(model, "classes_", (0, 1)))), 2)
    expanded = type(model) is not PolynomialLossSVC
    machines = tuple(
        Machine(
            m.intercept,
            m.weights,
            m.support_vectors if expanded else None,
            m.dual_coef if expanded else None,
            later,
            first,
        )
        for m, (first, later) in zip(model.machines_, pairs, strict=True)
    )
    if not expanded:
        return Fit(
            model.kernel_,
            machines,
            None,
            polynomial_loss=PolynomialLoss.of(model.loss),
            weight_bound=model.weight_bound,
        )
    objective, unit, beta = None, 1.0, None
    if type(model) is HingeSVC:
        objective = Objective(float(model.C), class_weight=class_weight_of(model)) if np.inf > model.C else None
    else:
        beta = float(np.min(model.beta_))
        margin = -float(np.max(model.var_))
        unit = margin if margin > 0 else 1.0
        if np.all(model.convex_) and np.ptp(model.beta_) == 0:
            objective = _relaxation(model, beta, machines[0])
    learned_gamma = isinstance(model.gamma, str) and model.gamma == "scale"
    return Fit(model.kernel_, machines, objective, learned_gamma, unit, beta, is_indefinite(model.kernel_))


def _relaxation(model: Any, beta: float, machine: Machine) -> Objective | None:
    """In its convex range a beta-SVM is a nu-SVM with nu = 1 - beta. A regressor's C caps its coefficients."""
    if type(model) is BetaSVC:
        return Objective(nu=complement(beta), class_weight=class_weight_of(model), learned=isinstance(model.beta, str))
    if machine.coef is None or not machine.coef.any():
        return None
    return Objective(float(np.abs(machine.coef).max()), complement(beta), learned=True)
