"""Takeda, sections 2.1 and 3.1: value at risk, conditional value at risk and the tail sets."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.random import Generator

import boundkit as bk
from boundkit.verify.distributions import Array
from boundkit.verify.theorems.check import at_most, check, close, true


@check("takeda-2-rockafellar-uryasev", trials=300)
def identity(rng: Generator) -> Iterator[float]:
    """CVaR is the least value of (2), and the minimisers run from VaR to upper VaR."""
    losses, beta = _losses_and_level(rng)
    objective = losses + np.maximum(losses - losses[:, None], 0).mean(axis=1) / float(1 - beta)
    minimisers = losses[objective < objective.min() + 1e-11]
    yield close(bk.conditional_value_at_risk(losses, float(beta)), objective.min(), 1e-11)
    yield true(bk.value_at_risk(losses, float(beta)) == minimisers.min())
    yield true(bk.upper_value_at_risk(losses, float(beta)) == minimisers.max())


@check("takeda-2-sandwich", trials=300)
def sandwich(rng: Generator) -> Iterator[float]:
    """CVaR lies between the mean of the losses at or above VaR and the mean of those above it."""
    losses, beta = _losses_and_level(rng)
    var, cvar = bk.value_at_risk(losses, float(beta)), bk.conditional_value_at_risk(losses, float(beta))
    yield at_most(losses[losses >= var].mean(), cvar, 1e-12)
    if losses.max() > var:
        yield at_most(cvar, losses[losses > var].mean(), 1e-12)


@check("takeda-prop-3.1", trials=300)
def tail_shares(rng: Generator) -> Iterator[float]:
    """1 - beta lies between the shares of Err and SV+, which differ by the rows at VaR."""
    losses, beta = _losses_and_level(rng)
    errors, support = (len(rows) for rows in bk.tail_sets(losses, float(beta)))
    yield float(1 - beta - Fraction(errors, len(losses)))
    yield float(Fraction(support, len(losses)) - (1 - beta))
    yield true(support - errors == np.sum(losses == bk.value_at_risk(losses, float(beta))))


def _losses_and_level(rng: Generator) -> tuple[Array, Fraction]:
    """Often with ties, and often with beta n a whole number that floats would miss."""
    n = int(rng.choice([1, 7, 25, 50, 100]))
    return rng.standard_normal(n).round(rng.choice([0, 1, 4])), Fraction(int(rng.integers(1, 100)), 100)
