"""An estimate of the error rate that uses how near each held-out row came to the boundary, and not only its side."""

import numpy as np
from scipy.special import expit

from boundkit.planning.inputs import Array

_EDGES = np.linspace(-2, 2, 81)  # in median margins
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2
_LOGISTIC = expit(np.geomspace(0.02, 40, 60)[:, None, None] * _CENTRES)  # by sharpness
_FLIPPED_SHARES = np.linspace(0, 1, 11)[:, None]  # of the errors


def calibrated_error(margins: Array, n_rows: int) -> float:
    """The mean chance of a mistake, where that chance falls logistically with the distance from the boundary.

    It falls to a constant, since labels that are flipped at random are wrong at any distance. The laws on a grid are
    averaged by their likelihood. `n_rows` is the number of distinct rows behind the margins.
    """
    scaled = np.clip(margins.astype(float) / (np.median(np.abs(margins)) + 1e-12), -2, 2)
    shares = np.histogram(scaled, _EDGES)[0] / len(margins)
    flipped = _FLIPPED_SHARES * min(float(np.mean(margins <= 0)), 0.5)
    chances = flipped + (1 - 2 * flipped) * _LOGISTIC
    log_likelihood = n_rows * np.log(chances) @ shares
    errors = np.minimum(chances, 1 - chances) @ shares
    return float(np.average(errors, weights=np.exp(log_likelihood - log_likelihood.max())))
