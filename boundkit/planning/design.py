"""The layout of a study: which candidates, at which sizes, on which rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from boundkit.planning.inputs import Data, Indices, as_list, number_in
from boundkit.planning.preparation import REDUCTIONS
from boundkit.planning.records import Candidate
from boundkit.rounding import format_number
from boundkit.theory.checks import whole_number
from boundkit.theory.dimensions import polynomial_dimension

FOLDS = 5
DEFAULT_C = (0.1, 1.0, 10.0)
MAX_DEGREE = 20
MAX_CANDIDATES = 1000
MAX_ROWS_USED = 250_000

_DEFAULT_TOP_DEGREES = range(3, 8)
_DEFAULT_DIMENSION = 1001
_WIDE, _WIDE_COMPONENTS = 100, 10  # past so many columns, a reduction to so many joins the default search
_SMALLEST_SIZE = 24
# A solve may be as large as either engine allows: rows times coefficients, or rows of a kernel on up to 30 columns.
_FEATURE_ENTRIES, _KERNEL_ROWS = 12_000_000, 8000


@dataclass(frozen=True, eq=False)
class Design:
    """A split is one shuffled, stratified order of the rows: a solve trains on its head and is judged on its tail.

    Split s rotates the order of repeat s // 5 by s fifths, so that at the largest size the splits are ordinary folds.
    """

    data: Data
    candidates: tuple[Candidate, ...]
    degree_reason: str
    reduction: str
    n_varying: int  # columns that are not constant
    seed: int

    @classmethod
    def of(cls, data: Data, max_degree: Any, C: Any, n_components: Any, reduction: str, random_state: Any) -> "Design":
        if reduction not in REDUCTIONS:
            raise ValueError(f"reduction={reduction!r} is unknown; pass one of {REDUCTIONS}.")
        n_varying = int(np.count_nonzero(np.ptp(data.X, axis=0)))
        if not n_varying:
            raise ValueError("Every column of X is constant, so there is nothing to learn from; pass other features.")
        top, reason = _degree_range(max_degree, n_varying)
        grid = {
            number_in("C", value, 1e-9, 1e9, "a number or a grid of numbers between 1e-9 and 1e9")
            for value in as_list("C", DEFAULT_C if C is None else C)
        }
        settings = list(product(range(1, top + 1), sorted(grid), _component_counts(n_components, n_varying)))
        if len(settings) > MAX_CANDIDATES:
            raise ValueError(
                f"max_degree, C and n_components make {len(settings):,} candidates; pass at most {MAX_CANDIDATES:,}."
            )
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        return cls(data, tuple(Candidate(*setting) for setting in settings), reason, reduction, n_varying, seed)

    @property
    def n_rows(self) -> int:
        """The rows that take part in the study."""
        return min(len(self.data.labels), MAX_ROWS_USED)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """Training sizes that double up to four fifths of the rows."""
        top = self.n_rows - math.ceil(self.n_rows / FOLDS)
        halvings = max(2, int(math.log2(top / _SMALLEST_SIZE)))
        return tuple(top >> halving for halving in range(halvings, -1, -1))

    def dimension(self, candidate: Candidate) -> int:
        return polynomial_dimension(candidate.n_components or self.n_varying, candidate.degree)

    def affordable_sizes(self, candidate: Candidate) -> tuple[int, ...]:
        """The sizes at which a solve of this candidate stays within a fixed amount of work and memory."""
        columns = candidate.n_components or self.n_varying
        limit = max(_FEATURE_ENTRIES // self.dimension(candidate), _KERNEL_ROWS * min(1, math.sqrt(30 / columns)))
        return self.sizes[: max(3, sum(size <= limit for size in self.sizes))]

    def n_validation(self, size: int) -> int:
        return min(self.n_rows - size, max(2000, 8 * size), 20_000)

    def rows(self, size: int, split: int) -> tuple[Indices, Indices]:
        """The training rows and the validation rows of one cell."""
        repeat, fold = divmod(split, FOLDS)
        order = np.roll(self._orders[repeat], fold * self.n_rows // FOLDS)
        return order[:size], order[-self.n_validation(size) :]

    @cached_property
    def _orders(self) -> list[Indices]:
        generator = np.random.default_rng(self.seed)
        labels = self.data.labels
        first = _stratified_order(labels, generator)[: self.n_rows]
        return [first, first[_stratified_order(labels[first], generator)]]


def _stratified_order(labels: Indices, generator: np.random.Generator) -> Indices:
    """A shuffle in which every stretch of rows holds the classes in nearly their overall shares."""
    shuffled = generator.permutation(len(labels))
    place = np.empty(len(labels))
    for label in np.unique(labels):
        members = shuffled[labels[shuffled] == label]
        place[members] = (np.arange(len(members)) + generator.random()) / len(members)
    return np.argsort(place)


def _degree_range(max_degree: Any, n_columns: int) -> tuple[int, str]:
    if max_degree is not None:
        top = whole_number("max_degree", max_degree, 1)
        if top > MAX_DEGREE:
            raise ValueError(f"max_degree={top} is more than floating point can solve; pass at most {MAX_DEGREE}.")
        return top, f"Degrees up to {top} were tried, as asked."
    fitting = [top for top in _DEFAULT_TOP_DEGREES if polynomial_dimension(n_columns, top) <= _DEFAULT_DIMENSION]
    top = max(fitting, default=_DEFAULT_TOP_DEGREES[0])
    if top == _DEFAULT_TOP_DEGREES[-1]:
        why = "higher powers are ruled by the few most extreme rows"
    else:
        next_dimension = format_number(polynomial_dimension(n_columns, top + 1), "count")
        why = f"degree {top + 1} in {n_columns:,} columns has {next_dimension} coefficients"
    return top, f"Degrees up to {top} were tried, because {why}. max_degree changes the range."


def _component_counts(n_components: Any, n_columns: int) -> list[int | None]:
    """Rising counts of columns, with None for all of them."""
    if n_components is None:
        return [_WIDE_COMPONENTS, None] if n_columns > _WIDE else [None]
    counts = {
        n_columns if count is None else min(whole_number("n_components", count, 1), n_columns)
        for count in as_list("n_components", n_components)
    }
    return [None if count == n_columns else count for count in sorted(counts)]
