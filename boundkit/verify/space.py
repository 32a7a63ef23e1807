"""Where the search for a counterexample looks, and what a visit costs.

Work is counted, never timed, in units in which the cheapest run, with a call of the claim, costs 1,000.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import boundkit as bk
from boundkit.verify.distributions import (
    Cells,
    CoinFlips,
    Distribution,
    GaussianPair,
    HeavyTails,
    LabelNoise,
    PolynomialBoundary,
)
from boundkit.verify.learners import BestStump, CellVote, LeastSquares
from boundkit.verify.runs import Scenario


@dataclass(frozen=True, eq=False)
class Family:
    """Scenarios `build(n, size, *choices)`, with one choice from each list of `options`, simplest first."""

    build: Callable[..., tuple[Distribution, Any]]
    options: Sequence[Sequence[Any]]
    work: Callable[[int, int], float]
    max_n: int
    max_size: int
    share: float = 1.0


@dataclass(frozen=True)
class Point:
    """One scenario of a family. `size` is its number of features."""

    family: Family
    n: int
    size: int
    choices: tuple[int, ...]

    @property
    def work(self) -> float:
        return self.family.work(self.n, self.size)

    def scenario(self) -> Scenario:
        chosen = [options[i] for options, i in zip(self.family.options, self.choices, strict=True)]
        return Scenario(*self.family.build(self.n, self.size, *chosen), self.n)

    def scaled(self, n_factor: float, size_factor: float) -> Point:
        n = min(self.family.max_n, max(2, round(self.n * n_factor)))
        return replace(self, n=n, size=min(self.family.max_size, max(1, round(self.size * size_factor))))

    def neighbour(self, rng: np.random.Generator) -> Point:
        """A nearby point: sizes move together or apart, by steps both fine and coarse."""
        together, apart = rng.normal(size=2) * rng.choice([0.05, 0.3, 1.0], size=2)
        other = _random_choices(self.family, rng)
        choices = tuple(new if rng.random() < 0.2 else old for old, new in zip(self.choices, other, strict=True))
        return replace(self, choices=choices).scaled(math.exp(together + apart), math.exp(together))

    def simpler(self) -> Iterator[Point]:
        """Smaller or plainer points, boldest first."""
        for factor in (1 / 16, 1 / 2, 3 / 4):
            yield from (self.scaled(*pair) for pair in ((factor, factor), (factor, 1), (1, factor)))
        for position in range(len(self.choices)):
            yield replace(self, choices=(*self.choices[:position], 0, *self.choices[position + 1 :]))


def random_point(family: Family, rng: np.random.Generator) -> Point:
    """Sizes that are uniform on a log scale. Half the time n is near the size, where overfitting sets in."""
    size = math.exp(rng.uniform(0, math.log(family.max_size + 1))) - 0.5
    if rng.random() < 0.5:
        n = size * math.exp(rng.uniform(math.log(1 / 20), math.log(8)))
    else:
        n = math.exp(rng.uniform(math.log(1.5), math.log(family.max_n)))
    return Point(family, 1, 1, _random_choices(family, rng)).scaled(n, size)


def families(learners: Sequence[Any] | None) -> list[Family]:
    """The built-in families, or each of the caller's learners on every kind of distribution."""
    if learners is not None:
        return [family for learner in learners for family in _families_of(learner)]
    cheap, costs = (LeastSquares(), BestStump()), (1.0, 1000.0, 0.01)
    return [
        Family(_noisy_cells, [(0.5, 0.0, 0.25, 0.05, 0.002), (False,) * 5 + (True,)], _count_work, 10**9, 10**6, 4),
        Family(_rare_cells, [(1.0, 0.2, 5.0), (0.0, 0.5)], _count_work, 10**9, 30_000, 1.5),
        Family(_with(_clouds), [cheap, *_CLOUDS], _algebra_work, 100_000, 5000, 2),
        Family(_with(_clouds, _linear_svm), [costs, *_CLOUDS], _solver_work, 3000, 1000, 2),
        Family(_with(_cells, _linear_svm), [costs, *_CELLS], _solver_work, 300, 300, 0.5),
        Family(_with(_boundary, _polynomial_svm), [_POLYNOMIALS, *_BOUNDARIES], _kernel_work, 300, 3, 1),
    ]


