"""The calculator's answers as results: list, explain, evaluate and invert formulas."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from boundkit.result import NumberStyle, Result, Table
from boundkit.rounding import format_number
from boundkit.status import Status
from boundkit.theory.catalogue import FAMILIES, formula
from boundkit.theory.formula import Formula, Kind
from boundkit.theory.parameters import PARAMETERS, shown

_CURVE_DECADES = 3
_CURVE_POINTS_PER_DECADE = 6
_COUNTS = {"errors", "kept"}
_STYLES: dict[Kind, NumberStyle] = {
    Kind.PROBABILITY: "percent_up",
    Kind.LOWER: "percent_down",
    Kind.UPPER: "number_up",
    Kind.SIZE: "count",
    Kind.QUANTITY: "number",
}


@dataclass(frozen=True)
class FormulaSummary:
    name: str
    title: str
    family: str
    status: Status
    parameters: tuple[str, ...]
    source: str


@dataclass(frozen=True, repr=False)
class FormulaList(Result):
    """Every formula in the catalogue."""

    formulas: tuple[FormulaSummary, ...]

    def answer(self) -> str:
        return (
            f"There are {len(self.formulas)} formulas. A plain name is the sound form; "
            "a name ending in _as_printed is a paper's faulty form, kept for comparison."
        )

    def tables(self) -> list[Table]:
        rows = [{"formula": f.name, "status": f.status, "result": f.title} for f in self.formulas]
        return [Table("Formulas", rows)]

    def notes(self) -> list[str]:
        return [f"{status.capitalize()}: {status.meaning}." for status in Status]


@dataclass(frozen=True, repr=False)
class FormulaExplanation(Result):
    """What one formula says, what it takes and when it holds."""

    name: str
    title: str
    description: str
    status: Status
    source: str
    expression: str
    latex: str
    parameters: tuple[dict[str, Any], ...]  # parameter, meaning, default
    assumptions: tuple[str, ...]
    checked_conditions: tuple[str, ...]
    has_sample_size: bool

    def answer(self) -> str:
        return f"{self.name}: {self.title}. {self.description}"

    def tables(self) -> list[Table]:
        rows = [{**row, "default": "" if row["default"] is None else str(row["default"])} for row in self.parameters]
        return [Table("Parameters", rows)]

    def notes(self) -> list[str]:
        checked = [f"Checked: {'; '.join(self.checked_conditions)}."] if self.checked_conditions else []
        return [f"Expression: {self.expression}", *_standing(formula(self.name)), *checked]


@dataclass(frozen=True, repr=False)
class _AtSize(Result):
    """A formula at given inputs. `curve_n` and `curve_values` trace it against n; they are empty if it has no n."""

    name: str
    title: str
    status: Status
    kind: Kind
    source: str
    conditions: tuple[str, ...]
    inputs: dict[str, Any]
    value: float
    vacuous: bool
    curve_n: tuple[int, ...]
    curve_values: tuple[float, ...]

    @property
    def style(self) -> NumberStyle:
        """How to print the value."""
        return "count" if formula(self.name).integer else _STYLES[self.kind]

    def notes(self) -> list[str]:
        return _standing(formula(self.name))

    def _claim(self) -> str:
        subject, number = formula(self.name).quantity, format_number(self.value, self.style)
        risk = f", except with probability {shown(self.inputs['delta'])}" if "delta" in self.inputs else ""
        if self.kind is Kind.SIZE and self.status is Status.CONDITIONAL:
            return f"{number} rows bring the excess risk to at most {shown(self.inputs['epsilon'])}{risk}"
        if self.kind in (Kind.SIZE, Kind.QUANTITY):
            return f"{subject} is {'about ' if self.status is Status.ASYMPTOTIC else ''}{number}"
        if self.status is Status.REFUTED:
            return f"the printed formula gives {number} for {subject}, but it is false and promises nothing"
        return f"{subject} is at {'least' if self.kind is Kind.LOWER else 'most'} {number}{risk}"

    def _proviso(self) -> str:
        if self.status is Status.CONDITIONAL:
            return " This holds only if the constants supplied are true."
        return " This is an asymptotic form, not a promise." if self.status is Status.ASYMPTOTIC else ""

    def _details(self) -> list[Table]:
        inputs = [{"parameter": k, "value": shown(x), "meaning": PARAMETERS[k].meaning} for k, x in self.inputs.items()]
        curve = [
            {"n": n, "value": value, "status": self.status}
            for n, value in zip(self.curve_n, self.curve_values, strict=True)
        ][::_CURVE_POINTS_PER_DECADE]
        against_n = Table("Against n, with the other inputs fixed", curve, {"n": "count", "value": self.style}, True)
        return [Table("Inputs", inputs), *([against_n] if curve else [])]


@dataclass(frozen=True, repr=False)
class Evaluation(_AtSize):
    """The value of a formula. It is `vacuous` if it says no more than is known without it."""

    def answer(self) -> str:
        if not self.vacuous:
            claim = self._claim()
            return f"{claim[0].upper()}{claim[1:]}.{self._proviso()}"
        gives = "no bound" if math.isinf(self.value) else format_number(self.value, self.style)
        return f"Vacuous: {self.name} gives {gives} here, which says nothing about {formula(self.name).quantity}."

    def tables(self) -> list[Table]:
        row = {"formula": self.name, "value": self.value, "vacuous": self.vacuous, "status": self.status}
        return [Table(self.title, [row], {"value": self.style}), *self._details()]


@dataclass(frozen=True, repr=False)
class Inversion(_AtSize):
    """The least `n` at which a formula reaches `target`, and its `value` there."""

    target: float
    n: int

    def answer(self) -> str:
        reached = f"{self.name} first reaches {shown(self.target)} at n = {format_number(self.n, 'count')}"
        return f"{reached}, but is vacuous there." if self.vacuous else f"{reached}: {self._claim()}.{self._proviso()}"

    def tables(self) -> list[Table]:
        row = {"formula": self.name, "target": self.target, "n": self.n, "value": self.value, "status": self.status}
        return [Table(self.title, [row], {"target": self.style, "n": "count", "value": self.style}), *self._details()]

    def notes(self) -> list[str]:
        if counts := [f"{name}={x}" for name, x in self.inputs.items() if name in _COUNTS]:
            return [f"This n is enough only if the count stays at {counts[0]} on all those rows.", *super().notes()]
        return ["The other inputs are held fixed; those measured on the rows will move as n grows.", *super().notes()]


def formula_list() -> FormulaList:
    """The catalogue, with each formula's status."""
    return FormulaList(
        tuple(
            FormulaSummary(f.name, f.title, family, f.status, tuple(f.parameters), f.source)
            for family, members in FAMILIES.items()
            for f in members
        )
    )


