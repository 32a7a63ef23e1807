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
        # Inputs can cancel as many digits as they have. A ceiling can have twice as many, and lie that close to a step.
        bits = {name: (values[name].numerator * values[name].denominator).bit_length() for name in self.names}
        length = sum(min(count, 120) if name == "delta" else count for name, count in bits.items()) // 3
        guard = length * (4 if self._steps else 1)
        with _PRECISION, mp.workdps(digits + 30 + guard):
            value = self._mpmath(*(mpf(values[name].numerator) / values[name].denominator for name in self.names))
            return mp.nan if mp.im(value) else mpf(mp.re(value))

    def on_grid(self, values: Mapping[str, Any]) -> NDArray:
        """The value at floats and arrays that broadcast. Ceilings and floors are those of the exact decimals."""
        steps = [step._settled(values, float) for step in self._steps]
        return in_blocks(self._numpy, [*(values[name] for name in self.names), *steps])

    def whole_on_grid(self, values: Mapping[str, Any]) -> NDArray:
        """The same for an expression that is a ceiling, as exact integers."""
        return self._settled(values, np.int64)

    def _settled(self, values: Mapping[str, Any], dtype: type) -> NDArray:
        """A ceiling or floor. Floats decide it, except where they are too close to a step to be trusted."""
        rounding = np.ceil if isinstance(self.expr, sp.ceiling) else np.floor

        def rounded_or_nan(*inputs: NDArray) -> NDArray:
            inner = self._argument._numpy(*inputs)
            doubt = (1 + np.abs(inner)) * (3e-14 + 1e-15 * self._cancellation(*inputs))
            whole = rounding(inner + doubt)
            return np.where(whole == rounding(inner - doubt), whole, np.nan)

        result = in_blocks(rounded_or_nan, [values[name] for name in self.names])
        doubtful = ~np.isfinite(result)
        if not doubtful.any():
            return result.astype(dtype, copy=False)
        exact = pointwise(lambda point: int(self.precise(point, 1)), {n: values[n] for n in self.names}, doubtful)
        result[doubtful] = 0
        if dtype is not float:
            result = result.astype(dtype).astype(exact.dtype, copy=False)
        result[doubtful] = exact
        return result

    @cached_property
    def _argument(self) -> "Compiled":
        return Compiled(self.expr.args[0])

    @cached_property
    def _cancellation(self) -> Callable:
        """How many times the differences in the expression, such as p - 2, magnify the rounding of their inputs."""
        differences = [x for x in self.expr.atoms(sp.Add) if any(term.could_extract_minus_sign() for term in x.args)]
        growth = sp.Add(*(sp.Add(*map(sp.Abs, x.args)) / sp.Abs(x) for x in differences))
        return sp.lambdify(self.symbols, growth, [{"np": np}], printer=_GridPrinter(_PRINTING), docstring_limit=0)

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
            "CP_sum": precise_tails.anchored_bound,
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
