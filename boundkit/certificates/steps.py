"""What stands between the user's rows and the final estimator, and whether the bounds can account for it."""

import inspect
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection

from boundkit.certificates.arrays import Array, column_moments, is_complete, numeric

SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_SCALER_FLAGS = ("with_mean", "with_std", "with_centering", "with_scaling")
_PROJECTIONS = (PCA, TruncatedSVD, GaussianRandomProjection, SparseRandomProjection)


@dataclass(frozen=True)
class Steps:
    """The transformers before the final estimator, in order.

    `earlier_scaler` is the kind of scaler that was evidently fitted on these very rows before they were passed in.
    `idle` counts the leading steps that only fill gaps, when the training rows have none. Every bound may take a row
    with a gap for an error, so those steps cost nothing.
    """

    transformers: tuple[Any, ...] = ()
    earlier_scaler: type | None = None
    idle: int = 0

    def transform(self, X: Any, stop: int | None = None) -> Any:
        """X after the first `stop` steps, or after all."""
        X = deepcopy(X) if self.transformers[:stop] else X  # a step may work in place
        for step in self.transformers[:stop]:
            X = step.transform(X)
        return X

    @property
    def active(self) -> tuple[Any, ...]:
        """The steps that change the training rows."""
        return self.transformers[self.idle :]

    def undo_scaling(self, X: Any) -> bool:
        """Whether the first step, fitted on X, gives the same output however the features were scaled before."""
        first = self.active[0] if self.active else None
        if _is_ours(first) and getattr(first, "standardises", False):
            return True
        if type(first) not in (StandardScaler, MinMaxScaler) or not all(scaler_flags(first).values()):
            return False
        # A scaler leaves a feature without spread as it came.
        return bool((column_moments(numeric(X))[1] > 1e-9).all())

    @property
    def scaler(self) -> Any:
        """The last step, if it rescales each feature by itself."""
        return self.transformers[-1] if self.transformers and _is_scaler(self.transformers[-1]) else None

    @property
    def fixed(self) -> tuple[Any, ...]:
        """The steps before that scaler."""
        return self.active[:-1] if self.scaler is not None else self.active

    @property
    def learned_scales(self) -> bool:
        """Whether the units of the features depend on the training rows."""
        return self.scaler is not None or self.earlier_scaler is not None

    def obstacle_to_kernel(self) -> str | None:
        """Why the feature space cannot be fixed apart from the rows, if so."""
        for position, step in enumerate(self.fixed):
            stateless = type(step) is PolynomialFeatures or type(step) is Normalizer
            if not stateless or position > 0 or self.earlier_scaler:
                return _voided_by(step)
        return None

    def obstacle_to_polynomial(self) -> str | None:
        """Why the output is not a polynomial in fixed features, if so."""
        for position, step in enumerate(self.active):
            leading_normalizer = type(step) is Normalizer and position == 0 and not self.earlier_scaler
            if not (_is_affine(step) or type(step) is PolynomialFeatures or leading_normalizer):
                return _voided_by(step)
        return None

    @property
    def degree(self) -> int:
        """The degree of the steps' output in their input."""
        return int(np.prod([np.max(step.degree) for step in self.transformers if type(step) is PolynomialFeatures]))


def unwrap(model: Any) -> tuple[tuple[Any, ...], Any]:
    """The transformers and the final estimator inside any nesting of pipelines and searches."""
    if _inherits_predict(model, GridSearchCV) or (_is_ours(model) and hasattr(model, "best_degree_")):
        return unwrap(model.best_estimator_) if hasattr(model, "best_estimator_") else ((), model)
    if _is_ours(model) and hasattr(model, "certificate_"):
        return unwrap(model.estimator_)
    if type(model) is FrozenEstimator:
        return unwrap(model.estimator)
    if type(model) is Pipeline and "predict" not in vars(model):
        inner, final = unwrap(model.steps[-1][1])
        return (*_flatten(model.steps[:-1]), *inner), final
    return (), model


def _flatten(steps: list[tuple[str, Any]]) -> list[Any]:
    kept = [step for _, step in steps if step is not None and not isinstance(step, str)]
    return [part for step in kept for part in (_flatten(step.steps) if type(step) is Pipeline else [step])]


def _inherits_predict(model: Any, base: type) -> bool:
    return inspect.getattr_static(model, "predict", None) is inspect.getattr_static(base, "predict")


def _is_ours(model: Any) -> bool:
    # Our search and our certified estimators import this module, so they cannot be named here.
    return type(model).__module__.startswith("boundkit.") and "predict" not in vars(model)


def idle_steps(transformers: tuple[Any, ...], X: Any) -> int:
    """1 if the first step is an imputer that leaves X, and every other row without gaps, as it is."""
    first = transformers[0] if transformers else None
    if first is None or type(first) is not SimpleImputer or first.add_indicator:
        return 0
    fills_nan = isinstance(first.missing_values, float) and np.isnan(first.missing_values)
    return int(fills_nan and is_complete(numeric(first.statistics_)) and is_complete(numeric(X)))


def scaler_flags(scaler: Any) -> dict[str, bool]:
    """The scaler's switches for centring and scaling."""
    return {name: getattr(scaler, name) for name in _SCALER_FLAGS if hasattr(scaler, name)}


def affine_map(scaler: Any, n_features: int) -> tuple[Array, Array]:
    """The centre and scale with which a fitted scaler computes (x - centre) / scale. None is the identity."""
    centre, scale = None, getattr(scaler, "scale_", None)
    if type(scaler) is MinMaxScaler:
        centre, scale = -scaler.min_ / scaler.scale_, 1 / scaler.scale_
    elif type(scaler) is StandardScaler and scaler.with_mean:
        centre = scaler.mean_
    elif type(scaler) is RobustScaler:
        centre = scaler.center_
    return (
        np.zeros(n_features) if centre is None else np.asarray(centre, dtype=float),
        np.ones(n_features) if scale is None else np.asarray(scale, dtype=float),
    )


def _is_scaler(step: Any) -> bool:
    return type(step) in SCALERS and not getattr(step, "clip", False)


def _is_affine(step: Any) -> bool:
    if type(step) is ColumnTransformer:
        return all(isinstance(part, str) or _is_affine(part) for _, part, _ in step.transformers_)
    if type(step) is FunctionTransformer:
        return step.func is None  # which is how a ColumnTransformer passes columns through
    selects = inspect.getattr_static(step, "transform", None) is inspect.getattr_static(SelectorMixin, "transform")
    library_selector = isinstance(step, SelectorMixin) and type(step).__module__.startswith("sklearn.")
    return _is_scaler(step) or type(step) in _PROJECTIONS or selects or library_selector


def _voided_by(step: Any) -> str:
    return f"The pipeline's {type(step).__name__} step may depend on these rows in a way this bound cannot pay for."
