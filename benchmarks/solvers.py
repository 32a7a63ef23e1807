"""boundkit's estimators against the fastest peer on each problem, with one thread and with two.

python -m benchmarks.solvers [--only TEXT ...] [--limit SECONDS] [--write docs/benchmarks.md]
"""

import argparse
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import boundkit as bk
from benchmarks.cases import CASES, Case, gaussian
from benchmarks.timing import GAP, Contender, Timing, best_time, measure

THREADS = (1, 2)
REMATCHES, REMATCH_BELOW = 3, 1.0  # seconds; a machine's speed can drift between two short timings
HEADER = (
    "| Regime (target) | Problem | Ours, s | Fastest peer, s | Ratio "
    "| Two threads: ours, s | Fastest peer, s | Ratio |\n"
    "|---|---|---|---|---|---|---|---|"
)


def race(case: Case, limit: float) -> str:
    """One row of the table. Once a peer has finished, the others need run no longer than it did."""
    ours, rivals = case.build()
    cells, serial = [f"{case.regime} ({case.target:g}x)", case.name], {}
    for threads in THREADS:
        with threadpool_limits(threads):
            seconds, model = best_time(ours)
        if getattr(model, "convex_", True) is not False and np.max(getattr(model, "duality_gap_", 0)) > GAP:
            raise AssertionError(f"{case.name}: our own gap is {model.duality_gap_}")
        fastest = Timing("all", min(limit, max(3 * case.target * seconds, 10)), None)
        for rival in rivals:
            timing = serial.get(rival.name) or measure(rival, threads, fastest.seconds)
            print(f"  {case.name}, {threads} thread(s): {timing}", file=sys.stderr)
            if not rival.threaded:
                serial[rival.name] = timing
            if timing.gap is not None and (fastest.gap is None or timing.seconds < fastest.seconds):
                fastest = timing
        if fastest.gap is not None and fastest.seconds < REMATCH_BELOW:
            winner = next(rival for rival in rivals if rival.name == fastest.name)
            settled = replace(winner, tolerances=[fastest.tolerance], gap=lambda _: 0.0)
            seconds, theirs = in_turn(ours, settled, threads, limit)
            fastest = replace(fastest, seconds=theirs)
        more, ratio = ">" if fastest.gap is None else "", fastest.seconds / seconds
        shown = f"{more}{ratio:.1f}" if ratio < 20 else f"{more}{ratio:.0f}"
        cells += [
            f"{seconds:.3g}",
            f"{fastest.name} {more}{fastest.seconds:.3g}",
            shown if ratio >= case.target else f"**{shown}**",
        ]
    return f"| {' | '.join(cells)} |"


def in_turn(ours: Callable[[], Any], rival: Contender, threads: int, limit: float) -> tuple[float, float]:
    """Our least time and the rival's, from rounds that alternate."""
    with threadpool_limits(threads):
        rounds = [(best_time(ours)[0], measure(rival, threads, limit).seconds) for _ in range(REMATCHES)]
    return min(own for own, _ in rounds), min(theirs for _, theirs in rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="run the cases whose regime or name contains one of these"
    )
    parser.add_argument("--limit", type=float, default=60, help="seconds allowed to each run of a peer")
    parser.add_argument("--write", type=Path, help="a page whose table of solver timings is to be replaced")
    options = parser.parse_args()
    bk.HingeSVC(kernel="rbf").fit(*gaussian(8000, 5))  # loads the compiler; benchmarks.growth times cold starts
    lines = [HEADER]
    print(HEADER)
    for case in CASES:
        if any(text in f"{case.regime}: {case.name}" for text in options.only):
            lines.append(race(case, options.limit))
            print(lines[-1], flush=True)
    if options.write:
        old_table = re.escape(HEADER) + r"(\n\|.*)*"
        options.write.write_text(re.sub(old_table, lambda _: "\n".join(lines), options.write.read_text()))


if __name__ == "__main__":
    main()
