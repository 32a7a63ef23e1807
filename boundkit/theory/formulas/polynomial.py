"""Kon's bounds for polynomial losses, and the replacement for his Theorem 5.7."""

from collections.abc import Callable
from functools import partial

from boundkit.status import Status
from boundkit.theory.formula import Kind, entry
from boundkit.theory.formulas.common import INDEPENDENT, KON, OUR_PROOF, Expr, sp
from boundkit.theory.formulas.vapnik import MINIMISER
from boundkit.theory.losses import PolynomialLoss
from boundkit.theory.parameters import Requirement

_SMALL_LABELS = "every possible label has |y| <= 1"
_HELD_OUT = "the model was chosen without these rows"
_BALL = (
    INDEPENDENT,
    _SMALL_LABELS,
    "the class is w.x + b with |w|_1 <= weight_bound and |b| <= weight_bound, fixed before the rows were drawn",
    "the moments are those of the true distribution, with |x| the Euclidean norm or the 1-norm",
)
_TRUNCATED = "the loss is the polynomial on a set where |g| <= score_bound, and outside_value elsewhere"
_ENOUGH_MOMENTS = Requirement(
    "a moment for each power of g, from 0",
    lambda loss, moments: len(moments) > loss.degree,
    "If |x| <= r, moment i may be (1 + r)^(2i).",
)

_gap = partial(entry, quantity="the gap between true and measured risk", status=Status.CONDITIONAL, kind=Kind.UPPER)
_excess = partial(_gap, quantity="the excess risk over the best of the class")


def _over_terms(loss: Expr, weight: Callable[[Expr], Expr]) -> Expr:
    """The sum of |c_ij| weight(i): written out for a given loss, and as a sum over c[i, j] for the symbol."""
    if isinstance(loss, PolynomialLoss):
        return sp.Add(*(sp.Rational(abs(c)) * weight(i) for i, _, c in loss.terms))
    i, j, order = sp.symbols("i j k")
    return sp.Sum(sp.Abs(sp.IndexedBase("c")[i, j]) * weight(i), (j, 0, order - i), (i, 0, order))


def _constant_term(loss: Expr) -> Expr:
    if isinstance(loss, PolynomialLoss):
        return sp.Rational(sum(c for i, j, c in loss.terms if i == j == 0))
    return sp.IndexedBase("c")[0, 0]


def _truncated_scale(loss: Expr, score_bound: Expr, outside_value: Expr) -> Expr:
    return _over_terms(loss, lambda i: score_bound**i) + sp.Abs(_constant_term(loss) - outside_value) / 2


@_gap(
    title="Chebyshev's inequality",
    source=f"{KON}, (5.1)",
    assumptions=(INDEPENDENT, _HELD_OUT, "std is at least the loss's standard deviation under the true distribution"),
)
def chebyshev_deviation(n: Expr, std: Expr, delta: Expr) -> Expr:
    """The two-sided bound for one model, when only the variance of its loss is known."""
    return std / sp.sqrt(delta * n)


@_gap(
    title="Uniform deviation of a polynomial loss",
    source=f"{KON}, Lemma 5.2; {OUR_PROOF}",
    requirements=(_ENOUGH_MOMENTS,),
    assumptions=_BALL,
)
def polynomial_loss_deviation(n: Expr, loss: Expr, moments: Expr, weight_bound: Expr, delta: Expr) -> Expr:
    """Holds for the whole class at once, for the loss with coefficients c[i, j] of g^i y^j. Delta is the total
    probability of failure: the paper's factor l, the number of monomials, is not needed."""
    moment = [sp.Rational(d) for d in moments] if isinstance(moments, tuple) else sp.IndexedBase(moments)
    return chebyshev_deviation.build(
        n, _over_terms(loss, lambda i: sp.sqrt(moment[i]) * (2 * weight_bound) ** i), delta
    )


@_excess(
    title="Excess risk under a polynomial loss",
    source=f"{KON}, Theorem 5.4; {OUR_PROOF}",
    requirements=(_ENOUGH_MOMENTS,),
    assumptions=(*_BALL, MINIMISER),
)
def polynomial_loss_excess(n: Expr, loss: Expr, moments: Expr, weight_bound: Expr, delta: Expr) -> Expr:
    """Holds at every n for a fit that is constrained to the ball. It does not hold for an unconstrained fit."""
    return 2 * polynomial_loss_deviation.build(n, loss, moments, weight_bound, delta)


@_excess(
    title="Excess risk through a polynomial approximation",
    source=f"{KON}, Theorem 5.5, made explicit; {OUR_PROOF}",
    requirements=(_ENOUGH_MOMENTS,),
    assumptions=(
        *_BALL,
        "the model minimises the training mean of the polynomial loss over the class exactly",
        "the polynomial is within approximation_error of the original loss at every score that the class can give",
    ),
)
def approximated_loss_excess(
    n: Expr, loss: Expr, approximation_error: Expr, moments: Expr, weight_bound: Expr, delta: Expr
) -> Expr:
    """The excess in the original loss of a fit to its polynomial approximation, as built by approximate_loss."""
    return 2 * approximation_error + polynomial_loss_excess.build(n, loss, moments, weight_bound, delta)


@_gap(
    title="Deviation of a truncated polynomial loss",
    source=f"{KON}, Theorem 5.6; {OUR_PROOF}",
    status=Status.GUARANTEE,
    assumptions=(INDEPENDENT, _HELD_OUT, _TRUNCATED, "on that set |y| <= 1"),
)
def truncated_loss_deviation(n: Expr, loss: Expr, score_bound: Expr, outside_value: Expr, delta: Expr) -> Expr:
    """For one model on held-out rows, under any distribution. Delta is the total probability of failure."""
    scale = _truncated_scale(loss, score_bound, outside_value) - sp.Abs(_constant_term(loss))
    return chebyshev_deviation.build(n, scale, delta)


@_excess(
    title="Excess risk under a truncated polynomial loss",
    source=f"{KON}, Theorem 5.7",
    status=Status.REFUTED,
    assumptions=(INDEPENDENT, _TRUNCATED, _SMALL_LABELS, MINIMISER),
)
def truncated_loss_excess_as_printed(
    n: Expr, loss: Expr, score_bound: Expr, outside_value: Expr, delta_per_term: Expr
) -> Expr:
    """False: it applies a bound for one model to all models at once. Use lipschitz_loss_excess."""
    return 2 * chebyshev_deviation.build(n, _truncated_scale(loss, score_bound, outside_value), delta_per_term)


@_excess(
    title="Excess risk under a Lipschitz loss",
    source=f"Replaces {KON}, Theorem 5.7; {OUR_PROOF}",
    assumptions=(
        INDEPENDENT,
        "the class is w.x + b with |w| <= weight_norm and |b| <= intercept_bound, fixed before the rows were drawn",
        "the true mean of |x|^2 is at most radius^2",
        "lipschitz and loss_range hold over the class and all possible rows (clip the score; do not truncate the loss)",
        MINIMISER,
    ),
)
def lipschitz_loss_excess(
    n: Expr, lipschitz: Expr, loss_range: Expr, weight_norm: Expr, intercept_bound: Expr, radius: Expr, delta: Expr
) -> Expr:
    """Falls like 1/sqrt(n) in any dimension, and covers the hinge loss."""
    complexity = 2 * lipschitz * (weight_norm * radius + intercept_bound)
    return (complexity + loss_range * sp.sqrt(-2 * sp.log(delta))) / sp.sqrt(n)
