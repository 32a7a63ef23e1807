"""What the estimators share: reading data, one against one, and the attributes of a fitted kernel model."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from boundkit_solvers import Kernel, Solution, SolverStatus
from boundkit_solvers.arrays import Array, Indices, Matrix
from boundkit_solvers.features import dense

from .machines import Machine, Machines, by_machine, class_scores, used_rows
from .validation import check_tolerance, checked_weights, require_finite, require_finite_targets, resolve_kernel

_MOST_CLASSES = 500


@dataclass(frozen=True, eq=False)
class Task:
    """One machine's training data: the rows of positive weight, and for a classifier those of two classes."""

    rows: Indices
    y: Array
    weight: Array

    def inputs(self, X: Matrix, kernel: Kernel) -> Matrix:
        if len(self.rows) == X.shape[0]:
            return X
        return X[np.ix_(self.rows, self.rows)] if kernel.kind == "precomputed" else X[self.rows]


class Model(BaseEstimator):
    """Reads and checks X, dense or sparse."""

    def _read_training(self, X: Any, y: Any, sample_weight: Any, **options: Any) -> tuple[Matrix, Array, Array]:
        check_tolerance(self.tol)
        require_finite_targets(y)
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, order="C", ensure_all_finite=False, **options
        )
        require_finite(X, getattr(self, "feature_names_in_", None))
        return X, y, checked_weights(sample_weight, len(y))

    def _read(self, X: Any) -> Matrix:
        check_is_fitted(self, "status_")
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False, reset=False)
        require_finite(X, getattr(self, "feature_names_in_", None))
        return X

    def _report(self, solutions: Sequence[Any]) -> None:
        """Record the gap and the worst status, with a warning that names the remedy."""
        self.duality_gap_ = per_machine([solution.relative_gap for solution in solutions])
        self.objective_ = per_machine([solution.objective for solution in solutions])
        failed = [solution for solution in solutions if solution.status is not SolverStatus.CONVERGED]
        self.status_ = str(failed[0].status if failed else SolverStatus.CONVERGED)
        if failed:
            message = f"{failed[0].status.remedy} The relative duality gap is {failed[0].relative_gap:.2g}."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        return tags


class KernelModel(Model):
    """A model made of kernel machines."""

    def _resolve_kernel(self, X: Matrix, weight: Array) -> Matrix:
        """Set `kernel_` and `gamma_`, and return X in the form that the kernel takes."""
        self.kernel_ = resolve_kernel(self.kernel, self.degree, self.gamma, self.coef0, X, weight)
        self.gamma_ = self.kernel_.gamma if self.kernel_.kind in ("poly", "rbf") else None
        self.shape_fit_ = X.shape
        if self.kernel_.kind != "precomputed":
            return X
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, and X has shape {X.shape}.")
        return dense(X)

    def _keep(self, X: Matrix, tasks: Sequence[Task], solutions: Sequence[Solution]) -> None:
        rows = [task.rows for task in tasks]
        self._machines = Machines(self.kernel_, X, list(zip(rows, solutions, strict=True)))
        sizes = [
            s.multipliers.reshape(-1, len(task.rows)).sum(axis=0) for task, s in zip(tasks, solutions, strict=True)
        ]
        self._multipliers = by_machine(rows, sizes, X.shape[0])
        self._dual_coef = by_machine(rows, [solution.coefficients for solution in solutions], X.shape[0])
        self.support_ = used_rows(self._multipliers)
        shared = np.array_equal(self.support_, self._machines.rows)
        self.support_vectors_ = self._machines.vectors if shared else self.kernel_.references(X)[self.support_]
        self.intercept_ = self._machines.intercepts
        self.weight_norm_ = per_machine(self._machines.norms)
        self.total_weight_ = per_machine([task.weight.sum() for task in tasks])
        self._report(solutions)

    def _scores(self, X: Any) -> Array:
        X = self._read(X)
        return self._machines.scores(dense(X) if self.kernel_.kind == "precomputed" else X)

    @property
    def machines_(self) -> tuple[Machine, ...]:
        """One function for a regressor; for a classifier, one for each pair (0, 1), (0, 2), ... of `classes_`."""
        return self._machines.each()

    @property
    def coef_(self) -> Array:
        """The weights of a linear kernel, a row for each machine."""
        if self.kernel_.kind != "linear":
            raise AttributeError("coef_ exists only for kernel='linear'; see weight_norm_ and machines_.")
        return np.array(self._machines.weights)

    @property
    def dual_coef_(self) -> Array:
        """Each support vector's coefficient in w, a row for each machine."""
        return self._dual_coef[:, self.support_].toarray()

    @property
    def multipliers_(self) -> Array:
        """Each training row's multiplier; with several machines, a row for each."""
        multipliers = self._multipliers.toarray()
        return multipliers[0] if len(multipliers) == 1 else multipliers


class OneAgainstOne(ClassifierMixin, Model):
    """A classifier with a machine for each pair of classes, whose positive side is the later class."""

    def _split(self, y: Array, weight: Array) -> list[Task]:
        """Set `classes_`, and return each pair's rows."""
        check_classification_targets(y)
        used = np.flatnonzero(weight)
        self.classes_, codes = np.unique(y[used], return_inverse=True)
        if len(self.classes_) > _MOST_CLASSES:
            raise ValueError(
                f"y has {len(self.classes_):,} classes, above the limit of {_MOST_CLASSES}. If it holds measurements, "
                "use BetaSVR."
            )
        self.class_weight_ = np.ones(len(self.classes_))
        if self.class_weight is not None:
            self.class_weight_ = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y[used], sample_weight=weight[used]
            )
        if len(self.classes_) < 2:
            raise ValueError(
                f"y has only one class, {self.classes_.tolist()[0]!r}, among its rows of positive weight; "
                "a classifier needs two."
            )
        if not (self.class_weight_.min() > 0 and np.isfinite(self.class_weight_).all()):
            raise ValueError(f"class_weight={self.class_weight!r} is not valid; give every class a positive weight.")
        weight = weight[used] * self.class_weight_[codes]
        pairs = ((np.flatnonzero((codes == first) | (codes == second)), second) for first, second in self._pairs())
        return [Task(used[rows], np.where(codes[rows] == second, 1.0, -1.0), weight[rows]) for rows, second in pairs]

    def _pairs(self) -> Iterator[tuple[int, int]]:
        return combinations(range(len(self.classes_)), 2)

    def decision_function(self, X: Any) -> Array:
        """For two classes, the score of the second. For more, each class's votes, with its scores breaking ties."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else class_scores(scores, len(self.classes_))

    def predict(self, X: Any) -> Array:
        decision = self.decision_function(X)
        return self.classes_[(decision > 0).astype(np.intp) if decision.ndim == 1 else decision.argmax(axis=1)]


def per_machine(values: Sequence[Any] | Array) -> Any:
    """A plain value for a single machine, and an array for several."""
    array = np.asarray(values)
    return array.item() if len(array) == 1 else array
