"""The constrained polynomial-loss classifier to which Kon's Theorem 5.4 applies."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.polynomial import Polynomial

from boundkit.theory.losses import PolynomialLoss
from boundkit_solvers import Kernel, solve_polynomial_loss
from boundkit_solvers.arrays import Array

from .base import OneAgainstOne, per_machine
from .machines import Machine
from .validation import check_degree, check_number


class PolynomialLossSVC(OneAgainstOne):
    """Minimise the mean of a polynomial loss L(g, y) over polynomials g of the features with bounded coefficients.

    Parameters
    ----------
    loss : string, sympy expression, or rows [i, j, c] for the terms c g^i y^j
    degree : whole number
        g is a combination of the plain monomials up to this degree.
    weight_bound : positive number
        Kon's M: the coefficients' absolute values sum to at most this, and the intercept's is at most this.
    class_weight, tol
        As in `HingeSVC`.

    Attributes
    ----------
    coef_, intercept_ : a row for each machine, with monomials in the order of scikit-learn's `PolynomialFeatures`
    optimality_ : "global" if the loss is convex over every score that the constraint allows, else "local"
    objective_, duality_gap_, status_ : the mean loss, and its relative distance from the minimum (infinite if "local")
    """

    def __init__(
        self,
        loss: Any = "(1 - y*g)**2",
        degree: int = 2,
        weight_bound: float = 10.0,
        *,
        class_weight: str | Mapping[Any, float] | None = None,
        tol: float = 1e-6,
    ) -> None:
        self.loss = loss
        self.degree = degree
        self.weight_bound = weight_bound
        self.class_weight = class_weight
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows X and labels y. A row of weight k counts as k copies of it."""
        check_degree(self.degree)
        check_number("weight_bound", self.weight_bound, lambda bound: 1e-50 < bound < 1e50, "a positive number")
        loss = PolynomialLoss.of(self.loss)
        if loss.degree == 0:
            raise ValueError(f"loss={self.loss!r} does not depend on the score g; pass one such as '(1 - y*g)**2'.")
        by_label = Polynomial(loss.margin_coefficients(-1)), Polynomial(loss.margin_coefficients(1))
        X, y, weight = self._read_training(X, y, sample_weight)
        self.kernel_, self.shape_fit_ = Kernel("monomials", int(self.degree)), X.shape
        solutions = [
            solve_polynomial_loss(
                task.inputs(X, self.kernel_), task.y, task.weight, self.kernel_, by_label, self.weight_bound, self.tol
            )
            for task in self._split(y, weight)
        ]
        self.coef_ = np.array([solution.weights for solution in solutions])
        self.intercept_ = np.array([solution.intercept for solution in solutions])
        self.optimality_ = per_machine(
            ["global" if solution.relative_gap <= self.tol else "local" for solution in solutions]
        )
        self._report(solutions)
        return self

    @property
    def machines_(self) -> tuple[Machine, ...]:
        """One function for each pair (0, 1), (0, 2), ... of `classes_`."""
        no_rows = np.zeros(0, np.intp), np.zeros((0, self.n_features_in_)), np.zeros(0)
        return tuple(
            Machine(self.kernel_, *no_rows, weights, float(intercept), float(np.linalg.norm(weights)))
            for weights, intercept in zip(self.coef_, self.intercept_, strict=True)
        )

    def _scores(self, X: Any) -> Array:
        X = self._read(X)
        return self.kernel_.scores(X, self.coef_.T) + self.intercept_
