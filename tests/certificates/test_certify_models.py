"""Every kind of model and input gets a certificate that is true and says something."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import boundkit as bk

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SVMS = [
    SVC(),
    SVC(kernel="linear", class_weight="balanced"),
    SVC(kernel="poly", degree=2, coef0=1),
    NuSVC(nu=0.2),
    LinearSVC(),
    LinearSVC(loss="hinge", max_iter=50_000),
    bk.HingeSVC(degree=2),
    bk.BetaSVC(0.8),
    make_pipeline(StandardScaler(), SVC()),
    make_pipeline(StandardScaler(), SVC(kernel="linear")),
    make_pipeline(Normalizer(), SVC()),
    GridSearchCV(SVC(), {"C": np.logspace(-0.5, 0.5, 2)}, cv=2),
]
OTHERS = [
    LogisticRegression(),
    RidgeClassifier(),
    SGDClassifier(random_state=0),
    LinearDiscriminantAnalysis(),
    LinearSVC(penalty="l1"),
    bk.BetaSVC(0.99),
    bk.PolynomialLossSVC(),
    make_pipeline(MinMaxScaler(), SVC()),
    make_pipeline(PolynomialFeatures(2), StandardScaler(), LogisticRegression()),
]


def name(model):
    return "".join(repr(model).split())[-45:]


@pytest.mark.parametrize("model", SVMS + OTHERS, ids=name)
def test_training_rows_give_a_true_and_useful_bound(model, clouds, valid):
    X, y = clouds(400)
    certificate = bk.certify(fitted := clone(model).fit(X, y), X, y)
    valid(certificate, 1 - fitted.score(*clouds(5000, 1)))
    assert certificate.risk < 0.5
    assert certificate.row("compression").applies or model in OTHERS
    assert json.loads(json.dumps(certificate.to_dict(), allow_nan=False))["risk"] == certificate.risk
    assert all(row.reason for row in certificate.rows)


@pytest.mark.parametrize("model", [SVC(), NuSVC(nu=0.2), LinearSVC(), bk.HingeSVC(kernel="rbf")], ids=name)
def test_several_classes(model, clouds, valid):
    X, y = clouds(600, classes=3)
    labels = np.array(["ant", "bee", "cat"])
    certificate = bk.certify(fitted := clone(model).fit(X, labels[y]), X, labels[y])
    X_new, y_new = clouds(5000, 1, classes=3)
    valid(certificate, 1 - fitted.score(X_new, labels[y_new]))
    assert certificate.row("compression").value < 0.6
    assert certificate.train_error == pytest.approx(1 - fitted.score(X, labels[y]))


@pytest.mark.parametrize("threshold", [None, 0.8])
@pytest.mark.parametrize(
    "model",
    [
        SVR(epsilon=0.5),
        NuSVR(nu=0.2),
        LinearSVR(epsilon=0.5),
        bk.BetaSVR(0.8),
        make_pipeline(StandardScaler(), SVR(epsilon=0.5)),
    ],
    ids=name,
)
def test_regressors(model, threshold, line, valid):
    X, y = line(400)
    certificate = bk.certify(fitted := clone(model).fit(X, y), X, y, threshold=threshold)
    X_new, y_new = line(5000, 1)
    valid(certificate, np.mean(np.abs(fitted.predict(X_new) - y_new) > certificate.threshold))
    assert certificate.row("compression").value < 0.5
    assert certificate.threshold == threshold if threshold else 0.3 < certificate.threshold < 0.6


def test_a_regressor_without_a_tube_needs_a_threshold(line):
    X, y = line(400)
    with pytest.raises(ValueError, match="threshold=None"):
        bk.certify(DecisionTreeRegressor().fit(X, y), X, y, *line(50, 1))
    assert bk.certify(Ridge().fit(X, y), X, y, threshold=1.0).risk < 0.3
    assert "threshold=" in bk.certify(LinearSVR().fit(X, y), X, y).warnings[0]


@pytest.mark.parametrize("model", [SVC(), SVC(kernel="poly", degree=2), LinearSVC()], ids=name)
def test_sparse_rows_and_frames_give_the_dense_answer(model, clouds):
    X, y = clouds(200)
    risks = [bk.certify(clone(model).fit(rows, y), rows, y).risk for rows in (X, sparse.csr_matrix(X), pd.DataFrame(X))]
    assert risks == pytest.approx([risks[0]] * 3, rel=1e-3)
    assert risks[0] < 0.6


def test_held_out_rows_give_clopper_pearson_for_any_model(clouds):
    (X, y), (X_test, y_test) = clouds(200), clouds(300, 1)
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    errors = int((model.predict(X_test) != y_test).sum())
    alone, both = bk.certify(model, X_test=X_test, y_test=y_test), bk.certify(model, X, y, X_test, y_test)
    assert alone.risk == pytest.approx(stats.beta.isf(0.05, errors + 1, 300 - errors), rel=1e-9)
    assert both.risk == pytest.approx(stats.beta.isf(0.99 * 0.05, errors + 1, 300 - errors), rel=1e-9)
    assert (bk.certify(model, X, y).risk, bk.certify(model, X, y).method) == (1, "none")


def test_a_text_pipeline_and_a_plain_object():
    y = np.random.default_rng(0).integers(2, size=200)
    texts = [f"{('bad', 'good')[label]} item{number}" for number, label in enumerate(y)]
    model = make_pipeline(CountVectorizer(), LinearSVC()).fit(texts[:100], y[:100])
    assert bk.certify(model, texts[:100], y[:100], texts[100:], y[100:]).risk < 0.04
    assert bk.certify(model, texts[:100], y[:100], texts[:50], y[:50]).risk == 1

    class Rule:
        def predict(self, rows):
            return [int(row.startswith("good")) for row in rows]

    assert bk.certify(Rule(), X_test=texts, y_test=y).risk == pytest.approx(1 - 0.05 ** (1 / 200))


def test_unlabelled_rows_tighten_the_bound(clouds, valid):
    X, y = clouds(400)
    model = SVC().fit(X, y)
    certificate = bk.certify(model, X, y, X_unlabeled=clouds(1000, 2)[0])
    valid(certificate, 1 - model.score(*clouds(5000, 1)))
    assert certificate.method == "unlabeled_anchor"
    assert certificate.risk < 0.6 * bk.certify(model, X, y).risk


def test_norm_margin_radius_and_gamma_are_read(clouds):
    X, y = clouds(150)
    model = SVC(kernel="poly").fit(X, y)
    gamma, shape = 1 / (4 * X.var()), bk.certify(model, X, y).geometry
    gram = polynomial_kernel(X, degree=3, gamma=gamma, coef0=0)
    norm = math.sqrt(model.dual_coef_[0] @ gram[np.ix_(model.support_, model.support_)] @ model.dual_coef_[0])
    assert (shape.norm, shape.margin, shape.gamma) == pytest.approx((norm, 1 / norm, gamma))
    assert shape.radius == pytest.approx(math.sqrt(gram.diagonal().max()))


def test_the_papers_rows_follow_the_calculator(clouds):
    X, y = clouds(300)
    model = NuSVC(kernel="linear", nu=0.2).fit(X, y)
    losses = -(2 * y - 1) * model.decision_function(X) / np.linalg.norm(model.coef_)
    inputs = {"beta": 0.8, "cvar": np.sort(losses)[-60:].mean(), "radius": 10, "delta": 0.05}
    certificate = bk.certify(model, X, y, radius=10, tau=3)
    row, bound = certificate.row("cvar_margin"), bk.formula("cvar_margin")
    assert (row.value, certificate.losses.cvar) == pytest.approx((bound(n=300, **inputs), inputs["cvar"]))
    assert bound(n=row.n_needed + 1000, **inputs) < 1 < bound(n=int(0.999 * row.n_needed), **inputs)
    assert certificate.row("vapnik_ratio").status == "conditional"
    assert not certificate.row("var_margin_lower").applies
    assert bk.certify(model, X, y, beta=0.999).row("var_margin_lower").vacuous


def test_the_regression_and_polynomial_loss_rows(clouds, line):
    X, y = line(200)
    model = SVR(kernel="linear", epsilon=0.5).fit(X, y)
    assert bk.certify(model, X, y, threshold=1).row("cvar_regression").status == "estimate"
    assert bk.certify(model, X, y, threshold=1, radius=9, y_max=9).row("cvar_regression").status == "conditional"
    X, y = clouds(200)
    model = bk.PolynomialLossSVC(degree=1, weight_bound=1).fit(X, y)
    row = bk.certify(model, X, y, radius=9).row("polynomial_loss_excess")
    assert row.value == pytest.approx(2 * (1 + 2 * 10 * 2 + 100 * 4) / math.sqrt(0.05 * 200))


def test_a_precomputed_kernel_counts_only_once_declared_fixed(clouds):
    X, y = clouds(200)
    gram = rbf_kernel(X, gamma=0.25)
    model = SVC(kernel="precomputed").fit(gram, y)
    direct, undeclared = bk.certify(SVC(gamma=0.25).fit(X, y), X, y, n_settings=1), bk.certify(model, gram, y)
    assert undeclared.geometry.norm == pytest.approx(direct.geometry.norm)
    assert (undeclared.risk, undeclared.row("compression").status) == (1, "conditional")
    assert direct.risk <= bk.certify(model, gram, y, n_settings=1).risk < direct.risk + 0.01


def test_advice_is_an_estimate_that_a_holdout_bears_out(clouds):
    X, y = clouds(400, gap=2)
    model = SVC().fit(X, y)
    step = next(step for step in bk.certify(model, X, y).advice if "500" in step.action)
    assert step.status == "estimate"
    assert step.risk == pytest.approx(bk.certify(model, X, y, *clouds(500, 1, gap=2)).risk, abs=0.04)


def test_advice_on_unlabelled_rows_is_borne_out(clouds):
    X, y = clouds(600, gap=2)
    model = SVC().fit(X, y)
    step = next(step for step in bk.certify(model, X, y).advice if "unlabelled" in step.action)
    assert step.risk == pytest.approx(bk.certify(model, X, y, X_unlabeled=clouds(2000, 1, gap=2)[0]).risk, abs=0.04)


def test_results_repeat_and_survive_extremes(clouds):
    X, y = clouds(150)
    model = SVC().fit(X, y)
    assert bk.certify(model, X, y) == bk.certify(model, X, y)
    assert bk.certify(model, X, y, delta=1e-300).risk > 0.9
    assert bk.certify(SVC().fit([[0.0], [1.0]], [0, 1]), [[0.0], [1.0]], [0, 1]).risk == 1


def test_costly_rows_are_left_out_by_size(clouds):
    X, y = clouds(110_000)
    certificate = bk.certify(LinearSVC().fit(X, y), X, y)
    assert all("Left out" in certificate.row(name).reason for name in ("compression", "pac_bayes_anchored"))
    assert stats.norm.cdf(-3 / math.sqrt(2)) < certificate.risk < 0.025


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"delta": 1}, ValueError, "delta=1"),
        ({"delta": float("nan")}, ValueError, "delta=nan"),
        ({"delta": "5%"}, TypeError, "delta='5%'"),
        ({"threshold": 1.0}, ValueError, "for regressors"),
        ({"radius": -1}, ValueError, "radius=-1"),
        ({"n_settings": 0}, ValueError, "n_settings=0"),
        ({"y": None}, ValueError, "y=None"),
        ({"X": None, "y": None}, ValueError, "X=None"),
        ({"y": [0, 1]}, ValueError, "y has 2"),
        ({"y": ["a"] * 40}, ValueError, "classes are"),
        ({"X_test": np.zeros((3, 4))}, ValueError, "X_unlabeled"),
        ({"X_test": np.zeros((0, 4)), "y_test": []}, ValueError, "no rows"),
        ({"X": np.full((40, 4), np.nan)}, ValueError, "NaN"),
        ({"X": np.zeros((40, 5))}, ValueError, "features"),
        ({"model": SVC()}, NotFittedError, "not fitted"),
        ({"model": np.zeros(3)}, TypeError, "cannot predict"),
    ],
)
def test_bad_input(change, error, message, clouds):
    X, y = clouds(40)
    with pytest.raises(error, match=message):
        bk.certify(**{"model": SVC().fit(X, y), "X": X, "y": y, **change})


def test_large_offsets_constant_kernels_and_a_degree_search(clouds):
    X, y = clouds(200)
    assert bk.certify(SVC().fit(X + 1e7, y), X + 1e7, y).risk < 0.5
    assert bk.certify(SVC(kernel="poly", degree=0).fit(X, y), X, y).risk == 1
    assert bk.certify(bk.DegreeSearchCV(max_degree=1, C=1).fit(X, y), X, y).risk < 0.3
