"""The search for a scenario in which a claim fails more often than it may.

Why a true claim is refuted less than once in 1,000 calls. Exploring only nominates scenarios. The k-th nominee is
then tested on draws that nothing has seen, by exact binomial tests whose levels sum to 0.0009 / (k (k + 1)), and
those sum to less than 0.0009 over all k. A true claim fails each draw independently with probability at most
delta, however tight it is and however the scenario was found. Shrinking ends with one more such test, at 0.00005.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from boundkit.result import Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit.theory.checks import whole_number
from boundkit.verify.counterexample import Counterexample
from boundkit.verify.coverage import NOT_A_PROOF
from boundkit.verify.distributions import TEST_ROWS, Risk
from boundkit.verify.pace import Pace
from boundkit.verify.runs import MAX_ENTRIES, Claim, RowsTooLarge, Run, check_arguments, claimed_bound, new_seed
from boundkit.verify.space import Family, Point, families, prediction_work, random_point
from boundkit.verify.verdicts import FALSE_ALARM, Tally, Trial, Verdict

WORK = 2e7
CONFIRMING_LEVEL = 0.9 * FALSE_ALARM
SHRINKING_LEVEL = 0.05 * FALSE_ALARM
LOOKS = (16, 64, 256, 1024)
# No single run takes more than this, so that a candidate can always be confirmed.
MAX_RUN_WORK = WORK / 100
# A claim that reads the rows probably computes with them.
ROW_WORK, ENTRY_WORK = 10_000, 0.05
# The CPU time that the claim itself may use: some for imports, and some for each unit of the budget.
START_SECONDS, CLAIM_SECONDS = 2.0, 6.0
LEADERS = 6
GLANCE_ROWS = 400
CLEAR_GAP = 0.05


@dataclass(frozen=True, repr=False)
class ClaimReport(Result):
    """The outcome of a search. `slack` is bound minus risk: the counterexample's, or the median of bounds below 1."""

    verdict: Verdict
    trials: int
    slack: float | None
    counterexample: Counterexample | None
    limits: tuple[str, ...] = ()  # how a slow claim narrowed the search

    def answer(self) -> str:
        if self.counterexample is not None:
            return self.counterexample.answer()
        if self.slack is None:
            return f"Vacuous: the bound was 1 or more in all {self.trials:,} trials, so nothing was tested."
        return f"Not refuted in {self.trials:,} trials. The median slack was {format_number(self.slack)}."

    def tables(self) -> Sequence[Table]:
        if self.counterexample is not None:
            return self.counterexample.tables()
        row = {"verdict": self.verdict, "trials": self.trials, "slack": self.slack, "status": Status.ESTIMATE}
        return [Table("Search", [row], {"trials": "count"})]

    def notes(self) -> Sequence[str]:
        return [*self.limits, NOT_A_PROOF] if self.counterexample is None else self.counterexample.notes()


def falsify(
    claim: Claim,
    delta: float = 0.05,
    random_state: int | None = 0,
    *,
    budget: float = 1.0,
    learners: Sequence[Any] | None = None,
    max_n: int | None = None,
) -> Counterexample | None:
    """Search for a counterexample to `claim`, and return it, confirmed and shrunk, or None.

    `claim(run)` returns an upper bound on the 0-1 risk of `run.model` that may fail with probability `run.delta`.
    It can read `run.n`, `run.train_errors`, `run.dim`, `run.model`, `run.X` and `run.y`. A true claim is refuted less
    than once in 1,000 calls. `budget` multiplies the work, which is counted, so a seed fixes the result unless
    the claim itself is slow: then it gets fewer and smaller runs. `learners` replaces the built-in linear and
    polynomial learners, and `max_n` limits the sample size.

    An arithmetic error or NaN in the claim is raised at the end, unless the claim is refuted on other runs.
    """
    return check_claim(claim, delta, random_state, budget=budget, learners=learners, max_n=max_n).counterexample


def check_claim(
    claim: Claim,
    delta: float = 0.05,
    random_state: int | None = 0,
    *,
    budget: float = 1.0,
    learners: Sequence[Any] | None = None,
    max_n: int | None = None,
) -> ClaimReport:
    """The search of `falsify`, which also reports the trials, the slack and whether anything was tested."""
    check_arguments(claim, delta)
    if not 0 < budget < math.inf:
        raise ValueError(f"budget={budget} is not an amount of work; pass a positive multiple of the default, 1.")
    if learners is not None and not (isinstance(learners, list | tuple) and learners):
        raise TypeError(f"learners={learners!r} is not a list of learners; pass one such as [LinearSVC()].")
    space = families(learners)
    if max_n is not None:
        space = [replace(family, max_n=min(family.max_n, whole_number("max_n", max_n, 2))) for family in space]
    search = _Search(claim, delta, np.random.default_rng(random_state), budget * WORK, learners is not None)
    with threadpool_limits(1):
        found = search.find([_Region(family) for family in space])
    if found is not None:
        return ClaimReport(Verdict.REFUTED, search.seen.trials, found.bound - found.risk, found)
    if search.error is not None:
        raise search.error
    if search.silence is not None and not search.answers:
        raise search.silence
    verdict = Verdict.NOT_REFUTED if search.seen.slacks else Verdict.VACUOUS
    return ClaimReport(verdict, search.seen.trials, search.seen.slack, None, tuple(search.limits()))


