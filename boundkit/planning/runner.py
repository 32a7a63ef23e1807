"""Runs jobs through joblib, with a cache on disk and a progress bar."""

import hashlib
import io
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import joblib
import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from boundkit import __version__
from boundkit.planning.design import Design
from boundkit.planning.jobs import Job, Measures, run, thread_pools

_QUIET_SECONDS = 2.0

Outcomes = list[Measures | str]


@dataclass(frozen=True, eq=False)
class Runner:
    design: Design
    n_jobs: int | None = None
    cache: Path | None = None
    progress: bool | None = False  # None: on a terminal, once the study turns out to be long

    def run(self, jobs: Sequence[Job]) -> dict[Job, Outcomes]:
        """The outcomes of the jobs, in their order. Each is saved as it arrives, so an interrupted study resumes."""
        done = {job: found for job in jobs if (found := self._load(job))}
        waiting = [job for job in jobs if job not in done]
        # Workers that are threads share this process's limit, so it must outlast each of theirs.
        with thread_pools().limit(limits=1), ExitStack() as display:
            start, bar = time.monotonic(), None
            for job, outcomes in self._solve(waiting):
                done[job] = outcomes
                self._save(job, outcomes)
                if bar is None and self._shows_progress(time.monotonic() - start):
                    bar = display.enter_context(_progress_bar(len(jobs)))
                if bar is not None:
                    bar.update(bar.task_ids[0], completed=len(done))
        return {job: done[job] for job in jobs}

    def _solve(self, jobs: list[Job]) -> Iterator[tuple[Job, Outcomes]]:
        def call(job: Job) -> tuple:
            data, rows = self.design.data, np.concatenate(self.design.rows(job.size, job.split))
            return joblib.delayed(run)(job, data.X[rows], data.labels[rows], self.design.reduction)

        # Each job carries its own rows, which a memory-mapped file would keep on disk until the study ends.
        parallel = joblib.Parallel(self.n_jobs, return_as="generator", max_nbytes=None)
        return zip(jobs, parallel(map(call, jobs)), strict=True)

    def _shows_progress(self, seconds: float) -> bool:
        if self.progress is not None or seconds < _QUIET_SECONDS:
            return bool(self.progress)
        console = Console(stderr=True)
        return console.is_terminal or console.is_jupyter

    @cached_property
    def _fingerprint(self) -> str:
        design = self.design
        digest = hashlib.sha256(repr((__version__, design.data.X.shape, design.seed, design.reduction)).encode())
        for array in (design.data.X, design.data.labels):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def _path(self, job: Job) -> Path | None:
        if self.cache is None:
            return None
        return self.cache / f"{hashlib.sha256(f'{self._fingerprint}{job!r}'.encode()).hexdigest()[:32]}.solves"

    def _load(self, job: Job) -> Outcomes | None:
        if (path := self._path(job)) is None or not path.is_file():
            return None
        seal, _, content = path.read_bytes().partition(b"\n")
        if seal != _seal(path, content):
            return None  # damaged, so it is solved again
        columns = dict(np.load(io.BytesIO(content)))
        return [{name: column[row] for name, column in columns.items()} for row in range(len(job.settings))]

    def _save(self, job: Job, outcomes: Outcomes) -> None:
        measures = [outcome for outcome in outcomes if not isinstance(outcome, str)]
        # A failure may not recur, so it is tried again on resuming.
        if (path := self._path(job)) is None or len(measures) < len(outcomes):
            return
        columns: Measures = {name: [each[name] for each in measures] for name in measures[0]}
        np.savez(content := io.BytesIO(), **columns)
        path.write_bytes(_seal(path, content.getvalue()) + b"\n" + content.getvalue())


def _seal(path: Path, content: bytes) -> bytes:
    """A checksum of a cache entry. One that is half written, damaged or misnamed does not match it."""
    return hashlib.sha256(path.name.encode() + content).hexdigest().encode()


def _progress_bar(total: int) -> Progress:
    bar = Progress(
        *Progress.get_default_columns()[:2], MofNCompleteColumn(), console=Console(stderr=True), redirect_stdout=False
    )
    bar.add_task("Solving", total=total)
    return bar
