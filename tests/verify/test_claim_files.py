import json

import pytest

from boundkit.verify import run_suite, search
from boundkit.verify.claim_files import claims_in

FILE = """
import math
from functools import partial
from math import sqrt

def log2(x):
    return math.log(x, 2)

def _rate(run):
    return run.train_errors / run.n

def scaled(run, c):
    return _rate(run) + c * sqrt(log2(1 / run.delta) / run.n)

def no_complexity(r):
    '''Hoeffding for a fitted model.'''
    return scaled(r, 1)

half = partial(scaled, c=0.5)
one = lambda run: 1

if __name__ == "__main__":
    raise SystemExit
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "WORK", search.WORK / 20)

    def write(text, name="claims.py"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_a_file_of_claims(write):
    calls = []
    report = run_suite(path=write(FILE), progress=lambda *call: calls.append(call))
    verdicts = {row["claim"]: row["verdict"] for row in report.tables()[0].rows}
    assert verdicts == {"no_complexity": "refuted", "half": "refuted", "one": "vacuous"}
    assert not report.passed and report["no_complexity"].statement == "Hoeffding for a fitted model."
    assert [call[:2] for call in calls] == [(0, 3), (1, 3), (2, 3), (3, 3)]
    assert "Scenario(" in json.dumps(report.to_dict(), allow_nan=False)


def test_only(write):
    assert run_suite(path=write(FILE), only="ONE").passed
    with pytest.raises(ValueError, match="Did you mean 'half'"):
        run_suite(path=write(FILE), only="halv")


def test_listed_claims_and_neighbouring_files(write):
    write("def shared(run): return 1", "neighbouring_claims.py")
    path = write("from neighbouring_claims import shared\ndef unlisted(run): return 0\nCLAIMS = [shared, lambda r: 1]")
    with claims_in(path) as claims:
        assert list(claims) == ["shared", "claim 2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "holds no claims"),
        ("def broken(", "SyntaxError"),
        ("def claim(run, delta): return 1", "needs the arguments run, delta"),
        ("def claim(run):\n    return run.n / 0", "claim='claim'.*ZeroDivisionError on line 2"),
        ("def claim(run): return float('nan')", "NaN"),
    ],
)
def test_a_bad_file_is_an_error(write, text, message):
    with pytest.raises(ValueError, match=message):
        run_suite(path=write(text))
