"""`winnow retain`, on planted logs and on published ones."""

import json
import math
from collections import Counter
from unittest.mock import Mock

import pandas as pd
import pytest
from planted_logs import COLLAPSE, logs
from tiny import tiny_model
from typer.testing import CliRunner

import winnow
from winnow import WinnowError
from winnow.cli import app
from winnow.logs.read import opening
from winnow.retention.select import select

TOOLS = [{"type": "function", "function": {"name": "sh", "parameters": {"type": "object"}}}]


def agent_row(generation, number, **fields):
    arguments = {"command": "rm x"} if number % 2 else {"lines": 3}
    call = {"id": "c1", "type": "function", "function": {"name": "sh", "arguments": arguments}}
    messages = [
        {"role": "system", "content": "Be careful. "},
        {"role": "user", "content": f"Free space on host {number % 2}, café"},
        {"role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "name": "sh", "content": "=1+1\r\n"},
        {"role": "assistant", "content": "Done."},
    ]
    ids = {"id": f"run-{generation}-{number}", "task_id": number % 2, "generation": generation}
    won = {"success": number < (2, 4, 3, 1)[generation - 1], "reward": number / 2}
    return ids | won | {"messages": messages, "tools": TOOLS} | fields


LOGS = [agent_row(generation, number) for generation in (1, 2, 3, 4) for number in range(5)]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def ids(rows):
    return [row["source"].removeprefix("run-") for row in rows]


@pytest.mark.parametrize(
    ("rule", "generations"),
    [("all", {1: 2, 2: 4, 3: 3, 4: 1}), ("window:3", {2: 4, 3: 3, 4: 1}), ("top:2", {2: 4, 3: 3})],
)
def test_the_command_writes_each_kept_success_as_it_was_logged(tmp_path, rule, generations):
    file, out = write(tmp_path / "logs.jsonl", LOGS), tmp_path / "new" / "rows.jsonl"
    shown = CliRunner().invoke(app, ["retain", str(file), "--rule", rule, "--out", str(out)])
    rows = [json.loads(line) for line in out.read_text(encoding="utf-8").splitlines()]
    assert f"Wrote {len(rows)} rows" in shown.output
    assert Counter(row["generation"] for row in rows) == generations
    for row in rows:
        logged = LOGS[int(row["origin"].rpartition("line ")[2]) - 1]
        assert all(row[key] == logged[key] for key in ("messages", "tools", "id", "task_id"))
        assert row["source"] == logged["id"]
    assert winnow.retain(file, rule) == rows


def test_trl_trains_on_it(tmp_path):
    from datasets import load_dataset
    from trl import SFTConfig, SFTTrainer

    from winnow.config.settings import ModelSettings
    from winnow.model.loading import load_tokenizer

    winnow.retain(LOGS, "all", out=tmp_path / "rows.jsonl")
    data = load_dataset("json", data_files=str(tmp_path / "rows.jsonl"), cache_dir=tmp_path)[
        "train"
    ]
    tokenizer = load_tokenizer(ModelSettings())
    tokenizer.chat_template = (
        "{{ tools | tojson }}{% for m in messages %}{{ m | tojson }}{% endfor %}"
    )
    settings = SFTConfig(tmp_path, max_steps=1, use_cpu=True, bf16=False, save_strategy="no")
    settings.per_device_train_batch_size = 2
    model = tiny_model(vocab_size=len(tokenizer))
    trainer = SFTTrainer(model, settings, train_dataset=data, processing_class=tokenizer)
    seen = tokenizer.decode(trainer.train_dataset[1]["input_ids"])
    assert all(part in seen for part in ('{"command": "rm x"}', "Hm.", '"parameters"'))
    assert math.isfinite(trainer.train().training_loss)


def test_no_evaluation_row_is_kept_or_counted_however_it_is_marked(tmp_path):
    tested = [agent_row(1, n, success=True, id="run-tested") for n in range(20)]
    write(tmp_path / "train.jsonl", [{**row, "split": "train"} for row in LOGS])
    write(tmp_path / "mixed.jsonl", [{**row, "split": "Test"} for row in tested])
    write(tmp_path / "validation" / "1.jsonl", tested)
    write(tmp_path / "flagged.jsonl", [{**row, "is_eval": True} for row in tested])
    write(tmp_path / "unseen.jsonl", [{**row, "split": "held-out"} for row in tested])
    for name in ("eval_step_1", "gsm8k_val", "test", "dev/1"):
        write(tmp_path / f"{name}.jsonl", tested)
    for paths in (tmp_path, sorted(tmp_path.iterdir()), sorted(tmp_path.rglob("*.jsonl"))):
        assert ids(winnow.retain(paths, "top:2")) == ids(winnow.retain(LOGS, "top:2"))
    with pytest.raises(WinnowError, match="20 episodes are evaluation runs"):
        winnow.retain(tmp_path / "validation", "all")
    assert len(winnow.retain(tmp_path / "validation", "all", columns={"split": "none"})) == 20


def test_a_yaml_file_gives_every_step_and_a_table_reads_like_json(tmp_path):
    rule = tmp_path / "rule.yaml"
    rule.write_text("generations: window:3\r\nbest_per_prompt: 1\r\n", encoding="utf-8-sig")
    clean = winnow.retain(LOGS, rule)
    assert ids(clean) == ["2-2", "2-3", "3-1", "3-2", "4-0"]
    table = pd.DataFrame(LOGS)
    table[["messages", "tools"]] = table[["messages", "tools"]].map(json.dumps)
    table.to_csv(tmp_path / "logs.csv", sep=";", decimal=",", index=False)
    for row, other in zip(winnow.retain(tmp_path / "logs.csv", rule), clean, strict=True):
        assert all(row[key] == other[key] for key in ("source", "messages", "tools"))


def test_plain_columns_become_a_conversation():
    logged = {"step": 1, "system": "S", "prompt": "P", "reasoning": "R", "completion": "None"}
    (row,) = winnow.retain([logged | {"score": 1}], "all")
    assert row["messages"] == [
        {"role": "system", "content": "S"},
        {"role": "user", "content": "P"},
        {"role": "assistant", "content": "None", "reasoning_content": "R"},
    ]


def test_a_budget_includes_the_rehearsal_rows():
    general = [{"prompt": f"Q{n}", "completion": "A"} for n in range(5)]
    rows = winnow.retain(LOGS, {"rows": 8, "rehearsal": 0.25}, rehearsal=general)
    assert [row["reason"] == "rehearsal" for row in rows] == [False] * 6 + [True] * 2


def test_a_function_is_a_rule_too_and_may_rewrite_rows():
    def last_reply_only(history):
        first, second = history.exports[0].rows
        return [first, second.model_copy(update={"messages": second.messages[-1:]})]

    whole, cut = winnow.retain(LOGS, last_reply_only)
    assert (whole["messages"], cut["messages"]) == (LOGS[0]["messages"], LOGS[1]["messages"][-1:])


def test_the_cap_reseeding_and_the_guard_work_on_basins_found_in_the_logs():
    collapsed = [row | {"prompt": row["task"]} for row in logs(COLLAPSE)]

    def programs(rule):
        replies = (row["messages"][-1]["content"] for row in winnow.retain(collapsed, rule))
        return Counter(reply.split()[2] for reply in replies)

    assert programs("window:1").keys() == {"rm", "truncate"}
    capped = programs({"cap": 0.2})
    assert max(capped.values()) <= 0.2 * capped.total() < 0.2 * programs("all").total()
    assert programs({"generations": "window:1", "reseed": 3})["gzip"] == 3
    assert programs({"retention": "window:1", "guard": True})["gzip"] > 3


def test_a_rule_is_told_which_basins_were_lost_by_each_generation(monkeypatch):
    collapsed = [row | {"prompt": row["task"]} for row in logs(COLLAPSE)]
    monkeypatch.setattr("winnow.logs.retain.select", spy := Mock(wraps=select))
    winnow.retain(iter(collapsed), {"guard": True})
    history = spy.call_args.args[1]
    found = winnow.diagnose(collapsed)
    assert [v.verdict for v in history.verdicts] == [g.verdict for g in found.generations]
    for verdict in history.verdicts:
        lost = [b.name for b in found.basins if b.lost_in and b.lost_in <= verdict.generation]
        assert verdict.lost == sorted(lost)
    assert "compress (gzip)" in set(history.verdicts[-1].lost) - set(history.verdicts[4].lost)
    assert set(history.verdicts[-1].lost) < set(history.basins.values())


def test_a_guarded_rule_reads_the_logs_once(tmp_path, monkeypatch):
    opened, read_values = [], opening.read_values
    monkeypatch.setattr(
        opening, "read_values", lambda path, *rest: opened.append(path) or read_values(path, *rest)
    )
    file = write(tmp_path / "logs.jsonl", LOGS)
    assert winnow.retain(file, {"guard": True})
    assert opened == [file]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("windw:3", "`windw:3` is unknown. Use `all`"),
        ("revalidated", "needs the worlds, so only a study can run it"),
        ({"coreset": 8}, "needs the model"),
        ({"top_shar": 0.1}, "Did you mean `top_share`?"),
        ({"cap": 50}, "cap`: 50 should be less than or equal to 1"),
        ({"rehearsal": 0.1}, "Name their file with --rehearsal"),
        ("absent.yaml", "absent.yaml: No such file"),
    ],
)
def test_a_bad_rule_is_explained_and_an_earlier_result_is_kept(tmp_path, rule, message):
    out = write(tmp_path / "rows.jsonl", [{"earlier": 1}])
    with pytest.raises(WinnowError, match=message):
        winnow.retain(LOGS, rule, out=out)
    assert out.read_text() == '{"earlier": 1}\n'


