"""Every formula against known values, and the interface that they all share."""

import json
import math
import pickle
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy

import boundkit as bk
from boundkit.theory.reference import reference_page

KNOWN = json.loads(Path(__file__).with_name("known_values.json").read_text())
NAMES = bk.list_formulas()
MARGIN = {"n": 100_000, "beta": 0.8, "cvar": -0.1, "radius": 1, "delta": 0.05}
VAPNIK = {"n": 10**6, "vc_dim": 12, "delta": 0.05, "tau": 2, "p": 3}


@pytest.mark.parametrize("case", KNOWN, ids=lambda case: case["formula"])
def test_known_values(case, sixty_digits):
    f, inputs = bk.formula(case["formula"]), case["inputs"]
    name = next(name for name, value in inputs.items() if not isinstance(value, list))
    scalar, precise, on_grid = f(**inputs), f.precise(**inputs), f(**{**inputs, name: [inputs[name]] * 2})
    if f.integer:
        assert type(scalar) is type(precise) is int
        assert scalar == precise == on_grid.tolist()[1] == int(case["value"])
    else:
        assert [scalar, *on_grid] == pytest.approx([float(case["value"])] * 3, rel=1e-11, abs=0)
        assert precise == mpmath.mpf(case["value"]) or abs(precise / mpmath.mpf(case["value"]) - 1) < 1e-28


@pytest.mark.parametrize("name", NAMES)
def test_float_grid_and_precise_forms_agree(name, typical):
    f, inputs = bk.formula(name), typical(name)
    value = f(**inputs)
    assert 0 < abs(value) < math.inf
    assert float(f.precise(**inputs)) == pytest.approx(value, rel=1e-12)
    for key in (key for key in inputs if not f.parameters[key].reader):
        assert f(**{**inputs, key: np.full((2, 1), inputs[key])}).astype(float) == pytest.approx(
            np.full((2, 1), float(value)), rel=1e-12
        )
        assert f(**{**inputs, key: []}).shape == (0,)


@pytest.mark.parametrize("name", NAMES)
def test_every_input_refuses_nan_by_name(name, typical):
    f, inputs = bk.formula(name), typical(name)
    for key in inputs.keys() - {"loss"}:
        with pytest.raises(ValueError, match=f"{key}.*NaN"):
            f(**{**inputs, key: [1.0, math.nan]})
        if not f.parameters[key].reader:
            with pytest.raises(ValueError, match=f"{key}=nan"):
                f(**{**inputs, key: math.nan})


@pytest.mark.parametrize("name", NAMES)
def test_every_formula_describes_itself(name):
    f = bk.formula(name)
    assert isinstance(f.expr, sympy.Expr)
    assert f.latex() and f.source and f.conditions and f.description
    assert (f.status == "refuted") == name.endswith("_as_printed")
    assert pickle.loads(pickle.dumps(f)) is f


def test_a_claim_about_the_distribution_is_never_a_guarantee():
    unknowable = {"radius", "y_max", "tau", "min_risk", "moments", "std", "derivative_bound"}
    assert [
        name for name in NAMES if unknowable & set((f := bk.formula(name)).parameters) and f.status == "guarantee"
    ] == []
    assert any("|b| <= radius" in condition for condition in bk.formula("cvar_margin").conditions)