def explain_formula(name: str) -> FormulaExplanation:
    """A formula's expression, parameters, conditions, source and status."""
    from boundkit.theory.display import as_text

    f = formula(name)
    return FormulaExplanation(
        name=f.name,
        title=f.title,
        description=f.description,
        status=f.status,
        source=f.source,
        expression=as_text(f.expr),
        latex=f.latex(),
        parameters=tuple(
            {"parameter": p.name, "meaning": p.meaning, "default": f.defaults.get(p.name)}
            for p in f.parameters.values()
        ),
        assumptions=f.assumptions,
        checked_conditions=f.checked_conditions,
        has_sample_size=f.has_sample_size,
    )


def evaluate_formula(name: str, /, **inputs: Any) -> Evaluation:
    """A formula's value at one point, in words, with its curve against n."""
    f = formula(name)
    values = f.read_point(inputs)
    return Evaluation(**_at_size(f, values, values.get("n")))


def invert_formula(name: str, /, target: float, **inputs: Any) -> Inversion:
    """The least sample size at which a bound reaches `target`, in words, with its curve against n."""
    f = formula(name)
    n = f.sample_size(target, **inputs)
    return Inversion(**_at_size(f, f.read_point({**inputs, "n": n}), n), target=float(target), n=n)


def _at_size(f: Formula, values: Mapping[str, Any], n: Any) -> dict[str, Any]:
    value = f(**values)
    sizes = _sizes_around(f, values, n) if f.has_sample_size else ()
    return {
        "name": f.name,
        "title": f.title,
        "status": f.status,
        "kind": f.kind,
        "source": f.source,
        "conditions": f.conditions,
        "inputs": {name: _as_data(x) for name, x in values.items()},
        "value": value,
        "vacuous": _is_vacuous(f.kind, value, values),
        "curve_n": sizes,
        "curve_values": tuple(f(**{**values, "n": size}) for size in sizes),
    }


def _sizes_around(f: Formula, values: Mapping[str, Any], n: Any) -> tuple[int, ...]:
    reach = _CURVE_DECADES * _CURVE_POINTS_PER_DECADE
    factors = (Fraction(f"{10 ** (step / _CURVE_POINTS_PER_DECADE):.2g}") for step in range(-reach, reach + 1))
    sizes = sorted({math.ceil(n * factor) for factor in factors})
    return tuple(size for size in sizes if f.allows(values, size))


def _is_vacuous(kind: Kind, value: float, values: Mapping[str, Any]) -> bool:
    if kind is Kind.LOWER:
        return value <= 0
    return value >= {Kind.PROBABILITY: 1, Kind.UPPER: values.get("loss_range", math.inf)}.get(kind, math.inf)


def _as_data(value: Any) -> Any:
    if isinstance(value, Fraction):
        # Text keeps a delta below the range of floats from reading as certainty.
        return int(value) if value.denominator == 1 else float(value) or shown(value)
    if isinstance(value, tuple):
        return tuple(map(_as_data, value))
    return value if isinstance(value, float) else str(value)


def _standing(f: Formula) -> list[str]:
    exact = f.kind is Kind.QUANTITY and f.status is Status.GUARANTEE
    return [
        f"Status: {f.status} ({'an exact mathematical quantity' if exact else f.status.meaning}).",
        *(f"Assumes that {assumption}." for assumption in f.assumptions),
        f"Source: {f.source}.",
    ]
