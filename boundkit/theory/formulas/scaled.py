"""Kon's scaled family: the error of a polynomial of degree k fitted to n rows."""

from functools import partial

from boundkit.status import Status
from boundkit.theory.formula import Kind, entry
from boundkit.theory.formulas.common import KON, OUR_PROOF, Expr, sp
from boundkit.theory.formulas.vapnik import (
    ENOUGH_ROWS,
    HEAVY_TAILS,
    TRUE_MIN_RISK,
    vapnik_excess,
    vapnik_ratio_as_printed,
)
from boundkit.theory.parameters import Requirement

_SMOOTH = (
    "the loss is 1-Lipschitz in the score, and every possible input has |x| <= radius",
    "derivative_bound holds for the best of all functions, in every direction; under the hinge loss that function "
    "jumps where overlapping classes cross, and then no such bound exists",
)

_total = partial(
    entry,
    quantity="the excess risk over the best of all functions",
    kind=Kind.UPPER,
    requirements=(ENOUGH_ROWS,),
    assumptions=(
        *HEAVY_TAILS,
        TRUE_MIN_RISK,
        *_SMOOTH,
        "vc_dim, tau and min_risk are those of this degree (see hinge_vc_dim)",
    ),
)


@entry(
    title="Taylor bound on the approximation error",
    quantity="the risk lost by keeping to polynomials of this degree",
    source=f"{KON}, section 6.3",
    status=Status.CONDITIONAL,
    kind=Kind.UPPER,
    assumptions=_SMOOTH,
)
def taylor_approximation(derivative_bound: Expr, radius: Expr, degree: Expr) -> Expr:
    """A r^(k+1) / (k+1)!, in logs. It grows with the degree until the degree is about the radius."""
    return derivative_bound * sp.exp((degree + 1) * sp.log(radius) - sp.loggamma(degree + 2), evaluate=False)


@_total(title="Total error at a degree", source=f"{KON}, Theorem 6.1; {OUR_PROOF}", status=Status.CONDITIONAL)
def scaled_family_error(
    n: Expr,
    vc_dim: Expr,
    delta: Expr,
    min_risk: Expr,
    derivative_bound: Expr,
    radius: Expr,
    degree: Expr,
    tau: Expr,
    p: Expr,
) -> Expr:
    """The information error, with its explicit remainder, plus the Taylor bound. optimal_degree minimises it."""
    information = vapnik_excess.build(n, min_risk, vc_dim, delta, tau, p)
    return information + taylor_approximation.build(derivative_bound, radius, degree)


@_total(title="Total error without its remainder", source=f"{KON}, (6.2)", status=Status.REFUTED)
def scaled_family_error_as_printed(
    n: Expr,
    vc_dim: Expr,
    delta: Expr,
    min_risk: Expr,
    derivative_bound: Expr,
    radius: Expr,
    degree: Expr,
    tau: Expr,
    p: Expr,
) -> Expr:
    """Built on vapnik_ratio_as_printed, and false for the same reason. Use scaled_family_error."""
    information = min_risk * vapnik_ratio_as_printed.build(n, vc_dim, delta, tau, p)
    return information + taylor_approximation.build(derivative_bound, radius, degree)


@entry(
    title="Growth of the best degree",
    quantity="the best degree",
    source=f"Follows from {KON}, Theorem 6.1; derived in docs/errata.md",
    status=Status.ASYMPTOTIC,
    kind=Kind.QUANTITY,
    requirements=(Requirement("n >= 16", lambda n: n >= 16, "Below that the law is not even increasing."),),
    assumptions=("derivative_bound, tau and min_risk stay bounded as the degree grows",),
    invertible=False,
)
def degree_law(n: Expr) -> Expr:
    """The leading term of k(n). It converges very slowly, so use optimal_degree at any given n."""
    return sp.log(n) / (2 * sp.log(sp.log(n)))
