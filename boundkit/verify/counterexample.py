"""A scenario in which a claim fails too often, with one failing run that can be repeated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from boundkit.result import Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit.verify.runs import Run, Scenario, replay_code


@dataclass(frozen=True, repr=False)
class Counterexample(Result):
    """The claim failed in `failures` of `trials` fresh draws. The fields from `seed` on describe the worst of them."""

    delta: float
    failures: int
    trials: int
    p_value: float
    seed: int
    n: int
    dim: int | None
    train_errors: int
    bound: float
    risk: float
    _scenario: Scenario

    @property
    def scenario(self) -> Scenario:
        """The distribution, learner and sample size."""
        return self._scenario

    @property
    def code(self) -> str:
        """Python source that repeats the failing run."""
        return replay_code(self.scenario, self.seed, self.delta)

    def replay(self) -> Run:
        """The failing run, drawn and fitted again: `claim(run)` is below `run.risk.low`."""
        run = self.scenario.run(self.seed, self.delta)
        assert run is not None
        return run

    def answer(self) -> str:
        coefficients = "" if self.dim is None else f", {self.dim:,} coefficients"
        return (
            f"Refuted: with {self.n:,} rows{coefficients} and {self.train_errors:,} training errors, the claim gave "
            f"{format_number(self.bound, 'percent')} and the true risk was {format_number(self.risk, 'percent')}, "
            f"{format_number(100 * (self.risk - self.bound))} points more. "
            f"It failed in {self.failures:,} of {self.trials:,} fresh draws, "
            f"where {format_number(self.delta, 'percent')} may fail."
        )

    def tables(self) -> Sequence[Table]:
        counts = ("n", "dim", "train_errors", "failures", "trials")
        row = {name: getattr(self, name) for name in (*counts, "bound", "risk", "p_value")} | {"status": Status.REFUTED}
        return [
            Table("Counterexample", [row], {**dict.fromkeys(counts, "count"), "bound": "percent", "risk": "percent"})
        ]

    def notes(self) -> Sequence[str]:
        return [f"Repeat the run with replay(), or with {self.code}"]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"code": self.code}
