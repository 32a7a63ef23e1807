"""Hypothesis strategies for your own tests: distributions, awkward samples, losses, fitted models and runs.

Rows come from a drawn seed, so an example is cheap, and shrinks towards few rows, few features and no quirks.
Tests that fit models should set `deadline=None`.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

import boundkit as bk
from boundkit.theory.checks import whole_number
from boundkit.theory.losses import PolynomialLoss
from boundkit.verify import distributions as sources
from boundkit.verify.learners import BestStump, LeastSquares
from boundkit.verify.runs import Run, Scenario
from boundkit.verify.samples import QUIRKS, Sample, awkward_sample

_SEEDS = st.integers(0, 2**32 - 1)
_NOISES = st.sampled_from([0.0, 0.05, 0.25, 0.5])


class Fitted(NamedTuple):
    """A model and the rows that it was fitted to; unpacks as model, X, y."""

    model: Any
    X: NDArray[np.float64]
    y: NDArray[np.float64]


def gaussian_pairs(max_features: int = 10) -> st.SearchStrategy[sources.GaussianPair]:
    """Two Gaussian classes, of any overlap, balance and spread."""
    return st.builds(sources.GaussianPair, **_pair_settings(max_features))


def heavy_tails(max_features: int = 10) -> st.SearchStrategy[sources.HeavyTails]:
    """Two classes with Student noise, down to Cauchy tails."""
    return st.builds(sources.HeavyTails, tail_index=st.sampled_from([5.0, 2.0, 1.0]), **_pair_settings(max_features))


def coin_flips(max_features: int = 10) -> st.SearchStrategy[sources.CoinFlips]:
    """Labels that have nothing to do with the features."""
    return st.builds(sources.CoinFlips, st.integers(1, max_features))


def label_noise(max_features: int = 10) -> st.SearchStrategy[sources.LabelNoise]:
    """Gaussian pairs with flipped labels."""
    return st.builds(sources.LabelNoise, gaussian_pairs(max_features), _NOISES)


def cells(max_features: int = 10) -> st.SearchStrategy[sources.Cells]:
    """One-hot cells, so that rows repeat."""
    return st.builds(sources.Cells, st.integers(2, max(2, max_features)), _NOISES, st.sampled_from([1.0, 0.1]))


def polynomial_boundaries(max_features: int = 3) -> st.SearchStrategy[sources.PolynomialBoundary]:
    """Classes on a grid, divided by a polynomial."""
    return st.builds(sources.PolynomialBoundary, degree=st.integers(1, 4), noise=_NOISES, **_grid(max_features))


def noisy_lines(max_features: int = 3) -> st.SearchStrategy[sources.NoisyLine]:
    """Regression with bounded features and noise."""
    return st.builds(sources.NoisyLine, noise=st.floats(0.05, 2), threshold=st.floats(0, 2), **_grid(max_features))


def distributions(max_features: int = 10) -> st.SearchStrategy[sources.Distribution]:
    """Any of the distributions of two classes."""
    kinds = (gaussian_pairs, coin_flips, label_noise, cells, polynomial_boundaries, heavy_tails)
    return st.one_of([kind(max_features) for kind in kinds])


def samples(
    min_rows: int = 4, max_rows: int = 60, max_features: int = 5, quirks: Collection[str] | None = None
) -> st.SearchStrategy[Sample]:
    """(X, y) with two classes, -1 and +1. `quirks` fixes the quirks; by default any of `samples.QUIRKS` may occur."""
    return _samples(min_rows, max_rows, max_features, quirks, regression=False)


def regression_samples(
    min_rows: int = 4, max_rows: int = 60, max_features: int = 5, quirks: Collection[str] | None = None
) -> st.SearchStrategy[Sample]:
    """(X, y) with real targets, and the same quirks."""
    return _samples(min_rows, max_rows, max_features, quirks, regression=True)


def losses(max_size: int = 50) -> st.SearchStrategy[NDArray[np.float64]]:
    """Non-empty arrays of finite losses, often with ties."""
    values = st.integers(-3, 3).map(float) | st.floats(-1e6, 1e6)
    return st.lists(values, min_size=1, max_size=max_size).map(np.array)


def levels() -> st.SearchStrategy[float]:
    """Levels beta from 0.01 to 0.99, whose product with a sample size is often a whole number."""
    return st.integers(1, 99).map(lambda percent: percent / 100)


def polynomial_losses(max_degree: int = 4) -> st.SearchStrategy[PolynomialLoss]:
    """Convex, non-negative losses: positive mixtures of even powers of 1 - y g."""
    powers = st.integers(1, whole_number("max_degree", max_degree, 2) // 2)
    return st.dictionaries(powers, st.integers(1, 3), min_size=1).map(
        lambda weights: PolynomialLoss.of(" + ".join(f"{c}*(1 - y*g)**{2 * k}" for k, c in weights.items()))
    )


@st.composite
def fitted_models(draw: st.DrawFn, max_rows: int = 60, max_features: int = 5) -> Fitted:
    """(model, X, y): a HingeSVC or a BetaSVC, linear, polynomial or RBF, fitted to an awkward sample."""
    X, y = draw(samples(4, max_rows, max_features).filter(lambda sample: np.ptp(sample.X, axis=0).any()))
    kernel: dict[str, Any] = {"kernel": draw(st.sampled_from(["linear", "poly", "rbf"])), "degree": 2, "gamma": 0.5}
    if draw(st.booleans()):
        least = 1 - 2 * min(np.mean(y > 0), np.mean(y < 0))
        beta = math.ceil(1000 * (least + draw(levels()) * (1 - least) * 0.95)) / 1000
        return Fitted(bk.BetaSVC(beta=beta, **kernel).fit(X, y), X, y)
    return Fitted(bk.HingeSVC(C=draw(st.sampled_from([1.0, 0.01, 100.0])), **kernel).fit(X, y), X, y)


def runs(max_rows: int = 100, max_features: int = 10, delta: float = 0.05) -> st.SearchStrategy[Run]:
    """What a claim sees: a linear model fitted to a drawn sample, with its true risk in `run.risk`."""
    learners = st.sampled_from([LeastSquares(), BestStump(), bk.HingeSVC(kernel="linear")])
    scenarios = st.builds(Scenario, distributions(max_features), learners, st.integers(4, max_rows))
    drawn: st.SearchStrategy[Any] = st.builds(Scenario.run, scenarios, _SEEDS, st.just(delta))
    return drawn.filter(lambda run: run is not None)


def _pair_settings(max_features: int) -> dict[str, st.SearchStrategy]:
    return {
        "n_features": st.integers(1, max_features),
        "separation": st.floats(0, 4),
        "positive_share": st.sampled_from([0.5, 0.2, 0.9]),
        "spread": st.sampled_from([1.0, 0.3, 3.0]),
    }


def _grid(max_features: int) -> dict[str, st.SearchStrategy]:
    return {"n_features": st.integers(1, min(3, max_features)), "levels": st.integers(4, 16)}


def _samples(
    min_rows: int, max_rows: int, max_features: int, quirks: Collection[str] | None, regression: bool
) -> st.SearchStrategy[Sample]:
    return st.builds(
        awkward_sample,
        _SEEDS.map(np.random.default_rng),
        st.integers(whole_number("min_rows", min_rows, 4), max_rows),
        st.integers(2 if "rank deficiency" in (quirks or ()) else 1, max_features),
        st.sampled_from([1.0, 0.0, 0.3, 4.0]),
        st.sets(st.sampled_from(QUIRKS)) if quirks is None else st.just(quirks),
        st.just(regression),
    )
