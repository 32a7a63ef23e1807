"""Cold starts, growth with n, peak memory, and how near the large cases come to this machine's limits.

Every fit runs in a fresh process, so that its peak memory is its own.
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import boundkit as bk
from benchmarks.cases import gaussian
from benchmarks.timing import best_time

SIZES = [("poly", 3, 10**4), ("poly", 3, 10**5), ("poly", 3, 10**6), ("poly", 4, 10**6), ("rbf", 3, 10**5)]


def peak_memory() -> float:
    """In GiB, on Linux. getrusage would include the parent's peak."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**20


def fit_here(kernel: str, degree: int, n: int, warm: bool) -> None:
    X, y = gaussian(n, 10)
    model = bk.HingeSVC(kernel=kernel, degree=degree, gamma=0.1)
    if warm:
        bk.HingeSVC(kernel="rbf").fit(*gaussian(8000, 10))
    start = time.perf_counter()
    model.fit(X, y)
    seconds, peak = time.perf_counter() - start, peak_memory()
    print(json.dumps([seconds, peak, model.duality_gap_, len(model.support_)]))


def fit_apart(kernel: str, degree: int, n: int, warm: bool, threads: int = 1, **environment: str) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.growth", json.dumps([kernel, degree, n, warm])]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": str(threads)} | environment
    return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def machine_limits() -> tuple[float, float, float]:
    """One thread's float64 matrix-multiply rate in flop/s, memory bandwidth in bytes/s, and exponentials a second."""
    square, large, small = np.ones((1500, 1500)), np.ones((10**5, 500)), np.linspace(-5, 0, 50_000)
    other, out = square.copy(), small.copy()
    return (
        2 * 1500**3 / best_time(lambda: square @ other)[0],
        large.nbytes / best_time(lambda: large @ large[0])[0],
        small.size / best_time(lambda: np.exp(small, out=out))[0],
    )


def main() -> None:
    print("| First fit in a fresh process | No compiler cache, s | With the cache, s | Warm, s |\n|---|---|---|---|")
    for kernel, n in product(("poly", "rbf"), (200, 2000, 10_000)):
        with tempfile.TemporaryDirectory() as cache:
            times = [fit_apart(kernel, 3, n, warm, NUMBA_CACHE_DIR=cache)[0] for warm in (False, False, True)]
        print(f"| {kernel}, n = {n:,} | " + " | ".join(f"{seconds:.3g}" for seconds in times) + " |", flush=True)

    with threadpool_limits(1):
        flops, bandwidth, exponentials = machine_limits()
    print(f"\nOne thread: {flops / 1e9:.0f} Gflop/s, {bandwidth / 1e9:.0f} GB/s, {exponentials / 1e9:.2g}e9 exp/s.\n")
    print("| 10 features, C = 1 | One thread, s | Two, s | Peak GiB | Gap | Time in units of one pass |")
    print("|---|---|---|---|---|---|")
    for kernel, degree, n in SIZES:
        seconds, peak, gap, n_support = fit_apart(kernel, degree, n, True)
        if kernel == "rbf":
            # Checking the gap takes the kernel between every row and every support vector.
            name, one_pass = "RBF", n * n_support * (24 / flops + 1 / exponentials)
        else:
            name, one_pass = f"degree {degree}", 8 * n * math.comb(10 + degree, degree) / bandwidth
        both = fit_apart(kernel, degree, n, True, threads=2)[0]
        print(
            f"| {name}, n = {n:,} | {seconds:.3g} | {both:.3g} | {peak:.2f} | {gap:.0e} | {seconds / one_pass:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        fit_here(*json.loads(sys.argv[1]))
    else:
        main()
