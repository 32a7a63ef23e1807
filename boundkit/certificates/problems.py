"""The convex problem that a twin solves, with each of its settings paid for."""

import math
from dataclasses import dataclass

import numpy as np

from boundkit.certificates.arrays import Array, Indices
from boundkit.certificates.outcome import NotApplicable
from boundkit.certificates.prices import Bill, class_count_price
from boundkit.certificates.readers import Objective
from boundkit.certificates.summary import Anatomy, Contest
from boundkit.certificates.twin import Twin
from boundkit_solvers import HingeProblem, classification, nu_classification, nu_regression, tube_regression


@dataclass(frozen=True, eq=False)
class Settings:
    """An objective whose numbers come from the lists of `prices`."""

    C: float
    nu: float | None
    epsilon: float
    class_weight: Array
    intercept_scaling: float | None

    def problem(self, anatomy: Anatomy, contest: Contest, part: Indices | slice = slice(None)) -> HingeProblem:
        """The problem of one machine, on all its rows or a part of them."""
        targets, intercept = contest.targets[part], self.intercept_scaling is None
        if not anatomy.n_classes:
            if self.nu is not None:
                return nu_regression(targets, self.C, self.nu)
            return tube_regression(targets, self.C, self.epsilon, intercept)
        machine = contest.machine
        rival = 1.0 if machine.negative is None else self.class_weight[machine.negative]
        weight = self.C * np.where(targets > 0, self.class_weight[machine.positive], rival)
        if self.nu is None:
            return classification(targets, weight, intercept)
        if self.nu * weight.sum() / 2 > min(weight[targets > 0].sum(), weight[targets < 0].sum()):
            raise NotApplicable("nu is at the largest value that the class sizes allow.")
        return nu_classification(targets, weight, self.nu)


def paid_settings(
    objective: Objective, anatomy: Anatomy, twin: Twin, bill: Bill, tolerance: float, drift: float = 0.0
) -> Settings:
    """The objective's numbers, rounded by a relative `tolerance`, or the tube by `drift`, where that is cheaper."""
    unit, learned, C = twin.target_unit or 1.0, objective.learned or twin.target_unit is not None, 1.0
    if twin.target_unit and objective.intercept_scaling is not None:
        raise NotApplicable("y was scaled on these rows, which a model without a free intercept cannot undo.")
    if objective.nu is None or not anatomy.n_classes:
        C = unit * bill.number(objective.C / unit, 1.0, tolerance, learned)
    if anatomy.n_classes and (objective.nu is not None or objective.class_weight is not None):
        bill.nats += class_count_price(anatomy.n_classes)  # it sets how many sizes or weights are paid for
    nu, epsilon, scaling = objective.nu, objective.epsilon, objective.intercept_scaling
    if nu is not None:
        nu = min(1.0, bill.number(nu, 0.5, tolerance / 2, objective.learned))
        if anatomy.n_classes > 2 or objective.class_weight is not None:
            # Each pair's problem has nu times its total weight as a constant, so the class sizes are settings.
            bill.nats += (anatomy.n_classes - 1) * math.log(len(anatomy.labels) + 1)
    elif not anatomy.n_classes:
        slack = min(0.1, drift / epsilon / 4) if epsilon and drift else tolerance
        epsilon = unit * bill.number_or_zero(epsilon / unit, 0.1, slack, learned)
    if scaling is not None:
        scaling = bill.number_or_zero(scaling, 1.0, 0.0)
    return Settings(C, nu, epsilon, _paid_class_weights(objective, anatomy, bill, tolerance), scaling)


def _paid_class_weights(objective: Objective, anatomy: Anatomy, bill: Bill, tolerance: float) -> Array:
    weights, learned = objective.class_weight, isinstance(objective.class_weight, str)
    if anatomy.n_classes:
        bill.choice(0.9 if weights is None else 0.1)
    if weights is None:
        return np.ones(anatomy.n_classes)
    if isinstance(weights, str):
        weights = len(anatomy.labels) / (anatomy.n_classes * np.bincount(anatomy.labels))
    if not (weights > 0).all():
        raise NotApplicable("A class has weight 0.")
    return np.array([bill.number(float(weight), 1.0, tolerance, learned) for weight in weights])
