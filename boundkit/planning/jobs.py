"""One job of a study: the solves of one degree on one split at one size, and what is measured on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Protocol

import numpy as np
from sklearn import config_context
from threadpoolctl import ThreadpoolController

from boundkit.planning.inputs import Array, Indices
from boundkit.planning.preparation import steps
from boundkit_solvers import Kernel

_SOLVE_ERRORS = (ValueError, ArithmeticError, MemoryError, RuntimeError)

Measures = dict[str, Any]  # numbers and arrays


@dataclass(frozen=True)
class Fold:
    """Prepared rows, of which the first `size` are for training."""

    X: Array
    labels: Indices
    size: int
    kernel: Kernel


class Measurer(Protocol):
    """Does the work that a fold's settings share, then solves and measures one setting a call."""

    parameter: ClassVar[str]  # what a setting is

    def __init__(self, fold: Fold) -> None: ...

    def __call__(self, setting: float, /) -> Measures: ...


@dataclass(frozen=True)
class Job:
    measurer: type[Measurer]
    degree: int
    n_components: int | None
    size: int
    split: int
    settings: tuple[float, ...]  # rising values of C, or of the measurer's own parameter


@cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def run(job: Job, X: Array, labels: Indices, reduction: str) -> list[Measures | str]:
    """For each setting, its measures or the reason why it failed. The first `job.size` rows are for training."""
    # One thread a solve keeps workers from competing, and makes the rounding the same for any number of them.
    with thread_pools().limit(limits=1), np.errstate(over="ignore", invalid="ignore"):
        try:
            measure = job.measurer(_prepared(job, X, labels, reduction))
        except _SOLVE_ERRORS as error:
            return [_reason(error)] * len(job.settings)
        return list(_outcomes(measure, job.settings))


def _outcomes(measure: Measurer, settings: tuple[float, ...]) -> Iterator[Measures | str]:
    for setting in settings:
        try:
            yield measure(setting)
        except _SOLVE_ERRORS as error:
            yield _reason(error)


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _prepared(job: Job, X: Array, labels: Indices, reduction: str) -> Fold:
    with config_context(assume_finite=True, skip_parameter_validation=True, transform_output="default"):
        for _, step in steps(job.n_components, reduction, job.size):
            X = step.fit(X[: job.size], labels[: job.size]).transform(X)
    # This is scikit-learn's gamma="scale", which after standardising is 1 over the number of columns that vary.
    gamma = 1 / (X.shape[1] * X[: job.size].var() or 1)
    return Fold(X, labels, job.size, Kernel("poly", job.degree, float(gamma), 1.0))
