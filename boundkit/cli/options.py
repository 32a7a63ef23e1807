"""The options that several commands share."""

from __future__ import annotations

import codecs
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from boundkit.cli.files.grid import ReadOptions

MODEL, FILES, OUTPUT = "Training", "Reading the file", "Output"


def option(*names: str, panel: str | None = None, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel=panel, **settings)


def fraction(text: str) -> float:
    """A number strictly between 0 and 1, which may be written as a percentage."""
    try:
        value = float(f"{text[:-1]}e-2" if str(text).endswith("%") else text)
    except ValueError:
        value = -1
    if not 0 < value < 1:
        raise typer.BadParameter(f"{text!r} is not between 0 and 1. Write five percent as 0.05 or 5%.")
    return value


def positive(text: str) -> float:
    """A number above 0."""
    try:
        value = float(text)
    except ValueError:
        value = -1
    if not value > 0:
        raise typer.BadParameter(f"{text!r} is not a number above 0.")
    return value


def size(text: str) -> int:
    """A number of rows, which may be written as 1e5 or 100,000."""
    from boundkit.cli.spellings import read_number

    try:
        value = read_number(str(text))
    except ValueError as error:
        raise typer.BadParameter(f"{error} For several sizes, repeat the option.") from error
    if value % 1 or not 1 <= value <= 10**15:
        raise typer.BadParameter(f"{text!r} is not a whole number from 1 to 1e15.")
    return int(value)


def _separator(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(text, text)
    if len(character) != 1 or character in '"\r\n':
        raise typer.BadParameter(f"{text!r} is not one character, 'tab' or 'space'.")
    return character


def _decimal(text: str) -> str:
    mark = {"point": ".", "comma": ","}.get(text, text)
    if mark not in (".", ","):
        raise typer.BadParameter(f"{text!r} is neither 'point' nor 'comma'.")
    return mark


def _encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name.removesuffix("-sig")
    except LookupError:
        raise typer.BadParameter(f"{text!r} is not an encoding, such as cp1251 or shift_jis.") from None


def _columns(name: str, purpose: str) -> Any:
    return option(name, panel=FILES, metavar="COLUMN", help=f"{purpose} Repeat for several.")


class Kernel(StrEnum):
    POLY = "poly"
    LINEAR = "linear"
    RBF = "rbf"


Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV, TSV, Excel, Parquet or LIBSVM file.")]
Target = Annotated[
    str | None,
    option("--target", "-t", metavar="COLUMN", help="The labels' column: a name, a number from 1, or 'last'."),
]
Delta = Annotated[float, option(parser=fraction, metavar="P", help="The chance that a bound is allowed to fail.")]
Seed = Annotated[int, option(min=0, max=2**32 - 1, metavar="N", help="Seed of every random choice.")]
Jobs = Annotated[
    int | None, option("--jobs", "-j", panel=MODEL, min=-1, metavar="N", help="Processes to use; -1 for all cores.")
]
MaxDegree = Annotated[int | None, option(panel=MODEL, min=1, metavar="K", help="The highest degree to try.")]
Costs = Annotated[
    list[float] | None,
    option(
        "--C",
        "-C",
        panel=MODEL,
        parser=positive,
        metavar="C",
        help="The SVM's cost of an error. Repeat to choose among several.",
    ),
]

Json = Annotated[bool, option("--json", panel=OUTPUT, help="Print the result as JSON, and nothing else.")]
Report = Annotated[Path | None, option(panel=OUTPUT, metavar="FILE.html", help="Also write a page with plots.")]
Quiet = Annotated[bool, option("--quiet", "-q", panel=OUTPUT, help="Show no progress.")]

Ignore = Annotated[list[str] | None, _columns("--ignore", "Leave a column out.")]
Categorical = Annotated[list[str] | None, _columns("--categorical", "Take a column's values as categories.")]
Keep = Annotated[list[str] | None, _columns("--keep", "Use a column that looks like an identifier.")]
Missing = Annotated[
    list[str] | None, option(panel=FILES, metavar="WORD", help="One more way to write a missing value.")
]
HeaderRow = Annotated[int | None, option(panel=FILES, min=0, metavar="N", help="The header's row, from 1; 0 for none.")]
Separator = Annotated[str | None, option(panel=FILES, parser=_separator, metavar="CHAR", help="What separates cells.")]
DecimalMark = Annotated[str | None, option(panel=FILES, parser=_decimal, metavar="MARK", help="'point' or 'comma'.")]
Encoding = Annotated[
    str | None, option(panel=FILES, parser=_encoding, metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")
]
Sheet = Annotated[str | None, option(panel=FILES, metavar="NAME", help="A workbook's sheet, if not the largest.")]


def read_options(context: typer.Context) -> ReadOptions:
    """The options about files that the running command was given."""
    from boundkit.cli.files.grid import ReadOptions

    given = {field.name: context.params[field.name] for field in fields(ReadOptions)}
    return ReadOptions(**{name: value for name, value in given.items() if value is not None})
