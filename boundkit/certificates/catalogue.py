"""The bounds of a certificate, and the rule that divides delta among them before any value is seen."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from boundkit.certificates import anchored, compression, held_out, pac_bayes, papers, unlabeled, vc
from boundkit.certificates.certificate import RISK, RISK_FROM_BELOW, Row
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.summary import Summary
from boundkit.status import Status

TEST, UNLABELED, TRAINING = "test", "unlabeled", "training"


@dataclass(frozen=True)
class Bound:
    """`weight` is the bound's part of the delta that goes to its `source` of rows. Those of one source sum to 1."""

    name: str
    compute: Callable[[Summary, float], Outcome]
    source: str = TRAINING
    weight: float = 0.0
    quantity: str = RISK
    corollary: str | None = None


def _from_paper(name: str, weight: float, quantity: str = RISK) -> Bound:
    return Bound(name, partial(papers.margin_bound, name), weight=weight, quantity=quantity)


def _for_polynomial_loss(name: str, quantity: str) -> Bound:
    return Bound(name, partial(papers.polynomial_loss_bound, name), quantity=quantity)


TEST_SET = Bound("test_set", held_out.bound, TEST, 1.0)
BOUNDS = (
    TEST_SET,
    Bound("unlabeled_anchor", unlabeled.bound, UNLABELED, 1.0),
    Bound("compression", compression.bound, weight=0.45),
    Bound("pac_bayes_anchored", anchored.bound, weight=0.4),
    Bound("pac_bayes", pac_bayes.bound, weight=0.04, corollary="pac_bayes_cvar"),
    Bound("hypergeometric_vc", vc.bound, weight=0.1),
    _from_paper("cvar_margin", 0.0025),
    _from_paper("var_margin", 0.0025),
    _from_paper("var_margin_rademacher", 0.0025),
    _from_paper("var_margin_lower", 0.0025, RISK_FROM_BELOW),
    Bound("cvar_regression", papers.regression_bound),
    Bound("vapnik_ratio", papers.vapnik_bound, quantity="excess hinge risk over the least, as a ratio"),
    _for_polynomial_loss("polynomial_loss_deviation", "gap between true and training loss"),
    _for_polynomial_loss("polynomial_loss_excess", "excess loss over the best of the class"),
)


def shares(summary: Summary) -> dict[str, float]:
    """The part of delta for each source of rows. It depends only on the task and on which inputs were given."""
    training, test = summary.training is not None, summary.test is not None
    unlabeled = training and summary.unlabeled is not None and not summary.regression
    if test:
        rest = (0.1 if unlabeled else 0.01) if training else 0.0
        return {TEST: 1 - rest, UNLABELED: 0.9 * rest * unlabeled, TRAINING: (0.1 if unlabeled else 1) * rest}
    return {TEST: 0.0, UNLABELED: 0.95 * unlabeled, TRAINING: 0.05 if unlabeled else 1.0}


def evaluate(summary: Summary) -> Iterator[tuple[Row, Outcome | None]]:
    """Every row, with the outcome behind it. A bound that does not apply has still spent its share."""
    by_source = shares(summary)
    for bound in BOUNDS:
        share = by_source[bound.source] * bound.weight
        names = (bound.name, bound.corollary) if bound.corollary else (bound.name,)
        try:
            outcome = bound.compute(summary, math.log(summary.options.delta) + math.log(share) if share else -math.inf)
        except NotApplicable as reason:
            yield from ((Row(name, None, None, str(reason), quantity=bound.quantity), None) for name in names)
            continue
        for name, found in zip(names, (outcome, outcome.corollary), strict=False):
            assert found is not None
            yield as_row(name, found, share * summary.options.delta, bound.quantity), found


def as_row(name: str, outcome: Outcome, delta: float, quantity: str = RISK) -> Row:
    """Only a guarantee on the risk competes for the headline. A caveat keeps it there, and makes it conditional."""
    if quantity == RISK and not outcome.value > 0:
        raise ArithmeticError(f"The {name} bound came out as {outcome.value}, which no sample can justify.")
    headline = outcome.status is Status.GUARANTEE and quantity == RISK
    return Row(
        name,
        float(outcome.value),
        Status.CONDITIONAL if outcome.caveat else outcome.status,
        f"{outcome.reason} It is conditional: {outcome.caveat}" if outcome.caveat else outcome.reason,
        outcome.delta or delta,
        headline,
        quantity,
        outcome.n_needed,
    )
