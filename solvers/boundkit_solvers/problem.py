"""The one problem form that every model here reduces to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array, Indices
from .quantile import TIE, Quantile


@dataclass(frozen=True, eq=False)
class HingeProblem:
    """Minimise, over w and the offsets,

        penalty |w|^2 / 2 + totals . offsets + sum_i weight_i max(0, sign_i (target_i - score_i - offsets[group_i]))

    where score_i = <w, phi(x)> at row i's point, which is point i modulo `n_points`. In the dual, row i has a
    multiplier in [0, weight_i], and the signed multipliers of each group sum to that group's total.
    """

    sign: Array
    target: Array
    weight: Array
    group: Indices
    totals: Array
    n_points: int
    penalty: float = 1.0  # 1, or 0 for a linear programme

    @property
    def n_rows(self) -> int:
        return len(self.sign)

    @cached_property
    def members(self) -> list[Indices | slice]:
        """The rows of each offset."""
        if len(self.totals) == 1:
            return [slice(None)]
        return [np.flatnonzero(self.group == group) for group in range(len(self.totals))]

    @cached_property
    def _quantiles(self) -> list[Quantile]:
        """For given scores, each group's best offset is this quantile of its rows' target minus score."""
        positive = self.signed_bounds[1]
        return [
            Quantile(self.weight[rows], positive[rows].sum() - total)
            for rows, total in zip(self.members, self.totals, strict=True)
        ]

    @cached_property
    def is_homogeneous(self) -> bool:
        """Whether the offsets alone fit every target, so that nothing fixes the scale of w."""
        return bool(len(self.totals)) and bool(np.ptp(self.target) == 0)

    @cached_property
    def signed_bounds(self) -> tuple[Array, Array]:
        """The least and greatest value of each row's multiplier times its sign."""
        return np.minimum(self.sign, 0) * self.weight, np.maximum(self.sign, 0) * self.weight

    def spread(self, per_point: Array) -> Array:
        """Values of the points, repeated for their rows."""
        return per_point if self.n_rows == self.n_points else np.tile(per_point, self.n_rows // self.n_points)

    def gather(self, per_row: Array) -> Array:
        """Values of the rows, summed for their points."""
        if self.n_rows == self.n_points:
            return per_row
        return per_row.reshape(*per_row.shape[:-1], -1, self.n_points).sum(axis=-2)

    def rows_of(self, points: Indices) -> Indices:
        return (points + np.arange(0, self.n_rows, self.n_points)[:, None]).ravel()

    def take(self, points: Indices) -> HingeProblem:
        """The rows of these points, with weights and totals unchanged."""
        rows = self.rows_of(points)
        return HingeProblem(
            self.sign[rows],
            self.target[rows],
            self.weight[rows],
            self.group[rows],
            self.totals,
            len(points),
            self.penalty,
        )

    def sample(self, stride: int) -> tuple[Indices, HingeProblem]:
        """About every stride-th point of each sign, reweighted to stand for all of them."""
        first = self.sign[: self.n_points]
        points = np.concatenate([np.flatnonzero(first == sign)[::stride] for sign in (1, -1)])
        part = self.take(points)
        side, part_side = (self.sign > 0).astype(np.intp), (part.sign > 0).astype(np.intp)
        scale = np.bincount(side, self.weight, 2)[part_side] / np.bincount(part_side, part.weight, 2)[part_side]
        return points, replace(part, weight=part.weight * scale)

    def scaled(self, factor: float) -> HingeProblem:
        """The problem with its loss multiplied by `factor`, as C does."""
        return replace(self, weight=self.weight * factor, totals=self.totals * factor, penalty=1.0)

    def offset_of_rows(self, offsets: Array) -> Array | float:
        return offsets[self.group] if len(offsets) > 1 else offsets.sum()

    def residuals(self, scores: Array, offsets: Array) -> Array:
        """How far each row is on the wrong side of its margin; negative on the right side."""
        excess = self.target - self.spread(scores)
        return self.sign * (excess - self.offset_of_rows(offsets))

    def offset_range(self, scores: Array, error: Array | float | None = None) -> tuple[Array, Array]:
        """The least and greatest optimal offsets, when each point's score is known to within `error`.

        An end is infinite where the objective is flat that way, as it is at the largest feasible nu.
        """
        if error is not None:
            return self.offset_range(scores + error)[0], self.offset_range(scores - error)[1]
        excess = self.target - self.spread(scores)
        ends = [quantile.ends(excess[rows]) for rows, quantile in zip(self.members, self._quantiles, strict=True)]
        low, high = np.array(ends).reshape(-1, 2).T
        return low, high

    def best_offsets(self, scores: Array) -> Array:
        """The middle of the optimal offsets, or their finite end."""
        low, high = self.offset_range(scores)
        return (np.where(np.isfinite(low), low, high) + np.where(np.isfinite(high), high, low)) / 2

    def worst_case(self, scores: Array) -> tuple[Array, Array]:
        """The loss at the best offsets, and per-point coefficients c such that -sum c_i phi(x_i) is its subgradient.

        `scores` may hold one candidate in each row.
        """
        excess = self.target - self.spread(scores)
        signed = self.signed_multipliers(excess)
        return (signed * excess).sum(axis=-1), self.gather(signed)

    def signed_multipliers(self, excess: Array) -> Array:
        """The feasible signed multipliers with the greatest inner product with `excess`."""
        below = np.empty(excess.shape) if len(self.totals) else (excess < 0) * self.weight
        for rows, quantile in zip(self.members, self._quantiles, strict=True):
            below[..., rows] = quantile.weight_below(excess[..., rows])
        return self.signed_bounds[1] - below

    def feasible(self, multipliers: Array) -> Array:
        """Nearby multipliers that meet every constraint of the dual. Those at a bound stay there if possible."""
        multipliers = np.minimum(np.maximum(multipliers, 0), self.weight)
        for rows, total in zip(self.members, self.totals, strict=True):
            sign, weight, values = self.sign[rows], self.weight[rows], multipliers[rows]
            shortfall = total - sign @ values
            direction = sign if shortfall > 0 else -sign
            room = np.minimum(values, weight - values)
            if room.sum() < abs(shortfall):
                room = np.where(direction > 0, weight - values, values)
                # A shortfall that is only rounding must not turn rows into support vectors.
                room *= (values > 0) | (abs(shortfall) > max(TIE * values.sum(), room @ (values > 0)))
            if room.any():
                multipliers[rows] = values + direction * room * min(1.0, abs(shortfall) / room.sum())
        return multipliers


def classification(y: Array, weight: Array | float, intercept: bool = True) -> HingeProblem:
    """The C-SVM for labels of -1 and 1; `weight` includes C. The offset is the intercept."""
    y, weight = _columns(y, weight)
    return HingeProblem(y, y, weight, np.zeros(len(y), np.intp), np.zeros(int(intercept)), len(y))


def nu_classification(y: Array, weight: Array | float, nu: float) -> HingeProblem:
    """|w|^2 / 2 - nu sum(weight) rho + sum weight (rho - y f)+. The offsets are b - rho and b + rho."""
    y, weight = _columns(y, weight)
    return HingeProblem(y, np.zeros(len(y)), weight, (y < 0).astype(np.intp), _tail_totals(weight, nu), len(y))


def tube_regression(y: Array, weight: Array | float, epsilon: float, intercept: bool = True) -> HingeProblem:
    """The epsilon-SVR: rows for points above the tube, then rows for points below it."""
    y, weight = _columns(y, weight)
    sign = np.repeat([1.0, -1.0], len(y))
    target = np.tile(y, 2) - sign * epsilon
    return HingeProblem(
        sign, target, np.tile(weight, 2), np.zeros(len(sign), np.intp), np.zeros(int(intercept)), len(y)
    )


def nu_regression(y: Array, weight: Array | float, nu: float) -> HingeProblem:
    """The nu-SVR, whose tube is learned. The offsets are b + epsilon and b - epsilon."""
    tube = tube_regression(y, weight, 0.0)
    return replace(tube, group=(tube.sign < 0).astype(np.intp), totals=_tail_totals(tube.weight[: tube.n_points], nu))


def _tail_totals(weight: Array, nu: float) -> Array:
    return nu * weight.sum() * np.array([0.5, -0.5])


def _columns(y: Array, weight: Array | float) -> tuple[Array, Array]:
    y = np.asarray(y, dtype=float)
    weights = np.full(len(y), weight, dtype=float)
    if not (weights.min() > 0 and np.isfinite(weights.max())):
        raise ValueError("Every weight must be positive and finite; leave out the rows of weight 0.")
    return y, weights
