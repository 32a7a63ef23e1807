"""The tail inversions at mpmath's working precision. Each polishes the float answer of `tails`."""

from collections.abc import Callable

from mpmath import mp, mpf

from boundkit.theory import tails
from boundkit.theory.inversion import least_near


def clopper_pearson(errors: mpf, n: mpf, delta: mpf) -> mpf:
    k, rows = int(errors), int(n)
    guess = tails.clopper_pearson(k, rows, log_delta=float(mp.log(delta)))
    return mpf(1) if k == rows else _root(lambda x: _log_at_most(k, rows, x) - mp.log(delta), guess)


def clopper_pearson_lower(errors: mpf, n: mpf, delta: mpf) -> mpf:
    k, rows = int(errors), int(n)
    guess = tails.clopper_pearson_lower(k, rows, log_delta=float(mp.log(delta)))
    return mpf(0) if k == 0 else _root(lambda x: _log_at_most(rows - k, rows, -x) - mp.log(delta), guess)


def anchored_bound(errors: mpf, n: mpf, disagreements: mpf, n_unlabeled: mpf, delta: mpf, price: mpf) -> mpf:
    counts = int(errors), int(n), int(disagreements), int(n_unlabeled)
    _, cell = tails.worst_cell(*counts, float(mp.log(delta)), float(price))
    step = (-mp.lambertw(-delta / mp.e, -1).real - 1) / tails.FISHER_CELLS
    reference = clopper_pearson(errors, n, mp.exp(-(cell + 1) * step - price))
    return reference + clopper_pearson(disagreements, n_unlabeled, mp.exp((cell - tails.FISHER_CELLS) * step))


def compression_bound(kept: mpf, n: mpf, delta: mpf) -> mpf:
    k, rows = int(kept), int(n)

    def imbalance(x: mpf) -> mpf:
        log_above = mp.log(-mp.expm1(_log_at_most(k, rows, x)))
        return mp.log(n * _rate(x) / delta) + _log_pmf(k, rows, x) - log_above

    guess = tails.compression_bound(k, rows, log_delta=float(mp.log(delta)))
    return mpf(1) if k == rows else _root(imbalance, guess)


def hypergeometric_vc(errors: mpf, n: mpf, dim: mpf, delta: mpf) -> mpf:
    k, rows = int(errors), int(n)
    ghosts = tails.GHOST_RATIO * rows
    total = rows + ghosts
    guess = tails.hypergeometric_vc(k, rows, int(dim), log_delta=float(mp.log(delta)))
    if k == rows or 2 * dim >= total:
        return mpf(1)
    log_limit = mp.log(delta / 8) - log_binomial_sum(total - 1, dim - 1)

    def rare(bad_ghosts: int) -> bool:
        bad = bad_ghosts + 1 + k
        good = total - bad
        if rows - k > good:
            return True
        log_last = _log_choose(bad, k) + _log_choose(good, rows - k) - _log_choose(total, rows)
        series = _log_series(k, lambda i: (i * (good - rows + i), (bad - i + 1) * (rows - i + 1)))
        return log_last + series <= log_limit

    return mpf(least_near(rare, round(guess * ghosts), 1, ghosts)) / ghosts


def kl_upper(q: mpf, budget: mpf) -> mpf:
    if q in (0, 1):
        return 1 - (1 - q) * mp.exp(-budget)
    entropy = -q * mp.log(q) - (1 - q) * mp.log1p(-q)
    start = q + mp.sqrt(2 * q * budget) + 2 * budget
    # The divergence is convex in the log odds x, so Newton's method descends to the root from either start.
    x = mp.log(start / (1 - start)) if start < 1 else (budget + entropy) / (1 - q)
    step = mp.inf
    while step > mp.sqrt(mp.eps) * (1 + abs(x)):
        step = (mp.log1p(mp.exp(x)) - q * x - entropy - budget) / (_rate(x) - q)
        x -= step
    return _rate(x)


def log_binomial_sum(n: mpf, k: mpf) -> mpf:
    rows, top = int(n), int(k)
    if top >= rows:
        return rows * mp.ln2
    if 2 * top > rows:
        return rows * mp.ln2 + mp.log1p(-mp.exp(log_binomial_sum(rows, rows - top - 1) - rows * mp.ln2))
    return _log_choose(rows, top) + _log_series(top, lambda i: (i, rows - i + 1))


def _root(imbalance: Callable[[mpf], mpf], guess: float) -> mpf:
    """The rate whose log odds zero `imbalance`. In log odds the tails are nearly straight where floats run out."""
    rate = mpf(min(max(guess, 1e-308), 1 - 1e-13))
    start = mp.log(rate / (1 - rate))
    before, x = start, start + mpf("1e-13")
    previous = imbalance(before)
    while abs(x - before) > mp.eps ** mpf(0.65):
        current = imbalance(x)
        before, x, previous = x, x - current * (x - before) / (current - previous), current
    return _rate(x)


def _rate(log_odds: mpf) -> mpf:
    return 1 / (1 + mp.exp(-log_odds))


def _log_choose(n: int, k: int) -> mpf:
    return mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)


def _log_pmf(k: int, n: int, log_odds: mpf) -> mpf:
    return _log_choose(n, k) - k * mp.log1p(mp.exp(-log_odds)) - (n - k) * mp.log1p(mp.exp(log_odds))


def _log_at_most(k: int, n: int, log_odds: mpf) -> mpf:
    bits = mp.prec + 64
    odds_against = int(mp.ldexp(mp.exp(-log_odds), bits))
    return _log_pmf(k, n, log_odds) + _log_series(k, lambda i: (i * odds_against, (n - i + 1) << bits))


def _log_series(top: int, ratio: Callable[[int], tuple[int, int]]) -> mpf:
    """log(1 + r(top) + r(top) r(top - 1) + ...), in fixed point, which is many times faster than mpf."""
    bits = mp.prec + 32
    term = total = 1 << bits
    for i in range(top, 0, -1):
        numerator, denominator = ratio(i)
        term = term * numerator // denominator
        if term == 0:
            break
        total += term
    return mp.log(mp.ldexp(total, -bits))
