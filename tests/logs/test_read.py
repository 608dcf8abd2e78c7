import csv
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from winnow.diagnosis.summaries.summary import summarise
from winnow.errors import WinnowError
from winnow.logs.read.episodes import Reader
from winnow.logs.read.metrics import read_signals
from winnow.util import json_io
from winnow.util.notes import Notes
from winnow.util.text_files import MAX_LINE

ROWS = [
    {"generation": 2, "task": "a", "success": True, "text": "rm -f 'é, x'; ls"},
    {"generation": 2, "task": "7", "success": False, "text": 'echo "a"\ngzip b'},
    {"generation": 10, "task": "a", "success": True, "text": "scp a b:"},
]
CLEAN = [(2, "a", True, "rm -f; ls"), (2, "7", False, "echo; gzip"), (10, "a", True, "scp")]


def jsonl(rows=ROWS):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def table(rows=ROWS, **style):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), **{"lineterminator": "\n", **style})
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def changed(name, *values):
    return [row | {name: value} for row, value in zip(ROWS, values, strict=True)]


def renamed(**names):
    return [{names.get(key, key): value for key, value in row.items()} for row in ROWS]


def without(*names):
    return [{key: value for key, value in row.items() if key not in names} for row in ROWS]


@pytest.fixture
def read(tmp_path):
    """Writes files, and reads them: the one file itself, or else their folder."""

    def run(files, success=None, **chosen):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, pd.DataFrame):
                content = content.to_parquet()
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        run.notes = Notes()
        path = tmp_path / next(iter(files)) if len(files) == 1 else tmp_path
        episodes = Reader(run.notes, chosen, success).files([path])
        return [(e.generation, e.task_id, e.success, summarise(e)) for e in episodes]

    return run