def test_the_expression_is_the_formula():
    f = bk.formula("cvar_margin")
    assert float(f.expr.subs({**MARGIN, "c": 1})) == pytest.approx(f(**MARGIN))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("cvar_margin", {"cvar": 1}, "cvar < 0, but cvar=1"),
        ("cvar_margin", {"cvar": [-0.1, 0.0]}, "cvar < 0, but cvar=0"),
        ("cvar_margin", {"cvar": -4}, r"\|cvar\| <= 2 radius"),
        ("cvar_margin", {"c": 0.5}, "c=0.5.*c >= 1"),
        ("cvar_margin", {"delta": [0.5, 1]}, "delta=1"),
        ("cvar_margin", {"n": 0}, "n=0"),
        ("cvar_margin", {"n": [10, 20], "beta": [0.1, 0.2, 0.3]}, "shapes"),
        ("cvar_margin", {"cvar": [-0.1, -0.2], "radius": [1, 2, 3]}, "cvar_margin got arrays of shapes"),
        ("cvar_margin", {"n": [10, 10**400]}, "n is too large for a float"),
        ("cvar_margin", {"n": 10**400, "beta": [0.5]}, "n is too large for a float"),
        ("cvar_margin", {"n": [10], "delta": Decimal("1e-500")}, "delta is too small for a float"),
        ("var_margin_lower_as_printed", {"var": -50, "delta": 0.99}, r"\|var\| <= 2 radius"),
        ("clopper_pearson", {"errors": [math.inf]}, "errors=inf"),
        ("polynomial_loss_excess", {"loss": {1: 2}}, "not a list of terms"),
        ("var_margin_lower", {"var": -0.2}, "var > 0"),
        ("var_margin", {"var": 0}, "var < 0"),
        ("cvar_regression", {"cvar": 2.5}, "threshold > cvar"),
        ("vapnik_ratio", {"vc_dim": 5000, "n": 919}, "n >= vc_dim/2, but n=919, vc_dim=5000"),
        ("vapnik_ratio", {"p": 2}, "p=2.*p > 2"),
        ("vapnik_ratio", {"tau": 0.9}, "tau=0.9"),
        ("svm_information_complexity", {"epsilon": 1}, "epsilon < 1"),
        ("svm_information_complexity", {"epsilon": [0.1, 0.9]}, "epsilon=0.9 is too large"),
        ("information_complexity_refined", {"epsilon": 50}, "epsilon=50 is too large"),
        ("polynomial_loss_excess", {"moments": [1, 4]}, "a moment for each power"),
        ("polynomial_loss_excess", {"moments": [1, 0.5, 4]}, "below 1"),
        ("taylor_approximation", {"degree": [1, 2.5]}, "degree=2.5"),
        ("clopper_pearson", {"n": 20}, "errors <= n"),
        ("clopper_pearson", {"n": 100.5}, "whole"),
        ("clopper_pearson", {"n": 10**13}, "n <= 1e12"),
        ("pac_bayes_margin", {"n": 7}, "n >= 8"),
        ("sauer_growth", {"vc_dim": 10**5}, "log_sauer_growth"),
        ("polynomial_vc_dim", {"n_features": 10**6, "degree": 10**6}, "digits"),
    ],
)
def test_a_violated_condition_is_named(name, change, message, typical):
    with pytest.raises(ValueError, match=message):
        bk.formula(name)(**{**typical(name), **change})


@pytest.mark.parametrize("wrong", ["100", True, None, ["a"], 1j])
def test_a_wrong_type_is_a_type_error(wrong):
    with pytest.raises(TypeError, match=r"^n"):
        bk.formula("cvar_margin")(**{**MARGIN, "n": wrong})


def test_mistyped_names_get_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'cvar_margin'"):
        bk.formula("cvar_margn")
    with pytest.raises(ValueError, match="Did you mean 'truncated_loss_excess_as_printed'"):
        bk.formula("truncated_loss_excess")
    with pytest.raises(TypeError, match="Did you mean 'radius'"):
        bk.formula("cvar_margin")(**MARGIN, raduis=1)
    with pytest.raises(ValueError, match="missing delta"):
        bk.formula("vc_capacity")(n=100, vc_dim=3)


def test_precise_reads_floats_as_decimals_and_leaves_mpmath_alone():
    f = bk.formula("cvar_margin")
    values = [f.precise(80, **{**MARGIN, "cvar": cvar}) for cvar in (-0.1, "-0.1", Decimal("-0.1"), Fraction(-1, 10))]
    assert mpmath.mp.dps == 15
    with mpmath.workdps(100):
        by_hand = mpmath.mpf("0.2") + mpmath.sqrt((1600 * mpmath.log(200_000, 2) - 1 + mpmath.log(40)) / 50_000)
        assert all(abs(value - by_hand) < 1e-80 for value in values)


def test_floats_round_outward(sixty_digits):
    upper, lower = bk.formula("var_margin"), bk.formula("var_margin_lower")
    for n in range(10**6, 10**6 + 30):
        inputs = {"n": n, "beta": 0.8, "radius": 1, "delta": 0.05}
        assert mpmath.mpf(repr(upper(var=-0.5, **inputs))) >= upper.precise(var=-0.5, **inputs)
        assert mpmath.mpf(repr(lower(var=0.5, **inputs))) <= lower.precise(var=0.5, **inputs)
    assert bk.formula("taylor_approximation")(derivative_bound=2, radius=1.5, degree=4) == 0.1265625
    assert bk.formula("taylor_approximation")(derivative_bound=1, radius=1, degree=10**6) > 0


