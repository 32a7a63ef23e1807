"""The look that all pictures share. Green, solid and filled is kept for guarantees."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from boundkit.result import NumberStyle
from boundkit.rounding import format_number
from boundkit.status import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GREEN, BLUE, AMBER, RED, PURPLE, GREY = "#12805c", "#2a6fbb", "#c47f00", "#c8372d", "#8e5bb5", "#777777"
# Matplotlib's logarithmic ticks overflow not far past this.
LARGEST = 1e150

_SERIES = (BLUE, "#e07b00", PURPLE, "#d1477a", "#1ba3c6", "#8c5a3c", "#a39200", "#4b4fa6", "#5f6b7a")
_LOOKS = {
    Status.GUARANTEE: (GREEN, "solid", ""),
    Status.CONDITIONAL: (AMBER, "dashdot", "////"),
    Status.ASYMPTOTIC: (PURPLE, "dotted", "...."),
    Status.ESTIMATE: (BLUE, "dashed", ""),
    Status.REFUTED: (RED, "dotted", "xxxx"),
}


def line_look(status: Status, colour: str | None = None) -> dict[str, Any]:
    usual_colour, dashes, _ = _LOOKS[status]
    return {"color": colour or usual_colour, "linestyle": dashes, "linewidth": 1.8}


def bar_look(status: Status) -> dict[str, Any]:
    colour, _, hatch = _LOOKS[status]
    return {"edgecolor": colour, "facecolor": colour if status is Status.GUARANTEE else "none", "hatch": hatch}


def series_colour(number: int) -> str:
    """The colour of series 1, 2, ..., so that a degree has the same one in every picture."""
    return _SERIES[(number - 1) % len(_SERIES)]


def frame(ax: Axes, title: str) -> None:
    ax.set_title(title, loc="left", fontweight="bold", fontsize="medium", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)


def legend(ax: Axes, columns: int = 3) -> None:
    """A legend under the axes, where it hides nothing, with each label once."""
    from matplotlib.transforms import ScaledTranslation

    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    below_the_labels = ax.transAxes + ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    ax.legend(
        list(entries.values()),
        list(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below_the_labels,
        ncols=columns,
        frameon=False,
        fontsize="small",
        columnspacing=1.2,
    )


def percent_axis(axis: Any, label: str) -> None:
    axis.set_major_formatter(lambda value, _: f"{100 * value:.6g}%")
    axis.set_label_text(label)
    axis.grid(alpha=0.25)


def size_axis(ax: Axes, label: str = "rows") -> None:
    """A logarithmic horizontal axis of sample sizes. Call it after drawing, when the range is known."""
    from matplotlib.ticker import LogLocator

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    if high < 300 * low:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(_size_text)
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    ax.set_xlabel(label)


def _size_text(n: float, _: float) -> str:
    if n >= 1e9:
        return f"{Decimal(f'{n:.0e}'):e}".replace("+", "")
    return f"{n / 1e6:g}M" if n >= 1e6 else f"{n / 1e3:g}k" if n >= 1e3 else f"{n:g}"


def named_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label rows 0, 1, ... from the top down. The names may be a user's, so they are never read as mathtext."""
    ax.set_yticks(range(len(names)), [name if len(name) <= 36 else f"{name[:35]}…" for name in names], parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, labelsize="small")


def beside(ax: Axes, x: float, y: float, text: str, **look: Any) -> None:
    """Write just to the right of a point."""
    ax.annotate(text, (x, y), (5, 0), textcoords="offset points", va="center", fontsize="small", **look)


def labelled_bars(ax: Axes, bars: Sequence[tuple[str, float, dict[str, Any]]], number_style: NumberStyle) -> None:
    """A row for each (name, value, look), with the value written at the end of its bar."""
    for place, (_, value, look) in enumerate(bars):
        ax.barh(place, max(value, 0), 0.6, **look)
        beside(ax, max(value, 0), place, format_number(value, number_style))
    named_rows(ax, [name for name, _, _ in bars])
    ax.set_xlim(0, 1.2 * max(value for _, value, _ in bars) or 1)


def shade(ax: Axes, low: float, high: float, label: str, colour: str = GREY) -> None:
    """Tint a range of the horizontal axis."""
    ax.axvspan(low, high, color=colour, alpha=0.1, linewidth=0, label=label)


def mark_size(ax: Axes, n: int) -> None:
    ax.axvline(n, color=GREY, linewidth=1, label=f"your {format_number(n, 'count')} rows")


def drawable(values: Iterable[float | None]) -> list[float]:
    """The values as floats, with a gap (NaN) for each that is missing or too large to draw."""
    return [float(value) if value is not None and abs(value) < LARGEST else float("nan") for value in values]
