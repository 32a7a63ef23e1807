"""Takeda's risk measures and margin bounds, and tighter forms of them.

The paper's m, alpha, phi, B_R, theta and C are n, var, cvar, radius, threshold and weight_norm.
"""

from fractions import Fraction
from functools import partial

from boundkit.status import Status
from boundkit.theory import risk_measures
from boundkit.theory.checks import exact_fraction
from boundkit.theory.formula import Kind, entry
from boundkit.theory.formulas.common import INDEPENDENT, OUR_PROOF, TAKEDA, Expr, sp
from boundkit.theory.parameters import Requirement

_RADIUS = (
    "radius bounds the norm of every possible input in feature space, not only of the sample (it is 1 for RBF)",
    "the kernel, the radius and any scaling of the features were fixed before the rows were drawn",
)
_CLASSIFIER = (INDEPENDENT, "the losses are -y(w.v + b), with |w| = 1 and |b| <= radius", *_RADIUS)
_REGRESSOR = (
    INDEPENDENT,
    "the losses are |y - w.v - b|, with |w| = weight_norm and |b| <= y_max + weight_norm * radius",
    "every possible target has |y| <= y_max, known beforehand (Gaussian noise has no such limit)",
    *_RADIUS,
)
_NO_MARGIN = "The tail of the losses reaches the wrong side of the boundary, so there is no bound; try a lower beta."
_IMPOSSIBLE = "No classifier with |w| = 1 and |b| <= radius has such a margin; divide the scores by |w|, and check b."
_NO_ROOM = "The residuals' tail must lie inside the threshold; raise the threshold or lower beta."

NEGATIVE_CVAR = Requirement("cvar < 0", lambda cvar: cvar < 0, _NO_MARGIN)
NEGATIVE_VAR = Requirement("var < 0", lambda var: var < 0, _NO_MARGIN)
_POSITIVE_VAR = Requirement(
    "var > 0", lambda var: var > 0, "A positive cvar is not enough; for var < 0 use var_margin."
)
# A loss beyond twice the radius proves that |w| > 1 or |b| > radius, and then the bounds can be false.
_POSSIBLE_CVAR = Requirement("|cvar| <= 2 radius", lambda cvar, radius: abs(cvar) <= 2 * radius, _IMPOSSIBLE)
_POSSIBLE_VAR = Requirement("|var| <= 2 radius", lambda var, radius: abs(var) <= 2 * radius, _IMPOSSIBLE)
_VAR_INSIDE = Requirement("threshold > var >= 0", lambda threshold, var: (threshold > var) & (var >= 0), _NO_ROOM)
CVAR_INSIDE = Requirement("threshold > cvar >= 0", lambda threshold, cvar: (threshold > cvar) & (cvar >= 0), _NO_ROOM)

_measure = partial(entry, source=f"{TAKEDA}, section 2", status=Status.ESTIMATE, kind=Kind.QUANTITY)
_error_bound = partial(
    entry, quantity="the true error rate", status=Status.CONDITIONAL, kind=Kind.PROBABILITY, assumptions=_CLASSIFIER
)
_tube_bound = partial(_error_bound, quantity="the chance of a residual above the threshold", assumptions=_REGRESSOR)


def _exact_cvar(sample: tuple[float, ...], beta: Fraction) -> Fraction:
    var = risk_measures.value_at_risk(sample, beta)
    pivot = exact_fraction(var)
    return pivot + sum(exact_fraction(loss) - pivot for loss in sample if loss > var) / ((1 - beta) * len(sample))


def _order_statistic(sample: Expr, rank: Expr) -> Expr:
    return sp.Function("kth_smallest")(sample, rank)


def _size(sample: Expr) -> Expr:
    return sp.Function("size")(sample)


@_measure(
    title="Value at risk",
    quantity="the sample's value at risk",
    floats=risk_measures.value_at_risk,
    exact=lambda sample, beta: exact_fraction(risk_measures.value_at_risk(sample, beta)),
)
def value_at_risk(sample: Expr, beta: Expr) -> Expr:
    """The least loss with at least a share beta of the sample at or below it. The rank is formed exactly."""
    return _order_statistic(sample, sp.ceiling(beta * _size(sample)))


