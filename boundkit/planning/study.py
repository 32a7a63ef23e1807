"""The solves made so far on one data set, gathered into a curve for each candidate."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from boundkit.planning.curves import LOOK_AHEAD, Curve
from boundkit.planning.hinge_runs import HingeRuns
from boundkit.planning.inputs import Array, Indices
from boundkit.planning.jobs import Job, Measures
from boundkit.planning.records import Candidate, Failure
from boundkit.planning.runner import Runner

Cell = tuple[Candidate, int, int]  # with its size and split

_FARTHEST_LOOK = 16
_SIGNAL = 2.5  # standard errors; more than the usual 2, since it is the best of many candidates


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a plan needs of a study. It is plain data without the rows, so it can be saved with a model."""

    curves: list[Curve]
    n_samples: int
    n_features: int
    classes: tuple[object, ...]
    baseline_error: float
    smallest_size: int
    degree_reason: str
    failures: tuple[Failure, ...]
    n_solves: int


class Study:
    def __init__(self, runner: Runner) -> None:
        self.runner, self.design = runner, runner.design
        self.failures: list[Failure] = []
        self.n_solves = 0
        self._tried: set[Cell] = set()
        self._measures: dict[Candidate, dict[int, dict[int, Measures]]] = {}  # by size, then split

    def solve(self, cells: Iterable[Cell]) -> None:
        """Solve the cells that are new. Those that differ only in C share one job."""
        groups = defaultdict(list)
        for cell in cells:
            candidate, size, split = cell
            if cell not in self._tried:
                self._tried.add(cell)
                groups[candidate.degree, candidate.n_components, size, split].append(candidate.C)
        jobs = [Job(HingeRuns, *key, tuple(sorted(grid))) for key, grid in groups.items()]
        for job, C, measures in self.run(jobs):
            candidate = Candidate(job.degree, C, job.n_components)
            self._measures.setdefault(candidate, {}).setdefault(job.size, {})[job.split] = measures

    def run(self, jobs: Sequence[Job]) -> list[tuple[Job, float, Measures]]:
        """The measures of each job and setting that succeeded. The others are added to `failures`."""
        successes = []
        for job, outcomes in self.runner.run(jobs).items():
            for setting, outcome in zip(job.settings, outcomes, strict=True):
                self.n_solves += 1
                if isinstance(outcome, str):
                    where = f"{job.measurer.parameter}={setting:g}"
                    self.failures.append(Failure(job.degree, where, job.n_components, job.size, job.split, outcome))
                else:
                    successes.append((job, setting, outcome))
        return successes

    def ahead_of(self, candidate: Candidate) -> Candidate:
        """The same with a larger C, to show what weaker regularisation brings: one of the grid if that serves."""
        near = [other.C for other in self.design.candidates if 2 <= other.C / candidate.C <= _FARTHEST_LOOK]
        fallback = LOOK_AHEAD * candidate.C
        return replace(candidate, C=min(near, key=lambda C: abs(math.log(C / fallback)), default=fallback))

    def curves(self) -> list[Curve]:
        """The curves of the candidates that have a usable solve, simplest first."""
        curves = [self._curve(candidate) for candidate in self.design.candidates if candidate in self._measures]
        if not curves:
            raise RuntimeError(f"Every solve failed. The first: {self.failures[0].reason}")
        return curves

    def evidence(self) -> Evidence:
        data, curves = self.design.data, self.curves()
        has_signal = any(_beats_chance(data.labels[curve.rows], curve.row_errors) for curve in curves)
        return Evidence(
            [replace(curve, has_signal=has_signal) for curve in curves],
            len(data.X),
            data.X.shape[1],
            tuple(sorted(data.classes.tolist())),
            data.baseline_error,
            self.design.sizes[0],
            self.design.degree_reason,
            tuple(self.failures),
            self.n_solves,
        )

    def _curve(self, candidate: Candidate) -> Curve:
        by_size = dict(sorted(self._measures[candidate].items()))
        top = max(by_size)
        wrong, seen = np.zeros((2, len(self.design.data.labels)))
        for split, measures in by_size[top].items():
            rows = self.design.rows(top, split)[1]
            wrong[rows] += measures["wrong"]
            seen[rows] += 1
        ahead = self.ahead_of(candidate)
        rows = np.flatnonzero(seen)
        return Curve(
            candidate,
            self.design.dimension(candidate),
            by_size,
            self._measures.get(ahead, {}).get(top, {}),
            ahead.C / candidate.C,
            rows,
            wrong[rows] / seen[rows],
            self.design.data.baseline_error,
        )


def _beats_chance(labels: Indices, errors: Array) -> bool:
    """Whether predictions depend on the class, however rare it is: the test that Cohen's kappa is above 0."""
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return False
    n = len(labels)
    actual, missed = counts / n, np.bincount(labels, errors) / n
    # Only whether a row was wrong is kept. Under chance, a miss goes to each other class in proportion to its recall.
    went = (1 - np.eye(len(counts))) * (1 - missed / actual + 1e-9)
    predicted = actual - missed + missed @ (went / went.sum(axis=1, keepdims=True))
    by_chance = actual @ predicted
    variance = max(by_chance + by_chance**2 - (actual * predicted) @ (actual + predicted), 0) / n
    # Half a row's worth allows for the steps of a count.
    return bool(1 - missed.sum() - by_chance - 0.5 / n > _SIGNAL * math.sqrt(variance))
