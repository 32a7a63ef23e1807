"""What a bound hands back: a value, or the reason why it has none."""

from __future__ import annotations

from dataclasses import dataclass

from boundkit.status import Status


class NotApplicable(Exception):
    """A bound's conditions are not met. The message says which, in the user's terms."""


@dataclass(frozen=True)
class Outcome:
    """An upper bound on the risk, and how it was reached."""

    value: float
    reason: str
    status: Status = Status.GUARANTEE
    threshold: float | None = None  # a regressor's threshold, if the bound had to widen it
    error_estimate: float | None = None  # a guess at the true risk that came up on the way
    disagreement: float | None = None  # how often a reference fitted on a part of the rows differed from the model
    n_needed: int | None = None
    warning: str = ""
    caveat: str = ""  # why a bound that would be a guarantee is conditional, and the remedy; it still competes
    delta: float | None = None  # set if the value is at another delta than the share it was offered
    corollary: Outcome | None = None  # a weaker reading of the same event, which needs no delta of its own
