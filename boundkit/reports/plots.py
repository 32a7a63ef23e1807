"""Find a result's pictures, and draw them on a user's axes or as images for a page."""

from __future__ import annotations

import warnings
from base64 import b64encode
from dataclasses import dataclass
from importlib import import_module
from io import BytesIO
from typing import TYPE_CHECKING

from boundkit.reports.pictures.picture import WIDTH, Picture, pictures
from boundkit.reports.pictures.style import frame
from boundkit.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PICTURE_MODULES = {
    f"boundkit.{package}": f"boundkit.reports.pictures.{package}"
    for package in ("certificates", "estimators", "planning", "theory", "verify")
}
# Text stays text, which keeps the image small and lets the browser supply any script's letters.
_PAGE_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "boundkit", "font.size": 10.5}


@dataclass(frozen=True)
class Image:
    title: str
    caption: str
    uri: str


def pictures_of(result: Result) -> dict[str, Picture]:
    """The result's pictures by kind, main one first."""
    # Only the result's own package is loaded: the others would bring slow imports.
    for ancestor in type(result).__mro__:
        if module := _PICTURE_MODULES.get(".".join(ancestor.__module__.split(".")[:2])):
            import_module(module)
    return {picture.kind: picture for picture in pictures(result)}


def draw(result: Result, ax: Axes | None = None, kind: str | None = None) -> Axes:
    """Draw the picture named `kind`, or the main one, on `ax` or on a new pyplot figure."""
    available = pictures_of(result)
    if not available:
        raise ValueError(f"This {type(result).__name__} has nothing to draw; to_frame() gives its figures.")
    if kind is not None and kind not in available:
        raise ValueError(f"kind={kind!r} is not a picture of this result; choose from {list(available)}.")
    picture = available[kind or next(iter(available))]
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(WIDTH, picture.height), layout="constrained")
    return _paint(picture, ax)


def images_of(result: Result) -> list[Image]:
    """Every picture of the result as a data URI. This uses no pyplot, so no figure is left open."""
    return [Image(picture.title, picture.caption, _data_uri(picture)) for picture in pictures_of(result).values()]


def _paint(picture: Picture, ax: Axes) -> Axes:
    from matplotlib.axes import Axes

    if not isinstance(ax, Axes):
        raise TypeError(f"ax={ax!r} is not one matplotlib Axes; pass one, or name a picture with kind=.")
    picture.draw(ax)
    frame(ax, picture.title)
    return ax


def _data_uri(picture: Picture) -> str:
    from matplotlib import style
    from matplotlib.figure import Figure

    svg = BytesIO()
    with style.context(["default", _PAGE_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(WIDTH, picture.height))
        figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
        _paint(picture, figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
