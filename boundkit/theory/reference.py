"""The formula reference. Regenerate it with `python -m boundkit.theory.reference > docs/formulas.md`."""

from boundkit.status import Status
from boundkit.theory.catalogue import FAMILIES
from boundkit.theory.formula import Formula, Kind
from boundkit.theory.parameters import PARAMETERS

_BOUND_ON = {Kind.PROBABILITY: "an upper bound on ", Kind.UPPER: "an upper bound on ", Kind.LOWER: "a lower bound on "}
_INTRODUCTION = """\
# Formula reference

Every formula that `bk.formula(name)` and `boundkit bound` know. [The calculator guide](calculator.md) shows how to use
them, and [the errata](errata.md) prove the repaired forms. Logarithms are natural. A sound bound fails with
probability at most delta.
Conditions under "checked", and the ranges in [Parameters](#parameters), raise a `ValueError` when
violated; those under "assumes" are yours to ensure.

This page is generated: `python -m boundkit.theory.reference > docs/formulas.md`."""


def reference_page() -> str:
    """The catalogue as Markdown."""
    blocks = [_INTRODUCTION, _table(("status", "meaning"), [(status, status.meaning) for status in Status])]
    for title, family in FAMILIES.items():
        index = [(f"[`{f.name}`](#{f.name})", f.title, f.status) for f in family]
        blocks += [f"## {title}", _table(("formula", "result", "status"), index), *map(_section, family)]
    parameters = [(f"`{p.name}`", f"${p.symbol}$", _prose(p.meaning), p.domain) for p in PARAMETERS.values()]
    blocks += ["## Parameters", _table(("name", "symbol", "meaning", "range"), parameters)]
    return "\n\n".join(blocks) + "\n"


def _section(f: Formula) -> str:
    inputs = (
        f"`{name}={f.defaults[name]}` (${p.symbol}$)" if name in f.defaults else f"`{name}` (${p.symbol}$)"
        for name, p in f.parameters.items()
    )
    facts = {
        "Gives": f"{_BOUND_ON.get(f.kind, '')}{f.quantity}",
        "Takes": ", ".join(inputs),
        "Checked": "; ".join(f"`{requirement.text}`" for requirement in f.requirements),
        "Assumes": "".join(f"\n  - {_prose(assumption)}" for assumption in f.assumptions),
        "Status": f.status,
        "Source": f.source.replace("docs/errata.md", "[the errata](errata.md)"),
    }
    items = "\n".join(f"- {label}: {text}".replace(" \n", "\n") for label, text in facts.items() if text)
    return f"### {f.name}\n\n{f.title}. {_prose(f.description)}\n\n```math\n{f.latex()}\n```\n\n{items}"


def _prose(text: str) -> str:
    return text.replace("*", r"\*")


def _table(header: tuple[str, ...], rows: list) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    print(reference_page(), end="")
