"""The manual's code runs, and its links lead somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def program(page):
    """The page's Python blocks, each on its own line numbers so that a traceback points into the page."""
    source = ""
    for token in tokens(page):
        if token.type == "fence" and token.info.split()[:1] == ["python"]:
            source += "\n" * (token.map[0] + 1 - source.count("\n")) + token.content
    return source


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    parsed = tokens(page)
    headings = [parsed[i + 1] for i, token in enumerate(parsed) if token.type == "heading_open"]
    titles = ["".join(child.content for child in heading.children) for heading in headings]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    broken = []
    for child in (child for token in tokens(page) for child in token.children or ()):
        link = child.attrs.get("href") or child.attrs.get("src")
        if not link or (parts := urlsplit(link)).scheme:
            continue
        target = page.parent / unquote(parts.path) if parts.path else page
        needs_heading = parts.fragment and target.suffix == ".md"
        if not target.exists() or (needs_heading and unquote(parts.fragment) not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", [page for page in PAGES if program(page)], ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path, run_script):
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text(program(page), encoding="utf-8")
    run_script(script)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert broken_links(page) == []


def test_the_checks_see_code_and_broken_links(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n[ok](#a-title) [a](#b) ![c](d.png)\n```python\nx = 1\n```\n```sh\nls\n```\n```python\ny = x\n```"
    )
    assert broken_links(page) == ["#b", "d.png"]
    assert program(page).splitlines() == ["", "", "", "x = 1", "", "", "", "", "", "y = x"]
