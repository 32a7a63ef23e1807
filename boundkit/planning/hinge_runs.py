"""The C-SVM solves of a job, and the errors, losses and counts measured on them."""

import time
from itertools import combinations
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from boundkit.estimators.machines import Machines, class_scores
from boundkit.planning.inputs import Array, Indices
from boundkit.planning.jobs import Fold, Measures
from boundkit_solvers import Solution, classification
from boundkit_solvers.dispatch import solve_in
from boundkit_solvers.duplicates import Merged

TOLERANCE = 2e-3  # of the relative duality gap; error rates settle long before the last digits of the objective
MOMENT = 3  # the p of Theorem 4.1
_USABLE_GAP = 0.05
_LARGEST_MARGIN = 1e30
_SMOOTHING = 0.25  # of the median margin


class HingeRuns:
    """Solves one fold for any C, one class against another. The merged rows and their features serve every C."""

    parameter: ClassVar[str] = "C"

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        labels = fold.labels[: fold.size]
        self._present = np.unique(labels)
        self._pairs = list(combinations(self._present, 2))
        self._problems = []
        for low, high in self._pairs:
            rows = np.flatnonzero((labels == low) | (labels == high))
            problem = classification(np.where(labels[rows] == high, 1.0, -1.0), 1.0)
            self._problems.append((rows, Merged(problem, fold.X[rows], fold.kernel)))

    def __call__(self, C: float) -> Measures:
        labels, size = self._fold.labels, self._fold.size
        start = time.perf_counter()
        fits = [(rows, _solve(merged, C)) for rows, merged in self._problems]
        seconds = time.perf_counter() - start

        scores = self._scores(fits)
        least_margin, kept = np.full(len(labels), np.inf), np.zeros(size, bool)
        for (low, high), (rows, solution), column in zip(self._pairs, fits, scores.T, strict=True):
            margins = np.where(labels == high, column, np.where(labels == low, -column, np.inf))
            np.minimum(least_margin, margins, out=least_margin)
            kept[rows] |= _kept(margins[rows], solution.multipliers)
        wrong = self._present[class_scores(scores, len(self._present)).argmax(axis=1) if fits else 0] != labels
        # A class that is missing from the training rows has no margin, and counts as a plain miss.
        margins = np.where(wrong, -1, 1) * np.abs(np.nan_to_num(least_margin, posinf=1))
        losses = np.maximum(1 - margins, 0)
        return {
            "train_error": float(wrong[:size].mean()),
            "validation_error": float(wrong[size:].mean()),
            "wrong": wrong[size:],
            "margins": margins[size:].astype(np.float32),
            "smooth_error": _smooth_error(margins[size:]),
            "train_hinge": float(losses[:size].mean()),
            "validation_hinge": float(losses[size:].mean()),
            "hinge_moment": float((losses[size:] ** MOMENT).mean()),
            "kept": float(kept.mean()),
            "seconds": seconds,
        }

    def _scores(self, fits: list[tuple[Indices, Solution]]) -> Array:
        """The decision values of every row of the fold, with a column for each pair."""
        fold = self._fold
        if not fits:
            return np.zeros((len(fold.X), 0))
        machines = Machines(fold.kernel, fold.X[: fold.size], fits)
        if len(fits) == 1:
            train = fits[0][1].scores[:, None] + machines.intercepts
            scores = np.vstack([train, machines.scores(fold.X[fold.size :])])
        else:
            scores = machines.scores(fold.X)
        return np.nan_to_num(scores).clip(-_LARGEST_MARGIN, _LARGEST_MARGIN)


def _solve(merged: Merged, C: float) -> Solution:
    solution = solve_in(merged.space, merged.problem.scaled(C), TOLERANCE)
    if not solution.relative_gap <= _USABLE_GAP:
        raise ArithmeticError(f"The relative gap is {solution.relative_gap:.2g}. {solution.status.remedy}")
    return merged.restore(solution)


def _kept(margins: Array, multipliers: Array) -> Array:
    """The rows on or inside the margin. At the optimum a row has a multiplier or a gap to the margin, never both."""
    return multipliers >= (margins - 1) * multipliers.max()


def _smooth_error(margins: Array) -> float:
    """The error with rows near the boundary counted in part, which shows trends with less noise than a count."""
    return float(ndtr(-margins / (_SMOOTHING * np.median(np.abs(margins)) + 1e-12)).mean())
