"""Every example runs as a user would run it."""

from pathlib import Path

import pytest

EXAMPLES = sorted(Path(__file__).parents[1].glob("examples/*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example_runs_and_shows_something(example, run_script):
    assert run_script(example).strip()
