import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel, pairwise_kernels, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import boundkit as bk

pytestmark = pytest.mark.filterwarnings("error")


def libsvm_bounds(X, y, C, sample_weight=None, **kernel):
    """libsvm's model, and its dual and primal objectives, which enclose the optimum."""
    model = SVC(C=C, tol=1e-8, **kernel).fit(X, y, sample_weight)
    dual, scores = model.dual_coef_[0], model.decision_function(X)
    half_norm = dual @ (scores[model.support_] - model.intercept_[0]) / 2
    hinge = np.maximum(1 - (2 * y - 1) * scores, 0) * (1 if sample_weight is None else sample_weight)
    return model, np.abs(dual).sum() - half_norm, half_norm + C * hinge.sum()


@pytest.mark.parametrize("C", [0.01, 1, 30])
@pytest.mark.parametrize(
    ("n", "d", "kernel"),
    [
        (150, 3, {"kernel": "linear"}),
        (3000, 4, {"kernel": "poly", "degree": 2, "coef0": 1}),
        (400, 3, {"kernel": "poly", "degree": 3, "coef0": 0, "gamma": "auto"}),
        (400, 2, {"kernel": "poly", "degree": 5, "coef0": 0.5, "gamma": 0.2}),
        (300, 20, {"kernel": "poly", "degree": 3, "coef0": 1}),
        (1500, 5, {"kernel": "rbf"}),
        (60, 300, {"kernel": "linear"}),
    ],
)
def test_same_optimum_as_libsvm(curved, n, d, kernel, C):
    X, y, _ = curved(n, d)
    ours = bk.HingeSVC(C, **kernel).fit(X, y)
    theirs, dual, primal = libsvm_bounds(X, y, C, **kernel)
    objective = ours.weight_norm_**2 / 2 + C * np.maximum(1 - (2 * y - 1) * ours.decision_function(X), 0).sum()
    assert ours.status_ == "converged" and ours.duality_gap_ <= 1e-6
    assert objective == pytest.approx(ours.objective_, rel=1e-9)
    assert dual * (1 - 1e-9) <= objective <= primal * (1 + 1e-6)
    assert len(np.setxor1d(ours.support_, theirs.support_)) <= 2
    assert ours.decision_function(X + 0.1) == pytest.approx(theirs.decision_function(X + 0.1), abs=0.02)


def test_weights_agree_with_libsvm(curved):
    X, y, _ = curved(300, 3)
    weight = np.random.default_rng(1).uniform(0.1, 5, len(y))
    ours = bk.HingeSVC(gamma=0.3).fit(X, y, weight)
    _, dual, primal = libsvm_bounds(X, y, 1, weight, kernel="poly", gamma=0.3, coef0=1)
    assert dual * (1 - 1e-9) <= ours.objective_ <= primal * (1 + 1e-6)
    balanced = bk.HingeSVC(kernel="linear", class_weight="balanced").fit(X, y)
    assert balanced.coef_ == pytest.approx(
        SVC(kernel="linear", class_weight="balanced", tol=1e-8).fit(X, y).coef_, abs=1e-4
    )


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_several_classes_vote_like_libsvm(kernel):
    X, y = load_iris(return_X_y=True)
    X, names = StandardScaler().fit_transform(X), np.array(["c", "a", "b"])[y]
    ours, theirs = bk.HingeSVC(kernel=kernel).fit(X, names), SVC(kernel=kernel, coef0=1, tol=1e-8).fit(X, names)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-3)
    theirs.decision_function_shape = "ovo"
    pairwise = np.column_stack([machine.decision(X) for machine in ours.machines_])
    assert pairwise == pytest.approx(-theirs.decision_function(X), abs=5e-3)


def test_many_classes_share_their_support_vectors():
    X, y = load_digits(return_X_y=True)
    X, y = X[:500], y[:500] + 10 * (np.arange(500) % 2) * (y[:500] < 3)
    assert (bk.HingeSVC(kernel="rbf").fit(X, y).predict(X) == SVC(break_ties=True).fit(X, y).predict(X)).mean() > 0.995


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_wide_sparse_input_gives_the_dense_answer(kernel):
    X = sparse.random(300, 8000, density=0.004, format="csr", random_state=0)
    y = (X @ np.random.default_rng(0).normal(size=8000) > 0).astype(int)
    from_sparse, from_dense = (bk.HingeSVC(kernel=kernel).fit(data, y) for data in (X, X.toarray()))
    assert from_sparse.decision_function(X) == pytest.approx(from_dense.decision_function(X.toarray()), abs=1e-4)
    assert from_sparse.decision_function(X.toarray()) == pytest.approx(from_dense.decision_function(X), abs=1e-4)
    assert isinstance(from_sparse.dual_coef_, np.ndarray)


def test_precomputed_and_callable_kernels():
    X, y = load_iris(return_X_y=True)
    expected = SVC(kernel=laplacian_kernel, tol=1e-8).fit(X, y).decision_function(X)
    assert bk.HingeSVC(kernel=laplacian_kernel).fit(X, y).decision_function(X) == pytest.approx(expected, abs=1e-4)
    gram = laplacian_kernel(X)
    assert bk.HingeSVC(kernel="precomputed").fit(gram, y).decision_function(gram) == pytest.approx(expected, abs=1e-4)
    assert cross_val_score(bk.HingeSVC(kernel="precomputed"), rbf_kernel(X), y).mean() > 0.9


