"""Models that are not what they seem, or were tuned on their rows, never yield a false guarantee."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC

import boundkit as bk
from boundkit.certificates import catalogue, compression
from boundkit.theory.tails import compression_bound, hypergeometric_vc

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
KERNEL_ROWS = ("compression", "pac_bayes", "pac_bayes_cvar", "pac_bayes_anchored")


def class_set_weight(y):
    """The weight of the places at which two or three classes first appear in the shuffle."""
    labels = y[np.random.default_rng([0, 0xCE27, 0]).permutation(len(y))].tolist()
    gaps = np.diff(sorted(map(labels.index, set(labels))))
    return (0.9, 0.05)[len(gaps) - 1] / np.prod(gaps * (gaps + 1))


def counts(certificate):
    """The kept and counted rows that the compression bound reports."""
    return tuple(map(int, re.match(r"(\d+) of (\d+)", certificate.row("compression").reason).groups()))


@pytest.mark.parametrize(
    "model",
    [SVC(gamma=30, C=10), SVC(gamma=30, C=10, tol=0.5), SVC(kernel="poly", coef0=1, C=100), NuSVC(gamma=1.0)],
    ids=repr,
)
def test_coin_labels_are_never_certified_below_a_half(model, coins, valid):
    for seed in range(4):
        X, y = coins(100, seed)
        valid(bk.certify(clone(model).fit(X, y), X, y, X_unlabeled=coins(200, 50 + seed)[0]), 0.5)


def test_a_loose_solve_is_counted_against_itself(clouds, monkeypatch):
    X, y = clouds(300)
    model = SVC(gamma=0.25).fit(X, y)
    tight = counts(bk.certify(model, X, y))[0]
    assert tight >= len(SVC(gamma=0.25, tol=1e-9).fit(X, y).support_)
    monkeypatch.setattr(compression, "SOLVER_TOLERANCE", 2e-4)
    assert counts(bk.certify(model, X, y))[0] > tight


def test_repeated_rows_on_the_margin_are_counted(clouds):
    X, y = clouds(100)
    X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    model = SVC(gamma=0.25, C=10, tol=1e-9).fit(X, y)
    on_margin = int(((2 * y - 1) * model.decision_function(X) <= 1 + 1e-6).sum())
    assert counts(bk.certify(model, X, y, allow_repeats=True))[0] >= on_margin > len(model.support_)


def test_an_unbounded_kernel_keeps_its_longest_row(clouds):
    X, y = clouds(200)
    model = SVC(kernel="linear", tol=1e-9).fit(X, y)
    assert counts(bk.certify(model, X, y))[0] == len(model.support_) + 1


def test_several_classes_keep_the_union(clouds):
    X, y = clouds(300, classes=3)
    model = SVC(gamma=0.25, tol=1e-9).fit(X, y)
    assert counts(bk.certify(model, X, y))[0] >= len(model.support_)


def test_unseen_sample_weights_and_early_stops(clouds, valid):
    X, y = clouds(400)
    weighted = SVC(gamma=0.25).fit(X, y, sample_weight=np.where(y, 1e-3, 1))
    for model in (weighted, SVC(kernel="linear", max_iter=2).fit(X, y)):
        certificate = bk.certify(model, X, y)
        valid(certificate, 1 - model.score(*clouds(5000, 1)))
        assert "too far" in certificate.row("compression").reason


def test_a_regressor_far_from_the_optimum_keeps_its_threshold(line, valid):
    X, y = line(300)
    model = SVR(kernel="linear", epsilon=0.5, max_iter=1).fit(X, y)
    X_new, y_new = line(5000, 1)
    certificate = bk.certify(model, X, y)
    valid(certificate, np.mean(np.abs(model.predict(X_new) - y_new) > 0.5))
    assert (certificate.threshold, certificate.row("compression").applies) == (0.5, False)
    assert not bk.certify(SVR(epsilon=0.5).fit(X, y), X, y, threshold=0.45).row("compression").applies


class Contrary(SVC):
    def predict(self, X):
        return 1 - super().predict(X)


def test_the_bound_is_for_predict_as_deployed(clouds):
    X, y = clouds(300)
    patched, moved, shifted = SVC().fit(X, y), LogisticRegression().fit(X, y), SVC().fit(X, y)
    patched.predict = lambda rows: np.zeros(len(rows), int)
    moved.intercept_ += 50
    shifted._intercept_ = shifted._intercept_ + 50
    for model in (
        Contrary().fit(X, y),
        patched,
        moved,
        shifted,
        FixedThresholdClassifier(SVC(), threshold=9).fit(X, y),
    ):
        assert bk.certify(model, X, y).risk == 1
        assert bk.certify(model, X, y, *clouds(200, 1)).risk > 0.5


def test_a_score_of_zero_is_an_error(valid):
    X, y = np.zeros((400, 1)), np.arange(400) % 2
    valid(bk.certify(LogisticRegression(fit_intercept=False).fit(X, y), X, y), 0.5)


def test_features_selected_inside_the_pipeline(coins, valid):
    X, y = coins(300, width=3000)
    certificate = bk.certify(make_pipeline(SelectKBest(k=100), SVC(kernel="linear")).fit(X, y), X, y)
    valid(certificate, 0.5)
    assert "3,001 coefficients" in certificate.row("hypergeometric_vc").reason


def test_steps_that_cannot_be_accounted_for(coins, clouds):
    X, y = coins(400)
    leak = FunctionTransformer(KNeighborsClassifier(1).fit(X, y).predict_proba)
    assert bk.certify(make_pipeline(leak, SVC(kernel="linear")).fit(X, y), X, y).risk == 1
    X, y = clouds(300)
    certificate = bk.certify(make_pipeline(PCA(2), SVC(kernel="linear")).fit(X, y), X, y)
    assert certificate.method == "hypergeometric_vc"
    assert all("PCA" in certificate.row(name).reason for name in KERNEL_ROWS)


def test_a_kernel_that_leaks_the_labels(coins):
    _, y = coins(300)
    gram = np.outer(2 * y - 1.0, 2 * y - 1.0) + 0.1 * np.eye(300)
    assert bk.certify(SVC(kernel="precomputed").fit(gram, y), gram, y).risk == 1


def test_rows_that_shaped_a_scaler_are_not_counted(clouds, line):
    X, y = clouds(400)
    assert counts(bk.certify(make_pipeline(StandardScaler(), SVC()).fit(X, y), X, y))[1] == 120
    scaled = StandardScaler().fit_transform(X)
    assert counts(bk.certify(SVC().fit(scaled, y), scaled, y))[1] == 120
    X, y = line(400)
    y = (y - y.mean()) / y.std()
    assert counts(bk.certify(SVR(epsilon=0.5).fit(X, y), X, y))[1] == 340


def test_settings_are_paid_for(clouds):
    X, y = clouds(300)

    def price(model, **options):
        certificate = bk.certify(model.fit(X, y), X, y, **options)
        nats = float(re.search(r"([\d.]+) nats", certificate.row("compression").reason).group(1))
        paid = compression_bound(*counts(certificate), certificate.row("compression").delta * math.exp(-nats))
        assert certificate.row("compression").value == pytest.approx(paid, rel=2e-3)
        return nats

    usual = price(SVC(gamma=0.25))
    assert price(SVC(gamma=0.25), n_settings=1) == 0 < usual < 3
    assert price(SVC(), n_settings=1) > 3
    for tuned in (SVC(gamma=0.1234567), SVC(gamma=0.25, C=2.345678), SVC(gamma=0.25, class_weight="balanced")):
        assert usual + 2 < price(tuned) < usual + 15


def test_delta_is_divided_beforehand(clouds):
    X, y = clouds(200)
    model = SVC(kernel="linear").fit(X, y)
    for source in (catalogue.TEST, catalogue.UNLABELED, catalogue.TRAINING):
        assert sum(bound.weight for bound in catalogue.BOUNDS if bound.source == source) == pytest.approx(1)
    test, unlabeled = dict(zip(("X_test", "y_test"), clouds(100, 1), strict=True)), {"X_unlabeled": clouds(100, 2)[0]}
    for given in ({}, test, unlabeled, test | unlabeled):
        rows = bk.certify(model, X, y, **given).rows
        assert 0.049 < sum(row.delta for row in rows if row.headline and row.name != "pac_bayes_cvar") <= 0.05


@pytest.mark.parametrize("model", [SVC(kernel="sigmoid"), SVC(kernel="poly", degree=2, coef0=-0.01)], ids=repr)
def test_indefinite_kernels(model, clouds):
    X, y = clouds(200)
    certificate = bk.certify(model.fit(X, y), X, y)
    assert all("indefinite" in certificate.row(name).reason for name in KERNEL_ROWS)
    assert certificate.geometry.norm is None


def test_a_sample_radius_is_no_guarantee(clouds):
    X, y = clouds(200)

    def row(model, **options):
        return bk.certify(model.fit(X, y), X, y, **options).row("var_margin")

    assert row(SVC(kernel="linear")).status == "estimate"
    assert row(SVC(kernel="linear"), radius=20).status == "conditional"
    assert not row(SVC(kernel="linear"), radius=1).applies
    assert row(SVC()).status == "guarantee"
    assert row(make_pipeline(StandardScaler(), SVC())).status == "estimate"


def test_a_degenerate_nu_fit():
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) + (2 * y[:, None] - 1) / np.sqrt(2)
    model = NuSVC(kernel="linear", nu=0.05).fit(X, y)
    certificate = bk.certify(model, X, y)
    assert "degenerate" in certificate.warnings[0]
    assert "degenerate" in certificate.row("compression").reason
    assert certificate.risk > certificate.train_error == pytest.approx(1 - model.score(X, y))


def test_a_homogeneous_kernel_has_fewer_coefficients_until_it_is_centred(clouds):
    X, y = clouds(300)
    model = SVC(kernel="poly", degree=2)
    row = bk.certify(model.fit(X, y), X, y).row("hypergeometric_vc")
    errors = int((model.predict(X) != y).sum())
    assert row.value == hypergeometric_vc(errors, 298, 11, row.delta * 0.9 / 12 * class_set_weight(y))
    centred = make_pipeline(StandardScaler(), model).fit(X, y)
    assert "15 coefficients" in bk.certify(centred, X, y).row("hypergeometric_vc").reason


def test_more_coefficients_than_rows_is_vacuous(coins):
    X, y = coins(221, width=10)
    model = SVC(kernel="poly", degree=5, coef0=1, C=100).fit(X, y)
    row = bk.certify(model, X, y).row("hypergeometric_vc")
    assert (model.score(X, y), row.value) == (1, 1)
    assert 3003 < row.n_needed < 30_000


def numbers(row):
    return [float(text.replace(",", "")) for text in re.findall(r"\d[\d,]*(?:\.\d+)?", row.reason)]


def test_every_kernel_bound_pays_for_the_settings(clouds):
    """Paying some nats must equal declaring the settings fixed and dividing delta by as much."""
    X, y = clouds(300)
    model = SVC(gamma=0.25).fit(X, y)
    for name, weight in (
        ("pac_bayes", 0.9 * 0.6 * 0.55 * 0.6),
        ("pac_bayes_anchored", 0.9 * 0.6 * 0.55 * 0.6**2 * 0.9),
    ):
        declared = bk.certify(model, X, y, delta=0.05 * weight, n_settings=1)
        assert bk.certify(model, X, y).row(name).value == pytest.approx(declared.row(name).value, rel=1e-9)


def test_the_best_of_several_splits_is_paid_for(clouds):
    X, y = clouds(300)
    certificate = bk.certify(SVC(gamma=0.25).fit(X, y), X, y, X_unlabeled=clouds(500, 1)[0], n_settings=1)
    row = certificate.row("pac_bayes_anchored")
    splits, _, errors, n, reference, *_ = numbers(row)
    assert reference == pytest.approx(stats.beta.isf(0.7 * row.delta / splits, errors + 1, n - errors), abs=1e-4)
    row = certificate.row("unlabeled_anchor")
    _, splits, *found, _ = map(int, numbers(row))
    assert splits == 2
    inputs = dict(zip(("errors", "n", "disagreements", "n_unlabeled"), found, strict=True))
    assert row.value == pytest.approx(bk.formula("anchored")(**inputs, delta=row.delta / splits, price=-math.log(0.28)))


def test_the_parts_of_a_vc_bound_share_its_delta(clouds):
    X, y = clouds(600, classes=3)
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    row, scores = bk.certify(model, X, y, n_settings=1).row("hypergeometric_vc"), model.decision_function(X).T
    lost = [
        ((y == a) & (f <= 0) | (y == b) & (f >= 0)).sum()
        for f, (a, b) in zip(scores, [(0, 1), (0, 2), (1, 2)], strict=True)
    ]
    share = row.delta / 3 * class_set_weight(y)
    assert row.value == pytest.approx(sum(hypergeometric_vc(int(k), 597, 5, share) for k in lost))


def test_nu_with_several_classes_pays_for_the_class_sizes(clouds):
    X, y = clouds(300, classes=3)
    row = bk.certify(NuSVC(nu=0.3, gamma=0.25).fit(X, y), X, y, n_settings=1).row("compression")
    assert numbers(row)[-1] == pytest.approx(2 * math.log(301) + math.log(20), abs=0.05)


def test_a_step_that_works_in_place_changes_nothing(clouds, coins, valid):
    (X, y), (X_test, y_test) = clouds(300), clouds(200, 1)
    X, X_test = 100 * X, 100 * X_test
    given, found = X.copy(), []
    for copy in (True, False):
        model = make_pipeline(StandardScaler(copy=copy), SVC(kernel="linear")).fit(X.copy(), y)
        found.append(bk.certify(model, X, y, X_test, y_test))
    assert found[0] == found[1]
    assert np.array_equal(X, given)
    X, y = coins(200, width=300)
    valid(bk.certify(model.set_params(standardscaler__copy=False).fit(1e4 * X, y), 1e4 * X, y), 0.5)


def test_a_frozen_model_has_no_rows_held_out_of_it(coins):
    X, y = coins(200)
    frozen = FrozenEstimator(KNeighborsClassifier(1).fit(X, y))
    for model in (frozen, make_pipeline(frozen)):
        with pytest.raises(ValueError, match="frozen"):
            bk.CertifiedClassifier(model).fit(X, y)


def test_a_solve_that_overflows_gives_no_bound(coins, monkeypatch):
    X, y = coins(200)
    solve = compression.solve
    monkeypatch.setattr(compression, "solve", lambda *given: replace(solve(*given), duality_gap=math.nan))
    assert not bk.certify(SVC().fit(X, y), X, y).row("compression").applies


def test_rows_within_rounding_of_the_threshold_are_errors():
    """Every residual is 1 but for rounding, so that the last bit of a prediction decides."""
    X = np.repeat(np.arange(10.0), 200)[:, None]
    y = 0.1 * X[:, 0] + np.tile([-1, 1], 1000)
    certificate = bk.certify(LinearRegression().fit(X, y), X, y, threshold=1 + 1e-15, allow_repeats=True)
    assert certificate.row("hypergeometric_vc").value >= 1


def test_the_set_of_classes_is_paid_for(clouds):
    X, y = clouds(300)
    certificate = bk.certify(SVC(gamma=0.25).fit(X, y), X, y, n_settings=1)
    _, rows, *_, nats = numbers(certificate.row("pac_bayes"))
    assert (rows, nats) == pytest.approx((298, math.log(24 / class_set_weight(y))), abs=0.05)
    assert numbers(certificate.row("var_margin"))[-1] == pytest.approx(-math.log(class_set_weight(y)), abs=0.05)


def test_an_imputer_is_free_only_without_gaps_to_fill(clouds):
    X, y = clouds(300)
    model = make_pipeline(SimpleImputer(), StandardScaler(), SVC(kernel="linear"))
    assert bk.certify(model.fit(X, y), X, y).rows == bk.certify(model[1:], X, y).rows
    X[0, 0] = np.nan
    assert bk.certify(model.fit(X, y), X, y).risk == 1


def test_a_column_transformer_keeps_the_class_if_its_parts_do(clouds):
    X, y = clouds(300)
    for part, method in ((StandardScaler(), "hypergeometric_vc"), (FunctionTransformer(np.tanh), "none")):
        model = make_pipeline(
            ColumnTransformer([("some", part, [0, 1])], remainder="passthrough"), LogisticRegression()
        )
        assert bk.certify(model.fit(X, y), X, y).method == method
