"""A feature space that does not depend on the rows being counted, and the deployed model carried into it.

The deployed kernel may have been tuned, and its scaler fitted, on every row. The twin takes its scaler from a
few "design" rows, which are then not counted, and its settings from a list that is paid for. It is close enough to
the deployed space that the deployed function lies in it, with a norm that can be computed exactly.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from boundkit.certificates.arrays import (
    Array,
    Indices,
    as_matrix,
    column_moments,
    dense,
    scale_columns,
)
from boundkit.certificates.outcome import NotApplicable
from boundkit.certificates.prices import Bill, integers_price
from boundkit.certificates.readers import Machine
from boundkit.certificates.steps import affine_map, scaler_flags
from boundkit.certificates.substitution import substitute
from boundkit.certificates.summary import Anatomy, Contest, Summary
from boundkit.status import Status
from boundkit_solvers import Kernel
from boundkit_solvers.arrays import extended

FAMILY_WEIGHTS = {"rbf": 0.55, "linear": 0.25, "poly": 0.15}
OTHER_FAMILY_WEIGHT = 0.02  # for explicit monomials, and for a kernel of the user's own
NO_SCALER, STANDARD_SCALER, OTHER_SCALER = 0.6, 0.3, 0.01  # there are nine others, counting their flags
CORRECTION_STEPS = tuple(0.5 * 2 ** (-level / 2) for level in range(32))
_NATS_PER_SQUARED_DRIFT = 4.0


@dataclass(frozen=True, eq=False)
class Carried:
    """A deployed score function as <w, phi(x)> + intercept in the twin's space.

    `size` is the sum of the norms of the terms of w, which sets the rounding error. `weights` is w, if it is linear.
    """

    squared_norm: float
    intercept: float
    size: float
    weights: Array | None = None


@dataclass(frozen=True, eq=False)
class Twin:
    """The deployed features are `stretch * features + shift`."""

    features: Any
    kernel: Kernel
    design: Indices
    counted: Indices
    deployed: Kernel
    stretch: Array
    shift: Array
    status: Status
    target_unit: float | None  # the design rows' spread of y, where the unit that y came in depends on all rows

    def carry(self, contest: Contest) -> Carried:
        """The same function, written in the twin's space."""
        machine, kernel = contest.machine, self.deployed
        if kernel.kind == "linear":
            assert machine.weights is not None
            weights = machine.weights * self.stretch
            squared = float(weights @ weights)
            return Carried(squared, machine.intercept + float(machine.weights @ self.shift), squared**0.5, weights)
        unchanged = self.kernel == kernel and (self.stretch == 1).all() and not self.shift.any()
        if machine.weights is not None:
            weights, constant = machine.weights, 0.0
            if not unchanged:
                weights, constant = substitute(weights, kernel, self.kernel, self.stretch, self.shift)
            squared = float(weights @ weights)
            return Carried(squared, machine.intercept + constant, squared**0.5)
        assert machine.coef is not None
        factor, points = 1.0, machine.support
        if not unchanged:
            factor, kernel, points = self._gaussians(machine) if kernel.kind == "rbf" else self._powers(machine)
        squared = contest.norm**2 if unchanged else factor * replace(machine, support=points).squared_norm(kernel)
        size = float(np.abs(machine.coef) @ np.sqrt(factor * np.abs(kernel.diagonal(points))))
        return Carried(max(squared, 0.0), machine.intercept, size)

    def _gaussians(self, machine: Machine) -> tuple[float, Kernel, Any]:
        """Gaussians of width A have, in the space of width B, inner products that are Gaussians of width E."""
        A, B = self.deployed.gamma * self.stretch**2, self.kernel.gamma
        inverse = 2 / A - 1 / B
        log_factor = float(np.log(B / (inverse * A**2)).sum() / 2) if (inverse > 0).all() else math.inf
        if log_factor > 50:
            raise NotApplicable("The model's kernel is too far from any that can be fixed apart from these rows.")
        return math.exp(log_factor), Kernel("rbf"), scale_columns(machine.support, inverse**-0.5 / self.stretch)

    def _powers(self, machine: Machine) -> tuple[float, Kernel, Any]:
        """Each term is a power of a linear form in (sqrt(gamma) x, sqrt(coef0)), as the twin's kernel is."""
        old, new = self.deployed, self.kernel
        points = scale_columns(machine.support, old.gamma * self.stretch / math.sqrt(new.gamma))
        if new.coef0:
            constant = old.gamma * (machine.support @ self.shift) + old.coef0
            points = extended(points, 1.0, constant / math.sqrt(new.coef0))
        return 1.0, Kernel("poly", old.degree, 1.0, 0.0), points


