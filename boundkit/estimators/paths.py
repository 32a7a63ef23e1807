"""Warm-started paths over beta and over the weight norm."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from boundkit.result import NumberStyle, Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit_solvers.arrays import Array, Matrix

from .base import Task
from .beta_base import BetaModel
from .beta_svc import BetaSVC
from .beta_svr import BetaSVR

_POINTS = 20
_NOTE = "These figures describe the training rows. They promise nothing about new rows; certify a model for that."
M = TypeVar("M", bound=BetaModel)


@dataclass(frozen=True, repr=False, eq=False)
class _Path(Result):
    var: Array
    cvar: Array
    convex: Array
    optimality: tuple[str, ...]
    _models: tuple[Any, ...]

    @property
    def models(self) -> tuple[Any, ...]:
        """The fitted model at each point."""
        return self._models

    def notes(self) -> Sequence[str]:
        return (_NOTE,)

    def _table(
        self, title: str, first: dict[str, Array], last: dict[str, Array], styles: dict[str, NumberStyle]
    ) -> Table:
        columns: dict[str, Any] = first | {"VaR": self.var, "CVaR": self.cvar} | last
        rows = [
            {name: values[point].item() for name, values in columns.items()}
            | {"convex": bool(self.convex[point]), "optimum": self.optimality[point], "status": Status.ESTIMATE}
            for point in range(len(self.var))
        ]
        return Table(title, rows, styles)


@dataclass(frozen=True, repr=False, eq=False)
class BetaPath(_Path):
    """BetaSVC at each of `betas`."""

    betas: Array
    training_error: Array
    beta_min: float
    beta_bar: float

    def answer(self) -> str:
        best = int(self.training_error.argmin())
        return (
            f"The problem is convex for beta from {format_number(self.beta_min)} up to {format_number(self.beta_bar)}. "
            f"The least training error on this path is {format_number(self.training_error[best].item(), 'percent')}, "
            f"at beta = {format_number(self.betas[best].item())}."
        )

    def tables(self) -> Sequence[Table]:
        errors = {"training error": self.training_error}
        return (self._table("Path over beta", {"beta": self.betas}, errors, {"training error": "percent"}),)


@dataclass(frozen=True, repr=False, eq=False)
class WeightNormPath(_Path):
    """BetaSVR at each of `weight_norms`."""

    weight_norms: Array
    training_mse: Array
    beta: float
    weight_norm_limit: float

    def answer(self) -> str:
        best = int(self.training_mse.argmin())
        return (
            f"At beta = {format_number(self.beta)} the problem is convex for weight norms up to "
            f"{format_number(self.weight_norm_limit)}. The least mean squared training error on this path is "
            f"{format_number(self.training_mse[best].item())}, at a norm of "
            f"{format_number(self.weight_norms[best].item())}."
        )

    def tables(self) -> Sequence[Table]:
        errors = {"training MSE": self.training_mse}
        return (self._table("Path over the weight norm", {"weight norm": self.weight_norms}, errors, {}),)


def beta_path(X: Any, y: Any, betas: Any = None, *, sample_weight: Any = None, **parameters: Any) -> BetaPath:
    """Fit `BetaSVC(**parameters)` on two classes at each beta; by default at 20 across the feasible range."""
    template = BetaSVC(**parameters)
    X, tasks = template._prepare(X, y, sample_weight)
    if len(tasks) > 1:
        raise ValueError(f"y has {len(template.classes_)} classes, and each pair has its own path; pass two classes.")
    family = template._family(X, tasks[0])
    betas = _grid("betas", betas, np.linspace(template.beta_min_, 1, _POINTS + 2)[1:-1])
    limit = family.limit
    models, predictions = _walk(template, "beta", betas, X, tasks[0], family)
    errors = np.average((predictions > 0) != (tasks[0].y > 0), axis=1, weights=tasks[0].weight)
    return BetaPath(*_columns(models), betas, errors, template.beta_min_, limit)


def weight_norm_path(
    X: Any, y: Any, weight_norms: Any = None, *, sample_weight: Any = None, **parameters: Any
) -> WeightNormPath:
    """Fit `BetaSVR(**parameters)` at each norm; by default at 20 that reach a quarter past the convex limit."""
    template = BetaSVR(**parameters)
    X, tasks = template._prepare(X, y, sample_weight)
    family = template._family(X, tasks[0])
    limit = family.limit
    norms = _grid("weight_norms", weight_norms, np.linspace(0, 1.25 * (limit or 1), _POINTS + 1)[1:])
    models, predictions = _walk(template, "weight_norm", norms, X, tasks[0], family)
    errors = np.average((predictions - tasks[0].y) ** 2, axis=1, weights=tasks[0].weight)
    return WeightNormPath(*_columns(models), norms, errors, template.beta, limit)


def _grid(name: str, given: Any, default: Array) -> Array:
    values = default if given is None else np.array(given, dtype=float)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"{name}={given!r} is not valid; pass a list of numbers, or None for the default grid.")
    return values


def _walk(template: M, name: str, values: Array, X: Matrix, task: Task, family: Any) -> tuple[list[M], Array]:
    """The models, in the order of `values` though fitted in rising order, and their scores on the task's rows."""
    models = [copy(template).set_params(**{name: value}) for value in values.tolist()]
    for model in models:
        model._check_setting([task])
    for index in np.argsort(values):
        models[index]._fit_families(X, [task], [family])
    return models, np.array([model._machines.scores(X)[task.rows, 0] for model in models])


def _columns(models: Sequence[BetaModel]) -> tuple[Array, Array, Array, tuple[str, ...], tuple[Any, ...]]:
    var, cvar, convex = (np.array([getattr(model, name) for model in models]) for name in ("var_", "cvar_", "convex_"))
    return var, cvar, convex, tuple(model.optimality_ for model in models), tuple(models)
