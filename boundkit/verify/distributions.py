"""Sources of labelled rows under which a model's true risk is known, exactly or within a rigorous error bar.

Class labels are -1 and +1, except in `Stripes`. The risk is the chance that `model.predict` is mistaken on a new row.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr

from boundkit.theory.checks import whole_number
from boundkit.theory.tails import clopper_pearson, clopper_pearson_lower
from boundkit.verify.learners import cell_labels
from boundkit.verify.models import affine_form
from boundkit.verify.verdicts import BAR_MISS, Trial

Array = NDArray[np.float64]
Seed = int | np.random.Generator | None

TEST_ROWS = 20_000
MAX_LATTICE = 10**6
_BLOCK_ENTRIES = 2**21
_ROUNDING = 1e-12
_TIE = 1e-8


class Risk(NamedTuple):
    """A true risk with its error bar. Each end is wrong with probability at most 1e-12."""

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> Risk:
        """A risk that is known up to rounding."""
        value = min(1.0, max(0.0, float(value)))
        return cls(value, max(0.0, value - _ROUNDING), min(1.0, value + _ROUNDING))

    def judge(self, bound: float) -> Trial:
        """The trial of an upper bound on this risk. Doubt about the risk goes in the bound's favour."""
        if bound >= 1:
            return Trial(None)
        return Trial(bound - self.value if bound < self.low else max(0.0, bound - self.value))


class Distribution(ABC):
    """Subclass this and write `_draw` for a source of your own; its risk is then measured on fresh rows."""

    n_features: int

    def sample(self, n: int, random_state: Seed = 0) -> tuple[Array, NDArray]:
        """n independent rows, as X and y."""
        return self._draw(whole_number("n", n, 1), np.random.default_rng(random_state))

    def mistakes(self, model: Any, X: Array, y: NDArray) -> int:
        """The number of these rows that the model gets wrong."""
        return int(np.count_nonzero(model.predict(X) != y))

    def usable(self, y: NDArray) -> bool:
        """Whether a learner can be fitted to these labels."""
        return bool(y.min() < y.max())

    def risk(self, model: Any, random_state: Seed = None, rows: int = TEST_ROWS) -> Risk:
        """The model's true risk: exact where possible, and otherwise measured on that many new rows.

        A `random_state` must not be the one that drew the model's training rows.
        """
        if (exact := self.exact_risk(model)) is not None:
            return exact
        rng = np.random.default_rng(random_state)
        errors = sum(self.mistakes(model, *self._draw(len(block), rng)) for block in _blocks(rows, self.n_features))
        low, high = (bound(errors, rows, BAR_MISS) for bound in (clopper_pearson_lower, clopper_pearson))
        return Risk(errors / rows, low, high)

    def exact_risk(self, model: Any) -> Risk | None:
        """The model's risk, if it can be computed."""
        value = self._exact_risk(model)
        return None if value is None else Risk.exact(value)

    @abstractmethod
    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray]: ...

    def _exact_risk(self, model: Any) -> float | None:
        return None


@dataclass(frozen=True)
class GaussianPair(Distribution):
    """x = scale (y separation e_1 + noise), with standard normal noise, times `spread` in the positive class.

    The risk of an affine model is exact.
    """

    n_features: int = 2
    separation: float = 1.0
    positive_share: float = 0.5
    spread: float = 1.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        whole_number("n_features", self.n_features, 1)
        _require("separation", self.separation, 0 <= self.separation < math.inf, "a finite number of at least 0")
        _require("positive_share", self.positive_share, 0 < self.positive_share < 1, "a share between 0 and 1")
        for name, value in (("spread", self.spread), ("scale", self.scale)):
            _require(name, value, 0 < value < math.inf, "a positive finite number")

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray]:
        y = _labels(self.positive_share, n, rng)
        X = self._noise(n, rng)
        X *= self.scale * np.where(y > 0, self.spread, 1.0)[:, None]
        X[:, 0] += self.scale * self.separation * y
        return X, y

    def _exact_risk(self, model: Any) -> float | None:
        if (form := affine_form(model)) is None:
            return None
        weights, intercept = self.scale * form[0], form[1]
        norm, shift = float(np.linalg.norm(weights)), self.separation * weights[0]
        if norm == 0:
            return 1 - self.positive_share if intercept > 0 else self.positive_share
        missed = self._cdf(-(shift + intercept) / (norm * self.spread))
        return self.positive_share * missed + (1 - self.positive_share) * self._cdf((intercept - shift) / norm)

    def _noise(self, n: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((n, self.n_features))

    def _cdf(self, z: float) -> float:
        return float(ndtr(z))


@dataclass(frozen=True)
class HeavyTails(GaussianPair):
    """The same pair with multivariate Student noise, whose moments of order `tail_index` and above are infinite."""

    tail_index: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        _require("tail_index", self.tail_index, 0.5 <= self.tail_index < math.inf, "a finite number of at least 0.5")

    def _noise(self, n: int, rng: np.random.Generator) -> Array:
        return super()._noise(n, rng) / np.sqrt(rng.chisquare(self.tail_index, (n, 1)) / self.tail_index)

    def _cdf(self, z: float) -> float:
        return float(stdtr(self.tail_index, z))


@dataclass(frozen=True)
class CoinFlips(Distribution):
    """Gaussian features and labels from a fair coin. Every classifier has risk exactly 1/2."""

    n_features: int = 2

    def __post_init__(self) -> None:
        whole_number("n_features", self.n_features, 1)

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray]:
        return rng.standard_normal((n, self.n_features)), _labels(0.5, n, rng)

    def _exact_risk(self, model: Any) -> float:
        return 0.5


