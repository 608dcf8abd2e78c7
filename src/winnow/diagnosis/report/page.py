"""Write the report: one HTML file that works offline, in which a log's text stays text."""

import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs
from pydantic import BaseModel

from winnow.diagnosis.report.table import LEGEND, dated, generation_table
from winnow.records.diagnosis import SIGNALS, Diagnosis, EpisodeExcerpt, Point
from winnow.util.files import replacing


class StepUse(BaseModel):
    step: str
    shares: list[float]  # of each generation's attempts
    success_with: float | None
    success_without: float | None


class Trained(BaseModel):
    """What a generation of a study was trained on."""

    generation: int
    rule: str
    rows: int
    reseeded_rows: int
    guard: str | None
    reasons: list[str]


class Section(BaseModel):
    """The report's view of one run. A study has one for each seed and lineage."""

    name: str
    diagnosis: Diagnosis
    points: list[Point]
    steps: list[StepUse]
    examples: dict[str, EpisodeExcerpt]
    training: list[Trained] = []


def write_report(path: Path, title: str, sections: Sequence[Section], study: bool = False) -> None:
    def asset(name: str) -> str:
        return files("winnow.diagnosis.report").joinpath(name).read_text(encoding="utf-8")

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"code": _backticks_as_code, "table": generation_table, "dated": dated}
    page = environment.from_string(asset("page.html")).render(
        title=title,
        sections=sections,
        data=[section.model_dump(mode="json") for section in sections],
        names=("live worlds", "unseen worlds") if study else ("training", "evaluation"),
        signals=SIGNALS,
        legend=LEGEND,
        style=Markup(asset("page.css")),
        scripts=[Markup(get_plotlyjs()), Markup(asset("page.js"))],
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _backticks_as_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(text))))
