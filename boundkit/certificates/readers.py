"""Reading a fitted estimator into plain data. Only exact types are read: a subclass may predict differently."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np
from sklearn import linear_model, svm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.validation import check_is_fitted

from boundkit.certificates.arrays import Array, as_matrix, dense
from boundkit.theory.checks import exact_fraction
from boundkit.theory.losses import PolynomialLoss
from boundkit_solvers import Kernel

LINEAR = Kernel("linear")
_LINEAR_MODELS = (
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
    linear_model.Perceptron,
    LinearDiscriminantAnalysis,
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.Lasso,
    linear_model.ElasticNet,
    *([linear_model.PassiveAggressiveClassifier] if hasattr(linear_model, "PassiveAggressiveClassifier") else []),
)


@dataclass(frozen=True, eq=False)
class Machine:
    """One score <w, phi(x)> + intercept. w is `weights` in explicit features, or else the sum of coef phi(support).

    A positive score votes for class number `positive`, against class `negative` or, if that is None, against the rest.
    """

    intercept: float
    weights: Array | None = None
    support: Any = None
    coef: Array | None = None
    positive: int = 1
    negative: int | None = 0

    def scores(self, kernel: Kernel, X: Any) -> Array:
        """The score of each row."""
        if self.weights is not None:
            return kernel.scores(X, self.weights[:, None])[:, 0] + self.intercept
        assert self.coef is not None
        return kernel.apply(X, self.support, self.coef) + self.intercept

    def squared_norm(self, kernel: Kernel) -> float:
        """|w|^2, which an indefinite kernel can make negative."""
        if self.weights is not None:
            return float(self.weights @ self.weights)
        assert self.coef is not None
        return float(self.coef @ kernel.apply(self.support, self.support, self.coef))


@dataclass(frozen=True, eq=False)
class Objective:
    """The convex problem that the estimator says it solved. No bound takes its word: they only use it as a guess."""

    C: float = 1.0
    nu: float | None = None
    epsilon: float = 0.0
    class_weight: Array | Literal["balanced"] | None = None
    squared: bool = False
    intercept_scaling: float | None = None  # None for a free intercept; else the constant feature, 0 for none
    learned: bool = False  # whether C or nu was computed from the rows


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted linear or kernel model."""

    kernel: Kernel
    machines: tuple[Machine, ...]
    objective: Objective | None = None
    learned_gamma: bool = False
    unit: float = 1.0  # the score on the edge of the margin
    beta: float | None = None  # the model's own level
    indefinite: bool = False
    polynomial_loss: PolynomialLoss | None = None
    weight_bound: float | None = None

    @property
    def opaque_kernel(self) -> bool:
        """Whether the kernel is the user's own, so that nothing is known of how it was chosen."""
        return self.kernel.kind == "precomputed" or callable(self.kernel.kind)


def read(estimator: Any) -> Fit | None:
    """The estimator as plain data, or None if it is not one that is known."""
    if {"predict", "decision_function"} & set(getattr(estimator, "__dict__", ())):
        return None
    reader = _READERS.get(type(estimator))
    if reader is None and type(estimator).__module__.startswith("boundkit.estimators"):
        from boundkit.certificates.own_readers import read_own

        return read_own(estimator)
    if reader is None:
        return None
    check_is_fitted(estimator)
    return reader(estimator)


def deployed_scores(estimator: Any, fit: Fit, X: Any) -> Array:
    """The estimator's own scores, a column for each machine, against which the reading is checked."""
    if not hasattr(estimator, "classes_"):
        return np.reshape(estimator.predict(X), (-1, 1))
    if len(fit.machines) > 1 and fit.machines[0].negative is not None:
        if hasattr(estimator, "machines_"):
            return np.column_stack([machine.decision(as_matrix(X)) for machine in estimator.machines_])
        pairwise = copy.copy(estimator).set_params(decision_function_shape="ovo")
        return -pairwise.decision_function(X)
    return np.reshape(estimator.decision_function(X), (-1, len(fit.machines)))


def complement(level: float) -> float:
    """1 - level, as the decimal that the user would write."""
    return float(1 - exact_fraction(level))


