"""Losses that are polynomials in the score g and the label y."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boundkit.theory.checks import exact_fraction, whole_number

MAX_DEGREE = 64
_MAX_TEXT = 10_000
_MAX_BITS = 20_000
_GRAMMAR = "write a polynomial in g and y with numbers, + - * / and whole powers, such as '(1 - y*g)**2'"

Term = tuple[int, int, Fraction]


@dataclass(frozen=True)
class PolynomialLoss:
    """L(g, y) = sum of c g^i y^j over `terms`, which are (i, j, c), sorted, with c an exact non-zero Fraction."""

    terms: tuple[Term, ...]

    @classmethod
    def of(cls, loss: Any) -> PolynomialLoss:
        """Read a string, a sympy expression, rows [i, j, c] or a mapping {(i, j): c}. Strings are never executed."""
        if isinstance(loss, PolynomialLoss):
            return loss
        if isinstance(loss, str):
            return _parse(loss)
        if isinstance(loss, Mapping):
            return _from_rows([[*np.ravel(powers), c] for powers, c in loss.items()])
        if isinstance(loss, list | tuple | np.ndarray):
            return _from_rows(loss)
        return _from_sympy(loss)

    @property
    def degree(self) -> int:
        """The highest power of the score."""
        return max((i for i, _, _ in self.terms), default=0)

    def margin_coefficients(self, label: float) -> NDArray[np.float64]:
        """The `degree + 1` coefficients of g -> L(g, label), constant first."""
        y = exact_fraction(label, "label")
        return np.array([float(sum(c * y**j for i, j, c in self.terms if i == k)) for k in range(self.degree + 1)])

    def __call__(self, g: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """The loss of scores g at labels y."""
        scores, labels = np.broadcast_arrays(np.asarray(g, dtype=float), np.asarray(y, dtype=float))
        return sum((float(c) * scores**i * labels**j for i, j, c in self.terms), np.zeros(scores.shape))

    def __str__(self) -> str:
        return " + ".join(_term_text(*term) for term in self.terms).replace("+ -", "- ") or "0"


def _term_text(i: int, j: int, c: Fraction) -> str:
    powers = [name if power == 1 else f"{name}**{power}" for name, power in (("g", i), ("y", j)) if power]
    return "*".join(powers if c == 1 and powers else [str(c), *powers])


def _collect(terms: Iterable[Term]) -> PolynomialLoss:
    totals: defaultdict[tuple[int, int], Fraction] = defaultdict(Fraction)
    for i, j, c in terms:
        if max(i, j) > MAX_DEGREE:
            raise ValueError(f"loss has a power of {max(i, j)}; keep the powers of g and y to at most {MAX_DEGREE}.")
        if max(c.numerator.bit_length(), c.denominator.bit_length()) > _MAX_BITS:
            raise ValueError("loss has a coefficient with thousands of digits; use smaller numbers.")
        totals[i, j] += c
    return PolynomialLoss(tuple((i, j, c) for (i, j), c in sorted(totals.items()) if c))


def _product(left: PolynomialLoss, right: PolynomialLoss) -> PolynomialLoss:
    return _collect((i + k, j + m, c * d) for i, j, c in left.terms for k, m, d in right.terms)


def _constant(value: Fraction | int) -> PolynomialLoss:
    return _collect([(0, 0, Fraction(value))])


def _from_rows(rows: Any) -> PolynomialLoss:
    if len(rows) == 0 or any(np.shape(row) != (3,) for row in rows):
        raise ValueError(f"loss={rows!r} is not a list of terms; give each term c g^i y^j as [i, j, c].")
    return _collect(
        (whole_number("loss power", i), whole_number("loss power", j), exact_fraction(c, "loss coefficient"))
        for i, j, c in rows
    )


def _from_sympy(loss: Any) -> PolynomialLoss:
    import sympy

    if not isinstance(loss, sympy.Expr | sympy.Poly):
        raise TypeError(f"loss={loss!r} is not a loss; pass a string, a sympy expression or rows [i, j, c].")
    g, y = sympy.symbols("g y")
    # Matched by name, as the caller's symbols may carry assumptions. Floats become their decimals before expanding.
    expression = loss.as_expr().xreplace({symbol: sympy.Symbol(symbol.name) for symbol in loss.free_symbols})
    expression = expression.xreplace({x: sympy.Rational(repr(float(x))) for x in expression.atoms(sympy.Float)})
    polynomial = expression.as_poly(g, y)
    if polynomial is None or not all(c.is_number and c.is_real for c in polynomial.coeffs()):
        raise ValueError(f"loss={loss} is not a real polynomial in g and y; {_GRAMMAR}.")
    return _collect((i, j, Fraction(str(c if c.is_Rational else c.evalf(60)))) for (i, j), c in polynomial.terms())


def _parse(text: str) -> PolynomialLoss:
    if len(text) > _MAX_TEXT:
        raise ValueError(f"loss has {len(text)} characters; keep it to {_MAX_TEXT}, or pass rows [i, j, c].")
    try:
        return _read(ast.parse(text.strip().replace("^", "**"), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"loss={text!r} cannot be read; {_GRAMMAR}.") from error


def _read(node: ast.expr) -> PolynomialLoss:
    match node:
        case ast.Name(id="g" | "y" as name):
            return PolynomialLoss(((int(name == "g"), int(name == "y"), Fraction(1)),))
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return _constant(exact_fraction(value, "loss coefficient"))
        case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign):
            return _product(_constant(-1 if isinstance(sign, ast.USub) else 1), _read(node.operand))
        case ast.BinOp(op=ast.Add() | ast.Sub() as sign):
            right = _product(_constant(-1 if isinstance(sign, ast.Sub) else 1), _read(node.right))
            return _collect(_read(node.left).terms + right.terms)
        case ast.BinOp(op=ast.Mult()):
            return _product(_read(node.left), _read(node.right))
        case ast.BinOp(op=ast.Div()) if divisor := _number(node.right):
            return _product(_read(node.left), _constant(1 / divisor))
        case ast.BinOp(op=ast.Pow()) if (power := _number(node.right)) is not None and power in range(MAX_DEGREE + 1):
            base, result = _read(node.left), _constant(1)
            for _ in range(int(power)):
                result = _product(result, base)
            return result
    raise ValueError(f"loss contains {ast.unparse(node)!r}, which is not allowed; {_GRAMMAR} (powers to {MAX_DEGREE}).")


def _number(node: ast.expr) -> Fraction | None:
    terms = _read(node).terms
    return None if any(i or j for i, j, _ in terms) else sum((c for _, _, c in terms), Fraction(0))
