"""The SMO engine: rounds of pair steps, and Newton steps on the free rows once those hold most of the gap."""

import numpy as np

from .active_rows import ActiveRows
from .arrays import Array, Indices
from .face import face_move, face_work
from .gram import EVERY, Entries
from .pair_rounds import SMALLEST_BLOCK, PairRounds
from .problem import HingeProblem
from .solution import Solution, SolverStatus, assess, negligible_objective

_LARGEST_FACE = 4000
_MOST_SUMMED = 4.0
_ROUGH_GAP = 3e-3  # where a descent from afar stops to take back the rows that it set aside


class Smo:
    """A solve that can be stopped at a work limit and resumed. Work is counted in kernel entries.

    Each cycle improves the multipliers, and then judges them on all the rows.
    """

    def __init__(self, problem: HingeProblem, gram: Entries, diagonal: Array, shares: Array | None = None) -> None:
        self._problem, self._gram, self._is_cold = problem, gram, shares is None
        self._floor, self._lengths = negligible_objective(problem, diagonal, explicit=False), np.sqrt(np.abs(diagonal))
        self._point = np.arange(problem.n_rows) % problem.n_points
        self._pairs = PairRounds(gram, self._point)
        self._work, self._pair_work, self._cycles = 0.0, 0.0, 0
        self._multipliers = problem.sign * self._cold_values() if shares is None else shares * problem.weight
        # Coefficients, their exact scores, and the size of all the terms that were added up to get those.
        self._known = np.zeros(problem.n_points), np.zeros(problem.n_points), 0.0

    def run(self, tol: float, work_limit: float) -> Solution:
        is_large = self._problem.n_points > 1.5 * SMALLEST_BLOCK
        far_aim = max(tol / 2, _ROUGH_GAP * is_large)
        if self._is_cold and not self._cycles:
            start = self._judge(tol, rough=is_large) if self._multipliers.any() else None
            self._descend(start, far_aim, work_limit)
        stalls, best_gap = 0, np.inf
        while True:
            solution = self._judge(tol, rough=False)
            stalls = 0 if solution.duality_gap < 0.9 * best_gap else stalls + 1
            best_gap = min(best_gap, solution.duality_gap)
            if solution.status is not SolverStatus.STEP_LIMIT or self._work > work_limit or stalls > 8:
                return solution
            self._descend(solution, far_aim if solution.relative_gap > 10 * _ROUGH_GAP else tol / 2, work_limit)

    def _cold_values(self) -> Array:
        problem = self._problem
        if not problem.totals.any():
            return np.zeros(problem.n_rows)
        if not problem.is_homogeneous:
            return problem.signed_multipliers(problem.target)
        # A rough fit from a few points says which rows belong in the tail.
        points, sample = problem.sample(max(problem.n_points // 200, 1))
        direction = sample.gather(sample.sign * sample.feasible(sample.weight / 2))
        return problem.signed_multipliers(-problem.spread(self._gram.apply(EVERY, points, direction, rough=True)))

    def _judge(self, tol: float, rough: bool) -> Solution:
        problem = self._problem
        self._multipliers = problem.feasible(self._multipliers)
        coefficients, scores, summed = self._known
        current = problem.gather(problem.sign * self._multipliers)
        change, size = current - coefficients, float(np.abs(current) @ self._lengths)
        summed += float(np.abs(change) @ self._lengths)
        if summed > _MOST_SUMMED * size:  # the rounding of larger coefficients would stay in the scores, and so the gap
            change, scores, summed = current, np.zeros(problem.n_points), size
        scores = scores + self._effect(EVERY, self._point, change, rough)
        if not rough:
            self._known = current, scores, summed
        return assess(problem, self._multipliers, scores, self._floor, tol, "smo")

    def _effect(self, points: Indices | slice, sources: Indices, change: Array, rough: bool) -> Array:
        """What a change in the coefficients of `sources` does to the scores of `points`."""
        moved = change.nonzero()[0]
        count = self._problem.n_points if isinstance(points, slice) else len(points)
        self._work += min(count * len(moved) * (0.5 if rough else 1), self._gram.most_work)
        return self._gram.apply(points, sources[moved], change[moved], rough) if len(moved) else np.zeros(count)

    def _descend(self, start: Solution | None, aim: float, work_limit: float) -> None:
        """Improve round by round, setting aside rows that are far from moving, until the rest meet the aim.

        `start` is the judgement of the multipliers, unless they are all 0.
        """
        problem = self._problem
        self._cycles += 1
        excess = problem.target if start is None else problem.sign * problem.residuals(start.scores, start.offsets)
        objective = 0.0 if start is None else start.objective - start.duality_gap
        is_positive, spare = problem.sign > 0, problem.weight - self._multipliers
        rooms = np.where(is_positive, [spare, self._multipliers], [self._multipliers, spare])
        order = problem.group.argsort(kind="stable")
        group_ends = problem.group[order].searchsorted(np.arange(max(len(problem.totals), 1) + 1))
        active = ActiveRows(order, excess[order], rooms.take(order, axis=1), group_ends, bool(len(problem.totals)))
        least_gap, waited = np.inf, 0
        while self._work <= work_limit:
            wanted = aim * max(abs(objective), self._floor)
            waited, least_gap = 0 if active.gap < least_gap else waited + 1, min(active.gap, least_gap)
            if active.gap <= wanted or waited > 50 + 4 * len(active.rows) // self._pairs.block_size:
                break
            active = active.shrunk()
            if on_face := self._face_is_due(active):
                move = face_move(active, self._gram.square(self._point[active.rows[active.free]]))
                self._pair_work = 0.0
            else:
                move = self._pairs.move(active, wanted)
                self._pair_work += move.work
                if not move.change.any():
                    break
            self._work += move.work
            block, points = active.rows[move.places], self._point[active.rows]
            rooms[:, block] = move.rooms
            # These updates only guide the search, so single precision will do unless it keeps falling short.
            rough, most = self._cycles <= 3 and not on_face, len(points) > 0.8 * problem.n_points
            effect = self._effect(EVERY if most else points, self._point[block], move.change, rough)
            objective += active.make(move, effect[points] if most else effect)
        multipliers, spare = np.where(is_positive, rooms[::-1], rooms)
        self._multipliers = np.where(spare > 0, multipliers, problem.weight)

    def _face_is_due(self, active: ActiveRows) -> bool:
        """Whether pair steps have cost as much as a Newton step would, and left most of the gap to the free rows."""
        return (
            len(active.groups) + 1 < len(active.free) <= _LARGEST_FACE
            and self._pair_work > 1.2 * face_work(len(active.free))
            and active.free_gap() > 0.75 * active.gap
        )