@dataclass(frozen=True)
class LabelNoise(Distribution):
    """Another distribution of two classes, with each label flipped independently with probability `rate`."""

    clean: Distribution
    rate: float = 0.1

    def __post_init__(self) -> None:
        _require("rate", self.rate, 0 <= self.rate <= 0.5, "a probability of at most 0.5")
        _require("clean", self.clean, not isinstance(self.clean, NoisyLine | Stripes), "labels of -1 and +1")
        object.__setattr__(self, "n_features", self.clean.n_features)

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray]:
        X, y = self.clean._draw(n, rng)
        return X, y * _labels(1 - self.rate, n, rng)

    def _exact_risk(self, model: Any) -> float | None:
        risk = self.clean._exact_risk(model)
        return None if risk is None else self.rate + (1 - 2 * self.rate) * risk


@dataclass(frozen=True)
class Cells(Distribution):
    """x is a one-hot vector. Cells are labelled +1, -1, +1 and so on, and a label flips with probability `noise`.

    A share `rare` of the rows is spread evenly over all cells, and the rest over the first two. Every risk is exact.
    """

    n_features: int = 10
    noise: float = 0.5
    rare: float = 1.0

    def __post_init__(self) -> None:
        whole_number("n_features", self.n_features, 1)
        _require("noise", self.noise, 0 <= self.noise <= 0.5, "a probability of at most 0.5")
        _require("rare", self.rare, 0 <= self.rare <= 1, "a share from 0 to 1")

    def counts(self, n: int, rng: np.random.Generator) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """A sample of n rows as the number of positive and of negative rows in each cell."""
        rows = rng.multinomial(n, self._mass())
        positives = rng.binomial(rows, self._positive_chance())
        return positives, rows - positives

    def one_hot(self, cells: NDArray[np.integer]) -> Array:
        """The feature rows of the given cells."""
        X = np.zeros((len(cells), self.n_features))
        X[np.arange(len(cells)), cells] = 1
        return X

    def _mass(self) -> Array:
        mass = np.full(self.n_features, self.rare / self.n_features)
        mass[:2] += (1 - self.rare) / len(mass[:2])
        return mass

    def _positive_chance(self) -> Array:
        return np.where(cell_labels(self.n_features) > 0, 1 - self.noise, self.noise)

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray]:
        cells = rng.choice(self.n_features, n, p=self._mass())
        return self.one_hot(cells), _labels(self._positive_chance()[cells], n, rng)

    def _exact_risk(self, model: Any) -> float:
        says_positive, unsure = np.zeros(self.n_features, bool), np.arange(self.n_features)
        if (form := affine_form(model)) is not None:
            scores = form[0] + form[1]
            # A whole cell can lie on the boundary, where each library breaks the tie, and rounds, in its own way.
            says_positive, unsure = scores > 0, np.flatnonzero(np.abs(scores) <= _TIE)
        for block in _blocks(len(unsure), self.n_features) if len(unsure) else ():
            says_positive[unsure[block]] = model.predict(self.one_hot(unsure[block])) > 0
        return float(np.sum(self._mass() * _mistake_chance(says_positive, self._positive_chance())))


