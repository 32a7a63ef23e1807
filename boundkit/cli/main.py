"""The entry point, and how faults become messages and exit codes."""

import io
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer

from boundkit import __version__
from boundkit.cli.bound import bound
from boundkit.cli.certify import certify
from boundkit.cli.demo import demo
from boundkit.cli.plan import plan
from boundkit.cli.verify import verify

MISTAKE, CRASH = 2, 3

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 success, 1 a failed gate or refuted claim, 2 a mistake in the input, 3 a fault in boundkit.",
)
app.command()(demo)
app.command()(certify)
app.command()(plan)
app.command(context_settings={"ignore_unknown_options": True})(bound)
app.command()(verify)


@app.callback(invoke_without_command=True)
def _overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Learning theory as numbers to act on. Start with: boundkit demo"""
    if version or context.invoked_subcommand is None:
        typer.echo(f"boundkit {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit. With BOUNDKIT_TRACEBACK set, a mistake is shown with its traceback too."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label need not fit the terminal's encoding
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(args=arguments, prog_name="boundkit")
        except (ValueError, TypeError, OSError, MemoryError) as error:
            if os.environ.get("BOUNDKIT_TRACEBACK"):
                traceback.print_exc()
            _say("error", _described(error))
            sys.exit(MISTAKE)
        except Exception:  # noqa: BLE001  Python's own exit code, 1, would read as a failed gate
            traceback.print_exc()
            sys.exit(CRASH)
    sys.exit()


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"out of memory. Use fewer rows or columns, or a lower degree. {error}"
    return str(error)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("warning", str(message))


def _say(kind: str, message: str) -> None:
    from boundkit.reports.cells import visible

    print(f"{kind}: {visible(message)}", file=sys.stderr)
