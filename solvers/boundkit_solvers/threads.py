"""Parallel work by tiles, on as many threads as BLAS was allowed.

BLAS's own threads slow down the small products that make up most of a solve, and leave the exponentials serial. So a
solve holds BLAS to one thread and shares out whole tiles instead. The answer is then the same for any thread count.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks for libraries)
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_WORK_PER_THREAD = 4e5  # in kernel entries; less is not worth waking a thread for


class _Hold:
    """The limit on BLAS is process-wide, so it lasts from the first solve that starts to the last that ends."""

    lock = threading.Lock()
    holders = 0
    threads = 1
    limiter: Any = None


@contextmanager
def own_threads() -> Iterator[None]:
    with _Hold.lock:
        if not _Hold.holders:
            _Hold.threads = min((library.num_threads for library in _blas().lib_controllers), default=1)
            _Hold.limiter = _blas().limit(limits=1) if _Hold.threads > 1 else None
        _Hold.holders += 1
    try:
        yield
    finally:
        with _Hold.lock:
            _Hold.holders -= 1
            if not _Hold.holders and _Hold.limiter:
                _Hold.limiter.restore_original_limits()


def in_parallel(function: Callable[[Any], T], items: Sequence[Any], work: float) -> list[T]:
    """`function` of each item, in order. `work` is the cost of them all."""
    count = min(_Hold.threads, len(items), int(work / _WORK_PER_THREAD)) if _Hold.holders else 1
    if count < 2:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(range(len(items)))[::-1]

    def drain() -> None:
        try:
            while (index := _pop(waiting)) is not None:
                results[index] = function(items[index])
        finally:
            waiting.clear()  # on an error or Ctrl-C, the other threads stop after their present item

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(count - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def _pop(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), "boundkit")
