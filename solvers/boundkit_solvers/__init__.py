"""SVM solvers: arrays in, a result record out."""

from .arrays import TooLargeError
from .dispatch import solve
from .kernels import Kernel
from .problem import HingeProblem, classification, nu_classification, nu_regression, tube_regression
from .solution import Solution, SolverStatus

__all__ = [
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
