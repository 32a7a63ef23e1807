"""The SMO engine: pair steps within blocks of the worst rows, with kernel entries computed as they are needed."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np

from .arrays import Array, Indices
from .cached_gram import CachedGram
from .kernels import Gram
from .pair_steps import BLOCKED, pair_steps
from .problem import HingeProblem
from .solution import Solution, SolverStatus, assess

_FIRST_BLOCK = 256
_LARGEST_BLOCK = 2048
_BARRED = 1e300
_LUCK_SHIFTS = 1024
_ROUGH_GAP = 1e-3
_ROUND_WORK = 150_000  # the fixed cost of a round, in kernel entries


class _Runner:
    """Runs pair steps in NumPy until they have cost about as much as loading the compiled loop would."""

    steps_left = 6000

    @classmethod
    def choose(cls, n_rows: int) -> Callable[..., int]:
        if n_rows < cls.steps_left:
            return cls._interpreted
        from . import compiled

        cls.steps_left = 0
        return compiled.pair_steps

    @classmethod
    def _interpreted(cls, *arguments: object) -> int:
        steps = pair_steps(*arguments)  # type: ignore[arg-type]
        cls.steps_left -= steps
        return steps


class _Active:
    """The rows that have not been set aside. A bar is added to a row's urge to move where it has no room."""

    def __init__(self, rows: Indices, gradient: Array, rise_room: Array, fall_room: Array, group: Indices) -> None:
        self.rows, self.gradient, self.group = rows, gradient, group
        self.rise_room, self.fall_room, self.rise_bar, self.fall_bar = np.empty((4, len(rows)))
        self.set_room(slice(None), rise_room, fall_room)

    def set_room(self, places: Indices | slice, rise: Array, fall: Array) -> None:
        self.rise_room[places], self.fall_room[places] = rise, fall
        self.rise_bar[places], self.fall_bar[places] = -_BARRED * (rise <= 0), -_BARRED * (fall <= 0)

    def take(self, places: Indices) -> "_Active":
        parts: tuple[Array, ...] = self.rows, self.gradient, self.rise_room, self.fall_room, self.group
        return _Active(*(part[places] for part in parts))


