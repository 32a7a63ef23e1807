"""A file's cells under their column names, and the choices that say how to read them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

MAX_BYTES = 2**30
MAX_CELLS = 100_000_000
MAX_COLUMNS = 50_000
MAX_SPARSE_COLUMNS = 50_000_000


@dataclass(frozen=True)
class ReadOptions:
    """The command-line options about files. None means that the file decides."""

    target: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()
    missing: Sequence[str] = ()
    header_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass
class Grid:
    """Columns as the file holds them. `rows` gives each row's number in the file, for messages."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    rows: NDArray[np.int64]
    has_header: bool = True
    usual_decimal: str | None = "."  # what 1.234 means when no cell settles it; None where either is likely
    typed: bool = False  # numbers were stored as numbers, so a point in one is a decimal point
    notes: list[str] = field(default_factory=list)


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is past the limits."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}. Use LIBSVM format for wide data.")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"the table has more than {MAX_CELLS:,} cells, which is the limit. Use a random sample.")


def tidy(name: object) -> str:
    """A name without the differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


class Names:
    """Finds a name as written, or else in any letter case."""

    def __init__(self, names: Sequence[object]) -> None:
        self.names = [tidy(name) for name in names]
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            self._places.setdefault(name.casefold(), []).append(place)

    def find(self, wanted: object) -> int | None:
        """The position of `wanted`, or None."""
        name = tidy(wanted)
        alike = self._places.get(name.casefold(), [])
        places = [place for place in alike if self.names[place] == name] or alike
        if len(places) > 1:
            raise ValueError(
                f"{name!r} could be any of {listing([self.names[place] for place in places])}, "
                f"at positions {listing([place + 1 for place in places])}. Spell it exactly, or rename one."
            )
        return places[0] if places else None

    def column(self, wanted: str, option: str) -> int:
        """The position of the column that an option names: by name, by number from 1, or as first or last."""
        if (place := self.find(wanted)) is not None:
            return place
        number = {"first": "1", "last": "-1"}.get(wanted.casefold(), wanted)
        if re.fullmatch(r"-?[1-9][0-9]*", number) and abs(int(number)) <= len(self.names):
            return int(number) - 1 if int(number) > 0 else int(number) + len(self.names)
        raise ValueError(
            f"{option} {wanted!r} is not a column. The columns are {listing(self.names, 12)}. Give a name, a number "
            f"from 1 to {len(self.names)}, 'first' or 'last'. If those look wrong, see --header-row and --encoding."
        )


def listing(items: Sequence[object], most: int = 6) -> str:
    """The first few items and the last, for a message."""
    shown = [text if len(text := repr(item)) <= 60 else text[:57] + "..." for item in [*items[:most], *items[-1:]]]
    if len(items) <= most:
        return ", ".join(shown[:-1])
    return f"{', '.join(shown[: most - 1])}, ... {shown[-1]} ({len(items):,} in all)"


def counted(number: int, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
