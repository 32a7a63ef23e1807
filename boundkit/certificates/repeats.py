"""Rows that occur twice: held-out rows that were copied from the training rows, and oversampling."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from boundkit.certificates.arrays import column_moments, dense, is_complete, numeric, spread_rows
from boundkit.theory.tails import clopper_pearson

Fingerprints = NDArray[np.uint64]

_BLOCK_CELLS = 2**20
NOISE_ALLOWED = 2.0  # standard errors by which honest rows may match the training rows more often than expected
MIN_PATTERN = 20  # fewer rows than this can form any pattern by chance
NEAR = 0.003  # in standard deviations of the features
MIN_NEAR_MATCHES = 5
_PROJECTIONS, _PROBES = 6, 20_000
MAX_SURPLUS = 0.1
CONTINUOUS_SHARE = 0.75


def fingerprints(X: Any, precision: type = np.float64) -> Fingerprints:
    """A hash of each row. It is the same for dense and sparse copies of the row, rounded to that precision."""
    matrix = numeric(X)
    if matrix is None:
        import pandas as pd

        return pd.util.hash_pandas_object(pd.DataFrame(X).astype(str), index=False).to_numpy()
    keys = np.random.default_rng(0).integers(2**63, size=matrix.shape[1], dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    if sparse.issparse(matrix):
        running = np.concatenate(
            [np.zeros(1, np.uint64), np.cumsum(_bits(matrix.data, precision) * keys[matrix.indices])]
        )
        return np.diff(running[matrix.indptr])
    height = max(1, _BLOCK_CELLS // matrix.shape[1])
    return np.concatenate(
        [_bits(matrix[start : start + height], precision) @ keys for start in range(0, len(matrix), height)]
    )


def _bits(values: NDArray, precision: type) -> Fingerprints:
    with np.errstate(over="ignore"):
        bits = np.add(values.astype(precision), 0.0, dtype=float).view(np.uint64)  # adding 0 turns -0 into 0
    mixed = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(32))


def copies_of_training_rows(fresh: Fingerprints, training: Fingerprints, repeats_are_genuine: bool = True) -> int:
    """How many of the fresh rows to treat as copied from the training rows.

    Honest rows match a training row about as often as a training row matches another one. Only an excess is copying.
    """
    m, n = len(fresh), len(training)
    matches = int(np.isin(fresh, training).sum())
    if not matches or not repeats_are_genuine:
        return matches
    if min(m, n) >= MIN_PATTERN and _contains_verbatim(fresh, training):
        return matches
    _, counts = np.unique(training, return_counts=True)
    return _excess(matches, m, counts[counts > 1].sum() / n, n, NOISE_ALLOWED)


def near_copies(fresh: Any, training: Any) -> int:
    """The same for rows that are training rows but for rounding or a little noise, such as a CSV file adds."""
    fresh, training = numeric(fresh), numeric(training)
    if not (is_complete(fresh) and is_complete(training)) or fresh.shape[1] != training.shape[1]:
        return 0
    spread = column_moments(training)[1]
    directions = np.random.default_rng(0).normal(size=(len(spread), _PROJECTIONS))
    directions /= np.where(spread > 0, spread, np.inf)[:, None] * math.sqrt(len(spread))
    points = training @ directions
    _, first, group, counts = np.unique(
        fingerprints(training), return_index=True, return_inverse=True, return_counts=True
    )
    tree = KDTree(points[first], balanced_tree=False)
    matches = int((tree.query(fresh @ directions, distance_upper_bound=NEAR)[0] < NEAR).sum())
    if matches < MIN_NEAR_MATCHES:
        return 0
    probes = spread_rows(len(points), _PROBES)
    crowded = tree.query(points[probes], k=2, distance_upper_bound=NEAR)[0][:, 1] < NEAR
    # Nearness also happens by chance, so a rate of 0 is not taken at its word and more noise is allowed.
    rate = ((crowded | (counts[group[probes]] > 1)).sum() + 1) / (len(probes) + 1)
    return _excess(matches, fresh.shape[0], rate, len(probes), 2 * NOISE_ALLOWED)


def _excess(matches: int, m: int, rate: float, n: int, standard_errors: float) -> int:
    """The copies among m rows, if more of them match than a `rate` measured on n rows explains."""
    noise = standard_errors * math.sqrt(rate * (1 - rate) * (1 / m + 2 / n))
    if matches <= m * (rate + noise):
        return 0
    return min(matches, math.ceil(m - (m - matches) / (1 - max(0.0, rate - noise))))


def _contains_verbatim(fresh: Fingerprints, training: Fingerprints) -> bool:
    """Whether one set is the other reordered, or a slice of it. This shows copying even where every row repeats."""
    if len(fresh) == len(training):
        return np.array_equal(np.sort(fresh), np.sort(training))
    short, long = sorted((fresh, training), key=len)
    return len(np.unique(short)) > 2 and short.tobytes() in long.tobytes()


def copies_given_part(fresh: Fingerprints, part: Fingerprints, n_training: int) -> int:
    """The same when only a part of the training rows is known: each match stands for others that cannot be seen."""
    m, matches = len(fresh), int(np.isin(fresh, part).sum())
    if not matches or len(part) >= n_training:
        return matches
    return min(m, math.ceil(m * clopper_pearson(matches, m, 0.01) * n_training / len(part)))


def looks_oversampled(X: Any, prints: Fingerprints, y: NDArray | None = None) -> bool:
    """Whether rows repeat in a way that independent draws would not produce."""
    _, first, group, counts = np.unique(prints, return_index=True, return_inverse=True, return_counts=True)
    if len(first) < MIN_PATTERN or len(first) >= (1 - MAX_SURPLUS) * len(prints):
        return False
    if y is not None and (y != y[first][group]).any():
        return False  # a copy would have brought its label along
    if np.gcd.reduce(counts) > 1:
        return True
    matrix = numeric(X)
    if matrix is None:
        return False
    sample = matrix[first[spread_rows(len(first), 1000)]]
    if sparse.issparse(sample):
        sample = sample[:, np.argsort(sample.getnnz(axis=0))[-50:]]
    ordered = np.sort(dense(sample), axis=0)
    distinct = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    # Two columns that each all but identify the row are measurements, which do not coincide by chance.
    return int((distinct >= CONTINUOUS_SHARE * len(ordered)).sum()) >= 2
