"""Rows that are not what they are offered as never yield a false guarantee."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVR
from sklearn.tree import DecisionTreeClassifier

import boundkit as bk
from boundkit.certificates.repeats import with_near_copies


def memoriser():
    return SVC(gamma=30, C=10)


@pytest.mark.parametrize("model", [SVC(), LinearSVC(), LogisticRegression(), SGDClassifier(alpha=1)], ids=repr)
def test_only_the_correctly_classified_rows(model, coins):
    X, y = coins(1000, width=2)
    model = clone(model).fit(X, y)
    right = model.predict(X) == y
    right[:2] = True
    y[:2] = 0, 1
    certificate = bk.certify(model, X[right], y[right])
    assert certificate.risk == 1
    assert "exactly the training rows" in certificate.warnings[0]


def test_a_subset_that_keeps_every_support_vector_and_a_superset(clouds):
    X, y = clouds(400)
    model = SVC().fit(X[:300], y[:300])
    subset = np.union1d(model.support_, np.arange(200))
    assert bk.certify(model, X[subset], y[subset]).risk == bk.certify(model, X, y).risk == 1


def test_a_stochastic_solver_shows_its_number_of_rows(clouds):
    X, y = clouds(300)
    certificate = bk.certify(SGDClassifier(random_state=0).fit(X, y), X[:299], y[:299])
    assert certificate.risk == 1
    assert "count of its updates" in certificate.warnings[0]


def test_rows_relabelled_by_the_model_itself(coins, line):
    X, y = coins(600, width=2)
    model = SVC(kernel="poly", degree=2, coef0=1).fit(X, y)
    assert bk.certify(model, X, model.predict(X)).risk == 1
    X, y = line(200)
    model = NuSVR(kernel="linear").fit(X, y)
    assert bk.certify(model, X, model.predict(X), threshold=0.05).risk == 1


def test_other_rows_are_refused_but_the_same_rows_reordered_are_not(clouds):
    X, y = clouds(300)
    for model in (SVC().fit(X, y), LinearSVC().fit(X, y)):
        assert bk.certify(model, *clouds(300, 1)).risk == 1
        assert bk.certify(model, X[::-1], y[::-1]).risk < 0.3


def test_a_class_that_the_model_never_saw(clouds):
    X, y = clouds(300)
    model = SVC().fit(X, y)
    y[np.setdiff1d(np.arange(300), model.support_)[:5]] = 7
    assert bk.certify(model, X, y).risk == 1


@pytest.mark.parametrize(
    "disguise",
    [
        lambda X: X,
        lambda X: X.astype(np.float32),
        lambda X: X.round(4),
        lambda X: X + 1e-5 * np.random.default_rng(1).normal(size=X.shape),
        lambda X: X + 1e-3 * np.random.default_rng(1).normal(size=X.shape),
        lambda X: X + 0.03 * np.random.default_rng(1).normal(size=X.shape),
        lambda X: X.round(1),
        sparse.csr_matrix,
    ],
)
def test_held_out_rows_that_are_the_training_rows(disguise, coins):
    X, y = coins(100)
    order = np.random.default_rng(0).permutation(100)[:80]
    certificate = bk.certify(DecisionTreeClassifier().fit(X, y), X, y, disguise(X[order]), y[order])
    assert certificate.risk == 1
    assert "training rows" in certificate.warnings[0]


def test_copies_among_fresh_rows_are_set_aside(coins):
    (X, y), (X_new, y_new) = coins(200), coins(100, 1)
    model = memoriser().fit(X, y)
    mixed = bk.certify(model, X, y, np.vstack([X_new, X[:150]]), np.concatenate([y_new, y[:150]]))
    assert mixed.risk == bk.certify(model, X, y, X_new, y_new).risk > 0.5


def test_copies_in_a_frame_with_text():
    random = np.random.default_rng(0)
    frame, y = pd.DataFrame({"name": [f"n{i}" for i in range(100)], "x": random.normal(size=100)}), np.arange(100) % 2

    class Lookup:
        def predict(self, rows):
            return [int(name[1:]) % 2 for name in rows["name"]]

    rows = random.permutation(100)[:60]
    assert bk.certify(Lookup(), frame, y, frame.iloc[rows], y[rows]).risk == 1


def test_stored_rows_give_away_a_leak_when_x_does_not(coins):
    X, y = coins(200)
    for model in (make_pipeline(StandardScaler(with_mean=False), memoriser()), KNeighborsClassifier(1)):
        model.fit(X, y)
        assert bk.certify(model, X_test=X[:120], y_test=y[:120]).risk == 1
        assert bk.certify(model, X_test=X[:120].round(3), y_test=y[:120]).risk == 1
        assert bk.certify(model, X[120:], y[120:], X[:110], y[:110]).risk == 1
        assert 0.5 < bk.certify(model, None, None, *coins(120, 1)).risk < 0.7


def test_a_few_support_vectors_stand_for_the_copies_that_cannot_be_seen(clouds):
    X, y = clouds(400)
    assert not bk.certify(SVC().fit(X, y), X_test=X[:300], y_test=y[:300]).row("test_set").applies


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        LogisticRegression(),
        SGDClassifier(),
        AdaBoostClassifier(n_estimators=5),
        GradientBoostingClassifier(n_estimators=5),
        HistGradientBoostingClassifier(max_iter=5),
        MLPClassifier(5, learning_rate_init=0.1, tol=0.1),
    ],
    ids=repr,
)
def test_a_model_that_was_fitted_before_the_split(model, coins):
    X, y = coins(100, width=80)
    model = clone(model).fit(X, y)
    assert bk.certify(model, X[:60], y[:60], X[60:], y[60:]).risk == 1
    assert bk.certify(model, X_test=X[::-1], y_test=y[::-1]).risk == 1


def test_steps_that_were_fitted_before_the_split(coins):
    X, y = coins(200, width=2000)
    for step in (SelectKBest(k=50).fit(X, y), StandardScaler().fit(X, y)):
        model = make_pipeline(step, SVC().fit(step.transform(X[:100]), y[:100]))
        assert "evidently" in bk.certify(model, X[:100], y[:100], X[100:], y[100:]).row("test_set").reason


def test_unlabelled_rows_that_are_the_training_rows(clouds):
    X, y = clouds(200)
    assert not bk.certify(SVC().fit(X, y), X, y, X_unlabeled=X[::-1]).row("unlabeled_anchor").applies


def discrete(n, seed, levels=6):
    random = np.random.default_rng(seed)
    X = random.integers(levels, size=(n, 3)) * (random.random((n, 1)) < 0.7)
    return X, (X[:, 0] + random.normal(size=n) > 2).astype(int)


def test_genuine_repeats_keep_the_plain_bound():
    ratios = []
    for seed in range(20):
        (X, y), (X_test, y_test) = discrete(300, seed), discrete(200, 100 + seed)
        model = DecisionTreeClassifier(random_state=0).fit(X, y)
        errors = int((model.predict(X_test) != y_test).sum())
        ratios.append(bk.certify(model, X, y, X_test, y_test).risk / stats.beta.isf(0.0495, errors + 1, 200 - errors))
    assert min(ratios) > 1 - 1e-9
    assert np.isclose(ratios, 1).sum() >= 18


@pytest.mark.parametrize("levels", [2, 6])
def test_copies_are_caught_even_where_rows_repeat(levels):
    X, y = discrete(300, 0, levels)
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    for rows in (np.random.default_rng(0).permutation(300), np.arange(100)):
        assert bk.certify(model, X, y, X[rows], y[rows]).risk == 1


def test_oversampled_rows(coins):
    X, y = coins(60)
    drawn = np.random.default_rng(0).integers(60, size=900)
    for inputs, rows in ((X, drawn), (np.sign(X), np.tile(np.arange(60), 15))):
        model = SVC(C=10).fit(inputs[rows], y[rows])
        assert bk.certify(model, inputs[rows], y[rows]).risk == 1
        assert bk.certify(model, inputs[rows], y[rows], allow_repeats=True).risk < 0.5
    assert bk.CertifiedClassifier(memoriser()).fit(X[drawn], y[drawn]).certificate_.risk == 1
    model = DecisionTreeClassifier().fit(*coins(50, 1))
    assert bk.certify(model, X_test=X[drawn], y_test=y[drawn]).risk == 1


def test_few_distinct_rows_are_pointed_out(coins):
    X, y = coins(30)
    drawn = np.random.default_rng(0).integers(30, size=300)
    certificate = bk.CertifiedClassifier(SVC()).fit(np.sign(X)[drawn], y[drawn]).certificate_
    assert "oversampled" in certificate.warnings[0]


@pytest.mark.parametrize("width", [1, 2, 3, 4, 20])
def test_honest_rows_are_not_taken_for_near_copies(width, coins):
    for seed in range(40):
        assert with_near_copies(0, coins(300, seed, width)[0], coins(200, 50 + seed, width)[0]) == 0


def test_rows_sorted_by_label(clouds):
    X, y = clouds(400)
    X, y = X[np.argsort(y)], np.sort(y)
    certificate = bk.certify(SVC().fit(X, y), X, y, X_unlabeled=clouds(500, 1)[0])
    assert certificate.row("pac_bayes_anchored").value < 0.4
    assert certificate.row("unlabeled_anchor").value < 0.15


def test_a_scaler_gives_away_its_own_rows(coins):
    X, y = coins(100)
    model = make_pipeline(StandardScaler(), GaussianNB()).fit(X, y)
    assert bk.certify(model, X_test=X[::-1], y_test=y[::-1]).risk == 1
    assert bk.certify(model, None, None, *coins(100, 1)).risk < 0.7


def test_a_few_fresh_rows_many_times_over(clouds):
    (X, y), (X_new, y_new) = clouds(200), clouds(5, 1)
    certificate = bk.certify(SVC().fit(X, y), X, y, *(tiled := (np.tile(X_new, (50, 1)), np.tile(y_new, 50))), tiled[0])
    assert all("oversampling" in certificate.row(name).reason for name in ("test_set", "unlabeled_anchor"))


def test_copies_with_their_columns_reordered(coins):
    X, y = coins(200, width=3)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = make_pipeline(ColumnTransformer([("all", "passthrough", list("abc"))]), DecisionTreeClassifier())
    assert bk.certify(model.fit(frame, y), frame, y, frame[list("cba")][:90], y[:90]).risk == 1


def test_training_and_held_out_rows_swapped(coins):
    (X, y), (X_test, y_test) = coins(200), coins(200, 1)
    assert bk.certify(DecisionTreeClassifier().fit(X, y), X_test, y_test, X, y).risk == 1
    silent = FixedThresholdClassifier(DecisionTreeClassifier()).fit(X, y)  # it does not show its number of rows
    certificate = bk.certify(silent, X_test, y_test, X, y)
    assert (certificate.status, "swapped" in certificate.answer()) == ("conditional", True)


def test_natural_repeats_without_the_training_rows():
    (X, y), (X_test, y_test) = discrete(300, 0), discrete(200, 1)
    for model, status in ((SVC().fit(X, y), "conditional"), (KNeighborsClassifier().fit(X, y), "guarantee")):
        certificate = bk.certify(model, X_test=X_test, y_test=y_test)
        errors = (model.predict(X_test) != y_test).sum()
        assert certificate.risk == pytest.approx(stats.beta.isf(0.05, errors + 1, 200 - errors))
        assert certificate.status == status
        assert bk.certify(model, X_test=X, y_test=y).risk == 1
