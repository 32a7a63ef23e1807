"""The plain records that a plan is made of. Errors are fractions of rows; sizes count training rows."""

from dataclasses import dataclass

from boundkit.status import Status

Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Candidate:
    """One setting of the polynomial SVM. `n_components` is None when every column is kept."""

    degree: int
    C: float
    n_components: int | None = None


@dataclass(frozen=True)
class LearningCurve:
    """What was measured and forecast for one degree, at the setting that is best for the rows in hand.

    Kon's split (2.5) at the plan's own size is `floor + information_error`, where the floor J_k exceeds the least
    floor of any degree by `approximation_error`.
    """

    degree: int
    C: float
    n_components: int | None
    dimension: int  # coefficients of the polynomial
    sizes: tuple[int, ...]  # the sizes that were solved; the next two fields follow it
    train_error: Numbers
    validation_error: Numbers
    floor: float
    information_error: float
    approximation_error: float
    forecast: Numbers  # this and its 90% band follow `Plan.sizes`
    low: Numbers
    high: Numbers


@dataclass(frozen=True)
class Takeover:
    """From `n` rows on, a criterion prefers `degree`; None means that it is vacuous there."""

    n: int
    degree: int | None


@dataclass(frozen=True)
class CriterionCurve:
    """k(n) by one criterion. `values[degree]` and `best_degrees` follow `Plan.sizes`.

    A value estimates the error, or a bound on it. From 1 upward, infinity included, it is vacuous.
    """

    name: str
    status: Status
    basis: str  # what the values are, and what they rest on
    values: dict[int, Numbers]  # lacks the degrees that the criterion cannot judge
    best_degrees: tuple[int | None, ...]
    takeovers: tuple[Takeover, ...]


@dataclass(frozen=True)
class Failure:
    """A solve that gave no usable model. The other cells of the study stand."""

    degree: int
    setting: str  # such as "C=10"
    n_components: int | None
    size: int
    split: int
    reason: str
