"""Does the checker have teeth? Plant faults and sound controls, and count what is refuted at the default budget.

python -m benchmarks.planted_faults [--seeds N] [--only TEXT]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial

from benchmarks import planted_bounds, planted_later, planted_solvers
from boundkit.verify import falsify, run_suite


def by_search(planted: planted_bounds.Planted, seed: int) -> str | None:
    """Where `falsify` refuted the bound, if it did."""
    example = falsify(planted.claim, random_state=seed, learners=planted.learners)
    return example and f"n = {example.n:,}, {example.scenario.distribution.n_features:,} features"


def by_suite(fault: planted_solvers.Patch | None, seed: int) -> str | None:
    """The checks of the suite that refuted the patched code, if any did."""
    with fault.applied() if fault else nullcontext():
        report = run_suite(only=planted_solvers.CHECKS, random_state=seed)
    refuted = [f.claim for f in report.findings if f.should_hold and f.verdict == "refuted"]
    return ", ".join(refuted[:2]) + (f" and {len(refuted) - 2} more" if len(refuted) > 2 else "") or None


def cases() -> Iterator[tuple[str, str, Callable[[int], str | None]]]:
    yield from (("wrong bound", name, partial(by_search, case)) for name, case in planted_bounds.FAULTS.items())
    yield from (("solver fault", name, partial(by_suite, case)) for name, case in planted_solvers.FAULTS.items())
    yield from (("sound", name, partial(by_search, case)) for name, case in planted_bounds.CONTROLS.items())
    yield "sound", "the solvers as they are", partial(by_suite, None)
    yield from (("later, wrong", name, partial(by_search, case)) for name, case in planted_later.FAULTS.items())
    yield from (("later, sound", name, partial(by_search, case)) for name, case in planted_later.CONTROLS.items())
    yield from (("blind spot", name, partial(by_search, case)) for name, case in planted_bounds.BLIND_SPOTS.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", default="", help="keep the cases whose kind or name contains this")
    options = parser.parse_args()
    totals: dict[str, list[bool]] = {}
    print("| Kind | Case | Refuted | First found at | CPU seconds a call |\n|---|---|---|---|---|")
    for kind, name, attempt in cases():
        if options.only in f"{kind} {name}":
            start = time.process_time()
            found = [attempt(seed) for seed in range(options.seeds)]
            seconds = (time.process_time() - start) / options.seeds
            totals.setdefault(kind, []).extend(map(bool, found))
            where = next(filter(None, found), "")
            print(f"| {kind} | {name} | {sum(map(bool, found))}/{len(found)} | {where} | {seconds:.1f} |", flush=True)
    print("", *(f"{kind}: {sum(refuted)} of {len(refuted)} refuted" for kind, refuted in totals.items()), sep="\n")


if __name__ == "__main__":
    main()
