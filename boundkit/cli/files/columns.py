"""Turn a grid's columns into arrays, and say where a cell does not fit its column."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from boundkit.cli.files import cells
from boundkit.cli.files.grid import Grid, ReadOptions, counted, listing, tidy


class Columns:
    """The values in a grid."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid, self._options = grid, options
        self._kept: NDArray[np.intp] | None = None
        self._decimal_commas = False
        self._missing_labels: dict[int, Sequence[str]] = {}

    def keep_labelled(self, target: int, missing: Sequence[str]) -> list[str]:
        """From here on, leave out the rows whose label is one of the words for `missing`. Returns a note on them."""
        self._missing_labels[target] = missing
        labelled = self._cleaned(target).is_valid().to_numpy()
        if labelled.all():
            return []
        if not labelled.any():
            raise ValueError(f"column {self._grid.names[target]!r} holds no labels.")
        self._kept = np.flatnonzero(labelled)
        rows = self._grid.rows[~labelled].tolist()
        words = [word for word in self._grid.columns[target].filter(~labelled).unique().to_pylist() if word]
        written = f" (written {listing(words)})" if words else ""
        return [
            f"Left out {counted(len(rows), 'row')} with no label{written}: {listing(rows)}. "
            "The result is about cases that get a label."
        ]

    def feature(self, place: int, as_text: bool | None) -> NDArray[Any]:
        """Floats, or text as objects. With `as_text` None, the cells decide."""
        column = self._cleaned(place)
        if as_text or (as_text is None and not cells.holds_numbers(column)):
            return _texts(column)
        return self._numbers(place, column)

    def labels(self, place: int, numeric: bool, as_written: bool) -> NDArray[Any]:
        """Floats for regression. Classes are integers where the file has only whole numbers, and otherwise text."""
        column = self._cleaned(place)
        if numeric:
            return self._numbers(place, column)
        if not as_written and cells.holds_numbers(column) and not cells.holds_booleans(column):
            numbers = self._numbers(place, column)
            if np.abs(numbers).max() < 2**53 and (numbers == np.round(numbers)).all():
                return numbers.astype(np.int64)
            column = pa.chunked_array([numbers])
        labels = _texts(column)
        spellings: dict[str, str] = {}
        for label in dict.fromkeys(labels):
            if not as_written and (other := spellings.setdefault(cells.category(label), label)) != label:
                raise ValueError(
                    f"{self._where(place, int(np.argmax(labels == label)))}: the labels {label!r} and {other!r} differ "
                    f"only in their spelling. Spell them alike, or give --categorical {self._grid.names[place]!r} "
                    "to keep them apart."
                )
        return labels

    def notes(self) -> list[str]:
        """How the numbers were read, where that is worth saying."""
        return ["Read the comma as the decimal mark."] if self._decimal_commas else []

    def _cleaned(self, place: int) -> cells.Column:
        column = self._grid.columns[place]
        missing = self._missing_labels.get(place, [*cells.MISSING, *self._options.missing])
        try:
            return cells.cleaned(column if self._kept is None else column.take(self._kept), missing)
        except pa.ArrowException as error:
            name = self._grid.names[place]
            raise ValueError(
                f"column {name!r} holds {column.type}, not numbers or text. Give --ignore {name!r}."
            ) from error

    def _numbers(self, place: int, column: cells.Column) -> NDArray[np.float64]:
        mark = self._options.decimal or cells.decimal_mark(column) or self._unsettled_mark(place, column)
        self._decimal_commas |= mark == ","
        values, strays = cells.to_numbers(column, mark)
        if len(strays):
            cell, name = column[strays[0]].as_py(), self._grid.names[place]
            written = f" with {mark!r} as the decimal mark" if cells.OTHER_MARK[mark] in str(cell) else ""
            fault = f"is not a number{written}" if np.isnan(values[strays[0]]) else f"is beyond {cells.LARGEST:g}"
            more = f", the first of {len(strays):,} such cells" if len(strays) > 1 else ""
            raise ValueError(
                f"{self._where(place, strays[0])}: {cell!r} {fault}{more}. Correct it, or give --missing {str(cell)!r} "
                f"if it means a missing value, --categorical {name!r} if the column holds categories, "
                f"or --ignore {name!r}."
            )
        return values

    def _unsettled_mark(self, place: int, column: cells.Column) -> str:
        """The decimal mark of a column such as 1.234, 5.678, which reads as well either way."""
        points, commas = (cells.ambiguous_cells(column, mark) for mark in ".,")
        if (self._grid.typed and points.any()) or not (points | commas).any():
            return "."
        if mark := self._mark_of_file or (None if commas.any() else self._grid.usual_decimal):
            return mark
        row = int(np.argmax(commas if commas.any() else points))
        if not cells.like_numbers(column[row : row + 1])[0]:
            return "."  # a stray word, which is reported as such
        raise ValueError(
            f"{self._where(place, row)}: {column[row].as_py()!r} could have a decimal mark or a thousands mark. "
            "Say which the decimal mark is, with --decimal point or --decimal comma."
        )

    @cached_property
    def _mark_of_file(self) -> str | None:
        columns = (self._cleaned(j) for j, column in enumerate(self._grid.columns) if column.type == pa.string())
        marks = {cells.decimal_mark(column) for column in columns if cells.holds_numbers(column)} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _where(self, place: int, row: int) -> str:
        number = self._grid.rows[row if self._kept is None else self._kept[row]]
        return f"row {number}, column {place + 1} ({self._grid.names[place]!r})"


def _texts(column: cells.Column) -> NDArray[np.object_]:
    values = pc.unique(column).drop_null()
    spell = cells.category if cells.is_typed_number(column) else tidy
    spellings = np.array([*map(spell, values.to_pylist()), np.nan], dtype=object)
    return spellings[pc.index_in(column, values).fill_null(-1).to_numpy()]
