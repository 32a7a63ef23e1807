"""The anchor: a reference with a test-set bound, plus how often the model differs from it on unlabelled rows."""

import math
import warnings
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from boundkit.certificates.arrays import column_moments, is_complete, numeric
from boundkit.certificates.freshness import tally
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.prices import Bill
from boundkit.certificates.summary import Summary, predictions
from boundkit.certificates.twin import FAMILY_WEIGHTS
from boundkit.estimators import HingeSVC
from boundkit.theory.pac_bayes import MIN_ROWS
from boundkit.theory.tails import clopper_pearson
from boundkit_solvers import Kernel

REFERENCE_SHARE = 0.6
MAX_KERNEL_ROWS, MAX_LINEAR_ROWS = 10_000, 100_000
MAX_SPLITS, ROWS_IN_ALL_SPLITS = 12, 12_000
UNIT_WEIGHTS = {"standard": 0.4, "given": 0.4, "spread": 0.2}  # the last is gamma="scale" on the design rows
PLAIN_WEIGHT = 0.7  # for an RBF kernel with the usual gamma and C = 1
_CELLS = 64


def bound(summary: Summary, log_delta: float) -> Outcome:
    if summary.unlabeled is None:
        raise NotApplicable("No unlabelled rows were given (X_unlabeled).")
    summary.require_classifier()
    training = summary.independent_rows()
    X, fresh = numeric(training.X), numeric(summary.unlabeled.X)
    if not (is_complete(X) and is_complete(fresh)) or getattr(summary.estimator, "kernel", None) == "precomputed":
        raise NotApplicable("The reference model needs rows of numbers without gaps.")
    if sparse.issparse(X) != sparse.issparse(fresh):
        X, fresh = sparse.csr_matrix(X), sparse.csr_matrix(fresh)
    linear = summary.fit is not None and summary.fit.kernel.kind == "linear" and summary.steps.degree == 1
    size = min(int(REFERENCE_SHARE * len(training)), MAX_LINEAR_ROWS if linear else MAX_KERNEL_ROWS)
    classes, labels = np.unique(training.y, return_inverse=True)
    deployed = predictions(summary.model, summary.unlabeled)
    everything = tally(summary, summary.unlabeled, np.zeros(len(deployed), dtype=bool))
    splits = int(np.clip(ROWS_IN_ALL_SPLITS // len(training), 1, MAX_SPLITS))
    trials = []
    for split in range(splits):
        design, counted = np.split(summary.shuffled(split), [size])
        if size >= MIN_ROWS and len(np.unique(labels[design])) > 1:
            bill = Bill()
            reference = _fitted(_reference(summary, bill, X[design], linear), X[design], labels[design])
            errors = int((reference.predict(X[counted]) != labels[counted]).sum())
            differences = min(everything.rows, int((classes[reference.predict(fresh)] != deployed).sum()))
            trials.append((errors / len(counted) + differences / everything.rows, errors, differences, bill.nats))
    if not trials:
        raise NotApplicable("There are too few rows to fit a reference on a part of them.")
    (_, errors, differences, nats), n = min(trials), len(training) - size
    value = joint_bound(errors, n, differences, everything.rows, log_delta - math.log(splits), nats)
    reason = (
        f"A reference fitted on {size:,} rows (the best of {splits}, each with an equal part of delta) errs on "
        f"{errors:,} of the other {n:,}, and differs from the model on {differences:,} of {everything.rows:,} "
        f"unlabelled rows. Its settings cost {nats:.1f} nats."
    )
    mean_error = float(np.mean([trial[1] for trial in trials])) / n
    return Outcome(value, reason, error_estimate=mean_error, warning=everything.remark("X_unlabeled"))


def joint_bound(errors: int, n: int, differences: int, n_unlabeled: int, log_delta: float, nats: float = 0.0) -> float:
    """A bound on the sum of two rates, by Fisher's rule: two tail probabilities rarely have a tiny product.

    The first rate's tail is charged `nats`. Over each cell of its range, both rates are taken at their worst.
    """
    # The product falls below exp(-depth) with probability at most (1 + depth) exp(-depth). Every iterate is safe.
    depth = 2 * (1 - log_delta)
    for _ in range(30):
        depth = math.log1p(depth) - log_delta
    edges = np.linspace(0, depth, _CELLS + 1)
    return max(
        clopper_pearson(errors, n, log_delta=-deep - nats)
        + clopper_pearson(differences, n_unlabeled, log_delta=shallow - depth)
        for shallow, deep in pairwise(edges)
    )


def _fitted(reference: Any, X: Any, y: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # any reference gives a valid bound
        return reference.fit(X, y)


def _reference(summary: Summary, bill: Bill, design: Any, linear: bool) -> Any:
    """An SVM that resembles the model. The model was tuned on all rows, so each resemblance is paid for."""
    fit, width = summary.fit, design.shape[1]
    if fit is not None and (fit.indefinite or summary.steps.fixed):
        fit = None
    units = "standard" if fit is None or summary.steps.learned_scales else "spread" if fit.learned_gamma else "given"
    bill.choice(UNIT_WEIGHTS[units])
    mean, spread = column_moments(design)
    usual = 1 / width / (float(np.mean(spread**2) + mean.var()) or 1.0 if units == "spread" else 1.0)
    kernel, C = Kernel("linear" if linear else "rbf", gamma=usual), 1.0
    if fit is not None and fit.kernel.kind in ("rbf", "poly") and fit.kernel.gamma > 0:
        kernel = fit.kernel
    if fit is not None and fit.objective is not None and fit.objective.nu is None:
        C = fit.objective.C

    plain = kernel.kind == "rbf" and C == 1 and abs(math.log(kernel.gamma / usual)) < 0.4
    bill.choice(PLAIN_WEIGHT if plain else 1 - PLAIN_WEIGHT)
    machine = HingeSVC(kernel=kernel.kind, gamma=usual, tol=1e-3)
    if not plain:
        bill.choice(FAMILY_WEIGHTS[str(kernel.kind)])
        machine.set_params(C=bill.number(C, 1.0, 0.5))
        if kernel.kind != "linear":
            machine.set_params(gamma=bill.number(kernel.gamma, usual, 0.2))
        if kernel.kind == "poly":
            bill.degree(kernel.degree)
            machine.set_params(degree=kernel.degree, coef0=bill.number_or_zero(kernel.coef0, 1.0, 0.5))
    scaler = StandardScaler(with_mean=not sparse.issparse(design))
    return make_pipeline(scaler, machine) if units == "standard" else machine
