"""A command's result on standard output and as a report, and its progress on standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.text import Text

from boundkit import __version__
from boundkit.cli.destinations import write_atomically
from boundkit.reports.cells import visible
from boundkit.reports.terminal import show
from boundkit.result import Result, Table, plain

FORMAT_VERSION = 1
_NOT_INPUTS = {"as_json", "report", "quiet", "seed"}


@dataclass(frozen=True, repr=False)
class Remark(Result):
    """Words of the command's own beside a result: what was done to the data, or how a gate went."""

    text: str
    details: Sequence[str] = ()

    def answer(self) -> str:
        return self.text

    def tables(self) -> Sequence[Table]:
        return ()

    def notes(self) -> Sequence[str]:
        return self.details


def deliver(
    context: typer.Context, results: Sequence[Result], fields: Callable[[], Mapping[str, Any]], passed: bool = True
) -> None:
    """Write the report, print `results` or under --json their `fields`, and exit with 1 unless `passed`."""
    options = context.params
    if report := options["report"]:  # first, since a closed pipe ends the command
        from boundkit.reports.html import page

        subject = Path(options["data"]).name if "data" in options else ""
        write_atomically(Path(report), page(results, title=f"boundkit {context.info_name} {subject}".strip()).encode())
        if not options.get("quiet"):
            print(f"Wrote {visible(str(report))}", file=sys.stderr)
    if options["as_json"]:
        record = plain(fields())
        given = {name: value for name, value in options.items() if name not in _NOT_INPUTS}
        envelope = {
            "format_version": FORMAT_VERSION,
            "boundkit_version": __version__,
            "command": context.info_name,
            "inputs": record.get("inputs", plain(given)),
            "seed": options.get("seed"),
        }
        print(json.dumps(envelope | record, indent=2, allow_nan=False))
    else:
        _print(results)
    if not passed:
        raise typer.Exit(1)


def _print(results: Sequence[Result]) -> None:
    console = Console(highlight=False)
    with console.capture() as capture:
        for result in results:
            show(result, console)
            console.print()
    for line in Text.from_ansi(capture.get().rstrip()).split(allow_blank=True):
        line.rstrip()  # tables pad their last column
        console.print(line, soft_wrap=True)


@contextmanager
def working(context: typer.Context, in_place: bool = False) -> Iterator[Callable[[str], None]]:
    """Gives a function that reports a step on a line of its own or, on a terminal, `in_place`.

    Whatever a user's model or claim prints meanwhile goes to standard error too, so that it cannot spoil the JSON.
    """
    console = Console(stderr=True, highlight=False)
    with _stdout_to_stderr():
        if context.params["quiet"]:
            yield lambda _: None
        elif in_place and console.is_terminal:
            with console.status("") as status:
                yield lambda step: status.update(Text(visible(step)))
        else:
            yield lambda step: console.out(visible(step), style="dim")


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)  # worker processes and compiled code write to the descriptor
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)
