import subprocess
import sys
from io import StringIO

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

from boundkit import Status
from boundkit.reports.terminal import as_text, show
from boundkit.result import Table
from boundkit.rounding import format_number


def test_the_answer_leads_and_detail_is_left_out(result_of):
    row = {"upper_bound": 0.12301, "rows": np.int64(1200), "tight": np.True_, "unused": None, "status": Status.ESTIMATE}
    tables = Table("Main", [row], {"upper_bound": "percent_up"}), Table("Fine print", [row], detail=True)
    lines = [line.split() for line in str(result_of("It is so.", *tables)).splitlines() if line.strip("─")]
    assert [" ".join(words) for words in lines] == [
        "It is so.",
        "Main",
        "upper bound rows tight status",
        "12.4% 1,200 yes estimate",
        "- Note: It is so.",
    ]


@pytest.mark.parametrize("width", [40, 60, 80, 200])
@pytest.mark.parametrize("n_columns", [1, 3, 5, 12])
def test_no_figure_is_cut_and_no_line_overflows(result_of, width, n_columns):
    figures = {f"a_long_heading_{i}": 123_456_789_000 + i for i in range(n_columns)}
    row = {"why": "漢字 and plain words " * 12, **figures, "status": Status.CONDITIONAL}
    text = as_text(result_of("An answer. " * 30, Table("Wide", [row, row])), width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert text.count("漢字") == 24
    for word in ["conditional", *(f"{figure:,}" for figure in figures.values())]:
        assert text.split().count(word) == 2


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("[red]a[/] [/b] :smile:", "[red]a[/] [/b] :smile:"),
        ("a\x1b[2J\x07\x9b\r", r"a\x1b[2J\x07\x9b\r"),
        ("a\u202eb\udcff", r"a\u202eb\udcff"),
        ("a\nb", "a b"),
    ],
)
def test_text_stays_text_in_every_place(result_of, given, printed):
    console = Console(file=StringIO(), force_terminal=True, width=100)
    show(result_of(given, Table(given, [{given: given}])), console)
    assert console.file.getvalue().count(printed) == 5


def test_a_pipe_that_takes_only_ascii_gets_the_table(result_of, tmp_path):
    with open(tmp_path / "out", "w", encoding="ascii") as pipe:
        show(result_of("So.", Table("T", [{"a": 1234, "b": 5678}])), Console(file=pipe))
    assert "5,678" in (tmp_path / "out").read_text()


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (0.12301, "percent_up", "12.4%"),
        (0.12399, "percent_down", "12.3%"),
        (0.07, "percent_up", "7%"),
        (0.99901, "percent_up", "100%"),
        (1.00001e-9, "number_up", "1.001e-9"),
        (1000.2, "count", "1,001"),
        (10**400 + 1, "count", "1.01e+400"),
        (np.float32("inf"), "count", "infinite"),
        (-np.inf, "number", "-infinite"),
        (np.nan, "percent", "undefined"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bounds_round_outward(value, style, text):
    assert format_number(value, style) == text


def test_printing_loads_nothing_slow():
    code = "import sys, boundkit.reports.terminal; print({'numpy', 'matplotlib', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
