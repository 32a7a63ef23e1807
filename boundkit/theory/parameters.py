"""The parameters that formulas take: a name means the same thing, and has the same range, in every formula."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from boundkit.theory.checks import exact_fraction
from boundkit.theory.losses import PolynomialLoss


@dataclass(frozen=True)
class Parameter:
    """An input of formulas. `symbol` is LaTeX. Those with a `reader` are not numbers, and do not broadcast."""

    name: str
    symbol: str
    meaning: str
    above: float = -math.inf
    at_least: float = -math.inf
    below: float = math.inf
    at_most: float = math.inf
    whole: bool = False
    reader: Callable[[Any], Any] | None = None

    @property
    def domain(self) -> str:
        """The allowed values, such as '0 < beta < 1'. Empty if there is no limit."""
        limits = [(">", self.above), (">=", self.at_least), ("<", self.below), ("<=", self.at_most)]
        match [(sign, f"{limit:g}") for sign, limit in limits if math.isfinite(limit)]:
            case [(sign, limit)]:
                return f"{self.name} {sign} {limit}" + (", whole" if self.whole else "")
            case [(low_sign, low), (high_sign, high)]:
                return f"{low} {low_sign.replace('>', '<')} {self.name} {high_sign} {high}"
        return ""

    def read(self, value: Any) -> Any:
        """`value`, checked: an exact Fraction for a number, a float array for several."""
        if self.reader is not None:
            return self.reader(value)
        if np.ndim(value) == 0:
            number = exact_fraction(value[()] if isinstance(value, np.ndarray) else value, self.name)
            self._check(number)
            return number
        array = np.asarray(value)
        if array.dtype.kind not in "iufO":
            raise TypeError(f"{self.name} holds values of type {array.dtype}; pass real numbers.")
        may_be_fractional = self.whole and array.dtype.kind not in "iu"
        array = as_floats(self.name, array)
        if array.size:
            self._check(exact_fraction(array.min(), self.name))
            self._check(exact_fraction(array.max(), self.name))
        if may_be_fractional and (fractional := array != np.floor(array)).any():
            self._check(array[fractional][0])
        return array

    def _check(self, x: Fraction) -> None:
        if not (self.above < x < self.below and self.at_least <= x <= self.at_most) or (self.whole and x % 1):
            raise ValueError(f"{self.name}={shown(x)} is out of range; pass {self.domain} ({self.meaning}).")


@dataclass(frozen=True)
class Requirement:
    """A condition on several inputs that is checked on every call. `holds` takes the inputs that it names."""

    text: str
    holds: Callable[..., Any]
    advice: str

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.holds).parameters)

    def verdict(self, values: Mapping[str, Any]) -> Any:
        """Whether the condition holds, point by point."""
        return self.holds(*(with_floats(values, self.names).values()))

    def check(self, formula: str, values: Mapping[str, Any]) -> None:
        verdict = np.asarray(self.verdict(values))
        if not verdict.all():
            where = np.unravel_index(verdict.argmin(), verdict.shape)
            culprits = {name: values[name] for name in self.names}
            given = ", ".join(
                f"{name}={shown(np.broadcast_to(x, verdict.shape)[where] if isinstance(x, np.ndarray) else x)}"
                for name, x in culprits.items()
            )
            raise ValueError(f"{formula} needs {self.text}, but {given}. {self.advice}")


def with_floats(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """The named values, with Fractions turned to floats if they have to mix with arrays."""
    mixed = any(isinstance(values[name], np.ndarray) for name in names)
    return {name: float(x) if isinstance(x := values[name], Fraction) and mixed else x for name in names}


def as_floats(name: str, value: Any) -> np.ndarray:
    """A number or several as a float array."""
    try:
        return np.asarray(value, dtype=float)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float, which arrays need; pass one point at a time.") from None


def shown(value: Any) -> str:
    """An input as the caller would have typed it."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    if not isinstance(value, Fraction | float | int):
        return str(value)
    exact = exact_fraction(value)
    if exact.denominator == 1 and abs(exact) < 10**16:
        return str(exact)
    return str(float(exact)) if 1e-307 < abs(exact) < 1e308 else f"{Decimal(exact.numerator) / exact.denominator:.3e}"


def _read_moments(value: Any) -> tuple[Fraction, ...]:
    if np.ndim(value) != 1:
        raise ValueError(f"moments={value!r} is not a list; pass [d_0, d_1, ...], one for each power of g from 0.")
    moments = tuple(exact_fraction(moment, "moments") for moment in value)
    if any(moment < 1 for moment in moments):
        raise ValueError(f"moments={shown(moments)} has a value below 1, which E(1 + |x|)^(2i) never is; check them.")
    return moments


