import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from boundkit.cli.main import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        assert self.code in (0, 1), self.err
        return json.loads(self.out, parse_constant=refuse)

    def refused(self, words):
        assert (self.code, self.out) == (2, ""), self.out + self.err
        assert "Traceback" not in self.err
        return words in self.err


@pytest.fixture
def boundkit(capfd, tmp_path, monkeypatch):
    """Runs a command line in an empty folder. Further arguments are passed whole."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        return Run(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def draw():
    """Rows whose label is the sign of a + b, flipped with probability `noise`."""

    def draw(n, seed=0, noise=0.1):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(n, 3)).round(5), columns=["a", "b", "c"])
        return table.assign(label=np.where((table.a + table.b > 0) ^ (rng.random(n) < noise), "yes", "no"))

    return draw
