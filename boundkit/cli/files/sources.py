"""Open a file and hand it to the library that reads its format. The format is told from the content."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from boundkit.cli.files.grid import MAX_BYTES, MAX_SPARSE_COLUMNS, Grid, Names, ReadOptions, check_size, listing, tidy
from boundkit.cli.files.layout import SAMPLE_ROWS, Row, grid_of

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SEPARATORS = "\t;|,"  # a tie goes to the earlier one, since commas are also decimal marks
_LIBSVM_LINE = re.compile(r"^[ \t]*[-+]?[\d.]+(e[-+]?\d+)?[ \t]+(qid:\d+[ \t]+)?\d+:[-+.\d]", re.MULTILINE)


@dataclass(frozen=True)
class SparseRows:
    """A LIBSVM file. Column j of `X` is the feature that the file numbers j, so files of one source line up."""

    X: Any
    y: NDArray[np.float64]


def read_source(path: Path, options: ReadOptions, expected: Sequence[str]) -> Grid | SparseRows:
    """The content of `path`. `expected` are column names that would mark a row as the header."""
    data = read_bytes(path)
    if data.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
        return _read_parquet(data)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(data, options, expected)
    data = _as_utf8(data, options.encoding)
    start = data[:20_000].decode(errors="ignore")
    first_line = next((line for line in start.splitlines() if line.strip() and not line.startswith("#")), "")
    if options.separator is None and not set(first_line) & set(",;") and _is_libsvm(start, first_line):
        return _read_libsvm(data)
    separator = options.separator or _find_separator(data)
    grid = grid_of(_text_rows(data, separator), options.header_row, expected)
    grid.usual_decimal = None if separator == ";" else "."
    return grid


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if its name ends in .gz, .bz2 or .xz."""
    too_large = f"the file is over the limit of {MAX_BYTES // 2**20:,} MiB. Use a random sample of its rows."
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(too_large)
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
        try:
            data: bytes = stream.read(MAX_BYTES + 1)
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"the file cannot be read: {error}.") from error
    if len(data) > MAX_BYTES:
        raise ValueError(too_large)
    return data


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    from charset_normalizer import from_bytes

    # Numbers say too little about their language for a free guess, which takes French for Czech or Ukrainian.
    candidates = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(data, cp_isolation=candidates, threshold=float("inf"), preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)  # nearly any bytes are cp1252
    if match is None or "\0" in (text := str(match))[:100]:
        raise ValueError(
            f"the file is not {encoding or 'UTF-8 or Windows-1252'} text, Excel, Parquet or LIBSVM. If it is text, "
            "name its encoding with --encoding, such as utf-16-le for UTF-16 with no byte-order mark."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n").encode()


def _text_rows(data: bytes, separator: str, strict: bool = True) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if strict and reader.line_num > start:
                _check_quotes(start, cells, separator)
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ValueError(f"row {start} cannot be read ({error}). Look for a quote that is not closed.") from error


def _check_quotes(number: int, cells: list[str], separator: str) -> None:
    """A quote left open swallows the rows below it, and in the last column the row would still look whole."""
    for place, cell in enumerate(cells):
        lines = cell.splitlines()[1:]
        like_rows = sum(line.count(separator) == len(cells) - 1 > 0 for line in lines)
        if lines and like_rows >= 0.9 * len(lines):
            raise ValueError(f"row {number}, column {place + 1}: a quote takes in the rows below it. Close the quote.")


def _find_separator(data: bytes) -> str:
    """The separator that cuts the most rows into the same number of cells."""

    def agreement(separator: str) -> float:
        rows = (cells for _, cells in _text_rows(data, separator, strict=False) if "".join(cells).strip())
        widths = [len(cells) for cells in islice(rows, SAMPLE_ROWS)]
        counts = Counter(width for width in widths if width > 1)
        return max(counts.values(), default=0) / max(len(widths), 1)

    best = max(_SEPARATORS, key=agreement)
    return " " if agreement(best) < 0.25 and agreement(" ") > 0.9 else best


def _read_workbook(data: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            check_unpacked_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names
        if options.sheet is not None:
            if (place := Names(names).find(options.sheet)) is None:
                raise ValueError(f"--sheet {options.sheet!r} is not one of the sheets, {listing(names)}.")
            names = [names[place]]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)  # others tend to be covers and keys
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"the file cannot be read as a workbook: {error}.") from error
    if not sheet.height:
        raise ValueError("the sheet holds no data.")
    check_size(sheet.height, sheet.width)
    rows = ([_sheet_text(cell) for cell in row] for row in sheet.iter_rows(preserve_errors=True))
    grid = grid_of(enumerate(rows, start=1), options.header_row, expected)
    grid.typed = True
    if len(names) > 1:
        grid.notes.append(f"Read the sheet {sheet.name!r} of {listing(names)}; --sheet chooses another.")
    return grid


def _sheet_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # a sheet holds whole numbers as floats too
    return str(getattr(cell, "value", cell))  # an error cell has a value, such as #DIV/0!


def check_unpacked_size(archive: bytes) -> None:
    """Refuse a zip archive, as workbooks and model files are, that is past the limit once unpacked."""
    if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(archive)).infolist()) > MAX_BYTES:
        raise ValueError(f"the file unpacks to more than the limit of {MAX_BYTES // 2**20:,} MiB.")


def _read_parquet(data: bytes) -> Grid:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"the file cannot be read as Parquet: {error}") from error
    if not table.num_rows:
        raise ValueError("the file holds no data.")
    kept = [j for j, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    columns = [
        table[j].cast(table[j].type.value_type) if pa.types.is_dictionary(table[j].type) else table[j] for j in kept
    ]
    return Grid([tidy(table.column_names[j]) for j in kept], columns, np.arange(1, table.num_rows + 1))


def _is_libsvm(start: str, first_line: str) -> bool:
    # A row whose features are all zero is a label alone.
    return bool(_LIBSVM_LINE.match(first_line) or (len(first_line.split()) == 1 and _LIBSVM_LINE.search(start)))


def _read_libsvm(data: bytes) -> SparseRows:
    from sklearn.datasets import load_svmlight_file

    def fault(lines: list[bytes]) -> str | None:
        try:
            load(b"\n".join(lines))
        except (ValueError, OverflowError) as error:
            return str(error)
        return None

    def load(content: bytes) -> SparseRows:
        X, y = load_svmlight_file(io.BytesIO(content), zero_based=True)
        if not (np.isfinite(y).all() and np.isfinite(X.data).all()):
            raise ValueError("a value is not finite")
        if X.shape[1] > MAX_SPARSE_COLUMNS:
            raise ValueError(f"a feature's number is over the limit of {MAX_SPARSE_COLUMNS:,}")
        return SparseRows(X, y)

    try:
        return load(data)
    except (ValueError, OverflowError) as error:
        lines, number = data.splitlines(), 1
        while len(lines) > 1:  # the library does not say where it failed
            half = len(lines) // 2
            lines, number = (lines[:half], number) if fault(lines[:half]) else (lines[half:], number + half)
        raise ValueError(
            f"row {number} is not LIBSVM format, 'label 1:value 2:value ...': {fault(lines) or error}."
        ) from error
