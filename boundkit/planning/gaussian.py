"""Is a quadratic worth it? Kon's Gaussian analysis (6.4), from rows or from known means and covariances."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from boundkit.planning.answers import percent
from boundkit.planning.design import FOLDS
from boundkit.planning.inputs import Array, Data, Indices, number_in
from boundkit.planning.two_gaussians import Surface, TwoGaussians
from boundkit.result import Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status

MAX_COLUMNS = 1000
_WORTHWHILE = 0.05  # of the linear risk
_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class HeldOut:
    """The risks of both rules on rows that they were not fitted on, which needs no Gaussian assumption."""

    linear_risk: float
    quadratic_risk: float
    standard_error: float  # of their difference


@dataclass(frozen=True, repr=False, eq=False)
class GaussianAnalysis(Result):
    """The optimal surface between two Gaussian classes, against the best linear one.

    A risk is `beta` times the share of the second class that is missed, plus 1 - `beta` times that of the first.
    """

    classes: tuple[object, ...]
    beta: float
    surface: Surface  # above 0 for the second class
    linear_surface: Surface
    quadratic_risk: float
    linear_risk: float
    covariance_contrast: float  # 0 for equal covariances, and unchanged by any linear change of units
    held_out: HeldOut | None
    worth_it: bool
    status: Status

    def answer(self) -> str:
        verdict = "A quadratic is worth it" if self.worth_it else "A quadratic shows no clear gain"
        risks, where = (self, "for these Gaussians") if self.held_out is None else (self.held_out, "on held-out rows")
        return (
            f"{verdict}: {where} its risk is {percent(risks.quadratic_risk)}, against {percent(risks.linear_risk)} "
            "for the best linear rule."
        )

    def tables(self) -> list[Table]:
        rows = [
            {"risk": name, "linear": risks.linear_risk, "quadratic": risks.quadratic_risk, "status": self.status}
            for name, risks in (("if the classes are Gaussian", self), ("on held-out rows", self.held_out))
            if risks is not None
        ]
        return [
            Table("Best linear rule against the optimal surface", rows, {"linear": "percent", "quadratic": "percent"})
        ]

    def notes(self) -> list[str]:
        notes = [
            f"Risk weighs the share of class {self.classes[1]!r} that is missed by {format_number(self.beta)}, and "
            f"that of class {self.classes[0]!r} by {format_number(1 - self.beta)}.",
            f"The covariance contrast is {format_number(self.covariance_contrast)}. At 0 the optimal surface is flat.",
        ]
        if self.held_out is not None:
            notes.append(
                "Estimated covariances always differ a little, so the verdict follows the held-out rows. Far from "
                "Gaussian classes, a quadratic SVM can gain where this surface does not; plan_degree measures that."
            )
        return notes


def gaussian_analysis(
    X: ArrayLike, y: ArrayLike, costs: Mapping[Any, float] | None = None, random_state: int | None = 0
) -> GaussianAnalysis:
    """Fit a Gaussian to each of two classes. `costs` maps a label to the cost of missing a row of it (default 1)."""
    data = Data.of(X, y, sort=True)
    classes, counts = tuple(data.classes.tolist()), np.bincount(data.labels)
    if len(classes) != 2:
        raise ValueError(f"y has {len(classes)} classes, and this analysis is for two; pass one pair of them.")
    n_columns = data.X.shape[1]
    if n_columns > MAX_COLUMNS or counts.min() < max(FOLDS, n_columns + 2):
        raise ValueError(
            f"n_features={n_columns} is too many for the covariance of a class of {counts.min()} rows. Pass at most "
            f"{MAX_COLUMNS} columns, and for each class at least {FOLDS} rows and two more than the columns."
        )
    prices = _prices({} if costs is None else costs, classes)
    row_weights = prices[data.labels] / (prices @ counts)
    beta = float(prices[1] * counts[1] / (prices @ counts))

    wrong = np.empty((2, len(data.labels)))
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=random_state).split(data.X, data.labels):
        model = _fitted(data.X[train], data.labels[train], beta)
        surfaces = model.best_linear()[0], model.optimal_surface()
        wrong[:, test] = [(surface(data.X[test]) > 0) != data.labels[test] for surface in surfaces]
    losses = wrong * row_weights
    linear, quadratic = losses.sum(axis=1).tolist()
    held_out = HeldOut(linear, quadratic, float((losses[0] - losses[1]).std() * math.sqrt(len(row_weights))))
    return _analysis(_fitted(data.X, data.labels, beta), classes, held_out)


def compare_gaussians(means: ArrayLike, covariances: ArrayLike, beta: float = 0.5) -> GaussianAnalysis:
    """The same for two known Gaussians, classes 0 and 1 in that order. `beta` is the weight on missing class 1."""
    beta = number_in("beta", beta, 1e-12, 1 - 1e-12, "a weight strictly between 0 and 1")
    centres, spreads = np.asarray(means, dtype=float), np.asarray(covariances, dtype=float)
    if centres.shape == spreads.shape == (2,):
        centres, spreads = centres[:, None], spreads[:, None, None]
    if centres.ndim != 2 or len(centres) != 2 or spreads.shape != (*centres.shape, centres.shape[1]):
        raise ValueError(
            f"means has shape {centres.shape} and covariances {spreads.shape}; pass shapes (2, d) and (2, d, d)."
        )
    if not (np.isfinite(centres).all() and np.isfinite(spreads).all()):
        raise ValueError("means or covariances hold NaN or infinity; pass finite numbers.")
    if not all(map(_is_covariance, spreads)):
        raise ValueError("covariances must be symmetric and positive definite; drop columns that others determine.")
    return _analysis(TwoGaussians.of(centres, spreads, beta, np.eye(centres.shape[1])), (0, 1), None)


def _is_covariance(matrix: Array) -> bool:
    if not matrix.diagonal().min() > 0:
        return False
    correlation = matrix / np.outer(*[np.sqrt(matrix.diagonal())] * 2)
    return np.allclose(correlation, correlation.T) and bool(np.linalg.eigvalsh(correlation)[0] > 1e-12)


def _prices(costs: Mapping[Any, float], classes: tuple) -> Array:
    if not isinstance(costs, Mapping):
        raise TypeError(f"costs={costs!r} is not a mapping; pass one from labels to costs, like {{{classes[1]!r}: 5}}.")
    if unknown := [label for label in costs if label not in classes]:
        raise ValueError(f"costs names {unknown[0]!r}, which is not a class; the classes are {classes}.")
    return np.array([number_in("costs", costs.get(label, 1), 1e-4, 1e6, "costs from 1e-4 to 1e6") for label in classes])


def _fitted(X: Array, labels: Indices, beta: float) -> TwoGaussians:
    """Each class's covariance gets one row's worth of the overall one, which keeps it invertible in any units."""
    scaler = StandardScaler().fit(X)
    overall = np.atleast_2d(np.cov(X.T))
    strengths, directions = np.linalg.eigh(overall / np.outer(scaler.scale_, scaler.scale_))
    if not (varying := strengths > 1e-10).any():
        raise ValueError("Every column of X is constant, or nearly so; pass other features.")
    groups = [X[labels == label] for label in (0, 1)]
    means = np.array([group.mean(axis=0) for group in groups])
    covariances = np.array([((len(group) - 1) * np.cov(group.T) + overall) / len(group) for group in groups])
    return TwoGaussians.of(means, covariances, beta, directions[:, varying] / scaler.scale_[:, None])


def _analysis(model: TwoGaussians, classes: tuple, held_out: HeldOut | None) -> GaussianAnalysis:
    linear_surface, linear_risk = model.best_linear()
    quadratic_risk = min(model.optimal_risk(), linear_risk)
    judged = held_out or HeldOut(linear_risk, quadratic_risk, 0.0)
    needed = max(_WORTHWHILE * judged.linear_risk, _STANDARD_ERRORS * judged.standard_error)
    return GaussianAnalysis(
        classes,
        model.beta,
        model.optimal_surface(),
        linear_surface,
        quadratic_risk,
        linear_risk,
        model.covariance_contrast,
        held_out,
        judged.linear_risk - judged.quadratic_risk > needed,
        Status.CONDITIONAL if held_out is None else Status.ESTIMATE,
    )
