"""What a picture is, and how a result type declares its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import singledispatch
from typing import TYPE_CHECKING

from boundkit.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH, HEIGHT = 6.0, 3.7  # inches; small enough that the lettering is still legible on a phone


@dataclass(frozen=True)
class Picture:
    """`kind` is the name that `plot` takes. `caption` tells a reader who is no theorist how to read it."""

    kind: str
    title: str
    caption: str
    draw: Callable[[Axes], object]
    height: float = HEIGHT


@singledispatch
def pictures(result: Result) -> Iterable[Picture]:
    """The pictures that `result` has the figures for, main one first."""
    return ()


def height_of_rows(count: int, row: float = 0.36) -> float:
    """The height of a picture that gives each of `count` things a row."""
    return 1.4 + row * count
