"""The test-set bound of Clopper and Pearson, for any model."""

from boundkit.certificates.freshness import Tally, tally
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.provenance import training_size
from boundkit.certificates.repeats import exceeds_beyond_chance
from boundkit.certificates.summary import HELD_OUT, Summary
from boundkit.theory.tails import clopper_pearson

_SWAPPED = (
    "the model does far better on the held-out rows than on the training rows, as if the two were swapped or came from "
    "different sources. For a guarantee, check which is which, and pass the held-out rows alone."
)


def bound(summary: Summary, log_delta: float) -> Outcome:
    if summary.test is None:
        raise NotApplicable("No held-out rows were given (X_test, y_test).")
    counted = tally(summary, summary.test, summary.test_mistakes)
    swapped = _looks_swapped(summary, counted)
    if swapped and training_size(summary.estimator) == len(summary.test):
        raise NotApplicable("The model's errors and its count of rows suggest that the two sets of rows were swapped.")
    caveat = counted.caveat or summary.caveat(HELD_OUT) or (_SWAPPED if swapped else "")
    return from_tally(counted, log_delta, caveat)


def _looks_swapped(summary: Summary, counted: Tally) -> bool:
    if summary.training is None or summary.train_error is None:
        return False
    n = len(summary.training)
    return exceeds_beyond_chance(round(summary.train_error * n), n, counted.events, counted.rows)


def from_tally(counted: Tally, log_delta: float, caveat: str) -> Outcome:
    """The bound from errors that are already counted."""
    return Outcome(
        clopper_pearson(counted.events, counted.rows, log_delta=log_delta),
        f"{counted.events:,} errors in {counted.rows:,} held-out rows.",
        error_estimate=counted.events / counted.rows,
        warning=counted.remark(HELD_OUT),
        caveat=caveat,
    )
