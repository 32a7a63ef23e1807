"""Pictures of a degree study."""

from collections.abc import Iterator
from functools import partial
from math import sqrt

import numpy as np
from matplotlib.axes import Axes

from boundkit.planning.answers import Forecast, Purchase, SampleSize
from boundkit.planning.gaussian import GaussianAnalysis
from boundkit.planning.plan import Plan
from boundkit.reports.pictures import style
from boundkit.reports.pictures.picture import Picture, height_of_rows, pictures
from boundkit.rounding import format_number

_RANGE = "The circle is the forecast and the dashes are its 90% range. Neither is a guarantee."
_HORIZON = 100  # times the rows in hand; further out, the curves are flat and the measured part is squeezed


@pictures.register
def _plan(plan: Plan) -> Iterator[Picture]:
    yield Picture(
        "curves",
        "Error against rows, by degree (estimates)",
        "Dots are errors measured on rows that the model had not seen. Dashed lines forecast the error with more rows, "
        "and the shading is their 90% range, strongest for the degree to use now: the lowest that the rows cannot "
        "tell from the best. None of this is a guarantee.",
        partial(_curves, plan),
        4.2,
    )
    yield Picture(
        "degrees",
        "Best degree against rows (estimates)",
        "Each strip shows k(n), the degree that one criterion prefers as the number of rows grows. Grey means that the "
        "criterion says nothing at that size. The forecast is the one to act on.",
        partial(_degree_map, plan),
        height_of_rows(len(plan.criteria) + 1, row=0.45),
    )
    yield Picture(
        "bounds",
        "The forecast beside the bounds (estimates)",
        "What each criterion gives at the degree that it prefers. The bounds rest on constants measured on these rows, "
        "so they too are estimates. A line is missing where its bound says nothing.",
        partial(_criteria, plan),
    )
    yield Picture(
        "split",
        "Where the error comes from (estimates)",
        "The floor is the error that a degree would keep however many rows it had. More rows remove only the rest.",
        partial(_split, plan),
        height_of_rows(len(plan.curves) + 1),
    )


def _curves(plan: Plan, ax: Axes) -> None:
    sizes, chosen = np.array(plan.sizes), plan.best_degree()
    ahead = (sizes >= plan.n_samples) & (sizes <= _HORIZON * plan.n_samples)
    for curve in plan.curves:
        colour, lead = style.series_colour(curve.degree), curve.degree == chosen
        label, width = f"degree {curve.degree}{' (use)' * lead}", 2.4 if lead else 1.3
        ax.plot(curve.sizes, curve.validation_error, "o-", color=colour, markersize=3.5, linewidth=0.8)
        forecast, low, high = np.array([curve.forecast, curve.low, curve.high])[:, ahead]
        ax.plot(sizes[ahead], forecast, "--", color=colour, linewidth=width, label=label)
        ax.fill_between(sizes[ahead], low, high, color=colour, alpha=0.22 if lead else 0.07, linewidth=0)
    style.mark_size(ax, plan.n_samples)
    ax.set_ylim(0, None)
    style.size_axis(ax, "training rows")
    style.percent_axis(ax.yaxis, "error")
    style.legend(ax, columns=4)


def _degree_map(plan: Plan, ax: Axes) -> None:
    first, last = plan.sizes[0], plan.sizes[-1]
    spans = [
        (takeover.degree or 0, place, max(takeover.n, first), end)
        for place, criterion in enumerate(plan.criteria.values())
        for takeover, end in zip(criterion.takeovers, [*(t.n for t in criterion.takeovers[1:]), last], strict=True)
    ]
    for degree, place, start, end in sorted(spans):
        colour, label = (style.series_colour(degree), f"degree {degree}") if degree else ("#cccccc", "says nothing")
        ax.barh(place, end - start, 0.7, left=start, color=colour, alpha=0.45, edgecolor="white", label=label)
        if degree and end / start > (last / first) ** 0.03:
            ax.text(sqrt(start * end), place, str(degree), ha="center", va="center", weight="bold")
    style.mark_size(ax, plan.n_samples)
    style.named_rows(ax, list(plan.criteria))
    ax.set_xlim(first, last)
    style.size_axis(ax, "training rows")
    style.legend(ax, columns=4)


