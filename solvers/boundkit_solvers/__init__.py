"""SVM solvers: arrays in, a result record out."""

from .arrays import TooLargeError
from .beta_classification import BetaClassification, least_beta
from .beta_regression import BetaRegression
from .dispatch import solve
from .kernels import Kernel
from .polynomial_loss import PolynomialLossSolution, solve_polynomial_loss
from .problem import HingeProblem, classification, nu_classification, nu_regression, tube_regression
from .solution import Solution, SolverStatus
from .sphere import Search
from .sphere_solution import SphereSolution
from .unpenalised import solve_unpenalised

__all__ = [
    "BetaClassification",
    "BetaRegression",
    "HingeProblem",
    "Kernel",
    "PolynomialLossSolution",
    "Search",
    "Solution",
    "SolverStatus",
    "SphereSolution",
    "TooLargeError",
    "classification",
    "least_beta",
    "nu_classification",
    "nu_regression",
    "solve",
    "solve_polynomial_loss",
    "solve_unpenalised",
    "tube_regression",
]
