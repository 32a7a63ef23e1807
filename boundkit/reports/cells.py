"""A table's raw values as text, the same in the terminal and on a page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

from boundkit.result import NumberStyle, Table
from boundkit.rounding import format_number
from boundkit.status import Status

_MISSING = "-"

# Control codes, the marks that reorder text, and surrogates, which no encoding accepts.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Cell:
    text: str
    status: Status | None = None

    @property
    def blank(self) -> bool:
        return self.text in (_MISSING, "")


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[Cell]
    numeric: bool


def visible(text: str) -> str:
    """`text` on one line, with control codes spelled out so that they cannot act."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], re.sub(r"\s*\n\s*", " ", text))


def columns_of(table: Table) -> list[Column]:
    """The table's columns, formatted. One that is empty in every row is left out."""
    columns = []
    for key in dict.fromkeys(key for row in table.rows for key in row):
        values = [row.get(key) for row in table.rows]
        cells = [
            Cell(_text(value, table.styles.get(key)), value if isinstance(value, Status) else None) for value in values
        ]
        if not all(cell.blank for cell in cells):
            numeric = any(isinstance(value, Number) and not isinstance(value, bool) for value in values)
            columns.append(Column(visible(str(key).replace("_", " ")), cells, numeric))
    return columns


def statuses_in(columns: list[Column]) -> list[Status]:
    """The statuses that occur in the columns, most trustworthy first."""
    found = {cell.status for column in columns for cell in column.cells}
    return [status for status in Status if status in found]


def _text(value: Any, style: NumberStyle | None) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None:
        return _MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return format_number(value, style or ("count" if isinstance(value, int) else "number"))
    if isinstance(value, Mapping):
        return ", ".join(f"{visible(str(key))}={_text(item, style)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(_text(item, style) for item in value)
    return visible(str(value))
