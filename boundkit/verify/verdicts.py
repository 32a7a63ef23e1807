"""From trials to a verdict, by an exact binomial test of the failure rate."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from statistics import median
from typing import NamedTuple

from scipy.special import betainc

# The most that any public check wrongly refutes a true claim.
FALSE_ALARM = 1e-3
# The chance that an estimated risk's error bar misses on one side. The test adds it to delta.
BAR_MISS = 1e-12


class Verdict(StrEnum):
    """What running can show. It can never prove."""

    REFUTED = "refuted"
    NOT_REFUTED = "not refuted"
    VACUOUS = "vacuous"


class Trial(NamedTuple):
    """One test of a claim. Negative `slack` is a violation; None means that the claim said nothing."""

    slack: float | None

    @property
    def failed(self) -> bool:
        # Written so that NaN fails.
        return self.slack is not None and not self.slack >= 0


@dataclass
class Tally:
    """Independent trials of a claim that may fail with probability `delta`, or never if that is 0."""

    delta: float
    trials: int = 0
    failures: int = 0
    slacks: list[float] = field(default_factory=list)

    def add(self, trial: Trial) -> None:
        self.trials += 1
        self.failures += trial.failed
        if trial.slack is not None:
            self.slacks.append(trial.slack)

    @property
    def rate(self) -> float:
        return self.failures / self.trials

    @property
    def p_value(self) -> float:
        """The chance of at least this many failures if the claim is true."""
        if self.failures == 0:
            return 1.0
        allowed = min(1.0, self.delta + BAR_MISS) if self.delta else 0.0
        return float(betainc(self.failures, self.trials - self.failures + 1, allowed))

    @property
    def slack(self) -> float | None:
        """The median slack of the trials in which the claim said something."""
        return float(median(self.slacks)) if self.slacks else None

    def verdict(self, level: float) -> Verdict:
        """The verdict of a test that refutes a true claim with probability below `level`."""
        if self.p_value < level:
            return Verdict.REFUTED
        return Verdict.NOT_REFUTED if self.slacks else Verdict.VACUOUS
