"""`certify`: a bound on a fitted model's true risk."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from boundkit.certificates import catalogue, description, explanation, held_out
from boundkit.certificates.certificate import NO_METHOD, Certificate, Row
from boundkit.certificates.freshness import Tally
from boundkit.certificates.inputs import Options, Sample, labelled, not_empty
from boundkit.certificates.outcome import Outcome
from boundkit.certificates.summary import HELD_OUT, Summary, class_numbers, summarise


def certify(
    model: Any,
    X: Any = None,
    y: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    X_unlabeled: Any = None,
    delta: float = 0.05,
    *,
    threshold: float | None = None,
    radius: float | None = None,
    y_max: float | None = None,
    tau: float | None = None,
    beta: float | None = None,
    n_settings: int | None = None,
    allow_repeats: bool = False,
    random_state: int = 0,
) -> Certificate:
    """Bound the true risk of `model.predict`, with probability at least 1 - delta over the rows.

    Parameters
    ----------
    model : a fitted estimator, pipeline or search. SVMs and linear models can be certified from their training rows
        alone; with held-out rows, anything that has `predict` can.
    X, y : exactly the rows that the model was fitted on. They may be left out if held-out rows are given.
    X_test, y_test : rows that played no part in making the model. They give by far the tightest bound.
    X_unlabeled : such rows without labels, for a classifier.
    threshold : for a regressor, the size of error whose chance is bounded. The default is the model's own tube.
    radius, y_max, tau : what you know of the true distribution: limits on the norm of an input in feature space, on
        |y|, and on Vapnik's ratio of moments. They make the papers' rows conditional instead of estimates.
    beta : the level of VaR and CVaR. The default is the model's own, or the share of rows clear of its margin.
    n_settings : declares that the kernel and settings come from a list of this length that was fixed before these
        rows were seen. By default they may have been tuned in any way, which costs a little.
    allow_repeats : declares that repeated rows are independent draws, even where they look like oversampling.
    random_state : seeds the shuffle of the training rows. Fix it beforehand: the best of several seeds is no bound.
    """
    if threshold is None and isinstance(own := getattr(model, "certificate_", None), Certificate):
        threshold = own.threshold or None
    options = Options(delta, threshold, radius, y_max, tau, beta, n_settings, allow_repeats, random_state)
    regression = _is_regression(model, threshold)
    training = labelled(("X", "y"), X, y, regression)
    test = labelled(("X_test", "y_test"), X_test, y_test, regression)
    if training is None and test is None:
        raise ValueError("X=None and X_test=None; pass the training rows as X and y, held-out rows, or both.")
    unlabeled = None if X_unlabeled is None else not_empty(Sample("X_unlabeled", X_unlabeled))
    for name, sample in (("y", training), ("y_test", test)):
        if sample is not None and not regression:
            _require_known_labels(model, name, sample)
    summary = summarise(model, regression, options, training, test, unlabeled)
    return assemble(summary, catalogue.evaluate(summary))


def certify_unseen(
    model: Any,
    regression: bool,
    options: Options,
    test: Sample,
    training: Sample | None = None,
    copies: int = 0,
    refusal: str | None = None,
) -> Certificate:
    """The test-set bound at the whole delta, for a caller that made the split itself and so vouches for the rows.

    `copies` of the test rows are known to be training rows. `refusal` is a reason to give no bound.
    """
    summary = summarise(model, regression, options, training, test, trusted=True)
    name, counted = catalogue.TEST_SET.name, Tally(int(summary.test_mistakes.sum()), len(test) - copies, copies)
    if copies and counted.rows <= counted.events:
        refusal = "Most or all of these rows are the model's training rows. Pass rows that it has never seen."
    if refusal:
        return assemble(summary, [(Row(name, None, None, refusal), None)])
    outcome = held_out.from_tally(counted, math.log(options.delta), summary.caveat(HELD_OUT))
    return assemble(summary, [(catalogue.as_row(name, outcome, options.delta), outcome)])


def assemble(summary: Summary, evaluated: Iterable[tuple[Row, Outcome | None]]) -> Certificate:
    """The certificate whose headline is the least of the rows that compete."""
    threshold = summary.threshold if summary.regression else None
    pairs = list(evaluated)
    rows, outcomes = tuple(row for row, _ in pairs), [outcome for _, outcome in pairs if outcome]
    risk, method, caveat = 1.0, NO_METHOD, ""
    for row, outcome in pairs:
        if row.headline and outcome and outcome.value < risk:
            risk, method, caveat = float(outcome.value), row.name, outcome.caveat
            # A bound for one threshold holds for any wider one, so the other rows stay true.
            threshold = outcome.threshold or (summary.threshold if summary.regression else None)
    tested = rows[0].applies
    return Certificate(
        risk=risk,
        method=method,
        delta=float(summary.options.delta),
        rows=rows,
        assumptions=explanation.assumptions(summary, method, rows),
        model=" > ".join(type(part).__name__ for part in (*summary.steps.transformers, summary.estimator)),
        n_samples=len(summary.training or ()),
        n_test=len(summary.test or ()),
        n_unlabeled=len(summary.unlabeled or ()),
        train_error=summary.train_error,
        test_error=float(summary.test_mistakes.mean()) if tested else None,
        threshold=threshold,
        geometry=description.geometry(summary),
        losses=description.loss_distribution(summary),
        warnings=explanation.warnings(summary, rows, outcomes),
        advice=explanation.advice(summary, risk, outcomes),
        caveat=caveat,
    )


def _is_regression(model: Any, threshold: float | None) -> bool:
    if isinstance(model, type) or not callable(getattr(model, "predict", None)):
        raise TypeError(f"model={model!r} cannot predict; pass a fitted model, and its training rows after it.")
    if not isinstance(model, BaseEstimator):
        return threshold is not None
    if threshold is not None and is_classifier(model):
        raise ValueError(f"threshold={threshold} is for regressors, and this model is a classifier; leave it out.")
    return threshold is not None or is_regressor(model)


def _require_known_labels(model: Any, name: str, sample: Sample) -> None:
    classes = getattr(model, "classes_", None)
    if classes is None and sample.y.dtype.kind == "f" and (sample.y % 1).any():
        raise ValueError(f"threshold=None, but {name} holds measurements; pass the size of error that matters.")
    if classes is not None and (class_numbers(classes, sample.y) < 0).all():
        raise ValueError(
            f"{name} has labels such as {sample.y[:3].tolist()}, but the model's classes are "
            f"{np.asarray(classes)[:10].tolist()}; encode the labels as they were for fitting."
        )
