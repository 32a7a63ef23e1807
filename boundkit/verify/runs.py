"""One draw and one fit: what a claim sees, and how its answer is judged."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from boundkit.theory.checks import log_of_delta, whole_number
from boundkit.verify.distributions import Array, Cells, Distribution, Risk
from boundkit.verify.learners import CellVote
from boundkit.verify.models import coefficient_count

# A run that was drawn as counts spells out its rows only up to this many numbers.
MAX_ENTRIES = 4 * 10**6


class RowsTooLarge(ValueError):
    """A claim read the rows of a run that exists only as counts."""


@dataclass
class Usage:
    """What a claim has asked of a run, which the search counts as work."""

    training_rows: bool = False
    fresh_entries: int = 0


@dataclass(frozen=True, eq=False)
class Run:
    """A model fitted to n rows. A claim maps this to an upper bound on the model's risk."""

    scenario: Scenario
    seed: int
    delta: float
    model: Any
    train_errors: int
    exact_risk: Risk | None
    _rows: Callable[[], tuple[Array, NDArray]] = field(repr=False)
    usage: Usage = field(default_factory=Usage, repr=False)

    @property
    def n(self) -> int:
        """The number of training rows."""
        return self.scenario.n

    @property
    def dim(self) -> int:
        """The number of the model's coefficients, intercept included."""
        return coefficient_count(self.model, self.scenario.distribution.n_features)

    @property
    def X(self) -> Array:
        """The training rows, dense and in the order drawn."""
        return self._sample[0]

    @property
    def y(self) -> NDArray:
        """The training labels. Classes are -1 and +1, and both are present."""
        return self._sample[1]

    def fresh(self, m: int) -> tuple[Array, NDArray]:
        """m new rows that the model never saw, for claims about a test set."""
        if self.scenario.counted:
            _require_room(m, self.scenario.distribution)
        X, y = self.scenario.distribution.sample(m, self._unseen)
        self.usage.fresh_entries += X.size
        return X, y

    @cached_property
    def risk(self) -> Risk:
        """The model's true risk, with its error bar."""
        return self.exact_risk or self.scenario.distribution.risk(self.model, np.random.default_rng([self.seed, 3]))

    @cached_property
    def _sample(self) -> tuple[Array, NDArray]:
        self.usage.training_rows = True
        return self._rows()

    @cached_property
    def _unseen(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, 2])


Claim = Callable[[Run], Any]


@dataclass(frozen=True)
class Scenario:
    """A distribution, a learner and a sample size. The learner is an estimator, or a function (X, y) -> model."""

    distribution: Distribution
    learner: Any
    n: int

    def __post_init__(self) -> None:
        if not isinstance(self.distribution, Distribution):
            raise TypeError(f"distribution={self.distribution!r} is not a Distribution; pass one such as CoinFlips(5).")
        if isinstance(self.learner, type) or not (hasattr(self.learner, "fit") or callable(self.learner)):
            raise TypeError(f"learner={self.learner!r} cannot be fitted; pass an estimator or a function of X and y.")
        object.__setattr__(self, "n", whole_number("n", self.n, 2))

    @property
    def counted(self) -> bool:
        """Whether runs are drawn as counts, at a cost that does not grow with n."""
        return isinstance(self.distribution, Cells) and type(self.learner) is CellVote

    def run(self, seed: int = 0, delta: float = 0.05) -> Run | None:
        """Draw and fit. A seed always gives the same run; None if the draw holds a single class."""
        rng = np.random.default_rng(seed)
        fitted = self._from_counts(rng, seed) if self.counted else self._from_rows(rng)
        if fitted is None:
            return None
        model, errors, rows = fitted
        return Run(self, seed, delta, model, errors, self.distribution.exact_risk(model), rows)

    def _from_rows(self, rng: np.random.Generator) -> tuple[Any, int, Callable] | None:
        X, y = self.distribution.sample(self.n, rng)
        if not self.distribution.usable(y):
            return None
        model = _seeded(self.learner, rng).fit(X, y) if hasattr(self.learner, "fit") else self.learner(X, y)
        return model, self.distribution.mistakes(model, X, y), lambda: (X, y)

    def _from_counts(self, rng: np.random.Generator, seed: int) -> tuple[Any, int, Callable] | None:
        cells = self.distribution
        assert isinstance(cells, Cells)
        positives, negatives = cells.counts(self.n, rng)
        if not (positives.any() and negatives.any()):
            return None
        model = CellVote(self.learner.contrary).fit_votes(positives - negatives)

        def rows() -> tuple[Array, NDArray]:
            _require_room(self.n, cells)
            kinds = np.repeat(np.arange(2 * cells.n_features), np.concatenate([positives, negatives]))
            negative, cell = np.divmod(np.random.default_rng([seed, 1]).permutation(kinds), cells.n_features)
            return cells.one_hot(cell), 1 - 2 * negative

        return model, int(np.where(model.coef_[0] > 0, negatives, positives).sum()), rows


def claimed_bound(claim: Claim, run: Run) -> float:
    """What the claim says of the run. An error in the claim carries a note on how to repeat the run."""
    try:
        return _as_bound(claim(run))
    except Exception as error:
        error.add_note(f"The claim was given run = {replay_code(run.scenario, run.seed, run.delta)}")
        raise


def replay_code(scenario: Scenario, seed: int, delta: float) -> str:
    """Python source that repeats a run."""
    return " ".join(f"{scenario!r}.run(seed={seed}, delta={delta!r})".split())


def check_arguments(claim: Claim, delta: float) -> None:
    """Refuse a claim that cannot be called and a delta that is not a probability."""
    if not callable(claim):
        raise TypeError(f"claim={claim!r} is not a function; pass one that maps a run to a bound on its risk.")
    log_of_delta(delta)


def new_seed(rng: np.random.Generator) -> int:
    """A seed that has, for all practical purposes, never been used."""
    return int(rng.integers(2**63))


def _as_bound(value: Any) -> float:
    if np.iscomplexobj(value):
        raise ValueError(f"The claim returned {value}, a complex number; return 1 where the bound does not apply.")
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__float__") or np.size(value) != 1:
        raise TypeError(f"The claim returned {value!r}, not a number; return an upper bound on the model's risk.")
    bound = float(np.ravel(value)[0])
    if math.isnan(bound):
        raise ValueError("The claim returned NaN; return 1 where the bound does not apply.")
    return bound


def _seeded(learner: Any, rng: np.random.Generator) -> Any:
    model = clone(learner)
    unset = [name for name, value in model.get_params().items() if name.endswith("random_state") and value is None]
    return model.set_params(**{name: int(rng.integers(2**31)) for name in unset})


def _require_room(rows: int, distribution: Distribution) -> None:
    if rows * distribution.n_features > MAX_ENTRIES:
        raise RowsTooLarge(
            f"n={rows} rows of {distribution.n_features} cells are too many to spell out; "
            f"keep their product to {MAX_ENTRIES:,}, or do not read the rows."
        )
