"""The certificate that `certify` returns, and its parts."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from boundkit.result import Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status

RISK = "risk"
RISK_FROM_BELOW = "risk, from below"
NO_METHOD = "none"
_HOW = {
    "test_set": "from {0.n_test:,} held-out rows",
    "unlabeled_anchor": "from its {0.n_samples:,} training rows and {0.n_unlabeled:,} unlabelled rows",
}
_FROM_TRAINING = "from its {0.n_samples:,} training rows alone"


@dataclass(frozen=True)
class Row:
    """One bound. Where it does not apply, `value` and `status` are None and `reason` says why.

    `delta` is the failure probability that the row was given. `headline` is true if it competes for
    `Certificate.risk`. `n_needed` is the sample size at which a vacuous row would stop being so, were all else to stay.
    """

    name: str
    value: float | None
    status: Status | None
    reason: str
    delta: float | None = None
    headline: bool = False
    quantity: str = RISK
    n_needed: int | None = None

    @property
    def applies(self) -> bool:
        """Whether the row has a value."""
        return self.value is not None

    @property
    def vacuous(self) -> bool:
        """Whether the value says nothing that was not known beforehand."""
        if self.value is None:
            return False
        return self.value <= 0 if self.quantity == RISK_FROM_BELOW else self.value >= 1


@dataclass(frozen=True)
class Geometry:
    """The model in its kernel's feature space. With several classes, the pair with the largest norm is shown.

    `margin` is the distance from the boundary to the edge of the margin. `radius` is 1 for an RBF kernel, and
    otherwise that of the training rows.
    """

    kernel: str
    norm: float | None
    margin: float | None
    radius: float | None
    intercept: float
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    dimension: int | None = None
    n_support: int | None = None


@dataclass(frozen=True)
class LossDistribution:
    """A histogram of Takeda's loss on the training rows, with its VaR and CVaR at level `beta`.

    The loss is -y f(x) / |w| for a classifier, so that errors lie at or above 0, and |y - f(x)| for a regressor.
    """

    label: str
    beta: float
    var: float
    cvar: float
    edges: tuple[float, ...]
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Advice:
    """A step that would tighten the certificate, and an estimate of the bound that it would give."""

    action: str
    risk: float
    status: Status = Status.ESTIMATE


@dataclass(frozen=True, repr=False)
class Certificate(Result):
    """With probability at least 1 - `delta` over the rows, the model's true risk is at most `risk`.

    The risk is the chance of a wrong label or, for a regressor, of an error above `threshold`. `method` names the row
    that gave it. When no row says anything, `risk` is 1 and `method` is "none". `caveat` is empty for a guarantee,
    and otherwise says why the headline is conditional, and the remedy.
    """

    risk: float
    method: str
    delta: float
    rows: tuple[Row, ...]
    assumptions: tuple[str, ...]
    model: str
    n_samples: int = 0
    n_test: int = 0
    n_unlabeled: int = 0
    train_error: float | None = None
    test_error: float | None = None
    threshold: float | None = None
    geometry: Geometry | None = None
    losses: LossDistribution | None = None
    warnings: tuple[str, ...] = ()
    advice: tuple[Advice, ...] = ()
    caveat: str = ""

    @property
    def status(self) -> Status:
        """How far the headline can be trusted."""
        return Status.CONDITIONAL if self.caveat else Status.GUARANTEE

    def row(self, name: str) -> Row:
        """The row of that name."""
        for row in self.rows:
            if row.name == name:
                return row
        raise ValueError(f"name={name!r} is not a row; choose from {[row.name for row in self.rows]}.")

    def answer(self) -> str:
        subject = "true error rate"
        if self.threshold is not None:
            subject = f"chance of an error above {format_number(self.threshold, 'number_up')}"
        if self.method == NO_METHOD:
            why = self.rows[0].reason if self.n_test else "Held-out rows would give one."
            return f"These rows give no bound below 100% on the model's {subject}. {why}"
        confidence = (100 - 100 * Decimal(str(self.delta))).normalize()
        level = f"{confidence:f}%" if self.delta >= 1e-6 else f"1 - {self.delta}"
        risk = format_number(self.risk, "percent_up")
        how = _HOW.get(self.method, _FROM_TRAINING).format(self)
        claim = f"With {level} confidence, the model's {subject} is at most {risk}, {how}."
        return f"{claim} This is conditional, not a guarantee: {self.caveat}" if self.caveat else claim

    def tables(self) -> list[Table]:
        valued = sorted((row for row in self.rows if row.applies), key=lambda row: (not row.headline, row.value))
        upper = [_line(row) for row in valued if row.quantity == RISK]
        other = [{**_line(row), "quantity": row.quantity} for row in valued if row.quantity != RISK]
        advice = [{"step": item.action, "bound": item.risk, "status": item.status} for item in self.advice]
        names_by_reason: dict[str, list[str]] = {}
        for row in self.rows:
            if not row.applies:
                names_by_reason.setdefault(row.reason, []).append(row.name)
        unused = [{"bound": ", ".join(names), "reason": reason} for reason, names in names_by_reason.items()]
        reasons = [{"bound": row.name, "basis": row.reason} for row in valued]
        extra = [
            Table("Other bounds", other, {"value": "number_up", "delta": "number", "useful from n": "count"}),
            Table("What would tighten it", advice, {"bound": "percent"}),
            Table("Measured on these rows", self._facts()),
            Table("Not applicable", unused, detail=self.method != NO_METHOD),
            Table("How each bound was reached", reasons, detail=True),
        ]
        main = Table("Bounds on the risk", upper, {"value": "percent_up", "delta": "number", "useful from n": "count"})
        return [main, *(table for table in extra if table.rows)]

    def notes(self) -> list[str]:
        return [*self.warnings, *self.assumptions]

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "status": self.status.value}

    def _facts(self) -> list[dict[str, Any]]:
        rates = {"training error": self.train_error, "held-out error": self.test_error}
        numbers: dict[str, float | None] = {}
        if shape := self.geometry:
            numbers |= {"weight norm": shape.norm, "margin": shape.margin, "radius": shape.radius, "gamma": shape.gamma}
        if self.losses:
            numbers |= {"beta": self.losses.beta, "VaR": self.losses.var, "CVaR": self.losses.cvar}
        return [
            {
                "quantity": name,
                "value": format_number(value, "percent" if name in rates else "number"),
                "status": Status.ESTIMATE,
            }
            for name, value in (rates | numbers).items()
            if value is not None
        ]


def _line(row: Row) -> dict[str, Any]:
    return {
        "bound": row.name,
        "value": row.value,
        "vacuous": row.vacuous,
        "status": row.status,
        "delta": row.delta,
        "useful from n": row.n_needed,
    }
