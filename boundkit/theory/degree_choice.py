"""k(n): the polynomial degree that minimises Kon's bound, for supplied constants."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boundkit.result import Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit.theory.checks import whole_number
from boundkit.theory.dimensions import hinge_vc_dim
from boundkit.theory.formulas.scaled import degree_law, scaled_family_error, taylor_approximation
from boundkit.theory.formulas.vapnik import vapnik_excess
from boundkit.theory.parameters import shown

MAX_DEGREE = 2000


@dataclass(frozen=True)
class DegreeAtSize:
    """The best degree at one n. `degree` is None, and the errors infinite, where no degree has a bound."""

    n: int
    degree: int | None
    bound: float
    information_error: float
    approximation_error: float
    law: float | None  # log n / (2 log log n)


@dataclass(frozen=True, repr=False)
class OptimalDegree(Result):
    """The degree that minimises scaled_family_error at each sample size, beside the asymptotic law."""

    rows: tuple[DegreeAtSize, ...]
    inputs: dict[str, float]
    status: Status = Status.CONDITIONAL

    @property
    def degree(self) -> int | None:
        """The best degree at the first sample size given."""
        return self.rows[0].degree

    def answer(self) -> str:
        row = self.rows[0]
        size = format_number(row.n, "count")
        if row.degree is None:
            return f"At n = {size} the bound is vacuous for every degree, so it prefers none."
        return (
            f"At n = {size} the bound is least at degree {row.degree}: if the constants supplied are true, "
            f"the excess risk is at most {format_number(row.bound, 'number_up')}, "
            f"except with probability {shown(self.inputs['delta'])}."
        )

    def tables(self) -> list[Table]:
        errors = ("bound", "information_error", "approximation_error")
        best = [
            {"n": row.n, "degree": row.degree, **{name: getattr(row, name) for name in errors}, "status": self.status}
            for row in self.rows
        ]
        law = [{"n": row.n, "law": row.law, "status": Status.ASYMPTOTIC} for row in self.rows]
        return [
            Table("Best degree", best, {"n": "count", "degree": "count", **dict.fromkeys(errors, "number_up")}),
            Table("The law log n / (2 log log n)", law, {"n": "count"}),
        ]

    def notes(self) -> list[str]:
        return [
            "The loss is the hinge, and the same tau, min_risk and derivative_bound must hold at every degree.",
            "A worst-case bound chooses badly at real sizes; to choose a degree for data, use plan_degree.",
            *(f"Assumes that {assumption}." for assumption in scaled_family_error.assumptions),
        ]


def optimal_degree(
    n: int | Sequence[int],
    *,
    n_features: int,
    min_risk: float,
    derivative_bound: float,
    radius: float,
    tau: float,
    p: float,
    delta: float = 0.05,
) -> OptimalDegree:
    """The degree k >= 1 that minimises Theorem 6.1's sound bound, at one or several sample sizes.

    The choice uses no data, so delta need not be divided among the degrees.
    """
    statistical = {"min_risk": min_risk, "tau": tau, "p": p, "delta": delta}
    smoothness = {"derivative_bound": derivative_bound, "radius": radius}
    scaled_family_error.read_point({"n": 1, "vc_dim": 1, "degree": 1, **statistical, **smoothness})
    sizes = [whole_number("n", size, 1) for size in np.ravel(np.asarray(n, dtype=object))]
    if not sizes:
        raise ValueError(f"n={n} is empty; pass at least one sample size.")
    rows = tuple(_best_at(size, n_features, statistical, smoothness) for size in sizes)
    return OptimalDegree(rows, {"n_features": n_features, **statistical, **smoothness})


def _best_at(n: int, n_features: int, statistical: dict[str, Any], smoothness: dict[str, Any]) -> DegreeAtSize:
    law = degree_law(n=n) if degree_law.allows({}, n) else None
    best = DegreeAtSize(n, None, math.inf, math.inf, math.inf, law)
    for degree in range(1, MAX_DEGREE + 1):
        vc_dim = hinge_vc_dim(n_features, degree)
        information = vapnik_excess(n=n, vc_dim=vc_dim, **statistical) if vc_dim <= 2 * n else math.inf
        # The information error only grows with the degree, so no later one can win.
        if information >= best.bound:
            return best
        bound = scaled_family_error(n=n, vc_dim=vc_dim, degree=degree, **statistical, **smoothness)
        if bound < best.bound:
            best = DegreeAtSize(n, degree, bound, information, taylor_approximation(degree=degree, **smoothness), law)
    raise ValueError(f"radius={smoothness['radius']} may put the best degree past {MAX_DEGREE}; rescale the inputs.")
