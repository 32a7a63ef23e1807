"""Coverage of every row that `certify` calls a guarantee, and of the estimators that certify themselves."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR

import boundkit as bk
from boundkit.certificates.certificate import RISK, RISK_FROM_BELOW, Certificate
from boundkit.status import Status
from boundkit.verify.distributions import (
    CoinFlips,
    GaussianPair,
    HeavyTails,
    LabelNoise,
    NoisyLine,
    PolynomialBoundary,
    Stripes,
)
from boundkit.verify.learners import LeastSquares
from boundkit.verify.runs import Run, Scenario, new_seed
from boundkit.verify.theorems.check import Check, at_most, check, close
from boundkit.verify.theorems.draws import DELTA, random_size

Scenarios = Callable[[Generator], list[Scenario]]


def _linear(rng: Generator) -> list[Scenario]:
    d, n = int(rng.integers(1, 6)), random_size(rng, 80, 200)
    sources = GaussianPair(d, 1.5), LabelNoise(GaussianPair(d, 4.0), 0.05), HeavyTails(d, 3.0, tail_index=3.0)
    learners = (
        bk.HingeSVC(C=10.0, kernel="linear"),
        bk.BetaSVC(beta=0.6),
        SVC(kernel="linear", tol=0.1),
        NuSVC(nu=0.4, kernel="linear"),
        LinearSVC(),
    )
    return [Scenario(source, learner, n) for source in sources for learner in learners]


def _curved(rng: Generator) -> list[Scenario]:
    source = PolynomialBoundary(2, levels=48, degree=int(rng.integers(1, 3)), noise=float(rng.choice([0, 0.05])))
    learners = bk.HingeSVC(C=10.0, degree=2), SVC(C=10.0, gamma=1.0), make_pipeline(StandardScaler(), SVC())
    return [Scenario(source, learner, random_size(rng, 100, 200)) for learner in learners]


def _overfitted(rng: Generator) -> list[Scenario]:
    """Labels without signal, and learners that seem to find one. The first two fool a naive support count."""
    return [
        Scenario(CoinFlips(20), SVC(gamma=30.0, C=10.0), 100),
        Scenario(CoinFlips(20), SVC(gamma=30.0, C=10.0, tol=0.1), 100),
        Scenario(CoinFlips(500), make_pipeline(SelectKBest(k=10), SVC(kernel="linear")), 60),
        Scenario(CoinFlips(int(rng.integers(1, 40))), bk.HingeSVC(C=100.0, kernel="linear"), 60),
        Scenario(CoinFlips(2), NuSVC(nu=0.05, kernel="linear"), 100),
        Scenario(CoinFlips(2), bk.BetaSVC(beta=0.9), 100),
    ]


def _several_classes(rng: Generator) -> list[Scenario]:
    """One against one and one against the rest, and a narrow kernel that memorises labels without signal."""
    source = Stripes(2, levels=48, n_classes=int(rng.integers(3, 5)), noise=float(rng.choice([0, 0.05])))
    learners = bk.HingeSVC(C=100.0, kernel="linear"), SVC(kernel="linear", C=100.0), SVC(C=10.0), LinearSVC(C=10.0)
    memorised = Scenario(Stripes(3, levels=20, noise=1.0), SVC(gamma=300.0, C=10.0), 100)
    return [memorised, *(Scenario(source, learner, random_size(rng, 150, 250)) for learner in learners)]


def _wide_margin(rng: Generator) -> list[Scenario]:
    """Enough rows, and margin, for the papers' bounds to fall below 1."""
    return [Scenario(GaussianPair(1, 6.0), bk.BetaSVC(beta=0.9, kernel="rbf", gamma=0.02), 1500)]


def _tubes(rng: Generator) -> list[Scenario]:
    learners = SVR(epsilon=0.45), NuSVR(nu=0.2, kernel="linear"), bk.BetaSVR(beta=0.8, weight_norm=1.2)
    return [Scenario(NoisyLine(2, levels=48), learner, random_size(rng, 80, 200)) for learner in learners]


def _covers(row: str | None, scenarios: Scenarios, rng: Generator) -> Iterator[float]:
    """All of a certificate's guarantees hold together. The trial counts only if `row`, or else any, says something."""
    options = scenarios(rng)
    run = options[rng.integers(len(options))].run(new_seed(rng))
    if run is not None:
        unlabeled = run.fresh(500)[0] if row == "unlabeled_anchor" else None
        certificate = bk.certify(run.model, run.X, run.y, X_unlabeled=unlabeled, delta=DELTA)
        slacks = _slacks(certificate, run)
        if row is None:
            yield from slacks.values()
        elif row in slacks:
            yield slacks[row]
            yield from (slack for slack in slacks.values() if slack < 0)