@_measure(
    title="Upper value at risk",
    quantity="the sample's upper value at risk",
    floats=risk_measures.upper_value_at_risk,
    exact=lambda sample, beta: exact_fraction(risk_measures.upper_value_at_risk(sample, beta)),
)
def upper_value_at_risk(sample: Expr, beta: Expr) -> Expr:
    """The least loss with more than a share beta of the sample at or below it."""
    return _order_statistic(sample, sp.floor(beta * _size(sample)) + 1)


@_measure(
    title="Conditional value at risk",
    quantity="the sample's conditional value at risk",
    floats=risk_measures.conditional_value_at_risk,
    exact=_exact_cvar,
)
def conditional_value_at_risk(sample: Expr, beta: Expr) -> Expr:
    """The mean of the worst share 1 - beta of the losses, counting a fraction of the row on the boundary."""
    var = value_at_risk.build(sample, beta)
    return var + sp.Function("mean")(sp.Max(sample - var, 0, evaluate=False)) / (1 - beta)


def _covering_term(n: Expr, squared_ratio: Expr, delta: Expr, c: Expr) -> Expr:
    """The paper's deviation, for a squared ratio of radius to margin."""
    return sp.sqrt(2 / n * (4 * c**2 * squared_ratio * sp.log(2 * n) / sp.log(2) - 1 + sp.log(2) - sp.log(delta)))


def _classifier_term(n: Expr, margin: Expr, radius: Expr, delta: Expr, c: Expr) -> Expr:
    return _covering_term(n, ((1 + radius**2) / margin) ** 2, delta, c)


def level_term(n: Expr, ratio: Expr, level: Expr, delta: Expr, n_choices: Expr = 1) -> Expr:
    """The ramp loss's Rademacher deviation at one margin of a sequence, which spends delta / (level (level + 1))."""
    confidence = sp.log(n_choices * level) + sp.log(level + 1) - sp.log(delta)
    return (2 * ratio + sp.sqrt(confidence / 2)) / sp.sqrt(n)


def _rademacher_term(n: Expr, ratio: Expr, delta: Expr) -> Expr:
    level = sp.ceiling(ratio)
    return level_term(n, level, level, delta)


@_error_bound(
    title="Margin bound",
    source=f"{TAKEDA}, (11); {OUR_PROOF}",
    requirements=(
        Requirement("margin <= radius", lambda margin, radius: margin <= radius, "No row can have a larger margin."),
    ),
    assumptions=(INDEPENDENT, "the classifier is the sign of w.v, with |w| <= 1 and no intercept", *_RADIUS),
)
def margin_bound(n: Expr, margin_error_rate: Expr, margin: Expr, radius: Expr, delta: Expr, c: Expr = 1) -> Expr:
    """The share of rows below a margin, plus a deviation. The margin may be chosen after seeing the rows."""
    return margin_error_rate + _covering_term(n, (radius / margin) ** 2, delta, c)


@_error_bound(
    title="Error bound from CVaR", source=f"{TAKEDA}, (12); {OUR_PROOF}", requirements=(NEGATIVE_CVAR, _POSSIBLE_CVAR)
)
def cvar_margin(n: Expr, beta: Expr, cvar: Expr, radius: Expr, delta: Expr, c: Expr = 1) -> Expr:
    """The bound that the beta-SVM minimises. It holds for all classifiers and levels at once, so beta may be tuned."""
    return 1 - beta + _classifier_term(n, cvar, radius, delta, c)


@_error_bound(
    title="Error bound from VaR", source=f"{TAKEDA}, (13); {OUR_PROOF}", requirements=(NEGATIVE_VAR, _POSSIBLE_VAR)
)
def var_margin(n: Expr, beta: Expr, var: Expr, radius: Expr, delta: Expr, c: Expr = 1) -> Expr:
    """Never worse than cvar_margin for the same classifier, and still available when var < 0 <= cvar."""
    return cvar_margin.build(n, beta, var, radius, delta, c)


@_error_bound(
    title="Rademacher error bound from VaR",
    source=f"Sharpens {TAKEDA}, (13); {OUR_PROOF}",
    requirements=(NEGATIVE_VAR, _POSSIBLE_VAR),
)
def var_margin_rademacher(n: Expr, beta: Expr, var: Expr, radius: Expr, delta: Expr) -> Expr:
    """Has no factor log n, and does not change when the features are rescaled. A negative cvar may stand for var."""
    return 1 - beta + _rademacher_term(n, -2 * radius / var, delta)


