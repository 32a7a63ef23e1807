"""k(n) by each family of bounds. The constants are measured, so every value is an estimate of a bound."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from boundkit.planning.bound_runs import SQUARED_LOSS, CvarRuns, PolynomialLossRuns
from boundkit.planning.curves import Curve
from boundkit.planning.forecaster import Forecaster
from boundkit.planning.hinge_runs import MOMENT
from boundkit.planning.inputs import Array
from boundkit.planning.jobs import Job, Measurer, Measures
from boundkit.planning.records import CriterionCurve, Takeover
from boundkit.planning.study import Study
from boundkit.status import Status
from boundkit.theory.catalogue import formula
from boundkit.theory.checks import suggestion
from boundkit.theory.tails import compression_bound

CRITERIA = ("forecast", "vapnik", "cvar", "polynomial_loss", "compression")
ON_REQUEST = ("cvar", "polynomial_loss")  # these need solves of their own

_BETA_SHARES = (0.05, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.86, 0.9, 0.93, 0.95, 0.97, 0.99)
_WEIGHT_BOUNDS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_EXTRA_ROWS = 4000
_EXPLICIT_ENTRIES = 20_000_000
_COMPRESSION_ROWS = 10**6  # here the bound is within about 0.2 points of the kept share, and more rows only cost time
_TAKEOVER_PRECISION = 1.02


@dataclass(frozen=True)
class Criterion:
    name: str
    basis: str
    values: dict[int, Callable[[Array], Array]]  # for each degree that it can judge, from sizes
    forecaster: Forecaster | None = None  # settles ties, where the criterion has a standard error

    def best_degree(self, n: int) -> int | None:
        return self._best(n, {degree: values[0] for degree, values in self._at([n]).items()})

    def curve(self, sizes: Sequence[int]) -> CriterionCurve:
        values = self._at(sizes)
        best = [self._best(n, {degree: row[i] for degree, row in values.items()}) for i, n in enumerate(sizes)]
        takeovers = [Takeover(sizes[0], best[0])]
        takeovers += [
            Takeover(self._change(sizes[i - 1], sizes[i], best[i]), best[i])
            for i in range(1, len(sizes))
            if best[i] != best[i - 1]
        ]
        return CriterionCurve(self.name, Status.ESTIMATE, self.basis, values, tuple(best), tuple(takeovers))

    def _at(self, sizes: Sequence[int]) -> dict[int, tuple[float, ...]]:
        return {degree: tuple(value(np.array(sizes, float)).tolist()) for degree, value in self.values.items()}

    def _best(self, n: int, values: dict[int, float]) -> int | None:
        if self.forecaster is not None:
            return self.forecaster.choose(n).curve.candidate.degree
        useful = {degree: value for degree, value in values.items() if value < 1}
        return min(useful, key=useful.__getitem__, default=None)

    def _change(self, before: int, after: int, degree: int | None) -> int:
        while after > _TAKEOVER_PRECISION * before + 2:
            middle = math.isqrt(before * after)
            before, after = (before, middle) if self.best_degree(middle) == degree else (middle, after)
        return after


def check_name(name: str) -> str:
    if name not in CRITERIA:
        raise ValueError(f"criterion={name!r} is unknown; pass one of {CRITERIA}.{suggestion(str(name), CRITERIA)}")
    return name


def criterion(name: str, study: Study | None, forecaster: Forecaster, delta: float, two_classes: bool) -> Criterion:
    """The criterion called `name`, after any solves that it needs."""
    by_degree = {degree: forecaster.of_degree(degree) for degree in forecaster.degrees}
    if check_name(name) == "forecast":
        values: dict = {degree: partial(_least_forecast, curves) for degree, curves in by_degree.items()}
        return Criterion(name, "the error forecast from the measured learning curves", values, forecaster)
    if name == "compression":
        share = delta / len(forecaster.curves)
        values = {degree: partial(_compression, curves, share) for degree, curves in by_degree.items()}
        return Criterion(name, "the compression bound, at the measured share of rows on or inside the margin", values)
    if not two_classes:
        return Criterion(name, "not applicable, since its theorem is for two classes", {})
    share = delta / len(by_degree)
    if name == "vapnik":
        values = {degree: partial(_vapnik, hinge_constants(curves, share)) for degree, curves in by_degree.items()}
        return Criterion(name, "Theorem 6.1's bound on the hinge risk, at estimated J and tau", values)

    if study is None:
        raise ValueError(
            f"criterion={name!r} needs solves on the training rows, which are not saved or copied with a search; "
            f"call plan_degree(X, y, criteria={name!r})."
        )
    chosen = [forecaster.best(forecaster.n_samples, degree) for degree in by_degree]
    if name == "cvar":
        runs = _extra_runs(study, chosen, CvarRuns, _BETA_SHARES)
        values = {degree: partial(_cvar, measures, share) for degree, measures in runs.items()}
        return Criterion(name, "Takeda's (12) at the best beta, with held-out CVaR and the sample's radius", values)
    explicit = [curve for curve in chosen if curve.dimension * _extra_size(curve) <= _EXPLICIT_ENTRIES]
    runs = _extra_runs(study, explicit, PolynomialLossRuns, _WEIGHT_BOUNDS)
    values = {
        degree: partial(_polynomial_loss, measures, share / len(_WEIGHT_BOUNDS)) for degree, measures in runs.items()
    }
    basis = "Lemma 5.2's bound on the squared loss, with held-out loss and sample moments"
    if len(explicit) < len(chosen):
        basis += "; degrees with too many monomials to write out are left out"
    return Criterion(name, basis, values)


def hinge_constants(curves: Sequence[Curve], delta: float) -> dict[str, float] | None:
    """Theorem 4.1's inputs for one degree, or None where no loss was seen and tau is undefined.

    Training and validation loss close in on J from either side, so J is put between them.
    """
    curve = min(curves, key=lambda curve: curve.mean("validation_hinge")[-1])
    train, validation, moment = (curve.mean(name)[-1] for name in ("train_hinge", "validation_hinge", "hinge_moment"))
    if validation == 0:
        return None
    tau = max(moment ** (1 / MOMENT) / validation, 1.0)
    return {
        "min_risk": (train + validation) / 2,
        "vc_dim": curve.dimension + 1,
        "delta": delta,
        "tau": tau,
        "p": MOMENT,
    }


def _least_forecast(curves: Sequence[Curve], n: Array) -> Array:
    return np.min([curve.error(n) for curve in curves], axis=0)


def _vapnik(constants: dict[str, float] | None, n: Array) -> Array:
    values = np.full(len(n), np.inf)
    if constants is not None and (enough := 2 * n >= constants["vc_dim"]).any():
        values[enough] = constants["min_risk"] + formula("vapnik_excess")(n=n[enough], **constants)
    return values


def _compression(curves: Sequence[Curve], delta: float, n: Array) -> Array:
    shares = np.min([_kept_rows(curve, n) for curve in curves], axis=0) / n
    rows = np.minimum(n, _COMPRESSION_ROWS)
    kept = np.minimum(np.ceil(shares * rows), rows)
    return np.array([compression_bound(int(count), int(size), delta) for count, size in zip(kept, rows, strict=True)])


def _kept_rows(curve: Curve, n: Array) -> Array:
    """Past the largest size, rows are kept at the rate of the last step, and no less often than they are wrong."""
    sizes = np.array([0, *curve.sizes])
    counts = sizes * np.array([0, *curve.mean("kept")])
    rate = max(min((counts[-1] - counts[-2]) / (sizes[-1] - sizes[-2]), counts[-1] / sizes[-1]), curve.floor)
    return np.interp(n, sizes, counts) + rate * np.maximum(n - curve.top, 0)


def _cvar(runs: Sequence[Measures], delta: float, n: Array) -> Array:
    usable = [run for run in runs if -2 * run["radius"] <= run["cvar"] < 0]
    bounds = [formula("cvar_margin")(n=n, delta=delta, **{name: float(run[name]) for name in run}) for run in usable]
    return np.min([np.full(len(n), np.inf), *bounds], axis=0)


def _polynomial_loss(runs: Sequence[Measures], delta: float, n: Array) -> Array:
    deviation = partial(formula("polynomial_loss_deviation"), n=n, loss=SQUARED_LOSS, delta=delta)
    bounds = [
        run["loss"] + deviation(moments=[float(x) for x in run["moments"]], weight_bound=float(run["weight_bound"]))
        for run in runs
        if np.isfinite([run["loss"], *run["moments"]]).all()
    ]
    return np.min([np.full(len(n), np.inf), *bounds], axis=0)


def _extra_size(curve: Curve) -> int:
    return max((size for size in curve.sizes if size <= _EXTRA_ROWS), default=curve.sizes[0])


def _extra_runs(
    study: Study, curves: Sequence[Curve], measurer: type[Measurer], settings: tuple[float, ...]
) -> dict[int, list[Measures]]:
    jobs = [
        Job(measurer, curve.candidate.degree, curve.candidate.n_components, _extra_size(curve), 0, settings)
        for curve in curves
    ]
    runs: dict[int, list[Measures]] = {}
    for job, _, measures in study.run(jobs):
        runs.setdefault(job.degree, []).append(measures)
    return runs
