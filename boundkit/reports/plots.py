"""Find a result's pictures, and draw them on a user's axes or as images for a page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from boundkit.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw(result: Result, ax: Axes | None = None, kind: str | None = None) -> Axes:
    raise ValueError(f"a {type(result).__name__} has no picture; use to_frame() for its figures")


def images_of(result: Result) -> list[Any]:
    return []
