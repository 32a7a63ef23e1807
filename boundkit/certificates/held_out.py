"""The test-set bound of Clopper and Pearson, for any model."""

from boundkit.certificates.freshness import Tally, tally
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.summary import Summary
from boundkit.theory.tails import clopper_pearson


def bound(summary: Summary, log_delta: float) -> Outcome:
    if summary.test is None:
        raise NotApplicable("No held-out rows were given (X_test, y_test).")
    return from_tally(tally(summary, summary.test, summary.test_mistakes), log_delta)


def from_tally(counted: Tally, log_delta: float) -> Outcome:
    """The bound from errors that are already counted."""
    return Outcome(
        clopper_pearson(counted.events, counted.rows, log_delta=log_delta),
        f"{counted.events:,} errors in {counted.rows:,} held-out rows.",
        error_estimate=counted.events / counted.rows,
        warning=counted.remark("X_test"),
    )
