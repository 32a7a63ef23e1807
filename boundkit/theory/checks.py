"""Reading numbers exactly, and the argument checks that the theory modules share."""

import difflib
import math
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Any

MAX_EXPONENT = 1000


def exact_fraction(value: Any, name: str = "beta") -> Fraction:
    """`value` as an exact fraction. A float means its shortest decimal, so 0.28 is 7/25."""
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise TypeError(f"{name}={value!r} is not a real number; pass an int, a float or a Fraction.")
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if value != value or abs(value) == math.inf:
        raise ValueError(f"{name}={value} is NaN or infinite; pass a finite number.")
    decimal = Decimal(str(value) if isinstance(value, float | Decimal) else _all_digits(value))
    if abs(decimal.adjusted()) > MAX_EXPONENT:
        raise ValueError(f"{name}={value} is too extreme; keep it between 1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}.")
    return Fraction(decimal)


def _all_digits(value: Real) -> str:
    """`str`, except that an mpmath number keeps the digits that it has beyond the working precision."""
    import mpmath

    if isinstance(value, mpmath.mpf) and value.man.bit_length() > mpmath.mp.prec:
        return mpmath.nstr(value, value.man.bit_length() // 3 + 2)
    return str(value)


def float_above(value: Fraction) -> float:
    """The least float whose shortest decimal is at least `value`, so that an upper bound stays one."""
    nearest = float(value)
    return math.nextafter(nearest, math.inf) if Fraction(repr(nearest)) < value else nearest


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    exact = value if type(value) is int else exact_fraction(value, name)
    if exact.denominator != 1 or exact < least:
        raise ValueError(f"{name}={value} is out of range; pass a whole number of at least {least}.")
    return int(exact)


def log_of_delta(delta: float | Fraction | None, log_delta: float | None = None) -> float:
    """The logarithm of a failure probability that is given either plainly or, when too small for a float, as a log."""
    if log_delta is None:
        if delta is None:
            raise TypeError("delta is missing; pass delta or log_delta.")
        if not 0 < delta < 1:
            raise ValueError(f"delta={delta} is not a failure probability; pass 0 < delta < 1, such as 0.05.")
        if isinstance(delta, Fraction) and delta < 1e-300:
            return math.log(delta.numerator) - math.log(delta.denominator)
        return math.log(delta)
    if delta is not None:
        raise TypeError(f"delta={delta} and log_delta={log_delta} were both given; pass one of them.")
    if not -math.inf < log_delta < 0:
        raise ValueError(f"log_delta={log_delta} is not the log of a probability; pass a finite negative number.")
    return log_delta


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or nothing if none is near."""
    typed, names = name.lower(), list(known)
    completions = sorted((known_name for known_name in names if known_name.startswith(typed)), key=len)
    nearest = completions or difflib.get_close_matches(typed, names, n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
