"""Bounds from the VC dimension. Kon's h and J are vc_dim and min_risk."""

from functools import partial

from boundkit.status import Status
from boundkit.theory.formula import Kind, entry
from boundkit.theory.formulas.common import INDEPENDENT, KON, OUR_PROOF, Expr, sp
from boundkit.theory.parameters import Requirement

ENOUGH_ROWS = Requirement(
    "n >= vc_dim/2",
    lambda n, vc_dim: 2 * n >= vc_dim,
    "With fewer rows the capacity term is meaningless and there is no bound; use more rows or a smaller class.",
)
FIXED_CLASS = "the class was fixed before the rows were drawn"
MINIMISER = "the model minimises the training loss over the class exactly, with no regulariser"
HEAVY_TAILS = (
    INDEPENDENT,
    FIXED_CLASS,
    MINIMISER,
    "the loss is non-negative, and tau holds for the true distribution: an estimate from the sample certifies nothing",
)
TRUE_MIN_RISK = "min_risk is at least the least true risk in the class"
_BOUNDED = (INDEPENDENT, FIXED_CLASS, "every possible loss lies between 0 and loss_range")

_ratio = partial(
    entry,
    quantity="the ratio of the excess risk to the least risk",
    kind=Kind.UPPER,
    requirements=(ENOUGH_ROWS,),
    assumptions=HEAVY_TAILS,
)
_bounded = partial(
    entry,
    source=f"Vapnik's relative deviation bound, for a bounded loss; {OUR_PROOF}",
    status=Status.GUARANTEE,
    kind=Kind.UPPER,
    requirements=(ENOUGH_ROWS,),
    assumptions=_BOUNDED,
)


@entry(
    title="Moment constant a(p)",
    quantity="the constant a(p)",
    source=f"{KON}, Theorem 4.1",
    status=Status.GUARANTEE,
    kind=Kind.QUANTITY,
)
def moment_constant(p: Expr) -> Expr:
    """The sharp constant that turns a bound for events into one for a loss with a finite moment of order p."""
    return 2 ** (-1 / p) * ((p - 1) / (p - 2)) ** ((p - 1) / p)


@entry(
    title="Capacity term",
    quantity="the capacity term",
    source=f"{KON}, Theorem 4.1",
    status=Status.GUARANTEE,
    kind=Kind.QUANTITY,
    requirements=(ENOUGH_ROWS,),
)
def vc_capacity(n: Expr, vc_dim: Expr, delta: Expr) -> Expr:
    """The term that all of Vapnik's bounds are built on. It falls with n from n = vc_dim/2 on."""
    return 4 * (vc_dim * (sp.log(2 * n / vc_dim) + 1) + sp.log(8) - sp.log(delta)) / n


def relative_excess(n: Expr, vc_dim: Expr, delta: Expr, tau: Expr, p: Expr, remainder: Expr) -> Expr:
    """(s + remainder) / (1 - s), and no bound once the relative deviation s reaches 1."""
    s = tau * moment_constant.build(p) * sp.sqrt(vc_capacity.build(n, vc_dim, delta))
    return sp.Piecewise(((s + remainder) / (1 - s), sp.Lt(s, 1, evaluate=False)), (sp.oo, True), evaluate=False)


@_ratio(title="Relative excess risk", source=f"{KON}, Theorem 4.1; {OUR_PROOF}", status=Status.CONDITIONAL)
def vapnik_ratio(n: Expr, vc_dim: Expr, delta: Expr, tau: Expr, p: Expr) -> Expr:
    """Theorem 4.1 with an explicit remainder from Cantelli's inequality in place of the paper's O(1/n)."""
    return relative_excess(n, vc_dim, delta, tau, p, sp.sqrt((tau**2 - 1) * (2 - delta) / n) / sp.sqrt(delta))


