"""The answers that a plan gives to single questions. Every figure in them is an estimate."""

from dataclasses import dataclass

from boundkit.result import NumberStyle, Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status

FAR = 20  # times the largest solved size; forecasts were checked up to about here
ERROR_STYLES: dict[str, NumberStyle] = {
    "error": "percent",
    "low": "percent_down",
    "high": "percent_up",
    "floor": "percent",
}


def count(value: float) -> str:
    return format_number(value, "count")


def percent(value: float) -> str:
    return format_number(value, "percent")


def span(low: float, high: float) -> str:
    return f"90% interval {format_number(low, 'percent_down')} to {format_number(high, 'percent_up')}"


def _far_notes(extrapolation: float | None) -> list[str]:
    if extrapolation is None or extrapolation <= FAR:
        return []
    return [
        f"This is a far extrapolation, to {count(extrapolation)} times the largest size solved, and the interval is "
        "wider for it. Plan again when you have more rows."
    ]


@dataclass(frozen=True, repr=False)
class Forecast(Result):
    """The error expected of a model trained on n rows, with a 90% interval."""

    n: int
    degree: int
    C: float
    n_components: int | None
    error: float
    low: float
    high: float
    tied: tuple[int, ...]  # the degrees that the data cannot tell from the best one at this n
    extrapolation: float  # n over the largest size solved
    status: Status = Status.ESTIMATE

    def answer(self) -> str:
        return (
            f"With {count(self.n)} rows, degree {self.degree} is forecast to misclassify {percent(self.error)} of new "
            f"rows ({span(self.low, self.high)})."
        )

    def row(self) -> dict[str, object]:
        """The forecast as a row of a table."""
        return {
            "rows": self.n,
            "degree": self.degree,
            "C": self.C,
            "columns": self.n_components,
            "error": self.error,
            "low": self.low,
            "high": self.high,
            "tied": self.tied if len(self.tied) > 1 else None,
            "status": self.status,
        }

    def tables(self) -> list[Table]:
        return [Table("Forecast", [self.row()], ERROR_STYLES)]

    def notes(self) -> list[str]:
        return _far_notes(self.extrapolation)


@dataclass(frozen=True, repr=False)
class SampleSize(Result):
    """The rows that a target error needs. Out of reach, `n`, `low`, `high` and `degree` are all None."""

    target_error: float
    n: int | None
    low: int | None
    high: int | None  # also None where the range has an open end
    degree: int | None
    floor: float  # the error forecast for unlimited rows, with its 90% interval
    floor_low: float
    floor_high: float
    extrapolation: float | None
    # Rows for the hinge risk to come within target_error - floor of its least value, at the estimated J and tau.
    asymptotic_n: float | None  # by (4.13)
    exact_n: int | None  # by the exact inverse of Theorem 4.1
    status: Status = Status.ESTIMATE

    def answer(self) -> str:
        target = percent(self.target_error)
        if self.n is None or self.low is None:
            verb = "looks" if self.floor_low < self.target_error else "is"
            return (
                f"An error of {target} {verb} out of reach for these degrees: with unlimited rows the forecast levels "
                f"off at {percent(self.floor)} ({span(self.floor_low, self.floor_high)})."
            )
        if self.floor == 0 and self.high is None:
            return (
                f"An error of {target} is too small for these rows to confirm. At degree {self.degree} the forecast "
                f"reaches it with about {count(self.n)} rows, but the error may level off as high as "
                f"{format_number(self.floor_high, 'percent_up')}."
            )
        upper = f"to {count(self.high)}" if self.high else "upward; it may never be reached"
        return (
            f"An error of {target} needs about {count(self.n)} rows at degree {self.degree} "
            f"(90% range {count(self.low)} {upper})."
        )

    def tables(self) -> list[Table]:
        forecast = {"method": "forecast", "rows": self.n, "low": self.low, "high": self.high, "degree": self.degree}
        rows = [{**forecast, "floor": self.floor, "status": self.status}]
        theory = (
            ("Kon's (4.13)", self.asymptotic_n, Status.ASYMPTOTIC),
            ("exact inverse of Theorem 4.1", self.exact_n, Status.ESTIMATE),
        )
        rows += [{"method": method, "rows": n, "status": status} for method, n, status in theory if n is not None]
        return [
            Table(f"Rows for an error of {percent(self.target_error)}", rows, {"rows": "count", "floor": "percent"})
        ]

    def notes(self) -> list[str]:
        notes = _far_notes(self.extrapolation)
        if self.n is None and self.floor_low < self.target_error:
            notes.append("The floor's interval includes the target, so a larger pilot could change this answer.")
        if self.exact_n is not None:
            notes.append(
                "The two worst-case sizes bring the hinge risk as near to its least value as the target is to the "
                "floor. They rest on J and tau estimated from these rows, so neither is a guarantee."
            )
        return notes


@dataclass(frozen=True)
class Option:
    """The cheapest way to a target at one degree."""

    degree: int
    C: float
    n_components: int | None
    n: int
    seconds: float  # of one solve on n rows
    cost: float
    extrapolation: float


@dataclass(frozen=True, repr=False)
class Purchase(Result):
    """Kon's complexity (2.7): the cheapest rows and degree that reach a target. Out of reach, they are None."""

    target_error: float
    label_price: float
    second_price: float
    n: int | None
    degree: int | None
    cost: float | None
    options: tuple[Option, ...]  # of the degrees that reach the target, cheapest first
    floor: float
    status: Status = Status.ESTIMATE

    def answer(self) -> str:
        target = percent(self.target_error)
        if not self.options:
            return f"An error of {target} is out of reach at any price: forecasts level off at {percent(self.floor)}."
        best = self.options[0]
        return (
            f"The cheapest way to an error of {target} is {count(best.n)} rows at degree {best.degree}, for about "
            f"{format_number(best.cost)}."
        )

    def tables(self) -> list[Table]:
        rows = [
            {
                "degree": option.degree,
                "C": option.C,
                "columns": option.n_components,
                "rows": option.n,
                "seconds": option.seconds,
                "cost": option.cost,
                "status": self.status,
            }
            for option in self.options
        ]
        return [Table("Cheapest way at each degree", rows)]

    def notes(self) -> list[str]:
        if not self.options:
            return []
        return [
            f"The cost is {self.label_price:g} for each label, those in hand included, plus {self.second_price:g} for "
            "each second of one solve, scaled up from the solves of this study.",
            "Row counts are central forecasts at each degree's most hopeful setting. sample_size gives a range, and "
            "can be higher because it prefers the lowest of tied degrees.",
            *_far_notes(self.options[0].extrapolation),
        ]
