"""The model that `certify` trains from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy.sparse import issparse
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline

from boundkit.cli.encoder import TableEncoder
from boundkit.cli.files.dataset import Dataset
from boundkit.estimators.beta_svr import BetaSVR
from boundkit.estimators.hinge_svc import HingeSVC
from boundkit.planning.search import DegreeSearchCV

_DEGREE_LIMIT = 3  # where the degrees are searched in full, rather than raced


@dataclass(frozen=True)
class Recipe:
    """The options that describe a model. What is None is chosen on the training rows."""

    kernel: str | None = None
    degree: int | None = None
    max_degree: int | None = None
    costs: Sequence[float] | None = None
    seed: int = 0
    jobs: int | None = None

    def check(self, regression: bool) -> None:
        """Refuse options that would have no effect."""
        if self.degree and self.max_degree:
            raise ValueError("--degree fixes the degree and --max-degree searches for it. Give one of them.")
        if (self.degree or self.max_degree) and self.kernel not in (None, "poly"):
            raise ValueError(f"--kernel {self.kernel} has no degree. Leave the degree out, or use --kernel poly.")
        if regression and self.costs:
            raise ValueError("--C is for classifiers. Regression trains a BetaSVR, which sets its own weight norm.")

    def pipeline(self, data: Dataset, missing: Sequence[str], regression: bool) -> Pipeline:
        """An unfitted model that starts from the file's columns, so that all it learns comes from its training rows."""
        return Pipeline(
            [("columns", TableEncoder(data.keep, tuple(missing))), ("svm", self._learner(issparse(data.X), regression))]
        )

    def _learner(self, sparse: bool, regression: bool) -> Any:
        kernel = self.kernel or ("linear" if sparse and not (self.degree or self.max_degree) else "poly")
        grid: dict[str, Sequence[float]] = {} if regression else {"C": self.costs or [1.0]}
        if kernel == "poly":
            if not (self.degree or regression or sparse):
                return DegreeSearchCV(self.max_degree, self.costs or None, self.seed, self.jobs)
            grid["degree"] = [self.degree] if self.degree else range(1, (self.max_degree or _DEGREE_LIMIT) + 1)
        model = BetaSVR(kernel=kernel, random_state=self.seed) if regression else HingeSVC(kernel=kernel)
        if all(len(values) == 1 for values in grid.values()):
            return model.set_params(**{name: values[0] for name, values in grid.items()})
        return GridSearchCV(
            model,
            grid,
            scoring="neg_mean_absolute_error" if regression else None,
            cv=KFold(3, shuffle=True, random_state=self.seed),
            n_jobs=self.jobs,
            error_score="raise",
        )


def without_search(fitted: Pipeline) -> Pipeline:
    """The same predictor without the search that chose it, which would carry the training rows into the saved file."""
    learner = getattr(fitted[-1], "best_estimator_", fitted[-1])
    return Pipeline([fitted.steps[0], *(learner.steps if isinstance(learner, Pipeline) else [("svm", learner)])])


def settings_of(model: Pipeline) -> dict[str, Any]:
    """The settings that the final SVM ended up with."""
    svm = model[-1]
    settings = {"estimator": type(svm).__name__, "kernel": svm.kernel}
    if svm.kernel == "poly":
        settings["degree"] = svm.degree
    return settings | ({"C": svm.C} if isinstance(svm, HingeSVC) else {"beta": svm.beta})
