"""The smoothed error of the PAC-Bayes bounds, and the search for the noise level that makes them least."""

import numpy as np
from scipy.special import ndtr

from boundkit.certificates.arrays import Array
from boundkit.certificates.outcome import NotApplicable
from boundkit.theory.pac_bayes import MIN_ROWS, pac_bayes_bound

_SEARCHED_CELLS = 400


def require_rows(n: int) -> None:
    """The PAC-Bayes theorem used needs a few rows."""
    if n < MIN_ROWS:
        raise NotApplicable(f"It needs at least {MIN_ROWS} rows to count.")


def smoothed_error(margins: Array, scale: Array | float, shift: Array | float) -> Array:
    """The mean chance that noise takes any of a row's margins (a row of the matrix) below the shift."""
    below = ndtr(np.asarray(shift)[..., None, None] - np.asarray(scale)[..., None, None] * margins)
    return np.minimum(below.sum(axis=-1), 1).mean(axis=-1)


def search(
    margins: Array, scales: Array, divergences: Array, shifts: Array, log_delta: float
) -> tuple[float, int, int]:
    """A rough value of the least bound, and the positions of its scale and shift. Only quantiles are looked at."""
    n = len(margins)
    count = min(n, max(100, _SEARCHED_CELLS // margins.shape[1]))
    typical = margins[np.argsort(margins.min(axis=1))[((np.arange(count) + 0.5) * n / count).astype(np.intp)]]
    errors = smoothed_error(typical, scales[:, None], shifts[None, :])
    values = pac_bayes_bound(errors, divergences[:, None], n, shift=shifts[None, :], log_delta=log_delta)
    scale, shift = np.unravel_index(values.argmin(), values.shape)
    return float(values.min()), int(scale), int(shift)
