import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.preprocessing import PolynomialFeatures

import boundkit as bk

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("bound", [0.3, 50])
@pytest.mark.parametrize("loss", ["(1 - y*g)**2", "(1 - y*g)**4", "1 - y*g", "(g - y)**2 + g*y/3"])
def test_minimum_matches_a_general_solver(curved, loss, bound):
    X, y, _ = curved(120, 3)
    features, sign, value = (
        PolynomialFeatures(2, include_bias=False).fit_transform(X),
        2 * y - 1,
        bk.PolynomialLoss.of(loss),
    )
    model = bk.PolynomialLossSVC(loss, degree=2, weight_bound=bound).fit(X, y)
    reference = minimize(
        lambda z: value(features @ (z[:9] - z[9:18]) + z[18], sign).mean(),
        np.zeros(19),
        method="SLSQP",
        bounds=[(0, None)] * 18 + [(-bound, bound)],
        constraints={"type": "ineq", "fun": lambda z: bound - z[:18].sum()},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    assert model.optimality_ == "global" and np.abs(model.coef_).sum() <= bound and abs(model.intercept_[0]) <= bound
    assert model.decision_function(X) == pytest.approx(features @ model.coef_[0] + model.intercept_[0])
    assert value(model.decision_function(X), sign).mean() == pytest.approx(reference.fun, rel=1e-6)


def test_many_monomials_give_a_sparse_certified_answer(curved):
    X, y, _ = curved(200, 15)
    model = bk.PolynomialLossSVC(degree=3, weight_bound=3).fit(X, y)
    features = PolynomialFeatures(3, include_bias=False).fit_transform(X)
    gradient = 2 * (model.decision_function(X) - (2 * y - 1)) @ features / 200
    assert (
        gradient @ model.coef_[0] + 3 * np.abs(gradient).max() < 1e-6 and 50 < (np.abs(model.coef_) > 1e-6).sum() < 200
    )


def test_a_nonconvex_loss_is_reported_as_such(curved):
    X, y, _ = curved(100, 2)
    model = bk.PolynomialLossSVC("(1 - g**2)**2 - y*g", degree=1).fit(X, y)
    assert (model.optimality_, model.duality_gap_) == ("local", np.inf) and model.objective_ < 1
    assert bk.PolynomialLossSVC("(1 - y*g)**2 + g**3/100", degree=1, weight_bound=1).fit(X, y).optimality_ == "global"


def test_refusals(curved):
    X, y, _ = curved(2000, 100)
    with pytest.raises(ValueError, match="does not depend on the score"):
        bk.PolynomialLossSVC("y**2").fit(X, y)
    with pytest.raises(ValueError, match=r"GiB.*lower degree"):
        bk.PolynomialLossSVC(degree=4).fit(X, y)
