"""Expressions for people to read, with a long repeated part named and written once."""

from collections.abc import Callable, Mapping

import sympy as sp
from sympy.printing.latex import LatexPrinter


def as_text(expr: sp.Expr) -> str:
    """The expression in the names of its parameters."""
    return _written(expr, lambda part: sp.sstr(part, order="old"), ", where ")


def as_latex(expr: sp.Expr, symbols: Mapping[str, str]) -> str:
    """The expression in LaTeX, given the LaTeX for each parameter."""
    names = {sp.Symbol(name): symbol for name, symbol in symbols.items()}
    return _written(expr, _Printer({"symbol_names": names, "order": "old"}).doprint, r", \quad ")


class _Printer(LatexPrinter):
    def _hprint_Function(self, func: str) -> str:
        return r"\operatorname{" + func.replace("_", "-") + "}" if "_" in func else super()._hprint_Function(func)


def _written(expr: sp.Expr, show: Callable[[sp.Expr], str], where: str) -> str:
    """Names the relative deviation `s` that decides whether there is a bound, or else the level `m` of a margin."""
    deviations = [("s", condition.lhs) for condition in expr.atoms(sp.Lt)]
    steps = (part for part in sp.preorder_traversal(expr) if isinstance(part, sp.Max | sp.ceiling))
    candidates = deviations + [("m", step) for step in steps if expr.count(step) > 1]
    if not candidates:
        return show(expr)
    name, part = candidates[0]
    return f"{show(expr.subs(part, sp.Symbol(name)))}{where}{name} = {show(part)}"