def is_indefinite(kernel: Kernel) -> bool:
    """Whether a polynomial kernel may fail to be positive semi-definite."""
    return kernel.kind == "poly" and kernel.coef0 < 0


def _read_libsvm(model: Any) -> Fit | None:
    if model.kernel == "poly" and model.degree == 0:
        return None
    kernel = _libsvm_kernel(model)
    support = model.support_ if kernel.kind == "precomputed" else as_matrix(model.support_vectors_)
    coef = dense(model.dual_coef_)
    if callable(model.kernel):
        support = as_matrix(model._BaseLibSVM__Xfit)[model.support_]
    n_classes = len(getattr(model, "classes_", ()))
    if n_classes <= 2:
        machines = [Machine(float(model.intercept_[0]), support=support, coef=coef[0])]
    else:
        owner = np.repeat(np.arange(n_classes), model.n_support_)
        machines = []
        for (first, second), intercept in zip(combinations(range(n_classes), 2), model.intercept_, strict=True):
            pair = np.where(owner == first, coef[second - 1], 0) + np.where(owner == second, coef[first], 0)
            used = np.flatnonzero(pair)
            machines.append(Machine(-float(intercept), None, support[used], -pair[used], second, first))
    if kernel.kind == "linear":
        machines = [replace(machine, weights=machine.support.T @ machine.coef) for machine in machines]
    nu = float(model.nu) if type(model) in (svm.NuSVC, svm.NuSVR) else None
    weighted = type(model) is svm.SVC and model.class_weight is not None
    class_weight = class_weight_of(model) if weighted else None
    objective = Objective(1.0 if type(model) is svm.NuSVC else float(model.C), nu, float(model.epsilon), class_weight)
    return Fit(
        kernel,
        tuple(machines),
        objective,
        learned_gamma=isinstance(model.gamma, str) and model.gamma == "scale",
        beta=None if nu is None else complement(nu),
        indefinite=model.kernel == "sigmoid" or is_indefinite(kernel),
    )


def _libsvm_kernel(model: Any) -> Kernel:
    gamma, coef0 = float(model._gamma), float(model.coef0)
    if model.kernel == "sigmoid":
        return Kernel(lambda A, B: np.tanh(gamma * dense(A @ B.T) + coef0), gamma=gamma, coef0=coef0)
    return Kernel(model.kernel, int(model.degree), gamma, coef0)


def class_weight_of(model: Any) -> Array | Literal["balanced"] | None:
    """A weight for each class, "balanced" or None."""
    if model.class_weight is None or model.class_weight == "balanced":
        return model.class_weight
    return np.array([model.class_weight.get(label, 1.0) for label in model.classes_], dtype=float)


def _read_linear(model: Any) -> Fit:
    weights = np.atleast_2d(dense(model.coef_))
    intercepts = np.broadcast_to(model.intercept_, len(weights))
    if len(weights) == 1:
        return Fit(LINEAR, (Machine(float(intercepts[0]), weights[0]),))
    machines = (Machine(float(intercepts[k]), w, positive=k, negative=None) for k, w in enumerate(weights))
    return Fit(LINEAR, tuple(machines))


def _read_liblinear(model: Any) -> Fit:
    classifier = type(model) is svm.LinearSVC
    if classifier and (model.penalty != "l2" or model.multi_class != "ovr"):
        return _read_linear(model)
    objective = Objective(
        C=float(model.C),
        epsilon=0.0 if classifier else float(model.epsilon),
        class_weight=class_weight_of(model) if classifier else None,
        squared=model.loss.startswith("squared"),
        intercept_scaling=float(model.intercept_scaling) if model.fit_intercept else 0.0,
    )
    return replace(_read_linear(model), objective=objective)


_READERS: dict[type, Callable[[Any], Fit | None]] = {
    **dict.fromkeys((svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR), _read_libsvm),
    **dict.fromkeys((svm.LinearSVC, svm.LinearSVR), _read_liblinear),
    **dict.fromkeys(_LINEAR_MODELS, _read_linear),
}
