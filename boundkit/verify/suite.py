"""Run the theorem suite, or the claims in a user's file, and tabulate the verdicts."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from boundkit.result import Result, Table
from boundkit.theory.checks import suggestion, whole_number
from boundkit.verify.claim_files import claims_in, describe
from boundkit.verify.counterexample import Counterexample
from boundkit.verify.coverage import NOT_A_PROOF
from boundkit.verify.runs import Claim
from boundkit.verify.search import check_claim
from boundkit.verify.theorems.check import all_checks
from boundkit.verify.verdicts import FALSE_ALARM, Verdict

THOROUGH = 20
Progress = Callable[[int, int, str], object]


@dataclass(frozen=True)
class Finding:
    """One claim's verdict. `passed` says whether that is as it should be."""

    claim: str
    verdict: Verdict
    trials: int
    slack: float | None
    should_hold: bool
    passed: bool
    statement: str
    failures: int | None = None
    error: str | None = None
    counterexample: Counterexample | None = None


@dataclass(frozen=True, repr=False)
class SuiteReport(Result):
    """`passed` is False if a claim that should hold was refuted, or a built-in check failed to do its job."""

    findings: tuple[Finding, ...]
    passed: bool

    def __getitem__(self, claim: str) -> Finding:
        return {finding.claim: finding for finding in self.findings}[claim]

    def answer(self) -> str:
        sound = [finding for finding in self.findings if finding.should_hold]
        known = [finding for finding in self.findings if not finding.should_hold]
        parts = [
            _sentence("Refuted", _with(sound, Verdict.REFUTED)),
            _sentence("Vacuous in every trial, so not tested", _with(sound, Verdict.VACUOUS)),
            _sentence("Known to be false, but not refuted", [f for f in known if f.verdict is not Verdict.REFUTED]),
            _sentence("Raised an error", [finding for finding in self.findings if finding.error]),
            _count(_with(sound, Verdict.NOT_REFUTED), "{} claim was not refuted.", "{} claims were not refuted."),
            _count(
                _with(known, Verdict.REFUTED),
                "{} error of the papers was refuted, as expected.",
                "{} errors of the papers were refuted, as expected.",
            ),
        ]
        return " ".join(filter(None, parts))

    def tables(self) -> Sequence[Table]:
        rows = [
            {"claim": f.claim, "verdict": f.verdict, "trials": f.trials, "slack": f.slack, "passed": f.passed}
            for f in self.findings
        ]
        details = [{"claim": f.claim, "statement": f.statement, "failures": f.failures} for f in self.findings]
        return [
            Table("Claims", rows, {"trials": "count"}),
            Table("Statements", details, {"failures": "count"}, detail=True),
        ]

    def notes(self) -> Sequence[str]:
        examples = [
            f"{finding.claim}: {example.answer()} The run was {example.code}"
            for finding in self.findings
            if (example := finding.counterexample) is not None
        ]
        slack = "Slack is bound minus truth, or the unused tolerance: in the median trial, or the worst if refuted."
        errors = [f"{finding.claim}: {finding.error}" for finding in self.findings if finding.error]
        return [*examples, *errors, slack, NOT_A_PROOF]


def run_suite(
    thorough: bool = False,
    path: str | os.PathLike[str] | None = None,
    only: str | Iterable[str] | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> SuiteReport:
    """Check the built-in theorems, or with `path` try to falsify each claim in that Python file.

    `only` keeps the claims whose names contain it, or any of several texts. `thorough` does 20 times the work, on all
    cores unless `n_jobs` says otherwise. `progress(done, total, label)` is called at the start and after each claim.
    """
    effort, seed = THOROUGH if thorough else 1, whole_number("random_state", random_state)
    n_jobs = (-1 if thorough else 1) if n_jobs is None else n_jobs
    if path is None:
        tasks = {check.name: partial(_check_theorem, check.name, effort, seed) for check in all_checks()}
        return _run(_selected(tasks, only), n_jobs, progress)
    file = Path(path)
    with claims_in(file) as claims:
        tasks = {name: partial(_check_user_claim, name, claim, file, effort, seed) for name, claim in claims.items()}
        return _run(_selected(tasks, only), n_jobs, progress)


def _selected(tasks: Mapping[str, Callable], only: str | Iterable[str] | None) -> Mapping[str, Callable]:
    wanted = [only] if isinstance(only, str) else list(only or ())
    for text in wanted:
        if not any(text.lower() in name.lower() for name in tasks):
            hint = suggestion(text, tasks) or f" The claims are {', '.join(tasks)}."
            raise ValueError(f"only={text!r} is not part of any claim's name.{hint}")
    return {name: task for name, task in tasks.items() if any(text.lower() in name.lower() for text in wanted or [""])}


def _run(tasks: Mapping[str, Callable], n_jobs: int, progress: Progress | None) -> SuiteReport:
    report = progress or (lambda *_: None)
    report(0, len(tasks), next(iter(tasks)))
    findings = []
    with threadpool_limits(1):
        for finding in Parallel(n_jobs, return_as="generator", batch_size=1)(delayed(t)() for t in tasks.values()):
            findings.append(finding)
            report(len(findings), len(tasks), finding.claim)
    return SuiteReport(tuple(findings), all(finding.passed for finding in findings))


def _check_theorem(name: str, effort: int, random_state: int) -> Finding:
    checks = {check.name: check for check in all_checks()}
    check = checks[name]
    tally, error = check.run(effort * check.trials, random_state)
    verdict = tally.verdict(FALSE_ALARM / len(checks))
    passed = error is None and verdict is (Verdict.NOT_REFUTED if check.holds else Verdict.REFUTED)
    slack = min(tally.slacks) if verdict is Verdict.REFUTED else tally.slack
    return Finding(name, verdict, tally.trials, slack, check.holds, passed, check.statement, tally.failures, error)


def _check_user_claim(name: str, claim: Claim, path: Path, effort: int, random_state: int) -> Finding:
    try:
        report = check_claim(claim, random_state=random_state, budget=effort)
    except Exception as error:
        raise ValueError(f"claim={name!r} in {path} cannot be checked. {describe(error, path)}") from error
    example, statement = report.counterexample, (claim.__doc__ or "").strip().partition("\n")[0]
    return Finding(
        name, report.verdict, report.trials, report.slack, True, example is None, statement, counterexample=example
    )


def _with(findings: Sequence[Finding], verdict: Verdict) -> list[Finding]:
    return [finding for finding in findings if finding.verdict is verdict]


def _sentence(lead: str, findings: Sequence[Finding]) -> str:
    return f"{lead}: {', '.join(finding.claim for finding in findings)}." if findings else ""


def _count(findings: Sequence[Finding], one: str, several: str) -> str:
    return (one if len(findings) == 1 else several).format(len(findings)) if findings else ""
