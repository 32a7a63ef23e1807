"""Slow, plain solutions by SciPy and libsvm that share no code with boundkit's solvers."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.optimize import linprog, minimize

from boundkit.verify.distributions import Array

# The tolerance of our solvers where their answers are compared.
TIGHT = 1e-9


def libsvm(model: Any, X: Array, y: Array) -> Any:
    """scikit-learn's SVC, NuSVC or NuSVR fitted tightly, or None where libsvm does not get there."""
    model.set_params(tol=1e-7, max_iter=300_000).fit(X, y)
    return None if model.fit_status_ else model


def monomials(X: Array, degree: int) -> Array:
    """Every monomial of at most that degree, the constant first."""
    powers = (combinations_with_replacement(range(X.shape[1]), k) for k in range(degree + 1))
    return np.column_stack([X[:, list(factors)].prod(axis=1) for group in powers for factors in group])


def linear_programme(cost: Array, A: Array, b: Array, bounds: Any) -> tuple[Array, float]:
    """The solution and value of: minimise cost.z subject to A z <= b."""
    result = linprog(cost, A_ub=A, b_ub=b, bounds=bounds)
    if not result.success:
        raise RuntimeError(f"A reference linear programme failed: {result.message}")
    return result.x, float(result.fun)


def least_hinge(rows: Array, targets: Array | float, weight: Array) -> tuple[Array, float]:
    """The solution and value of: minimise the sum of weight_i max(0, target_i - rows_i.z)."""
    n, d = rows.shape
    cost = np.concatenate([np.zeros(d), weight])
    bounds = [(None, None)] * d + [(0, None)] * n
    z, value = linear_programme(cost, -np.hstack([rows, np.eye(n)]), -np.broadcast_to(targets, n), bounds)
    return z[:d], value


def least_absolute(features: Array, y: Array, weight: Array) -> tuple[Array, float]:
    """The coefficients and value of the least weighted absolute error."""
    return least_hinge(np.vstack([features, -features]), np.concatenate([y, -y]), np.tile(weight, 2))


def separable(features: Array, labels: Array) -> bool:
    """Whether some linear function of the features has these signs. If none has, the least hinge loss is 1 or more."""
    return least_hinge(labels[:, None] * features, 1.0, np.ones(len(labels)))[1] < 0.5


def tail_mean(losses: Array, beta: float) -> Array:
    """CVaR along the last axis, by sorting: the mean of the worst (1 - beta) n losses, the last of them in part."""
    n = losses.shape[-1]
    shares = np.clip((1 - beta) * n - np.arange(n), 0, 1)
    return -np.sort(-losses, axis=-1) @ shares / shares.sum()


def least_tail_mean(rows: Array, constants: Array, beta: float, n: int) -> tuple[Array, float]:
    """The solution z and value of the least CVaR of n losses, each the largest of its entries constants - rows.z."""
    columns = np.column_stack([rows, np.ones(len(rows))])
    slacks = np.tile(np.eye(n), (len(rows) // n, 1))
    cost = np.concatenate([np.zeros(rows.shape[1]), [1], np.full(n, 1 / ((1 - beta) * n))])
    bounds = [(None, None)] * columns.shape[1] + [(0, None)] * n
    z, value = linear_programme(cost, -np.hstack([columns, slacks]), -constants, bounds)
    return z[: rows.shape[1]], value


def least_in_ball(risk: Callable[[Array], float], n_features: int, bound: float) -> float:
    """The least value of a smooth convex risk of (b, w) with |w|_1 <= bound and |b| <= bound."""
    d = n_features
    result = minimize(
        lambda z: risk(np.concatenate([z[:1], z[1 : d + 1] - z[d + 1 :]])),
        np.zeros(2 * d + 1),
        method="SLSQP",
        bounds=[(-bound, bound)] + [(0, bound)] * (2 * d),
        constraints={"type": "ineq", "fun": lambda z: bound - z[1:].sum()},
        options={"ftol": 1e-13},
    )
    return float(result.fun)
