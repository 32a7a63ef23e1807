"""A plan in words and tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from boundkit.planning.answers import ERROR_STYLES, FAR, count, percent, span
from boundkit.planning.criteria import CRITERIA
from boundkit.planning.records import CriterionCurve, Takeover
from boundkit.result import NumberStyle, Table, plain_fields
from boundkit.status import Status

if TYPE_CHECKING:
    from boundkit.planning.plan import Plan

_VACUOUS = "vacuous"


def answer(plan: Plan) -> str:
    now, later = plan.forecast(), plan.forecast(10 * plan.n_samples)
    if not plan.has_signal:
        return (
            f"With your {count(now.n)} rows, no degree clearly beats chance, so no gain is forecast from more rows. "
            f"If you must choose, use degree {now.degree}: expect {percent(now.error)} errors "
            f"({span(now.low, now.high)})."
        )
    return (
        f"With your {count(now.n)} rows, use degree {now.degree}: expect {percent(now.error)} errors "
        f"({span(now.low, now.high)}). With {count(later.n)} rows, "
        f"{'keep' if later.degree == now.degree else 'use'} degree {later.degree} and expect {percent(later.error)} "
        f"({span(later.low, later.high)})."
    )


def tables(plan: Plan) -> list[Table]:
    sizes = [plan.n_samples * factor for factor in (1, 10, 100)]
    found = [
        _degrees(plan),
        Table("With more rows", [plan.forecast(n).row() for n in sizes], ERROR_STYLES),
        _bounds(plan),
        Table("The degree that each criterion prefers", [_criterion_row(plan, name) for name in CRITERIA]),
        _error_split(plan),
        _measurements(plan),
    ]
    if plan.failures:
        found.append(Table("Failed solves", [plain_fields(failure) for failure in plan.failures], detail=True))
    return found


def notes(plan: Plan) -> list[str]:
    now = plan.forecast()
    found = []
    if len(now.tied) > 1:
        found.append(f"These rows cannot tell degrees {_listed(now.tied)} apart, so the lowest is preferred.")
    if now.error >= 0.9 * plan.baseline_error:
        found.append(
            f"Always naming the commonest class gives {percent(plan.baseline_error)} errors, and no degree does much "
            "better. Look for other features, or for a measure other than the error rate."
        )
    if plan.failures:
        found.append(
            f"{count(len(plan.failures))} of {count(plan.n_solves)} solves failed and were left out. The first, at "
            f"degree {plan.failures[0].degree}: {plan.failures[0].reason}"
        )
    found.append(plan.degree_reason)
    if now.degree == plan.degrees[-1]:
        found.append("The best degree is the highest that was tried, so a higher one may do better still.")
    if now.extrapolation > 1.5:
        found.append(
            f"To limit the work, degree {now.degree} was solved on up to {count(round(now.n / now.extrapolation))} "
            "rows, and forecast from there."
        )
    found.append(f"Past {FAR} times the largest size solved, forecasts are far extrapolations with wider intervals.")
    found += [f"{name}: {curve.basis}." for name, curve in plan.criteria.items() if name != "forecast"]
    found.append(
        "Nothing here is a guarantee: the bounds rest on constants and scaling measured on these rows. To bound the "
        "error of the model that you deploy, use `boundkit certify` or CertifiedClassifier."
    )
    return found


def _degrees(plan: Plan) -> Table:
    rows = []
    for curve in plan.curves:
        forecast = plan.forecast(degree=curve.degree)
        verdict = "use" if curve.degree == forecast.tied[0] else "tied" if curve.degree in forecast.tied else None
        rows.append(
            {
                "degree": curve.degree,
                "C": curve.C,
                "columns": curve.n_components,
                "training": curve.train_error[-1],
                "validation": curve.validation_error[-1],
                "forecast": forecast.error,
                "low": forecast.low,
                "high": forecast.high,
                "choice": verdict,
                "status": Status.ESTIMATE,
            }
        )
    styles = {**ERROR_STYLES, **_percents("training", "validation", "forecast")}
    return Table(f"Error of each degree, measured and forecast for {count(plan.n_samples)} rows", rows, styles)


def _bounds(plan: Plan) -> Table:
    here = plan.sizes.index(plan.n_samples)

    def value(curve: CriterionCurve, degree: int) -> float | str | None:
        if degree not in curve.values:
            return None
        return curve.values[degree][here] if curve.values[degree][here] < 1 else _VACUOUS

    rows = [
        {"degree": degree, **{name: value(curve, degree) for name, curve in plan.criteria.items()}}
        | {"status": Status.ESTIMATE}
        for degree in plan.degrees
    ]
    styles: dict[str, NumberStyle] = {**dict.fromkeys(CRITERIA, "percent_up"), "forecast": "percent"}
    return Table(f"The forecast beside the bounds at {count(plan.n_samples)} rows", rows, styles)


def _criterion_row(plan: Plan, name: str) -> dict[str, object]:
    curve = plan.criteria.get(name)
    if curve is None or not curve.values:
        return {"criterion": name, "now": "not run" if curve is None else "not applicable"}
    now, later = (curve.best_degrees[plan.sizes.index(plan.n_samples * factor)] for factor in (1, 10))
    changes = [_takeover(takeover) for takeover in curve.takeovers if takeover.n > plan.n_samples]
    return {
        "criterion": name,
        "now": now or _VACUOUS,
        "at_10x": later or _VACUOUS,
        "takeovers": "; ".join(changes) or "none",
        "status": curve.status,
    }


def _takeover(takeover: Takeover) -> str:
    return f"{takeover.degree or _VACUOUS} from {_rough(takeover.n)} rows"


def _rough(n: int) -> str:
    return count(float(f"{n:.2g}"))


def _error_split(plan: Plan) -> Table:
    rows = [
        {
            "degree": curve.degree,
            "coefficients": curve.dimension,
            "floor": curve.floor,
            "approximation_error": round(curve.approximation_error, 4),
            "information_error": round(curve.information_error, 4),
            "status": Status.ESTIMATE,
        }
        for curve in plan.curves
    ]
    title = "What a better degree would remove (approximation), and what more rows would (information)"
    return Table(title, rows, _percents("floor", "approximation_error", "information_error"), detail=True)


def _measurements(plan: Plan) -> Table:
    rows = [
        {"degree": curve.degree, "rows": size, "training": train, "validation": validation, "status": Status.ESTIMATE}
        for curve in plan.curves
        for size, train, validation in zip(curve.sizes, curve.train_error, curve.validation_error, strict=True)
    ]
    return Table("Measured learning curves", rows, _percents("training", "validation"), detail=True)


def _percents(*names: str) -> dict[str, NumberStyle]:
    return dict.fromkeys(names, "percent")


def _listed(degrees: tuple[int, ...]) -> str:
    return f"{', '.join(map(str, degrees[:-1]))} and {degrees[-1]}"
