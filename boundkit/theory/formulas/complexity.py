"""Information complexity: the number of rows at which the excess risk is at most epsilon."""

from functools import partial

from boundkit.status import Status
from boundkit.theory.formula import Kind, entry
from boundkit.theory.formulas.common import KON, OUR_PROOF, Expr, sp
from boundkit.theory.formulas.growth import hinge_vc_dim
from boundkit.theory.formulas.vapnik import HEAVY_TAILS, TRUE_MIN_RISK, moment_constant, vapnik_excess
from boundkit.theory.parameters import Requirement

_SMALL = Requirement(
    "epsilon < 1", lambda epsilon: epsilon < 1, "log log(1/epsilon) is undefined; use information_complexity."
)

_size = partial(
    entry,
    quantity="the number of rows needed",
    status=Status.ASYMPTOTIC,
    kind=Kind.SIZE,
    assumptions=(*HEAVY_TAILS, TRUE_MIN_RISK),
)


def _scale(epsilon: Expr, min_risk: Expr, vc_dim: Expr, tau: Expr, p: Expr) -> Expr:
    """The paper's 1/beta."""
    return vc_dim * (2 * min_risk * tau * moment_constant.build(p) / epsilon) ** 2


@_size(
    title="Information complexity",
    source=f"Inverse of {KON}, Theorem 4.1 with its remainder; {OUR_PROOF}",
    status=Status.CONDITIONAL,
    integer=True,
    exact=lambda epsilon, **constants: vapnik_excess.sample_size(epsilon, **constants),
)
def information_complexity(epsilon: Expr, min_risk: Expr, vc_dim: Expr, delta: Expr, tau: Expr, p: Expr) -> Expr:
    """The least n at which vapnik_excess is at most epsilon. Of this family, only this one is a promise."""
    return sp.Function("least_n")(vapnik_excess.build(sp.Symbol("n"), min_risk, vc_dim, delta, tau, p), epsilon)


@_size(title="Lambert-W sample size", source=f"Exact inverse of {KON}, (4.3) without its remainder", integer=True)
def information_complexity_lambert(
    epsilon: Expr, min_risk: Expr, vc_dim: Expr, delta: Expr, tau: Expr, p: Expr
) -> Expr:
    """Inverts vapnik_ratio_as_printed exactly, and so shares its missing remainder."""
    capacity = (epsilon / ((min_risk + epsilon) * tau * moment_constant.build(p))) ** 2
    argument = -capacity * (delta / 8) ** (1 / vc_dim) / (8 * sp.E)
    return sp.ceiling(-4 * vc_dim / capacity * sp.LambertW(argument, -1, evaluate=False), evaluate=False)


@_size(title="Sample size to second order", source=f"{KON}, (4.12), first line")
def information_complexity_refined(
    epsilon: Expr, min_risk: Expr, vc_dim: Expr, delta: Expr, tau: Expr, p: Expr
) -> Expr:
    """The first two terms of the Lambert form as epsilon tends to 0."""
    scale = _scale(epsilon, min_risk, vc_dim, tau, p)
    logarithm = sp.log(2 * scale / vc_dim) + 1 + (sp.log(8) - sp.log(delta)) / vc_dim
    return scale * (logarithm + sp.log(logarithm))


@_size(title="Asymptotic sample size", source=f"{KON}, (4.12), second line", requirements=(_SMALL,))
def information_complexity_asymptotic(epsilon: Expr, min_risk: Expr, vc_dim: Expr, tau: Expr, p: Expr) -> Expr:
    """Ignores delta. It usually asks for too few rows, but is not a bound on either side."""
    return _scale(epsilon, min_risk, vc_dim, tau, p) * (sp.log(-sp.log(epsilon)) - 2 * sp.log(epsilon))


@_size(title="Asymptotic sample size of a linear SVM", source=f"{KON}, Theorem 4.2, (4.13)", requirements=(_SMALL,))
def svm_information_complexity(epsilon: Expr, min_risk: Expr, n_features: Expr, tau: Expr, p: Expr) -> Expr:
    """The asymptotic sample size at the VC dimension of the hinge loss over affine functions."""
    return information_complexity_asymptotic.build(epsilon, min_risk, hinge_vc_dim.build(n_features, 1), tau, p)
