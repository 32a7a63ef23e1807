"""How far Kon's asymptotic sample sizes are from the exact one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boundkit.result import Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit.theory.formula import Formula, TooCoarse
from boundkit.theory.formulas import complexity
from boundkit.theory.parameters import shown

DEFAULT_EPSILONS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-9, 1e-12)


@dataclass(frozen=True)
class SampleSizes:
    """The rows needed for one epsilon. An expansion is None where epsilon is too large for it."""

    epsilon: float
    exact: int  # information_complexity
    lambert: int
    refined: float | None  # (4.12), first line
    asymptotic: float | None  # (4.12), second line, which is also (4.13)


@dataclass(frozen=True, repr=False)
class SampleSizeComparison(Result):
    """The exact sample size for each epsilon, beside the asymptotic forms."""

    rows: tuple[SampleSizes, ...]
    inputs: dict[str, float]

    def answer(self) -> str:
        row = self.rows[0]
        printed = "gives nothing" if row.asymptotic is None else f"asks for {format_number(row.asymptotic, 'count')}"
        return (
            f"If the constants supplied are true, {format_number(row.exact, 'count')} rows bring the excess risk to "
            f"at most {shown(row.epsilon)}, except with probability {shown(self.inputs['delta'])}; "
            f"the paper's asymptotic formula {printed}."
        )

    def tables(self) -> list[Table]:
        exact = [{"epsilon": row.epsilon, "n": row.exact, "status": Status.CONDITIONAL} for row in self.rows]
        ratios = [
            {
                "epsilon": row.epsilon,
                **{
                    form: None if (size := getattr(row, form)) is None else row.exact / size
                    for form in ("lambert", "refined", "asymptotic")
                },
                "status": Status.ASYMPTOTIC,
            }
            for row in self.rows
        ]
        return [
            Table("Exact sample size", exact, {"n": "count"}),
            Table("Exact size over each asymptotic form", ratios),
        ]

    def notes(self) -> list[str]:
        return [
            "A ratio above 1 means that the form asks for fewer rows than the proof needs.",
            "lambert inverts Theorem 4.1 without its remainder; refined and asymptotic are the two lines of (4.12).",
        ]


def compare_sample_sizes(
    epsilon: float | Sequence[float] = DEFAULT_EPSILONS,
    *,
    min_risk: float,
    vc_dim: int,
    delta: float,
    tau: float,
    p: float,
) -> SampleSizeComparison:
    """information_complexity against its three asymptotic forms, at one or several values of epsilon."""
    constants = {"min_risk": min_risk, "vc_dim": vc_dim, "delta": delta, "tau": tau, "p": p}
    if np.size(epsilon) == 0:
        raise ValueError(f"epsilon={epsilon} is empty; pass at least one excess risk.")
    complexity.information_complexity.read_point({"epsilon": 1, **constants})

    def expansion(form: Formula, excess: float) -> float | None:
        try:
            return form(epsilon=excess, **{name: x for name, x in constants.items() if name in form.parameters})
        except TooCoarse:
            return None

    rows = tuple(
        SampleSizes(
            excess,
            complexity.information_complexity(epsilon=excess, **constants),
            complexity.information_complexity_lambert(epsilon=excess, **constants),
            expansion(complexity.information_complexity_refined, excess),
            expansion(complexity.information_complexity_asymptotic, excess) if excess < 1 else None,
        )
        for excess in np.ravel(epsilon).tolist()
    )
    return SampleSizeComparison(rows, constants)
