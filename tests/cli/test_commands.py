import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import boundkit as bk
from boundkit.cli.destinations import write_atomically

MARGIN = {"beta": 0.8, "cvar": -0.1, "radius": 1, "delta": 0.05}


def test_bound_lists_and_explains(boundkit):
    assert [entry["name"] for entry in boundkit("bound --json").json["formulas"]] == bk.list_formulas()
    assert "radius" in boundkit("bound cvar_margin").out


@pytest.mark.parametrize(
    "inputs",
    [
        "n=1e5 beta=0.8 cvar=-0.1 radius=1 delta=0.05",
        "--n 100,000 --beta=80% --cvar -0.1 --radius 1 --delta 1/20",
        "N = 10^5, beta= .8 cvar =-1e-1 radius=1.0 delta=5%",
    ],
)
def test_bound_takes_the_usual_spellings(boundkit, inputs):
    result = boundkit(f"bound cvar-margin {inputs} --json").json
    assert result["value"] == bk.formula("cvar_margin")(n=100_000, **MARGIN)
    assert result["inputs"]["n"] == 100_000


def test_bound_inverts_and_gives_digits(boundkit):
    result = boundkit("bound clopper_pearson errors=0 delta=0.05 --target 1% --digits 30 --json").json
    assert result["n"] == 299  # the least n with 0.99^n <= 0.05
    assert abs((1 - Fraction(result["precise"])) ** 299 - Fraction(1, 20)) < 1e-28


@pytest.mark.parametrize("loss", ["(g - y)^2", "[[2,0,1],[1,1,-2],[0,2,1]]"])
def test_bound_takes_losses_and_lists(boundkit, loss):
    inputs = {"n": 1000, "weight_bound": 2, "delta": 0.05}
    expected = bk.formula("polynomial_loss_deviation")(loss="(g - y)**2", moments=[1, 1, 2, 3, 4], **inputs)
    line = "bound polynomial_loss_deviation n=1000 weight_bound=2 delta=0.05 --json moments=[1, 1,2, 3,4]"
    assert boundkit(line, f"loss={loss}").json["value"] == expected


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bound cvar_margn", "'cvar_margin'"),
        ("bound cvar_margin n=many", "n=many"),
        ("bound cvar_margin n=1 n=2", "twice"),
        ("bound cvar_margin n=1/0", "not a number"),
        ("bound cvar_margin 5", "name=value"),
        ("bound cvar_margin n=5", "missing beta"),
        ("bound cvar_margin target=0.1 beta=0.8 cvar=-0.1 radius=1 delta=0.05", "floor"),
        ("plan nowhere.csv", "nowhere.csv: No such file"),
        ("plan .", "Is a directory"),
        ("plan data.csv --criterion luck", "luck"),
        ("plan data.csv --label-price 2", "--target-error"),
        ("plan data.csv --n 10,20", "repeat the option"),
        ("plan data.csv --encoding klingon", "not an encoding"),
        ("verify nowhere.py", "not a file"),
    ],
)
def test_mistakes_get_a_message(boundkit, line, words):
    assert boundkit(line).refused(words)


def test_plan_agrees_with_the_library(boundkit, draw):
    table = draw(200).assign(label=lambda rows: rows.a**2 + rows.b**2 > 1.4)
    table.to_csv("data.csv", sep=";", decimal=",")
    line = "plan data.csv --target LABEL --max-degree 2 -C 1 --n 1e4 --target-error 10% --label-price 1 --cache kept"
    run = boundkit(f"{line} --json")
    expected = bk.plan_degree(table.iloc[:, :3], table.label, max_degree=2, C=1)
    assert (run.json["best_degree"], run.json["n_samples"], run.json["n_features"]) == (2, 200, 3)
    assert run.json["forecasts"][0]["error"] == pytest.approx(expected.forecast(10_000).error, abs=1e-3)
    assert run.json["sample_size"]["degree"] == run.json["cheapest"]["degree"] == 2
    assert "Solving" in run.err
    assert any(Path("kept").iterdir())
    assert boundkit(f"{line} --criterion vapnik --json").json["best_degree"] is None
    quiet = boundkit(f"{line} --quiet")
    assert (quiet.out[:20], quiet.err) == (expected.answer()[:20], "")


def test_verify_exit_codes_and_clean_json(boundkit):
    Path("claims.py").write_text(
        "import os\nprint('loading')\nos.write(1, b'raw')\ndef naive(run):\n    return run.train_errors / run.n\n"
    )
    run = boundkit("verify claims.py --json")
    assert (run.code, run.json["passed"], run.json["findings"][0]["verdict"]) == (1, False, "refuted")
    assert "loading" in run.err
    assert boundkit("verify --only takeda-prop-3.1").code == 0
    Path("claims.py").write_text("raise SystemExit(0)")
    assert boundkit("verify claims.py").refused("exit()")


def test_outputs_never_land_on_an_input_or_on_each_other(boundkit):
    Path("data.csv").write_text("not even a table")
    Path("soft").symlink_to("data.csv")
    Path("hard").hardlink_to("data.csv")
    Path("here").symlink_to(".")
    for path in ("data.csv", "soft", "hard", "here/data.csv"):
        assert boundkit(f"certify data.csv --save {path}").refused("would overwrite the input")
        assert boundkit(f"certify other.csv --model data.csv --report {path}").refused("would overwrite the input")
    assert boundkit("certify data.csv --save out --report here/out").refused("the output of --save")
    assert boundkit("plan data.csv --report absent/r.html").refused("does not exist")
    assert boundkit("demo --report here").refused("not a regular file")
    assert Path("data.csv").read_text() == "not even a table"


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "out", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*out"):
        write_atomically(tmp_path / "out", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out", b"old")]


def test_names_stay_text(boundkit, draw):
    name, path = "[/bold]<script>'\x1b[2J", "[red]it's *.csv"
    draw(60).rename(columns={"label": name}).to_csv(path, index=False)
    run = boundkit("certify --degree 1 --report r.html", path, "--target", name)
    page = Path("r.html").read_text(encoding="utf-8")
    assert "[/bold]<script>" in run.out
    assert path in run.out
    assert "\x1b" not in run.out + run.err + page
    assert "[/bold]&lt;script&gt;" in page


def test_demo_does_all_three_jobs(boundkit):
    run = boundkit("demo --json")
    assert run.code == 0
    assert run.json["plan"]["n_samples"] == 569
    assert run.json["certificate"]["test_error"] < run.json["certificate"]["risk"] < 0.15
    assert {finding["verdict"] for finding in run.json["verification"]["findings"]} == {"refuted", "not refuted"}


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [("--help", {"numpy", "sympy"}), ("bound cvar_margin", {"sklearn", "pandas", "matplotlib", "scipy.stats"})],
)
def test_quick_commands_import_nothing_heavy(line, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "boundkit", *line.split()]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted
