"""Find the table in the rows of a text file or sheet: titles above it, its header, empty rows and totals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from boundkit.cli.files.cells import MISSING, like_numbers
from boundkit.cli.files.grid import Grid, check_size, counted, listing, tidy

Row = tuple[int, list[str]]  # its number in the file, and its cells

SAMPLE_ROWS = 100
_BLOCK_CELLS = 200_000
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt", re.IGNORECASE)


def grid_of(rows: Iterator[Row], header_row: int | None, expected: Sequence[str]) -> Grid:
    """The table in `rows`. A row that holds one of the `expected` column names is known to be the header."""
    rows = (row for row in rows if row[0] >= (header_row or 0) and any(map(str.strip, row[1])))
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise ValueError(f"--header-row {header_row} is past the end." if header_row else "the file holds no data.")
    width = Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0][0]
    check_size(1, width)
    top, has_header = (0, header_row > 0) if header_row is not None else _find_top(sample, width, expected)
    header = sample[top][1] if has_header else []
    if _extent(header) > width:
        width = len(header)  # so that the first short row is reported
    grid = _collect(chain(sample[top + has_header :], rows), width, header)
    if has_header and len(header) < width and any(_has_text(column) for column in grid.columns[len(header) :]):
        raise ValueError(
            f"the header in row {sample[top][0]} has {counted(len(header), 'name')}, but the rows below have {width} "
            f"cells, so column {len(header) + 1} has no name. Name every column, and quote cells that hold the "
            "separator, such as numbers with decimal commas."
        )
    if top:
        grid.notes.append(f"Skipped {counted(top, 'row')} above the table, which starts in row {sample[top][0]}.")
    if not has_header:
        grid.notes.append(f"The file has no header, so its columns are called column1 to column{width}.")
    return grid


def _find_top(sample: list[Row], width: int, expected: Sequence[str]) -> tuple[int, bool]:
    """Where the table starts, and whether it starts with a header."""
    rows = [[cell.strip() for cell in cells] for _, cells in sample]
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(rows) // 2]
    wanted = {tidy(name).casefold() for name in expected if not name.lstrip("-").isdecimal()}
    named = [i for i, row in enumerate(rows) if wanted & {tidy(cell).casefold() for cell in row} and filled[i] > 1]
    if named and len(named) <= 2:  # a title may repeat a name; a value of the data would recur more often
        return max(named, key=filled.__getitem__), True
    top = next((i for i, row in enumerate(rows) if filled[i] >= usual or not _is_title(row, width)), 0)
    return top, _is_header(rows[top], [row for row in rows[top + 1 :] if len(row) == width])


def _is_title(row: list[str], width: int) -> bool:
    cells = [cell for cell in row if cell]
    if len(cells) == 1:
        return True
    is_setting = len(cells) == 2 and bool(row[0])  # such as "Exported, 2024-01-31"
    return (is_setting or len(cells) <= width // 2) and not like_numbers(pa.array(cells[:1]))[0]


def _is_header(first: list[str], below: list[list[str]]) -> bool:
    if not below:
        return True
    counting = [int(cell) for cell in first if cell.isdecimal()]
    if len(counting) > 2 and counting == list(range(len(counting))):
        return True  # what pandas writes for a frame with no names
    width = min(len(first), len(below[0]))
    cells = np.array([row[:width] for row in (first, *below)], dtype=object)
    flat = pa.array(cells.ravel(), pa.string())
    numbers = like_numbers(flat).reshape(cells.shape)
    words = ~numbers & np.array([cell.lower() not in MISSING for cell in cells.ravel()]).reshape(cells.shape)
    numeric = numbers[1:].sum(axis=0) > words[1:].sum(axis=0)
    if numeric.any():
        return bool(words[0, numeric].sum() > numbers[0, numeric].sum())
    return not (words[0] & (cells[1:] == cells[0]).any(axis=0)).any()


def _collect(rows: Iterator[Row], width: int, header: list[str]) -> Grid:
    """Rows go into Arrow a block at a time, where a cell takes a few bytes rather than a Python object."""
    blocks: list[pa.Array] = []
    numbers: list[int] = []
    while block := list(islice(rows, max(100, _BLOCK_CELLS // width))):
        check_size(len(numbers) + len(block), width)
        numbers += [number for number, _ in block]
        cells = [row if len(row) == width else _even(number, row, width, header) for number, row in block]
        blocks.append(pa.array(cells, pa.list_(pa.string(), width)).flatten())
        last = block[-1]
    if not numbers:
        raise ValueError("the file has a header and no rows of data.")
    starts = [np.arange(0, len(block), width) for block in blocks]
    pieces = list(zip(blocks, starts, strict=True))
    columns = [pa.chunked_array([block.take(start + j) for block, start in pieces]) for j in range(width)]
    grid = Grid([_name(header, j) for j in range(width)], columns, np.array(numbers), has_header=bool(header))
    place, word = next((j, cell) for j, cell in enumerate(last[1]) if cell.strip())
    if _TOTAL.fullmatch(word.strip()) and columns[place].index(word).as_py() == len(numbers) - 1 > 0:
        grid.columns, grid.rows = [column[:-1] for column in columns], grid.rows[:-1]
        grid.notes.append(f"Skipped row {last[0]}, which holds totals.")
    while not any(header[len(grid.columns) - 1 :]) and not _has_text(grid.columns[-1]):
        del grid.columns[-1], grid.names[-1]  # a separator at the end of every row
    return grid


def _even(number: int, cells: list[str], width: int, header: list[str]) -> list[str]:
    """A row that differs in length only by separators at its end."""
    if _extent(cells) <= width and len(cells) >= (_extent(header) or width):
        return (cells + [""] * width)[:width]
    if len(cells) < width:
        fault = f"column {_name(header, len(cells))!r} is missing. Keep the separators around a missing value"
    else:
        extra = listing(cells[width:], 3)
        fault = f"column {width + 1} holds {extra}, after the last one. Quote cells that hold the separator"
    raise ValueError(
        f"row {number} has {counted(len(cells), 'cell')} where the table has {width}: {fault}, or remove the row."
    )


def _name(header: list[str], place: int) -> str:
    if header and place == 0:
        return tidy(header[0]) or "Unnamed: 0"  # the row names that pandas and R write, as pandas calls them
    return (tidy(header[place]) if place < len(header) else "") or f"column{place + 1}"


def _extent(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def _has_text(column: pa.ChunkedArray) -> bool:
    return any(cell.as_py().strip() for cell in column.unique())
