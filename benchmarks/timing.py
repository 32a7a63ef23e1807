"""Timing a contender in its own process, under a time limit and a thread limit."""

import multiprocessing
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

GAP = 1e-6
STALLED_GAP = 1e-4


@dataclass(frozen=True)
class Contender:
    """`run(tolerance)` is timed, and `gap(result)` is not. Tolerances are tried in order until the gap is met."""

    name: str
    run: Callable[[Any], Any]
    gap: Callable[[Any], float] = lambda result: 0.0
    tolerances: Sequence[Any] = (None,)
    threaded: bool = False
    prepare: Callable[[int], Any] = lambda threads: None


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    gap: float | None  # None: stopped at the time limit
    tolerance: Any = None


def best_time(run: Callable[[], Any]) -> tuple[float, Any]:
    """The least of up to 15 runs, as many as fit in about two seconds."""
    times: list[float] = []
    while len(times) < 15 and sum(times) < 2:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure(contender: Contender, threads: int, limit: float) -> Timing:
    """The time at the loosest tolerance that meets the gap.

    A contender whose gap stops improving below STALLED_GAP is given the time at which it got there.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_work, args=(contender, threads, sender))
    process.start()
    sender.close()
    previous = None
    try:
        for tolerance in contender.tolerances:
            receiver.recv()
            if not receiver.poll(limit + 2):
                break
            seconds = receiver.recv()
            timing = Timing(contender.name, seconds, receiver.recv(), tolerance)
            if timing.gap <= GAP:
                return timing
            if previous and previous.gap <= STALLED_GAP and timing.gap > previous.gap / 2:
                return previous
            previous = timing
    finally:
        process.kill()
        process.join()
    return previous if previous and previous.gap <= 10 * GAP else Timing(contender.name, limit, None)


def _work(contender: Contender, threads: int, sender: Connection) -> None:
    warnings.simplefilter("ignore")
    contender.prepare(threads)
    with threadpool_limits(threads):
        for tolerance in contender.tolerances:
            sender.send("started")
            seconds, result = best_time(lambda: contender.run(tolerance))  # noqa: B023
            sender.send(seconds)
            sender.send(contender.gap(result))
