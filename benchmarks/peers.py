"""Other solvers, set up for the same problems. Each gap is recomputed from the answer in float64."""

from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm

from benchmarks.data import Array
from benchmarks.timing import Contender
from boundkit_solvers import HingeProblem, Kernel, classification, solve
from boundkit_solvers.features import dense

_LADDER = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7)
_CACHE_MB = 2000


class Judge:
    """How far a primal point is above a dual lower bound on the optimum."""

    def __init__(self, problem: HingeProblem, X: Any, kernel: Kernel) -> None:
        self.problem, self.X, self.kernel = problem, X, kernel

    @cached_property
    def lower_bound(self) -> float:
        solution = solve(self.problem, self.X, self.kernel, tol=1e-7)
        return solution.objective - solution.duality_gap

    def gap(self, scores: Array, squared_norm: float) -> float:
        loss = float(self.problem.worst_case(scores)[0])
        # libsvm rescales a nu-SVC, so give it its best scale.
        objective = loss * abs(loss) / (2 * squared_norm) if self.problem.is_homogeneous else squared_norm / 2 + loss
        return (objective - self.lower_bound) / abs(self.lower_bound)

    def of_expansion(self, model: Any) -> float:
        coefficients = np.asarray(dense(model.dual_coef_), dtype=float)[0]
        scores = self.kernel.apply(self.X, self.X[model.support_], coefficients)
        return self.gap(scores, coefficients @ scores[model.support_])

    def of_weights(self, weights: Array) -> float:
        return self.gap(self.kernel.explicit(self.X).scores(weights), weights @ weights)


def kernel_peers(name: str, X: Any, y: Array, judge: Judge | None, **parameters: Any) -> list[Contender]:
    """libsvm and oneDAL for the scikit-learn class `name`. With no judge they run at their default tolerance."""
    checks = {"gap": judge.of_expansion, "tolerances": _LADDER} if judge else {"tolerances": _LADDER[:1]}

    def fit(module: Any, data: Any, tol: float) -> Any:
        return getattr(module, name)(tol=tol, cache_size=_CACHE_MB, **parameters).fit(data, y)

    def intelex(label: str, data: Any) -> Contender:
        return Contender(
            label,
            lambda tol: fit(import_module("sklearnex.svm"), data, tol),
            threaded=True,
            prepare=_load_intelex,
            **checks,
        )

    peers = [intelex("sklearnex", X), Contender("libsvm", lambda tol: fit(svm, X, tol), **checks)]
    return [intelex("sklearnex float32", X.astype(np.float32)), *peers] if parameters["kernel"] == "rbf" else peers


def _load_intelex(threads: int) -> None:
    import_module("sklearnex.svm")
    import_module("daal4py").daalinit(threads)


def feature_peers(X: Any, y: Array, kernel: Kernel, C: float) -> list[Contender]:
    """ReHLine and liblinear on the expansion, which is timed. They penalise the intercept, and are judged on that."""

    def expanded() -> Any:
        ones = np.ones((X.shape[0], 1))
        return (
            sparse.hstack([X, ones], format="csr")
            if sparse.issparse(X)
            else np.ascontiguousarray(np.hstack([kernel.features(X), ones]))
        )

    judge = cache(lambda: Judge(classification(y, C, intercept=False), expanded(), Kernel()))

    def rehline(tol: float) -> Array:
        model = import_module("rehline").ReHLine(C=C, U=-y[None], V=np.ones((1, len(y))), tol=tol, max_iter=10**7)
        return model.fit(expanded()).coef_

    def liblinear(tol: float) -> Array:
        return (
            svm.LinearSVC(C=C, loss="hinge", fit_intercept=False, tol=tol, max_iter=10**7).fit(expanded(), y).coef_[0]
        )

    def gap(weights: Array) -> float:
        return judge().of_weights(weights)

    ladder = (1e-1, 1e-2, *_LADDER)
    peers = [Contender("liblinear", liblinear, gap, ladder)]
    load = lambda threads: import_module("rehline")  # noqa: E731
    return peers if sparse.issparse(X) else [Contender("ReHLine", rehline, gap, ladder, prepare=load), *peers]


