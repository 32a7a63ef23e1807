"""What the checks need to know of a fitted model: its number of coefficients, and its affine form if it has one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import linear_model, svm

import boundkit as bk
from boundkit.theory.dimensions import polynomial_dimension
from boundkit.verify.learners import LinearRule

_ALWAYS_LINEAR = (
    svm.LinearSVC,
    linear_model.LogisticRegression,
    linear_model.Perceptron,
    linear_model.RidgeClassifier,
    linear_model.SGDClassifier,
)


def affine_form(model: Any) -> tuple[NDArray[np.float64], float] | None:
    """(w, b) if the model is known to predict +1 exactly where w.x + b > 0. Having `coef_` does not show that."""
    if not _is_affine(model):
        return None
    weights = model.coef_.toarray() if issparse(model.coef_) else model.coef_
    return np.ravel(weights), float(np.ravel(model.intercept_)[0])


def coefficient_count(model: Any, n_features: int) -> int:
    """The number of coefficients, intercept included, of the class that the model was chosen from."""
    if getattr(model, "kernel", None) == "poly":
        return polynomial_dimension(n_features, model.degree, homogeneous=model.coef0 == 0)
    if hasattr(model, "coef_"):
        return int(np.prod(model.coef_.shape)) + 1
    raise ValueError(
        f"run.dim is undefined for model={model!r}, which is neither linear nor polynomial; "
        "state the claim without run.dim, or use such a learner."
    )


def _is_affine(model: Any) -> bool:
    if isinstance(model, LinearRule) or type(model) in _ALWAYS_LINEAR:
        return True
    if type(model) is bk.PolynomialLossSVC:
        return model.degree == 1
    return type(model) in (svm.SVC, svm.NuSVC, bk.HingeSVC, bk.BetaSVC) and model.kernel == "linear"
