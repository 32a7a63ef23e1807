"""What a column's cells mean: missing, numbers in one notation or another, or text."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from boundkit.cli.files.grid import tidy

# "-" and "none" are not here: they are real classes and categories in many files.
MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "<na>", "null")
LARGEST = 1e150  # squares of larger numbers overflow

OTHER_MARK = {".": ",", ",": "."}
_SPACING = "[ \u00a0\u202f'\u2019]"
_UNIT = "[$€£¥%]"
_LIKE_A_NUMBER = rf"^(?:{_UNIT}|[-+\x{{2212}}(.,\s])*\d(?:{_SPACING}|[\d.,])*(?:[eE][-+]?\d+)?(?:{_UNIT}|[-)\s])*$"
_DATE = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|\d\d?\.?[- ]\pL{3,9}\.?[- ](?:\d\d){1,2}"
    r"|\pL{3,9}\.? \d\d?, \d{4}|\d\d?:\d\d(?::\d\d\S*)?)(?:[T ].*)?$"
)
_BOOLEANS = ("false", "true")

Column: TypeAlias = pa.Array | pa.ChunkedArray


def is_typed_number(column: Column) -> bool:
    """Whether the column came as numbers, as in Parquet, rather than as text."""
    kind = column.type
    return any(test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))


def cleaned(column: Column, missing: Sequence[str]) -> Column:
    """Floats or trimmed text, with null for NaN and for the words in `missing`."""
    words = [word.strip().lower() for word in missing]
    if is_typed_number(column):
        numbers = column.cast(pa.float64(), safe=False)
        codes = pa.array([code for word in words if (code := as_float(word)) is not None], pa.float64())
        return pc.if_else(pc.or_(pc.is_nan(numbers), pc.is_in(numbers, codes)), None, numbers)
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(words)), None, text)


def holds_numbers(column: Column) -> bool:
    """Whether at least half of a cleaned column's cells, or most of its different values, are written like numbers."""
    if is_typed_number(column) or _plain_numbers(column) is not None or holds_booleans(column):
        return True
    values, counts = pc.value_counts(column.drop_null()).flatten()
    numeric = like_numbers(values) & ~like_dates(values)
    return bool(np.average(numeric, weights=counts.to_numpy()) >= 0.5 or numeric.mean() > 0.5)


def holds_booleans(column: Column) -> bool:
    """Whether a cleaned column holds only true and false."""
    return not is_typed_number(column) and _booleans(column) is not None


def like_numbers(cells: Column) -> NDArray[np.bool_]:
    """Which cells a person would take for numbers, in any notation."""
    return _matches(cells, _LIKE_A_NUMBER)


def like_dates(cells: Column) -> NDArray[np.bool_]:
    """Which cells are dates or times of day."""
    return _matches(cells, _DATE)


def decimal_mark(column: Column) -> str | None:
    """The mark that the column's own cells call for; None where they read as well with either."""
    if is_typed_number(column):
        return None
    # Most columns are settled by their first cells.
    for cells in (column[:1000], column):
        text = _bare(cells)
        point, comma = (int(_matches(text, _notation(mark)).sum()) for mark in ".,")
        if point != comma:
            return "." if point > comma else ","
        if not (ambiguous_cells(column, ".").any() or ambiguous_cells(column, ",").any()):
            break
    return None


def ambiguous_cells(column: Column, mark: str) -> NDArray[np.bool_]:
    """In a column that calls for no decimal mark, the cells whose value depends on the meaning of `mark`."""
    if is_typed_number(column):
        return np.zeros(len(column), dtype=bool)
    return pc.match_substring(column, mark).fill_null(False).to_numpy(zero_copy_only=False)


def to_numbers(column: Column, decimal: str = ".") -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """A cleaned column as floats, NaN where missing, and the positions of the cells that are no usable number."""
    numbers = column if is_typed_number(column) else _plain_numbers(column) if decimal == "." else None
    if numbers is None:
        numbers = _booleans(column)
    if numbers is None:
        text = _bare(column)
        text = pc.if_else(_matches(text, _notation(decimal)), text, None)
        text = pc.replace_substring_regex(text, f"{_SPACING}|[{OTHER_MARK[decimal]}]", "")
        numbers = pc.replace_substring(text, decimal, ".").cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    present = column.is_valid().to_numpy(zero_copy_only=False)
    return values, np.flatnonzero(present & ~(np.abs(values) <= LARGEST))


def category(value: object) -> str:
    """One spelling for a category: 3 and 3.0, or Paris, PARIS and "Paris.", are the same. A and a are not."""
    text = unicodedata.normalize("NFKC", tidy(value))
    if len(text) > 1:
        text = text.casefold().removesuffix(".")
    if text in _BOOLEANS:
        return str(_BOOLEANS.index(text))
    number = as_float(text)
    return text if number is None or abs(number) >= 2**53 else repr(number).removesuffix(".0")


def as_float(text: str) -> float | None:
    """A finite number in plain notation, or None."""
    number = float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) else math.nan
    return number if math.isfinite(number) else None


def _notation(decimal: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{_SPACING}|[{OTHER_MARK[decimal]}])\d{{3}})+"
    return rf"^[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"


def _bare(text: Column) -> Column:
    """The cells with a plain minus sign, and without a currency or percent sign that all of them share."""
    text = pc.replace_substring(text, "\u2212", "-")
    present = text.drop_null()
    unit = re.search(_UNIT, present[0].as_py()) if len(present) else None
    if unit and pc.all(pc.match_substring(present, unit[0])).as_py():
        return pc.utf8_trim_whitespace(pc.replace_substring(text, unit[0], "", max_replacements=1))
    return text


def _plain_numbers(text: Column) -> Column | None:
    try:
        text[:100].cast(pa.float64())  # a failing cast is slow, so let it fail early
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _booleans(text: Column) -> Column | None:
    codes = pc.index_in(pc.ascii_lower(text), pa.array(_BOOLEANS))
    return codes.cast(pa.float64()) if codes.null_count == text.null_count else None


def _matches(text: Column, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)
