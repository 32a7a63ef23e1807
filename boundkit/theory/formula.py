"""One result of learning theory: its expression, conditions and status, and the ways to evaluate and invert it."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal, InvalidOperation
from enum import StrEnum
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from boundkit.status import Status
from boundkit.theory.checks import exact_fraction, float_above, suggestion, whole_number
from boundkit.theory.grids import pointwise
from boundkit.theory.inversion import UnreachableTarget, least, least_near, least_on_sawtooth, least_root
from boundkit.theory.parameters import PARAMETERS, Parameter, Requirement, as_floats, shown, with_floats

if TYPE_CHECKING:
    import sympy

    from boundkit.theory.compiled import Compiled

MAX_DIGITS = 1000
MAX_SAMPLE_SIZE = 10**400

Values = Mapping[str, Any]


class Kind(StrEnum):
    """What a formula's value is, which settles how it rounds and when it is vacuous."""

    PROBABILITY = "upper bound on a probability"
    LOWER = "lower bound on a probability"
    UPPER = "upper bound"
    SIZE = "sample size"
    QUANTITY = "quantity"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Formula:
    """A formula of the catalogue. Call it with keyword arguments; arrays broadcast.

    Values are raw: a bound on a probability may exceed 1, and is infinite where the theorem gives nothing.
    """

    build: Callable[..., Any]  # parameters -> sympy expression; gives the name, the defaults and the description
    title: str
    quantity: str  # what the value bounds, or is
    source: str
    status: Status
    kind: Kind
    requirements: tuple[Requirement, ...] = ()
    assumptions: tuple[str, ...] = ()  # conditions that cannot be checked from the inputs
    integer: bool = False
    invertible: bool = True
    max_n: int = MAX_SAMPLE_SIZE
    # Results that have no closed form bring their own arithmetic.
    floats: Callable[..., Any] | None = None  # replaces the expression in calls
    vectorised: bool = False  # whether `floats` takes arrays
    exact: Callable[..., int | Fraction] | None = None  # replaces it in `precise`, and in calls if `floats` is absent
    steps_per_row: int = 0  # the value is a whole number over steps_per_row * n, so it falls in a sawtooth

    @property
    def name(self) -> str:
        return self.build.__name__

    @property
    def description(self) -> str:
        return " ".join((self.build.__doc__ or "").split())

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {name: PARAMETERS[name] for name in inspect.signature(self.build).parameters}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        signature = inspect.signature(self.build).parameters
        return {name: p.default for name, p in signature.items() if p.default is not p.empty}

    @property
    def checked_conditions(self) -> tuple[str, ...]:
        """The conditions whose violation raises a ValueError."""
        domains = [parameter.domain for parameter in self.parameters.values() if parameter.domain]
        return (*(requirement.text for requirement in self.requirements), *domains)

    @property
    def conditions(self) -> tuple[str, ...]:
        """Everything that the result needs: what the caller vouches for, then what is checked."""
        return self.assumptions + self.checked_conditions

    @property
    def has_sample_size(self) -> bool:
        return self.invertible and "n" in self.parameters

    @cached_property
    def expr(self) -> sympy.Expr:
        """The sympy expression, in plain symbols named after the parameters."""
        return self._expression({})

    def latex(self) -> str:
        """The expression in LaTeX, in the symbols of `parameters`."""
        from boundkit.theory.display import as_latex

        return as_latex(self.expr, {name: parameter.symbol for name, parameter in self.parameters.items()})

    def __call__(self, **inputs: Any) -> Any:
        """The value: a float, or an exact int for a whole-number formula, or an array of them."""
        values = self.read(inputs)
        shapes = _shapes(values)
        if not shapes:
            return self._at_point(values)
        if self.exact is not None:  # floats would drop the last digits of large integers
            values.update({name: np.asarray(inputs[name]) for name in shapes})
        return self._on_grid(values, np.broadcast_shapes(*shapes.values()))

    def precise(self, digits: int = 30, **inputs: Any) -> Any:
        """The value as an mpmath number good to `digits`, or an exact int. A float means its shortest decimal."""
        import mpmath

        if whole_number("digits", digits, 1) > MAX_DIGITS:
            raise ValueError(f"digits={digits} is past the limit; ask for at most {MAX_DIGITS}.")
        value = self._precise(self.read_point({k: _from_text(k, x) for k, x in inputs.items()}), int(digits))
        if isinstance(value, Fraction):
            return mpmath.fdiv(value.numerator, value.denominator, dps=digits + 5)
        return value if isinstance(value, int) else mpmath.fadd(value, 0, dps=digits + 5)

    def sample_size(self, target: float, **inputs: Any) -> int:
        """The least n at which the bound is at most `target` (at least, for a lower bound), other inputs held fixed."""
        if not self.has_sample_size:
            raise ValueError(f"{self.name} is not a bound that tightens with n, so it has no sample size; call it.")
        if "n" in inputs:
            raise ValueError(f"n={inputs['n']} was given, but n is what sample_size finds; leave it out.")
        goal = exact_fraction(target, "target")
        values = self.read_point({**inputs, "n": self.max_n})
        sign = -1 if self.kind is Kind.LOWER else 1

        def at(n: int) -> Values:
            return {**values, "n": Fraction(n)}

        def gap(n: int) -> Fraction | float:
            digits = len(str(n)) + 30
            value = _decimal(self._precise(at(n), digits), digits)
            return math.inf if value == math.inf else sign * (value - goal)

        def reached(n: int) -> bool:
            return gap(n) <= 0

        def in_floats(n: int) -> float:
            return self._at_point(at(n))

        first = least(lambda n: self.allows(values, n), 1, self.max_n) or 1
        if self.floats is None:
            found = least_root(gap, first, self.max_n)
        elif per_row := self.steps_per_row:
            found = least_on_sawtooth(
                lambda n: round(in_floats(n) * per_row * n), reached, goal * per_row, first, self.max_n
            )
        else:
            guess = least(lambda n: in_floats(n) <= float(goal), first, self.max_n)
            found = guess and least_near(reached, guess, first, self.max_n)
        if found is None:
            raise self._unreachable(goal, in_floats(self.max_n), in_floats(max(first, self.max_n // 10)))
        return found

    def read(self, inputs: Values) -> dict[str, Any]:
        """The inputs and defaults, checked against every condition that can be checked."""
        wanted = f"it takes {', '.join(self.parameters)}."
        for name in inputs.keys() - self.parameters.keys():
            raise ParameterError(f"{self.name} has no parameter {name!r}; {wanted}{suggestion(name, self.parameters)}")
        given = {**self.defaults, **inputs}
        if missing := [f"{name} ({p.meaning})" for name, p in self.parameters.items() if name not in given]:
            raise ParameterError(f"{self.name} is missing {'; '.join(missing)}.")
        values = {name: parameter.read(given[name]) for name, parameter in self.parameters.items()}
        if shapes := _shapes(values):
            self._check_grid(values, shapes)
        for requirement in self.requirements:
            requirement.check(self.name, values)
        return values

    def read_point(self, inputs: Values) -> dict[str, Any]:
        """The same as `read`, where arrays are not accepted."""
        values = self.read(inputs)
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                raise TypeError(f"{name} is an array, and only a plain call takes arrays; pass one number.")
        return values

    def allows(self, values: Values, n: int) -> bool:
        """Whether the checked conditions hold at this n, given the other inputs as `read_point` returns them."""
        return all(requirement.verdict({**values, "n": n}) for requirement in self.requirements)

    def __repr__(self) -> str:
        arguments = (f"{name}={self.defaults[name]}" if name in self.defaults else name for name in self.parameters)
        return f"<Formula {self.name}({', '.join(arguments)}): {self.title} [{self.status}]>"

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"

    def __reduce__(self) -> tuple:
        from boundkit.theory.catalogue import formula

        return formula, (self.name,)

    def _check_grid(self, values: Values, shapes: dict[str, tuple[int, ...]]) -> None:
        try:
            np.broadcast_shapes(*shapes.values())
        except ValueError:
            raise ValueError(f"{self.name} got arrays of shapes {shapes}; pass shapes that broadcast.") from None
        for name, x in values.items():
            if isinstance(x, Fraction) and x and not as_floats(name, x):
                raise ValueError(f"{name} is too small for a float, which arrays need; pass one point at a time.")

    def _expression(self, structure: Values) -> sympy.Expr:
        import sympy

        return self.build(**{name: structure.get(name, sympy.Symbol(name)) for name in self.parameters})

    def _compiled(self, values: Values) -> Compiled:
        return _compile(self, tuple((name, values[name]) for name, p in self.parameters.items() if p.reader))

    def _precise(self, values: Values, digits: int) -> Any:
        if self.exact is not None:
            return self.exact(**values)
        value = self._compiled(values).precise(values, digits)
        if self.kind is Kind.SIZE and not value > 0:
            raise TooCoarse(
                f"epsilon={shown(values['epsilon'])} is too large for {self.name}, an expansion for small epsilon; "
                "use information_complexity, which is exact."
            )
        return int(value) if self.integer else value

    def _at_point(self, values: Values) -> Any:
        if self.floats is not None:
            return self.floats(**values)
        value = self._precise(values, 30)
        if self.integer:
            return value
        if math.isinf(value):
            return float(value)
        exact = Fraction(_decimal(value, 30))
        return 0.0 - float_above(-exact) if self.kind is Kind.LOWER else float_above(exact)

    def _on_grid(self, values: Values, shape: tuple[int, ...]) -> np.ndarray:
        if self.floats is not None and self.vectorised:
            return self.floats(**with_floats(values, tuple(values)))
        if self.floats is not None or self.exact is not None:
            return pointwise(self._at_point, values, np.ones(shape, dtype=bool)).reshape(shape)
        if self.integer:
            return self._compiled(values).whole_on_grid(values)
        result = self._compiled(values).on_grid(values)
        if result.shape != shape:
            result = np.broadcast_to(result, shape).copy()
        # Where floats overflowed into NaN or left the formula's domain, exact arithmetic gives the value or the error.
        floor = 0 if self.kind is Kind.SIZE else -math.inf
        if result.size and not result.min() > floor:
            suspect = ~(result > floor)
            result[suspect] = pointwise(self._at_point, values, suspect)
        return result

    def _unreachable(self, goal: Fraction, limit: float, at_a_tenth: float) -> UnreachableTarget:
        largest = f"1e{len(str(self.max_n)) - 1}"
        if goal > 0 and 0 < limit < at_a_tenth / 2:
            cause = f"{self.name} takes n up to {largest}, where it is {limit:.6g} and still falling"
        else:
            edge = "rises to a ceiling" if self.kind is Kind.LOWER else "falls to a floor"
            cause = f"as n grows (to {largest}), {self.name} only {edge} of {round(limit, 40):.6g}"
        return UnreachableTarget(
            f"target={shown(goal)} is out of reach: {cause}. Choose a target beyond that, or change the other inputs.",
            limit,
        )


class ParameterError(TypeError, ValueError):
    """A formula was called with an unknown parameter, or without one that it needs."""


class TooCoarse(ValueError):
    """An expansion for small epsilon has no positive value at the epsilon given."""


def entry(**fields: Any) -> Callable[[Callable[..., Any]], Formula]:
    """Turn a function from symbols to a sympy expression into a Formula with these fields."""
    return lambda build: Formula(build=build, **fields)


@lru_cache(maxsize=256)
def _compile(formula: Formula, structure: tuple[tuple[str, Any], ...]) -> Compiled:
    from boundkit.theory.compiled import Compiled

    return Compiled(formula._expression(dict(structure)))


def _shapes(values: Values) -> dict[str, tuple[int, ...]]:
    return {name: x.shape for name, x in values.items() if isinstance(x, np.ndarray)}


def _decimal(value: Any, digits: int) -> Fraction | float:
    """An mpmath number rounded to `digits`, which restores a value that is exactly a short decimal."""
    import mpmath

    if mpmath.isinf(value) or abs(mpmath.mag(value)) > 10_000:
        return float(value) or float(mpmath.sign(value)) * math.ulp(0)
    return Fraction(mpmath.nstr(value, digits))


def _from_text(name: str, value: Any) -> Any:
    """`precise` also takes decimal strings, which may be longer than a float."""
    if not isinstance(value, str) or name == "loss":
        return value
    try:
        return Decimal(value, Context(traps=[InvalidOperation]))
    except InvalidOperation:
        raise ValueError(f"{name}={value!r} is not a number; pass a decimal such as '0.05'.") from None
