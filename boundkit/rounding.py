"""Numbers as text. A bound rounds outward, so that the printed figure is still a bound."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

from boundkit.result import NumberStyle

_DIRECTIONS = {"up": ROUND_CEILING, "down": ROUND_FLOOR, "": ROUND_HALF_EVEN}


def format_number(value: float, style: NumberStyle = "number") -> str:
    """`value` to three significant digits as a percentage, to four as a number, or whole as a count."""
    kind, _, direction = style.partition("_")
    exact = Decimal(str(value))
    if not exact.is_finite():
        return "undefined" if exact.is_nan() else "infinite" if exact > 0 else "-infinite"
    if kind == "count":
        return f"{math.ceil(exact):,}" if exact < 10**15 else f"{Context(3, ROUND_CEILING).plus(exact):.2e}"
    digits, scale, unit = (3, 2, "%") if kind == "percent" else (4, 0, "")
    rounded = Context(digits, _DIRECTIONS[direction]).plus(exact).scaleb(scale).normalize()
    return f"{rounded:{',f' if -5 < rounded.adjusted() < 7 else 'e'}}{unit}"
