"""Pictures of the paths over beta and over the weight norm."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from boundkit.estimators.paths import BetaPath, WeightNormPath
from boundkit.reports.pictures import style
from boundkit.reports.pictures.picture import Picture, pictures
from boundkit.rounding import format_number

_TAILS = "VaR is the loss that a share beta of the training rows stays within, and CVaR is the mean loss of the rest."
_SHADING = "In the shaded range the problem is nonconvex, and a hollow point may be only a local optimum."
_ERROR = "The error on the rows that the model was fitted to, which promises nothing about new rows."


@pictures.register
def _path(path: BetaPath | WeightNormPath) -> Iterator[Picture]:
    if isinstance(path, BetaPath):
        subject, measure, errors = "beta", "training error", path.training_error
    else:
        subject, measure, errors = "weight norm", "training MSE", path.training_mse
    tails = partial(_draw, path, {"CVaR": path.cvar, "VaR": path.var}, subject, "training loss")
    yield Picture("tails", f"VaR and CVaR against {subject} (estimates)", f"{_TAILS} {_SHADING}", tails)
    error = partial(_draw, path, {measure: errors}, subject, measure)
    yield Picture("error", f"Training error against {subject} (estimates)", f"{_ERROR} {_SHADING}", error)


def _draw(path: BetaPath | WeightNormPath, series: dict[str, np.ndarray], xlabel: str, ylabel: str, ax: Axes) -> None:
    if isinstance(path, BetaPath):
        settings, limit, limit_name = path.betas, path.beta_bar, "beta_bar"
    else:
        settings, limit, limit_name = path.weight_norms, path.weight_norm_limit, "convex limit"
    order = settings.argsort()
    local = np.array(path.optimality) != "global"
    for number, (name, values) in enumerate(series.items(), 1):
        colour = style.series_colour(number)
        ax.plot(settings[order], values[order], "o--", color=colour, markersize=4, linewidth=1.2, label=name)
        ax.plot(settings[local], values[local], "o", color=colour, markersize=4, markerfacecolor="white")
    if limit < settings.max():
        style.shade(ax, limit, settings.max(), "nonconvex")
    # A limit far past the path would squeeze the path into a corner.
    if limit < 10 * settings.max():
        ax.axvline(limit, color=style.GREY, linewidth=1, label=f"{limit_name} {format_number(limit)}")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(axis="y", alpha=0.25)
    if "training error" in series:
        style.percent_axis(ax.yaxis, ylabel)
    style.legend(ax, columns=4)
