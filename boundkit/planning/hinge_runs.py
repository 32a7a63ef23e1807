"""The C-SVM solves of a job, and the errors, losses and counts measured on them."""

import time
from functools import cached_property
from itertools import combinations
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from boundkit.planning.inputs import Array, Indices
from boundkit.planning.jobs import Fold, Measures
from boundkit_solvers import Solution, classification
from boundkit_solvers.dispatch import solve_in
from boundkit_solvers.duplicates import Merged
from boundkit_solvers.features import Features

TOLERANCE = 2e-3  # of the relative duality gap; error rates settle long before the last digits of the objective
MOMENT = 3  # the p of Theorem 4.1
_USABLE_GAP = 0.05
_LARGEST_MARGIN = 1e50
_SMOOTHING = 0.25  # of the median margin


class HingeRuns:
    """Solves one fold for any C, one class against another. The merged rows and their features serve every C."""

    parameter: ClassVar[str] = "C"

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        labels = fold.labels[: fold.size]
        self._present = np.unique(labels)
        self._pairs = []
        for low, high in combinations(self._present, 2):
            rows = np.flatnonzero((labels == low) | (labels == high))
            problem = classification(np.where(labels[rows] == high, 1.0, -1.0), 1.0)
            self._pairs.append((low, high, rows, Merged(problem, fold.X[rows], fold.kernel)))

    def __call__(self, C: float) -> Measures:
        labels, size = self._fold.labels, self._fold.size
        votes = np.zeros((labels.max() + 1, len(labels)), np.int16)
        votes[self._present] = 1
        least_margin = np.full(len(labels), _LARGEST_MARGIN)
        kept, seconds = np.zeros(size, bool), 0.0
        for low, high, rows, merged in self._pairs:
            start = time.perf_counter()
            solution = solve_in(merged.space, merged.problem.scaled(C), TOLERANCE)
            seconds += time.perf_counter() - start
            if not solution.relative_gap <= _USABLE_GAP:
                raise ArithmeticError(f"The relative gap is {solution.relative_gap:.2g}. {solution.status.remedy}")
            scores = self._scores(rows, merged, solution)
            votes[high] += scores > 0
            votes[low] += scores <= 0
            margins = np.where(labels == high, scores, np.where(labels == low, -scores, np.inf))
            np.minimum(least_margin, margins, out=least_margin)
            kept[rows] |= _kept(margins[rows], merged.restore(solution).multipliers)
        wrong = votes.argmax(axis=0) != labels
        margins = np.where(wrong, -1, 1) * np.minimum(np.abs(least_margin), _LARGEST_MARGIN)
        losses = np.maximum(1 - margins, 0)
        return {
            "train_error": wrong[:size].mean(),
            "wrong": wrong[size:],
            "smooth_error": _smooth_error(margins[size:]),
            "train_hinge": losses[:size].mean(),
            "validation_hinge": losses[size:].mean(),
            "hinge_moment": (losses[size:] ** MOMENT).mean(),
            "kept": kept.mean(),
            "seconds": seconds,
        }

    def _scores(self, rows: Indices, merged: Merged, solution: Solution) -> Array:
        """The decision values of every row of the fold."""
        fold, space = self._fold, merged.space
        if space.is_explicit:
            weights = space.explicit.combine(solution.coefficients) if solution.weights is None else solution.weights
            scores = self._features.scores(weights)
        else:
            scores, others = np.empty(len(fold.X)), np.ones(len(fold.X), bool)
            others[rows] = False
            support = solution.coefficients != 0
            scores[rows] = merged.restore(solution).scores
            scores[others] = fold.kernel.apply(fold.X[others], space.X[support], solution.coefficients[support])
        return np.nan_to_num(scores + solution.offsets[0])

    @cached_property
    def _features(self) -> Features:
        return self._fold.kernel.explicit(self._fold.X)


def _kept(margins: Array, multipliers: Array) -> Array:
    """The rows on or inside the margin. At the optimum a row has a multiplier or a gap to the margin, never both."""
    return multipliers >= (margins - 1) * multipliers.max()


def _smooth_error(margins: Array) -> float:
    """The error with rows near the boundary counted in part, which shows trends with less noise than a count."""
    return float(ndtr(-margins / (_SMOOTHING * np.median(np.abs(margins)) + 1e-12)).mean())
