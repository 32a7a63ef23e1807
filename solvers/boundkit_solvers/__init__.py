"""SVM solvers: arrays in, a result record out."""

from .arrays import TooLargeError
from .beta import BetaClassification, BetaRegression
from .dispatch import solve
from .kernels import Kernel
from .problem import HingeProblem, classification, nu_classification, nu_regression, tube_regression
from .solution import Solution, SolverStatus
from .sphere import Search, SphereSolution
from .polynomial_loss import PolynomialLossSolution, solve_polynomial_loss
from .unpenalised import solve_unpenalised

__all__ = [
    "BetaClassification",
    "BetaRegression",
    "Search",
    "SphereSolution",
    "PolynomialLossSolution",
    "solve_polynomial_loss",
    "solve_unpenalised",
    "HingeProblem",
    "Kernel",
    "Solution",
    "SolverStatus",
    "TooLargeError",
    "classification",
    "nu_classification",
    "nu_regression",
    "solve",
    "tube_regression",
]
