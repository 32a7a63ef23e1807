"""Samples with the quirks that break solvers and counting arguments. The strategies and the suite share them."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

QUIRKS = ("ties", "duplicates", "imbalance", "rank deficiency")


class Sample(NamedTuple):
    """Rows and labels; unpacks as X, y."""

    X: NDArray[np.float64]
    y: NDArray[np.float64]


def random_quirks(rng: np.random.Generator) -> list[str]:
    """Each quirk with probability 0.3."""
    return [quirk for quirk in QUIRKS if rng.random() < 0.3]


def awkward_sample(
    rng: np.random.Generator,
    n: int,
    n_features: int,
    signal: float = 1.0,
    quirks: Collection[str] = (),
    regression: bool = False,
) -> Sample:
    """n >= 4 rows. Classes are -1 and +1, at least two rows each; regression targets are linear with noise.

    "ties" rounds to a coarse grid, "duplicates" repeats rows, "imbalance" makes positives rare (or the noise
    skewed), and "rank deficiency" makes the last column a copy of the first.
    """
    if unknown := set(quirks) - set(QUIRKS):
        raise ValueError(f"quirks={sorted(unknown)} are unknown; choose from {QUIRKS}.")
    X = rng.standard_normal((n, n_features))
    if regression:
        noise = rng.exponential(size=n) if "imbalance" in quirks else rng.standard_normal(n)
        y = signal * X[:, 0] + 0.5 * noise
    else:
        y = np.where(rng.random(n) < (0.12 if "imbalance" in quirks else 0.5), 1.0, -1.0)
        y[:4] = 1, -1, 1, -1
        X[:, 0] += signal * y
    if "ties" in quirks:
        X, y = np.round(2 * X) / 2, np.round(2 * y) / 2
    if "rank deficiency" in quirks:
        X[:, -1] = X[:, 0]
    rows = np.arange(n) % (max(4, n // 3) if "duplicates" in quirks else n)
    rows = rng.permutation(rows)
    return Sample(X[rows], y[rows])
