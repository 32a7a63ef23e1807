import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import boundkit as bk
from boundkit.cli.model_files import load_model, save_model


@parametrize_with_checks([bk.DegreeSearchCV(max_degree=2, C=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_matches_a_full_search_on_a_fraction_of_the_rows(disc):
    X, y = disc(5000, columns=4)
    test = disc(20_000, 1, columns=4)
    search = bk.DegreeSearchCV(max_degree=3).fit(X, y)
    grid = {"hingesvc__degree": [1, 2, 3], "hingesvc__C": [0.1, 1, 10]}
    full = GridSearchCV(make_pipeline(StandardScaler(), bk.HingeSVC(tol=1e-3)), grid, cv=3).fit(X, y)
    assert search.score(*test) > full.score(*test) - 0.005
    assert search.best_degree_ == search.plan_.best_degree() == search.best_estimator_[-1].degree > 1
    assert search.plan_.curves[0].sizes[-1] <= 500  # the linear model was dropped early
    assert search.best_estimator_[0].n_samples_seen_ == 5000


def test_several_named_classes_and_a_second_fit(disc):
    X, y = load_iris(return_X_y=True)
    names = np.array(["setosa", "versicolor", "virginica"])[y]
    search = bk.DegreeSearchCV(max_degree=2).fit(X, names)
    assert search.score(X, names) > 0.95
    assert search.plan_.n_samples == 150
    assert search.fit(*disc(100)).plan_.n_samples == 100


def test_reduction_reaches_the_refitted_model(disc):
    search = bk.DegreeSearchCV(max_degree=2, C=1, n_components=[2, None]).fit(*disc(400, columns=20))
    assert search.best_params_ == {"degree": 2, "C": 1, "n_components": 2}
    assert search.best_estimator_["reduce"].get_support(indices=True).tolist() == [0, 1]


def test_works_inside_certified_classifier(disc):
    model = bk.CertifiedClassifier(bk.DegreeSearchCV(max_degree=3)).fit(*disc(1000))
    assert 0.1 < 1 - model.score(*disc(20_000, 1)) < model.certificate_.risk < 0.2


def test_is_saved_with_its_plan_and_without_its_rows(disc, tmp_path):
    X, y = disc(200)
    model = bk.CertifiedClassifier(bk.DegreeSearchCV(max_degree=2, C=1)).fit(X, y)
    plan = model.estimator_.plan_
    save_model(model, tmp_path / "model.skops")
    loaded = load_model(tmp_path / "model.skops")
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert loaded.estimator_.plan_.to_dict() == plan.to_dict()
    with pytest.raises(ValueError, match="not saved"):
        loaded.estimator_.plan_.criterion("cvar")
    assert model.estimator_.plan_.criterion("cvar").values
    content = pickle.dumps(model.estimator_)
    assert not any(value.tobytes() in content for value in X[:, 0])


def test_missing_text_labels(disc):
    with pytest.raises(ValueError, match="10 missing labels"):
        bk.DegreeSearchCV().fit(disc(30)[0], np.array(["a", "b", None] * 10))


def test_plan_needs_a_fit():
    with pytest.raises(ValueError, match="not fitted"):
        _ = bk.DegreeSearchCV().plan_
