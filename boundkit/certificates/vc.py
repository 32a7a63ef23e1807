"""The hypergeometric VC bound. It holds for every polynomial of the model's degree, whatever the scaling or solver."""

import math
from collections.abc import Callable

import numpy as np
from sklearn.preprocessing import Normalizer

from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.prices import Bill
from boundkit.certificates.summary import Summary, score_tolerance
from boundkit.rounding import format_number
from boundkit.theory.dimensions import polynomial_dimension
from boundkit.theory.tails import hypergeometric_vc

_LARGEST_SIZE = 10**10


def polynomial_class(summary: Summary) -> tuple[int, int, bool]:
    """The number of inputs, the degree and the homogeneity of a class of polynomials that holds the model."""
    anatomy, steps = summary.readable(), summary.steps
    kernel = anatomy.fit.kernel
    if kernel.kind not in ("linear", "poly", "monomials"):
        raise NotApplicable("The kernel is not a polynomial, so the class has no finite dimension.")
    if obstacle := steps.obstacle_to_polynomial():
        raise NotApplicable(obstacle)
    # A step that selects or mixes features could have picked any of them, and one that shifts them adds lower terms.
    n_features = steps.active[0].n_features_in_ if steps.active else anatomy.features.shape[1]
    degree = max(1, steps.degree * (1 if kernel.kind == "linear" else kernel.degree))
    untouched = not steps.active and not steps.earlier_scaler
    return n_features, degree, kernel.kind == "poly" and kernel.coef0 == 0 and untouched and degree > 1


def bound(summary: Summary, log_delta: float) -> Outcome:
    n_features, degree, homogeneous = polynomial_class(summary)
    anatomy, transformers = summary.readable(), summary.steps.active
    dimension, bill = polynomial_dimension(n_features, degree, homogeneous), Bill(summary.options.n_settings)
    n = len(anatomy.labels) - len(summary.class_witnesses(bill))
    if not n:
        raise NotApplicable("There is only one row of each class.")
    bill.degree(degree)
    bill.choice(0.5 if degree > 1 else 1.0)
    bill.choice(0.03 if transformers and type(transformers[0]) is Normalizer else 0.9)
    if summary.regression:
        # An error above the threshold lies in one of two half-spaces, over the features and y.
        (duel,), dimension = anatomy.duels, dimension + 1
        margins = [(summary.threshold - side * (duel.targets - duel.scores), duel) for side in (1, -1)]
    else:
        margins = [(duel.targets * duel.scores, duel) for duel in anatomy.duels]
    # Rounding may put a row that lies on the boundary on either side of it, so such a row counts as an error.
    close = score_tolerance(summary.estimator)
    counts = [min(n, int((~(margin > close * np.abs(duel.scores).mean())).sum())) for margin, duel in margins]
    log_delta -= bill.nats + math.log(len(counts))

    def at(size: int) -> float:
        return sum(hypergeometric_vc(-(-k * size // n), size, dimension, log_delta=log_delta) for k in counts)

    value = at(n)
    reason = (
        f"{sum(counts):,} errors in {n:,} rows, with {format_number(dimension, 'count')} coefficients"
        f"{f' in each of {len(counts)} parts' if len(counts) > 1 else ''}. The class costs {bill.nats:.1f} nats."
    )
    return Outcome(value, reason, n_needed=useful_size(at, n) if value >= 1 else None)


def useful_size(bound_at: Callable[[int], float], n: int) -> int | None:
    """The size, to within a few per cent, at which a bound falls below 1 if its error rates stay as they are."""
    low, high = n, _LARGEST_SIZE
    if bound_at(high) >= 1:
        return None
    while high > 1.03 * low + 1:
        middle = math.isqrt(low * high) + 1
        low, high = (low, middle) if bound_at(middle) < 1 else (middle, high)
    return high
