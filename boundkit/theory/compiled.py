"""From one sympy expression to its two numerical forms: mpmath for numbers, NumPy for grids."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp, mpf
from numpy.typing import NDArray
from sympy.printing.numpy import NumPyPrinter
from sympy.printing.pycode import MpmathPrinter

from boundkit.theory import precise_tails
from boundkit.theory.grids import in_blocks, pointwise

_PRINTING = {"fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True}
_PRECISION = RLock()  # mpmath's precision is global


class Compiled:
    """An expression whose symbols are named after parameters. Each numerical form is built on first use."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr
        self.symbols = sorted(expr.free_symbols, key=str)
        self.names = [symbol.name for symbol in self.symbols]

    def precise(self, values: Mapping[str, Fraction], digits: int) -> mpf:
        """The value at exact inputs, good to `digits`. NaN where it is not real."""
        # Inputs with many digits can cancel that many, or sit that close to the step of a ceiling. Delta does neither.
        lengths = {name: (values[name].numerator * values[name].denominator).bit_length() for name in self.names}
        guard = sum(min(bits, 120) if name == "delta" else bits for name, bits in lengths.items()) * 2 // 3
        with _PRECISION, mp.workdps(digits + 30 + guard):
            value = self._mpmath(*(mpf(values[name].numerator) / values[name].denominator for name in self.names))
            return mp.nan if mp.im(value) else mpf(mp.re(value))

    def on_grid(self, values: Mapping[str, Any]) -> NDArray:
        """The value at floats and arrays that broadcast. Ceilings and floors are those of the exact decimals."""
        inputs = [values[name] for name in self.names]
        inputs += [step.whole_on_grid(values, cancels=True).astype(float) for step in self._steps]
        with np.errstate(all="ignore"):
            return in_blocks(self._numpy, [np.asarray(x, dtype=float) for x in inputs])

    def whole_on_grid(self, values: Mapping[str, Any], cancels: bool = False) -> NDArray:
        """For a ceiling or floor: exact integers. Floats decide, except where they are too close to a step."""
        inner = self._argument.on_grid(values)
        size = 1 + np.abs(inner)
        # A quotient by a small difference has a relative error that grows with the quotient.
        doubtful = ~(np.abs(inner - np.rint(inner)) > 3e-14 * (size * size if cancels else size))
        rounded = np.ceil(inner) if isinstance(self.expr, sp.ceiling) else np.floor(inner)
        result = np.where(doubtful, 0, rounded).astype(np.int64)
        if doubtful.any():
            exact = pointwise(lambda point: int(self.precise(point, 1)), {n: values[n] for n in self.names}, doubtful)
            result = result.astype(exact.dtype)
            result[doubtful] = exact
        return result

    @cached_property
    def _argument(self) -> "Compiled":
        return Compiled(self.expr.args[0])

    @cached_property
    def _steps(self) -> list["Compiled"]:
        return [Compiled(step) for step in self.expr.atoms(sp.ceiling, sp.floor)]

    @cached_property
    def _mpmath(self) -> Callable:
        functions = {
            "ceiling_of": lambda x: mp.ceil(x - _tie_width(x)),
            "floor_of": lambda x: mp.floor(x + _tie_width(x)),
            "Phi": mp.ncdf,
            "LambertW": mp.lambertw,
            "CP": precise_tails.clopper_pearson,
            "CP_lower": precise_tails.clopper_pearson_lower,
            "compression_root": precise_tails.compression_bound,
            "hypergeometric_inverse": precise_tails.hypergeometric_vc,
            "kl_upper": precise_tails.kl_upper,
            "log_binomial_sum": precise_tails.log_binomial_sum,
        }
        expr = self.expr.replace(sp.ceiling, sp.Function("ceiling_of")).replace(sp.floor, sp.Function("floor_of"))
        printer = MpmathPrinter(_PRINTING)
        return sp.lambdify(self.symbols, expr, [functions], printer=printer, use_imps=False, docstring_limit=0)

    @cached_property
    def _numpy(self) -> Callable:
        steps = {step.expr: sp.Symbol(f"step_{index}") for index, step in enumerate(self._steps)}
        # The argument of W can underflow, so it is passed as a logarithm.
        expr = self.expr.xreplace(steps).replace(
            sp.LambertW, lambda z, branch: sp.Function("lower_lambert")(sp.expand_log(sp.log(-z), force=True))
        )
        functions = {"np": np, "lower_lambert": _lower_lambert}
        arguments = [*self.symbols, *steps.values()]
        return sp.lambdify(arguments, expr, [functions], printer=_GridPrinter(_PRINTING), cse=True, docstring_limit=0)


class _GridPrinter(NumPyPrinter):
    def _print(self, expr: Any, **settings: Any) -> str:
        if isinstance(expr, sp.Expr) and expr.is_number and expr.is_finite and not (expr.is_Integer and abs(expr) < 99):
            return f"({float(expr)!r})".replace("inf", "np.inf")
        return super()._print(expr, **settings)

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        (value, condition), (otherwise, _) = expr.args
        return f"np.where({self._print(condition)}, {self._print(value)}, {self._print(otherwise)})"

    def _print_loggamma(self, expr: sp.Expr) -> str:
        return f"{self._module_format('scipy.special.gammaln')}({self._print(expr.args[0])})"


def _tie_width(x: mpf) -> mpf:
    """Above the rounding error of x, and below any gap to an integer that inputs of the given length can leave."""
    return (1 + abs(x)) * mp.ldexp(1, -3 * mp.prec // 4)


def _lower_lambert(log_size: NDArray) -> NDArray:
    """W_{-1}(-exp(log_size)) for log_size <= -3, by Newton's method on w - log w = -log_size."""
    w = np.log(-log_size) - log_size
    for _ in range(4):
        w = w * (np.log(w) - log_size - 1) / (w - 1)
    return -w
