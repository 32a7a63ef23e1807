"""The facts that the repaired formulas rest on, and the counterexamples to the printed ones."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy.optimize import linprog

import boundkit as bk
from boundkit.theory.dimensions import hinge_vc_dim, polynomial_dimension


@pytest.mark.parametrize(("factor", "share"), [(2, 0.62), (3, 0.76)])
def test_c_equal_to_one_covers_the_rademacher_deviation(factor, share):
    n, ratio, delta = np.ix_(np.geomspace(1, 1e30, 300), np.geomspace(1, 1e6, 300), [1e-300, 1e-9, 0.05, 0.999])
    printed = bk.formula("margin_bound")(n=n, margin_error_rate=0, margin=1, radius=ratio, delta=delta)
    level = np.ceil(ratio**2)
    proved = (factor * np.sqrt(level) + np.sqrt((level * math.log(2) - np.log(delta)) / 2)) / np.sqrt(n)
    assert 0.5 < (proved / printed)[printed < 1].max() < share


@pytest.mark.parametrize("p", [2.5, 3, 10])
def test_a_pareto_tail_attains_the_moment_constant(p):
    root_integral = 1 + mpmath.quad(lambda t: t ** -(p - 1), [1, mpmath.inf])
    moment = 1 + mpmath.quad(lambda t: p * t ** -(p - 1), [1, mpmath.inf])
    assert bk.formula("moment_constant")(p=p) == pytest.approx(float(root_integral / moment ** (1 / p)))


def test_the_printed_lower_bound_is_false():
    losses = np.repeat([1, -0.2], [5, 95])
    inputs = {"n": 10**8, "beta": 0.8, "var": bk.value_at_risk(losses, 0.8), "radius": 1, "delta": 0.05}
    claimed = bk.formula("var_margin_lower_as_printed")(cvar=bk.conditional_value_at_risk(losses, 0.8), **inputs)
    assert claimed > 0.18 > np.mean(losses >= 0)
    with pytest.raises(ValueError, match="var > 0"):
        bk.formula("var_margin_lower")(**inputs)


def test_theorem_4_1_needs_its_remainder():
    inputs = {"n": 10**4, "vc_dim": 3, "delta": 1e-21, "tau": 1.61, "p": 3}
    # One label of 1e4, which has probability 1e-20, moves the fitted constant to about 1 and doubles the risk.
    assert bk.formula("vapnik_ratio_as_printed")(**inputs) < 0.9 < bk.formula("vapnik_ratio")(**inputs)


def test_theorem_5_7_is_false():
    n, rng = 100_000, np.random.default_rng(0)
    cells, labels = rng.integers(n, size=n), rng.choice([-1, 1], n)
    fitted = np.bincount(cells, labels, n) / np.maximum(np.bincount(cells, minlength=n), 1)
    claimed = bk.formula("truncated_loss_excess_as_printed")(
        n=n, loss="(1 - y*g)**2", score_bound=1, outside_value=1, delta_per_term=0.05 / 3
    )
    assert np.mean(fitted**2) > 2 * claimed


def test_forms_without_a_known_value_against_their_formulas_typed_out(typical):
    n, log = 400_000, math.log
    capacity = 4 * (12 * (log(2 * n / 12) + 1) - log(0.05 / 8)) / n
    s, t = 2 * 2 ** (1 / 3) * math.sqrt(capacity), math.sqrt(3 * 39 / n)
    hoeffding = 2 * math.sqrt(log(40) / (2 * n))

    def rademacher(k):
        return 2 * k / math.sqrt(n) + math.sqrt(log(k * (k + 1) / 0.05) / (2 * n))

    expected = {
        "var_margin_lower_rademacher": 0.2 - rademacher(10),
        "var_regression_rademacher": 0.2 + rademacher(4),
        "bounded_loss_excess": 2 * math.sqrt(capacity) + hoeffding,
        "hoeffding_deviation": hoeffding,
        "vc_deviation": math.sqrt(8 / n * log(4 * (2 * math.e * n / 12) ** 12 / 0.05)),
        "chebyshev_deviation": 1.3 / math.sqrt(0.05 * n),
        "lipschitz_loss_excess": 2 * (1.7 * 1.5 + 1) / math.sqrt(n) + 2 * math.sqrt(2 * log(20) / n),
        "approximated_loss_excess": 0.2 + 2 * (1 + 6 * math.sqrt(4.5) + 9 * math.sqrt(30)) / math.sqrt(0.05 * n),
        "scaled_family_error": 0.3 * (s + t) / (1 - s) + 2 * 1.5**5 / 120,
    }
    assert {name: bk.formula(name)(**typical(name)) for name in expected} == pytest.approx(expected, rel=1e-12)
    risk = bk.formula("bounded_loss_risk")(**typical("bounded_loss_risk"))
    assert risk - 0.2 == pytest.approx(math.sqrt(2 * capacity * risk))


def test_the_textbook_bound_never_falls_as_the_dimension_grows():
    bounds = bk.formula("vc_deviation")(n=221, vc_dim=np.arange(1, 4000), delta=0.05)
    assert (np.diff(bounds) >= 0).all() and bounds[0] < 1 < bounds[3002]


def labellings(points):
    """How many sign patterns homogeneous halfspaces give the points."""
    return sum(
        linprog(
            np.zeros(points.shape[1]), -np.array(signs)[:, None] * points, -np.ones(len(points)), bounds=(None, None)
        ).success
        for signs in itertools.product([-1, 1], repeat=len(points))
    )


def test_cover_counts_the_labellings_of_random_points():
    points = np.random.default_rng(0).normal(size=(6, 3))
    assert labellings(points) == bk.formula("cover_growth")(n=6, dim=3) == 32


def test_hinge_level_sets_shatter_one_point_more_than_there_are_coefficients():
    x, y = np.array([-1, 0, 1, 0.5]), np.array([1, 1, 1, -1])
    # The set where 1 - y g(x) exceeds a level is a halfspace in these coordinates.
    assert labellings(np.column_stack([y, y * x, y * x**2, np.ones(4)])) == 2 ** hinge_vc_dim(1, 2)


def test_dimensions_count_monomials():
    for features, degree in itertools.product(range(1, 5), range(1, 5)):
        powers = [sum(p) for p in itertools.product(range(degree + 1), repeat=features)]
        assert polynomial_dimension(features, degree) == sum(total <= degree for total in powers)
        assert polynomial_dimension(features, degree, homogeneous=True) == powers.count(degree) + 1
    assert bk.formula("hinge_vc_dim")(n_features=10) == 12


@pytest.mark.parametrize("n", [1, 9, 400])
def test_sauer_is_valid_at_every_n(n):
    for dim in (1, 4, 5, 8, 199, 200, 201, 399, 400, 3003):
        count = sum(math.comb(n, i) for i in range(dim + 1))
        assert bk.formula("sauer_growth")(n=n, vc_dim=dim) == count <= 2**n
        logarithm = bk.formula("log_sauer_growth")
        assert logarithm(n=n, vc_dim=dim) == pytest.approx(math.log(count), rel=1e-13)
        assert float(logarithm.precise(n=n, vc_dim=dim)) == pytest.approx(math.log(count), rel=1e-15)
