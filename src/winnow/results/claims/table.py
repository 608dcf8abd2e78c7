"""Write the judged claims to claims.csv, and as tables into docs/results.md."""

import re
from itertools import groupby
from pathlib import Path

from winnow.errors import WinnowError
from winnow.results.claims import diversity, elite_replay, own, retention
from winnow.results.claims.judgement import Judgement, judge
from winnow.results.claims.studies import Studies
from winnow.results.tables.io import write_table
from winnow.results.tables.words import counted
from winnow.util.files import replacing

PAPERS = {
    "Data retention": retention.CLAIMS,
    "Strategy diversity": diversity.CLAIMS,
    "winnow's own": own.CLAIMS,
    "EliteReplay": elite_replay.CLAIMS,
}
_OPENS, _CLOSES = "<!-- `make claims` writes from here -->", "<!-- to here -->"


def judgements(reference: Path) -> list[Judgement]:
    studies = Studies(reference)
    return [
        judge(paper, claim, world, studies)
        for paper, claims in PAPERS.items()
        for claim in claims
        for world in claim.worlds
    ]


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
    """Write a table for each paper. A claim's later worlds leave its words to the first row."""
    lines = []
    for paper, of_paper in groupby(found, lambda judgement: judgement.paper):
        heading = [paper, "published", "our measure, and its test", "world", "measured", "status"]
        lines += ["", _row(heading), "|---" * len(heading) + "|"]
        for _, (first, *later) in groupby(of_paper, lambda judgement: judgement.claim):
            words = [first.claim, first.published or "no", f"{first.measure}: {first.test}"]
            lines += [_row(words + _result(first)), *(_row([""] * 3 + _result(it)) for it in later)]
    return "\n".join(lines) + "\n"


def _result(f: Judgement) -> list[str]:
    measured = "" if f.measured is None else f"{f.measured:z.3g}"
    measured += "" if f.low is None else f" ({f.low:z.3g} to {f.high:z.3g})"
    measured += f", {counted(f.seeds, 'seed')}" * bool(f.seeds)
    world = f.world if f.role == "descriptive" else f"**{f.world}: {f.role}**"
    return [world, measured, f"`{f.status}`" + f": {f.note}" * bool(f.note)]


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
