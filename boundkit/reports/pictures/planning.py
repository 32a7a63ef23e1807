"""Pictures of a degree study."""

from collections.abc import Iterator
from functools import partial
from math import sqrt

import numpy as np
from matplotlib.axes import Axes

from boundkit.planning.plan import Plan
from boundkit.planning.records import CriterionCurve
from boundkit.reports.pictures import style
from boundkit.reports.pictures.picture import Picture, height_of_rows, pictures


@pictures.register
def _plan(plan: Plan) -> Iterator[Picture]:
    yield Picture(
        "curves",
        "Error against rows, by degree (estimates)",
        "Dots are errors measured on rows that the model had not seen. Dashed lines forecast the error with more rows, "
        "and the shading is their 90% range. None of this is a guarantee.",
        partial(_curves, plan),
        4.2,
    )
    yield Picture(
        "degrees",
        "Which degree to use, k(n)",
        "Each strip shows the degree that one criterion prefers as the number of rows grows. Grey means that the "
        "criterion says nothing at that size. The forecast is the one to act on.",
        partial(_degree_map, plan),
        height_of_rows(len(plan.criteria) + 1, row=0.45),
    )
    yield Picture(
        "split",
        "Where the error comes from (estimates)",
        "The floor is the error that a degree would keep however many rows it had. More rows remove only the rest.",
        partial(_split, plan),
        height_of_rows(len(plan.curves) + 1),
    )


def _curves(plan: Plan, ax: Axes) -> None:
    sizes = np.array(plan.sizes)
    for curve in plan.curves:
        colour = style.series_colour(curve.degree)
        ahead = sizes >= min(curve.sizes[-1], plan.n_samples)
        ax.plot(curve.sizes, curve.validation_error, "o-", color=colour, markersize=3.5, linewidth=0.8)
        ax.plot(sizes[ahead], np.array(curve.forecast)[ahead], "--", color=colour, label=f"degree {curve.degree}")
        ax.fill_between(sizes, curve.low, curve.high, where=ahead, color=colour, alpha=0.12, linewidth=0)
    style.mark_size(ax, plan.n_samples)
    ax.set_ylim(0, None)
    style.size_axis(ax, "training rows")
    style.percent_axis(ax.yaxis, "error")
    style.legend(ax, columns=4)


def _degree_map(plan: Plan, ax: Axes) -> None:
    for place, criterion in enumerate(plan.criteria.values()):
        _strip(ax, place, criterion, plan.sizes[0], plan.sizes[-1])
    style.mark_size(ax, plan.n_samples)
    style.named_rows(ax, [f"{name}\n({criterion.status})" for name, criterion in plan.criteria.items()])
    ax.set_xlim(plan.sizes[0], plan.sizes[-1])
    style.size_axis(ax, "training rows")
    style.legend(ax, columns=4)


def _strip(ax: Axes, place: int, criterion: CriterionCurve, first: int, last: int) -> None:
    starts = [max(takeover.n, first) for takeover in criterion.takeovers]
    for takeover, start, end in zip(criterion.takeovers, starts, [*starts[1:], last], strict=True):
        degree = takeover.degree
        colour, label = (style.series_colour(degree), f"degree {degree}") if degree else ("#cccccc", "says nothing")
        ax.barh(place, end - start, 0.7, left=start, color=colour, alpha=0.45, edgecolor="white", label=label)
        if degree and end / start > (last / first) ** 0.03:
            ax.text(sqrt(start * end), place, str(degree), ha="center", va="center", weight="bold")


def _split(plan: Plan, ax: Axes) -> None:
    places, floors = range(len(plan.curves)), [curve.floor for curve in plan.curves]
    removable = [curve.information_error for curve in plan.curves]
    ax.barh(places, floors, 0.6, color=style.GREY, alpha=0.6, label="floor")
    ax.barh(places, removable, 0.6, left=floors, color=style.BLUE, alpha=0.4, label="removed by more rows")
    style.named_rows(ax, [f"degree {curve.degree}" for curve in plan.curves])
    style.percent_axis(ax.xaxis, f"error with {plan.n_samples:,} rows")
    style.legend(ax)
