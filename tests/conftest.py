import os
import subprocess
import sys

import pytest


@pytest.fixture
def run_script(tmp_path):
    """Run a Python file in a new process, in a temporary folder and with no display; return what it printed."""

    def run(script):
        finished = subprocess.run(
            [sys.executable, script],
            cwd=tmp_path,
            env={**os.environ, "MPLBACKEND": "agg", "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    return run
