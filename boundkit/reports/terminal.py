"""Any result as terminal text: the answer, then compact tables, then notes."""

from io import StringIO

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from boundkit.reports.cells import Cell, Column, columns_of, visible
from boundkit.result import Result
from boundkit.status import Status

_GAP = 2
_WIDEST_PROSE = 100
_NARROWEST_PROSE = 22
_STATUS_STYLES = {Status.GUARANTEE: "bold green", Status.CONDITIONAL: "yellow", Status.REFUTED: "red"}


def show(result: Result, console: Console) -> None:
    """Print `result`. Everything goes through `Text`, so nothing in it is read as markup."""
    prose_width = min(console.width, _WIDEST_PROSE)
    console.print(Text(visible(result.answer()), style="bold"), width=prose_width)
    for table in result.tables():
        if not table.detail and (columns := columns_of(table)):
            console.print()
            console.print(Text(visible(table.title), style="bold"))
            widths = _fitting_widths(columns, console.width)
            console.print(_side_by_side(columns, widths) if widths else _stacked(columns))
    if notes := result.notes():
        console.print()
        console.print(_hanging([(Text("-"), Text(visible(note))) for note in notes], gap=1), width=prose_width)


def as_text(result: Result, width: int = 80) -> str:
    """What `show` prints, without colour."""
    buffer = StringIO()
    show(result, Console(file=buffer, width=width, force_terminal=False, force_jupyter=False, legacy_windows=False))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def _fitting_widths(columns: list[Column], available: int) -> list[int] | None:
    """Column widths that split no word or figure, or None where the screen is too narrow for that."""
    available -= _GAP * (len(columns) - 1)
    contents = [max(cell_len(cell.text) for cell in column.cells) for column in columns]
    widths = [max(content, cell_len(column.heading)) for column, content in zip(columns, contents, strict=True)]
    floors = [
        max(_longest_word(column), min(content, _NARROWEST_PROSE))
        for column, content in zip(columns, contents, strict=True)
    ]
    if sum(floors) > available:
        return None
    widths = [min(width, available) for width in widths]
    while sum(widths) > available:
        # Headings wrap first, then the widest prose.
        shrinkable = [i for i, floor in enumerate(floors) if widths[i] > floor]
        widths[max(shrinkable, key=lambda i: (widths[i] > contents[i], widths[i]))] -= 1
    return widths


def _longest_word(column: Column) -> int:
    texts = [column.heading, *(cell.text for cell in column.cells)]
    return max((cell_len(word) for text in texts for word in text.split()), default=1)


def _side_by_side(columns: list[Column], widths: list[int]) -> RenderableType:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0), header_style="dim")
    for column, width in zip(columns, widths, strict=True):
        justify = "right" if column.numeric else "left"
        grid.add_column(Text(column.heading), width=width, justify=justify, overflow="fold")  # type: ignore[arg-type]
    for cells in zip(*(column.cells for column in columns), strict=True):
        grid.add_row(*map(_styled, cells))
    return grid


def _stacked(columns: list[Column]) -> RenderableType:
    """Each row as a block of `heading  value` lines."""
    blocks: list[RenderableType] = []
    for cells in zip(*(column.cells for column in columns), strict=True):
        lines = [
            (Text(column.heading, style="dim"), _styled(cell))
            for column, cell in zip(columns, cells, strict=True)
            if not cell.blank
        ]
        blocks += [_hanging(lines, gap=_GAP), Text()]
    return Group(*blocks[:-1])


def _hanging(lines: list[tuple[Text, Text]], gap: int) -> RenderableType:
    grid = Grid.grid(padding=(0, gap, 0, 0))
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for line in lines:
        grid.add_row(*line)
    return grid


def _styled(cell: Cell) -> Text:
    return Text(cell.text, style=_STATUS_STYLES.get(cell.status, "") if cell.status else "")
