"""`DegreeSearchCV`: a classifier that chooses its own degree and C."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from boundkit.estimators.hinge_svc import HingeSVC
from boundkit.planning.design import Design
from boundkit.planning.forecaster import Forecaster
from boundkit.planning.inputs import Array, Data, densified, require_labels
from boundkit.planning.plan import DEFAULT_DELTA, Plan
from boundkit.planning.preparation import steps
from boundkit.planning.race import race
from boundkit.planning.runner import Runner
from boundkit.planning.study import Study

_REFIT_TOLERANCE = 1e-4


class DegreeSearchCV(ClassifierMixin, BaseEstimator):
    """Choose the degree and C of a polynomial SVM by racing them on growing samples, then refit on every row.

    Scaling and any dimension reduction are fitted inside the folds. The parameters are those of `plan_degree`.

    Attributes
    ----------
    best_degree_, best_params_ : the choice; `best_params_` has "degree", "C" and "n_components"
    best_estimator_ : a Pipeline of the scaler, any reduction and a `HingeSVC`, fitted on every row
    plan_ : the `Plan` of the race's solves, in which the curves of dropped candidates end early
    """

    def __init__(
        self,
        max_degree: int | None = None,
        C: float | Sequence[float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        *,
        n_components: int | Sequence[int | None] | None = None,
        reduction: str = "select",
    ) -> None:
        self.max_degree = max_degree
        self.C = C
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.n_components = n_components
        self.reduction = reduction

    def fit(self, X: Any, y: Any) -> Self:
        # The study keeps the rows for `plan_`, so it needs its own copy.
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, copy=True)
        require_labels(y)
        check_classification_targets(y)
        data = Data.of(X, y)
        design = Design.of(data, self.max_degree, self.C, self.n_components, self.reduction, self.random_state)
        study = Study(Runner(design, self.n_jobs))
        race(study)
        evidence = study.evidence()
        best = Forecaster(evidence.curves, len(y)).choose(len(y)).curve.candidate
        model = HingeSVC(best.C, degree=best.degree, tol=_REFIT_TOLERANCE)
        pipeline = Pipeline([*steps(best.n_components, self.reduction, len(y)), ("svc", model)])
        self.best_estimator_ = pipeline.fit(data.X, y)
        self.best_degree_, self.best_params_, self.classes_ = best.degree, asdict(best), model.classes_
        self._evidence = evidence
        self._study: Study | None = study
        self.__dict__.pop("plan_", None)
        return self

    @cached_property
    def plan_(self) -> Plan:
        check_is_fitted(self, "best_estimator_")
        return Plan.of(self._evidence, self._study, DEFAULT_DELTA)

    def decision_function(self, X: Any) -> Array:
        X = self._read(X)
        return self.best_estimator_.decision_function(X)

    def predict(self, X: Any) -> NDArray:
        X = self._read(X)
        return self.best_estimator_.predict(X)

    def _read(self, X: Any) -> Array:
        check_is_fitted(self, "best_estimator_")
        return densified(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the training rows. `plan_` is made again from the measurements."""
        state = super().__getstate__()
        return {name: None if name == "_study" else value for name, value in state.items() if name != "plan_"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
