"""What every result has in common: an answer, tables, notes, and the ways to show them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

# Bounds round away from what they promise, so that the printed figure is still a bound.
NumberStyle = Literal["percent", "percent_up", "percent_down", "number", "number_up", "count"]


@dataclass(frozen=True)
class Table:
    """Rows of raw values under the same keys. `styles` says how to print a column's numbers."""

    title: str
    rows: Sequence[Mapping[str, Any]]
    styles: Mapping[str, NumberStyle] = field(default_factory=dict)
    detail: bool = False  # shown in reports, and left out of the compact terminal form


class Result(ABC):
    """Base of everything that a user gets back. Subclasses that are dataclasses pass `repr=False`."""

    @abstractmethod
    def answer(self) -> str:
        """The result in a sentence or two, for someone who is not a theorist."""

    @abstractmethod
    def tables(self) -> Sequence[Table]:
        """The figures behind the answer, main table first."""

    def notes(self) -> Sequence[str]:
        """Assumptions, caveats and advice, in plain words."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON data: infinite and undefined numbers become None."""
        return {"answer": self.answer(), **plain_fields(self)}

    def to_frame(self) -> DataFrame:
        """The main table, unrounded."""
        from pandas import DataFrame

        return DataFrame(list(self.tables()[0].rows))

    def plot(self, ax: Axes | None = None, kind: str | None = None) -> Axes:
        """Draw the main picture, or the one of `plot_kinds()` named `kind`, on `ax` or on a new figure."""
        from boundkit.reports.plots import draw

        return draw(self, ax, kind)

    def plot_kinds(self) -> list[str]:
        """The names of the pictures that `plot` can draw, main one first."""
        from boundkit.reports.plots import pictures_of

        return list(pictures_of(self))

    def to_html(self) -> str:
        """A self-contained HTML page."""
        from boundkit.reports.html import page

        return page([self])

    def _repr_html_(self) -> str:
        from boundkit.reports.html import fragment

        return fragment(self)

    def __str__(self) -> str:
        from boundkit.reports.terminal import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.answer()}>"


def plain_fields(record: Any) -> dict[str, Any]:
    """The public fields of a dataclass as strict JSON data."""
    return {f.name: plain(getattr(record, f.name)) for f in fields(record) if not f.name.startswith("_")}


def plain(value: Any) -> Any:
    """`value` as strict JSON data."""
    if isinstance(value, Result):
        return value.to_dict()
    if is_dataclass(value):
        return plain_fields(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
