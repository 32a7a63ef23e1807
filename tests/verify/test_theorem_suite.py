import json
import re
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest

import boundkit as bk
from benchmarks import planted_bounds, planted_solvers
from boundkit.certificates import catalogue
from boundkit.verify import falsify, run_suite
from boundkit.verify.theorems import monotonicity
from boundkit.verify.theorems.check import all_checks

CHECKS = {check.name: check for check in all_checks()}


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_reaches_its_verdict(name):
    """The whole check where it must refute; a fifth of it, for speed, where it must not."""
    check = CHECKS[name]
    tally, error = check.run(max(2, check.trials // 5) if check.holds else check.trials, random_state=0)
    assert error is None
    assert tally.verdict(1e-5) == ("not refuted" if check.holds else "refuted")


def test_every_check_has_enough_trials_to_be_refuted():
    assert [name for name, check in CHECKS.items() if check.delta**check.trials >= 1e-3 / len(CHECKS)] == []


def test_names_are_unique():
    assert len(CHECKS) == len(all_checks())


def test_report():
    report = run_suite(only=["prop-3.1", "kon-thm-5.7"])
    assert report.passed
    assert report.answer() == "2 claims were not refuted. 1 error of the papers was refuted, as expected."
    assert report["kon-thm-5.7-as-printed"].slack < 0 < report["kon-thm-5.7-repaired"].slack
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["passed"] is True
    assert not re.search(r"\bproved\b", str(report))


def test_an_error_in_the_code_under_test_fails_its_check_only(monkeypatch):
    monkeypatch.setattr(bk, "tail_sets", lambda *_: 1 / 0)
    report = run_suite(only=["prop-3.1", "sandwich"])
    assert [finding.passed for finding in report.findings] == [True, False]
    assert "Trial 0 raised ZeroDivisionError" in report.notes()[0]


def test_parallel_and_thorough_runs_agree_with_serial_ones():
    serial, parallel = (run_suite(thorough=True, only=["lemma-5.1", "sandwich"], n_jobs=jobs) for jobs in (1, 2))
    assert serial == parallel
    assert serial["kon-lemma-5.1"].trials == 20 * CHECKS["kon-lemma-5.1"].trials


def test_every_formula_is_checked_for_monotonicity():
    assert [name for name in bk.list_formulas() if not monotonicity.can_draw(bk.formula(name))] == []


def test_a_formula_that_moves_the_wrong_way_is_found(monkeypatch):
    monkeypatch.setitem(monotonicity.INPUTS, "delta", (1e-9, 0.2, 1))
    assert min(monotonicity.monotone(bk.formula("vc_capacity"), np.random.default_rng(0))) < 0


@pytest.mark.parametrize(
    "name",
    [
        "logarithm of the dimension",
        "1/n for 1/sqrt(n)",
        "Sauer's bound below n = dim",
        "constant too small",
        "rounded to the nearest percent",
        "best of ten splits",
        "leaked feature selection",
    ],
)
def test_planted_bounds_are_refuted(name):
    claim, learners = planted_bounds.FAULTS[name]
    example = falsify(claim, learners=learners)
    run = example.replay()
    assert claim(run) < run.risk.low


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("solver stops early and reports no gap", "hinge-svc"),
        ("convex solution returned past beta_bar", "takeda-8-kkt"),
        ("rank of VaR formed in floats", "rockafellar"),
    ],
)
def test_planted_solver_faults_are_refuted(fault, check):
    with planted_solvers.FAULTS[fault].applied():
        report = run_suite(only=check)
    assert not report.passed and report.answer().startswith("Refuted")


def test_a_certificate_with_too_much_delta_is_refuted(monkeypatch):
    shares = catalogue.shares
    monkeypatch.setattr(catalogue, "shares", lambda summary: {k: 10 * v for k, v in shares(summary).items()})
    assert not run_suite(only="certificate-test-set").passed


def test_the_results_index_names_what_exists():
    text = (Path(__file__).parents[2] / "docs" / "results-index.md").read_text()
    rows = [line.strip("|").split("|") for line in text.splitlines() if line.startswith("|") and "`" in line]
    code, checks = ({name for row in rows for name in re.findall(r"`([^`]+)`", row[column])} for column in (-2, -1))
    assert checks <= set(CHECKS)
    assert {name for name in CHECKS if name.startswith(("takeda", "kon"))} <= checks
    for name in code - set(bk.list_formulas()):
        assert resolve_name(f"boundkit.{name}") is not None