@dataclass
class _Record:
    """The trials made at one point."""

    point: Point
    tally: Tally
    total_pressure: float = 0.0
    # The counterexample that the worst failing run would make, before the counts are filled in.
    example: Counterexample | None = None

    @property
    def pressure(self) -> float:
        return self.total_pressure / self.tally.trials

    @property
    def gap(self) -> float:
        """By how much the worst run failed."""
        return -min([0.0, *self.tally.slacks])


@dataclass
class _Region:
    """A family, the work spent on it and its most promising points."""

    family: Family
    spent: float = 0.0
    visits: int = 0
    answers: int = 0
    leaders: list[_Record] = field(default_factory=list)

    @property
    def turn(self) -> float:
        """Least goes next. A family on whose models the claim is silent gives up most of its share."""
        return self.spent / self.family.share * (20 if self.visits > 30 and not self.answers else 1)


@dataclass
class _Search:
    claim: Claim
    delta: float
    rng: np.random.Generator
    budget: float
    foreign_learners: bool
    spent: float = 0.0
    nominees: int = 0
    answers: int = 0
    reads_rows: bool = False
    error: Exception | None = None
    # Why a draw gave no number, when that is no fault unless it happens every time.
    silence: Exception | None = None

    def __post_init__(self) -> None:
        self.seen = Tally(self.delta)
        self.pace = Pace(self.claim, self._draw)

    def find(self, regions: list[_Region]) -> Counterexample | None:
        while self.spent < self.budget and self._has_time(1):
            region = min(regions, key=lambda region: region.turn)
            spent, answers = self.spent, self.answers
            record = self._visit(region)
            if self._suspicious(record):
                self.nominees += 1
                confirmed = self._confirm(record.point, CONFIRMING_LEVEL / (self.nominees * (self.nominees + 1)))
                if confirmed is not None:
                    return self._shrunk(confirmed)
            region.spent += self.spent - spent
            region.answers += self.answers - answers
            region.visits += 1
            if not self.answers and self.seen.trials > (100 if self.error else 500):
                break
        return None

    def limits(self) -> Iterator[str]:
        """What the claim's own cost kept the search from."""
        if self.pace.slow:
            n, size = min(self.pace.slow, key=math.prod)
            yield f"The claim is slow at large sizes, such as {n:,} rows of {size:,} features; larger were left out."
        if self.spent < self.budget and not self._has_time(1):
            yield f"The claim used up its time after {self.spent / self.budget:.0%} of the search; raise the budget."

    def _has_time(self, factor: float) -> bool:
        return self.pace.seconds < factor * (START_SECONDS + CLAIM_SECONDS * self.budget / WORK)

    def _visit(self, region: _Region) -> _Record:
        """Try a random point, or a neighbour of one where the claim came closest to failing."""
        if region.leaders and self.rng.random() < 0.3:
            leader = region.leaders[self.rng.integers(len(region.leaders))]
            point = leader.point.neighbour(self.rng)
            # Trying the leader again lets a lucky draw fade.
            if self.rng.random() < 0.4 or not self._worth(point, 4 * self._work(leader.point)):
                return self._try(leader)
        else:
            cheap = 2 * self._work(Point(region.family, 2, 1, ()))
            while not self._worth(point := random_point(region.family, self.rng), cheap):
                pass
        record = self._try(_Record(point, Tally(self.delta)))
        if record.pressure > 0:
            region.leaders = sorted([*region.leaders, record], key=lambda leader: -leader.pressure)[:LEADERS]
        return record

    def _worth(self, point: Point, usual_work: float) -> bool:
        """Costly points are visited in inverse proportion to their cost, so each scale gets the same work."""
        work = self._work(point)
        return work <= MAX_RUN_WORK and self.rng.random() * work < usual_work and self.pace.admits(point)

    def _work(self, point: Point) -> float:
        if not self.reads_rows:
            return point.work
        entries = point.n * point.size
        return point.work + ROW_WORK + ENTRY_WORK * entries if entries <= MAX_ENTRIES else math.inf

    def _suspicious(self, record: _Record) -> bool:
        """Keep drawing while failures run well above delta, until that is hard to put down to luck."""
        tally, alarming = record.tally, self.delta + max(0.03, self.delta / 2) * (1 - self.delta)
        while tally.rate > alarming and tally.trials < LOOKS[-1] and self.spent < 1.2 * self.budget:
            if tally.failures >= 3 and tally.p_value < 0.005:
                return True
            if not self._has_time(1.2):
                break
            self._try(record)
        return False

    def _confirm(self, point: Point, level: float) -> _Record | None:
        """An exact test on fresh draws. Its level is split over the looks; giving up early only lowers it."""
        record, start = _Record(point, Tally(self.delta)), self.spent
        for look in LOOKS:
            while record.tally.trials < look:
                self._try(record)
                if self.spent - start > max(WORK, self.budget) / 2 or not self._has_time(2):
                    return None
            if record.tally.p_value < level / len(LOOKS):
                return record
            if record.tally.rate <= self.delta and look > LOOKS[0]:
                break
        return None

    def _shrunk(self, confirmed: _Record) -> Counterexample:
        """The simplest point found at which the claim still fails often, and by a gap that a reader can see."""
        best, limit = confirmed, self.spent + WORK / 5
        rate = max(min(0.5, confirmed.tally.rate), (confirmed.tally.rate + self.delta) / 2)
        # A first find tends to lie where the claim only just fails, and more features often widen the gap.
        wider = best.point.scaled(1, 4)
        if best.gap < CLEAR_GAP and self._work(wider) < MAX_RUN_WORK / 10 and self.pace.admits(wider):
            best = self._still_failing(wider, rate, 2 * best.gap) or best
        gap, tried = min(CLEAR_GAP, best.gap / 2), {best.point}
        while self.spent < limit and self._has_time(1.5):
            if (point := next((p for p in best.point.simpler() if p not in tried), None)) is None:
                break
            tried.add(point)
            best = self._still_failing(point, rate, gap) or best
        record = confirmed if best is confirmed else self._confirm(best.point, SHRINKING_LEVEL) or confirmed
        assert record.example is not None
        tally = record.tally
        return replace(record.example, failures=tally.failures, trials=tally.trials, p_value=tally.p_value)

    def _still_failing(self, point: Point, rate: float, gap: float) -> _Record | None:
        record = _Record(point, Tally(self.delta))
        while record.tally.failures < 8:
            if self._try(record).tally.failures + 1.5 < rate * record.tally.trials or not self._has_time(1.5):
                return None
        return record if record.tally.rate >= rate and record.gap >= gap else None

    def _try(self, record: _Record) -> _Record:
        """One more draw. A draw on which the claim gives no number counts in its favour."""
        run = self._draw(record.point, self.rng)
        bound = None if run is None else self.pace.watch(record.point, lambda: self._ask(run))
        work = self._work(record.point)
        self.spent += work if work < math.inf else record.point.work
        trial = Trial(None)
        if run is not None and bound is not None and bound < 1:
            risk = run.exact_risk or self._measured_risk(run, bound)
            trial = risk.judge(bound)
            record.total_pressure += _pressure(run, risk.value, bound)
            if trial.slack is not None and -trial.slack > record.gap:
                record.example = _example(run, bound)
        record.tally.add(trial)
        self.seen.add(trial)
        return record

    def _measured_risk(self, run: Run, bound: float) -> Risk:
        """A glance at a few rows can clear a run. Only the full measurement, on other rows, can fail it."""
        source = run.scenario.distribution
        glance = source.risk(run.model, self.rng, GLANCE_ROWS)
        doubtful = glance.value > bound
        self.spent += (GLANCE_ROWS + doubtful * TEST_ROWS) * prediction_work(run.n, source.n_features)
        return run.risk if doubtful else glance

    def _draw(self, point: Point, rng: np.random.Generator) -> Run | None:
        try:
            # A model that stopped short is still a model that the claim speaks of.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                return point.scenario().run(new_seed(rng), self.delta)
        except ValueError as error:
            # The caller's learner may refuse a sample, as NuSVC does an unbalanced one.
            if not self.foreign_learners:
                raise
            self.silence = error
            return None

    def _ask(self, run: Run) -> float | None:
        try:
            bound = claimed_bound(self.claim, run)
        except RowsTooLarge as error:
            self.silence = error
        except AttributeError as error:
            # A claim about support vectors, say, is silent on a model that has none.
            if error.obj is not run.model:
                raise
            self.silence = error
        except (ArithmeticError, ValueError) as error:
            self.error = self.error or error
        else:
            self.answers += 1
            return bound
        finally:
            self.reads_rows |= run.usage.training_rows
            self.spent += ENTRY_WORK * run.usage.fresh_entries
        return None


def _pressure(run: Run, risk: float, bound: float) -> float:
    """The share of the bound's allowance over the training error that the run used up. Above 1 it failed."""
    if bound < risk:
        return 1.1
    floor = min(run.train_errors / run.n, risk * (1 - 1 / run.n))
    return (risk - floor) / (bound - floor) if bound > floor else 0.0


def _example(run: Run, bound: float) -> Counterexample:
    try:
        dim = run.dim
    except ValueError:
        dim = None
    return Counterexample(
        run.delta, 1, 1, 1.0, run.seed, run.n, dim, run.train_errors, bound, run.risk.value, _scenario=run.scenario
    )
