"""The result of a degree study."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from boundkit.planning import plan_text, sizing
from boundkit.planning.answers import Forecast, Purchase, SampleSize
from boundkit.planning.criteria import CRITERIA, ON_REQUEST, Criterion, check_name, criterion
from boundkit.planning.forecaster import Forecaster
from boundkit.planning.inputs import number_in
from boundkit.planning.records import CriterionCurve, Failure, LearningCurve
from boundkit.planning.study import Evidence, Study
from boundkit.result import Result, Table, plain
from boundkit.theory.checks import whole_number

DEFAULT_DELTA = 0.05

_GRID_STEPS = 5  # to a factor of ten
_GRID_END = 10**9  # worst-case bounds need about this many rows to show their own k(n)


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
    delta: float
    _evidence: Evidence = field(compare=False)
    _study: Study | None = field(compare=False)
    _forecaster: Forecaster = field(compare=False)
    _criteria: dict[str, Criterion] = field(compare=False, default_factory=dict)

    @classmethod
    def of(cls, evidence: Evidence, study: Study | None, delta: float) -> Plan:
        """The plan that the evidence supports. The study, which holds the rows, serves criteria that need solves."""
        n_samples = evidence.n_samples
        forecaster = Forecaster(evidence.curves, n_samples)
        sizes = _grid(evidence.smallest_size, n_samples)
        plan = cls(
            n_samples,
            evidence.n_features,
            evidence.classes,
            evidence.baseline_error,
            forecaster.degrees,
            evidence.degree_reason,
            sizes,
            tuple(_learning_curve(forecaster, degree, n_samples, sizes) for degree in forecaster.degrees),
            {},
            delta,
            evidence,
            study,
            forecaster,
        )
        for name in CRITERIA:
            if name not in ON_REQUEST:
                plan.criterion(name)
        return plan

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple((self._study or self._evidence).failures)

    @property
    def has_signal(self) -> bool:
        """Whether any candidate clearly beat chance. If none did, no gain is forecast from more rows."""
        return self._evidence.curves[0].has_signal

    @property
    def n_solves(self) -> int:
        return (self._study or self._evidence).n_solves

    def best_degree(self, n: int | None = None, criterion: str = "forecast") -> int | None:
        """The degree to use with n rows, by default those in hand. None where a bound is vacuous at every degree."""
        size = self._size(n)
        self.criterion(criterion)
        return self._criteria[criterion].best_degree(size)

    def criterion(self, name: str) -> CriterionCurve:
        """k(n) by this criterion, which joins `criteria`. Solves that only it needs are made on the first call."""
        if check_name(name) not in self.criteria:
            self._criteria[name] = criterion(name, self._study, self._forecaster, self.delta, len(self.classes) == 2)
            self.criteria[name] = self._criteria[name].curve(self.sizes)
        return self.criteria[name]

    def forecast(self, n: int | None = None, degree: int | None = None) -> Forecast:
        """The error expected with n training rows, at this degree or the best one, with a 90% interval."""
        if degree is not None and (degree := whole_number("degree", degree, 1)) not in self.degrees:
            raise ValueError(f"degree={degree} was not solved; pass one of {self.degrees}, or raise max_degree.")
        return self._forecaster.forecast(self._size(n), degree)

    def sample_size(self, target_error: float) -> SampleSize:
        """The rows that this error rate needs, as a range, or the floor that puts it out of reach."""
        return sizing.sample_size(self._forecaster, _target(target_error), self.delta, len(self.classes) == 2)

    def cheapest(self, target_error: float, label_price: float = 1.0, second_price: float = 0.0) -> Purchase:
        """The rows and degree that reach this error rate at least cost, given prices for a label and a second."""
        prices = [
            number_in(name, price, 0, 1e100, "a finite price of at least 0")
            for name, price in (("label_price", label_price), ("second_price", second_price))
        ]
        return sizing.cheapest(self._forecaster, _target(target_error), *prices)

    def answer(self) -> str:
        return plan_text.answer(self)

    def tables(self) -> list[Table]:
        return plan_text.tables(self)

    def notes(self) -> list[str]:
        return plan_text.notes(self)

    def to_dict(self) -> dict[str, Any]:
        now = self.forecast()
        extras = {"forecast": now, "failures": self.failures, "n_solves": self.n_solves, "notes": self.notes()}
        extras["has_signal"] = self.has_signal
        return {"best_degree": now.degree, **super().to_dict(), **plain(extras)}

    def _size(self, n: int | None) -> int:
        return self.n_samples if n is None else min(whole_number("n", n, 1), 10**300)


def _target(error: float) -> float:
    return number_in("target_error", error, 0, math.nextafter(1, 0), "a fraction below 1, such as 0.05 for 5%")


def _grid(smallest: int, n_samples: int) -> tuple[int, ...]:
    first = math.ceil(_GRID_STEPS * math.log10(smallest / n_samples))
    last = math.ceil(_GRID_STEPS * math.log10(max(_GRID_END / n_samples, 100)))
    return tuple(sorted({round(n_samples * 10 ** (step / _GRID_STEPS)) for step in range(first, last + 1)}))


def _learning_curve(forecaster: Forecaster, degree: int, n_samples: int, sizes: tuple[int, ...]) -> LearningCurve:
    curve, settings = forecaster.best(n_samples, degree), forecaster.of_degree(degree)
    floor = min(setting.floor for setting in settings)
    bands = np.array([[setting.error(sizes), *setting.interval(sizes)] for setting in settings])
    error, low, high = bands[bands[:, 0].argmin(axis=0), :, np.arange(len(sizes))].T.tolist()
    return LearningCurve(
        **asdict(curve.candidate),
        dimension=curve.dimension,
        sizes=curve.sizes,
        train_error=tuple(curve.train_error.tolist()),
        validation_error=tuple(curve.validation_error.tolist()),
        floor=floor,
        information_error=float(curve.error(n_samples)) - floor,
        approximation_error=floor - min(other.floor for other in forecaster.curves),
        forecast=tuple(error),
        low=tuple(low),
        high=tuple(high),
    )
