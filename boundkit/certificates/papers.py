"""The bounds of Takeda's and Kon's papers, with their inputs read from the model.

They assume a radius, moments or a ratio tau of the true distribution. Read from the sample, these make a row an
estimate; supplied by the user, they make it conditional. Only the RBF kernel has a radius that is known for sure.
"""

import math
from typing import Any

import numpy as np

from boundkit.certificates.description import level, training_losses
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.prices import Bill
from boundkit.certificates.summary import Anatomy, Summary
from boundkit.certificates.twin import build_twin
from boundkit.certificates.vc import polynomial_class
from boundkit.status import Status
from boundkit.theory.catalogue import formula
from boundkit.theory.dimensions import hinge_vc_dim
from boundkit.theory.inversion import UnreachableTarget
from boundkit.theory.risk_measures import conditional_value_at_risk, value_at_risk

MOMENT_ORDER = 3
_LARGEST_DIMENSION = 10**30
_JUST_USEFUL = {"var_margin_lower": 1e-9}  # the other bounds say something once they are below 1


def margin_bound(name: str, summary: Summary, log_delta: float) -> Outcome:
    """Takeda's (12), (13) and lower bound, and the Rademacher form of (13), by their names in the calculator."""
    anatomy = _two_classes(summary)
    losses, beta, (duel,) = training_losses(anatomy), level(summary), anatomy.duels
    radius, status, basis = _radius(summary)
    delta = summary.options.delta
    if anatomy.fit.kernel.kind == "rbf" and status is Status.CONDITIONAL:
        bill = Bill(summary.options.n_settings)
        build_twin(summary, bill, 0.0, 0.0)
        losses = np.delete(losses, summary.class_witnesses(bill))
        delta, status = math.exp(log_delta - bill.nats), Status.GUARANTEE
        basis = f"The radius is 1, and the kernel and classes cost {bill.nats:.1f} nats."
    if not (delta and len(losses)):
        raise NotApplicable("Its share of delta, or of the rows, is too small.")
    measure = "cvar" if name == "cvar_margin" else "var"
    tail = (conditional_value_at_risk if measure == "cvar" else value_at_risk)(losses, beta)
    side = "positive" if name == "var_margin_lower" else "negative"
    shown = f"{'CVaR' if measure == 'cvar' else 'VaR'} at beta = {beta:g} is {tail:.4g}"
    if not (tail > 0 if side == "positive" else tail < 0):
        raise NotApplicable(f"{shown}, and the bound needs it to be {side}.")
    if abs(duel.machine.intercept) > radius * duel.norm:
        raise NotApplicable("The intercept exceeds the radius, so the classifier is constant.")
    inputs = {"beta": beta, measure: tail, "radius": radius, "delta": delta}
    return _evaluate(name, len(losses), inputs, status, f"{shown}. {basis}")


def regression_bound(summary: Summary, log_delta: float) -> Outcome:
    """Takeda's (24)."""
    if not summary.regression:
        raise NotApplicable("It is a bound for regressors.")
    anatomy, options = summary.with_norm(), summary.options
    beta, (contest,) = level(summary), anatomy.duels
    cvar = conditional_value_at_risk(training_losses(anatomy), beta)
    shown = f"CVaR at beta = {beta:g} is {cvar:.4g}"
    if not cvar < summary.threshold:
        raise NotApplicable(f"{shown}, and the bound needs a threshold above it.")
    radius, status, basis = _radius(summary)
    y_max = float(np.abs(anatomy.labels).max())
    if options.y_max is None:
        status, basis = Status.ESTIMATE, f"{basis} y_max is the sample's; pass y_max= if a true limit is known."
    elif options.y_max < y_max:
        raise NotApplicable(f"y_max={options.y_max} is not a limit: a training row has |y| = {y_max:.4g}.")
    y_max = options.y_max or y_max
    if not (contest.norm and y_max) or abs(contest.machine.intercept) > y_max + contest.norm * radius:
        raise NotApplicable("The model is constant, or its intercept is out of the theorem's range.")
    inputs = {"beta": beta, "cvar": cvar, "threshold": summary.threshold, "weight_norm": contest.norm}
    inputs |= {"radius": radius, "y_max": y_max, "delta": options.delta}
    return _evaluate("cvar_regression", len(anatomy.labels), inputs, status, f"{shown}. {basis}")


