from dataclasses import dataclass

import pytest

from boundkit.result import Result


@dataclass(frozen=True, repr=False)
class Given(Result):
    text: str
    parts: tuple

    def answer(self):
        return self.text

    def tables(self):
        return self.parts

    def notes(self):
        return [f"Note: {self.text}"]


@pytest.fixture(scope="session")
def result_of():
    """Make a result from an answer and tables."""
    return lambda answer, *tables: Given(answer, tables)