@_error_bound(
    title="Lower bound from VaR",
    source=f"{TAKEDA}, section 3.3, with its condition repaired; {OUR_PROOF}",
    kind=Kind.LOWER,
    requirements=(_POSITIVE_VAR, _POSSIBLE_VAR),
)
def var_margin_lower(n: Expr, beta: Expr, var: Expr, radius: Expr, delta: Expr, c: Expr = 1) -> Expr:
    """When the whole tail is misclassified by a margin, the true error rate cannot be far below 1 - beta."""
    return 1 - beta - _classifier_term(n, var, radius, delta, c)


@_error_bound(
    title="Rademacher lower bound from VaR",
    source=f"Sharpens {TAKEDA}, section 3.3; {OUR_PROOF}",
    kind=Kind.LOWER,
    requirements=(_POSITIVE_VAR, _POSSIBLE_VAR),
)
def var_margin_lower_rademacher(n: Expr, beta: Expr, var: Expr, radius: Expr, delta: Expr) -> Expr:
    """The lower bound with the deviation of var_margin_rademacher."""
    return 1 - beta - _rademacher_term(n, 2 * radius / var, delta)


@_error_bound(
    title="Lower bound under the printed condition",
    source=f"{TAKEDA}, section 3.3",
    status=Status.REFUTED,
    kind=Kind.LOWER,
    requirements=(
        Requirement("cvar > 0 and var != 0", lambda cvar, var: (cvar > 0) & (var != 0), "That is the paper's case."),
        _POSSIBLE_VAR,
    ),
)
def var_margin_lower_as_printed(
    n: Expr, beta: Expr, var: Expr, cvar: Expr, radius: Expr, delta: Expr, c: Expr = 1
) -> Expr:
    """The text asks only for cvar > 0, and the claim is false when var < 0. Use var_margin_lower."""
    return var_margin_lower.build(n, beta, var, radius, delta, c)


@_tube_bound(title="Regression bound from CVaR", source=f"{TAKEDA}, (24); {OUR_PROOF}", requirements=(CVAR_INSIDE,))
def cvar_regression(
    n: Expr,
    beta: Expr,
    cvar: Expr,
    threshold: Expr,
    weight_norm: Expr,
    radius: Expr,
    y_max: Expr,
    delta: Expr,
    c: Expr = 1,
) -> Expr:
    """The bound that beta-SVR minimises. The threshold and the norm may depend on the rows."""
    inputs = radius**2 + (y_max + threshold) ** 2 + 1
    weights = weight_norm**2 + (y_max + weight_norm * radius) ** 2 + 1
    return 1 - beta + _covering_term(n, inputs * weights / (threshold - cvar) ** 2, delta, c)


@_tube_bound(title="Regression bound from VaR", source=f"{TAKEDA}, (24); {OUR_PROOF}", requirements=(_VAR_INSIDE,))
def var_regression(
    n: Expr,
    beta: Expr,
    var: Expr,
    threshold: Expr,
    weight_norm: Expr,
    radius: Expr,
    y_max: Expr,
    delta: Expr,
    c: Expr = 1,
) -> Expr:
    """Never worse than cvar_regression for the same model."""
    return cvar_regression.build(n, beta, var, threshold, weight_norm, radius, y_max, delta, c)


@_tube_bound(
    title="Rademacher regression bound from VaR",
    source=f"Sharpens {TAKEDA}, (24); {OUR_PROOF}",
    requirements=(_VAR_INSIDE,),
    assumptions=(*_REGRESSOR, "threshold and weight_norm were fixed before the rows were drawn"),
)
def var_regression_rademacher(
    n: Expr, beta: Expr, var: Expr, threshold: Expr, weight_norm: Expr, radius: Expr, y_max: Expr, delta: Expr
) -> Expr:
    """Has no factor log n, and does not depend on the units of the target."""
    return 1 - beta + _rademacher_term(n, (y_max + 2 * weight_norm * radius) / (threshold - var), delta)