def vapnik_bound(summary: Summary, log_delta: float) -> Outcome:
    """Kon's Theorem 4.1 for the hinge loss. It describes the model's class, as it ignores the regulariser."""
    (duel,) = _two_classes(summary).duels
    n_features, degree, _ = polynomial_class(summary)
    vc_dim, tau = hinge_vc_dim(n_features, degree), summary.options.tau
    if vc_dim > _LARGEST_DIMENSION:
        raise NotApplicable("The class has too many coefficients for any sample.")
    status, basis = Status.CONDITIONAL, f"It rests on tau={tau}."
    if tau is None:
        hinge = np.maximum(1 - duel.targets * duel.scores / summary.readable().fit.unit, 0)
        if not hinge.mean() > 1e-6:
            raise NotApplicable("The hinge loss is 0 on these rows, so no ratio to it is defined.")
        tau = max(1.0, float(np.mean(hinge**MOMENT_ORDER) ** (1 / MOMENT_ORDER) / hinge.mean()))
        status, basis = Status.ESTIMATE, f"tau = {tau:.3g} is the sample's; pass tau= if a true limit is known."
    inputs = {"vc_dim": vc_dim, "delta": summary.options.delta, "tau": tau, "p": MOMENT_ORDER}
    reason = f"For the exact, unregularised hinge minimiser over the model's class (VC dimension {vc_dim:,}). {basis}"
    return _evaluate("vapnik_ratio", len(duel.rows), inputs, status, reason, too_few=2 * len(duel.rows) < vc_dim)


def polynomial_loss_bound(name: str, summary: Summary, log_delta: float) -> Outcome:
    """Kon's Lemma 5.2 and Theorem 5.4."""
    fit = summary.fit
    if fit is None or fit.polynomial_loss is None:
        raise NotApplicable("It is a bound for PolynomialLossSVC.")
    anatomy = _two_classes(summary)
    if fit.weight_bound is None:
        raise NotApplicable("The fit has no weight_bound, and the theorem fails without one.")
    radius, status, basis = _radius(summary)
    lengths = np.sqrt(fit.kernel.diagonal(anatomy.features)) if status is Status.ESTIMATE else np.array([radius])
    moments = [float(np.mean((1 + lengths) ** (2 * power))) for power in range(fit.polynomial_loss.degree + 1)]
    if not math.isfinite(moments[-1]):
        raise NotApplicable("The moments of the features overflow; standardise them.")
    inputs = {"loss": fit.polynomial_loss, "moments": moments, "weight_bound": fit.weight_bound}
    return _evaluate(name, len(anatomy.labels), {**inputs, "delta": summary.options.delta}, status, basis)


def _two_classes(summary: Summary) -> Anatomy:
    summary.require_classifier()
    anatomy = summary.readable()
    if anatomy.n_classes > 2:
        raise NotApplicable("The paper treats two classes only.")
    return anatomy


def _radius(summary: Summary) -> tuple[float, Status, str]:
    """The radius to use, the best status that it allows, and why."""
    anatomy, given = summary.with_norm(), summary.options.radius
    rbf, steps = anatomy.fit.kernel.kind == "rbf", summary.steps
    if given is not None and not rbf and given < anatomy.radius * (1 - 1e-12):
        raise NotApplicable(f"radius={given} is not a limit: a training row has norm {anatomy.radius:.4g}.")
    radius = 1.0 if rbf else given or anatomy.radius
    if not radius:
        raise NotApplicable("Every training row is 0.")
    learned_gamma = anatomy.fit.learned_gamma and anatomy.fit.kernel.kind == "poly"
    if summary.scaled_targets or steps.learned_scales or steps.obstacle_to_kernel() or learned_gamma:
        return radius, Status.ESTIMATE, "The theorem needs a feature space fixed beforehand, and this one was fitted."
    if rbf or given:
        return radius, Status.CONDITIONAL, f"It rests on radius={radius:g} and on settings fixed beforehand."
    return radius, Status.ESTIMATE, f"The radius {radius:.4g} is the sample's; pass radius= if a true limit is known."


def _evaluate(name: str, n: int, inputs: dict[str, Any], status: Status, reason: str, too_few: bool = False) -> Outcome:
    bound = formula(name)
    value = math.inf if too_few else float(bound(n=n, **inputs))
    n_needed = None
    if value <= 0 if name in _JUST_USEFUL else value >= 1:
        try:
            n_needed = bound.sample_size(_JUST_USEFUL.get(name, 1 - 1e-9), **inputs)
        except UnreachableTarget:
            n_needed = None
    delta = None if status is Status.GUARANTEE else inputs["delta"]
    return Outcome(value, reason, status, n_needed=n_needed, delta=delta)
