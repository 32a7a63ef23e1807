"""Whether rows offered as unseen really are."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from boundkit.certificates import provenance
from boundkit.certificates.arrays import as_matrix, column_moments, numeric, stack
from boundkit.certificates.inputs import Sample
from boundkit.certificates.outcome import NotApplicable
from boundkit.certificates.repeats import (
    copies_given_part,
    copies_of_training_rows,
    fingerprints,
    looks_oversampled,
    repeats_more_than,
    with_near_copies,
)
from boundkit.certificates.summary import OVERSAMPLED, Summary

_UNDECIDED = (
    "some of these rows equal rows that the model stores, and without its training rows natural repeats cannot be told "
    "from copies. For a guarantee, give the training rows too."
)


@dataclass(frozen=True)
class Tally:
    """`events` among `rows` fresh rows, after `copies` were set aside."""

    events: int
    rows: int
    copies: int
    caveat: str = ""

    def remark(self, part: str) -> str:
        """A sentence on the rows set aside, if there were any."""
        if not self.copies:
            return ""
        return (
            f"The {part} rows match the training rows more often than chance explains, so {self.copies:,} correct "
            "ones were left uncounted."
        )


def tally(summary: Summary, sample: Sample, events: NDArray[np.bool_]) -> Tally:
    """Count the events on the rows that are fresh.

    Copies come off the number of rows and never off the events. Dropping the matching rows themselves would skew an
    honest sample toward rare inputs; this way the bound can only rise, so a wrong suspicion does no harm.
    """
    X, training = _in_training_order(summary, sample.X), summary.training
    prints = fingerprints(X)
    if not summary.options.allow_repeats and (
        looks_oversampled(X, prints, sample.y) or (training and repeats_more_than(prints, summary.fingerprints))
    ):
        raise NotApplicable(OVERSAMPLED.format(sample.title))
    _require_unseen_by_steps(summary, sample)
    copies, undecided = 0, False
    if training is not None:
        copies = copies_of_training_rows(prints, summary.fingerprints, not summary.oversampled)
        copies = with_near_copies(copies, X, training.X)
    recorded = getattr(summary.model, "_training_fingerprints", None)  # a certified estimator keeps them all
    if recorded is not None:
        copies = max(copies, copies_of_training_rows(prints, recorded))
    if not copies or (copies < len(sample) and recorded is None):
        further, undecided = _copies_that_the_model_shows(summary, sample)
        copies += further
    count, rows = int(events.sum()), len(sample) - copies
    if copies and rows <= count:
        remedy = "" if training else ", and the training rows to compare them with"
        raise NotApplicable(
            f"Most or all rows of {sample.title} are the model's training rows. Pass rows it has never seen{remedy}."
        )
    return Tally(count, rows, copies, _UNDECIDED if undecided else "")


def _in_training_order(summary: Summary, X: Any) -> Any:
    """A model may pick its columns by name, so that their order does not tell a copy from its original."""
    names = list(getattr(summary.training and summary.training.X, "columns", ()))
    given = list(getattr(X, "columns", ()))
    return X[names] if names and given != names and set(names) <= set(given) else X


def _copies_that_the_model_shows(summary: Summary, sample: Sample) -> tuple[int, bool]:
    """Copies that a comparison with X would miss, because X is absent or is not all of the training rows."""
    estimator, training = summary.estimator, summary.training
    size = provenance.training_size(estimator)
    stored = provenance.stored_rows(estimator, summary.fit)
    if stored is None:
        unaccounted = size is not None and (training is None or summary.foreign_rows is not None)
        if unaccounted and size in (len(sample), len(sample) + len(training or ())):
            raise NotApplicable(
                f"The model was fitted on {size:,} rows, which suggests that {sample.title} was among them. "
                "Pass exactly the training rows as well, so that the two can be compared."
            )
        return len(sample) * _refit_betrays(summary, sample), False
    if summary.anatomy is not None:
        return 0, False

    if training and summary.foreign_rows is None:
        given = fingerprints(summary.steps.transform(training.X), np.float32)
        if np.isin(fingerprints(stored, np.float32), given).all():
            return 0, False
    return copies_given_part(summary.steps.transform(sample.X), stored, size or len(sample) * stored.shape[0])


def _refit_betrays(summary: Summary, sample: Sample) -> bool:
    """Whether a model that stores no rows comes back when refitted on these rows, alone or with X."""
    fit, training = summary.fit, summary.training
    if fit is None or fit.opaque_kernel or sample.y is None:
        return False
    if len(sample) + len(training or ()) > provenance.MAX_REFIT_ROWS:
        return False

    def apart(features: object, y: NDArray) -> float:
        again = provenance.refit(summary.estimator, features, y)
        return np.inf if again is None else provenance.distance(fit, again, features)

    features = as_matrix(summary.steps.transform(sample.X))
    # Fits on independent samples of m rows differ by about 1 / sqrt(m).
    limit = 0.02 / len(sample) ** 0.5
    if training is None:
        return apart(features, sample.y) < limit
    own = as_matrix(summary.steps.transform(training.X))
    baseline = apart(own, training.y)
    if baseline < limit:
        return False
    both = apart(stack(own, features), np.concatenate([training.y, sample.y]))
    return min(apart(features, sample.y), both) < min(limit, baseline / 10)


def _require_unseen_by_steps(summary: Summary, sample: Sample) -> None:
    training = len(summary.training or ()) or provenance.training_size(summary.estimator) or 0
    others = [len(rows) for rows in (summary.test, summary.unlabeled) if rows is not None]
    for position, step in enumerate(summary.steps.transformers):
        seen = provenance.rows_seen(step)
        fitted_on_all = training and seen in (training + len(sample), training + sum(others))
        same_mean = seen == len(sample) and _has_mean_of(step, summary.steps.transform(sample.X, position))
        if fitted_on_all or same_mean or _was_scored_with(summary, position, sample):
            raise NotApplicable(
                f"The pipeline's {type(step).__name__} was evidently fitted with {sample.title} among its rows. "
                "Fit every step on the training rows alone."
            )


def _was_scored_with(summary: Summary, position: int, sample: Sample) -> bool:
    """Whether a feature filter's scores are those of the training rows and this sample together."""
    step, training = summary.steps.transformers[position], summary.training
    if not hasattr(step, "score_func") or training is None or sample.y is None:
        return False
    X = stack(*(as_matrix(summary.steps.transform(rows.X, position)) for rows in (training, sample)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user met any warning of this step when fitting it
        again = clone(step).fit(X, np.concatenate([training.y, sample.y]))
    return bool(np.allclose(again.scores_, step.scores_, rtol=1e-6, atol=0, equal_nan=True))


def _has_mean_of(step: object, X: object) -> bool:
    mean, matrix = getattr(step, "mean_", None), numeric(X)
    if mean is None or matrix is None:
        return False
    centre, spread = column_moments(matrix)
    return bool((np.abs(mean - centre) <= 1e-6 * spread + 1e-12 * np.abs(centre)).all())
