import pickle

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import check_estimator

import boundkit as bk


def test_the_certificate_is_for_the_kept_model_on_rows_it_never_saw(clouds):
    X, y = clouds(300, classes=3)
    frame, labels = pd.DataFrame(X[np.argsort(y)], columns=list("abcd")), np.array(["x", "y", "z"])[np.sort(y)]
    model = bk.CertifiedClassifier(GridSearchCV(SVC(), {"C": [0.3, 3]}, cv=2)).fit(frame, labels)
    held = model.holdout_indices_
    errors = int((model.predict(frame.iloc[held]) != labels[held]).sum())
    assert (len(held), model.estimator_.best_estimator_.shape_fit_[0]) == (90, 210)
    assert model.certificate_.risk == pytest.approx(stats.beta.isf(0.05, errors + 1, 90 - errors), rel=1e-9)
    assert model.certificate_.risk < 0.15
    assert list(model.feature_names_in_) == list("abcd")


def test_the_split_is_not_stratified(clouds):
    X, y = clouds(100)
    fits = [bk.CertifiedClassifier(LogisticRegression(), random_state=seed).fit(X, y) for seed in range(8)]
    assert np.ptp([y[fit.holdout_indices_].sum() for fit in fits]) > 2


def test_coverage_on_coin_labels(coins):
    fits = [bk.CertifiedClassifier(SVC(gamma=30), delta=0.2).fit(*coins(60, seed)) for seed in range(60)]
    assert 0 < sum(fit.certificate_.risk < 0.5 for fit in fits) <= 18


def test_regressor_and_sample_weights(line):
    X, y = line(300)
    model = bk.CertifiedRegressor(SVR(epsilon=0.5)).fit(X, y, sample_weight=np.linspace(1, 2, 300))
    held = model.holdout_indices_
    assert model.certificate_.threshold == 0.5
    assert model.certificate_.test_error == np.mean(np.abs(model.predict(X[held]) - y[held]) > 0.5)
    assert bk.CertifiedRegressor(Ridge(), threshold=2).fit(X, y).certificate_.risk == pytest.approx(
        1 - 0.05 ** (1 / 90)
    )


def test_saving(clouds):
    X, y = clouds(100)
    model = bk.CertifiedClassifier(SVC()).fit(X, y)
    saved = skops.io.dumps(model)
    for copy in (pickle.loads(pickle.dumps(model)), skops.io.loads(saved, skops.io.get_untrusted_types(data=saved))):
        assert copy.certificate_ == model.certificate_
        assert str(copy.certificate_) == str(model.certificate_)
        assert np.array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (bk.CertifiedClassifier(SVC(), holdout=0), {}, "holdout=0"),
        (bk.CertifiedClassifier(SVC(), holdout=0.999), {}, "leaves none"),
        (bk.CertifiedClassifier(SVC(), delta=2), {}, "delta=2"),
        (bk.CertifiedClassifier(SVC()), {"groups": np.arange(40)}, "not independent"),
        (bk.CertifiedClassifier(SVC(kernel="precomputed")), {}, "precomputed"),
    ],
)
def test_bad_settings(model, arguments, message, clouds):
    with pytest.raises(ValueError, match=message):
        model.fit(*clouds(40), **arguments)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [bk.CertifiedClassifier(LogisticRegression()), bk.CertifiedRegressor(Ridge(), threshold=1.0)], ids=repr
)
def test_scikit_learn_contract(model):
    results = check_estimator(model, on_fail=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


@pytest.mark.parametrize("inner", [LogisticRegression(), bk.HingeSVC()], ids=repr)
def test_certifying_it_again_does_not_count_its_training_rows(inner, clouds):
    X, y = clouds(300)
    model = bk.CertifiedClassifier(inner).fit(X, y)
    assert bk.certify(model, X_test=X, y_test=y).risk >= model.certificate_.risk
    seen = np.setdiff1d(np.arange(300), model.holdout_indices_)[:150]
    assert "training rows" in bk.certify(model, X_test=X[seen], y_test=y[seen]).answer()
    assert bk.certify(model, None, None, *clouds(1000, 1)).risk < 0.05
