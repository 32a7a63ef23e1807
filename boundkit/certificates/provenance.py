"""Whether some rows are those that the model was fitted on, as far as the model shows it."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import Perceptron, SGDClassifier
from sklearn.utils.validation import has_fit_parameter

from boundkit.certificates.arrays import dense, spread_rows, stack
from boundkit.certificates.readers import Fit, read
from boundkit.certificates.repeats import fingerprints

MAX_REFIT_ROWS = 100_000
SAME_MODEL = 0.01  # relative distance between scores that solver tolerance and row order explain
SAME_MODEL_SAMPLED = 0.05
_COMPARED_ROWS = 2000
_REMEDY = "Pass exactly the training rows as X and y, and fresh rows as X_test and y_test."


def training_size(estimator: Any) -> int | None:
    """The number of rows that the estimator says it was fitted on."""
    if hasattr(estimator, "shape_fit_"):
        return int(estimator.shape_fit_[0])
    if hasattr(estimator, "tree_"):
        return int(estimator.tree_.n_node_samples[0])
    if isinstance(estimator, AdaBoostClassifier) and hasattr(estimator, "estimators_"):
        return training_size(estimator.estimators_[0])
    if isinstance(estimator, GradientBoostingClassifier | GradientBoostingRegressor) and hasattr(
        estimator, "estimators_"
    ):
        on_all_rows = estimator.subsample == 1 and estimator.n_iter_no_change is None
        return training_size(estimator.estimators_[0, 0]) if on_all_rows else None
    if not getattr(estimator, "early_stopping", True) and getattr(estimator, "t_", 0) > 1:
        # A network counts the rows that it has visited from 0, and a linear model from 1.
        size, rest = divmod(int(estimator.t_) - hasattr(estimator, "coef_"), estimator.n_iter_)
        return None if rest else size
    if hasattr(estimator, "_predictors") and not getattr(estimator, "do_early_stopping_", True):
        return int(estimator._predictors[0][0].nodes["count"][0])
    return getattr(estimator, "n_samples_fit_", None) or getattr(estimator, "_n_samples", None)


def rows_seen(step: Any) -> int | None:
    """The number of rows that a transformer says it was fitted on."""
    seen = getattr(step, "n_samples_seen_", getattr(step, "n_samples_", None))
    return None if seen is None else int(np.max(seen))


def stored_rows(estimator: Any, fit: Fit | None) -> Any:
    """The training rows that the estimator keeps, such as its support vectors, or None."""
    if fit is None or fit.kernel.kind == "precomputed":
        kept = getattr(estimator, "_fit_X", getattr(estimator, "support_vectors_", None))
        return kept if kept is not None and kept.shape[0] else None
    parts = [m.support for m in fit.machines if m.support is not None and m.support.shape[0]]
    if not parts:
        return None
    rows = stack(*parts)
    return rows[np.unique(fingerprints(rows, np.float32), return_index=True)[1]]


def size_mismatch(estimator: Any, transformers: tuple[Any, ...], fit: Fit | None, n: int) -> str | None:
    """Why n rows cannot be the training rows, if so."""
    if isinstance(estimator, SGDClassifier | Perceptron) and (estimator.t_ - 1) % n:
        return f"{n:,} training rows were given, which does not fit the model's count of its updates. {_REMEDY}"
    size = training_size(estimator)
    if size is None and fit is None and transformers:
        size = rows_seen(transformers[0])
    if size is not None and size != n:
        return f"{n:,} training rows were given, but the model was fitted on {size:,}. {_REMEDY}"
    return None


def content_mismatch(estimator: Any, fit: Fit, features: Any, y: NDArray, labels: NDArray) -> str | None:
    """Why these rows and labels cannot be the training rows, if so. `labels` are class numbers for a classifier."""
    classifier = hasattr(estimator, "classes_")
    if classifier and not np.array_equal(np.unique(labels), np.arange(len(estimator.classes_))):
        return f"The labels do not have the classes that the model was fitted on. {_REMEDY}"
    if not classifier and _are_own_predictions(fit, features, y):
        return f"The targets equal the model's own predictions, digit for digit. {_REMEDY}"
    keeps_rows = fit.machines[0].support is not None
    if keeps_rows and not _holds_support(fit, features, labels if classifier else None):
        return f"The rows lack some of the model's support vectors, or label them differently. {_REMEDY}"
    shows_labels = keeps_rows and classifier and fit.objective is not None
    if not shows_labels and not _is_reproduced(estimator, fit, features, y):
        return (
            f"Fitting on these rows gives another model: it had other rows or sample weights, or was changed. {_REMEDY}"
        )
    return None


def _are_own_predictions(fit: Fit, features: Any, y: NDArray) -> bool:
    rows = spread_rows(len(y), _COMPARED_ROWS)
    return bool(np.abs(fit.machines[0].scores(fit.kernel, features[rows]) - y[rows]).max() <= 1e-10 * np.abs(y).max())


def _holds_support(fit: Fit, features: Any, labels: NDArray | None) -> bool:
    by_number = fit.kernel.kind == "precomputed"
    if by_number and not np.allclose(dense(features), dense(features).T):
        return False
    prints = np.arange(features.shape[0], dtype=np.uint64) if by_number else fingerprints(features)
    for machine in fit.machines:
        assert machine.coef is not None
        if not len(machine.coef):
            continue
        wanted, present = machine.support.astype(np.uint64) if by_number else fingerprints(machine.support), prints
        readings = [wanted]
        if labels is not None and fit.objective is not None:
            # A coefficient has the sign of its row's label. In a degenerate nu fit, libsvm may turn all signs round.
            present, pair = _with_label(prints, labels), (machine.positive, machine.negative or 0)
            sides = (1,) if fit.objective.nu is None else (1, -1)
            readings = [_with_label(wanted, np.where(side * machine.coef > 0, *pair)) for side in sides]
        if not any(np.isin(reading, present)[machine.coef != 0].all() for reading in readings):
            return False
    return True


def _with_label(prints: NDArray[np.uint64], labels: NDArray) -> NDArray[np.uint64]:
    return prints ^ (labels.astype(np.uint64) << np.uint64(40))


def _is_reproduced(estimator: Any, fit: Fit, features: Any, y: NDArray) -> bool:
    first = refit(estimator, features, y)
    if first is None:
        return False
    apart = distance(fit, first, features)
    if apart <= (SAME_MODEL if len(y) <= MAX_REFIT_ROWS else SAME_MODEL_SAMPLED):
        return True
    # A solver that stops early gives another answer on every run. Two runs show by how much.
    second = None if fit.kernel.kind == "precomputed" else refit(estimator, features, y, shuffle=1)
    return second is not None and apart <= 3 * distance(first, second, features)


def refit(estimator: Any, features: Any, y: NDArray, shuffle: int = 0) -> Fit | None:
    """A fresh copy of the estimator fitted on these rows, or on a sample of them that is weighted up."""
    fresh, n, weights = clone(estimator), len(y), {}
    if fresh.get_params().get("random_state", 0) is None:
        fresh.set_params(random_state=shuffle)
    if shuffle or n > MAX_REFIT_ROWS:
        rows = np.random.default_rng(shuffle).permutation(n)[:MAX_REFIT_ROWS]
        features, y = features[rows], y[rows]
        averages = hasattr(estimator, "t_")
        if len(rows) < n and has_fit_parameter(fresh, "sample_weight") and not averages:
            weights = {"sample_weight": np.full(len(rows), n / len(rows))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user met any warning of this estimator when fitting it
        try:
            return read(fresh.fit(features.copy(), y, **weights))
        except ValueError:
            return None


def distance(first: Fit, second: Fit, features: Any) -> float:
    """How far apart two models' scores are, relative to their spread."""
    if len(first.machines) != len(second.machines):
        return np.inf
    rows = features[spread_rows(features.shape[0], _COMPARED_ROWS)]
    ours, theirs = (np.array([m.scores(fit.kernel, rows) for m in fit.machines]) for fit in (first, second))
    gap = float(np.sqrt(np.mean((ours - theirs) ** 2)))
    return gap / max(float(np.sqrt(ours.var(axis=1).mean())), 1e-3 * float(np.abs(ours).max()), 1e-300)
