"""A polynomial's weights after its inputs are stretched and shifted, and its kernel is changed."""

import math
from collections import Counter, defaultdict
from itertools import combinations_with_replacement, product

import numpy as np

from boundkit.certificates.arrays import Array
from boundkit.certificates.outcome import NotApplicable
from boundkit_solvers import Kernel

MAX_TERMS = 20_000

Monomial = tuple[int, ...]  # the inputs that are multiplied, in rising order


def substitute(weights: Array, old: Kernel, new: Kernel, stretch: Array, shift: Array) -> tuple[Array, float]:
    """The weights and constant with <weights, phi_old(stretch x + shift)> = <new weights, phi_new(x)> + constant."""
    width = len(stretch)
    if new.dimension(width) > MAX_TERMS:
        raise NotApplicable(f"Left out for a rescaled polynomial of more than {MAX_TERMS:,} explicit features.")
    ones = np.ones((1, width))
    totals: defaultdict[Monomial, float] = defaultdict(float)
    for monomial, coefficient in zip(_monomials(old, width), weights * old.features(ones)[0], strict=True):
        expansions = [
            [((j,) * k, math.comb(power, k) * stretch[j] ** k * shift[j] ** (power - k)) for k in range(power + 1)]
            for j, power in Counter(monomial).items()
        ]
        for terms in product(*expansions):
            totals[sum((part for part, _ in terms), ())] += coefficient * math.prod(factor for _, factor in terms)
    return np.array([totals[monomial] for monomial in _monomials(new, width)]) / new.features(ones)[0], totals[()]


def _monomials(kernel: Kernel, width: int) -> list[Monomial]:
    lowest = kernel.degree if kernel.kind == "poly" and kernel.coef0 == 0 else 1
    return [
        m for degree in range(lowest, kernel.degree + 1) for m in combinations_with_replacement(range(width), degree)
    ]