def clarabel_peer(judge: Judge) -> Contender:
    """The primal quadratic programme in weights, offsets and slacks."""
    problem = judge.problem

    def run(tol: float) -> Array:
        clarabel = import_module("clarabel")
        features = judge.kernel.features(judge.X)[np.arange(problem.n_rows) % problem.n_points]
        rows = np.hstack([features, np.eye(len(problem.totals))[problem.group]]) * problem.sign[:, None]
        identity, dimension = sparse.identity(problem.n_rows), features.shape[1]
        A = sparse.bmat([[-sparse.csr_matrix(rows), -identity], [None, -identity]], format="csc")
        penalty = sparse.diags(1.0 * (np.arange(A.shape[1]) < dimension), format="csc")
        linear = np.r_[np.zeros(dimension), problem.totals, problem.weight]
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.tol_gap_rel, settings.tol_feas = False, tol, tol
        limits = np.r_[-problem.sign * problem.target, np.zeros(problem.n_rows)]
        solver = clarabel.DefaultSolver(penalty, linear, A, limits, [clarabel.NonnegativeConeT(A.shape[0])], settings)
        return np.array(solver.solve().x[:dimension])

    return Contender("Clarabel", run, judge.of_weights, (1e-6, 1e-7, 1e-8))


def highs_local_search(X: Array, y: Array, beta: float) -> float:
    """The CVaR reached from the least-hinge start, with each linear programme's dual warm-started from the last."""
    highspy = import_module("highspy")
    n, d = X.shape
    columns = sparse.csc_matrix(np.c_[y[:, None] * X, y, np.ones(n)].T)

    def load(matrix: Any, cost: Array, upper: float, last: float) -> Any:
        solver, right = highspy.Highs(), np.r_[np.zeros(matrix.shape[0] - 1), last]
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("presolve", "off")
        solver.addRows(len(right), right, right, 0, [], [], [])
        solver.addCols(
            n, cost, np.zeros(n), np.full(n, upper), matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        )
        return solver

    def direction(solver: Any) -> Array:
        solver.run()
        weights = -np.array(solver.getSolution().row_dual[:d])
        return weights / np.linalg.norm(weights)

    weights, cvar = direction(load(columns[:-1], -np.ones(n), 1.0, 0.0)), np.inf
    solver = load(columns, np.zeros(n), 1.0, (1 - beta) * n)
    solver.addCol(-1.0, -highspy.kHighsInf, highspy.kHighsInf, d, np.arange(d), weights)
    while True:
        weights, previous = direction(solver), cvar
        cvar = -solver.getObjectiveValue() / ((1 - beta) * n)
        if cvar > previous * (1 - 1e-9):
            return cvar
        for row in range(d):
            solver.changeCoeff(row, n, weights[row])


def scip_global(X: Array, y: Array, beta: float) -> float:
    """The least CVaR, by SCIP's spatial branch and bound."""
    scip = import_module("pyscipopt")
    model = scip.Model()
    model.hideOutput()
    model.setParam("limits/gap", 1e-6)
    weights = [model.addVar(lb=-1, ub=1) for _ in range(X.shape[1])]
    intercept, threshold = model.addVar(lb=None), model.addVar(lb=None)
    slacks = [model.addVar() for _ in y]
    for row, label, slack in zip(X, y, slacks, strict=True):
        model.addCons(
            slack + label * (scip.quicksum(x * w for x, w in zip(row, weights, strict=True)) + intercept) + threshold
            >= 0
        )
    model.addCons(scip.quicksum(w * w for w in weights) == 1)
    model.setObjective(threshold + scip.quicksum(slacks) / ((1 - beta) * len(y)))
    model.optimize()
    return model.getObjVal()
