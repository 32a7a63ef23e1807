"""Dimensions of polynomial classes, as exact integers."""

import math

from boundkit.theory.checks import whole_number


def polynomial_dimension(n_features: int, degree: int, homogeneous: bool = False) -> int:
    """The number of coefficients of a polynomial, intercept included, which is also the VC dimension of its sign.

    A homogeneous kernel (coef0 = 0) has the monomials of exactly that degree, and the intercept.
    """
    n_features, degree = whole_number("n_features", n_features, 1), whole_number("degree", degree)
    if homogeneous and degree > 0:
        return math.comb(n_features + degree - 1, degree) + 1
    return math.comb(n_features + degree, degree)


def hinge_vc_dim(n_features: int, degree: int = 1) -> int:
    """The VC dimension of the hinge loss's level sets over polynomials: the level adds one to the coefficients."""
    return polynomial_dimension(n_features, degree) + 1
