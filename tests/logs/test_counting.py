"""Each episode counts once, with the outcome that it had."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

import winnow
from winnow import WinnowError
from winnow.logs.read import cells, repeats
from winnow.logs.read.episodes import Reader
from winnow.records import Episode, write_record, write_records
from winnow.records.rollout import Verification
from winnow.util.notes import Notes

CASES = Path(__file__).with_name("cases")


def read(source, success=None, in_order=False):
    return list(Reader(Notes(), success=success).read(source, "rows", in_order))


def outcomes(source, success=None):
    return [e.success if e.judged else None for e in read(source, success)]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(json.dumps(row) + "\n" for row in rows).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def steps(numbers, tasks="ab", run=""):
    return [
        {"step": n, "prompt": task, "completion": f"{run}{n}{task}", "success": 1}
        for n in numbers
        for task in tasks
    ]


@pytest.mark.filterwarnings("ignore:.*The later were kept")
@pytest.mark.parametrize(
    ("log", "rows"),
    [
        ("log-and-its-gzip/dup", 2),
        ("repeated-rows/tables", 6),
        ("repeated-rows/rescored.eval", 1),
        ("repeated-rows/resumed.jsonl", 4),
        ("sparse-rewards/verl_null_acc", 1),
        ("sparse-rewards/verl_nan_score", 1),
    ],
)
def test_each_success_gives_one_row(log, rows):
    assert len(winnow.retain(CASES / log, "all")) == rows


def test_of_a_resumed_run_the_later_steps_count(tmp_path):
    with pytest.warns(UserWarning, match="resumed run. The later were kept, and 4 earlier"):
        rows = winnow.retain(CASES / "repeated-rows/resumed.jsonl", "all")
    assert [row["messages"][-1]["content"][6] for row in rows] == list("0345")
    write(tmp_path / "a.jsonl", steps([1, 2, 3]))
    write(tmp_path / "b.jsonl", steps([2, 3, 4], run="again"))
    assert [e.messages[-1].content for e in read(tmp_path)][::2] == [
        "1a", "again2a", "again3a", "again4a",
    ]  # fmt: skip


def batches(numbers, run=""):
    return [row for n in numbers for row in steps([n], [f"p{n}", f"q{n}"], run)]


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        (steps([1, 2]), steps([2, 3], run="again"), steps([1])),
        (batches([1, 2, 3]), batches([3], "again"), batches([1, 2])),
        (steps([1]) + steps([2], "a"), steps([2, 3], run="again"), steps([1])),
        (steps([1, 2]), steps([2], run="again"), steps([1])),
        (steps([1, 2, 3]), steps([1, 2], run="again"), steps([3])),
        (batches([1, 2, 3]), batches([1, 2, 3], "again"), []),
        (steps([1, 2]), steps([1, 2], run="again"), []),
        (steps([1, 2, 3], "abc"), steps([2], "ab", "again"), steps([1, 3], "abc")),
    ],
)
def test_a_step_logged_twice_in_a_row_or_a_restart_counts_once(tmp_path, before, after, kept):
    episodes = Reader(notes := Notes()).files([write(tmp_path / "a.jsonl", before + after)])
    replies = sorted(episode.messages[-1].content for episode in episodes)
    assert replies == sorted(row["completion"] for row in kept + after)
    assert "as by a resumed run" in next(iter(notes.warnings))


def test_many_whole_passes_count_with_a_warning(tmp_path):
    log = write(tmp_path / "a.jsonl", [row for run in "xyz" for row in steps([1, 2], run=run)])
    assert len(list(Reader(notes := Notes()).files([log]))) == 12
    assert "Every pass counts" in next(iter(notes.warnings))


@pytest.mark.parametrize(
    "files",
    [
        {"a.jsonl": steps([1]) + steps([1, 2]) + steps([1, 2, 3])},
        {"run.jsonl": steps([1, 2, 3], run="lost")[:-1], "resumed.jsonl": steps([2, 3])},
    ],
)
def test_added_dumps_and_a_resume_under_any_name_count_once(tmp_path, files):
    for name, rows in files.items():
        write(tmp_path / name, rows)
    assert sorted(episode.generation for episode in read(tmp_path)) == [1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("folder", ["", "shards"])
def test_a_file_that_was_merged_from_the_others_adds_nothing(tmp_path, folder):
    shards = [steps([1, 2], run=rank) for rank in "01"]
    for rank, rows in enumerate(shards):
        write(tmp_path / folder / f"rank{rank}.jsonl", rows)
    write(tmp_path / "all.jsonl", sorted(shards[0] + shards[1], key=lambda row: row["step"]))
    assert len(read(tmp_path)) == 8


def test_an_episode_that_was_scored_again_has_its_later_outcome():
    rows = [row | {"episode_id": row["prompt"]} for row in steps([1])]
    assert outcomes([*rows, rows[0] | {"success": 0}]) == [True, False]
    assert len(read([*rows, rows[0] | {"completion": "another attempt"}])) == 3


def test_a_log_under_another_name_is_read_or_reported(tmp_path):
    logs = write(tmp_path / "logs" / "a.jsonl", steps([1])).parent
    (logs / "latest").symlink_to(write(tmp_path / "b.jsonl.gz", steps([2])))
    write(logs / "more.txt", steps([3]))
    with pytest.warns(UserWarning, match=r"more\.txt was left out"):
        assert len(winnow.retain(logs, "all")) == 4


def test_a_second_dump_of_one_step_counts_once():
    assert len(read(steps([1]) + steps([1, 2]))) == 4


def test_a_success_that_another_column_denies_is_not_trained_on():
    rows = [row | {"correct": row["prompt"] == "a"} for row in steps([1])]
    with pytest.raises(WinnowError, match="`correct` that it failed"):
        winnow.retain(rows, "all")
    assert len(winnow.retain(rows, "all", success="success and correct")) == 1


def test_a_reward_that_cannot_be_read_gets_a_warning(tmp_path):
    rows = [row | {"reward": {"a": "950", "b": "1,250"}[row["prompt"]]} for row in steps([1, 2])]
    episodes = list(Reader(notes := Notes()).files([write(tmp_path / "a.jsonl", rows)]))
    assert [episode.reward for episode in episodes] == [950, None] * 2
    (warning,) = notes.warnings
    assert "line 2: `reward` is '1,250'" in warning


def test_episodes_that_wait_on_disk_keep_their_order(monkeypatch):
    in_memory = read(steps([1, 2, 3]))
    monkeypatch.setattr(repeats, "_HELD_BYTES", 5000)
    assert read(steps([1, 2, 3])) == in_memory


@pytest.mark.parametrize(
    "rows",
    [
        steps([1, 2, 3], "a") + steps([1, 2, 3], "b") + steps([2, 3, 4], "c"),
        steps([1, 2, 3]) + steps([1, 2, 3, 4], "cd"),
        [row | {"attempt": n} for n in (0, 1) for row in steps([1, 2, 3], run=str(n))],
        steps([1, 1, 1, 2, 2, 2]),
        steps([1], "abcd") + steps([2, 3]) + steps([2, 3], "cd"),
        steps([1, 2, 3]) + steps([2], "a") + steps([4]),
        steps([1, 1, 2, 2]),
        steps([1]) + steps([2], "abcd") + steps([3]),
        steps([1]) + steps([2], "aabb") + steps([3]),
    ],
)
def test_rows_in_another_order_or_alike_all_count(tmp_path, rows):
    assert len(read(write(tmp_path / "a.jsonl", rows))) == len(rows)


@pytest.mark.parametrize("column", [True, False])
def test_files_that_hold_all_the_rows_so_far_count_each_once(tmp_path, column):
    for last in (1, 2, 3):
        rows = [{k: row[k] for k in row if column or k != "step"} for row in steps([1, 2, 3])]
        write(tmp_path / f"step_{last}.jsonl", rows[: 2 * last])
    assert [episode.generation for episode in read(tmp_path)] == [1, 1, 2, 2, 3, 3]


def test_an_older_gzipped_copy_hides_no_row(tmp_path):
    write(tmp_path / "a.jsonl", steps([1, 2]))
    write(tmp_path / "backup" / "a.jsonl.gz", steps([1]))
    assert len(read(tmp_path)) == 4


def test_links_are_followed_and_each_file_is_read_once(tmp_path):
    row, logs = {"text": "a", "success": 1}, tmp_path / "logs"
    first = write(logs / "step_1" / "a.jsonl", [row])
    (logs / "step_2").symlink_to(write(tmp_path / "far" / "a.jsonl", [row]).parent)
    (logs / "latest").symlink_to("step_2")
    (logs / "step_1" / "loop").symlink_to(logs)
    first.with_name("b.jsonl").hardlink_to(first)
    assert sorted(episode.generation for episode in read(logs)) == [1, 2]
    (logs / "step_3.jsonl").symlink_to("gone.jsonl")
    with pytest.raises(WinnowError, match=r"step_3\.jsonl is a link to gone\.jsonl"):
        read(logs)


@pytest.mark.parametrize("text", ["response", "code", "output"])
@pytest.mark.parametrize("key", ["results", "data", "records", "samples"])
def test_the_results_of_an_episodes_tests_are_no_episodes(text, key):
    tests = [{"output": "3", "passed": passed} for passed in (True, True, False)]
    assert outcomes([{"task_id": 1, text: "x", "passed": False, key: tests}]) == [False]


@pytest.mark.parametrize("key", ["results", "details"])
def test_nor_are_they_where_the_reply_has_an_unknown_name(key):
    tests = [{"input": "1", "output": "3", "passed": True}] * 2
    rows = [{"prompt": "p", "program": "x", "passed": False, key: tests}]
    episodes = Reader(Notes(), {"text": "program"}).read(rows, "rows")
    assert [episode.success for episode in episodes] == [False]


def test_a_wrappers_success_is_not_that_of_its_episodes():
    rows = [{"text": "a", "reward": 0}, {"text": "b", "reward": 1}]
    assert outcomes([{"success": True, "data": rows}]) == [False, True]


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize("success", [None, "reward>0", "all"])
def test_no_option_undoes_a_status_or_a_rejection(tmp_path, success, in_order):
    said = [{"role": "assistant", "content": "a"}]
    claim = {"generation": 1, "task_id": "t", "messages": said, "success": True, "reward": 1}
    episodes = [Episode(id=name, **claim) for name in ("held", "rejected", "lost")]
    episodes.append(Episode(id="broken", status="infrastructure_error", **claim))
    write_records(tmp_path / "episodes.jsonl", episodes)
    counts = dict.fromkeys(("episodes", "successes", "truncated", "infrastructure_errors"), 0)
    found = {"rejected": {"rejected": "no"}, "not_replayed": {"lost": "no"}}
    verified = Verification(**counts, **found, successes_by_niche={}, freed_bytes_mean=None)
    write_record(tmp_path / "verification.json", verified)
    counted = [e for e in read(tmp_path / "episodes.jsonl", success, in_order) if e.counts]
    assert [episode.success for episode in counted] == [True, False]


def test_false_and_unknown_is_a_failure():
    row = {"step": 1, "prompt": "p", "completion": "c", "advantage": 0, "b": None}
    rows = [row | {"a": 0}, row | {"a": 1}]
    assert outcomes(rows, "a>=1 and b>=1") == [False, None]
    assert outcomes(rows, "a>=1 or b>=1") == [None, True]


@pytest.mark.parametrize(
    ("text", "value"),
    [("1,250.5", 1250.5), ("1.250,5", 1250.5), ("1,250,000", 1.25e6), ("0,250", 0.25),
     ("1,25", 1.25), ("1.250", 1.25), ("1 250", 1250), ("1,250", None), ("1,2,3", None)],
)  # fmt: skip
def test_a_number_is_read_only_if_it_has_one_meaning(text, value):
    assert cells.try_number(text) == value


def test_an_ambiguous_number_gets_a_message_unless_its_column_settles_it():
    folder = CASES / "thousands-score"
    with pytest.raises(WinnowError, match=r"line 2: `score` is '1,200', which may mean 1200 or 1"):
        winnow.retain(folder / "thousands.csv", folder / "best.yaml")
    rows = [{"text": "a", "score": score} for score in ("1,250", "2,5", "1.250")]
    assert outcomes(rows, "score>2") == [False, True, True]


def test_stock_logs_need_no_option():
    assert outcomes(CASES / "sparse-rewards/verl_null_acc") == [True, False, False, False]
    assert outcomes(CASES / "sparse-rewards/verl_nan_score") == [True, False, None, False]
    assert outcomes(CASES / "sparse-rewards/trl_solution")[0] is True
    row = {"step": 1, "prompt": "p", "completion": "c", "advantage": 0, "think_format_reward": 1}
    assert outcomes([row | {"accuracy_reward": n} for n in (1, 0)]) == [True, False]
    assert len(read(CASES / "inspect-zstd/doubles.eval")) == 3


def test_a_point_that_may_mean_thousands_gets_a_message():
    rows = [{"text": "a", "score": score} for score in ("950", "1.200", "0.5")]
    assert outcomes(rows, "score>2") == [True, False, False]
    with pytest.raises(WinnowError, match=r"`score` is '1.200'.*Write 1200 or 1.2000"):
        read(rows[:2], "score>2")


def test_a_log_counts_once_in_each_checkpoint_and_in_another_format(tmp_path):
    for last in (1, 2, 3):
        write(tmp_path / f"checkpoint-{last}" / "log.jsonl", steps(range(1, last + 1)))
    pd.DataFrame(steps([1, 2, 3])).to_csv(tmp_path / "log.csv", index=False)
    assert sorted(episode.generation for episode in read(tmp_path)) == [1, 1, 2, 2, 3, 3]