def _read_sample(value: Any) -> tuple[float, ...]:
    if np.ndim(value) != 1:
        raise ValueError(f"sample has shape {np.shape(value)}; pass a list of losses.")
    return tuple(np.asarray(value, dtype=float).tolist())


PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter("n", "n", "number of rows", at_least=1),
        Parameter("delta", r"\delta", "probability that the bound fails", above=0, below=1),
        Parameter("delta_per_term", r"\delta", "failure probability for each term of the loss", above=0, below=1),
        Parameter("beta", r"\beta", "level: the worst share 1 - beta of the losses is the tail", above=0, below=1),
        Parameter("sample", "f", "list of losses, one a row", reader=_read_sample),
        Parameter("var", r"\alpha", "value at risk of the training losses at level beta"),
        Parameter("cvar", r"\phi", "conditional value at risk of the training losses at level beta"),
        Parameter("radius", "B", "bound on the norm of the inputs, in feature space", above=0),
        Parameter("c", "c", "the constant that the paper leaves open; 1 is proved to suffice", at_least=1),
        Parameter("margin", r"\gamma", "margin that the rows are counted against", above=0),
        Parameter("margin_error_rate", r"\hat{R}_\gamma", "share of rows below the margin", at_least=0, at_most=1),
        Parameter("threshold", r"\theta", "size of residual that counts as an error", above=0),
        Parameter("weight_norm", "W", "Euclidean norm of the weights, or a bound on it", above=0),
        Parameter("y_max", r"y_{\max}", "bound on the absolute value of the target", at_least=0),
        Parameter("vc_dim", "h", "VC dimension of the sets on which the loss exceeds a level", at_least=1),
        Parameter("dim", "D", "number of coefficients, intercept included", at_least=1, whole=True),
        Parameter("n_features", "d", "number of input features", at_least=1, whole=True),
        Parameter("degree", "k", "polynomial degree", at_least=0, whole=True),
        Parameter("p", "p", "order of the moment of the loss that tau bounds", above=2),
        Parameter("tau", r"\tau", "largest ratio of the loss's p-norm to its mean, over the class", at_least=1),
        Parameter("min_risk", "J", "least true risk in the class", above=0),
        Parameter("epsilon", r"\epsilon", "excess risk to be reached", above=0),
        Parameter("empirical_risk", r"\hat{R}", "mean loss on the training rows", at_least=0),
        Parameter("loss_range", r"\Delta", "largest possible loss less the smallest", above=0),
        Parameter("std", r"\sigma", "standard deviation of the loss", at_least=0),
        Parameter("loss", "L", "polynomial in score g and label y, such as '(1 - y*g)**2'", reader=PolynomialLoss.of),
        Parameter("moments", "d", "list of E(1 + |x|)^(2i), or of bounds on them, from i = 0", reader=_read_moments),
        Parameter("weight_bound", "M", "bound on the 1-norm of the weights and on |b|", above=0),
        Parameter("score_bound", "M_0", "largest |g| at which the loss is still the polynomial", above=0),
        Parameter("outside_value", "C", "constant value of the loss elsewhere"),
        Parameter("approximation_error", r"\eta", "largest gap between the loss and its polynomial", at_least=0),
        Parameter("lipschitz", r"\Lambda", "Lipschitz constant of the loss in the score", above=0),
        Parameter("intercept_bound", "b_0", "bound on the absolute value of the intercept", at_least=0),
        Parameter("derivative_bound", "A", "bound on the best function's derivatives of order degree + 1", at_least=0),
        Parameter("errors", "k", "number of the n rows that are misclassified", at_least=0, whole=True),
        Parameter("kept", "k", "number of rows that the compression keeps", at_least=0, whole=True),
        Parameter("disagreements", "j", "unlabelled rows on which the two models differ", at_least=0, whole=True),
        Parameter("n_unlabeled", "u", "number of unlabelled rows", at_least=1, whole=True),
        Parameter("smoothed_error", "q", "error rate under noise on the weights", at_least=0, at_most=1),
        Parameter("kl", r"\mathrm{KL}", "divergence of the posterior from the prior", at_least=0),
        Parameter("scale", r"\mu", "length of the posterior's mean, in units of the noise", above=0),
        Parameter("shift", "t", "noisy score up to which a row counts as an error", at_least=0),
        Parameter("n_choices", "N", "number of settings that share delta", at_least=1, whole=True),
        Parameter("price", "P", "minus the log of the weight fixed beforehand for the settings", at_least=0),
        Parameter("ramp_loss", r"\hat{R}_j", "mean of clip(1 - margin 1.1^level, 0, 1)", at_least=0, at_most=1),
        Parameter("level", "j", "index of the margin 1.1^-level", at_least=1, whole=True),
    )
}
