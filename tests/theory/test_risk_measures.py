from fractions import Fraction

import numpy as np
import pytest

import boundkit as bk

MEASURES = (bk.value_at_risk, bk.upper_value_at_risk, bk.conditional_value_at_risk)


def test_ranks_are_exact_at_every_percent():
    sample = np.arange(100.0, 0, -1)
    for percent in range(1, 100):
        assert bk.value_at_risk(sample, percent / 100) == percent
        assert bk.upper_value_at_risk(sample, percent / 100) == percent + 1
        assert bk.conditional_value_at_risk(sample, percent / 100) == pytest.approx((percent + 101) / 2)
    assert bk.value_at_risk(sample, np.float32(0.55)) == 55
    assert bk.upper_value_at_risk([1, 2, 3], Fraction(1, 3)) == 2


def tied_samples():
    rng = np.random.default_rng(0)
    for _ in range(200):
        size = rng.integers(1, 25)
        yield rng.integers(-4, 5, size) / 2, int(rng.integers(1, 20)) / 20, rng.integers(0, 4, size)


def test_cvar_is_the_minimum_of_its_objective_and_the_tail_sets_bracket_the_level():
    for sample, beta, _ in tied_samples():
        least = min(alpha + np.maximum(sample - alpha, 0).mean() / (1 - beta) for alpha in sample)
        assert bk.conditional_value_at_risk(sample, beta) == pytest.approx(least)
        errors, support = bk.tail_sets(sample, beta)
        assert len(errors) <= (1 - Fraction(str(beta))) * len(sample) <= len(support)
        assert set(sample[np.setdiff1d(support, errors)]) == {bk.value_at_risk(sample, beta)}


def test_weights_act_as_repeated_rows_at_any_scale():
    for sample, beta, counts in tied_samples():
        if counts.any():
            for measure in MEASURES:
                expected = pytest.approx(measure(np.repeat(sample, counts), beta))
                assert measure(sample, beta, counts) == expected
                assert measure(sample, beta, counts / 10) == expected


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], 0.5), "sample"),
        (([[1, 2]], 0.5), "sample"),
        (([1, np.nan], 0.5), "NaN"),
        (([1, 2], 1), "beta=1"),
        (([1, 2], np.nan), "beta=nan"),
        (([1, 2], 0.5, [1]), "weights"),
        (([1, 2], 0.5, [1, -1]), "weights"),
        (([1, 2], 0.5, [0, 0]), "weights"),
    ],
)
def test_bad_samples_are_refused(measure, arguments, message):
    with pytest.raises(ValueError, match=message):
        measure(*arguments)