def relative_tolerance(anatomy: Anatomy, drift: float) -> float:
    """The relative change of a setting that is expected to move the scores by `drift`. It only guides rounding."""
    reach = max(contest.norm for contest in anatomy.trained) * anatomy.radius
    return min(0.1, drift / reach) if reach > 0 else 0.1


def build_twin(
    summary: Summary, bill: Bill, design_share: float, drift: float, strict: bool = False, split: int = 0
) -> Twin:
    """A twin whose scores are expected to lie within about `drift` of the deployed ones, paid for on `bill`.

    The first `design_share` of the rows, in shuffle number `split`, may shape it. `strict` pays whatever it takes to
    stay within `drift`.
    """
    anatomy, steps = summary.with_norm(), summary.steps
    if obstacle := steps.obstacle_to_kernel():
        raise NotApplicable(obstacle)
    fit = anatomy.fit
    if fit.opaque_kernel and steps.learned_scales:
        raise NotApplicable("The features were scaled on these rows, and this model's kernel cannot be rescaled.")
    _pay_for_fixed_steps(summary, bill)
    tolerance = relative_tolerance(anatomy, drift)
    order = summary.shuffled(split)
    design = order[: int(design_share * len(order))]
    features, width = anatomy.features, anatomy.features.shape[1]
    stretch, shift = np.ones(width), np.zeros(width)
    if steps.learned_scales:
        design, features, stretch, shift = _rescaled(summary, bill, design, tolerance, strict)
    else:
        bill.choice(NO_SCALER)
    counted = order[~np.isin(order, design)]
    # Having a scaler decides this, and not whether its shift happens to be 0 on these rows.
    centring = (steps.learned_scales and not sparse.issparse(features)) or bool(shift.any())
    kernel = _paid_kernel(anatomy, bill, tolerance, shifted=centring)
    status = Status.CONDITIONAL if fit.opaque_kernel and not bill.declared else Status.GUARANTEE
    return Twin(
        features, kernel, design, counted, fit.kernel, stretch, shift, status, _target_unit(summary, design, bill)
    )


def _target_unit(summary: Summary, design: Indices, bill: Bill) -> float | None:
    if summary.regression:
        bill.nats -= math.log(0.2 if summary.scaled_targets else 0.8)
    if not summary.scaled_targets:
        return None
    targets = summary.readable().labels[design]
    if len(np.unique(targets)) < 2:
        raise NotApplicable("y was scaled on these rows, and there are too few to scale it on a part of them.")
    return float(targets.std())


def _pay_for_fixed_steps(summary: Summary, bill: Bill) -> None:
    bill.choice(0.01 if summary.steps.fixed else 0.9)  # three norms, or four pairs of flags for a polynomial
    for step in summary.steps.fixed:
        if type(step) is PolynomialFeatures:
            low, high = step.degree if np.ndim(step.degree) else (0, step.degree)
            bill.degree(low + 1)
            bill.degree(high + 1)


def _paid_kernel(anatomy: Anatomy, bill: Bill, tolerance: float, shifted: bool) -> Kernel:
    kernel, width = anatomy.fit.kernel, anatomy.features.shape[1]
    bill.choice(FAMILY_WEIGHTS.get(str(kernel.kind), OTHER_FAMILY_WEIGHT))
    if kernel.kind in ("poly", "monomials"):
        bill.degree(kernel.degree)
    if kernel.kind not in ("poly", "rbf"):
        return kernel
    tolerance /= math.sqrt(width / 2 if kernel.kind == "rbf" else kernel.degree)
    kernel = replace(kernel, gamma=bill.number(kernel.gamma, 1 / width, tolerance, anatomy.fit.learned_gamma))
    if kernel.kind == "rbf":
        return kernel
    # A homogeneous polynomial in shifted features has terms of every lower degree.
    return replace(kernel, coef0=bill.number_or_zero(kernel.coef0 or float(shifted), 1.0, tolerance))


