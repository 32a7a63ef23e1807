"""Maps between the beta-SVMs' parameters and those of scikit-learn's SVC, NuSVC and NuSVR.

They are Takeda's (2007) section 3.2, Theorems 4.3 and 4.4 and (25), in scikit-learn's units. Each holds for the same
kernel and rows, in the convex range.
"""

from copy import copy
from typing import Any

import numpy as np
from sklearn.svm import SVC, NuSVR
from sklearn.utils.validation import check_is_fitted

from boundkit.theory.risk_measures import exact_fraction
from boundkit_solvers.features import dense

from .beta_svc import BetaSVC
from .beta_svr import BetaSVR
from .hinge_svc import HingeSVC
from .validation import check_number


def nu_from_beta(beta: float) -> float:
    """The nu of the equivalent NuSVC or NuSVR."""
    check_number("beta", beta, lambda value: 0 <= value < 1, "a number with 0 <= beta < 1")
    return float(1 - exact_fraction(beta))


def beta_from_nu(nu: float) -> float:
    """The beta of the equivalent BetaSVC or BetaSVR."""
    check_number("nu", nu, lambda value: 0 < value <= 1, "a number with 0 < nu <= 1")
    return float(1 - exact_fraction(nu))


def svc_c(model: BetaSVC) -> float:
    """The C at which SVC or HingeSVC finds this model, divided by -`var_`."""
    _require(model, (BetaSVC,))
    if not model.convex_:
        raise ValueError(f"beta={model.beta_} is not below beta_bar={model.beta_bar_:.6g}, so no C gives this model.")
    return 1 / (model.total_weight_ * (1 - model.beta_) * model.var_ * model.cvar_)


def beta_from_svc(model: SVC | HingeSVC, sample_weight: Any = None) -> float:
    """The beta at which BetaSVC finds this model's boundary. Pass the sample weights of an SVC fitted with any."""
    _require(model, (SVC, HingeSVC))
    if np.isinf(model.C):
        raise ValueError("C=inf corresponds to beta_bar; read it from a fitted BetaSVC as beta_bar_.")
    if isinstance(model, HingeSVC):
        total = model.total_weight_
    elif model.class_weight is not None:
        raise ValueError("An SVC does not record its total class weight; fit HingeSVC with the same settings instead.")
    else:
        total = model.shape_fit_[0] if sample_weight is None else np.sum(sample_weight)
    return float(1 - np.abs(dense(model.dual_coef_)).sum() / (model.C * total))


def nusvr_c(model: BetaSVR) -> float:
    """The C at which NuSVR(nu=1 - beta) finds this model: the paper's C-hat, divided by the number of rows."""
    _require(model, (BetaSVR,))
    if not (model.convex_ and model.norm_multiplier_ * model.weight_norm_**2 > 1e-9 * model.cvar_):
        raise ValueError(
            f"weight_norm={model.weight_norm_:.6g} is not below the limit {model.weight_norm_limit_:.6g}, so no C "
            "gives this model."
        )
    return 1 / (model.total_weight_ * (1 - model.beta_) * model.norm_multiplier_)


def weight_norm_from_nusvr(model: NuSVR) -> float:
    """The weight_norm at which BetaSVR(beta=1 - nu) finds this model: the norm of its weights."""
    _require(model, (NuSVR,))
    if model.kernel not in ("linear", "poly", "rbf"):
        raise ValueError(f"kernel={model.kernel!r} leaves no support vectors to read; use 'linear', 'poly' or 'rbf'.")
    # Predictions at the support vectors are K c + b, which spares resolving the model's private gamma.
    coefficients = dense(model.dual_coef_)[0]
    scores = _without_names(model).predict(model.support_vectors_) - model.intercept_[0]
    return float(np.sqrt(max(coefficients @ scores, 0)))


def _without_names(model: NuSVR) -> NuSVR:
    """A shallow copy that takes plain arrays, though the model was fitted on a DataFrame."""
    plain = copy(model)
    vars(plain).pop("feature_names_in_", None)
    return plain


def _require(model: Any, kinds: tuple[type, ...]) -> None:
    if not isinstance(model, kinds):
        raise TypeError(f"model is a {type(model).__name__}; pass a fitted {' or '.join(k.__name__ for k in kinds)}.")
    check_is_fitted(model)
    if (n_classes := len(getattr(model, "classes_", ()))) > 2:
        raise ValueError(f"The model has {n_classes} classes, and each pair maps differently; fit two classes.")
