import json
import math

import pytest

import boundkit as bk

KON = {"min_risk": 0.3, "tau": 2, "p": 3, "delta": 0.05}
SMOOTH = {"derivative_bound": 1, "radius": 1}
MARGIN = {"beta": 0.8, "cvar": -0.1, "radius": 1, "delta": 0.05}


def shown(result):
    json.dumps(result.to_dict(), allow_nan=False)
    return " ".join(str(result).split())


@pytest.mark.parametrize("name", bk.list_formulas())
def test_every_formula_is_explained_and_evaluated(name, typical):
    f = bk.formula(name)
    assert all(parameter in shown(bk.explain_formula(name)) for parameter in f.parameters)
    result = bk.evaluate_formula(name, **typical(name))
    assert result.value == f(**typical(name))
    assert f.status in shown(result)
    assert bool(result.curve_n) == f.has_sample_size


def test_the_listing_has_every_formula():
    listing = bk.formula_list()
    assert [row["formula"] for row in listing.tables()[0].rows] == bk.list_formulas()
    assert "cvar_margin" in shown(listing)


def test_an_evaluation_rounds_outward_and_states_its_standing():
    result = bk.evaluate_formula("cvar_margin", n=100_000, **MARGIN)
    assert "at most 95.1%" in result.answer() and "only if" in result.answer()
    assert result.curve_values[result.curve_n.index(100_000)] == result.value


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("cvar_margin", {"n": 1000, **MARGIN}),
        ("var_margin_lower", {"n": 345, "beta": 0.8, "var": 0.2, "radius": 1, "delta": 0.05}),
        ("vapnik_excess", {"n": 349, "vc_dim": 11, **KON}),
        ("hoeffding_deviation", {"n": 1, "loss_range": 0.5, "delta": 0.05}),
        ("hypergeometric_vc", {"errors": 0, "n": 221, "dim": 3003, "delta": 0.05}),
    ],
)
def test_vacuous_values_are_marked(name, inputs):
    result = bk.evaluate_formula(name, **inputs)
    assert result.vacuous and shown(result).startswith("Vacuous")


def test_a_refuted_value_is_not_worded_as_a_bound(typical):
    answer = bk.evaluate_formula("vapnik_ratio_as_printed", **typical("vapnik_ratio_as_printed")).answer()
    assert "false" in answer and "at most" not in answer


def test_an_inversion_says_what_it_holds_fixed():
    result = bk.invert_formula("clopper_pearson", 0.05, errors=0, delta=0.05)
    assert result.n == 59 and "errors=0" in shown(result)


def test_the_asymptotic_forms_against_the_lambert_form():
    rows = bk.compare_sample_sizes([0.1, 1e-3, 1e-12], vc_dim=12, **KON).rows
    assert [row.lambert / row.refined for row in rows] == pytest.approx([1.95, 1.015, 1.001], rel=3e-3)
    assert [row.lambert / row.asymptotic for row in rows] == pytest.approx([3.42, 1.26, 1.06], rel=5e-3)
    assert all(row.exact > row.lambert for row in rows)


def test_an_epsilon_too_large_for_the_expansions_leaves_gaps():
    comparison = bk.compare_sample_sizes([0.9, 50], vc_dim=12, **KON)
    assert [row.asymptotic for row in comparison.rows] == [None, None]
    assert "gives nothing" in shown(comparison)


def test_the_best_degree_grows_faster_than_its_law():
    result = bk.optimal_degree([1e4, 1e6, 1e12, 10**30], n_features=3, **KON, **SMOOTH)
    assert [row.degree for row in result.rows] == [2, 4, 8, 16]
    assert [row.law for row in result.rows] == pytest.approx([2.1, 2.6, 4.2, 8.2], abs=0.05)
    assert "degree 2" in shown(result)


def test_the_best_degree_lies_past_the_hump_of_the_taylor_bound():
    constants = {**KON, "derivative_bound": 1, "radius": 12}
    degrees = list(range(1, 200))
    bounds = bk.formula("scaled_family_error")(n=10**9, degree=degrees, vc_dim=[k + 2 for k in degrees], **constants)
    assert bounds[0] < bounds[1]
    assert bk.optimal_degree(10**9, n_features=1, **constants).degree == degrees[bounds.argmin()] > 30


def test_no_degree_is_chosen_where_every_bound_is_vacuous():
    result = bk.optimal_degree(10, n_features=30, **KON, **SMOOTH)
    assert result.degree is None and result.rows[0].bound == math.inf and "vacuous" in shown(result)
    with pytest.raises(ValueError, match="tau=0"):
        bk.optimal_degree(10, n_features=30, **{**KON, "tau": 0}, **SMOOTH)
