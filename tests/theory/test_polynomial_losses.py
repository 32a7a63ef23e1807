from fractions import Fraction

import numpy as np
import pytest
import sympy

import boundkit as bk

g, y = sympy.symbols("g y", real=True)
SQUARED = [[0, 0, 1], [1, 1, -2], [2, 2, 1]]


@pytest.mark.parametrize(
    "loss",
    [
        "(1 - y*g)**2",
        " 1 - 2*g*y + (g*y)^2 + g - g",
        "(0.1 - y*g/10)**2 * 100",
        (1 - y * g) ** 2,
        (0.1 - 0.1 * y * g) ** 2 * 100,
        sympy.Poly((1 - y * g) ** 2),
        np.array(SQUARED, dtype=float),
        {(0, 0): 1, (1, 1): -2, (2, 2): 1},
        [[2, 2, 1], [1, 1, -1], [1, 1, -1], [0, 0, 1], [3, 0, 0]],
    ],
    ids=str,
)
def test_every_way_of_writing_a_loss_gives_the_same_terms(loss):
    assert [list(term) for term in bk.PolynomialLoss.of(loss).terms] == SQUARED
    inputs = {"n": 10**6, "moments": [1, 4.5, 30], "weight_bound": 1.5, "delta": 0.001}
    assert bk.formula("polynomial_loss_deviation")(loss=loss, **inputs) == pytest.approx(1.9929607393636355)


def test_a_loss_evaluates_and_prints():
    loss = bk.PolynomialLoss.of("-(g - y)**3 / 3")
    assert loss([4, 1], [1, -2]) == pytest.approx([-9, -9])
    assert loss.margin_coefficients(-1) == pytest.approx([-1 / 3, -1, -1, -1 / 3])
    assert bk.PolynomialLoss.of(str(loss)) == loss


def test_a_string_is_never_executed(tmp_path):
    with pytest.raises(ValueError, match="not allowed"):
        bk.PolynomialLoss.of(f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "loss",
    ["x + g", "1/g", "g/0", "g**-1", "g**0.5", "g**y", "(1 - y*g", "", "9**9**9", "(g**60)**60", "1e999*g", "g.real",
     sympy.exp(g), sympy.Symbol("x") * g, sympy.I * g, [], [1, 2, 3], [[1, 1]], [[-1, 0, 1]], [[0, 0, np.nan]]],
    ids=str,
)  # fmt: skip
def test_what_is_not_a_polynomial_is_refused(loss):
    with pytest.raises(ValueError, match="loss"):
        bk.PolynomialLoss.of(loss)


@pytest.mark.parametrize("degree", [1, 4, 16, 64])
@pytest.mark.parametrize(
    ("name", "loss"), [("hinge", lambda t: max(1 - t, 0)), ("ramp", lambda t: min(max(1 - t, 0), 1))]
)
def test_the_approximation_is_non_negative_and_within_its_error(name, loss, degree):
    result = bk.approximate_loss(name, degree, 2)
    margins = [Fraction(k, 37) for k in range(-74, 75)]
    values = [sum(c * t**i for i, _, c in result.loss.terms) for t in margins]
    assert min(values) >= 0
    assert 0.9 * result.error < max(abs(v - loss(t)) for v, t in zip(values, margins, strict=True)) <= result.error


def test_the_hinge_pays_for_accuracy_with_huge_coefficients():
    sums = [bk.approximate_loss("hinge", degree, 2).coefficient_sum for degree in (4, 16, 32)]
    assert sums == pytest.approx([4.2, 4.9e3, 1.5e8], rel=0.03)


def test_the_error_of_an_unknown_function_is_only_an_estimate():
    assert bk.approximate_loss(np.cosh, 8, 1).status == "estimate"
    assert bk.approximate_loss(np.cosh, 8, 1, lipschitz=1.2).status == "conditional"
    with pytest.raises(ValueError, match="non-negative"):
        bk.approximate_loss(np.sin, 8, 1)
    with pytest.raises(ValueError, match="Did you mean 'hinge'"):
        bk.approximate_loss("hing", 8, 1)
