"""Estimators that hold out rows, fit on the rest, and come with a certificate for exactly the model they keep."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, indexable

from boundkit.certificates.arrays import take
from boundkit.certificates.certify import certify_unseen
from boundkit.certificates.inputs import Options, Sample, labelled, require_between
from boundkit.certificates.repeats import fingerprints, looks_oversampled
from boundkit.certificates.summary import OVERSAMPLED
from boundkit.theory.checks import exact_fraction


def _inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class _Certified(MetaEstimatorMixin, BaseEstimator):
    estimator: Any
    holdout: float
    delta: float
    random_state: Any
    allow_repeats: bool

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Split at random, fit a clone of the estimator on one part, and certify it on the other.

        `fit_params`, such as sample_weight, are cut to the estimator's rows. The certificate is about unweighted risk.
        """
        regression = isinstance(self, RegressorMixin)
        options = Options(self.delta, getattr(self, "threshold", None), allow_repeats=self.allow_repeats)
        require_between("holdout", self.holdout, 0, 1, "the share of rows to hold out, such as 0.3")
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if fit_params.get("groups") is not None:
            raise ValueError("groups were given, but rows of one group are not independent; pass one row a group.")
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError("estimator takes a precomputed matrix, which may reflect held-out rows; use a function.")
        if any(isinstance(part, FrozenEstimator) for part in (self.estimator, *self.estimator.get_params().values())):
            raise ValueError("estimator has a frozen part, which may have seen any row; call certify with fresh rows.")
        (X,) = indexable(X)
        rows = labelled(("X", "y"), X, column_or_1d(y, warn=True), regression)
        assert rows is not None
        if not regression:
            check_classification_targets(rows.y)
        held = math.ceil(exact_fraction(self.holdout, "holdout") * len(rows))
        if held >= len(rows):
            raise ValueError(f"holdout={self.holdout} leaves none of n_samples={len(rows)} to fit on; pass more rows.")
        # Not stratified: fixing the class counts would make the held-out rows depend on one another.
        order = check_random_state(self.random_state).permutation(len(rows))
        self.holdout_indices_, fitted_on = np.sort(order[:held]), order[held:]
        training = Sample("X", take(X, fitted_on), rows.y[fitted_on])
        test = Sample("X", take(X, self.holdout_indices_), rows.y[self.holdout_indices_])
        parts = {name: _cut(value, fitted_on, len(rows)) for name, value in fit_params.items()}
        self.estimator_ = clone(self.estimator).fit(take(X, fitted_on), training.y, **parts)  # it may change its rows

        prints = fingerprints(X)
        self._training_fingerprints = prints[fitted_on]  # so that `certify` can tell these rows from fresh ones
        oversampled = not self.allow_repeats and looks_oversampled(X, prints, rows.y)
        refusal = OVERSAMPLED.format("the data") if oversampled else None
        self.certificate_ = certify_unseen(self.estimator_, regression, options, test, training, refusal=refusal)
        return self

    def predict(self, X: Any) -> Any:
        """The certified model's predictions."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        if tags.classifier_tags and inner.classifier_tags:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
        return tags


class CertifiedClassifier(ClassifierMixin, _Certified):
    """Any classifier or search, fitted on a random part of the rows and certified on the share `holdout`.

    It is never refitted on all rows, as that would be another model. After `fit`, `certificate_` bounds the error
    rate of `predict`, `estimator_` is the fitted model, and `holdout_indices_` are the rows that it has not seen.
    `allow_repeats` is as in `certify`.
    """

    def __init__(
        self,
        estimator: Any,
        holdout: float = 0.3,
        delta: float = 0.05,
        random_state: Any = 0,
        allow_repeats: bool = False,
    ) -> None:
        self.estimator = estimator
        self.holdout = holdout
        self.delta = delta
        self.random_state = random_state
        self.allow_repeats = allow_repeats

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any) -> Any:
        """The model's scores. The certificate covers `predict` only, not another threshold on these."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        """The model's probabilities, which the certificate does not cover."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)


class CertifiedRegressor(RegressorMixin, _Certified):
    """As `CertifiedClassifier`, for the chance of an error above `threshold`, by default the model's own tube."""

    def __init__(
        self,
        estimator: Any,
        holdout: float = 0.3,
        delta: float = 0.05,
        random_state: Any = 0,
        threshold: float | None = None,
        allow_repeats: bool = False,
    ) -> None:
        self.estimator = estimator
        self.holdout = holdout
        self.delta = delta
        self.random_state = random_state
        self.threshold = threshold
        self.allow_repeats = allow_repeats


def _cut(value: Any, rows: np.ndarray, n: int) -> Any:
    """A fit parameter with one entry for each of the n rows, cut to some of them. Anything else passes unchanged."""
    if hasattr(value, "__array__") and not hasattr(value, "shape"):
        value = np.asarray(value)
    per_row = np.shape(value)[:1] == (n,) if hasattr(value, "shape") else isinstance(value, list) and len(value) == n
    return take(value, rows) if per_row else value
