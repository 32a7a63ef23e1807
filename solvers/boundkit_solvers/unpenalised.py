"""The hinge loss with no penalty: a linear programme, and the shortest of its minimisers."""

from dataclasses import replace

import numpy as np

from .arrays import Matrix
from .design import Design
from .duplicates import Merged
from .features import MatrixFeatures
from .kernels import Kernel
from .newton import solve_newton
from .principal import Principal
from .problem import HingeProblem
from .solution import Solution, assess_explicit
from .threads import own_threads

_TIGHT = 1e-9
_LADDER = 30.0 ** np.arange(10)


@own_threads()
def solve_unpenalised(problem: HingeProblem, X: Matrix, kernel: Kernel, tol: float = 1e-6) -> Solution:
    """The limit of the penalised solution as C grows: the least loss, and for that loss the least norm."""
    merged = Merged(problem, X, kernel)
    principal = merged.space.principal("Minimising the hinge loss with no penalty", "Use a finite C, or fewer rows.")
    return merged.restore(principal.lift(shortest_minimiser(merged.problem, principal, tol)))


def any_minimiser(problem: HingeProblem, principal: Principal, tol: float = 1e-6) -> Solution:
    """A minimiser of the loss, in principal coordinates."""
    programme = replace(problem, penalty=0.0)
    whitened = MatrixFeatures(principal.whitened)
    # Where the features can fit every target, least squares does so.
    interpolant = whitened.combine(problem.target[: problem.n_points]) / problem.n_points
    solution = assess_explicit(programme, whitened, interpolant, np.zeros(problem.n_rows), _TIGHT)
    if not solution.converged:
        solution = solve_newton(programme, whitened, min(tol, _TIGHT))
    return assess_explicit(
        programme, principal.features, solution.weights / principal.spread, solution.multipliers, tol
    )


def shortest_minimiser(problem: HingeProblem, principal: Principal, tol: float = 1e-6) -> Solution:
    """The minimiser of least norm, in principal coordinates.

    A large enough finite C gives it exactly (Mangasarian and Meyer, 1979), so C grows until the loss is least.
    """
    first = any_minimiser(problem, principal, tol)
    loss_at_zero = problem.worst_case(np.zeros(problem.n_points))[0]
    programme = replace(problem, penalty=0.0)
    if loss_at_zero <= first.loss * (1 + 1e-12):
        return assess_explicit(programme, principal.features, np.zeros(principal.rank), first.multipliers, tol)
    if _is_only_minimiser(problem, principal, first):
        return first
    for factor in _LADDER * 10 * first.norm**2 / (loss_at_zero - first.loss):
        penalised = solve_newton(problem.scaled(factor), principal.features, _TIGHT)
        if penalised.loss / factor <= first.loss + 1e-10 * loss_at_zero:
            assert penalised.weights is not None
            shortest = assess_explicit(programme, principal.features, penalised.weights, first.multipliers, tol)
            # With no loss left the multipliers are all 0, and the hard-margin ones say which rows hold w in place.
            return replace(shortest, multipliers=penalised.multipliers / factor, coefficients=penalised.coefficients)
    return first


def _is_only_minimiser(problem: HingeProblem, principal: Principal, solution: Solution) -> bool:
    """Rows with a multiplier strictly inside its bounds are on the margin of every minimiser, and may pin it down."""
    shares = solution.multipliers / problem.weight
    free = np.flatnonzero(np.minimum(shares, 1 - shares) > 1e-6)
    design = Design(problem, MatrixFeatures(principal.whitened))
    return (
        len(free) >= design.size
        and np.linalg.matrix_rank(design.rows(free, np.ones(len(free))), rtol=1e-9) == design.size
    )