def test_the_output_never_replaces_a_log_and_is_never_read_as_one(tmp_path):
    file = write(tmp_path / "logs.jsonl", LOGS)
    with pytest.raises(WinnowError, match="is one of the inputs"):
        winnow.retain(tmp_path, "all", out=file)
    with pytest.raises(WinnowError, match="is one of the inputs"):
        winnow.retain(LOGS, "all", rehearsal=file, out=file)
    first, second = (winnow.retain(tmp_path, "all", out=tmp_path / "rows.jsonl") for _ in "12")
    assert first == second


def test_a_rule_that_ranks_says_when_there_is_nothing_to_rank_by():
    with pytest.warns(UserWarning, match="same score"):
        winnow.retain([row | {"reward": 1} for row in LOGS], {"top_share": 0.5})


def test_published_tool_calls_change_only_as_templates_need(public_data):
    file = next(public_data("trajectories").glob("tau_bench/*.json"))
    logged = [row["traj"] for row in json.loads(file.read_bytes()) if row["reward"] == 1]
    for message in (message for chat in logged for message in chat):
        message["content"] = message["content"] or ""
        for key in [key for key, value in message.items() if value is None]:
            del message[key]
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    assert [row["messages"] for row in winnow.retain(file, "all")] == logged != []


def test_a_score_that_is_no_number_is_an_error_and_not_a_tie():
    with pytest.raises(WinnowError, match=r"episodes\[0\]: `reward` is '#DIV/0!'"):
        winnow.retain([LOGS[0] | {"reward": "#DIV/0!"}, *LOGS[1:]], {"top_share": 0.5})


