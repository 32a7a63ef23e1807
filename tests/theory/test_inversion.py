"""Sample sizes are the least n that reaches the target."""

import math
from fractions import Fraction

import pytest
import sympy

import boundkit as bk
from boundkit.theory.formula import Kind
from boundkit.theory.inversion import least, least_near

INVERTIBLE = [name for name in bk.list_formulas() if bk.formula(name).has_sample_size]
KON = {"min_risk": 0.3, "vc_dim": 12, "delta": 0.05, "tau": 2, "p": 3}
TAKEDA = {"beta": 0.8, "radius": 1, "delta": 0.05}


@pytest.mark.parametrize("name", INVERTIBLE)
def test_inverting_a_value_gives_back_its_n(name, typical):
    f, inputs = bk.formula(name), typical(name)
    target = f(**inputs)
    n = inputs.pop("n")
    found = f.sample_size(target, **inputs)
    assert type(found) is int
    assert found <= n if name == "hypergeometric_vc" else found == n
    sign = -1 if f.kind is Kind.LOWER else 1
    assert sign * f(n=found, **inputs) <= sign * target < sign * f(n=found - 1, **inputs)


def test_searches_find_every_threshold():
    for threshold in range(1, 70):
        expected = max(threshold, 3) if threshold <= 60 else None
        passes = threshold.__le__
        assert least(passes, 3, 60) == expected
        assert [least_near(passes, guess, 3, 60) for guess in (3, 17, 60)] == [expected] * 3


def test_an_exact_tie_counts_as_reached():
    assert bk.formula("chebyshev_deviation").sample_size(0.1, std=1, delta=0.05) == 2000
    assert bk.formula("chebyshev_deviation").sample_size(0.1, std=1, delta=1e-300) == 10**302
    assert bk.formula("clopper_pearson").sample_size(0.5, errors=0, delta=0.25) == 2


def test_fifty_nine_clean_rows_certify_five_percent():
    assert bk.formula("clopper_pearson").sample_size(0.05, errors=0, delta=0.05) == 59


def test_a_bound_that_rises_before_it_falls():
    f, inputs = bk.formula("cvar_margin"), {**TAKEDA, "cvar": -2, "delta": 0.99}
    values = [f(n=n, **inputs) for n in range(1, 30)]
    assert values[0] < values[1]
    for target in (values[0], values[0] - 1e-9, values[1], 2):
        assert f.sample_size(target, **inputs) == next(n for n, value in enumerate(values, 1) if value <= target)


def test_the_search_stays_inside_the_domain():
    assert bk.formula("vc_capacity").sample_size(100, vc_dim=5001, delta=0.05) == 2501
    assert bk.formula("compression").sample_size(1, kept=40, delta=0.05) == 40


@pytest.mark.parametrize(("errors", "dim"), [(0, 1), (3, 4), (10, 12)])
def test_the_sawtooth_of_the_hypergeometric_bound(errors, dim):
    f, inputs = bk.formula("hypergeometric_vc"), {"errors": errors, "dim": dim, "delta": 0.05}
    values = {n: f(n=n, **inputs) for n in range(max(errors, 1), 2500)}
    assert any(values[n + 1] > values[n] for n in list(values)[:-1])
    for target in [1, 0.999, 0.9, 0.5, 0.25, 0.1, *list(values.values())[::23]]:
        assert f.sample_size(target, **inputs) == next(n for n, value in values.items() if value <= target)


@pytest.mark.parametrize(
    ("name", "target", "inputs", "floor"),
    [
        ("cvar_margin", 0.1, {**TAKEDA, "cvar": -0.1}, 0.2),
        ("cvar_margin", 0.2, {**TAKEDA, "cvar": -0.1}, 0.2),
        ("var_margin_lower", 0.2, {**TAKEDA, "var": 0.1}, 0.2),
        ("vapnik_excess", 0, KON, 0),
        ("scaled_family_error", 0.1, {**KON, "derivative_bound": 1, "radius": 1, "degree": 1}, 0.5),
        ("pac_bayes_margin", 0.15, {"smoothed_error": 0.1, "kl": 5, "delta": 0.05}, 0.2),
    ],
)
def test_an_unreachable_target_gives_the_floor(name, target, inputs, floor):
    with pytest.raises(bk.UnreachableTarget, match=f"target={target} .* of {floor}\\.") as raised:
        bk.formula(name).sample_size(target, **inputs)
    assert raised.value.floor == pytest.approx(floor)


def test_a_target_past_the_largest_n_is_not_blamed_on_a_floor():
    with pytest.raises(bk.UnreachableTarget, match=r"up to 1e12, where it is 2\.99573e-12 and still falling"):
        bk.formula("clopper_pearson").sample_size(1e-13, errors=0, delta=0.05)


