"""Million-point grids against the same formula typed in NumPy, and the cost of the hypergeometric bound.

Run with `python -m benchmarks.formulas`.
"""

import argparse
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import gammaln, lambertw

import boundkit as bk
from boundkit.theory import tails


def cvar_margin(n: Any, beta: Any, cvar: Any, radius: Any, delta: Any) -> Any:
    return 1 - beta + np.sqrt(2 / n * (4 * ((1 + radius**2) / cvar) ** 2 * np.log2(2 * n) - 1 + np.log(2 / delta)))


def var_margin_rademacher(n: Any, beta: Any, var: Any, radius: Any, delta: Any) -> Any:
    k = np.ceil(-2 * radius / var)
    return 1 - beta + 2 * k / np.sqrt(n) + np.sqrt((np.log(k * (k + 1)) - np.log(delta)) / (2 * n))


def vc_capacity(n: Any, vc_dim: Any, delta: Any) -> Any:
    return 4 * (vc_dim * (np.log(2 * n / vc_dim) + 1) - np.log(delta / 8)) / n


def moment_constant(p: Any) -> Any:
    return 2 ** (-1 / p) * ((p - 1) / (p - 2)) ** ((p - 1) / p)


def vapnik_ratio(n: Any, vc_dim: Any, delta: Any, tau: Any, p: Any) -> Any:
    s = tau * moment_constant(p) * np.sqrt(vc_capacity(n, vc_dim, delta))
    return np.where(s < 1, (s + np.sqrt((tau**2 - 1) * (2 / delta - 1) / n)) / (1 - s), np.inf)


def chebyshev_deviation(n: Any, std: Any, delta: Any) -> Any:
    return std / np.sqrt(delta * n)


def taylor_approximation(derivative_bound: Any, radius: Any, degree: Any) -> Any:
    return derivative_bound * np.exp((degree + 1) * np.log(radius) - gammaln(degree + 2))


def information_complexity_lambert(epsilon: Any, min_risk: Any, vc_dim: Any, delta: Any, tau: Any, p: Any) -> Any:
    capacity = (epsilon / ((min_risk + epsilon) * tau * moment_constant(p))) ** 2
    return np.ceil(-4 * vc_dim / capacity * lambertw(-capacity / (8 * np.e * (8 / delta) ** (1 / vc_dim)), -1).real)


def grids(points: int) -> list[tuple[Callable, str, dict[str, Any]]]:
    side = round(points**0.5)
    n, column = np.geomspace(1e3, 1e12, points), np.geomspace(1e3, 1e12, side)[:, None]
    margins = np.linspace(-1, -0.01, side)
    all_n, all_margins = np.meshgrid(column, margins)
    takeda = {"beta": 0.8, "radius": 1, "delta": 0.05}
    kon = {"vc_dim": 12, "delta": 0.05, "tau": 2, "p": 3}
    return [
        (cvar_margin, "n", {"n": n, "cvar": -0.1, **takeda}),
        (cvar_margin, "n by cvar, broadcast", {"n": column, "cvar": margins, **takeda}),
        (cvar_margin, "n by cvar, meshgrid", {"n": all_n, "cvar": all_margins, **takeda}),
        (var_margin_rademacher, "n", {"n": n, "var": -0.125, **takeda}),
        (var_margin_rademacher, "n by var, meshgrid", {"n": all_n, "var": all_margins, **takeda}),
        (vc_capacity, "n", {"n": n, "vc_dim": 12, "delta": 0.05}),
        (vc_capacity, "n by vc_dim, broadcast", {"n": column, "vc_dim": np.arange(1, side + 1), "delta": 0.05}),
        (vapnik_ratio, "n", {"n": n, **kon}),
        (chebyshev_deviation, "n", {"n": n, "std": 2, "delta": 0.05}),
        (taylor_approximation, "radius", {"radius": np.linspace(0.1, 9, points), "derivative_bound": 1, "degree": 4}),
        (
            information_complexity_lambert,
            "epsilon",
            {"epsilon": np.geomspace(1e-3, 0.1, points), "min_risk": 0.3, **kon},
        ),
    ]


def milliseconds(call: Callable[[], Any], repeats: int) -> float:
    return 1000 * min(timeit.repeat(call, number=1, repeat=repeats))


def hypergeometric_milliseconds(errors: int, n: int, dim: int, repeats: int) -> float:
    # Results are cached, so every call gets a delta of its own.
    deltas = iter(np.linspace(0.05, 0.0501, repeats).tolist())
    return milliseconds(lambda: tails.hypergeometric_vc(errors, n, dim, next(deltas)), repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()

    print("| formula | grid | boundkit, ms | NumPy, ms | ratio |\n|---|---|---:|---:|---:|")
    for typed, grid, inputs in grids(options.points):
        ours, theirs = partial(bk.formula(typed.__name__), **inputs), partial(typed, **inputs)
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-8)
        our_time, their_time = milliseconds(ours, options.repeats), milliseconds(theirs, options.repeats)
        print(f"| {typed.__name__} | {grid} | {our_time:.1f} | {their_time:.1f} | {our_time / their_time:.2f} |")

    print("\n| errors | n | dimension | hypergeometric bound | ms |\n|---:|---:|---:|---:|---:|")
    for errors, n, dim in [
        (10, 500, 10),
        (750, 7500, 56),
        (0, 221, 3003),
        (100_000, 1_000_000, 100_000),
        (2_000_000, 5_000_000, 3),
        (2_000_000, 5_000_000, 12_000_000),
    ]:
        cost = hypergeometric_milliseconds(errors, n, dim, options.repeats)
        print(f"| {errors} | {n} | {dim} | {tails.hypergeometric_vc(errors, n, dim, 0.05):.4f} | {cost:.2f} |")


if __name__ == "__main__":
    main()
