"""Monomials of several variables, by rising degree and in lexicographic order within a degree."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement, groupby
from math import comb, factorial, prod

import numpy as np

from .arrays import Array, Indices


def count_monomials(n_variables: int, degree: int) -> int:
    """How many have at most this degree, the constant included."""
    return comb(n_variables + degree, degree)


def monomials(columns: Array, degree: int, factors: Array | float = 1.0) -> Array:
    """Every monomial of at most this degree, one a row, of the variables in the rows of `columns`, times `factors`."""
    n_variables, n_points = columns.shape
    values = np.empty((count_monomials(n_variables, degree), n_points), columns.dtype)
    values[0] = factors
    np.multiply(columns, values[0], out=values[1 : n_variables + 1])
    end = n_variables + 1
    for lower in range(1, degree):
        previous_end = end
        for variable in range(n_variables):
            length = comb(n_variables - variable + lower - 1, lower)
            np.multiply(values[previous_end - length : previous_end], columns[variable], out=values[end : end + length])
            end += length
    return values


@dataclass(frozen=True)
class MonomialTable:
    """For each monomial: its degree, its multinomial coefficient, and two factors of at most half the top degree."""

    degree: Indices
    multinomial: Array
    larger_factor: Indices
    smaller_factor: Indices


@lru_cache(maxsize=32)
def monomial_table(n_variables: int, degree: int) -> MonomialTable:
    terms = [term for size in range(degree + 1) for term in combinations_with_replacement(range(n_variables), size)]
    position = {term: index for index, term in enumerate(terms)}
    half = (degree + 1) // 2
    repeats = [prod(factorial(len(list(run))) for _, run in groupby(term)) for term in terms]
    return MonomialTable(
        np.array([len(term) for term in terms]),
        np.array([factorial(len(term)) / repeat for term, repeat in zip(terms, repeats, strict=True)]),
        np.array([position[term[:half]] for term in terms]),
        np.array([position[term[half:]] for term in terms]),
    )
