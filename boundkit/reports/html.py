"""Any result as HTML that needs no other file and makes no request."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from boundkit import __version__
from boundkit.reports.cells import columns_of, statuses_in, visible
from boundkit.reports.glossary import meanings_of
from boundkit.reports.plots import images_of
from boundkit.result import Result


def page(results: Sequence[Result], title: str = "boundkit report") -> str:
    """A complete page, with one section for each result. Save it as UTF-8."""
    sections = [_section(result) for result in results]
    return _templates().get_template("page.html").render(title=title, sections=sections, version=__version__)


def fragment(result: Result) -> str:
    """The result for a notebook: it takes the notebook's colours, and folds away all but the main picture."""
    return _templates().get_template("fragment.html").render(section=_section(result))


def _section(result: Result) -> dict[str, Any]:
    tables = [(table, columns) for table in result.tables() if (columns := columns_of(table))]
    every_column = [column for _, columns in tables for column in columns]
    return {
        "answer": result.answer(),
        "tables": [{"title": table.title, "detail": table.detail, "columns": columns} for table, columns in tables],
        "images": images_of(result),
        "notes": result.notes(),
        "statuses": statuses_in(every_column),
        "terms": meanings_of(column.heading for column in every_column),
    }


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("boundkit.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["visible"] = visible
    return templates
