"""Bounds that are not vacuous for real models, as functions of counts and margin summaries.

A normalised margin is y f(x) / (|w'| sqrt(K(x, x) + c^2)), where |w'|^2 = |w|^2 + b^2/c^2 absorbs the intercept.
"""

from functools import partial
from typing import Any

import numpy as np

from boundkit.status import Status
from boundkit.theory import pac_bayes, tails
from boundkit.theory.checks import log_of_delta
from boundkit.theory.formula import Kind, entry
from boundkit.theory.formulas.common import INDEPENDENT, OUR_PROOF, Expr, sp
from boundkit.theory.formulas.growth import FLOAT_N, MAX_FLOAT_ROWS, WHOLE_N
from boundkit.theory.formulas.takeda import CVAR_INSIDE, NEGATIVE_CVAR, NEGATIVE_VAR, level_term
from boundkit.theory.parameters import Requirement

_INTERCEPT_CHOICES = len(pac_bayes.INTERCEPT_SCALES)
_MARGIN_CHOICES = len(pac_bayes.SHIFTS) * _INTERCEPT_CHOICES
_ANCHORED_CHOICES = 5 * len(pac_bayes.SHIFTS) * 4000  # covariances, shifts and lengths of the prior's mean
_TUBE_WIDTHS = 50

_UNSEEN = "the model, its scaling and its settings were chosen without these rows"
_FIXED_KERNEL = "the kernel is positive semi-definite, and it and any scaling were fixed before the rows were drawn"
_NORMALISED = "margins are y f(x) / (|w'| sqrt(K(x, x) + s)), with |w'|^2 = |w|^2 + b^2/s"
_LISTED_INTERCEPT = "s comes from a list of n_choices values fixed beforehand, such as 0.01, 0.1, 1"
_LISTED_SHIFT = "the pair (shift, s) comes from a list of n_choices fixed beforehand, such as 8 shifts by 3 values of s"
_TOO_MANY = "A count cannot exceed the number of rows."
_NOT_NORMALISED = "Normalised margins lie between -1 and 1; divide by the norms."

_COUNTED = (WHOLE_N, Requirement("n <= 1e12", lambda n: n <= tails.MAX_ROWS, "That is the limit of exact tails."))
_ERRORS = (*_COUNTED, Requirement("errors <= n", lambda errors, n: errors <= n, _TOO_MANY))
_EIGHT_ROWS = Requirement("n >= 8", lambda n: n >= pac_bayes.MIN_ROWS, "The PAC-Bayes theorem used needs that many.")

_bound = partial(entry, quantity="the true error rate", status=Status.GUARANTEE, kind=Kind.PROBABILITY)
_from_counts = partial(_bound, requirements=_ERRORS, max_n=tails.MAX_ROWS)
_pac_bayes = partial(
    _bound,
    source=f"Langford and Shawe-Taylor (2002), Maurer (2004); shift: {OUR_PROOF}",
    assumptions=(INDEPENDENT, _FIXED_KERNEL, _NORMALISED, _LISTED_SHIFT),
    max_n=MAX_FLOAT_ROWS,
    vectorised=True,
)
_rademacher = partial(
    _bound,
    source=f"Mohri, Rostamizadeh and Talwalkar, chapter 5; {OUR_PROOF}",
    assumptions=(INDEPENDENT, _FIXED_KERNEL, _NORMALISED, _LISTED_INTERCEPT),
)


@_from_counts(
    title="Test-set bound",
    source="Clopper and Pearson (1934); Langford (2005)",
    assumptions=(INDEPENDENT, _UNSEEN),
    floats=tails.clopper_pearson,
)
def clopper_pearson(errors: Expr, n: Expr, delta: Expr) -> Expr:
    """For any model on held-out rows. CP is the rate p at which P(Bin(n, p) <= errors) = delta."""
    return sp.Function("CP")(errors, n, delta)


@_from_counts(
    title="Test-set lower bound",
    source="Clopper and Pearson (1934)",
    kind=Kind.LOWER,
    assumptions=(INDEPENDENT, _UNSEEN),
    floats=tails.clopper_pearson_lower,
    invertible=False,
)
def clopper_pearson_lower(errors: Expr, n: Expr, delta: Expr) -> Expr:
    """The rate p at which P(Bin(n, p) >= errors) = delta. For a two-sided interval give each side delta/2."""
    return sp.Function("CP_lower")(errors, n, delta)


