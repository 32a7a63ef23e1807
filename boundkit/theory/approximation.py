"""Kon's Theorem 5.5 made constructive: a non-negative polynomial close to a loss of the margin y g."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import cheb2poly
from numpy.typing import NDArray

from boundkit.result import Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit.theory.checks import exact_fraction, suggestion, whole_number
from boundkit.theory.losses import MAX_DEGREE, PolynomialLoss
from boundkit.theory.parameters import PARAMETERS

_GRID_CELLS = 2**17

# Each loss of the margin, and its Lipschitz constant on [-T, T].
_NAMED: dict[str, tuple[Callable[[NDArray], NDArray], Callable[[float], float]]] = {
    "hinge": (lambda t: np.maximum(1 - t, 0), lambda limit: 1),
    "squared_hinge": (lambda t: np.maximum(1 - t, 0) ** 2, lambda limit: 2 * (1 + limit)),
    "logistic": (lambda t: np.logaddexp(0, -t), lambda limit: 1),
    "ramp": (lambda t: np.clip(1 - t, 0, 1), lambda limit: 1),
}


@dataclass(frozen=True, repr=False)
class LossApproximation(Result):
    """A polynomial `loss` that is within `error` of the original wherever |y g| <= `score_bound`."""

    loss: PolynomialLoss
    degree: int
    score_bound: float
    error: float
    lift: float  # added to the interpolant to make it non-negative; counted in `error`
    coefficient_sum: float  # sum of |c_i| score_bound^i, which multiplies the statistical bound
    status: Status

    def answer(self) -> str:
        within = "about" if self.status is Status.ESTIMATE else "at most"
        return (
            f"For margins up to {self.score_bound:g} in size, the polynomial of degree {self.degree} differs from the "
            f"loss by {within} {format_number(self.error, 'number_up')}."
        )

    def tables(self) -> list[Table]:
        row = {"degree": self.degree, "error": self.error, "coefficient_sum": self.coefficient_sum}
        terms = [{"power of y g": i, "coefficient": float(c)} for i, _, c in self.loss.terms]
        return [
            Table("Approximation", [{**row, "status": self.status}], {"error": "number_up"}),
            Table("Coefficients", terms, detail=True),
        ]

    def notes(self) -> list[str]:
        return [
            "Pass loss and error to approximated_loss_excess. A higher degree lowers the error but multiplies the "
            "coefficient sum, and with it the statistical part of that bound.",
            "score_bound must cover every score of the constrained class: beyond it the polynomial diverges.",
        ]


def approximate_loss(
    loss: str | Callable[[NDArray], NDArray], degree: int, score_bound: float, lipschitz: float | None = None
) -> LossApproximation:
    """Interpolate a loss of the margin at Chebyshev points on [-score_bound, score_bound], and lift it clear of 0.

    `loss` is "hinge", "squared_hinge", "logistic", "ramp" or a function of an array of margins. For a function the
    error is only measured on a grid, unless its Lipschitz constant is given to cover the gaps.
    """
    if (degree := whole_number("degree", degree, 1)) > MAX_DEGREE:
        raise ValueError(f"degree={degree} is past the limit; pass at most {MAX_DEGREE}.")
    exact_limit = PARAMETERS["score_bound"].read(score_bound)
    limit = float(exact_limit)
    function, slope, status = _described(loss, limit, lipschitz)

    margins = np.linspace(-limit, limit, _GRID_CELLS + 1)
    truth = np.asarray(function(margins), dtype=float)
    if truth.shape != margins.shape or not (np.isfinite(truth).all() and truth.min() >= 0):
        raise ValueError(f"loss={loss!r} must map an array of margins to as many finite, non-negative values.")
    series = Chebyshev.interpolate(function, degree, domain=[-limit, limit])
    fitted = series(margins)

    # No margin is further than this from the grid, and a Chebyshev series is at most the sum of its coefficients.
    reach = limit / _GRID_CELLS
    drift = np.abs(series.deriv().coef).sum() * reach + 1e-12 * np.abs(series.coef).sum()
    lift = max(0.0, float(drift - fitted.min()))
    error = float(np.abs(fitted + lift - truth).max() + drift + slope * reach)

    # In floats the change to powers would lose more than the error that is claimed.
    powers = cheb2poly(np.array([exact_fraction(c) for c in (series + lift).coef], dtype=object))
    polynomial = PolynomialLoss.of([[i, i, Fraction(c) / exact_limit**i] for i, c in enumerate(powers)])
    return LossApproximation(polynomial, degree, limit, error, lift, float(np.abs(powers).sum()), status)


def _described(
    loss: str | Callable[[NDArray], NDArray], limit: float, lipschitz: float | None
) -> tuple[Callable[[NDArray], NDArray], float, Status]:
    if callable(loss):
        if lipschitz is None:
            return loss, 0.0, Status.ESTIMATE
        return loss, float(PARAMETERS["lipschitz"].read(lipschitz)), Status.CONDITIONAL
    if not isinstance(loss, str):
        raise TypeError(f"loss={loss!r} is not a loss of the margin; pass a name or a function.")
    if loss not in _NAMED:
        raise ValueError(
            f"loss={loss!r} is unknown; pass a function or one of {list(_NAMED)}.{suggestion(loss, _NAMED)}"
        )
    function, slope = _NAMED[loss]
    return function, slope(limit), Status.GUARANTEE
