"""`winnow diagnose` and `winnow.diagnose`, from logs to files and exit codes."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from planted import episode
from planted_logs import COLLAPSE, PRUNING, STEADY, logs, policy, signal

import winnow
from winnow.cli import main
from winnow.logs import gather
from winnow.logs.downsample import Sample
from winnow.records import read_record
from winnow.records.diagnosis import Diagnosis


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Gives the exit code and all that was printed."""
    monkeypatch.chdir(tmp_path)

    def run(rows, *options):
        Path("logs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        monkeypatch.setattr(
            sys, "argv", ["winnow", "diagnose", "logs.jsonl", "--out", "d", *options]
        )
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_it_prints_a_table_and_a_verdict_and_writes_both_files(command):
    code, printed = command(logs(COLLAPSE), "--details")
    assert code == 0
    assert "Verdict: collapse. Since generation 6. The last healthy generation is 5." in printed
    assert "generation: `generation`; task: `task`" in printed
    stored = json.loads(Path("d/diagnosis.json").read_text())
    assert (stored["format"], stored["verdict"]) == (1, "collapse")
    fields = {"generation", "episodes", "successes", "variance", "clusters", "verdict"}
    assert all(fields <= generation.keys() for generation in stored["generations"])
    assert read_record(Path("d/diagnosis.json"), Diagnosis).reasons == stored["reasons"]
    assert Path("d/report.html").stat().st_size


@pytest.mark.parametrize(
    ("course", "alarm", "codes"),
    [
        (PRUNING, False, [0, 0]),
        (STEADY, True, [1, 0]),
        (COLLAPSE, False, [1, 1]),
        (STEADY[:1], False, [3, 3]),
    ],
)
def test_a_pipeline_can_fail_on_a_verdict(command, course, alarm, codes):
    pd.DataFrame(signal("held_out", 0.6, 0.6, 0.57, 0.53, 0.5, 0.46)).to_csv("s.csv", index=False)
    more = ["--signals", "s.csv"] * alarm
    found = [command(logs(course), "--fail-on", on, *more)[0] for on in ("warning", "collapse")]
    assert found == codes


def test_no_pipeline_passes_a_model_that_never_succeeded(command):
    rows = [row | {"success": False} for row in logs(STEADY[:2], tasks=8)]
    code, printed = command(rows, "--fail-on", "collapse")
    assert code == 1
    assert "no learning signal" in printed


def test_the_summary_fits_in_25_lines_of_a_narrow_terminal(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    rows = [row | {"text": f"{row['text']} # {'long ' * 99}"} for row in logs(COLLAPSE, tasks=20)]
    printed = command(rows)[1]
    assert len(printed.splitlines()) <= 25
    for label in ("Verdict: collapse", "Rests on", "Cause", "Example", "Keep", "Not measured"):
        assert label in printed


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], [], "No episode was found"),
        ([{"text": "ls", "success": "\x1b[2J"}], [], "logs.jsonl, line 1: `success`"),
        (logs(STEADY[:1]), ["missing"], "missing does not exist"),
        (logs(STEADY[:1]), ["--task-column", "tsak"], "there is no column `tsak`"),
        (logs(STEADY[:1]), ["--signals", "."], "is not a file"),
        (logs(STEADY[:1]), ["--out", "logs.jsonl"], "cannot be made a folder"),
        (logs(STEADY[:1]), ["--embedder", "."], "could not be loaded"),
    ],
)
def test_bad_input_exits_with_2_and_keeps_an_earlier_result(command, rows, options, message):
    Path("d").mkdir()
    earlier = '{"verdict": "steady", "generations": [{}], "read": ["Read as plain rows."]}'
    Path("d/diagnosis.json").write_text(earlier)
    code, printed = command(rows, *options)
    assert code == 2
    assert message in printed
    assert Path("d/diagnosis.json").read_text() == earlier


def test_a_diagnosis_replaces_an_earlier_one(command):
    assert [command(logs(STEADY[:1]))[0] for _ in "12"] == [0, 0]


def test_the_entropy_column_is_looked_for_in_the_signals_if_there_are_any(command):
    pd.DataFrame(signal("H", 2, 1)).to_csv("s.csv", index=False)
    rows, options = logs(STEADY[:2]), ["--entropy-column", "H", "--details"]
    assert "s.csv: step: `step`; entropy: `H`" in command(rows, *options, "--signals", "s.csv")[1]
    assert "entropy: `H`" in command([row | {"H": 1} for row in rows], *options)[1]


