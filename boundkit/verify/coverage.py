"""How often a claimed bound fails in one scenario, against how often it may."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import boundkit as bk
from boundkit.result import Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit.theory.checks import whole_number
from boundkit.verify.distributions import Distribution, GaussianPair, NoisyLine
from boundkit.verify.runs import Claim, Scenario, check_arguments, claimed_bound, new_seed
from boundkit.verify.verdicts import FALSE_ALARM, Tally, Trial, Verdict

NOT_A_PROOF = "Running can refute a claim, and can never prove one."


@dataclass(frozen=True, repr=False)
class Coverage(Result):
    """The outcome of repeated draws. `slack` is the median of bound minus true risk where the bound was below 1."""

    verdict: Verdict
    trials: int
    failures: int
    vacuous_trials: int
    delta: float
    p_value: float
    slack: float | None
    least_slack: float | None
    scenario: str

    @classmethod
    def of(cls, tally: Tally, scenario: Scenario) -> Coverage:
        return cls(
            verdict=tally.verdict(FALSE_ALARM),
            trials=tally.trials,
            failures=tally.failures,
            vacuous_trials=tally.trials - len(tally.slacks),
            delta=tally.delta,
            p_value=tally.p_value,
            slack=tally.slack,
            least_slack=min(tally.slacks, default=None),
            scenario=repr(scenario),
        )

    @property
    def refuted(self) -> bool:
        return self.verdict is Verdict.REFUTED

    def answer(self) -> str:
        if self.slack is None:
            return f"Vacuous: the bound was 1 or more in all {self.trials:,} trials, so nothing was tested."
        return (
            f"{self.verdict.capitalize()}: the bound failed in {self.failures:,} of {self.trials:,} trials, where "
            f"{format_number(self.delta, 'percent')} may fail. Its median slack was {format_number(self.slack)}."
        )

    def tables(self) -> Sequence[Table]:
        names = ("verdict", "trials", "failures", "vacuous_trials", "p_value", "slack", "least_slack")
        row = {name: getattr(self, name) for name in names} | {"status": Status.ESTIMATE}
        return [Table("Coverage", [row], dict.fromkeys(("trials", "failures", "vacuous_trials"), "count"))]

    def notes(self) -> Sequence[str]:
        return [f"Each trial was a new draw and fit of {self.scenario}.", NOT_A_PROOF]


def check_coverage(
    claim: Claim,
    distribution: Distribution | None = None,
    learner: Any = None,
    n: int = 100,
    delta: float = 0.05,
    trials: int = 200,
    random_state: int | None = 0,
) -> Coverage:
    """Fit `learner` to `trials` fresh samples of n rows, and test whether `claim` fails more often than `delta`.

    The defaults are two overlapping Gaussians in 30 dimensions and a linear SVM. The test is exact, and refutes a
    true claim with probability below 1/1000. A draw that holds a single class counts as a vacuous trial.
    """
    check_arguments(claim, delta)
    distribution = GaussianPair(n_features=30) if distribution is None else distribution
    if learner is None:
        learner = (bk.BetaSVR if isinstance(distribution, NoisyLine) else bk.HingeSVC)(kernel="linear")
    scenario, rng, tally = Scenario(distribution, learner, n), np.random.default_rng(random_state), Tally(delta)
    for _ in range(whole_number("trials", trials, 1)):
        run = scenario.run(new_seed(rng), delta)
        tally.add(Trial(None) if run is None else run.risk.judge(claimed_bound(claim, run)))
    return Coverage.of(tally, scenario)
