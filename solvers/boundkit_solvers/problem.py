"""The one problem form that every model here reduces to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array, Indices

# Cumulative weights this close to a level, relative to their total, count as a tie.
_TIE = 1e-12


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
    def members(self) -> list[Indices]:
        """The rows of each offset."""
        return [np.flatnonzero(self.group == group) for group in range(len(self.totals))]

    @cached_property
    def is_homogeneous(self) -> bool:
        """Whether the offsets alone fit every target, so that nothing fixes the scale of w."""
        return bool(len(self.totals)) and bool(np.ptp(self.target) == 0)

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

    def residuals(self, scores: Array, offsets: Array) -> Array:
        """How far each row is on the wrong side of its margin; negative on the right side."""
        excess = self.target - self.spread(scores)
        return self.sign * (excess - offsets[self.group] if len(offsets) else excess)

    def offset_range(self, scores: Array, error: Array | float = 0.0) -> tuple[Array, Array]:
        """The least and greatest optimal offsets, when each point's score is known to within `error`.

        An end is infinite where the objective is flat that way, as it is at the largest feasible nu.
        """
        if np.any(error):
            return self.offset_range(scores + error)[0], self.offset_range(scores - error)[1]
        excess = self.target - self.spread(scores)
        ends = np.empty((2, len(self.totals)))
        for group, (rows, cumulative, level) in enumerate(self._ranked(excess)):
            tie = _TIE * cumulative[-1]
            low = np.searchsorted(cumulative, level - tie, side="left")
            high = np.searchsorted(cumulative, level + tie, side="right")
            ends[0, group] = excess[rows[min(low, len(rows) - 1)]] if level > tie else -np.inf
            ends[1, group] = excess[rows[high]] if high < len(rows) else np.inf
        return ends[0], ends[1]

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
        below = (excess < 0) * self.weight
        for rows, cumulative, level in self._ranked(excess):
            weight = self.weight[rows]
            np.put_along_axis(below, rows, np.clip(level - cumulative + weight, 0, weight), axis=-1)
        return np.maximum(self.sign, 0) * self.weight - below

    def feasible(self, multipliers: Array) -> Array:
        """Nearby multipliers that meet every constraint of the dual. Those at a bound stay there if possible."""
        multipliers = np.clip(multipliers, 0, self.weight)
        for rows, total in zip(self.members, self.totals, strict=True):
            sign, weight, values = self.sign[rows], self.weight[rows], multipliers[rows]
            shortfall = total - sign @ values
            direction = sign * np.sign(shortfall)
            room = np.minimum(values, weight - values)
            if room.sum() < abs(shortfall):
                room = np.where(direction > 0, weight - values, values)
                # A shortfall that is only rounding must not turn rows into support vectors.
                room *= (values > 0) | (abs(shortfall) > max(_TIE * values.sum(), room @ (values > 0)))
            if room.any():
                multipliers[rows] = values + direction * room * min(1.0, abs(shortfall) / room.sum())
        return multipliers

    def _ranked(self, excess: Array) -> Iterator[tuple[Indices, Array, float]]:
        """Per group: its rows by rising excess, their cumulative weight, and the weight below the best offset."""
        for rows, total in zip(self.members, self.totals, strict=True):
            ranked = rows[np.argsort(excess[..., rows], axis=-1)]
            level = self.weight[rows] @ (self.sign[rows] > 0) - total
            yield ranked, np.cumsum(self.weight[ranked], axis=-1), level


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
