"""A study's report: why attempts fail, and the episodes to search, in a browser."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest
from browser import HOSTILE, drawn, lines_of, opened
from released import unpack

from winnow.diagnosis.report import episodes
from winnow.diagnosis.report.episodes import EpisodeList, Judged, Place
from winnow.records import Episode, Message, read_records, write_records
from winnow.study.job import Job
from winnow.study.stage_files import GenerationFolder
from winnow.study.stages import report
from winnow.study.using.episodes import FILES, Filter, find_episodes

CUT_OFF = "the reply was cut off"
INPUTS = {
    "diversity": "diversity.json",
    "strategies": "strategies.jsonl",
    "evaluation_episodes": "evaluation_episodes.jsonl",
    "retained": "retention.json",
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A stored lineage, and a fork of it in whose second generation every failure was cut off."""
    runs = unpack("finished", tmp_path_factory.mktemp("study")) / "results/study/runs/seed_0"
    first, second = runs / "recent/generation_01", runs / "recent/generation_02"
    fork = Path(shutil.copytree(second, runs / "fork/generation_02"))
    attempts = read_records(fork / FILES["unseen"], Episode)
    for episode in (episode for episode in attempts if not episode.success):
        episode.status, episode.reason = "truncated", CUT_OFF
        episode.messages[-1].content = HOSTILE
    write_records(fork / FILES["unseen"], attempts)
    places = [("recent", 1, first), ("recent", 2, second), ("fork", 1, first), ("fork", 2, fork)]
    return [GenerationFolder(0, *place) for place in places]


def written(folders, path):
    inputs = {name: [at.file(file) for at in folders] for name, file in INPUTS.items()}
    settings = {"name": "study", "warm_start": {}, "warm_starts": {}, "seeds": [0]}
    job = Job(
        **dict.fromkeys(("rule", "module", "label", "log", "provenance"), "report"),
        version=2,
        params=settings | {"folders": folders},
        inputs={name: list(filter(Path.exists, paths)) for name, paths in inputs.items()},
        outputs={"report": [path]},
    )
    report.run(job)
    return path


@pytest.fixture(scope="module")
def page(folders, tmp_path_factory):
    with opened(written(folders, tmp_path_factory.mktemp("out") / "report.html")) as page:
        yield page


def go_to(page, view, **filters):
    page.evaluate("hash => { location.hash = hash; show(); }", f"{view}?{urlencode(filters)}")
    return drawn(page)


def listed(page):
    while page.locator(".more").is_visible():
        page.locator(".more").press("Enter")
    return page.locator(".results details").evaluate_all("all => all.map(it => it.dataset.id)")


def shown(folders, worlds=tuple(FILES), **wanted):
    return list(find_episodes(folders, worlds, Filter(**wanted), once=True))


def test_the_filters_find_what_winnow_show_finds(page, folders):
    one = shown(folders, outcome="success")[0]
    reason = shown(folders, outcome="failure")[0].episode.reason[2:9].upper()
    cases = [
        ({}, shown(folders)),
        ({"lineage": "fork"}, shown(folders[2:])),
        ({"generation": "2", "worlds": "live"}, shown(folders[1::2], ["live"])),
        *(
            (wanted, shown(folders, **wanted))
            for wanted in (
                {"outcome": "failure"},
                {"outcome": "truncated"},
                {"task": one.episode.task_id},
                {"reason": reason},
                {"basin": one.basin[1:], "outcome": "success"},
                {"text": "ONERROR"},
            )
        ),
    ]
    for wanted, expected in cases:
        assert listed(go_to(page, "episodes", **wanted)) == [it.episode.id for it in expected] != []
    page.get_by_label("Reason", exact=True).fill("unheard-of")
    assert page.locator(".count").inner_text() == "No episode in this page matches."
    assert "reason=unheard-of" in page.url
    page.get_by_role("button", name="Clear").press("Enter")
    assert len(listed(page)) == len(shown(folders))
    assert page.locator(".sampled").count() == 0


def test_truncation_leads_to_its_episodes_and_on_to_their_task(page, folders):
    attempts = shown(folders[3:], ["unseen"])
    cut_off = [it.episode for it in attempts if it.outcome == "truncated"]
    share = len(cut_off) / len(attempts)
    row = go_to(page, "overview").locator(".runs tr", has_text="fork")
    assert row.locator("td").all_inner_texts()[2:4] == [f"{share:.0%}", CUT_OFF]

    assert "Raise sampling.max_new_tokens" in go_to(page, "run-2").inner_text("#run-2 .first")
    assert lines_of(page, "truncated")[0][-1] == share
    page.locator("#run-2 .reasons a", has_text=CUT_OFF).press("Enter")
    page.wait_for_selector("#episodes:visible")
    assert {episode.id for episode in cut_off} <= set(listed(page))

    page.locator(".results summary").last.press("Enter")
    assert HOSTILE in page.locator(".conversation").inner_text()
    assert page.locator("img, a:not([href^='#'])").count() == 0
    page.get_by_role("link", name="Follow this task").press("Enter")
    rows = page.locator(".follow:visible tr", has_text="unseen")
    rows.first.wait_for()
    tried = [shown([at], ["unseen"], task=cut_off[-1].task_id) for at in folders[2:] + folders[:2]]
    solved = [f"{sum(it.episode.success for it in own)} of {len(own)}" for own in tried]
    assert rows.locator("td:nth-child(2)").all_inner_texts() == solved


def test_a_page_that_holds_a_sample_says_so(folders, tmp_path, monkeypatch):
    monkeypatch.setattr(episodes, "ROOM", 5000)
    text = written(folders, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "This page holds a sample" in text
    assert f"of the study's {len(shown(folders))} episodes" in text


def test_a_large_study_keeps_the_same_tasks_and_each_common_failure_within_the_bound(monkeypatch):
    monkeypatch.setattr(episodes, "ROOM", 200_000)
    kept = EpisodeList()
    for generation in range(5):
        attempts = [
            Episode(
                id=f"{generation}-{n}",
                generation=generation,
                task_id=f"task {n % 100}",
                messages=[Message(role="assistant", content=f"{generation} {n} " * 100)],
                success=n < 200,
                reason="a rare slip" if n == 799 else "wrong",
            )
            for n in range(800)
        ]
        found = [Judged(episode, "failure", None) for episode in attempts]
        kept.add([Place(0, "only", generation)], "unseen", found, to_come=4 - generation)
    assert 150_000 < len(json.dumps(kept.model_dump())) < 200_000
    assert kept.held < kept.total == 4000
    assert len(set.intersection(*(set(batch.solved) for batch in kept.batches))) >= 10
    for batch in kept.batches:
        assert set(batch.solved.values()) == {(2, 8)}
        assert "a rare slip" in {kept.texts[row.kind] for row in batch.rows}
