"""The anchor: a reference with a test-set bound, plus how often the model differs from it on unlabelled rows."""

import math
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from boundkit.certificates.arrays import column_moments, is_complete, numeric, scale_columns
from boundkit.certificates.freshness import tally
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.prices import Bill
from boundkit.certificates.summary import UNLABELLED, Summary, predictions, split_count
from boundkit.certificates.twin import FAMILY_WEIGHTS
from boundkit.estimators import HingeSVC
from boundkit.theory.pac_bayes import MIN_ROWS
from boundkit.theory.tails import anchored_bound
from boundkit_solvers import Kernel

REFERENCE_SHARE = 0.6
FORECAST_ROWS = 2000
MAX_KERNEL_ROWS, MAX_LINEAR_ROWS = 10_000, 100_000
UNIT_WEIGHTS = {"standard": 0.4, "given": 0.4, "spread": 0.2}  # the last is gamma="scale" on the design rows
PLAIN_WEIGHT = 0.7  # for an RBF kernel with the usual gamma and C = 1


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
    splits = split_count(len(training))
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
    value = anchored_bound(errors, n, differences, everything.rows, price=nats, log_delta=log_delta - math.log(splits))
    reason = (
        f"A reference fitted on {size:,} rows (the best of {splits}, each with an equal part of delta) errs on "
        f"{errors:,} of the other {n:,}, and differs from the model on {differences:,} of {everything.rows:,} "
        f"unlabelled rows. Its settings cost {nats:.1f} nats."
    )
    mean_error = float(np.mean([trial[1] for trial in trials])) / n
    warning, caveat = everything.remark(UNLABELLED), everything.caveat or summary.caveat(UNLABELLED)
    return Outcome(value, reason, error_estimate=mean_error, warning=warning, caveat=caveat)


def forecast(n: int, error: float, disagreement: float, delta: float) -> float:
    """About what FORECAST_ROWS unlabelled rows would give, from the rates of another reference on the n labelled ones.

    The best of several splits gains about what it costs, so one split stands for them.
    """
    counted = n - min(int(REFERENCE_SHARE * n), MAX_KERNEL_ROWS)
    differences = math.ceil(disagreement * FORECAST_ROWS)
    price = -math.log(UNIT_WEIGHTS["standard"] * PLAIN_WEIGHT)
    return anchored_bound(math.ceil(error * counted), counted, differences, FORECAST_ROWS, delta, price)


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
    if units != "standard":
        return machine
    # A feature that is constant on the design rows would keep any scale that it was given before the call.
    varying = FunctionTransformer(partial(scale_columns, factors=(spread > 1e-12 * np.abs(mean)).astype(float)))
    return make_pipeline(varying, StandardScaler(with_mean=not sparse.issparse(design)), machine)
