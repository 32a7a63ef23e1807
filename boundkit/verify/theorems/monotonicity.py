"""Every formula moves the right way with each input: more rows never loosen a bound, for example."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from boundkit.theory.catalogue import FAMILIES
from boundkit.theory.formula import Formula, Kind
from boundkit.verify.theorems.check import Check
from boundkit.verify.theorems.draws import log_uniform

# For each input: a range in which every condition holds, and whether an upper bound rises (1) or falls (-1) with it,
# or may do either (0). Lower bounds go the other way.
INPUTS: dict[str, tuple[float, float, int]] = {
    "n": (2000, 1e7, -1),
    "n_unlabeled": (200, 1e6, -1),
    "delta": (1e-12, 0.2, -1),
    "delta_per_term": (1e-12, 0.2, -1),
    "beta": (0.1, 0.99, -1),
    "epsilon": (1e-8, 1e-3, -1),
    "margin": (0.01, 0.5, -1),
    "threshold": (1, 5, -1),
    "p": (2.1, 10, -1),
    "radius": (0.5, 5, 1),
    "vc_dim": (2, 200, 1),
    "dim": (2, 200, 1),
    "n_features": (1, 50, 1),
    "degree": (1, 10, 1),
    "level": (1, 30, 1),
    "min_risk": (0.05, 1, 1),
    "tau": (1.1, 3, 1),
    **dict.fromkeys(("errors", "kept", "disagreements", "c", "n_choices", "kl", "price"), (1, 200, 1)),
    **dict.fromkeys(("var", "cvar", "margin_error_rate", "empirical_risk", "smoothed_error"), (0.01, 0.9, 1)),
    **dict.fromkeys(("ramp_loss", "approximation_error"), (0.01, 0.9, 1)),
    **dict.fromkeys(("weight_norm", "weight_bound", "intercept_bound", "score_bound", "y_max"), (1, 10, 1)),
    **dict.fromkeys(("loss_range", "lipschitz", "std", "derivative_bound", "outside_value"), (1, 10, 1)),
    "scale": (1, 50, 0),
    "shift": (0.1, 2, 0),
}
_STRUCTURES = {"loss": "(1 - y*g)**2", "moments": [1, 4, 16], "sample": [3, -1, 0.5, 0.5, -2, 7]}
_EXCEPTIONS = {
    # Risk measures rise with the level, and counts of labellings and the best degree with the number of rows.
    **{f"{name}value_at_risk": {"beta": 1} for name in ("", "upper_", "conditional_")},
    **{f"{log}{name}_growth": {"n": 1} for log in ("", "log_") for name in ("sauer", "cover")},
    "degree_law": {"n": 1},
    # A lower bound rises with what was measured, just as an upper one does.
    "clopper_pearson_lower": {"errors": 1, "n": -1},
    **{f"var_margin_lower{form}": {"beta": -1, "var": 1} for form in ("", "_rademacher", "_as_printed")},
    # These trade one term against another.
    **{name: {"degree": 0} for name in ("taylor_approximation", "scaled_family_error")},
    "scaled_family_error_as_printed": {"degree": 0},
    # Margins come from a grid of fiftieths of the threshold, so the bound falls with it in a sawtooth.
    "rademacher_cvar_regression": {"threshold": 0},
}


def can_draw(formula: Formula) -> bool:
    """Whether this module knows every input of the formula."""
    return formula.parameters.keys() <= INPUTS.keys() | _STRUCTURES.keys()


def monotone(formula: Formula, rng: Generator) -> Iterator[float]:
    """Raise each input in turn from a random point, and give the relative step in the direction expected."""
    numbers = [name for name in formula.parameters if name in INPUTS]
    pairs = {name: sorted(_draw(formula, name, rng) for _ in range(2)) for name in numbers}
    start = {name: _STRUCTURES[name] if name in _STRUCTURES else pairs[name][0] for name in formula.parameters}
    before = formula(**start)
    for name in numbers:
        usual = INPUTS[name][2] * (-1 if formula.kind is Kind.LOWER else 1)
        if direction := _EXCEPTIONS.get(formula.name, {}).get(name, usual):
            yield direction * _relative_step(before, formula(**{**start, name: pairs[name][1]})) + 1e-9


def _draw(formula: Formula, name: str, rng: Generator) -> Any:
    value = log_uniform(rng, *INPUTS[name][:2])
    if name in ("n", "vc_dim") or formula.parameters[name].whole:
        return round(value)
    # A classifier's upper bounds need its tail on the right side of the boundary.
    negative = name in ("var", "cvar") and formula.kind is not Kind.LOWER and "threshold" not in formula.parameters
    return -value if negative else value


def _relative_step(before: Any, after: Any) -> float:
    if before == after:
        return 0.0
    if np.inf in (before, after):
        return 1.0 if after > before else -1.0
    return float((after - before) / max(abs(before), abs(after)))


def _family_is_monotone(family: tuple[Formula, ...], rng: Generator) -> Iterator[float]:
    for formula in filter(can_draw, family):
        yield from monotone(formula, rng)


checks = [
    Check(
        f"monotone-{family[0].build.__module__.rpartition('.')[2]}",
        f"{title}: each formula moves the right way with each input.",
        partial(_family_is_monotone, family),
        trials=5,
    )
    for title, family in FAMILIES.items()
]
