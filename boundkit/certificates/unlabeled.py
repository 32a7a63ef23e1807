"""The anchor: a reference with a test-set bound, plus how often the model differs from it on unlabelled rows."""

import math
from typing import Any

import numpy as np
from boundkit_solvers import Kernel
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from boundkit.certificates.arrays import column_moments, numeric
from boundkit.certificates.freshness import tally
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.prices import Bill
from boundkit.certificates.summary import Summary, predictions
from boundkit.certificates.twin import FAMILY_WEIGHTS
from boundkit.theory.pac_bayes import MIN_ROWS
from boundkit.theory.tails import clopper_pearson

REFERENCE_SHARE = 0.6
MAX_KERNEL_ROWS, MAX_LINEAR_ROWS = 10_000, 100_000
_CELLS = 48


def bound(summary: Summary, log_delta: float) -> Outcome:
    if summary.unlabeled is None:
        raise NotApplicable("No unlabelled rows were given (X_unlabeled).")
    summary.require_classifier()
    training = summary.independent_rows()
    X, fresh = numeric(training.X), numeric(summary.unlabeled.X)
    if not (_is_complete(X) and _is_complete(fresh)) or getattr(summary.estimator, "kernel", None) == "precomputed":
        raise NotApplicable("The reference model needs rows of numbers without gaps.")
    if sparse.issparse(X) != sparse.issparse(fresh):
        X, fresh = sparse.csr_matrix(X), sparse.csr_matrix(fresh)
    linear = summary.fit is not None and summary.fit.kernel.kind == "linear" and summary.steps.degree == 1
    size = min(int(REFERENCE_SHARE * len(training)), MAX_LINEAR_ROWS if linear else MAX_KERNEL_ROWS)
    design, counted = np.split(summary.shuffled(), [size])
    classes, labels = np.unique(training.y, return_inverse=True)
    if size < MIN_ROWS or len(np.unique(labels[design])) < 2:
        raise NotApplicable("There are too few rows to fit a reference on a part of them.")

    bill = Bill()
    reference = _reference(summary, bill, X[design], linear).fit(X[design], labels[design])
    errors = int((reference.predict(X[counted]) != labels[counted]).sum())
    differs = classes[reference.predict(fresh)] != predictions(summary.model, summary.unlabeled)
    seen = tally(summary, summary.unlabeled, differs)
    value = joint_bound(errors, len(counted), seen.events, seen.rows, log_delta, bill.nats)
    reason = (
        f"A reference fitted on {size:,} rows errs on {errors:,} of the other {len(counted):,}, and differs from the "
        f"model on {seen.events:,} of {seen.rows:,} unlabelled rows. Its settings cost {bill.nats:.1f} nats."
    )
    return Outcome(value, reason, error_estimate=errors / len(counted), warning=seen.remark("X_unlabeled"))


def joint_bound(errors: int, n: int, differences: int, n_unlabeled: int, log_delta: float, nats: float = 0.0) -> float:
    """A bound on the sum of two rates, by Fisher's rule: two tail probabilities rarely have a tiny product.

    The first rate's tail is charged `nats`. Over each cell of its range, both rates are taken at their worst.
    """
    # The product falls below exp(-depth) with probability at most (1 + depth) exp(-depth). Iterates stay above the root.
    depth = 2 * (1 - log_delta)
    for _ in range(30):
        depth = math.log1p(depth) - log_delta
    edges = np.linspace(0, depth, _CELLS + 1)
    return max(
        clopper_pearson(errors, n, log_delta=-deep - nats)
        + clopper_pearson(differences, n_unlabeled, log_delta=shallow - depth)
        for shallow, deep in zip(edges[:-1], edges[1:], strict=True)
    )


def _is_complete(X: Any) -> bool:
    return X is not None and bool(np.isfinite(X.data if sparse.issparse(X) else X).all())


def _reference(summary: Summary, bill: Bill, design: Any, linear: bool) -> Any:
    """An SVM that resembles the model. The model was tuned on all rows, so each resemblance is paid for."""
    from boundkit.estimators import HingeSVC

    fit, width = summary.fit, design.shape[1]
    known = fit is not None and not fit.indefinite and len(summary.steps.fixed) == 0
    scaled = not known or summary.steps.learned_scales
    bill.choice(0.5)
    # This is gamma="scale" on the design rows.
    mean, spread = column_moments(design)
    usual = 1 / width / (1.0 if scaled else float(np.mean(spread**2) + mean.var()) or 1.0)
    kernel, C = Kernel("linear" if linear else "rbf", gamma=usual), 1.0
    if known and fit is not None:
        if fit.kernel.kind in ("rbf", "poly") and fit.kernel.gamma > 0 and fit.kernel.degree > 0:
            kernel = fit.kernel
        if fit.objective is not None and fit.objective.nu is None:
            C = fit.objective.C
    bill.choice(FAMILY_WEIGHTS[str(kernel.kind)])
    settings = {"kernel": kernel.kind, "C": bill.number(C, 1.0, 0.7), "tol": 1e-3}
    if kernel.kind != "linear":
        settings["gamma"] = bill.number(kernel.gamma, usual, 0.5)
    if kernel.kind == "poly":
        bill.degree(kernel.degree)
        settings |= {"degree": kernel.degree, "coef0": bill.number_or_zero(kernel.coef0, 1.0, 0.5)}
    machine = HingeSVC(**settings)
    return make_pipeline(StandardScaler(with_mean=not sparse.issparse(design)), machine) if scaled else machine
