import html
import json
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

from boundkit import Status
from boundkit.cli.main import main
from boundkit.reports.html import fragment, page
from boundkit.result import Table
from boundkit.verify.suite import Finding, SuiteReport
from boundkit.verify.verdicts import Verdict

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
MARKUP = """<i>"é" & 'a'</i></td></title><script>parent.ran = 1</script><img src=x onerror="parent.ran = 1">{{ 7*7 }}"""

# Loads each document into a frame as wide as a phone, and writes down what the browser made of it.
HARNESS = """<!doctype html><meta charset="utf-8"><pre id="findings"></pre>%s<script>
onload = () => findings.textContent = JSON.stringify(Object.fromEntries([...document.querySelectorAll("iframe")].map(
  ({name, contentDocument: page, contentWindow: view}) => [name, {
    ran: Boolean(window.ran),
    title: page.title,
    text: page.body.textContent,
    injected: page.querySelectorAll("i, script, [onerror]").length,
    external: page.querySelectorAll("[href], [src]:not([src^='data:'])").length
      + view.performance.getEntriesByType("resource").length,
    images: [...page.images].map(image => image.naturalWidth > 0),
    overflow: Math.max(...[page.documentElement, ...page.querySelectorAll(".bk-scroll")].map(
      box => box.scrollWidth - box.clientWidth)),
    colours: ["td", ".bk-answer"].map(part => view.getComputedStyle(page.querySelector(".boundkit " + part)).color),
    borders: [...page.querySelectorAll("td .bk-status")].map(badge => view.getComputedStyle(badge).borderTopStyle),
    hostHeading: page.querySelector("#host") && view.getComputedStyle(page.querySelector("#host")).fontSize,
  }])));
</script>"""

pytestmark = pytest.mark.skipif(BROWSER is None, reason="Chromium is not installed")


def report_on_a_file_full_of_markup(folder):
    rows = [
        {"x": i % 7 + i / 100, f"kind {MARKUP}": "ab"[i % 2], MARKUP: ("<i>", "</p>")[i % 7 > 3]} for i in range(90)
    ]
    data, report = folder / "data.csv", folder / "report.html"
    pd.DataFrame(rows).to_csv(data, index=False)
    with pytest.raises(SystemExit) as stopped:
        main(["certify", str(data), "--target", MARKUP, "--report", str(report)])
    assert not stopped.value.code
    return report.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def seen(tmp_path_factory, result_of):
    rows = [{MARKUP: MARKUP, "wide" * 30: 1.5, "status": status} for status in Status]
    generic = result_of(MARKUP, Table(MARKUP, rows))
    drawn = SuiteReport((Finding(MARKUP, Verdict.NOT_REFUTED, 10, 0.1, True, True, MARKUP),), True)
    notebook = '<!doctype html><body style="background: #111; color: rgb(230, 230, 230)"><h2 id="host">Host</h2>'
    documents = {"page": page([generic, drawn], MARKUP), "notebook": notebook + fragment(generic) + fragment(drawn)}
    folder = tmp_path_factory.mktemp("browser")
    documents["command"] = report_on_a_file_full_of_markup(folder)
    frames = [
        f'<iframe name="{name}" width="360" srcdoc="{html.escape(text)}"></iframe>' for name, text in documents.items()
    ]
    (harness := folder / "harness.html").write_text(HARNESS % "".join(frames), encoding="utf-8")

    command = [BROWSER, *FLAGS.split(), "--disable-component-update", f"--user-data-dir={folder / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    dom = subprocess.check_output([*command, "--dump-dom", harness.as_uri()], encoding="utf-8", timeout=120)
    return json.loads(html.unescape(re.search(r'<pre id="findings">(.*?)</pre>', dom, re.DOTALL)[1]))


@pytest.fixture(params=["page", "notebook"])
def document(request, seen):
    return seen[request.param]


def test_markup_in_names_and_labels_stays_text(document):
    assert not document["ran"]
    assert document["injected"] == 0
    assert document["text"].count(MARKUP) >= 12


def test_a_commands_report_shows_a_files_markup_as_text(seen):
    report = seen["command"]
    assert "<script>parent.ran = 1</script>" in report["text"]
    assert (report["injected"], report["external"], report["overflow"]) == (0, 0, 0)
    assert set(report["images"]) == {True}


def test_the_title_stays_text(seen):
    assert seen["page"]["title"] == MARKUP


def test_pictures_load_without_any_request(document):
    assert document["images"] == [True, True]
    assert document["external"] == 0


def test_nothing_is_wider_than_a_phone(document):
    assert document["overflow"] == 0


def test_statuses_are_explained_and_only_a_guarantee_looks_solid(document):
    assert "how far the claim was from failing" in document["text"]
    assert all(status.meaning in document["text"] for status in Status)
    solid = [status for status, border in zip(Status, document["borders"], strict=False) if border == "solid"]
    assert solid == [Status.GUARANTEE]


def test_a_fragment_takes_the_notebooks_colour_and_leaves_its_style_alone(seen):
    assert seen["notebook"]["colours"] == ["rgb(230, 230, 230)"] * 2
    assert seen["notebook"]["hostHeading"] == "24px"