@pytest.mark.parametrize(
    "estimator", [bk.HingeSVC(), bk.HingeSVC(np.inf), bk.BetaSVC(0.2), bk.BetaSVC(0.95, n_starts=0), bk.BetaSVR()]
)
def test_indefinite_kernels_are_never_called_solved(overlapping, estimator):
    X, y = overlapping
    with pytest.warns(ConvergenceWarning, match="positive semidefinite"):
        estimator.set_params(kernel="precomputed").fit(pairwise_kernels(X, metric="sigmoid"), y)
    assert estimator.status_ == "indefinite" and getattr(estimator, "optimality_", "local") == "local"


@pytest.mark.parametrize("transform", [lambda X: 100 * X, lambda X: X + 1000, lambda X: X * [1e-3, 1e3]])
def test_unscaled_features_are_solved(overlapping, transform):
    X, y = overlapping
    model = bk.HingeSVC(gamma=1).fit(transform(X), y)
    assert model.duality_gap_ <= 1e-6 and model.score(transform(X), y) > 0.75


def test_unscaled_high_dimensional_expansion_is_solved():
    X, y = load_breast_cancer(return_X_y=True)
    model = bk.HingeSVC(degree=2, gamma=1).fit(X[:300], y[:300])
    assert model.duality_gap_ <= 1e-6 and model.score(X[:300], y[:300]) == 1 and len(model.support_) < 150


def test_the_default_keeps_lower_degree_terms(overlapping):
    X, y = overlapping
    assert (
        bk.HingeSVC(degree=2).fit(X, y).score(X, y) > 0.8 > 0.65 > bk.HingeSVC(degree=2, coef0=0).fit(X, y).score(X, y)
    )


def test_infinite_c_minimises_the_hinge_loss(overlapping):
    X, y = overlapping
    signed = (2 * y - 1)[:, None] * np.c_[X, np.ones(len(y))]
    costs, limits = np.r_[0, 0, 0, np.ones(len(y))], [(None, None)] * 3 + [(0, None)] * len(y)
    least = linprog(costs, np.c_[-signed, -np.eye(len(y))], -np.ones(len(y)), bounds=limits).fun
    model = bk.HingeSVC(np.inf, kernel="linear").fit(np.c_[X, X[:, 0]], y)
    assert np.maximum(1 - (2 * y - 1) * model.decision_function(np.c_[X, X[:, 0]]), 0).sum() == pytest.approx(
        least, rel=1e-8
    )
    assert model.coef_[0, 0] == pytest.approx(model.coef_[0, 2])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_infinite_c_on_separable_data_is_the_hard_margin(kernel):
    X, y = load_iris(return_X_y=True)
    ours, theirs = bk.HingeSVC(np.inf, kernel=kernel).fit(X, y == 0), SVC(C=1e6, kernel=kernel, tol=1e-9).fit(X, y == 0)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-3)
    assert set(ours.support_) == set(theirs.support_)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_at_huge_c_only_rows_on_the_margin_are_support_vectors(kernel):
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(150, 3))
        y = np.sign(X[:, 0])
        X[:, 0] += 2 * y
        X *= 10
        model = bk.HingeSVC(1e9, kernel=kernel).fit(X, y)
        assert (y * model.decision_function(X))[model.support_] == pytest.approx(1, abs=1e-6)


def test_works_in_a_search_with_frames_and_pickles(overlapping):
    X, y = overlapping
    frame, labels = pd.DataFrame(X, columns=["a", "b"]), pd.Series(np.where(y, "yes", "no"), dtype="category")
    search = GridSearchCV(make_pipeline(StandardScaler(), bk.HingeSVC()), {"hingesvc__degree": [1, 2]}).fit(
        frame, labels
    )
    assert (pickle.loads(pickle.dumps(search)).predict(frame) == labels).mean() > 0.8


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"C": 0}, "C=0"),
        ({"C": np.nan}, "C=nan"),
        ({"degree": 2.5}, "degree=2.5"),
        ({"gamma": "large"}, "gamma='large'"),
        ({"coef0": -1}, "coef0=-1.*indefinite"),
        ({"kernel": "sigmoid"}, "not positive semidefinite"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, "finite matrix"),
        ({"tol": 0}, "tol=0"),
        ({"gamma": 1e60}, "too large"),
    ],
)
def test_bad_parameters_are_named(overlapping, parameters, message):
    with pytest.raises(ValueError, match=message):
        bk.HingeSVC(**parameters).fit(*overlapping)


@pytest.mark.parametrize("estimator", [bk.HingeSVC(), bk.BetaSVC(), bk.BetaSVR(), bk.PolynomialLossSVC()])
def test_bad_data_is_located(overlapping, estimator):
    X, y = overlapping
    X[7, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 7, column 1"):
        estimator.fit(sparse.csr_matrix(X), y)
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 'b'"):
        estimator.fit(pd.DataFrame(X, columns=["a", "b"]), y)
    with pytest.raises(ValueError, match="y contains NaN at row 2"):
        estimator.fit(X[:3], [0, 1, np.nan])
    with pytest.raises(ValueError, match=r"sample_weight\[1\]=-1"):
        estimator.fit(X[:3], y[:3], [1, -1, 1])


def test_one_class_is_named(overlapping):
    X, y = overlapping
    with pytest.raises(ValueError, match="only one class, 1"):
        bk.HingeSVC().fit(X, y, sample_weight=y)
