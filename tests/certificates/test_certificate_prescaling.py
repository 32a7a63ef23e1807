"""Rows that were scaled before the call get a treatment that is valid for it, or a conditional status."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import boundkit as bk

SCALERS = [StandardScaler(), MinMaxScaler(), MinMaxScaler((-1, 1))]


@pytest.mark.parametrize("scaler", SCALERS, ids=repr)
def test_scaling_before_the_split_keeps_the_number_as_conditional(scaler, clouds):
    X, y = clouds(400)
    X = scaler.fit_transform(X)
    model = SVC().fit(X[:200], y[:200])
    certificate = bk.certify(model, X[:200], y[:200], X[200:], y[200:])
    errors = (model.predict(X[200:]) != y[200:]).sum()
    assert certificate.risk == pytest.approx(stats.beta.isf(0.0495, errors + 1, 200 - errors))
    assert certificate.status == certificate.row("test_set").status == certificate.to_dict()["status"] == "conditional"
    assert all(words in certificate.answer() for words in ("conditional", "scaled together", "For a guarantee"))
    # The training-row bounds refit the scaler on rows that they do not count.
    assert certificate.row("pac_bayes").status == "guarantee"
    assert "on 170 rows" in certificate.row("pac_bayes").reason
    assert bk.certify(model, X[:200], y[:200], X_unlabeled=X[200:]).row("unlabeled_anchor").status == "conditional"
    assert bk.CertifiedClassifier(SVC()).fit(X, y).certificate_.status == "conditional"


@pytest.mark.parametrize("scaler", SCALERS, ids=repr)
def test_a_scaler_fitted_on_the_training_rows_alone_is_a_guarantee(scaler, clouds):
    for seed in range(5):
        (X, y), (X_test, y_test) = clouds(300, seed), clouds(10 + 50 * seed, 9)
        X, X_test = scaler.fit_transform(X), scaler.transform(X_test)
        certificate = bk.certify(LogisticRegression().fit(X, y), X, y, X_test, y_test)
        assert certificate.row("test_set").status == certificate.status == "guarantee"
        assert "on 25" in certificate.row("pac_bayes").reason


def test_a_scaler_in_the_model_undoes_a_shared_one(clouds):
    X, y = clouds(300)
    model = bk.CertifiedClassifier(make_pipeline(StandardScaler(), SVC()))
    raw, scaled = (model.fit(rows, y).certificate_ for rows in (X, StandardScaler().fit_transform(X)))
    assert (scaled.risk, scaled.status) == (raw.risk, "guarantee")


@pytest.mark.parametrize("scaler", SCALERS, ids=repr)
def test_held_out_rows_with_a_scaler_of_their_own(scaler, clouds):
    (X, y), (X_test, y_test) = clouds(200), clouds(200, 1)
    model = make_pipeline(StandardScaler(), SVC()).fit(X, y)
    assert "own statistics" in bk.certify(model, X_test=scaler.fit_transform(X_test), y_test=y_test).answer()


def test_targets_scaled_before_the_split(line):
    X, y = line(300)
    certificate = bk.CertifiedRegressor(Ridge(), threshold=1).fit(X, (y - y.mean()) / y.std()).certificate_
    assert "held-out targets were scaled together" in certificate.answer()


def test_a_column_of_signs_that_balances_by_chance_is_no_trace(clouds):
    X, y = clouds(200)
    X[:, 3] = np.tile([-1, 1], 100)
    certificate = bk.certify(SVC().fit(X[:100], y[:100]), X[:100], y[:100], X[100:], y[100:])
    assert (certificate.status, certificate.warnings) == ("guarantee", ())
