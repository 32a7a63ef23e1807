"""The figures that describe a model: its norm, margin and radius, and the tail of its training losses."""

import math

import numpy as np

from boundkit.certificates.arrays import Array
from boundkit.certificates.certificate import Geometry, LossDistribution
from boundkit.certificates.outcome import NotApplicable
from boundkit.certificates.summary import Anatomy, Summary
from boundkit.theory.risk_measures import conditional_value_at_risk, value_at_risk

_BINS = 60


def geometry(summary: Summary) -> Geometry | None:
    anatomy = summary.anatomy
    if anatomy is None or summary.fit is None:
        return None
    fit, widest = summary.fit, anatomy.widest
    kernel = fit.kernel
    kind = kernel.kind if isinstance(kernel.kind, str) else "sigmoid" if fit.indefinite else "callable"
    norm = None if fit.indefinite or math.isnan(widest.norm) else widest.norm
    dimension = kernel.dimension(anatomy.features.shape[1])
    return Geometry(
        kernel=kind,
        norm=norm,
        margin=fit.unit / norm if norm and not summary.regression else None,
        radius=None if norm is None else anatomy.radius,
        intercept=widest.machine.intercept,
        gamma=kernel.gamma if kind in ("rbf", "poly", "sigmoid") else None,
        degree=kernel.degree if kind in ("poly", "monomials") else None,
        coef0=kernel.coef0 if kind in ("poly", "sigmoid") else None,
        dimension=None if dimension == math.inf else int(dimension) + 1,
        n_support=None if widest.machine.coef is None else len(widest.machine.coef),
    )


def training_losses(anatomy: Anatomy) -> Array:
    """Takeda's loss of each row. With several classes it is that of the row's worst duel."""
    if not anatomy.n_classes:
        return np.abs(anatomy.labels - anatomy.duels[0].scores)
    if anatomy.fit.indefinite or not all(duel.norm > 0 for duel in anatomy.duels):
        raise NotApplicable("The model has no norm to measure margins by: its kernel is indefinite, or w = 0.")
    return anatomy.by_row([-duel.targets * duel.scores / duel.norm for duel in anatomy.duels]).max(axis=1)


def loss_distribution(summary: Summary) -> LossDistribution | None:
    if summary.anatomy is None:
        return None
    try:
        losses = training_losses(summary.anatomy)
    except NotApplicable:
        return None
    beta = level(summary)
    low, high = float(losses.min()), float(losses.max())
    padding = 1e-9 * max(abs(low), abs(high)) or 1.0  # equal losses still need bins of some width
    counts, edges = np.histogram(losses, _BINS, (low - padding, high + padding))
    label = "|y - f(x)|" if summary.regression else "-y f(x) / |w|"
    var, cvar = value_at_risk(losses, beta), conditional_value_at_risk(losses, beta)
    return LossDistribution(label, beta, var, cvar, tuple(edges.tolist()), tuple(counts.tolist()))


def level(summary: Summary) -> float:
    """The user's beta, or the model's own, or else the share of rows clear of its margin or inside the threshold."""
    anatomy = summary.anatomy
    assert anatomy is not None
    if given := summary.options.beta or anatomy.fit.beta:
        return float(given)
    if summary.regression:
        # Twice the tail beyond the threshold leaves the CVaR a chance to lie inside it.
        clear = 1 - 2 * np.mean(training_losses(anatomy) > summary.threshold)
    else:
        clear = np.mean(anatomy.by_row([duel.targets * duel.scores for duel in anatomy.duels]).min(axis=1) > 1.001)
    return float(np.clip(round(float(clear), 3), 0.05, 0.999))