def test_a_precise_value_keeps_its_digits_as_a_target():
    f, inputs = bk.formula("cvar_margin"), {**TAKEDA, "cvar": -0.1}
    assert f.sample_size(f.precise(70, n=Fraction(2 * 10**30 - 1, 2), **inputs), **inputs) == 10**30


def test_the_capacity_term_rounds_up_like_the_bounds_built_on_it():
    f = bk.formula("vc_capacity")
    for n in range(10**6, 10**6 + 8):
        assert f.sample_size(f(n=n, vc_dim=12, delta=0.05), vc_dim=12, delta=0.05) == n


def test_sample_sizes_in_words_give_the_chance_of_failure():
    claim = "68,416 rows bring the excess risk to at most 0.1, except with probability 0.05"
    assert claim in bk.evaluate_formula("information_complexity", epsilon=0.1, **KON).answer()
    assert claim in bk.compare_sample_sizes(Fraction(1, 10), **KON).answer()
    with pytest.raises(TypeError, match="min_risk is an array"):
        bk.compare_sample_sizes(0.1, **{**KON, "min_risk": [0.3, 0.4]})


def test_misuse_of_sample_size():
    with pytest.raises(ValueError, match="no sample size"):
        bk.formula("sauer_growth").sample_size(5, vc_dim=2)
    with pytest.raises(ValueError, match="leave it out"):
        bk.formula("vapnik_excess").sample_size(0.1, n=100, **KON)
    with pytest.raises(ValueError, match="target=nan"):
        bk.formula("vapnik_excess").sample_size(math.nan, **KON)


@pytest.mark.parametrize(("epsilon", "delta"), [(0.1, 0.05), (1e-12, 0.05), (1e-3, 1e-300)])
def test_information_complexity_is_the_exact_inverse(epsilon, delta):
    constants = {**KON, "delta": delta}
    n, excess = bk.formula("information_complexity")(epsilon=epsilon, **constants), bk.formula("vapnik_excess")
    digits = len(str(n)) + 20
    above, below = (sympy.Float(excess.precise(digits, n=m, **constants), digits) for m in (n - 1, n))
    assert below <= sympy.Rational(repr(epsilon)) < above


@pytest.mark.parametrize("epsilon", [3, 0.3, 3e-4, 3e-13, 3e-180])
@pytest.mark.parametrize("vc_dim", [1, 500])
def test_the_lambert_form_matches_integer_bisection(epsilon, vc_dim):
    constants = {"vc_dim": vc_dim, "delta": 1e-300, "tau": 2, "p": 3}
    lambert = bk.formula("information_complexity_lambert")
    bisected = bk.formula("vapnik_ratio_as_printed").sample_size(epsilon, **constants)
    assert lambert(epsilon=epsilon, min_risk=1, **constants) == bisected
    assert lambert(epsilon=[epsilon, 1], min_risk=1, **constants)[0] == bisected


def test_both_lines_of_4_12_follow_from_the_lambert_form():
    forms = [bk.formula(f"information_complexity_{name}").expr for name in ("lambert", "refined", "asymptotic")]
    positive = {symbol: sympy.Symbol(symbol.name, positive=True) for symbol in forms[0].free_symbols}
    positive[sympy.Symbol("p")] = 2 + sympy.Symbol("q", positive=True)
    epsilon, risk = positive[sympy.Symbol("epsilon")], positive[sympy.Symbol("min_risk")]
    lambert, first_line, second_line = (form.xreplace(positive) for form in (forms[0].args[0], *forms[1:]))

    def in_logs(expr):
        return sympy.expand_log(expr, force=True)

    # As epsilon -> 0, J + epsilon -> J, and -W_{-1}(-z) = L + log L + o(1) with L = -log z.
    (w,) = (lambert := lambert.xreplace({risk + epsilon: risk})).atoms(sympy.LambertW)
    big = sympy.expand(in_logs(-sympy.log(-w.args[0])))
    scale = -lambert / w
    two_terms = sympy.simplify(first_line / scale)
    inner = max((log.args[0] for log in (first_line / scale).atoms(sympy.log)), key=sympy.count_ops)
    assert sympy.simplify(two_terms - inner - sympy.log(inner)) == 0
    assert sympy.simplify(sympy.expand(in_logs(inner)) - big) == 0

    # L is 2 log(1/epsilon) plus a constant, so the second line differs from L + log L by a bounded amount.
    t, constant = sympy.symbols("t constant", positive=True)
    assert not sympy.expand(big + 2 * sympy.log(epsilon)).has(epsilon)
    kept = sympy.simplify((second_line / scale).subs(epsilon, sympy.exp(-t)))
    assert sympy.limit(2 * t + constant + sympy.log(2 * t + constant) - kept, t, sympy.oo) == constant + sympy.log(2)