def test_text_from_a_log_cannot_steer_the_terminal(command):
    rows = [
        row | {"summary": "\x1b[2J" * row["generation"] + "x\ud83d"} for row in logs(STEADY[:2])
    ]
    code, printed = command(
        [row | {"summary": "bell\x07"} if row["generation"] > 1 else row for row in rows]
    )
    assert code == 0
    assert "bell" in printed
    assert not {"\x1b", "\x07"} & set(printed)


def test_a_second_run_embeds_nothing_and_loads_neither_torch_nor_snakemake(command):
    rows = [row | {"text": "zstd a"} if row["task"] == "t0" else row for row in logs(PRUNING)]
    assert ". 0 texts were" not in command(rows, "--details")[1]
    first = json.loads(Path("d/diagnosis.json").read_text())
    script = (
        "import sys, winnow; print(winnow.diagnose('logs.jsonl', out='d').read[-1]); "
        "assert not {'torch', 'snakemake'} & set(sys.modules)"
    )
    assert ". 0 texts were" in subprocess.check_output([sys.executable, "-c", script], text=True)
    assert json.loads(Path("d/diagnosis.json").read_text()) | {"read": 0} == first | {"read": 0}


def test_python_takes_rows_a_data_frame_or_episodes():
    rows = logs(PRUNING)
    episodes = (
        episode(
            generation=row["generation"],
            task_id=row["task"],
            task_type=row["task_type"],
            success=row["success"],
            messages=[{"role": "assistant", "content": row["text"]}],
        )
        for row in rows
    )
    results = [
        winnow.diagnose(source).generations for source in (rows, pd.DataFrame(rows), episodes)
    ]
    assert results[0] == results[1] == results[2]
    with pytest.raises(winnow.WinnowError, match=r"episodes\[1\]: `text` is missing"):
        winnow.diagnose([rows[0], {key: rows[1][key] for key in rows[1] if key != "text"}])


def test_many_small_steps_are_pooled_with_their_signals():
    course = [policy for policy in COLLAPSE for _ in range(12)]
    rows = logs(course, tasks=4, fresh=True)
    result = winnow.diagnose(rows, signals=signal("entropy", *[1.0] * 90))
    assert [(g.first_step, g.generation) for g in result.generations[:2]] == [(1, 14), (15, 28)]
    assert sum(g.episodes for g in result.generations) == len(rows)
    assert result.verdict == "collapse"
    assert "6 of 90 steps of entropy come after the last generation" in result.warnings[0]
    assert len(winnow.diagnose(rows, pool=12).generations) == 7


def test_a_sample_keeps_whole_prompt_groups_and_the_same_in_each_generation():
    sample = Sample(max_episodes=3000)
    for generation, task, _ in ((g, t, a) for g in (1, 2) for t in range(1000) for a in range(4)):
        sample.add(episode(generation=generation, task_id=str(task)))
    kept = Counter(e.task_id for e in sample.episodes)
    assert 2000 < kept.total() <= 3000
    assert set(kept.values()) == {8}
    assert "of 8,000 episodes were analysed, sampled as whole prompt groups" in sample.note()


def test_a_sample_of_few_tasks_keeps_them_all():
    sample = Sample(max_bytes=1 << 20)
    for number in range(4000):
        sample.add(episode(task_id=str(number % 5)))
    assert len(sample.episodes) < 400
    assert len({e.task_id for e in sample.episodes}) == 5


def test_varied_logs_are_sampled_and_still_counted_whole(monkeypatch):
    monkeypatch.setattr(gather, "MAX_SUMMARIES", 300)
    rows = logs(STEADY[:2], tasks=400, attempts=2)
    result = winnow.diagnose([row | {"summary": f"way {n}"} for n, row in enumerate(rows)])
    assert [g.episodes for g in result.generations] == [800, 800]
    assert sum(g.successes for g in result.generations) == sum(row["success"] for row in rows)
    assert 0 < sum(g.analysed for g in result.generations) <= 300
    assert "episodes were analysed" in result.warnings[0]


def test_pooling_does_not_hide_a_collapse_in_the_latest_steps():
    healthy, broken = policy(0), policy(0, ["table", "video"])
    assert (
        winnow.diagnose(logs([healthy] * 60, tasks=8, fresh=True)).generations[-1].first_step < 58
    )
    result = winnow.diagnose(logs([healthy] * 58 + [broken] * 2, tasks=8, fresh=True))
    assert result.generations[-1].first_step == 59
    assert result.verdict not in ("steady", "pruning")