@_from_counts(
    title="Anchored bound",
    source=f"Two test-set bounds; {OUR_PROOF}",
    requirements=(
        *_ERRORS,
        Requirement(
            "disagreements <= n_unlabeled", lambda disagreements, n_unlabeled: disagreements <= n_unlabeled, _TOO_MANY
        ),
    ),
    assumptions=(
        INDEPENDENT,
        "errors are those of a reference model that was fitted without these n rows",
        "its settings were chosen without them too, or have weight exp(-price) in a list fixed beforehand",
        "neither the reference nor the deployed model has seen the unlabelled rows",
    ),
    floats=tails.anchored_bound,
)
def anchored(errors: Expr, n: Expr, disagreements: Expr, n_unlabeled: Expr, delta: Expr, price: Expr = 0) -> Expr:
    """For a model trained on all labelled rows: a reference model's error plus the rate at which the two differ. With
    (1 + L) exp(-L) = delta and h = L/64, it is the largest over i = 1, ..., 64 of CP(errors, n, exp(-i h - price)) +
    CP(disagreements, n_unlabeled, exp((i - 1) h - L))."""
    return sp.Function("CP_sum")(errors, n, disagreements, n_unlabeled, delta, price)


@_from_counts(
    title="Compression bound",
    source="Campi and Garatti (2021, 2023)",
    requirements=(*_COUNTED, Requirement("kept <= n", lambda kept, n: kept <= n, _TOO_MANY)),
    assumptions=(
        INDEPENDENT,
        "dropping rows that are not kept leaves the kept set unchanged, and any misclassified new row would change it",
        "for an SVM, kept counts the rows on or inside the margin of the exact optimum; a solver's own count of "
        "support vectors can be too low, so let certify count",
        "C, the kernel and any scaling were fixed before the rows were drawn",
    ),
    floats=tails.compression_bound,
)
def compression(kept: Expr, n: Expr, delta: Expr) -> Expr:
    """From the training rows alone: the root e > kept/n of delta P(Bin(n, e) > kept) = n e P(Bin(n, e) = kept)."""
    return sp.Function("compression_root")(kept, n, delta)


@_from_counts(
    title="Hypergeometric VC bound",
    source="Leboeuf, LeBlanc and Marchand (2021), with the growth function of Cover (1965)",
    assumptions=(
        INDEPENDENT,
        "the classifier is the sign of a member of a linear space of dimension dim, fixed before the rows were drawn",
        "a score of exactly 0 counts as an error",
    ),
    floats=tails.hypergeometric_vc,
    steps_per_row=tails.GHOST_RATIO,
)
def hypergeometric_vc(errors: Expr, n: Expr, dim: Expr, delta: Expr) -> Expr:
    """From the training errors, however the coefficients were found. It is max(1, J - 1 - errors) / 4n, for the least
    J such that n draws from 5n items, J of them bad, hold at most `errors` bad ones with probability at most
    delta / (4 cover_growth(5n, dim))."""
    return sp.Function("hypergeometric_inverse")(errors, n, dim, delta)


def _margin_floats(n: Any, smoothed_error: Any, kl: Any, delta: Any, shift: Any, n_choices: Any) -> Any:
    log_share = _log(delta) - np.log(np.asarray(n_choices, dtype=float))
    return pac_bayes.pac_bayes_bound(smoothed_error, kl, n, shift=shift, log_delta=log_share)


def _var_floats(n: Any, beta: Any, var: Any, scale: Any, delta: Any, shift: Any, n_choices: Any) -> Any:
    from scipy.special import ndtr

    smoothed_error = np.minimum(1 - beta + beta * ndtr(np.asarray(shift + scale * var, dtype=float)), 1)
    return _margin_floats(n, smoothed_error, scale**2 / 2, delta, shift, n_choices)


def _anchored_floats(
    errors: Any, n: Any, smoothed_error: Any, kl: Any, delta: Any, shift: Any, n_choices: Any
) -> float:
    return sum(pac_bayes.anchored_terms(errors, n, smoothed_error, kl, shift, int(n_choices), log_of_delta(delta)))


def _log(delta: Any) -> Any:
    return np.log(delta) if isinstance(delta, np.ndarray) else log_of_delta(delta)


@_pac_bayes(
    title="PAC-Bayes margin bound",
    requirements=(_EIGHT_ROWS, FLOAT_N),
    floats=_margin_floats,
)
def pac_bayes_margin(
    n: Expr, smoothed_error: Expr, kl: Expr, delta: Expr, shift: Expr = 0, n_choices: Expr = _MARGIN_CHOICES
) -> Expr:
    """For the deployed classifier, however it was trained. For any mu > 0, smoothed_error is the mean of
    Phi(shift - mu margin) and kl is mu^2/2. kl_upper(q, c) is the largest p whose Bernoulli divergence from q is c."""
    budget = (kl + sp.log(2 * sp.sqrt(n) * n_choices) - sp.log(delta)) / n
    return sp.Function("kl_upper")(smoothed_error, budget) / sp.Function("Phi")(shift)