def _criteria(plan: Plan, ax: Axes) -> None:
    for number, (name, criterion) in enumerate(plan.criteria.items(), 1):
        values = [degree and criterion.values[degree][i] for i, degree in enumerate(criterion.best_degrees)]
        look = style.line_look(criterion.status, style.series_colour(number))
        ax.plot(plan.sizes, style.drawable(values), label=name, **look)
    style.mark_size(ax, plan.n_samples)
    ax.set_ylim(0, None)
    style.size_axis(ax, "training rows")
    style.percent_axis(ax.yaxis, "error, or a bound on it")
    style.legend(ax, columns=4)


def _split(plan: Plan, ax: Axes) -> None:
    places, floors = range(len(plan.curves)), [curve.floor for curve in plan.curves]
    removable = [curve.information_error for curve in plan.curves]
    ax.barh(places, floors, 0.6, color=style.GREY, alpha=0.6, label="floor")
    ax.barh(places, removable, 0.6, left=floors, color=style.BLUE, alpha=0.4, label="removed by more rows")
    style.named_rows(ax, [f"degree {curve.degree}" for curve in plan.curves])
    ax.set_xlim(0, None)
    style.percent_axis(ax.xaxis, f"error with {plan.n_samples:,} rows")
    style.legend(ax)


@pictures.register
def _forecast(result: Forecast) -> Iterator[Picture]:
    def draw(ax: Axes) -> None:
        _interval(ax, f"degree {result.degree}", result.low, result.error, result.high)
        ax.set_xlim(0, None)
        style.percent_axis(ax.xaxis, f"error with {format_number(result.n, 'count')} rows")
        style.legend(ax)

    yield Picture("interval", "Forecast error (estimate)", _RANGE, draw, height_of_rows(1))


@pictures.register
def _sample_size(result: SampleSize) -> Iterator[Picture]:
    def rows(n: int, low: int, ax: Axes) -> None:
        high = result.high or 10 * n
        _interval(ax, f"degree {result.degree}", low, n, high)
        if result.high is None:
            ax.plot(high, 0, ">", color=style.BLUE, label="open end")
        style.size_axis(ax, "training rows")
        style.legend(ax)

    def floor(ax: Axes) -> None:
        _interval(ax, "floor", result.floor_low, result.floor, result.floor_high)
        ax.axvline(result.target_error, color=style.GREY, linewidth=1, label="target")
        ax.set_xlim(0, None)
        style.percent_axis(ax.xaxis, "error with unlimited rows")
        style.legend(ax)

    if result.n and result.low:
        title = f"Rows for an error of {format_number(result.target_error, 'percent')} (estimate)"
        yield Picture("rows", title, _RANGE, partial(rows, result.n, result.low), height_of_rows(1))
    caption = "No number of rows reaches a target below the floor."
    yield Picture("floor", "The target against the floor (estimate)", caption, floor, height_of_rows(1))


@pictures.register
def _purchase(result: Purchase) -> Iterator[Picture]:
    def draw(ax: Axes) -> None:
        look = style.bar_look(result.status)
        style.labelled_bars(ax, [(f"degree {option.degree}", option.cost, look) for option in result.options], "number")
        ax.set_xlabel("cost")

    if result.options:
        caption = "What it would cost to reach the target at each degree that can reach it."
        yield Picture("costs", "Cost by degree (estimates)", caption, draw, height_of_rows(len(result.options)))


@pictures.register
def _gaussian(result: GaussianAnalysis) -> Iterator[Picture]:
    bars = [
        (f"{rule}, {where}", risk, style.bar_look(result.status))
        for where, risks in (("if Gaussian", result), ("on held-out rows", result.held_out))
        if risks is not None
        for rule, risk in (("linear", risks.linear_risk), ("quadratic", risks.quadratic_risk))
    ]

    def draw(ax: Axes) -> None:
        style.labelled_bars(ax, bars, "percent")
        style.percent_axis(ax.xaxis, "risk")

    caption = "Shorter is better. A quadratic is worth it when its bar is clearly shorter than the linear one."
    yield Picture("risks", f"Linear against quadratic ({result.status})", caption, draw, height_of_rows(len(bars)))


def _interval(ax: Axes, name: str, low: float, middle: float, high: float) -> None:
    ax.plot([low, high], [0, 0], "--", color=style.BLUE, label="90% range")
    ax.plot(middle, 0, "o", color=style.BLUE, markerfacecolor="white", label="forecast")
    style.named_rows(ax, [name])