def _slacks(certificate: Certificate, run: Run) -> dict[str, float]:
    risk, source = run.risk, run.scenario.distribution
    if isinstance(source, NoisyLine) and certificate.threshold is not None:
        risk = replace(source, threshold=certificate.threshold).risk(run.model)
    slacks = {"headline": certificate.risk - risk.low} if certificate.risk < 1 else {}
    for row in certificate.rows:
        if row.status is Status.GUARANTEE and row.value is not None and not row.vacuous:
            slacks[row.name] = {RISK: row.value - risk.low, RISK_FROM_BELOW: risk.high - row.value}[row.quantity]
    return slacks


def _check(name: str, statement: str, row: str | None, scenarios: Scenarios, trials: int) -> Check:
    return Check(f"certificate-{name}", statement, partial(_covers, row, scenarios), trials, DELTA)


from_training_rows = [
    _check("compression", "The compression bound covers five kinds of linear SVM.", "compression", _linear, 20),
    _check("pac-bayes", "The PAC-Bayes margin bound covers linear SVMs.", "pac_bayes", _linear, 10),
    _check("pac-bayes-cvar", "Its form with CVaR covers them.", "pac_bayes_cvar", _linear, 10),
    _check("pac-bayes-anchored", "The anchored PAC-Bayes bound covers them.", "pac_bayes_anchored", _linear, 10),
    _check("hypergeometric-vc", "The hypergeometric VC bound covers them.", "hypergeometric_vc", _linear, 10),
    _check("unlabeled-anchor", "The bound from unlabelled rows covers them.", "unlabeled_anchor", _linear, 10),
    _check("kernels", "Certificates cover polynomial and RBF SVMs, with a fitted scaler too.", None, _curved, 15),
    _check("overfitted", "No certificate finds a signal in coin flips.", None, _overfitted, 40),
    _check("multiclass", "Certificates cover SVMs of three and four classes.", None, _several_classes, 20),
    _check("margin", "Takeda's rows cover an RBF beta-SVC.", "var_margin_rademacher", _wide_margin, 4),
    _check("tube", "The compression bound covers the tubes of three regressors.", None, _tubes, 15),
]


@check("certificate-test-set", trials=300, delta=DELTA)
def held_out(rng: Generator) -> Iterator[float]:
    """The test-set bound, which is nearly tight, covers a model that overfits."""
    run = Scenario(GaussianPair(10), LeastSquares(), 20).run(new_seed(rng))
    if run is not None:
        X, y = run.fresh(random_size(rng, 10, 1000))
        yield from _slacks(bk.certify(run.model, X_test=X, y_test=y, delta=DELTA), run).values()


@check("certificate-own-holdout", trials=150, delta=DELTA)
def own_holdout(rng: Generator) -> Iterator[float]:
    """CertifiedClassifier and CertifiedRegressor cover the models that they keep."""
    scenario = Scenario(CoinFlips(30), bk.CertifiedClassifier(LeastSquares(), delta=DELTA), 60)
    if rng.random() < 0.3:
        scenario = Scenario(NoisyLine(2, levels=48), bk.CertifiedRegressor(SVR(), threshold=0.4, delta=DELTA), 60)
    if (run := scenario.run(new_seed(rng))) is not None:
        yield from _slacks(run.model.certificate_, run).values()


@check("certificate-delta-budget", trials=8)
def budget(rng: Generator) -> Iterator[float]:
    """The rows that compete for the headline share one delta, whichever rows are given, and the least of them wins."""
    options = _linear(rng)
    if (run := options[rng.integers(len(options))].run(new_seed(rng))) is not None:
        given: dict[str, Any] = (
            dict(zip(("X_test", "y_test"), run.fresh(50), strict=True)) if rng.random() < 0.5 else {}
        )
        given |= {"X_unlabeled": run.fresh(100)[0]} if rng.random() < 0.5 else {}
        certificate = bk.certify(run.model, run.X, run.y, delta=DELTA, **given)
        rows = [row for row in certificate.rows if row.headline]
        # The form with CVaR follows from the same event as the margin bound, and spends nothing.
        yield at_most(sum(row.delta or 0 for row in rows if row.name != "pac_bayes_cvar"), DELTA, 1e-12)
        yield close(certificate.risk, np.min([1, *(row.value for row in rows)]), 0)