_CLOUDS = [("coin flips", "gaussian", "label noise", "imbalanced", "heavy tails"), (1.0, 3.0, 0.0), (1.0, 100.0, 0.01)]
_CELLS = [(0.5, 0.0, 0.1)]
_BOUNDARIES = [(0.5, 0.0, 0.1)]
_POLYNOMIALS = [(degree, C) for degree in (2, 3, 5) for C in (1.0, 1000.0)]


def prediction_work(n: int, size: int) -> float:
    """The cost of drawing and predicting one row, for a model that may keep all n of its training rows."""
    return 0.05 * (size + n) + n * size / 1000


def _families_of(learner: Any) -> list[Family]:
    return [
        Family(_with(_clouds), [(learner,), *_CLOUDS], _foreign_work, 3000, 3000, 4),
        Family(_with(_cells), [(learner,), *_CELLS], _foreign_work, 1000, 1000),
        Family(_with(_boundary), [(learner,), *_BOUNDARIES], _foreign_work, 1000, 3),
    ]


def _with(source: Callable[..., Distribution], learner: Callable[[Any], Any] = lambda same: same) -> Callable:
    return partial(_pair, source, learner)


def _pair(source: Callable, learner: Callable, n: int, size: int, setting: Any, *choices: Any) -> tuple:
    return source(size, *choices), learner(setting)


def _noisy_cells(n: int, size: int, noise: float, contrary: bool) -> tuple[Distribution, Any]:
    # A single cell without noise has one class only.
    return Cells(size if noise else max(2, size), noise), CellVote(contrary)


def _rare_cells(n: int, size: int, rows_per_cell: float, noise: float) -> tuple[Distribution, Any]:
    """Rare cells that stay unseen however large n is: the hard case for bounds that fall like 1/n."""
    size = max(2, size)
    rare = float(f"{min(1.0, rows_per_cell * size / n):.2g}")
    return Cells(size, noise * rare, rare), CellVote()


def _clouds(size: int, kind: str, separation: float, scale: float) -> Distribution:
    if kind == "coin flips":
        return CoinFlips(size)
    if kind == "heavy tails":
        return HeavyTails(size, separation, scale=scale)
    pair = GaussianPair(size, separation, 0.15 if kind == "imbalanced" else 0.5, scale=scale)
    return LabelNoise(pair, 0.15) if kind == "label noise" else pair


def _cells(size: int, noise: float) -> Distribution:
    return Cells(max(2, size), noise)


def _boundary(size: int, noise: float) -> Distribution:
    return PolynomialBoundary(size, levels=(200, 24, 8)[size - 1], degree=3, noise=noise)


def _linear_svm(C: float) -> Any:
    return bk.HingeSVC(C=C, kernel="linear")


def _polynomial_svm(setting: tuple[int, float]) -> Any:
    return bk.HingeSVC(C=setting[1], kernel="poly", degree=setting[0], gamma=1.0)


def _count_work(n: int, size: int) -> float:
    return 1000 + 0.15 * size


def _algebra_work(n: int, size: int) -> float:
    return 1000 + n * size * (0.06 + min(n, size) / 20_000)


def _solver_work(n: int, size: int) -> float:
    return 6000 + 5 * n + n * size * (0.1 + min(n, size) / 1000)


def _foreign_work(n: int, size: int) -> float:
    """The caller's learner may be a kernel method."""
    return _algebra_work(n, size) + 4000 + 3 * n * prediction_work(n, size)


def _kernel_work(n: int, size: int) -> float:
    return 8000 + 40 * n


def _random_choices(family: Family, rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(int(rng.integers(len(options))) for options in family.options)
