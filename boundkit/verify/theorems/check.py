"""A statement and the random trial that tests it."""

from __future__ import annotations

import warnings
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from boundkit.verify.verdicts import Tally, Trial

# A trial yields one slack for each comparison that it makes, and nothing if the statement does not apply.
TrialFunction = Callable[[np.random.Generator], Iterable[float]]

_MODULES = (
    "takeda_risk",
    "takeda_classifier",
    "takeda_regressor",
    "takeda_bounds",
    "kon_rates",
    "kon_polynomial",
    "kon_degrees",
    "kon_gaussians",
    "certificates",
    "monotonicity",
)


@dataclass(frozen=True)
class Check:
    """`delta` is the probability with which a trial may fail; 0 for a statement that must always hold."""

    name: str
    statement: str
    trial: TrialFunction
    trials: int
    delta: float = 0.0
    holds: bool = True

    def run(self, trials: int, random_state: int) -> tuple[Tally, str | None]:
        """Independent trials, and the first error that the code under test raised in one, if any.

        Each trial has its own seed, so no result depends on which other checks run.
        """
        tally, first_error = Tally(self.delta), None
        for index in range(trials):
            seed = [random_state, zlib.crc32(self.name.encode()), index]
            try:
                # The checks ask for tolerances near rounding, and judge the answers themselves.
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    slacks = list(self.trial(np.random.default_rng(seed)))
            except (ArithmeticError, ValueError, RuntimeError) as error:
                slacks, first_error = [], first_error or f"Trial {index} raised {type(error).__name__}: {error}"
            tally.add(Trial(float(np.min(slacks)) if slacks else None))
        return tally, first_error


def check(name: str, trials: int, delta: float = 0.0, holds: bool = True) -> Callable[[TrialFunction], Check]:
    """Make a trial function into a check, whose statement is the first line of its docstring."""
    return lambda trial: Check(name, (trial.__doc__ or name).partition("\n")[0], trial, trials, delta, holds)


def all_checks() -> list[Check]:
    """Every check of the suite, in the order of the papers."""
    modules = [import_module(f"boundkit.verify.theorems.{name}") for name in _MODULES]
    return [check for module in modules for check in _checks_in(vars(module).values())]


def at_most(small: ArrayLike, large: ArrayLike, tolerance: float = 0.0) -> float:
    """The slack of small <= large, in the worst entry."""
    return float(np.min(np.subtract(large, small))) + tolerance


def close(left: ArrayLike, right: ArrayLike, tolerance: float) -> float:
    """The slack of an equality: what the worst entry leaves of the tolerance."""
    return tolerance - float(np.max(np.abs(np.subtract(left, right))))


def true(condition: object) -> float:
    """The slack of a statement that has no size."""
    return 1.0 if condition else -1.0


def _checks_in(values: Iterable[object]) -> Iterable[Check]:
    for value in values:
        yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, Check))
