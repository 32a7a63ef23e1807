"""VC dimensions and growth functions."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from boundkit.status import Status
from boundkit.theory import counting, dimensions
from boundkit.theory.formula import Kind, entry
from boundkit.theory.formulas.common import KON, Expr, sp
from boundkit.theory.parameters import Requirement

_MAX_DIGITS = 4000  # Python declines to print much longer integers
_MAX_TERMS = 4 * _MAX_DIGITS  # a sum of more binomials than this has more digits than that
_MAX_DIMENSION = 10**12
MAX_FLOAT_ROWS = 10**100

WHOLE_N = Requirement("n to be whole", lambda n: n % 1 == 0, "Rows are counted; round n.")
FLOAT_N = Requirement("n <= 1e100", lambda n: n <= MAX_FLOAT_ROWS, "This formula is computed in floats.")
_WHOLE_VC_DIM = Requirement("vc_dim to be whole", lambda vc_dim: vc_dim % 1 == 0, "Round it up.")
_LIMIT = "That is the limit of the exact sum; vc_capacity has none."

_exact = partial(entry, status=Status.GUARANTEE, kind=Kind.QUANTITY, invertible=False)
_dimension = partial(_exact, quantity="the VC dimension", integer=True)
_sauer = partial(_exact, source="Sauer (1972)")
_cover = partial(_exact, source="Cover (1965)")


def _binomial_sum(n: Fraction, top: Fraction) -> int:
    rows, last = int(n), int(min(n, top))
    if last > _MAX_TERMS or counting.log_binomial_sum(rows, last) > _MAX_DIGITS * math.log(10):
        raise ValueError(f"the count has over {_MAX_DIGITS} digits; use log_sauer_growth or log_cover_growth.")
    term = total = 1
    for i in range(last):
        term = term * (rows - i) // (i + 1)
        total += term
    return total


def _printable(dimension: Callable[[int, int], int], n_features: Fraction, degree: Fraction) -> int:
    fewer = max(1, int(min(n_features, degree)))
    if fewer > _MAX_TERMS or fewer * math.log10(3 * int(n_features + degree) // fewer) > _MAX_DIGITS:  # (en/k)^k
        raise ValueError(f"n_features={n_features} and degree={degree} give thousands of digits; lower one of them.")
    return dimension(int(n_features), int(degree))


def _symbolic_sum(n: Expr, top: Expr) -> Expr:
    i = sp.Symbol("i")
    return sp.Sum(sp.binomial(n, i), (i, 0, top))


@_dimension(
    title="VC dimension of affine classifiers",
    source=f"{KON}, section 4.3",
    exact=lambda n_features: dimensions.polynomial_dimension(n_features, 1),
)
def affine_vc_dim(n_features: Expr) -> Expr:
    """The most points that hyperplanes can label in every way."""
    return n_features + 1


@_dimension(
    title="VC dimension of polynomial classifiers",
    source=f"{KON}, section 6",
    exact=partial(_printable, dimensions.polynomial_dimension),
)
def polynomial_vc_dim(n_features: Expr, degree: Expr) -> Expr:
    """The number of coefficients of a polynomial of at most that degree, intercept included."""
    return sp.binomial(n_features + degree, degree)


@_dimension(
    title="VC dimension of the hinge loss",
    source=f"{KON}, Theorems 4.2 and 6.1, corrected in docs/errata.md",
    exact=partial(_printable, dimensions.hinge_vc_dim),
)
def hinge_vc_dim(n_features: Expr, degree: Expr = 1) -> Expr:
    """The vc_dim to use for the hinge loss over polynomials. It does not carry over to the squared loss."""
    return polynomial_vc_dim.build(n_features, degree) + 1


@_sauer(
    title="Sauer's growth bound",
    quantity="the largest possible number of labellings",
    requirements=(WHOLE_N, FLOAT_N, _WHOLE_VC_DIM),
    integer=True,
    exact=lambda n, vc_dim: _binomial_sum(n, vc_dim),
)
def sauer_growth(n: Expr, vc_dim: Expr) -> Expr:
    """The most labellings of n points by a class of that VC dimension. Unlike (en/h)^h, it is valid at every n."""
    return _symbolic_sum(n, vc_dim)


@_cover(
    title="Cover's growth function",
    quantity="the number of labellings",
    requirements=(WHOLE_N, FLOAT_N),
    integer=True,
    exact=lambda n, dim: 2 * _binomial_sum(n - 1, dim - 1),
)
def cover_growth(n: Expr, dim: Expr) -> Expr:
    """The labellings of n points in general position by a linear space of functions. Other points have fewer."""
    return 2 * _symbolic_sum(n - 1, dim - 1)


@_sauer(
    title="Logarithm of Sauer's growth bound",
    quantity="the logarithm of the largest possible number of labellings",
    requirements=(
        WHOLE_N,
        FLOAT_N,
        _WHOLE_VC_DIM,
        Requirement("vc_dim <= 1e12", lambda vc_dim: vc_dim <= _MAX_DIMENSION, _LIMIT),
    ),
    floats=lambda n, vc_dim: counting.log_binomial_sum(int(n), int(vc_dim)),
)
def log_sauer_growth(n: Expr, vc_dim: Expr) -> Expr:
    """The natural logarithm of sauer_growth, for counts too long to write out."""
    return sp.Function("log_binomial_sum")(n, vc_dim)


@_cover(
    title="Logarithm of Cover's growth function",
    quantity="the logarithm of the number of labellings",
    requirements=(WHOLE_N, FLOAT_N, Requirement("dim <= 1e12", lambda dim: dim <= _MAX_DIMENSION, _LIMIT)),
    floats=lambda n, dim: counting.log_cover_growth(int(n), int(dim)),
)
def log_cover_growth(n: Expr, dim: Expr) -> Expr:
    """The natural logarithm of cover_growth, for counts too long to write out."""
    return sp.log(2) + log_sauer_growth.build(n - 1, dim - 1)
