"""The result of a degree study."""

from dataclasses import dataclass

from boundkit.planning.records import CriterionCurve, Failure, LearningCurve
from boundkit.result import Result


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """Which degree to use now, which with more rows, and how many rows an error rate needs."""

    n_samples: int
    n_features: int
    classes: tuple[object, ...]
    baseline_error: float  # of always naming the commonest class
    degrees: tuple[int, ...]
    degree_reason: str
    sizes: tuple[int, ...]  # a rising grid that holds n_samples; forecast bands and criteria follow it
    curves: tuple[LearningCurve, ...]  # one a degree
    criteria: dict[str, CriterionCurve]  # those computed so far, "forecast" first
    failures: tuple[Failure, ...]
    n_solves: int
    delta: float
