"""Rows that occur twice: held-out rows that were copied from the training rows, and oversampling."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from boundkit.certificates.arrays import column_moments, dense, is_complete, numeric, row_count, spread_rows, take
from boundkit.theory.tails import clopper_pearson, clopper_pearson_lower

Fingerprints = NDArray[np.uint64]

_BLOCK_CELLS = 2**20
NOISE_ALLOWED = 2.0  # standard errors by which honest rows may match the training rows more often than expected
MIN_PATTERN = 20  # fewer rows than this can form any pattern by chance
NEAR = 0.003  # in standard deviations of the features
NEARER = 1 / 3  # of the distance to the next nearest row
MIN_NEAR_MATCHES = 5
_PROJECTIONS, _PROBES = 6, 20_000
MAX_SURPLUS = 0.1
_FAR_MORE = 20
_BEYOND_CHANCE = 1e-3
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


def with_near_copies(exact: int, fresh: Any, training: Any) -> int:
    """The copies, once near ones are added to `exact`. Some always escape, so if most rows are near copies, all are."""
    near, m = _near_copies(fresh, training), row_count(fresh)
    return m if near - exact > (m - exact) / 2 else max(exact, near)


def _near_copies(fresh: Any, training: Any) -> int:
    """How many rows are training rows but for rounding or a little noise, such as a CSV file adds."""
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
    asked, probes = spread_rows(fresh.shape[0], _PROBES), spread_rows(len(points), _PROBES)
    theirs, ours = tree.query(fresh[asked] @ directions, k=2)[0], tree.query(points[probes], k=3)[0][:, 1:]
    ours[counts[group[probes]] > 1, 0] = 0

    def excess(is_near: Callable[[NDArray], NDArray], is_common: bool) -> int:
        matches, natural = int(is_near(theirs).sum()), int(is_near(ours).sum())
        if matches < MIN_NEAR_MATCHES:
            return 0
        if is_common and not exceeds_beyond_chance(matches, len(asked), natural, len(probes)):
            return 0
        # Nearness also happens by chance, so a rate of 0 is not taken at its word and more noise is allowed.
        return _excess(matches, len(asked), (natural + 1) / (len(probes) + 1), len(probes), 2 * NOISE_ALLOWED)

    found = max(
        excess(lambda apart: apart[:, 0] < NEAR, is_common=False),
        excess(lambda apart: apart[:, 0] < NEARER * apart[:, 1], is_common=True),
    )
    return math.ceil(found * fresh.shape[0] / len(asked))


def exceeds_beyond_chance(count: int, m: int, other: int, n: int) -> bool:
    """Whether `count` in m is so far above `other` in n that the two rates cannot be the same."""
    return clopper_pearson_lower(count, m, _BEYOND_CHANCE) > clopper_pearson(other, n, _BEYOND_CHANCE)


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


def copies_given_part(fresh: Any, part: Any, n_training: int) -> tuple[int, bool]:
    """The same when only a part of the training rows is known: each match stands for others that cannot be seen.

    The flag says that rows match, but the fresh rows repeat enough among themselves to explain it.
    """
    prints, known = fingerprints(fresh, np.float32), fingerprints(part, np.float32)
    if len(known) >= n_training:
        return with_near_copies(copies_of_training_rows(prints, known), fresh, part), False
    m, exact = len(prints), np.isin(prints, known)
    is_whole = m == n_training and np.isin(known, prints).all()
    explained = bool(exact.any()) and not is_whole and _repeat_by_nature(prints, known)
    others = np.flatnonzero(~exact)
    matches = 0 if explained else m - len(others)
    matches += with_near_copies(0, take(fresh, others), part) if len(others) else 0
    if not matches:
        return 0, explained
    return min(m, math.ceil(m * clopper_pearson(matches, m, 0.01) * n_training / len(known))), explained


def _repeat_by_nature(fresh: Fingerprints, known: Fingerprints) -> bool:
    """Good and Turing: a row seen once in m has a chance of about 2 pairs / (singles m) in any other draw."""
    values, counts = np.unique(fresh, return_counts=True)
    singles = values[counts == 1]
    if len(singles) == len(fresh):
        return False
    if len(singles) < MAX_SURPLUS * len(fresh):
        return True
    rate = -math.expm1(-2 * ((counts == 2).sum() + 1) / len(singles) * len(known) / len(fresh))
    return not _excess(int(np.isin(singles, known).sum()), len(singles), rate, len(singles), NOISE_ALLOWED)


def repeats_more_than(fresh: Fingerprints, training: Fingerprints) -> bool:
    """Whether two of the fresh rows coincide far more often than two of the training rows do."""
    (m, theirs), (n, ours) = ((len(rows), np.unique(rows, return_counts=True)[1]) for rows in (fresh, training))
    if n < MIN_PATTERN or m - len(theirs) < max(MIN_PATTERN, MAX_SURPLUS * m):
        return False
    return bool(theirs @ (theirs - 1) / m**2 > _FAR_MORE * (ours @ (ours - 1) + 3) / n**2)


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
