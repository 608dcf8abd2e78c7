"""Write the report: one HTML file that works offline, in which a log's text stays text."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs
from pydantic_core import to_jsonable_python

from winnow.diagnosis.report.charts import earlier_alarms, periods
from winnow.diagnosis.report.comparison import comparison_table, overlaid
from winnow.diagnosis.report.episodes import EpisodeList
from winnow.diagnosis.report.section import Section
from winnow.diagnosis.report.table import LEGEND, dated, generation_table
from winnow.records.diagnosis import when
from winnow.util.files import replacing

_SCRIPTS = ("charts.js", "section.js", "episodes.js", "page.js")


def write_report(
    path: Path, title: str, sections: Sequence[Section], episodes: EpisodeList | None = None
) -> None:
    """Write a view of each run, one of them all if there are several, and a study's `episodes`."""
    loader = jinja2.PackageLoader("winnow.diagnosis.report", "")
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {
        "default": to_jsonable_python,
        "separators": (",", ":"),
        "ensure_ascii": False,
    }
    environment.filters |= {"code": _backticks_as_code, "marked": _marked, "percent": _percent}
    environment.globals |= {
        "comparison_table": comparison_table,
        "dated": dated,
        "earlier_alarms": earlier_alarms,
        "generation_table": generation_table,
        "legend": LEGEND,
        "periods": periods,
        "when": when,
    }

    def asset(name: str) -> Markup:
        return Markup(loader.get_source(environment, name)[0])

    runs = [section.diagnosis for section in sections]
    groups = [section.lineage or section.diagnosis.name for section in sections]
    page = environment.get_template("page.html").render(
        title=title,
        sections=sections,
        overview=overlaid(runs, groups) if len(runs) > 1 else None,
        episodes=episodes,
        style=asset("page.css"),
        scripts=[Markup(get_plotlyjs()), *map(asset, _SCRIPTS)],
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _backticks_as_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(text))))


def _marked(text: str, phrase: str | None) -> Markup:
    """Highlight each use of a phrase."""
    pieces = re.split(f"({re.escape(phrase)})", text, flags=re.IGNORECASE) if phrase else [text]
    return Markup().join(
        Markup("<mark>{}</mark>").format(piece) if position % 2 else piece
        for position, piece in enumerate(pieces)
    )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
