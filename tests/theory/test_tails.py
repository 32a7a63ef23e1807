"""Tail inversions against published values, exact rational arithmetic and scipy."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import optimize, special

import boundkit as bk
from boundkit.theory import precise_tails, tails
from boundkit.theory.pac_bayes import pac_bayes_bound


@pytest.mark.parametrize(
    ("bound", "counts", "value"),
    [
        (tails.clopper_pearson, (0, 100), 0.029513),
        (tails.clopper_pearson, (10, 200), 0.083335),
        (tails.clopper_pearson, (60, 600), 0.122471),
        (tails.compression_bound, (0, 100), 0.043865),
        (tails.compression_bound, (10, 500), 0.043066),
        (tails.compression_bound, (100, 1000), 0.131595),
        (tails.compression_bound, (300, 2000), 0.176874),
        (tails.hypergeometric_vc, (0, 100, 3), 0.1725),
        (tails.hypergeometric_vc, (10, 500, 10), 0.1890),
        (tails.hypergeometric_vc, (50, 1000, 10), 0.18325),
        (tails.hypergeometric_vc, (200, 2000, 21), 0.2670),
        (tails.hypergeometric_vc, (750, 7500, 56), 0.242167),
        (tails.kl_upper, (0.1,), 0.220079),
    ],
)
def test_known_bounds_at_five_percent(bound, counts, value):
    assert bound(*counts, 0.05) == pytest.approx(value, abs=5e-7)


def binomial_terms(n, p):
    return [math.comb(n, i) * p**i * (1 - p) ** (n - i) for i in range(n + 1)]


@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-12])
@pytest.mark.parametrize(("k", "n"), [(1, 3), (7, 40), (25, 60)])
def test_precise_values_solve_their_defining_equations(k, n, delta, sixty_digits):
    upper = bk.formula("clopper_pearson").precise(50, errors=k, n=n, delta=delta)
    lower = bk.formula("clopper_pearson_lower").precise(50, errors=k, n=n, delta=delta)
    e = bk.formula("compression").precise(50, kept=k, n=n, delta=delta)
    exact = mpmath.mpf(repr(delta))
    assert abs(sum(binomial_terms(n, upper)[: k + 1]) / exact - 1) < 1e-35
    assert abs(sum(binomial_terms(n, lower)[k:]) / exact - 1) < 1e-35
    # The other published form of the compression equation.
    assert abs(exact / n * sum(math.comb(m, k) * (1 - e) ** (m - n) for m in range(k, n)) / math.comb(n, k) - 1) < 1e-35


@pytest.mark.parametrize("delta", [0.999, 0.05, 1e-9, 1e-300])
@pytest.mark.parametrize(
    ("k", "n"), [(0, 1), (0, 11), (2, 2), (9, 10), (400, 5000), (30_000, 10**6), (2, 10**8), (4, 10**12)]
)
def test_floats_are_on_the_safe_side_and_close(k, n, delta, sixty_digits):
    for name, count, sign in [
        ("clopper_pearson", "errors", 1),
        ("clopper_pearson_lower", "errors", -1),
        ("compression", "kept", 1),
    ]:
        f, inputs = bk.formula(name), {count: k, "n": n, "delta": delta}
        precise = f.precise(**inputs)
        assert 0 <= sign * (f(**inputs) - precise) <= (1e-10 if delta > 0.9 else 3e-12) * precise


def exact_hypergeometric(k, n, dim, delta):
    total = 5 * n
    limit = delta / (8 * sum(math.comb(total - 1, i) for i in range(dim))) * math.comb(total, n)
    bad = next(
        j for j in range(total + 1) if sum(math.comb(j, i) * math.comb(total - j, n - i) for i in range(k + 1)) <= limit
    )
    return Fraction(max(1, bad - 1 - k), 4 * n)


def test_hypergeometric_bound_against_exact_arithmetic():
    rng = np.random.default_rng(0)
    informative = 0
    for _ in range(120):
        n = int(rng.integers(1, 90))
        k, dim, delta = int(n * rng.random() ** 3), int(n ** (1.4 * rng.random() ** 2)), rng.choice([0.9, 0.05, 1e-6])
        expected = exact_hypergeometric(k, n, dim, Fraction(str(delta)))
        informative += expected < 1
        assert 0 <= Fraction(repr(tails.hypergeometric_vc(k, n, dim, delta))) - expected < 1e-15
        assert float(bk.formula("hypergeometric_vc").precise(errors=k, n=n, dim=dim, delta=delta)) == float(expected)
    assert informative > 50


@pytest.mark.parametrize(("errors", "n"), [(0, 221), (300_000, 3_000_000)])
def test_hypergeometric_bound_never_falls_as_the_dimension_grows(errors, n):
    dimensions = [*range(1, 1200), 3003, *(2**k for k in range(12, 200, 2))]
    bounds = [tails.hypergeometric_vc(errors, n, dim, 0.05) for dim in dimensions]
    assert bounds == sorted(bounds) and bounds[0] < 0.11 and bounds[-1] == 1
    assert tails.hypergeometric_vc(0, 221, 3003, 0.05) == 1


def test_log_delta_continues_below_the_range_of_floats(sixty_digits):
    assert tails.compression_bound(50, 900, log_delta=math.log(0.05)) == tails.compression_bound(50, 900, 0.05)
    expected = precise_tails.compression_bound(1000, 10**6, mpmath.exp(-5000))
    assert tails.compression_bound(1000, 10**6, log_delta=-5000) == pytest.approx(float(expected), rel=1e-12)
    assert tails.clopper_pearson(0, 10**4, log_delta=-5000) == pytest.approx(-math.expm1(-0.5))
    expected = -2 * math.expm1(-(5000 + math.log(2000)) / 1e6)
    assert pac_bayes_bound(0, 0, 10**6, log_delta=-5000) == pytest.approx(expected)


def test_kl_upper_is_safe_and_tight_at_the_extremes():
    rates, budgets = [0, 1e-200, 1e-12, 0.3, 0.9, 1 - 1e-9, 1], [1e-60, 1e-12, 1e-3, 0.5, 40, 1e4]
    found = tails.kl_upper(np.array(rates)[:, None], budgets)
    with mpmath.workdps(300):
        for (i, j), value in np.ndenumerate(found):
            exact = precise_tails.kl_upper(mpmath.mpf(rates[i]), mpmath.mpf(budgets[j]))
            assert 0 <= value - exact <= 1e-12 * exact
    assert tails.kl_upper([0.5, 0.5], [0, math.inf]) == pytest.approx([0.5, 1])


def kl_root(q, budget):
    return optimize.brentq(lambda p: special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p) - budget, q, 1 - 1e-12)


def test_margin_bounds_against_their_formulas_typed_out():
    n, delta, phi = 2000, 0.05, special.ndtr
    test_set = special.betaincinv(31, n - 30, 1 - 0.7 * delta)
    cells = np.linspace(0, special.gammainccinv(2, delta), 65)
    joint = (special.betainccinv(31, n - 30, np.exp(-cells[1:] - 2)) - np.expm1((cells[:-1] - cells[-1]) / 500)).max()
    confidence = math.log(2 * math.sqrt(n) * 24 / delta)

    def penalty(j):
        return 2 * 1.1**j / math.sqrt(n) + math.sqrt(math.log(3 * j * (j + 1) / delta) / (2 * n))

    def tube(level, width):
        return 2 * 1.1**level * math.sqrt(2 / n) / width + math.sqrt(
            math.log(50 * level * (level + 1) / delta) / (2 * n)
        )

    regression = {"beta": 0.9, "threshold": 2, "radius": 1}
    for name, inputs, expected in [
        ("anchored", {"errors": 30, "disagreements": 0, "n_unlabeled": 500, "price": 2}, joint),
        (
            "pac_bayes_margin",
            {"smoothed_error": 0.1, "kl": 50, "shift": 0.7},
            kl_root(0.1, (50 + confidence) / n) / phi(0.7),
        ),
        (
            "pac_bayes_cvar",
            {"beta": 0.9, "var": -0.3, "scale": 10, "shift": 0.7},
            kl_root(0.1 + 0.9 * phi(0.7 - 3), (50 + confidence) / n) / phi(0.7),
        ),
        (
            "pac_bayes_anchored",
            {"errors": 30, "smoothed_error": 0.02, "kl": 9, "shift": 1.4},
            test_set + kl_root(0.02, (9 + math.log(2 * math.sqrt(n) * 160_000 / (0.3 * delta))) / n) / phi(1.4),
        ),
        ("rademacher_margin", {"ramp_loss": 0.2, "level": 12}, 0.2 + penalty(12)),
        ("rademacher_cvar", {"beta": 0.9, "cvar": -0.3}, 0.1 + penalty(13)),
        ("rademacher_cvar", {"beta": 0.9, "cvar": -1}, 0.1 + penalty(1)),
        ("rademacher_cvar_regression", {**regression, "cvar": 0.81, "weight_norm": 0.5}, 0.1 + tube(1, 1.16)),
        ("rademacher_cvar_regression", {**regression, "cvar": 0.8, "weight_norm": 1.21}, 0.1 + tube(2, 1.2)),
    ]:
        f = bk.formula(name)
        assert f(n=n, delta=delta, **inputs) == pytest.approx(expected, rel=1e-9)
        assert f(n=[n], delta=delta, **inputs)[0] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tails.clopper_pearson(5, 4, 0.05), "errors=5"),
        (lambda: tails.clopper_pearson(1.5, 4, 0.05), "errors=1.5"),
        (lambda: tails.compression_bound(1, 4, 0), "delta=0"),
        (lambda: tails.compression_bound(1, 4, log_delta=0.5), "log_delta=0.5"),
        (lambda: tails.hypergeometric_vc(1, 4, 0, 0.05), "dim=0"),
        (lambda: tails.kl_upper([0.1, math.nan], 0.1), "q="),
        (lambda: tails.kl_upper(0.1, -1), "budget=-1"),
        (lambda: pac_bayes_bound(0.1, 1, 7, 0.05), "n=7"),
        (lambda: pac_bayes_bound(0.1, -1, 70, 0.05), "kl=-1"),
    ],
)
def test_bad_counts_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_kl_upper_within_rounding_of_one():
    assert tails.kl_upper(0.42771780171396373, 20.670050044368097) == 1


def test_kl_upper_brackets_its_root_on_random_pairs(sixty_digits):
    rng, size = np.random.default_rng(0), 100_000
    tiny = 10 ** rng.uniform(-17, 0, size)
    q = np.concatenate([rng.random(size), tiny, 1 - tiny])
    budget = 10 ** np.where(rng.random(q.size) < 0.5, rng.uniform(-3, 3, q.size), rng.uniform(-40, 0, q.size))
    p = tails.kl_upper(q, budget)
    assert ((q <= p) & (p <= 1)).all()

    def divergence(a, b):
        return a * mpmath.log(a / b) + (1 - a) * mpmath.log((1 - a) / (1 - b)) if a < b else 0

    for a, b, room in np.column_stack([q, p, budget])[::200].tolist():
        a, b = mpmath.mpf(a), mpmath.mpf(b)
        assert b == 1 or divergence(a, b) >= room
        assert divergence(a, b * (1 - 1e-11)) <= room
