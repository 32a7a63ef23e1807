"""The formulas by name."""

from boundkit.theory.checks import suggestion
from boundkit.theory.formula import Formula
from boundkit.theory.formulas import complexity, growth, modern, polynomial, scaled, takeda, vapnik

FAMILIES: dict[str, tuple[Formula, ...]] = {
    title: tuple(f for f in vars(module).values() if isinstance(f, Formula) and f.build.__module__ == module.__name__)
    for title, module in {
        "Certificates from counts and margins": modern,
        "Value at risk and margins": takeda,
        "VC bounds": vapnik,
        "Dimensions and growth functions": growth,
        "Information complexity": complexity,
        "Polynomial losses": polynomial,
        "Degree against sample size": scaled,
    }.items()
}
_BY_NAME = {f.name: f for family in FAMILIES.values() for f in family}


class UnknownFormula(ValueError, LookupError):
    """No formula has that name."""


def formula(name: str) -> Formula:
    """The formula of that name. A plain name is the sound form; a paper's faulty form ends in `_as_printed`."""
    if not isinstance(name, str):
        raise TypeError(f"name={name!r} is not a string; pass a name from list_formulas().")
    if name not in _BY_NAME:
        raise UnknownFormula(
            f"name={name!r} is not a formula.{suggestion(name, _BY_NAME)} "
            "`boundkit bound` and list_formulas() list them all."
        )
    return _BY_NAME[name]


def list_formulas() -> list[str]:
    """The names of all formulas, family by family."""
    return list(_BY_NAME)
