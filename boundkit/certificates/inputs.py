"""The arguments of `certify`, checked."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundkit.certificates.arrays import row_count
from boundkit.theory.checks import whole_number

_TITLES = {"X": "the training set", "X_test": "the held-out set", "X_unlabeled": "the unlabelled set"}


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `certify`."""

    delta: float = 0.05
    threshold: float | None = None
    radius: float | None = None
    y_max: float | None = None
    tau: float | None = None
    beta: float | None = None
    n_settings: int | None = None
    allow_repeats: bool = False
    random_state: int = 0

    def __post_init__(self) -> None:
        require_between("delta", self.delta, 0, 1, "a failure probability such as 0.05")
        ranges = {
            "threshold": (0, math.inf, "the size of error that matters, in the units of y"),
            "radius": (0, math.inf, "a limit on the norm of any possible input in feature space"),
            "y_max": (0, math.inf, "a limit on |y| for any possible row"),
            "tau": (math.nextafter(1, 0), math.inf, "a ratio of moments, which is at least 1"),
            "beta": (0, 1, "a level such as 0.8"),
        }
        for name, (low, high, meaning) in ranges.items():
            if getattr(self, name) is not None:
                require_between(name, getattr(self, name), low, high, meaning)
        if self.n_settings is not None:
            whole_number("n_settings", self.n_settings, 1)
        whole_number("random_state", self.random_state)


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows as the user gave them, with their labels if they have any."""

    name: str
    X: Any
    y: Any = None

    def __len__(self) -> int:
        return row_count(self.X)

    @property
    def title(self) -> str:
        """What to call these rows in a sentence, which may be read in a terminal where no argument has this name."""
        return _TITLES.get(self.name, self.name)


def require_between(name: str, value: Any, low: float, high: float, meaning: str) -> None:
    """Refuse anything but a number strictly between the limits."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name}={value!r} is not a number; pass {meaning}.")
    if not low < float(value) < high:
        raise ValueError(f"{name}={value} is out of range; pass {meaning}.")


def labelled(names: tuple[str, str], X: Any, y: Any, regression: bool) -> Sample | None:
    """The rows and their labels, or None if neither was given."""
    x_name, y_name = names
    if X is None and y is None:
        return None
    if X is None or y is None:
        missing, given = names if X is None else names[::-1]
        hint = " Rows without labels go in X_unlabeled." if missing == "y_test" else ""
        raise ValueError(f"{missing}=None, but {given} was given; pass both or neither.{hint}")
    sample = Sample(x_name, X, _column(y_name, y, regression))
    if len(sample) != len(sample.y):
        raise ValueError(f"{x_name} has {len(sample)} rows and {y_name} has {len(sample.y)}; pass one label a row.")
    return not_empty(sample)


def not_empty(sample: Sample) -> Sample:
    """The sample, if it has rows."""
    if not len(sample):
        raise ValueError(f"{sample.name} has no rows; pass some, or leave it out.")
    return sample


def _column(name: str, y: Any, regression: bool) -> NDArray:
    labels = np.asarray(y, dtype=float if regression else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} has shape {labels.shape}; pass one label or target for each row.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError(f"{name} contains NaN or infinite values; remove those rows.")
    return labels
