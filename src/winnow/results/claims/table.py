"""Write the judged claims to claims.csv, and as tables into docs/results.md."""

import re
from itertools import groupby
from pathlib import Path

from winnow.errors import WinnowError
from winnow.results.claims import diversity, elite_replay, retention
from winnow.results.claims.judgement import Judgement, judge
from winnow.results.claims.studies import Studies
from winnow.results.tables.io import write_table
from winnow.util.files import replacing

PAPERS = {
    "Data retention": retention.CLAIMS,
    "Strategy diversity": diversity.CLAIMS,
    "EliteReplay": elite_replay.CLAIMS,
}
_OPENS, _CLOSES = "<!-- `make claims` writes from here -->", "<!-- to here -->"


def judgements(reference: Path) -> list[Judgement]:
    studies = Studies(reference)
    return [judge(paper, claim, studies) for paper, own in PAPERS.items() for claim in own]


def rebuild(reference: Path, page: Path) -> list[Judgement]:
    found = judgements(reference)
    parts = re.split(f"{_OPENS}.*{_CLOSES}", page.read_text(encoding="utf-8"), flags=re.S)
    if len(parts) != 2:
        raise WinnowError(f"{page} has no place for the claims. Add {_OPENS} and {_CLOSES}.")
    write_table(reference / "claims.csv", [judgement._asdict() for judgement in found])
    with replacing(page) as draft:
        draft.write_text(f"{_OPENS}\n{_markdown(found)}\n{_CLOSES}".join(parts), encoding="utf-8")
    return found


def _markdown(found: list[Judgement]) -> str:
    lines = []
    for paper, own in groupby(found, lambda judgement: judgement.paper):
        lines += ["", f"| {paper} | published | our measure, and its test | measured | status |"]
        lines += ["|---" * 5 + "|", *map(_line, own)]
    return "\n".join(lines) + "\n"


def _line(f: Judgement) -> str:
    measured = "" if f.measured is None else f"{f.measured:z.3g}"
    measured += "" if f.low is None else f" ({f.low:z.3g} to {f.high:z.3g})"
    claim = f.claim if f.role == "descriptive" else f"**{f.claim}**"
    status = f"`{f.status}`" + f": {f.note}" * bool(f.note)
    return f"| {claim} | {f.published} | {f.measure}: {f.test} | {measured} | {status} |"
