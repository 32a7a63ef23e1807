import mpmath
import pytest

import boundkit as bk

TYPICAL = {
    "n": 400_000, "delta": 0.05, "delta_per_term": 0.01, "beta": 0.8, "sample": [3, -1, 0.5, 0.5, 7, 2], "var": -0.3,
    "cvar": -0.25, "radius": 1.5, "margin": 0.4, "margin_error_rate": 0.1, "threshold": 2.5, "weight_norm": 1.7,
    "y_max": 2, "vc_dim": 12, "dim": 6, "n_features": 3, "degree": 4, "p": 3, "tau": 2, "min_risk": 0.3,
    "epsilon": 0.01, "empirical_risk": 0.2, "loss_range": 2, "std": 1.3, "loss": "(1 - y*g)**2",
    "moments": [1, 4.5, 30], "weight_bound": 1.5, "score_bound": 2, "outside_value": 9, "approximation_error": 0.1,
    "lipschitz": 1, "intercept_bound": 1, "derivative_bound": 2, "errors": 30, "kept": 90, "disagreements": 7,
    "n_unlabeled": 900, "smoothed_error": 0.1, "kl": 40, "scale": 12, "shift": 0.7, "ramp_loss": 0.15, "level": 9,
}  # fmt: skip


@pytest.fixture
def typical():
    """Valid inputs for any formula, by its name."""

    def inputs(name):
        values = dict(TYPICAL)
        if "lower" in name or "regression" in name:
            values.update(var=0.3, cvar=0.4)
        return {key: values[key] for key in bk.formula(name).parameters if key in values}

    return inputs


@pytest.fixture
def sixty_digits():
    with mpmath.workdps(60):
        yield