def _rescaled(
    summary: Summary, bill: Bill, design: Indices, tolerance: float, strict: bool
) -> tuple[Indices, Any, Array, Array]:
    """The design rows, the features as a scaler fitted on those alone gives them, and their stretch and shift."""
    steps, anatomy = summary.steps, summary.readable()
    if len(design) < 2:
        raise NotApplicable("There are too few rows to fit a scaler on a part of them.")
    raw = as_matrix(steps.transform(summary.independent_rows().X, steps.idle + len(steps.fixed)))
    if steps.earlier_scaler:
        design = _with_rare_features(raw, design, bill)
    scaler = _paid_scaler(summary, bill, sparse.issparse(raw))
    centre, scale = affine_map(scaler.fit(raw[design]), raw.shape[1])
    their_centre, their_scale = affine_map(steps.scaler, raw.shape[1])
    # A feature that never varies has the same scale in both, whatever is done to the others.
    varies = column_moments(raw)[1] > 0
    if varies.any():
        common = bill.number(math.exp(np.median(np.log(scale / their_scale)[varies])), 1.0, 0.3, learned=True)
        scale = scale / common
    scale = scale * np.exp(-_paid_corrections(np.log(scale / their_scale), anatomy, bill, tolerance, strict))
    features = scale_columns(raw - centre if centre.any() else raw, 1 / scale)
    return design, features, scale / their_scale, (centre - their_centre) / their_scale


def _paid_scaler(summary: Summary, bill: Bill, is_sparse: bool) -> Any:
    steps = summary.steps
    if steps.earlier_scaler:
        # Refitting the same kind of scaler undoes the earlier one, whose numbers are lost.
        flags = {"with_mean": False} if is_sparse else {}
        scaler = steps.earlier_scaler(**flags)
    else:
        flags = scaler_flags(steps.scaler)
        scaler = type(steps.scaler)(**flags)
    bill.choice(STANDARD_SCALER if type(scaler) is StandardScaler and all(flags.values()) else OTHER_SCALER)
    return scaler


def _with_rare_features(raw: Any, design: Indices, bill: Bill) -> Indices:
    """Add a row for each feature that is constant on the design rows only, as it would keep its earlier scale."""
    everywhere, here = column_moments(raw)[1], column_moments(raw[design])[1]
    rare = np.flatnonzero((here <= 1e-9 * everywhere) & (everywhere > 0))
    named = np.unique(np.abs(dense(raw[:, rare]) - dense(raw[design[:1]][:, rare])).argmax(axis=0))
    bill.nats += (len(named) + 1) * math.log(2) + len(named) * math.log(raw.shape[0])
    return np.concatenate([design, named])


def _paid_corrections(log_stretch: Array, anatomy: Anatomy, bill: Bill, tolerance: float, strict: bool) -> Array:
    """Whole multiples of one step that bring each feature's scale near the deployed one, at the best price."""
    weights = anatomy.widest.machine.weights if anatomy.fit.kernel.kind == "linear" else None
    influence = 1.0 if weights is None or not weights.any() else weights**2 / (weights @ weights)
    offers = [(math.log(2), np.zeros_like(log_stretch))]
    for step in CORRECTION_STEPS:
        multiples = np.round(log_stretch / step)
        offers.append((math.log(2 * len(CORRECTION_STEPS)) + integers_price(multiples), multiples * step))

    def regret(offer: tuple[float, Array]) -> float:
        left = log_stretch - offer[1]
        drift = float(np.sum(influence * left**2)) / tolerance**2
        out_of_reach = left.max() > 0.3 or (strict and drift > 1)
        return 1e9 + drift if out_of_reach else offer[0] + (0 if strict else _NATS_PER_SQUARED_DRIFT * drift)

    price, corrections = min(offers, key=regret)
    bill.nats += price
    return corrections