@dataclass(frozen=True)
class _Lattice(Distribution):
    """x is uniform on a grid of `levels` values a feature in [-1, 1], so a sum over the grid gives any risk."""

    n_features: int = 2
    levels: int = 24

    def __post_init__(self) -> None:
        size = whole_number("n_features", self.n_features, 1) * math.log10(whole_number("levels", self.levels, 2))
        wanted = f"fewer levels or features, for a grid of at most {MAX_LATTICE:,} points"
        _require("levels", self.levels, size <= math.log10(MAX_LATTICE), wanted)

    @cached_property
    def points(self) -> Array:
        """Every point of the grid."""
        axes = np.meshgrid(*[np.linspace(-1, 1, self.levels)] * self.n_features)
        return np.column_stack([axis.ravel() for axis in axes])

    def _features(self, n: int, rng: np.random.Generator) -> Array:
        return self.points[rng.integers(len(self.points), size=n)]


@dataclass(frozen=True)
class PolynomialBoundary(_Lattice):
    """On a grid, the label is the sign of T(x_1) + the sum of the other features, flipped with probability `noise`.

    T is the Chebyshev polynomial of the given degree. Every risk is exact.
    """

    degree: int = 2
    noise: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("degree", self.degree, 1)
        _require("noise", self.noise, 0 <= self.noise <= 0.5, "a probability of at most 0.5")

    def positive_chance(self, X: Array) -> Array:
        """P(y = +1) at each row."""
        boundary = np.cos(self.degree * np.arccos(X[:, 0])) + X[:, 1:].sum(axis=1)
        return np.where(boundary > _ROUNDING, 1 - self.noise, self.noise)

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray]:
        X = self._features(n, rng)
        return X, _labels(self.positive_chance(X), n, rng)

    def _exact_risk(self, model: Any) -> float:
        return float(_mistake_chance(model.predict(self.points) > 0, self.positive_chance(self.points)).mean())


@dataclass(frozen=True)
class Stripes(_Lattice):
    """On a grid, classes 0, 1, 2 and so on lie in stripes across the first feature. Every risk is exact.

    With probability `noise` a label is drawn anew from all the classes.
    """

    n_classes: int = 3
    noise: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("n_classes", self.n_classes, 2)
        _require("noise", self.noise, 0 <= self.noise <= 1, "a probability")

    def _stripe(self, X: Array) -> NDArray[np.intp]:
        return np.digitize(X[:, 0], np.linspace(-1, 1, self.n_classes + 1)[1:-1])

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray]:
        X = self._features(n, rng)
        return X, np.where(rng.random(n) < self.noise, rng.integers(self.n_classes, size=n), self._stripe(X))

    def _exact_risk(self, model: Any) -> float:
        said = model.predict(self.points)
        by_chance = np.isin(said, np.arange(self.n_classes)) / self.n_classes
        return float(1 - np.mean((1 - self.noise) * (said == self._stripe(self.points)) + self.noise * by_chance))


@dataclass(frozen=True)
class NoisyLine(_Lattice):
    """Regression on a grid: y is the sum of the features plus noise that is uniform on [-noise, noise].

    A prediction is mistaken if it misses y by more than `threshold`. Every risk is exact.
    """

    noise: float = 0.5
    threshold: float = 0.4

    def __post_init__(self) -> None:
        super().__post_init__()
        _require("noise", self.noise, 0 < self.noise < math.inf, "a positive finite number")
        _require("threshold", self.threshold, 0 <= self.threshold < math.inf, "a finite number of at least 0")

    def mistakes(self, model: Any, X: Array, y: NDArray) -> int:
        return int(np.count_nonzero(np.abs(y - model.predict(X)) > self.threshold))

    def usable(self, y: NDArray) -> bool:
        return True

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Array, NDArray]:
        X = self._features(n, rng)
        return X, X.sum(axis=1) + rng.uniform(-self.noise, self.noise, n)

    def _exact_risk(self, model: Any) -> float:
        bias = model.predict(self.points) - self.points.sum(axis=1)
        low, high = np.clip([bias - self.threshold, bias + self.threshold], -self.noise, self.noise)
        return float(1 - (high - low).mean() / (2 * self.noise))


def _labels(positive_chance: float | Array, n: int, rng: np.random.Generator) -> NDArray[np.int_]:
    return np.where(rng.random(n) < positive_chance, 1, -1)


def _mistake_chance(says_positive: NDArray[np.bool_], positive_chance: Array) -> Array:
    return np.where(says_positive, 1 - positive_chance, positive_chance)


def _blocks(rows: int, n_features: int) -> list[NDArray[np.intp]]:
    return np.array_split(np.arange(rows), min(rows, math.ceil(rows * n_features / _BLOCK_ENTRIES)))


def _require(name: str, value: Any, holds: bool, wanted: str) -> None:
    if not holds:
        raise ValueError(f"{name}={value} is out of range; pass {wanted}.")