@_ratio(title="Relative excess risk without its remainder", source=f"{KON}, (4.3)", status=Status.REFUTED)
def vapnik_ratio_as_printed(n: Expr, vc_dim: Expr, delta: Expr, tau: Expr, p: Expr) -> Expr:
    """The paper leaves an O(1/n) term unspecified, and without it the claim is false. Use vapnik_ratio."""
    return relative_excess(n, vc_dim, delta, tau, p, 0)


@_ratio(
    title="Excess risk",
    quantity="the excess risk over the best of the class",
    source=f"{KON}, Theorem 4.1; {OUR_PROOF}",
    status=Status.CONDITIONAL,
    assumptions=(*HEAVY_TAILS, TRUE_MIN_RISK),
)
def vapnik_excess(n: Expr, min_risk: Expr, vc_dim: Expr, delta: Expr, tau: Expr, p: Expr) -> Expr:
    """vapnik_ratio in the units of the loss. Its inverse is information_complexity."""
    return min_risk * vapnik_ratio.build(n, vc_dim, delta, tau, p)


@_bounded(
    title="Risk under a bounded loss",
    quantity="the true risk",
    requirements=(
        ENOUGH_ROWS,
        Requirement(
            "empirical_risk <= loss_range",
            lambda empirical_risk, loss_range: empirical_risk <= loss_range,
            "A mean of losses cannot exceed their limit; check both.",
        ),
    ),
)
def bounded_loss_risk(n: Expr, empirical_risk: Expr, vc_dim: Expr, delta: Expr, loss_range: Expr) -> Expr:
    """Holds for every member of the class at once, and falls like log(n)/n when the training loss is 0."""
    scale = loss_range * vc_capacity.build(n, vc_dim, delta)
    return empirical_risk + scale / 2 * (1 + sp.sqrt(1 + 4 * empirical_risk / scale))


@_bounded(title="Deviation under a bounded loss", quantity="the true risk less the training loss")
def bounded_loss_deviation(n: Expr, vc_dim: Expr, delta: Expr, loss_range: Expr) -> Expr:
    """The additive, one-sided form. It holds for every member of the class at once."""
    return loss_range * sp.sqrt(vc_capacity.build(n, vc_dim, delta))


@_bounded(
    title="Excess risk under a bounded loss",
    quantity="the excess risk over the best of the class",
    assumptions=(*_BOUNDED, MINIMISER),
)
def bounded_loss_excess(n: Expr, vc_dim: Expr, delta: Expr, loss_range: Expr) -> Expr:
    """Needs no tau. For a class of finite VC dimension it is a sound replacement for Kon's Theorem 5.7."""
    return bounded_loss_deviation.build(n, vc_dim, delta, loss_range) + hoeffding_deviation.build(n, loss_range, delta)


@entry(
    title="Vapnik-Chervonenkis inequality",
    quantity="the gap between true and training error rates",
    source="Vapnik and Chervonenkis (1971), with Sauer's lemma",
    status=Status.GUARANTEE,
    kind=Kind.PROBABILITY,
    assumptions=(INDEPENDENT, FIXED_CLASS, "the loss is 0 or 1"),
)
def vc_deviation(n: Expr, vc_dim: Expr, delta: Expr) -> Expr:
    """The textbook two-sided bound, for all classifiers of the class at once. It is valid at every n."""
    shattered = sp.Min(vc_dim, 2 * n, evaluate=False)
    log_growth = sp.Min(2 * n * sp.log(2), shattered * (sp.log(2 * n / shattered) + 1), evaluate=False)
    return sp.sqrt(8 * (log_growth + sp.log(4) - sp.log(delta)) / n)


@entry(
    title="Hoeffding's inequality",
    quantity="the gap between true and measured risk",
    source="Hoeffding (1963)",
    status=Status.GUARANTEE,
    kind=Kind.UPPER,
    assumptions=(INDEPENDENT, "the model was chosen without these rows", "all possible losses span at most loss_range"),
)
def hoeffding_deviation(n: Expr, loss_range: Expr, delta: Expr) -> Expr:
    """The two-sided bound for one model on held-out rows."""
    return loss_range * sp.sqrt((sp.log(2) - sp.log(delta)) / (2 * n))
