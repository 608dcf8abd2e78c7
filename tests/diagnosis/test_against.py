"""`winnow diagnose --against`: two runs side by side, and what a page does with odd logs."""

import json
from pathlib import Path

import pytest
from browser import HOSTILE, click_a_point, drawn, lines_of, opened
from planted_logs import COLLAPSE, STEADY, logs, signal
from typer.testing import CliRunner

from winnow import WinnowError, diagnose
from winnow.cli import app
from winnow.records import read_record
from winnow.records.diagnosis import Diagnosis


def saved(folder, rows):
    folder.mkdir(parents=True)
    (folder / "episodes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


def test_two_runs_are_diagnosed_apart_and_compared_after_equal_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(Path("calm/seed0"), logs(STEADY, tasks=40))
    saved(Path("wild/seed0"), logs(COLLAPSE, tasks=40))
    command = "diagnose calm/seed0 --against wild/seed0 --fail-on warning"
    printed = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert printed.exit_code == 0
    this = read_record(Path("diagnosis/diagnosis.json"), Diagnosis)
    other = this.against.run
    assert (this.name, other.name) == ("calm/seed0", "wild/seed0")
    assert other.generations == diagnose("wild/seed0").generations

    ours, theirs = (f"{run.generations[5].success_rate.value:.0%}" for run in (this, other))
    assert f"in generation 6, the last that both measured: {ours}" in this.against.summary
    assert f"and {theirs}" in this.against.summary
    success = this.against.measures[0]
    assert (success.this.step, success.other.step) == (6, 7)
    assert not any("variance" in measure.name for measure in this.against.measures)

    lines = printed.stdout.splitlines()
    verdicts = next(line for line in lines if line.startswith("Verdict"))
    assert verdicts.index(this.verdict) < verdicts.index("collapse")
    assert len(lines) <= 25


def test_a_missing_second_run_is_named_before_the_first_is_read(tmp_path):
    with pytest.raises(WinnowError, match=r"absent does not exist\. Give --against"):
        diagnose([{"not": "an episode"}], against=tmp_path / "absent")


def test_the_first_runs_signals_are_not_lent_to_the_second():
    rows = logs(STEADY[:2], tasks=8)
    result = diagnose(
        rows, against=iter(rows), signals=signal("H", 1, 1), columns={"signal_entropy": "H"}
    )
    assert "entropy" in result.logged
    assert (result.against.run.name, result.against.run.logged) == ("the second run", {})


def test_unknown_outcomes_are_not_failures_and_a_logs_html_stays_text(tmp_path):
    fields = {"task": HOSTILE, "task_type": HOSTILE, "text": HOSTILE, "summary": HOSTILE[9:]}
    rows = [row | fields for row in logs(STEADY[:1], tasks=8)]  # one generation has a map
    odd = saved(tmp_path / "<img src=x onerror=alert(1)>", rows)
    unjudged = saved(tmp_path / "unjudged", [fields | {"generation": 1} for _ in range(3)])
    result = diagnose(odd, against=unjudged, out=tmp_path / "out")
    with opened(tmp_path / "out/report.html") as page:
        assert page.locator("h1:visible").inner_text() == f"{odd.name} against unjudged"
        lengths = [[run.generations[0].replies.length] for run in (result, result.against.run)]
        assert lines_of(page, "length") == lengths

        page.locator("nav a", has_text=odd.name).press("Enter")
        page.wait_for_selector("#run-1:visible")
        assert HOSTILE in click_a_point(drawn(page))
        assert "<img src=x" in page.locator(".map .hovertext").first.text_content()
        assert page.locator("img, a:not([href^='#'])").count() == 0

        page.locator("nav a", has_text="unjudged").press("Enter")
        assert "of unknown outcome" in page.inner_text("#run-2:visible aside")
