"""The steps that read a success's text: `distinct` and `drop_degenerate`."""

import inspect
import json

import pytest
from typer.testing import CliRunner

import winnow
from winnow.cli import app
from winnow.config.settings import Retention
from winnow.records import TrainingRow, write_records
from winnow.retention import Export, History, filters
from winnow.retention.row_store import light_rows, whole_rows
from winnow.retention.select import select
from winnow.util.text import is_degenerate

REPLIES = ["a", "b", "a", "again and " * 40]
PROSE = inspect.getsource(filters)


@pytest.mark.parametrize("text", ["!" * 200, "好的。" * 50, PROSE + "Wait, let me check. " * 30])
def test_a_loop_is_degenerate(text):
    assert is_degenerate(text)


@pytest.mark.parametrize("text", ["no no no", PROSE, "".join(f"rm /a/{n}\n" for n in range(99))])
def test_code_and_short_replies_are_not(text):
    assert not is_degenerate(text)


def test_a_study_applies_both_steps_to_rows_that_stay_on_disk(tmp_path):
    rows = [
        TrainingRow(messages=[{"role": "assistant", "content": text}], source=str(n), reward=n)
        for n, text in enumerate(REPLIES)
    ]
    write_records(file := tmp_path / "export.jsonl", rows)
    history = History(2, [Export(1, 1.0, light_rows(file, screen=True))])
    kept, account = select(Retention(distinct=True, drop_degenerate=True), history)
    assert [row.source for row in whole_rows(kept)] == ["1", "2"]
    assert account.rule == "all, drop_degenerate, distinct"


def test_retain_counts_them_and_a_rule_drops_them(tmp_path):
    file, out = tmp_path / "log.json", tmp_path / "rows.jsonl"
    file.write_text(json.dumps([{"prompt": "p", "text": text, "success": 1} for text in REPLIES]))
    shown = CliRunner().invoke(app, ["retain", str(file), "--rule", "all", "--out", str(out)])
    assert "exact repeats: 1" in shown.output
    assert "degenerate: 1" in shown.output
    rows = winnow.retain(file, {"distinct": True, "drop_degenerate": True})
    assert [row["messages"][-1]["content"] for row in rows] == ["a", "b"]
