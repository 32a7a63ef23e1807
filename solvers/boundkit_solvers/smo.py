"""The SMO engine: pair steps within blocks of the worst rows, with kernel entries computed as they are needed."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .arrays import Array, Indices
from .kernels import Gram
from .pair_steps import BLOCKED, pair_steps
from .problem import HingeProblem
from .solution import Solution, SolverStatus, assess

_FIRST_BLOCK = 256
_LARGEST_BLOCK = 2048
_ROUGH_GAP = 1e-3
_ROUND_WORK = 150_000  # the fixed cost of a round, in kernel entries
LOG = {}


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


class Smo:
    """A solve that can be stopped at a work limit and resumed. Work is counted in kernel entries.

    `values` are the signed multipliers, and `gradient` is target minus score, current only on the `active` rows.
    """

    def __init__(self, problem: HingeProblem, gram: Gram, floor: float, start: Array | None = None) -> None:
        self.problem, self.gram, self.floor = problem, gram, floor
        self.lower = np.minimum(problem.sign, 0) * problem.weight
        self.upper = np.maximum(problem.sign, 0) * problem.weight
        self.point = np.arange(problem.n_rows) % problem.n_points
        self.work, self.block_size, self.rounds = 0.0, _FIRST_BLOCK, 0
        self.last_block = np.zeros(problem.n_rows, np.intp)
        self.values = self._feasible_start() if start is None else problem.sign * problem.feasible(start)
        self.rough = True
        self.luck = 1e-3 + np.random.default_rng(0).random(problem.n_rows + 1024) ** _LUCK
        self.known = np.zeros(problem.n_points), np.zeros(problem.n_points)  # coefficients, and their scores
        self.block_cache: tuple[Indices, Array, float] | None = None

    def run(self, tol: float, work_limit: float) -> Solution:
        aim = max(tol / 2, _ROUGH_GAP)
        stalls, best_gap = 0, np.inf
        while True:
            solution = self._refresh(tol)
            stalls = 0 if solution.duality_gap < 0.9 * best_gap else stalls + 1
            best_gap = min(best_gap, solution.duality_gap)
            if not self.rough and (
                solution.status is not SolverStatus.STEP_LIMIT or self.work > work_limit or stalls > 8
            ):
                return solution
            self._descend(solution, aim, work_limit)
            if self.rough:
                self.rough, aim = False, tol / 2
                self.known = np.zeros(self.problem.n_points), np.zeros(self.problem.n_points)

    def _feasible_start(self) -> Array:
        problem = self.problem
        if not problem.totals.any():
            return np.zeros(problem.n_rows)
        # A rough fit from a few points says which rows belong in the tail.
        points, sample = problem.sample(max(problem.n_points // 200, 1))
        direction = sample.gather(sample.sign * sample.feasible(sample.weight / 2))
        scores = (
            self.gram.apply(slice(None), points, direction, rough=True) if problem.is_homogeneous else 0 * direction[0]
        )
        return problem.signed_multipliers(problem.target - scores)

    def _refresh(self, tol: float) -> Solution:
        """Bring every score up to date, and judge the present point."""
        problem = self.problem
        multipliers = problem.feasible(problem.sign * self.values)
        self.values = problem.sign * multipliers
        coefficients, scores = self.known
        current = problem.gather(self.values).copy()
        scores = scores + self._effect(slice(None), current - coefficients)
        self.known = current, scores
        self.gradient = problem.target - problem.spread(scores)
        LOG["refresh"] = LOG.get("refresh", 0) + 1
        return assess(problem, multipliers, scores, self.floor, tol, "smo")

    def _effect(self, points: Indices | slice, change: Array, among: Indices | None = None) -> Array:
        """What a change of coefficients does to the scores of these points."""
        moved = np.flatnonzero(change)
        count = self.problem.n_points if isinstance(points, slice) else len(points)
        if not len(moved):
            return np.zeros(count)
        self.work += count * len(moved) * (1 if self.rough else 2)
        LOG[self.rough] = LOG.get(self.rough, 0) + count * len(moved)
        return self.gram.apply(points, moved if among is None else among[moved], change[moved], self.rough)

    def _descend(self, solution: Solution, aim: float, work_limit: float) -> None:
        """Improve block by block, setting aside rows that are far from moving, until the rest meet the aim."""
        problem = self.problem
        active, objective = np.arange(problem.n_rows), solution.objective - solution.duality_gap
        offsets = solution.offsets
        least_gap, waited = np.inf, 0
        while self.work <= work_limit:
            values, group = self.values[active], problem.group[active]
            rise_room, fall_room = self.upper[active] - values, values - self.lower[active]
            excess = self.gradient[active] - (offsets[group] if len(offsets) else 0)
            gap = float(np.maximum(excess * rise_room, -excess * fall_room).sum())
            waited = 0 if gap < least_gap else waited + 1
            least_gap = min(gap, least_gap)
            if gap <= aim * max(abs(objective), self.floor) or waited > 50 + 4 * len(active) // self.block_size:
                return
            rise, fall = np.where(rise_room > 0, excess, -np.inf), np.where(fall_room > 0, -excess, -np.inf)
            urgency = np.maximum(rise, fall)
            if len(active) > self.block_size:
                keep = urgency > -_SHRINK * min(rise.max(), fall.max()) if len(offsets) else urgency > -urgency.max()
                if 0 < keep.sum() < 0.85 * len(active) and min(rise.max(), fall.max()) > 0:
                    active, rise, fall, group = active[keep], rise[keep], fall[keep], group[keep]
            block = self._choose_block(active, rise, fall, group)
            before, old_gradient = self.values[block], self.gradient[block]
            offsets = self._solve_block(block, offsets, whole=len(block) == len(active))
            change = self.values[block] - before
            if not change.any():
                return
            self.gradient[active] -= self._effect(self.point[active], change, self.point[block])
            objective += change @ (old_gradient + self.gradient[block]) / 2

    def _choose_block(self, active: Indices, rise: Array, fall: Array, group: Indices) -> Indices:
        """The free rows that waited longest, and the worst violators at both ends of each group."""
        self.rounds += 1
        LOG["active"] = LOG.get("active", 0) + len(active)
        if len(active) <= _WHOLE * self.block_size:
            chosen = np.ones(len(active), bool)
        else:
            chosen = np.zeros(len(active), bool)
            free = np.flatnonzero((rise > -np.inf) & (fall > -np.inf))
            if len(free) > _GROW * self.block_size:
                self.block_size = min(int(1.25 * self.block_size), _LARGEST_BLOCK)
            chosen[free[_greatest(self.last_block[active[free]], int(_FREE * self.block_size))]] = True
            n_groups = max(len(self.problem.totals), 1)
            share = (self.block_size - chosen.sum()) // (2 * n_groups)
            for number in range(n_groups):
                candidates = np.flatnonzero((group == number) & ~chosen)
                for urge in (rise[candidates], fall[candidates]):
                    # The very worst rows crowd together and few of them need to move, so chance spreads the choice.
                    luck = self.luck[self.rounds % 1024 :][: len(urge)]
                    worst = _greatest(urge * luck, share)
                    chosen[candidates[worst[urge[worst] > -np.inf]]] = True
        block = active[chosen]
        self.last_block[block] = self.rounds
        return block[np.argsort(self.problem.group[block], kind="stable")]

    def _solve_block(self, block: Indices, offsets: Array, whole: bool) -> Array:
        """Cut the block's violation tenfold, and return the offsets that it then suggests."""
        kernel, kernel_scale = self._block_kernel(block)
        group = self.problem.group[block]
        gradient = self.gradient[block] - (offsets[group] if len(offsets) else 0)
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
        enough = (0.01 if whole else _INNER) * violation / (unit * kernel_scale)
        steps = _Runner.choose(self.problem.n_rows)(
            kernel, kernel.diagonal().copy(), single, scaled, lower, upper, *blocked,
            np.unique(group_ends), enough, 20 * len(block) + 1000,
        )  # fmt: skip
        self.work += _ROUND_WORK + steps * (len(block) / 2 + 50)
        LOG["steps"] = LOG.get("steps", 0) + steps
        LOG["lanes"] = LOG.get("lanes", 0) + steps * len(block)
        LOG["rounds"] = self.rounds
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
            LOG["block"] = LOG.get("block", 0) + kernel.size
        return self.block_cache[1:]


_SHRINK = 1.0
_INNER = 0.1
_LUCK = 20
_GROW = 0.55
_FREE = 0.6
_WHOLE = 1.5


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