def test_ceilings_are_those_of_the_exact_decimals():
    margins = [x for k in range(2, 200) for x in (0.7 * 2 / k, math.nextafter(0.7 * 2 / k, 0), round(1.4 / k, 2))]
    levels = np.array([math.ceil(Fraction("1.4") / Fraction(repr(margin))) for margin in margins])
    naive = np.ceil(1.4 / np.array(margins))
    assert (naive < levels).any()
    expected = 0.2 + 2 * levels / 1e4 + np.sqrt(np.log(levels * (levels + 1) / 0.05) / 2e8)
    f, inputs = bk.formula("var_margin_rademacher"), {"n": 10**8, "beta": 0.8, "radius": 0.7, "delta": 0.05}
    assert f(var=-np.array(margins), **inputs) == pytest.approx(expected, rel=1e-13)
    assert [f(var=-margin, **inputs) for margin in margins] == pytest.approx(expected, rel=1e-13)


def test_whole_numbers_on_grids_are_exact():
    assert bk.formula("sauer_growth")(n=[2**53 + 1, 10**30 + 1], vc_dim=1).tolist() == [2**53 + 2, 10**30 + 2]
    assert bk.formula("polynomial_vc_dim")(n_features=[10**6], degree=700)[0] == math.comb(10**6 + 700, 700)
    assert bk.formula("value_at_risk")(sample=range(1, 26), beta=np.array([0.28], dtype=np.float32))[0] == 7


def test_a_ceiling_on_a_grid_survives_cancellation():
    inputs = {"min_risk": 5, "vc_dim": 2, "delta": 1e-300, "tau": 1000, "p": 2.001}
    least = bk.formula("vapnik_ratio_as_printed").sample_size(2, vc_dim=2, delta=1e-300, tau=1000, p=2.001)
    assert bk.formula("information_complexity_lambert")(epsilon=[10], **inputs)[0] == least
    # Each level is a whole number, which the floats miss by up to 1e-3.
    tube = {"n": 10**16, "beta": 0.8, "threshold": 2.5, "weight_norm": 1, "radius": 1, "y_max": 1, "delta": 0.05}
    f = bk.formula("var_regression_rademacher")
    for var in (2.499999, 2.499997, 2.499994, 2.49999):
        assert f(var=[var], **tube)[0] == pytest.approx(f(var=var, **tube), rel=1e-13)


def test_small_margins_on_a_grid_stay_in_floats(monkeypatch):
    monkeypatch.delattr("boundkit.theory.compiled.pointwise")
    margins = np.geomspace(1.1e-9, 0.9, 1000)
    bounds = bk.formula("var_margin_rademacher")(n=1e22, beta=0.8, var=-margins, radius=1, delta=0.05)
    assert bounds == pytest.approx(0.2 + 2 * np.ceil(2 / margins) / 1e11, abs=1e-10)


def test_the_largest_possible_margin_is_accepted():
    assert bk.formula("var_margin_rademacher")(n=10**4, beta=0.8, var=-0.6, radius=0.3, delta=0.05) == pytest.approx(
        0.22 + math.sqrt(math.log(40) / 20_000)
    )


def test_large_grids_match_point_by_point_values():
    f = bk.formula("vapnik_ratio")
    n, tau = np.geomspace(10, 1e30, 300)[:, None], np.linspace(1, 9, 200)
    grid = f(**{**VAPNIK, "n": n, "tau": tau})
    assert grid.shape == (300, 200) and np.isinf(grid[0]).all()
    for i, j in np.random.default_rng(0).integers(0, 200, (30, 2)) + np.array([100, 0]):
        assert grid[i, j] == pytest.approx(f(**{**VAPNIK, "n": n[i, 0], "tau": tau[j]}), rel=1e-12)


def test_delta_below_the_range_of_floats():
    tiny = Decimal("1e-500")
    assert bk.formula("hoeffding_deviation")(n=10**4, loss_range=1, delta=tiny) == pytest.approx(0.24, abs=1e-4)
    assert bk.formula("clopper_pearson")(errors=0, n=1000, delta=tiny) == pytest.approx(1 - 10**-0.5)
    assert "probability 1.000e-500" in bk.evaluate_formula("clopper_pearson", errors=0, n=1000, delta=tiny).answer()


def test_listing_and_count_bounds_load_nothing_slow():
    script = (
        "import sys, boundkit as bk; bk.formula_list(); bk.evaluate_formula('compression', kept=9, n=99, delta=0.1)\n"
        "assert not {'sympy', 'scipy'} & set(sys.modules)\n"
        "bk.evaluate_formula('vc_capacity', n=99, vc_dim=3, delta=0.1)\n"
        "assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "formulas.md"
    assert page.read_text(encoding="utf-8") == reference_page(), (
        "python -m boundkit.theory.reference > docs/formulas.md"
    )
