"""`solve`: the choice among the engines, and the fallback from one to another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from scipy import sparse

from .arrays import Array, Matrix, TooLargeError, fits
from .duplicates import Merged
from .factor import GramFactor
from .features import MatrixFeatures
from .kernels import Kernel
from .newton import newton_work, solve_newton
from .principal import Principal
from .problem import HingeProblem
from .smo import Smo
from .solution import Solution, SolverStatus, assess, assess_explicit, negligible_objective
from .space import LARGEST_DIMENSION, Space
from .threads import own_threads

_NEAR_ROUNDING = 1e-9  # no other route would do much better
_MOST_KERNEL_POINTS = 500_000
_SPARSE_WORK = 3e8  # from here a sparse linear problem is worth loading a compiler for


@dataclass(frozen=True, eq=False)
class WarmStart:
    """What the answer to a similar problem suggests: multipliers as shares of their weights, and explicit weights."""

    shares: Array
    weights: Array | None


def solve(problem: HingeProblem, X: Matrix, kernel: Kernel, tol: float = 1e-6) -> Solution:
    """Solve to a relative duality gap of `tol`. Look at the status: every solve has a step limit."""
    merged = Merged(problem, X, kernel)
    return merged.restore(solve_in(merged.space, merged.problem, tol))


@own_threads()
def solve_in(space: Space, problem: HingeProblem, tol: float, start: WarmStart | None = None) -> Solution:
    """Solve on prepared points, starting from the solution of a similar problem if there is one."""
    best = None
    for solution in _attempts(space, problem, tol, start):
        if solution.status is not SolverStatus.STEP_LIMIT or space.is_indefinite:
            return solution
        best = solution if best is None or solution.duality_gap < best.duality_gap else best
        if best.relative_gap < _NEAR_ROUNDING:
            break
    assert best is not None
    return best


def _attempts(space: Space, problem: HingeProblem, tol: float, start: WarmStart | None) -> Iterator[Solution]:
    """Answers by each route that applies, from the one likely to be fastest to the most robust."""
    diagonal = space.diagonal  # refuses a kernel too large to solve with
    # Explicit polynomial features leave the constant to the offset, so they need one.
    has_features = len(problem.totals) > 0 or space.kernel.kind == "linear"
    explicit = space.is_explicit and has_features
    newton_cost = newton_work(problem.n_rows, min(space.dimension, space.n_points, LARGEST_DIMENSION))
    shares, weights = (None, None) if start is None else (start.shares, start.weights)
    prefers_newton = explicit and (newton_cost < 2 * _smo_work(problem.n_rows) or weights is not None)

    if space.kernel.kind == "linear" and sparse.issparse(space.X) and newton_cost > _SPARSE_WORK:
        from .coordinate import solve_by_coordinates

        yield (solution := solve_by_coordinates(problem, space.X, space.explicit, tol, shares))
        shares = solution.multipliers / problem.weight
    elif prefers_newton and weights is None and _suits_coordinates(problem, space):
        from .coordinate import rough_shares

        if (near := rough_shares(problem, space.explicit, tol, shares)) is not None:
            yield Smo(problem, space.working_gram, diagonal, near).run(tol, newton_cost)
    if not explicit:
        yield from _kernel_attempts(space, problem, tol, shares)
    elif prefers_newton:
        yield solve_newton(problem, space.explicit, tol, weights)
    else:
        solution = Smo(problem, space.working_gram, diagonal, shares).run(tol, newton_cost)
        yield solution if solution.converged else solve_newton(problem, space.explicit, tol)
    if len(problem.totals) and space.dimension <= 10**5 and fits(space.n_points, 6 * space.dimension):
        # Far from the origin, monomials are nearly collinear. Centring and rotating them leaves the problem the same.
        principal = Principal(space.explicit, cutoff=0.0)
        rotated = solve_newton(problem, principal.features, tol / 4)
        yield assess_explicit(problem, space.explicit, principal.basis @ rotated.weights, rotated.multipliers, tol)


def _suits_coordinates(problem: HingeProblem, space: Space) -> bool:
    """Whether coordinate descent is likely to beat Newton, by enough to load a compiler for.

    Its sweeps grow in number with C times a row's squared length, and slow down once the expansion outgrows the cache.
    """
    entries, lengths = space.n_points * space.dimension, space.explicit.squared_norms
    return (
        space.is_compiled
        and 5e5 < entries < 6e6
        and bool(problem.penalty)
        and problem.totals.tolist() == [0]
        and 20 * (problem.gather(problem.weight) @ lengths) < entries
        and 1e-20 < lengths.max() < 1e20  # for single precision
    )


def _kernel_attempts(space: Space, problem: HingeProblem, tol: float, shares: Array | None) -> Iterator[Solution]:
    """SMO, with a growing budget. It is slowest where the kernel has low rank, and there a factor is cheap."""
    if space.n_points > _MOST_KERNEL_POINTS:
        raise TooLargeError(
            f"These {space.n_points:,} distinct rows have a kernel matrix of {space.n_points**2:.1e} entries, and too "
            f"many features to expand. The limit is {_MOST_KERNEL_POINTS:,} rows. Use a sample of them, or a linear or "
            f"polynomial kernel with at most {LARGEST_DIMENSION:,} coefficients."
        )
    smo, budget, rank = Smo(problem, space.working_gram, space.diagonal, shares), 6 * _smo_work(problem.n_rows), 0
    while rank < min(space.n_points, space.rank_limit):
        yield smo.run(tol, budget)
        rank = min(int(budget ** (1 / 3) * 0.7), space.rank_limit)  # a solve on this many features costs the budget
        if factor := space.factor(1e-14, rank):
            yield from _solve_factored(space, problem, factor, tol)
            return
        budget *= 6
    yield smo.run(tol, budget)


def _solve_factored(space: Space, problem: HingeProblem, factor: GramFactor, tol: float) -> Iterator[Solution]:
    """The Newton engine on the factored Gram matrix, judged with the true kernel."""
    floor = negligible_objective(problem, space.diagonal, explicit=False)
    factored = solve_newton(problem, MatrixFeatures(factor.features), tol / 4)
    yield assess(problem, factored.multipliers, space.apply(factored.coefficients), floor, tol, "newton")
    # At very large C the multipliers' own sum loses too many digits, and w is better expanded on the pivots.
    assert factored.weights is not None
    expansion = factor.coefficients(factored.weights)
    scores, difference = space.apply(expansion), expansion - factored.coefficients
    mismatch = abs(float(difference @ space.apply(difference))) / 2
    judged = assess(problem, factored.multipliers, scores, floor, tol, "newton", factored.weights, mismatch)
    yield replace(judged, weights=None, expansion=expansion)


def _smo_work(n_rows: int) -> float:
    """The cost of the SMO engine on an easy problem."""
    return 1e6 + n_rows * (n_rows + 1500.0)
