"""What the families of formulas share."""

from typing import Any


class _Sympy:
    """Stands for sympy, and imports it only when an expression is built: listing formulas does not need it."""

    def __getattr__(self, name: str) -> Any:
        import sympy

        return getattr(sympy, name)


sp = _Sympy()
Expr = Any  # a sympy expression, or a number

INDEPENDENT = "the rows are independent draws from one distribution"
TAKEDA = "Takeda (2007)"
KON = "Kon"
OUR_PROOF = "proof in docs/errata.md"