@pytest.mark.parametrize(
    ("logs", "success"),
    [("swe_agent", "all"), ("inspect_ai", "all"), ("verifiers_wiki_search", "reward>=1")],
)
def test_published_tool_calls_come_out_in_the_shape_that_templates_read(public_data, logs, success):
    rows = winnow.retain(public_data(f"trajectories/{logs}"), "all", success=success)
    calls = [call for row in rows for m in row["messages"] for call in m.get("tool_calls") or ()]
    assert calls
    assert all({"name", "arguments"} <= call["function"].keys() for call in calls)


def test_parquets_padding_and_pandas_notation_leave_the_calls_as_they_were(tmp_path):
    table = pd.DataFrame(LOGS)
    table.to_parquet(tmp_path / "logs.parquet")
    table.to_csv(tmp_path / "logs.csv", index=False)
    for name in ("logs.parquet", "logs.csv"):
        rows = winnow.retain(tmp_path / name, "all")[:2]
        assert [row["tools"] for row in rows] == [TOOLS] * 2
        assert [row["messages"][2] for row in rows] == [row["messages"][2] for row in LOGS[:2]]


def test_counts_named_like_parts_of_a_reply_stay_out_of_it():
    counts = {"tool_calls": 2, "reasoning": 0.5, "tools": 3, "id": "e1", "source": "gsm8k/17"}
    (row,) = winnow.retain([{"prompt": "P", "completion": "C", "success": 1} | counts], "all")
    assert row["messages"][-1] == {"role": "assistant", "content": "C"}
    assert (row["id"], row["source"], "tools" in row) == ("e1", "gsm8k/17", False)
