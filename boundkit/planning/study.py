"""The solves made so far on one data set, gathered into a curve for each candidate."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from boundkit.planning.curves import LOOK_AHEAD, Curve
from boundkit.planning.hinge_runs import HingeRuns
from boundkit.planning.jobs import Job, Measures
from boundkit.planning.records import Candidate, Failure
from boundkit.planning.runner import Runner

Cell = tuple[Candidate, int, int]  # with its size and split

_FARTHEST_LOOK = 16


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