CHATS = [
    {**row, "messages": [{"role": "user", "content": "q"}, {"role": "assistant", "content": reply}]}
    for row, reply in zip(without("text"), (row["text"] for row in ROWS), strict=True)
]
SAVED = {
    "plain.jsonl": jsonl(),
    "bom-crlf-blank.jsonl": "\ufeff" + jsonl().replace("}\n", "}\r\n\r\n"),
    "no-last-newline.ndjson": jsonl().rstrip(),
    "zipped.jsonl.gz": gzip.compress(jsonl().encode()),
    "pretty.jsonl": "".join(json.dumps(row, indent=2) + "\n" for row in ROWS),
    "list.json": json.dumps(ROWS, indent=2),
    "list-misnamed.jsonl": json.dumps(ROWS),
    "lines-misnamed.json": jsonl(),
    "wrapped.json": json.dumps({"run": "x", "episodes": ROWS}),
    "wandb.table.json": json.dumps({"columns": [*ROWS[0]], "data": [[*r.values()] for r in ROWS]}),
    "unknown.log": jsonl(),
    "plain.csv": table(),
    "semicolons.csv": "\ufeff" + table(delimiter=";", lineterminator="\r\n"),
    "titled.csv": "Episodes of the run, by generation\n\n" + table() + ",,,\n\n",
    "excel.csv": "sep=;\n" + table(delimiter=";"),
    "tabs.tsv": table(delimiter="\t", lineterminator="\r", quoting=csv.QUOTE_ALL),
    "zipped.csv.gz": gzip.compress(table().encode()),
    "joined.csv": table(ROWS[:1]) + table(ROWS[1:]),
    "words.csv": table(changed("success", "yes", "FALSE", "1.0")),
    "comma.csv": table(changed("success", "1,0", "0,0", "1"), delimiter=";"),
    "signed.jsonl": jsonl(changed("success", 1.0, -1.0, 1)),
    "labels.csv": table(changed("generation", "v2", "2.0", "step_10")),
    "numbered.jsonl": jsonl(changed("task", "a", 7.0, " a")),
    "headings.csv": table(renamed(generation="Global Step", task="taskId", success=" Reward")),
    "others.jsonl": jsonl(renamed(generation="iteration", text="generation", success="score")),
    "chats.jsonl": jsonl(CHATS),
    "chats.csv": table(CHATS),
    "chats.parquet": pd.DataFrame(CHATS),
    "zipped.parquet.gz": gzip.compress(pd.DataFrame(ROWS).to_parquet()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, name):
    assert read({name: SAVED[name]}) == CLEAN
    assert not read.notes.warnings


@pytest.mark.parametrize(
    "pattern",
    ["{}.jsonl", "run_v7_step_{}.jsonl", "v{}.jsonl", "generation_{}/0.jsonl", "{}/a.json"],
)
def test_a_generation_is_read_from_a_name_in_numeric_order(read, pattern):
    rows = without("generation")
    files = {pattern.format(10): jsonl(rows[2:]), pattern.format(2): jsonl(rows[:2])}
    assert read(files | {"config.json": "{}"}) == CLEAN


@pytest.mark.parametrize(
    "pattern", ["epoch_0_step_{0}_{1}.jsonl", "gen2_step_{0}_{1}.jsonl", "step_{0}/dump/{1}.jsonl"]
)
def test_the_counter_that_varies_most_is_the_generation(read, pattern):
    names = [pattern.format(*place) for place in ((2, 0), (2, 1), (10, 0))]
    rows = without("generation")
    assert read({name: jsonl([row]) for name, row in zip(names, rows, strict=True)}) == CLEAN


def test_sibling_folders_are_evaluation_or_are_warned_of(read, tmp_path):
    read({f"{folder}/a.jsonl": jsonl() for folder in ("seed0", "seed1", "validation")})
    assert "were read as one run" in next(iter(read.notes.warnings))
    splits = [episode.split for episode in Reader(Notes()).files([tmp_path])]
    assert splits == ["rollout"] * 6 + ["evaluation"] * 3


def test_an_id_that_names_the_data_set_or_the_row_is_no_task(read):
    rows = [ROWS[0] | {"task": "gsm8k", "uid": n, "prompt": f"p{n // 4}"} for n in range(24)]
    assert len({task for _, task, _, _ in read({"a.jsonl": jsonl(rows)})}) == 6


def test_it_says_what_it_took_for_what_and_options_override_it(read):
    rows = [row | {"task_id": "same", "epoch": 1, "info": {"ok": 1}} for row in ROWS]
    assert {task for _, task, _, _ in read({"a.jsonl": jsonl(rows)})} == {"same"}
    assert "task: `task_id`" in next(iter(read.notes.read))
    found = read({"a.jsonl": jsonl(rows)}, "info.ok", task="task", generation="epoch")
    assert found == [(1, task, True, summary) for _, task, _, summary in CLEAN]


def test_with_no_task_id_the_prompt_is_the_task(read):
    opening = "The same long instruction. " * 9
    rows = [row | {"prompt": row.pop("task") + opening} for row in renamed()]
    one, other, again = (task for _, task, _, _ in read({"a.jsonl": jsonl(rows)}))
    assert one == again != other


def test_verls_dumps_take_acc_before_the_score(read):
    rows = renamed(generation="step", task="input", text="output", success="acc")
    assert read({"2.jsonl": jsonl([row | {"score": 0.3} for row in rows])}) == CLEAN
    assert "verl" in next(iter(read.notes.read))


def test_trls_rewards_are_listed_and_need_a_rule(read):
    rows = renamed(generation="step", task="prompt", text="completion", success="accuracy")
    frame = pd.DataFrame(rows).astype({"accuracy": float}).assign(advantage=0.1, tidy=[1, 1, 0.5])
    with pytest.raises(WinnowError, match=r"`accuracy` \(0 to 1\), `tidy` \(0.5 to 1\).*--success"):
        read({"completions_00010.parquet": frame})
    assert read({"completions_00010.parquet": frame}, "accuracy>=1") == CLEAN
    both = read({"completions_00010.parquet": frame}, "accuracy >= 1 and tidy > 0.5")
    assert [success for _, _, success, _ in both] == [True, False, False]


def test_the_harnesss_episodes_are_read_once_and_its_rows_success_is_not(read):
    def harness(row):
        reply = {"prompt": "q", "raw_response": f"```bash\n{row['text']}\n```", "success": True}
        ids = {"episode_id": "e", "generation_id": row["generation"], "score": 512.5}
        rest = {"container_variation": row["task"], "success": row["success"]}
        return ids | rest | {"prompt_responses": [reply], "raw_training_rows": []}

    export = jsonl([{"prompt": "q", "raw_response": "ls", "episode_score": 1, "success": True}])
    files = {
        "generation_2/all_episodes.jsonl": jsonl(map(harness, ROWS[:2])),
        "generation_10/all_episodes.jsonl": jsonl(map(harness, ROWS[2:])),
        "generation_2/exports/sft/x/sft_training_rows.jsonl": export,
    }
    assert read(files) == CLEAN
    with pytest.raises(WinnowError, match="means only that a model call returned"):
        read({"sft_training_rows.jsonl": export})
    with pytest.raises(WinnowError, match="holds several runs"):
        read({f"other/{name}": content for name, content in files.items()})


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.jsonl.gz"])
def test_a_last_row_cut_short_is_a_warning(read, name):
    content = {"json": json.dumps(ROWS), "csv": table()}.get(name.split(".")[-1], jsonl()).encode()
    content = gzip.compress(content, compresslevel=0)[:-8] if name.endswith("gz") else content
    assert read({name: content[:-12]}) == CLEAN[:2]
    assert "cut short" in next(iter(read.notes.warnings))


@given(st.integers(len(jsonl(ROWS[:2])) + 1, len(jsonl()) - 2))
def test_a_line_may_be_cut_anywhere(tmp_path_factory, length):
    (file := tmp_path_factory.mktemp("cut") / "a.jsonl").write_text(jsonl()[:length] + "\n")
    assert len(list(Reader(notes := Notes()).files([file]))) == 2
    assert list(notes.warnings) == [f"{file}, line 3 is cut short, and was left out."]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_last_line_cut_within_a_character_is_a_warning(read, name):
    rows = changed("text", ROWS[0]["text"], ROWS[1]["text"], "scp 磁")
    content = (table(rows) if name == "a.csv" else jsonl(rows)).encode()
    assert read({name: content[: content.index("磁".encode()) + 2]}) == CLEAN[:2]
    assert "cut short" in next(iter(read.notes.warnings))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.log", "a.jsonl.gz"])
@pytest.mark.parametrize(
    "encoding", ["gbk", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_text_that_is_not_utf8_is_refused_with_its_line_and_the_cure(read, name, encoding):
    rows = changed("text", "ls", "ls", "rm café x")
    content = (table(rows) if name == "a.csv" else jsonl(rows)).encode(encoding)
    line = 1 if encoding.startswith("utf") else 4 if name == "a.csv" else 3
    with pytest.raises(WinnowError, match=rf"{name}, line {line}: .*not UTF-8.*again as UTF-8"):
        read({name: gzip.compress(content) if name.endswith(".gz") else content})


def test_a_json_file_is_bounded_and_a_jsonl_file_is_not(read, monkeypatch):
    monkeypatch.setattr(json_io, "MAX_DOCUMENT", 150)
    assert read({"a.jsonl": jsonl()}) == CLEAN
    with pytest.raises(WinnowError, match=r"a\.json: a JSON file may have up to .* a \.jsonl file"):
        read({"a.json": json.dumps(ROWS, indent=1)})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", jsonl()[:30] + "\n" + jsonl(), "line 1: not valid JSON"),
        ("a.jsonl", jsonl() + "\nthe end\n", "line 5: not valid JSON"),
        ("a.jsonl", jsonl() + "[1]\n", "line 4: a row must be an object"),
        ("a.json", json.dumps(ROWS, indent=1).replace("false", "no!"), "line 11: not valid JSON"),
        ("a.json", json.dumps(changed("task", 1, None, 1), indent=1), "line 8, item 2: `task`"),
        ("a.jsonl", jsonl(ROWS + without("success")), "line 4: `success` is missing"),
        ("a.jsonl", jsonl(ROWS + without("text")), "line 4: `text` is missing"),
        ("a.jsonl", jsonl(changed("success", 1, 0.4, 0)), "line 2: .* is graded.*--success"),
        ("a.jsonl", jsonl(changed("success", 0, 1, -1)), "line 3: .* is graded"),
        ("a.jsonl", jsonl(changed("generation", 1, 1.5, 2)), "line 2: `generation` is 1.5"),
        ("a.jsonl", jsonl(changed("text", "a", [[1]], "b")), "line 2: `text` holds"),
        ("a.jsonl", jsonl(without("success")), "line 1: no column says whether"),
        ("a.jsonl", jsonl(without("text")), "line 1: .*--text-column"),
        ("a.csv", table(changed("success", 1, 0, "maybe")), "line 5: `success` is 'maybe'"),
        ("a.csv", table(changed("success", 1, "", 1)), "line 3: `success` is empty"),
        ("a.csv", table(changed("generation", 1, "final", 1)), "line 3: `generation` is 'final'"),
        ("a.csv", table() + "3,a,1\n" + "3,a,1,ls\n", "line 6: 3 cells under 4 headings"),
        ("a.csv", table() + '3,a,1,"ls\n3,a,1,ls\n', "line 6: a quote opens here"),
        ("a.csv", table() + '3,a,1,"ls\n3,a,1,"ls"\n', "line 6: .* Mend the row's quotes"),
        ("a.csv", "task,text,text\n1,2,3\n", "line 1: two columns are headed `text`"),
        ("a.parquet", pd.DataFrame(changed("task", "a", None, "b")), "row 2: `task` is missing"),
        ("a.parquet", "PAR1 and no more", "is not a whole Parquet file"),
        ("a.eval", "no zip", "cannot be unpacked"),
        ("a.xlsx", b"PK\x03\x04\0\0", "line 1: this is not UTF-8 text"),
        ("a.jsonl.gz", b"\x1f\x8b" + b"noise" * 9, "gzip is damaged"),
        ("a.jsonl", jsonl() + '{"a":' + "[" * 101 + "]" * 101 + "}\n", "line 4: .* 100 deep"),
        ("a.json", '{"a":' + "[" * 200_000, "line 1: .* 100 deep"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "data",
)
def test_a_bad_row_is_an_error_with_its_file_and_line(read, name, content, message):
    with pytest.raises(WinnowError, match=rf"{name}.*{message}"):
        read({name: content})


@pytest.mark.parametrize(
    ("name", "opening", "megabytes"),
    [("a.jsonl.gz", '{"text":"', 32), ("a.csv.gz", "text\n", 32), ("a.json.gz", '[{"a":"', 200)],
)
def test_an_endless_row_is_refused(read, name, opening, megabytes):
    endless = gzip.compress(opening.encode()) + gzip.compress(b"x" * MAX_LINE, 1) * 40
    with pytest.raises(WinnowError, match=rf"line \d.*up to {megabytes} MB"):
        read({name: endless})


def test_files_with_and_without_a_generation_do_not_mix(read):
    with pytest.raises(WinnowError, match=r"b\.jsonl tells no generation"):
        read({"a.jsonl": jsonl(), "b.jsonl": jsonl(without("generation"))})


def test_of_the_files_with_no_known_text_only_those_with_prose_get_a_warning(read):
    assert read({"a.jsonl": jsonl(), "metrics.csv": "step,entropy\n1,0.5\n"}) == CLEAN
    assert not read.notes.warnings
    assert read({"a.jsonl": jsonl(), "b.jsonl": jsonl(renamed(text="said"))}) == CLEAN
    assert "b.jsonl, line 1: no column holds what" in next(iter(read.notes.warnings))


@pytest.mark.parametrize("rule", ["success >", "success>high", ">=1"])
def test_a_rule_that_is_none_is_explained(read, rule):
    with pytest.raises(WinnowError, match="is no rule"):
        read({"a.jsonl": jsonl()}, rule)


def signals(source, **chosen):
    found = read_signals([source], chosen, Notes())
    return {name: found[name].series for name in ("entropy", "held_out") if name in found}


WANDB = (
    '"Step","run - train/global_step","run - actor/entropy","run - actor/entropy__MIN",'
    '"run - val-core/gsm8k/acc/mean@1"\n"0","10","0.9","0.1",""\n"1","20","0.5","0.1","0.6"\n'
)
HISTORY = [{"step": 10, "entropy": 0.9, "loss": 2}, {"step": 20, "entropy": 0.5, "epoch": 0.1}]
HISTORY.append({"step": 20, "eval_loss": 1, "eval_entropy": 7, "eval_accuracy": 0.6})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.csv", "Signals\ngeneration;Entropy;Held-out\nv10;0,9;\nv20;0,5;60%\n"),
        ("wandb.csv", WANDB),
        ("trainer_state.json", json.dumps({"global_step": 20, "log_history": HISTORY}, indent=2)),
    ],
)
def test_signals_are_read_from_each_kind_of_file(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert signals(tmp_path / name) == {
        "entropy": {10: (0.9, None), 20: (0.5, None)},
        "held_out": {20: (0.6, None)},
    }


def test_a_runs_name_a_length_and_a_sign_do_not_mislead():
    names = ["kl-loss - eval/gsm8k/length", "kl-loss - eval/gsm8k/accuracy", "entropy_loss"]
    rows = [{"step": 1, **dict(zip(names, (900, 0.4, -1.2), strict=True))}]
    found = signals(rows)
    assert found == {"entropy": {1: (1.2, None)}, "held_out": {1: (0.4, None)}}


def test_a_loss_as_benchmark_is_negated_and_an_error_column_is_taken():
    rows = [{"step": 1, "eval_loss": 2, "eval_loss_stderr": 0.1}]
    assert signals(rows, held_out="eval_loss")["held_out"] == {1: (-2, 0.1)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Step,a - entropy,b - entropy\n1,2,3\n", "holds several runs"),
        ("step,loss\n1,2\n", "no column holds entropy or a benchmark"),
        ("step,entropy\n1,0.5\n2,high\n", "line 3: `entropy` is 'high'"),
    ],
)
def test_bad_signals_are_explained(tmp_path, content, message):
    (tmp_path / "s.csv").write_text(content)
    with pytest.raises(WinnowError, match=message):
        read_signals([tmp_path / "s.csv"], {}, Notes())


def test_a_stray_quote_never_swallows_the_rest_of_a_table(read):
    lines = ["generation,task,success,text", *["1,t,True,rm x"] * 9]
    lines[3] = '1,t,True,"rm x'
    with pytest.raises(WinnowError, match="line 4: a quote opens here"):
        read({"a.csv": "\n".join(lines)})


@pytest.mark.parametrize("last", ["t,c", 't,"c d'])
def test_a_table_cut_within_its_last_line_is_a_warning(read, last):
    assert len(read({"a.csv": f"task,text,success\nt,a,True\nt,b,False\n{last}"})) == 2
    assert "line 4 is cut short" in next(iter(read.notes.warnings))


@pytest.mark.parametrize(
    ("last", "message"),
    [("t,c,", "is empty"), ("t,c,Fal", "is 'Fal'"), ('t,"c\nd', "if the file was cut short")],
)
def test_a_last_row_that_may_be_cut_or_wrong_is_an_error(read, last, message):
    with pytest.raises(WinnowError, match=f"line 4: .*{message}"):
        read({"a.csv": f"task,text,success\nt,a,True\nt,b,False\n{last}"})


@pytest.mark.parametrize(("steps", "expected"), [([1, 2, 1, 2], [1, 1, 2, 2]), ([5, 6, 7, 8],) * 2])
def test_a_column_that_starts_again_in_each_file_yields_to_their_names(tmp_path, steps, expected):
    for number in (1, 2):
        rows = [{"step": s, "success": 1, "text": "a"} for s in steps[2 * number - 2 :][:2]]
        (tmp_path / f"round_{number}.jsonl").write_text(jsonl(rows))
    assert [episode.generation for episode in Reader(Notes()).files([tmp_path])] == expected


def test_a_summary_or_a_split_that_first_appears_late_is_read():
    row = {"generation": 1, "success": 1, "text": "a"}
    *_, last = Reader(Notes()).objects([row] * 300 + [row | {"summary": "s", "split": "val"}], "r")
    assert (last.summary, last.split) == ("s", "evaluation")