class Smo:
    """A solve that can be stopped at a work limit and resumed. Work is counted in kernel entries.

    `values` are the signed multipliers. Each cycle judges them on all the rows, and then improves them.
    """

    def __init__(
        self, problem: HingeProblem, gram: Gram | CachedGram, floor: float, shares: Array | None = None
    ) -> None:
        self.problem, self.gram, self.floor = problem, gram, floor
        self.lower, self.upper = problem.signed_bounds
        self.point = np.arange(problem.n_rows) % problem.n_points
        self.work, self.block_size, self.rounds, self.cycles = 0.0, _FIRST_BLOCK, 0, 0
        self.last_round = np.zeros(problem.n_rows, np.intp)
        self.values = self._cold_values() if shares is None else problem.sign * shares * problem.weight
        self.luck = np.resize(_luck(), problem.n_rows + _LUCK_SHIFTS)
        self.known = np.zeros(problem.n_points), np.zeros(problem.n_points)  # coefficients, and their exact scores
        self.block_cache: tuple[Indices, Array, float] | None = None

    def run(self, tol: float, work_limit: float) -> Solution:
        if not self.cycles and self.problem.n_rows > 1.5 * _FIRST_BLOCK:
            self._descend(self._judge(tol, rough=True), max(tol / 2, _ROUGH_GAP), work_limit)
        stalls, best_gap = 0, np.inf
        while True:
            solution = self._judge(tol, rough=False)
            stalls = 0 if solution.duality_gap < 0.9 * best_gap else stalls + 1
            best_gap = min(best_gap, solution.duality_gap)
            if solution.status is not SolverStatus.STEP_LIMIT or self.work > work_limit or stalls > 8:
                return solution
            self._descend(solution, tol / 2, work_limit)

    def _cold_values(self) -> Array:
        problem = self.problem
        if not problem.totals.any():
            return np.zeros(problem.n_rows)
        if not problem.is_homogeneous:
            return problem.signed_multipliers(problem.target)
        # A rough fit from a few points says which rows belong in the tail.
        points, sample = problem.sample(max(problem.n_points // 200, 1))
        direction = sample.gather(sample.sign * sample.feasible(sample.weight / 2))
        return problem.signed_multipliers(-problem.spread(self.gram.apply(slice(None), points, direction, rough=True)))

    def _judge(self, tol: float, rough: bool) -> Solution:
        problem = self.problem
        multipliers = problem.feasible(problem.sign * self.values)
        self.values = problem.sign * multipliers
        coefficients, scores = self.known
        current = problem.gather(self.values).copy()
        scores = scores + self._effect(slice(None), np.arange(problem.n_points), current - coefficients, rough)
        if not rough:
            self.known = current, scores
        return assess(problem, multipliers, scores, self.floor, tol, "smo")

    def _effect(self, points: Indices | slice, sources: Indices, change: Array, rough: bool) -> Array:
        """What a change in the coefficients of `sources` does to the scores of `points`."""
        moved = np.flatnonzero(change)
        count = self.problem.n_points if isinstance(points, slice) else len(points)
        self.work += count * len(moved) * (1 if rough else 2)
        return self.gram.apply(points, sources[moved], change[moved], rough) if len(moved) else np.zeros(count)

    def _descend(self, solution: Solution, aim: float, work_limit: float) -> None:
        """Improve block by block, setting aside rows that are far from moving, until the rest meet the aim."""
        problem = self.problem
        self.cycles += 1
        gradient = problem.target - problem.spread(solution.scores)
        rooms = self.upper - self.values, self.values - self.lower
        active = _Active(np.arange(problem.n_rows), gradient, *rooms, problem.group)
        objective, offsets = solution.objective - solution.duality_gap, solution.offsets
        least_gap, waited = np.inf, 0
        while self.work <= work_limit:
            excess = active.gradient - (offsets[active.group] if len(offsets) > 1 else offsets.sum())
            above = np.maximum(excess, 0)
            gap = float(above @ active.rise_room + (above - excess) @ active.fall_room)
            waited = 0 if gap < least_gap else waited + 1
            least_gap = min(gap, least_gap)
            wanted = aim * max(abs(objective), self.floor)
            if gap <= wanted or waited > 50 + 4 * len(excess) // self.block_size:
                return
            rise, fall = excess + active.rise_bar, active.fall_bar - excess
            if len(excess) > self.block_size:
                worst = (min if len(offsets) else max)(rise.max(), fall.max())
                keep = np.maximum(rise, fall) > -worst
                if worst > 0 and np.count_nonzero(keep) < 0.85 * len(keep):
                    keep = np.flatnonzero(keep)
                    active, rise, fall = active.take(keep), rise[keep], fall[keep]
            places = self._choose_block(active, rise, fall)
            block = active.rows[places]
            before, old_gradient = self.values[block], active.gradient[places]
            # With other rows waiting, a block is not worth solving closely.
            cut = min(max(wanted / gap / 3, 1e-4), 0.1) if len(block) == len(active.rows) else 0.1
            offsets = self._solve_block(block, old_gradient, offsets, cut)
            after = self.values[block]
            change = after - before
            if not change.any():
                return
            active.set_room(places, self.upper[block] - after, after - self.lower[block])
            # These updates only guide the search, so single precision will do unless it keeps falling short.
            every = len(active.rows) == problem.n_rows
            effect = self._effect(
                slice(None) if every else self.point[active.rows], self.point[block], change, self.cycles <= 3
            )
            active.gradient -= problem.spread(effect) if every else effect
            objective += change @ (old_gradient + active.gradient[places]) / 2

    def _choose_block(self, active: _Active, rise: Array, fall: Array) -> Indices:
        """The free rows that waited longest, and the worst violators at both ends of each group, sorted by group."""
        self.rounds += 1
        if len(rise) <= 1.5 * self.block_size:
            chosen = np.ones(len(rise), bool)
        else:
            chosen = np.zeros(len(rise), bool)
            free = np.flatnonzero(active.rise_bar == active.fall_bar)
            if len(free) > 0.55 * self.block_size:
                self.block_size = min(int(1.25 * self.block_size), _LARGEST_BLOCK)
            free = free[_greatest(-self.last_round[active.rows[free]], int(0.6 * self.block_size))]
            chosen[free] = True
            n_groups = max(len(self.problem.totals), 1)
            share = (self.block_size - len(free)) // (2 * n_groups)
            for number in range(n_groups):
                candidates = ~chosen if n_groups == 1 else ~chosen & (active.group == number)
                for urge in (rise, fall):
                    chosen[self._most_urgent(urge, candidates, share)] = True
        places = np.flatnonzero(chosen)
        self.last_round[active.rows[places]] = self.rounds
        return places[np.argsort(active.group[places], kind="stable")]

    def _most_urgent(self, urge: Array, candidates: Array, count: int) -> Indices:
        rows = np.flatnonzero(candidates & (urge > 0))
        if len(rows) < count:
            rows = np.flatnonzero(candidates & (urge > -_BARRED / 2))
            return rows[_greatest(urge[rows], count)]
        # The very worst rows crowd together and few of them need to move, so chance spreads the choice.
        return rows[_greatest(urge[rows] * self.luck[self.rounds * 97 % _LUCK_SHIFTS :][: len(rows)], count)]

    def _solve_block(self, block: Indices, gradient: Array, offsets: Array, cut: float) -> Array:
        """Reduce the block's violation to the share `cut` of itself, and return the offsets that it then suggests."""
        kernel, kernel_scale = self._block_kernel(block)
        group = self.problem.group[block]
        gradient = gradient - (offsets[group] if len(offsets) else 0)
        values, lower, upper = self.values[block], self.lower[block], self.upper[block]
        if not len(offsets):
            # With no offset there is no equality: an unbounded row with no features absorbs any imbalance.
            gradient, values, group = np.append(gradient, 0), np.append(values, 0), np.append(group, 0)
            lower, upper = np.append(lower, -np.inf), np.append(upper, np.inf)
        group_ends = np.searchsorted(group, np.arange(max(len(offsets), 1) + 1))
        top, bottom = _extremes(gradient, values < upper, values > lower, group_ends)
        violation = (top - bottom).max()
        if not violation > 0:
            return offsets + _middle(top, bottom)[: len(offsets)]
        # In units of the violation and of the kernel's size, float32 suits every scale of problem.
        unit = 2.0 ** np.round(np.log2(violation / kernel_scale))
        single = (gradient / (unit * kernel_scale)).astype(np.float32)
        scaled, lower, upper = values / unit, lower / unit, upper / unit
        blocked = BLOCKED * (scaled >= upper), BLOCKED * (scaled <= lower)
        enough = cut * violation / (unit * kernel_scale)
        steps = _Runner.choose(self.problem.n_rows)(
            kernel, kernel.diagonal().copy(), single, scaled, lower, upper, *blocked,
            np.unique(group_ends), enough, 20 * len(block) + 1000,
        )  # fmt: skip
        self.work += _ROUND_WORK + steps * (len(block) / 2 + 50)
        self.values[block] = (scaled * unit)[: len(block)]
        top, bottom = _extremes(single, scaled < upper, scaled > lower, group_ends)
        return offsets + _middle(top, bottom)[: len(offsets)] * (unit * kernel_scale)

    def _block_kernel(self, block: Indices) -> tuple[Array, float]:
        if self.block_cache is None or not np.array_equal(self.block_cache[0], block):
            points = self.point[block]
            kernel = self.gram.block(points, points, rough=True)
            scale = float(np.abs(kernel.diagonal()).mean()) or 1.0
            if 1e-3 < scale < 1e3:
                scale = 1.0
            else:
                kernel /= scale
            kernel = np.ascontiguousarray(kernel if len(self.problem.totals) else np.pad(kernel, (0, 1)), np.float32)
            self.block_cache = block, kernel, scale
            self.work += kernel.size
        return self.block_cache[1:]


@cache
def _luck() -> Array:
    return 1e-3 + np.random.default_rng(0).random(2**12) ** 20


def _greatest(values: Array, count: int) -> Indices:
    return np.arange(len(values)) if count >= len(values) else np.argpartition(values, -count)[-count:]


def _extremes(gradient: Array, can_rise: Array, can_fall: Array, group_ends: Indices) -> tuple[Array, Array]:
    """Per group, the greatest gradient among rows that can rise and the least among those that can fall."""
    parts = [slice(start, stop) for start, stop in pairwise(group_ends)]
    top = [gradient[part].max(where=can_rise[part], initial=-np.inf) for part in parts]
    bottom = [gradient[part].min(where=can_fall[part], initial=np.inf) for part in parts]
    return np.array(top, dtype=float), np.array(bottom, dtype=float)


def _middle(top: Array, bottom: Array) -> Array:
    finite = np.isfinite([top, bottom])
    return np.where(finite, [top, bottom], 0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1)
