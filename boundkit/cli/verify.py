"""boundkit verify"""

from pathlib import Path
from typing import Annotated

import typer

from boundkit.cli import options
from boundkit.cli.options import option


def verify(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE.py", help="Your own claims. The file is run as Python.")
    ] = None,
    only: Annotated[
        list[str] | None, option(metavar="TEXT", help="Check only claims with TEXT in their name. Repeat for several.")
    ] = None,
    thorough: Annotated[bool, option("--thorough", help="Run many more trials, on all cores.")] = False,
    seed: options.Seed = 0,
    jobs: Annotated[int | None, option("--jobs", "-j", min=-1, metavar="N", help="Processes to use.")] = None,
    as_json: options.Json = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
) -> None:
    """Try to refute the built-in theorems, or your own bounds.

    Exits with 1 if a claim that should hold is refuted. A claim is a function that returns a bound on the risk:

    \b
    def my_bound(run):
        return run.train_errors / run.n + (run.dim / run.n) ** 0.5
    """
    from joblib import cpu_count

    from boundkit.cli.destinations import check_destinations
    from boundkit.cli.output import deliver, working
    from boundkit.verify import run_suite

    check_destinations({"--report": report}, [file])
    if jobs is None and not (file or only or thorough):
        jobs = min(cpu_count(), 4)  # the whole suite repays the start of a few processes
    with working(context, in_place=True) as step:
        try:
            suite = run_suite(
                thorough, file, only, seed, jobs, lambda done, total, claim: step(f"{done}/{total} {claim}")
            )
        except SystemExit as error:  # its exit code would pass for a verdict
            raise ValueError(f"{file} called exit() before its claims were checked. Remove that call.") from error
    deliver(context, [suite], suite.to_dict, suite.passed)
