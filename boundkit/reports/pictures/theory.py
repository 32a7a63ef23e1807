"""Pictures of the calculator's results."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from boundkit.reports.pictures import style
from boundkit.reports.pictures.picture import Picture, pictures
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit.theory.approximation import LossApproximation
from boundkit.theory.calculator import Evaluation, Inversion
from boundkit.theory.degree_choice import OptimalDegree
from boundkit.theory.formula import Kind
from boundkit.theory.sample_sizes import SampleSizeComparison


@pictures.register
def _formula(result: Evaluation | Inversion) -> Iterator[Picture]:
    sizes, values = np.array(style.drawable(result.curve_n)), np.array(style.drawable(result.curve_values))
    if np.isfinite(sizes + values).any():
        yield Picture(
            "bound",
            f"{result.name} against n",
            "How the value moves with the number of rows, if every other input stays as it is.",
            partial(_against_n, result, sizes, values),
        )


def _against_n(result: Evaluation | Inversion, sizes: np.ndarray, values: np.ndarray, ax: Axes) -> None:
    look = style.line_look(result.status)
    ax.plot(sizes, values, label=f"{result.name} ({result.status})", **look)
    n = result.inputs["n"]
    here = f"{format_number(result.value, result.style)} at n = {format_number(n, 'count')}"
    ax.plot(*style.drawable([n, result.value]), "o", color=look["color"], label=here)
    if isinstance(result, Inversion):
        ax.axhline(result.target, color=style.GREY, linewidth=1, label="target")
    style.size_axis(ax, "rows, n")
    _value_axis(result, values[np.isfinite(values)], ax)
    style.legend(ax, columns=2)


def _value_axis(result: Evaluation | Inversion, values: np.ndarray, ax: Axes) -> None:
    """Show the range in which the bound says something, unless the value asked for lies outside it."""
    least, greatest = values.min(), values.max()
    if result.kind is Kind.PROBABILITY:
        greatest = min(greatest, 1.2 * max(1, least, result.value if result.value < style.LARGEST else 0))
        if greatest > 1:
            ax.axhspan(1, 1.05 * greatest, color=style.GREY, alpha=0.15, linewidth=0, label="says nothing")
    if least > 0 and greatest > 30 * least and result.kind is not Kind.LOWER:
        ax.set(yscale="log", ylim=(0.8 * least, 1.05 * greatest))
    elif result.kind is not Kind.QUANTITY:
        ax.set_ylim(0, 1.05 * greatest if greatest > 0 else 1)
    ax.set_ylabel(result.kind)
    ax.grid(axis="y", alpha=0.25)
    if result.kind in (Kind.PROBABILITY, Kind.LOWER):
        style.percent_axis(ax.yaxis, result.kind)


@pictures.register
def _optimal_degree(result: OptimalDegree) -> Iterator[Picture]:
    rows = sorted((row for row in result.rows if row.n < style.LARGEST), key=lambda row: row.n)

    def draw(ax: Axes) -> None:
        sizes = style.drawable(row.n for row in rows)
        degrees, law = style.drawable(row.degree for row in rows), style.drawable(row.law for row in rows)
        ax.plot(sizes, degrees, marker="o", label=f"least bound ({result.status})", **style.line_look(result.status))
        ax.plot(
            sizes, law, marker=".", label="log n / (2 log log n) (asymptotic)", **style.line_look(Status.ASYMPTOTIC)
        )
        ax.set(ylabel="degree", ylim=(0, None))
        ax.locator_params(axis="y", integer=True)
        style.size_axis(ax, "rows, n")
        style.legend(ax, columns=2)

    if any(row.degree or row.law for row in rows):
        caption = "The degree with the least bound at each sample size. There is no point where every bound is vacuous."
        yield Picture("degrees", "Best degree against n", caption, draw)


@pictures.register
def _sample_sizes(result: SampleSizeComparison) -> Iterator[Picture]:
    rows = sorted((row for row in result.rows if row.exact < style.LARGEST), key=lambda row: row.epsilon)

    def draw(ax: Axes) -> None:
        epsilons = [row.epsilon for row in rows]
        ax.axhline(1, label="exact (conditional)", **style.line_look(Status.CONDITIONAL))
        for number, form in enumerate(("lambert", "refined", "asymptotic"), 3):
            shares = style.drawable((size := getattr(row, form)) and size / row.exact for row in rows)
            look = style.line_look(Status.ASYMPTOTIC, style.series_colour(number))
            ax.plot(epsilons, shares, marker=".", label=f"{form} form (asymptotic)", **look)
        ax.set(xscale="log", xlabel="excess risk, epsilon", ylim=(0, None))
        ax.invert_xaxis()
        style.percent_axis(ax.yaxis, "share of the exact size")
        style.legend(ax, columns=2)

    if rows:
        caption = "Below 100%, an asymptotic form asks for fewer rows than the proof needs."
        yield Picture("sizes", "Asymptotic sample sizes against the exact one", caption, draw)


@pictures.register
def _approximation(result: LossApproximation) -> Iterator[Picture]:
    def draw(ax: Axes) -> None:
        margins = np.linspace(-result.score_bound, result.score_bound, 201)
        loss = result.loss(margins, 1)
        look = style.line_look(result.status)
        ax.plot(margins, loss, label=f"polynomial of degree {result.degree}", **look)
        band = f"where the loss lies ({result.status})"
        ax.fill_between(margins, loss - result.error, loss + result.error, color=look["color"], alpha=0.2, label=band)
        ax.set(xlabel="margin, y g", ylabel="loss")
        style.legend(ax, columns=2)

    # With larger coefficients, the drawing would show floating-point noise and not the polynomial.
    if result.coefficient_sum < 1e12:
        caption = "The original loss lies within the band around the polynomial."
        yield Picture("loss", "A polynomial in place of the loss", caption, draw)