@_pac_bayes(
    title="PAC-Bayes bound from VaR or CVaR",
    requirements=(_EIGHT_ROWS, FLOAT_N, NEGATIVE_VAR, Requirement("var >= -1", lambda var: var >= -1, _NOT_NORMALISED)),
    floats=_var_floats,
)
def pac_bayes_cvar(
    n: Expr, beta: Expr, var: Expr, scale: Expr, delta: Expr, shift: Expr = 0, n_choices: Expr = _MARGIN_CHOICES
) -> Expr:
    """pac_bayes_margin from one quantile of the negated normalised margins. A negative CVaR may stand for var, and
    the scale may be chosen freely."""
    smoothed_error = 1 - beta + beta * sp.Function("Phi")(shift + scale * var)
    return pac_bayes_margin.build(n, smoothed_error, scale**2 / 2, delta, shift, n_choices)


@_from_counts(
    title="Anchored PAC-Bayes bound",
    source=f"Learned prior of Parrado-Hernandez et al. (2012); {OUR_PROOF}",
    requirements=(*_ERRORS, _EIGHT_ROWS),
    assumptions=(
        INDEPENDENT,
        _FIXED_KERNEL,
        "the reference model, its settings and the priors were chosen without these n rows",
        "smoothed_error is the sum of Phi(shift - noisy margin) over the rows that the reference gets right, over n",
        "the pair (shift, prior) comes from a list of n_choices fixed beforehand",
    ),
    floats=_anchored_floats,
)
def pac_bayes_anchored(
    errors: Expr,
    n: Expr,
    smoothed_error: Expr,
    kl: Expr,
    delta: Expr,
    shift: Expr = 0,
    n_choices: Expr = _ANCHORED_CHOICES,
) -> Expr:
    """A reference model's test-set bound, plus a PAC-Bayes bound on the errors that only the deployed model makes."""
    share = sp.Rational(str(pac_bayes.REFERENCE_SHARE))
    further = pac_bayes_margin.build(n, smoothed_error, kl, (1 - share) * delta, shift, n_choices)
    return clopper_pearson.build(errors, n, share * delta) + further


def _rung(level: Expr) -> Expr:
    return sp.Rational(11, 10) ** level


def _level_above(x: Expr) -> Expr:
    """The least level >= 1 whose rung is at least x."""
    return sp.Max(1, sp.ceiling(sp.log(x) / sp.log(_rung(1))), evaluate=False)


@_rademacher(title="Rademacher margin bound")
def rademacher_margin(n: Expr, ramp_loss: Expr, level: Expr, delta: Expr, n_choices: Expr = _INTERCEPT_CHOICES) -> Expr:
    """Holds for all classifiers and levels at once, and needs no radius."""
    return ramp_loss + level_term(n, _rung(level), level, delta, n_choices)


@_rademacher(
    title="Rademacher bound from CVaR",
    requirements=(NEGATIVE_CVAR, Requirement("cvar >= -1", lambda cvar: cvar >= -1, _NOT_NORMALISED)),
)
def rademacher_cvar(n: Expr, beta: Expr, cvar: Expr, delta: Expr, n_choices: Expr = _INTERCEPT_CHOICES) -> Expr:
    """Takeda's shape with no radius, from the CVaR of the negated normalised margins. VaR may stand for cvar."""
    return rademacher_margin.build(n, 1 - beta, _level_above(-1 / cvar), delta, n_choices)


@_rademacher(
    title="Rademacher regression bound from CVaR",
    quantity="the chance of a residual above the threshold",
    status=Status.CONDITIONAL,
    requirements=(
        CVAR_INSIDE,
        Requirement(
            "cvar <= 0.98 threshold",
            lambda cvar, threshold: _TUBE_WIDTHS * (threshold - cvar) >= threshold,
            "The narrowest margin tried is threshold/50; raise the threshold or lower beta.",
        ),
    ),
    assumptions=(
        INDEPENDENT,
        _FIXED_KERNEL,
        "the threshold was fixed beforehand, and K(x, x) <= radius^2 for every possible input",
        "the losses are |y - g(x)|, and weight_norm includes the intercept: it is sqrt(|w|^2 + b^2)",
    ),
)
def rademacher_cvar_regression(
    n: Expr, beta: Expr, cvar: Expr, threshold: Expr, weight_norm: Expr, radius: Expr, delta: Expr
) -> Expr:
    """Needs no limit on the target, and the norm may be the fitted one."""
    level = _level_above(weight_norm)
    width = threshold * sp.floor(_TUBE_WIDTHS * (threshold - cvar) / threshold) / _TUBE_WIDTHS
    return 1 - beta + level_term(n, _rung(level) * sp.sqrt(radius**2 + 1) / width, level, delta, _TUBE_WIDTHS)
