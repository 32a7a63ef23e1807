"""The problems on which the solvers are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import datasets, svm

import boundkit as bk
from benchmarks import peers
from benchmarks.data import Array, keel, keel_classes, standardised
from benchmarks.timing import Contender
from boundkit_solvers import Kernel, classification, nu_classification, nu_regression
from boundkit_solvers.arrays import fits

Data = tuple[Any, Array]
Race = tuple[Callable[[], Any], list[Contender]]


@dataclass(frozen=True)
class Case:
    regime: str
    target: float
    name: str
    build: Callable[[], Race]


def real(name: str, n: int | None = None, scale: bool = True) -> Data:
    X, y = keel(name)
    rows = np.random.default_rng(0).permutation(len(y))[:n]
    return standardised(X[rows]) if scale else X[rows], y[rows]


def gaussian(n: int, d: int, noise: float = 0.5) -> Data:
    """Normal inputs, with a noisy cubic boundary."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n, d))
    return X, np.sign(X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * X[:, -1] ** 3 + noise * random.normal(size=n))


def friedman(n: int) -> Data:
    X, y = datasets.make_friedman1(n, noise=1, random_state=0)
    return standardised(X), standardised(y)


def documents(n: int, d: int) -> Data:
    """Unit rows of about 60 words, drawn by Zipf's law."""
    random = np.random.default_rng(0)
    words = (d ** random.random(60 * n)).astype(np.int32)
    X = sparse.csr_matrix((np.log1p(words), (np.arange(60 * n, dtype=np.int32) // 60, words)), shape=(n, d))
    X = sparse.diags(1 / sparse.linalg.norm(X, axis=1)) @ X
    scores = X @ random.normal(size=d)
    return X, np.sign(scores - np.median(scores) + 0.3 * random.normal(size=n))


def repeated(data: Data, n: int) -> Data:
    rows = np.random.default_rng(0).integers(len(data[1]), size=n)
    return data[0][rows], data[1][rows]


def settings(X: Any, degree: int | str, gamma: float | None = None) -> tuple[dict[str, Any], Kernel]:
    """The kernel (1 + gamma x.z)^degree, or the named one. Unless it is given, gamma is 1 / d."""
    kind, power = ("poly", degree) if isinstance(degree, int) else (degree, 3)
    kernel = Kernel(kind, power, gamma or 1 / X.shape[1], 1.0)
    return {"kernel": kind, "degree": power, "gamma": kernel.gamma, "coef0": 1.0}, kernel


def hinge(data: Data, degree: int | str, C: float, gamma: float | None = None) -> Race:
    X, y = data
    parameters, kernel = settings(X, degree, gamma)
    judge = peers.Judge(classification(y, C), X, kernel)
    rivals = peers.kernel_peers("SVC", X, y, judge, C=C, **parameters)
    dimension = kernel.dimension(X.shape[1])
    if kernel.kind == "linear" or fits(3 * len(y), dimension):
        explicit = peers.feature_peers(X, y, kernel, C) + (
            [peers.clarabel_peer(judge)] if len(y) * dimension < 2e6 else []
        )
        rivals = explicit + rivals if C <= 1 and len(y) > 5000 else rivals + explicit
    return lambda: bk.HingeSVC(C, **parameters).fit(X, y), rivals


def beta_svc(data: Data, degree: int | str, nu: float) -> Race:
    X, y = data
    parameters, kernel = settings(X, degree)
    judge = peers.Judge(nu_classification(y, 1.0, nu), X, kernel)
    rivals = peers.kernel_peers("NuSVC", X, y, judge, nu=nu, **parameters)
    return lambda: bk.BetaSVC(1 - nu, **parameters).fit(X, y), rivals + (
        [] if degree == "rbf" else [peers.clarabel_peer(judge)]
    )


def beta_svr(data: Data, degree: int | str, given_norm: bool = False) -> Race:
    """NuSVR(nu=0.5, C=1). Given only its norm, we have to search for C while the peers are handed it."""
    X, y = data
    parameters, kernel = settings(X, degree)
    judge = peers.Judge(nu_regression(y, 1.0, 0.5), X, kernel)
    norm = bk.BetaSVR(0.5, **parameters).fit(X, y).weight_norm_ if given_norm else "auto"
    rivals = peers.kernel_peers("NuSVR", X, y, judge, nu=0.5, C=1.0, **parameters)
    return lambda: bk.BetaSVR(0.5, norm, **parameters).fit(X, y), rivals + (
        [] if degree == "rbf" else [peers.clarabel_peer(judge)]
    )


def nonconvex(data: Data, beta: float, name: str, peer: Callable[[Array, Array, float], float], **options: Any) -> Race:
    X, y = data

    def ours() -> Any:
        return bk.BetaSVC(beta, **options).fit(X, y)

    def gap(cvar: float) -> float:
        if ours().cvar_ > cvar * (1 + 1e-4):
            raise AssertionError(f"{name} found a lower CVaR, {cvar}")
        return 0.0

    return ours, [Contender(name, lambda _: peer(X, y, beta), gap)]


def several_classes(data: Data, degree: int | str) -> Race:
    X, y = standardised(data[0]), data[1]
    parameters, _ = settings(X, degree)
    return lambda: bk.HingeSVC(**parameters).fit(X, y), peers.kernel_peers("SVC", X, y, None, **parameters)


def prediction(data: Data, degree: int | str) -> Race:
    X, y = data
    parameters, _ = settings(X, degree)
    ours, fitted = bk.HingeSVC(**parameters).fit(X[:5000], y[:5000]), {}

    def rival(peer: Contender) -> Contender:
        def prepare(threads: int) -> None:
            peer.prepare(threads)
            fitted[peer.name] = peer.run(1e-3)

        return Contender(peer.name, lambda _: fitted[peer.name].predict(X), threaded=peer.threaded, prepare=prepare)

    return lambda: ours.predict(X), [
        rival(peer) for peer in peers.kernel_peers("SVC", X[:5000], y[:5000], None, **parameters)[-2:]
    ]


def path(data: Data, degree: int | str, betas: Array) -> Race:
    X, y = data
    parameters, _ = settings(X, degree)
    separate = Contender(
        "libsvm", lambda _: [svm.NuSVC(nu=1 - beta, cache_size=2000, **parameters).fit(X, y) for beta in betas]
    )
    return lambda: bk.beta_path(X, y, betas, **parameters), [separate]


def regime(name: str, target: float, races: dict[str, Callable[[], Race]]) -> list[Case]:
    return [Case(name, target, label, build) for label, build in races.items()]


HIGHS = "HiGHS", peers.highs_local_search

# fmt: off
CASES = [
    *regime("Large C", 50, {
        "magic 19,020, degree 3, C=100": lambda: hinge(real("magic"), 3, 100),
        "Gaussian 200,000 x 5, degree 3, C=100": lambda: hinge(gaussian(200_000, 5), 3, 100),
    }),
    *regime("Polynomial, n=2,000", 3, {
        "banana, degree 4, C=100": lambda: hinge(real("banana", 2000), 4, 100),
        "magic, degree 3, C=1": lambda: hinge(real("magic", 2000), 3, 1),
        "spambase, degree 2, C=1": lambda: hinge(real("spambase", 2000), 2, 1),
        "magic, degree 2, C=1": lambda: hinge(real("magic", 2000), 2, 1),
        "phoneme, degree 3, C=1": lambda: hinge(real("phoneme", 2000), 3, 1),
    }),
    *regime("Small C", 2, {
        "ring 7,400, degree 2, C=0.01": lambda: hinge(real("ring"), 2, 0.01),
        "twonorm 7,400, degree 2, C=1": lambda: hinge(real("twonorm"), 2, 1),
        "twonorm 7,400, degree 1, C=0.1": lambda: hinge(real("twonorm"), 1, 0.1),
        "magic 19,020, degree 2, C=1": lambda: hinge(real("magic"), 2, 1),
    }),
    *regime("Small C, large", 5, {
        "Gaussian 200,000 x 5, degree 3, C=0.01": lambda: hinge(gaussian(200_000, 5), 3, 0.01),
        "Gaussian 200,000 x 10, degree 3, C=1": lambda: hinge(gaussian(200_000, 10), 3, 1),
        "Gaussian 20,000 x 10, degree 4, C=1": lambda: hinge(gaussian(20_000, 10), 4, 1),
        "Gaussian 20,000 x 10, degree 5, C=1": lambda: hinge(gaussian(20_000, 10), 5, 1),
    }),
    *regime("Polynomial beta forms", 150, {
        "magic 19,020, degree 2, nu=0.4": lambda: beta_svc(real("magic"), 2, 0.4),
        "Friedman 20,000, degree 2, nu-SVR": lambda: beta_svr(friedman(20_000), 2),
    }),
    *regime("RBF", 4, {
        "phoneme 5,404, C=1": lambda: hinge(real("phoneme"), "rbf", 1),
        "phoneme 5,404, C=100": lambda: hinge(real("phoneme"), "rbf", 100),
        "spambase 4,597, C=10": lambda: hinge(real("spambase"), "rbf", 10),
        "optdigits 5,620, C=1": lambda: hinge(real("optdigits"), "rbf", 1),
        "magic 19,020, C=1": lambda: hinge(real("magic"), "rbf", 1),
        "magic 19,020, C=100": lambda: hinge(real("magic"), "rbf", 100),
        "magic 19,020, nu=0.35": lambda: beta_svc(real("magic"), "rbf", 0.35),
        "Friedman 20,000, nu-SVR": lambda: beta_svr(friedman(20_000), "rbf"),
    }),
    *regime("Nonconvex, local", 7, {
        "magic 19,020, beta=0.7, one start each": lambda: nonconvex(real("magic"), 0.7, *HIGHS, n_starts=0),
        "the same, with our default starts": lambda: nonconvex(real("magic"), 0.7, *HIGHS),
    }),
    *regime("Nonconvex, global", 5, {
        "bupa 345 x 6, beta=0.7": lambda: nonconvex(real("bupa"), 0.7, "SCIP", peers.scip_global),
        "Gaussian 345 x 6, beta=0.8": lambda: nonconvex(gaussian(345, 6, noise=2), 0.8, "SCIP", peers.scip_global),
    }),
    *regime("Other", 2, {
        "pima 50, degree 3": lambda: hinge(real("pima", 50), 3, 1),
        "pima 200, RBF": lambda: hinge(real("pima", 200), "rbf", 1),
        "pima 500, linear": lambda: hinge(real("pima", 500), "linear", 1),
        "pima 500, RBF": lambda: hinge(real("pima", 500), "rbf", 1),
        "Gaussian 5,000 x 100, RBF": lambda: hinge(gaussian(5000, 100), "rbf", 1),
        "Gaussian 5,000 x 1,000, RBF": lambda: hinge(gaussian(5000, 1000), "rbf", 1),
        "phoneme 5,404, RBF, gamma=100": lambda: hinge(real("phoneme"), "rbf", 1, gamma=100),
        "magic 5,000 unscaled, RBF": lambda: hinge(real("magic", 5000, scale=False), "rbf", 1),
        "sparse 10,000 x 50,000, linear": lambda: hinge(documents(10_000, 50_000), "linear", 1),
        "digits 1,797, 10 classes, RBF": lambda: several_classes(datasets.load_digits(return_X_y=True), "rbf"),
        "optdigits 5,620, 10 classes, degree 3": lambda: several_classes(keel_classes("optdigits"), 3),
        "letter 20,000, 26 classes, RBF": lambda: several_classes(keel_classes("letter"), "rbf"),
        "wisconsin drawn 20,000 times, RBF": lambda: hinge(repeated(real("wisconsin"), 20_000), "rbf", 1),
        "separable 20,000 x 5, degree 3, C=1,000": lambda: hinge(gaussian(20_000, 5, noise=0), 3, 1000),
        "pima 768 unscaled, linear": lambda: hinge(real("pima", scale=False), "linear", 1),
        "Friedman 20,000, degree 2, given norm": lambda: beta_svr(friedman(20_000), 2, given_norm=True),
        "Friedman 5,000, RBF, given norm": lambda: beta_svr(friedman(5000), "rbf", given_norm=True),
        "predict magic 19,020, degree 3": lambda: prediction(real("magic"), 3),
        "predict magic 19,020, RBF": lambda: prediction(real("magic"), "rbf"),
        "path of 10 betas, phoneme 5,404, RBF": lambda: path(real("phoneme"), "rbf", np.linspace(0.43, 0.65, 10)),
    }),
]
# fmt: on
