"""A run's folder is read with no option. These folders are made up, in each trainer's layout."""

import json
import struct
from pathlib import Path

import pyarrow
import pytest
from pyarrow import feather

from winnow import WinnowError
from winnow.logs.read.metric_names import meanings, plain_key
from winnow.logs.read.run import read_run
from winnow.records import Episode
from winnow.util.notes import Notes

ROW = {"prompt": "Double 3.", "completion": "6"}


def at(step, /, **more):
    return [ROW | {"completion": f"{step} {n}", "reward": n, **more} for n in (0, 1)]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Writes files into a folder, and reads it. A list is written as JSON lines."""
    monkeypatch.chdir(tmp_path)

    def read(files, **options):
        for name, content in files.items():
            (path := Path("my_run", name)).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, list | dict):
                rows = content if isinstance(content, list) else [content]
                content = "".join(json.dumps(row) + "\n" for row in rows)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        read.episodes, notes = [], Notes()
        logs = read_run(options.pop("path", "my_run"), read.episodes.append, notes, **options)
        read.said, read.warned = " ".join(notes.read), " ".join(notes.warnings)
        read.outcomes = [e.success if e.judged else None for e in read.episodes]
        read.values = {name: metric.values for name, metric in logs.metrics.items()}
        return logs

    return read


EPISODES = {f"rollouts/step_{step}.jsonl": at(step) for step in (1, 2)}


@pytest.mark.parametrize(
    ("metric", "keys"),
    {
        "entropy": "actor/entropy policy/policy_entropy entropy/mean optim/entropy token_entropy",
        "kl": "actor/kl_loss actor/ppo_kl train/kl objective/kl",
        "held_out": "val-core/gsm8k/acc/mean@1 val/test_score/openai/gsm8k eval/all/avg_score "
        "eval_reward val/reward val_reward/mean eval/aime/avg@16 eval/math_pass1 "
        "test/env/all/correct eval_rewards/accuracy_reward/mean",
        "train_success": "train/accuracy success_rate env/all/correct reward/avg_pass_at_1",
        "train_reward": "critic/score/mean critic/rewards/mean reward/avg_raw_reward reward/mean "
        "train/reward mean_reward env/all/reward/total",
        "reply_length": "response_length/mean train/response_length completions/mean_length "
        "completion_length completion_len/mean generate/avg_num_tokens",
        "truncated": "response_length/clip_ratio completions/clipped_ratio is_truncated/mean",
        "equal_rewards": "frac_reward_zero_std",
        "reward/format": "rewards/format_reward_func/mean format_reward env/all/format",
        "held_out/format": "val-aux/gsm8k/format/mean@1 eval_rewards/format_reward/mean",
    }.items(),
)
def test_each_trainers_name_for_a_metric_is_known(metric, keys):
    assert [key for key in keys.split() if metric not in meanings(plain_key(key))] == []


@pytest.mark.parametrize(
    "key",
    "kl_coef actor/entropy_coeff reward_std critic/score/max best_accuracy eval_runtime "
    "prompt_length/clip_ratio val-aux/gsm8k/acc/best@8/mean mean_token_accuracy num_correct "
    "eval_samples_per_second timing_s/reward reward/std".split(),
)
def test_a_setting_a_spread_or_a_time_is_no_metric(key):
    assert meanings(key) == {}


def event(step, tag, value, as_tensor=False):
    def field(number, body):
        return bytes([number << 3 | 2, len(body)]) + body

    number = struct.pack("<f", value)
    scalar = field(8, b"\x08\x01" + field(4, number)) if as_tensor else b"\x15" + number
    body = bytes([16, step]) + field(5, field(1, field(1, tag.encode()) + scalar))
    return struct.pack("<QI", len(body), 0) + body + bytes(4)


HISTORY = [{"step": 0, "eval_accuracy": 0.25}, {"step": 1, "entropy": 1.5}]
HISTORY.append({"step": 2, "entropy": 0.5, "eval_accuracy": 0.75})
LONG = [(0, "eval_accuracy", 0.25), (1, "entropy", 1.5), (2, "entropy", 0.5)]
LONG.append((2, "eval_accuracy", 0.75))
LAYOUTS = {
    "lines": {"metrics.jsonl": HISTORY},
    "nested": {"log.jsonl": [{"step": n, "data": {key: value}} for n, key, value in LONG]},
    "long": {"m.csv": "step,tag,value\n" + "".join(f"{n},{k},{v}\n" for n, k, v in LONG)},
    "kinds of row": {
        "log.jsonl": [
            {"type": "eval" if "eval" in key else "train", "grpo_step": n, "optimizer_step": 8 * n}
            | {key.removeprefix("eval_"): value}
            for n, key, value in LONG
        ]
    },
    "lists": {
        "history.json": {
            "steps": [0, 1, 2],
            "entropy": [None, 1.5, 0.5],
            "val_acc": [0.25, None, 0.75],
        }
    },
    "by step": {"scores.json": {str(row["step"]): row for row in HISTORY}},
    "checkpoints": {
        "checkpoint-1/trainer_state.json": {"log_history": HISTORY[:2]},
        "checkpoint-2/trainer_state.json": {"log_history": HISTORY},
    },
    "a file for each score": {
        "m.jsonl": [{"step": 1, "entropy": 1.5}, {"step": 2, "entropy": 0.5}],
        "scores/base.json": {"accuracy": 0.25},
        "scores/cp2.json": {"accuracy": 0.75},
    },
    "a row for each problem": {
        "m.jsonl": [{"step": 1, "entropy": 1.5}, {"step": 2, "entropy": 0.5}],
        "base.jsonl": [{"id": n, "correct": n < 1} for n in range(4)],
        "checkpoint-2.jsonl": [{"id": n, "correct": n < 3} for n in range(4)],
    },
    "a folder for each split": {
        "train/events.out.tfevents.1": b"".join(event(*row) for row in LONG[1:3]),
        "val/events.out.tfevents.1": event(0, "acc", 0.25) + event(2, "acc", 0.75),
    },
    "W&B": {
        "export.csv": "Step,r - global_step,r - entropy,r - val/acc\n5,0,,.25\n6,1,1.5,\n7,2,.5,.75"
    },
    "TensorBoard": {"tb/events.out.tfevents.1.a": b"".join(event(*row) for row in LONG)},
    "tensors": {"events.out.tfevents.1.a": b"".join(event(*row, True) for row in LONG)},
    "resumed": {
        "a/events.out.tfevents.1.a": b"".join(event(*r) for r in [*LONG[:2], (2, "entropy", 9)]),
        "b/events.out.tfevents.2.a": b"".join(event(*row) for row in LONG[2:]),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_metrics_are_found_beside_the_episodes(run, layout):
    logs = run(EPISODES | LAYOUTS[layout])
    assert run.values["entropy"] == {1: 1.5, 2: 0.5}
    assert run.values["held_out"] == {0: 0.25, 2: 0.75}
    assert logs.metrics["entropy"].file.startswith("my_run/")
    assert (logs.name, len(run.episodes), run.warned) == ("my_run", 4, "")


def test_a_damaged_file_of_metrics_is_a_warning(run):
    events = b"".join(event(*row) for row in LONG)[:-9]
    run(EPISODES | {"events.out.tfevents.1": events, "m.csv": "step,kl\n1,2\n2,high\n"})
    assert run.values["held_out"] == {0: 0.25}
    run({"ragged.csv": "step,kl\n1,2\n2,3,4\n"})
    assert "ragged.csv, line 3: 3 cells" in run.warned
    assert "event 4 is cut short" in run.warned
    assert "m.csv, line 3: `kl` is 'high'" in run.warned


def test_a_count_may_have_a_mark_between_thousands(run):
    scores = 'step,val_acc,num_examples\n1,0.5,"1,024"\n'
    logs = run({"step_1.csv": "text,success,num_tokens\na,1,1.200\n", "scores.csv": scores})
    assert (run.episodes[0].reply_tokens, logs.metrics["held_out"].sizes) == (1200, {1: 1024})


def test_named_signals_win_and_a_column_can_be_chosen_in_a_found_file(run):
    files = EPISODES | {"m.jsonl": [{"step": 1, "entropy": 1, "val_acc": 0.5, "mine": 0.1}]}
    run(files, signals=[{"step": 1, "entropy": 2}], columns={"benchmark": "mine"})
    assert (run.values["entropy"], run.values["held_out"]) == ({1: 2}, {1: 0.1})


def test_side_files_take_one_line_and_a_data_set_is_no_episodes(run):
    side = {f"timing_{n}.json": {"seconds": n} for n in range(30)}
    side |= {"config.json": {}, "ids.json": "[1, 2]", "data/train.jsonl": [ROW] * 3}
    run(EPISODES | side)
    assert len(run.episodes) == 4
    assert run.said.count("Skipped 32 side files") == 1
    assert "my_run/data/train.jsonl. Name any such file" in run.warned


def test_summary_lines_are_metrics_and_no_episodes(run):
    summary = {"accuracy": 0.5, "avg_response_length": 7, "num_samples": 2}
    logs = run({f"iter_{n}.jsonl": [{"lr": 0.1}, *at(n), summary] for n in (1, 2)})
    assert run.outcomes == [False, True] * 2
    assert run.values["reply_length"] == {1: 7, 2: 7}
    assert logs.metrics["train_success"].sizes == {1: 2, 2: 2}


@pytest.mark.parametrize("pattern", ["{}.jsonl", "{}/results.jsonl", "eval_{}_answers.jsonl"])
def test_base_comes_first_and_final_last(run, pattern):
    run({pattern.format(name): at(name)[:1] for name in ("cp100", "final", "cp20", "base")})
    placed = {e.messages[-1].content.split()[0]: e.generation for e in run.episodes}
    assert placed == {"base": 0, "cp20": 20, "cp100": 100, "final": 180}


@pytest.mark.parametrize(
    "pattern", ["{}/step_{}.jsonl", "{}/{}/a.jsonl", "{}_step{}/a.jsonl", "{}_step{}.jsonl"]
)
def test_two_runs_are_named_and_never_merged(run, pattern):
    files = {pattern.format(s, n): at(f"{s}{n}") for s in ("seed1", "seed2") for n in (1, 2)}
    with pytest.raises(WinnowError, match=r"2 runs: .*seed1.*seed2.*never merged.*--against"):
        run(files)
    run({}, path=[Path("my_run", name) for name in files])
    assert "read as one run" in run.warned


def test_runs_are_named_by_the_folders_that_hold_their_metrics_too(run):
    files = {f"{s}/dumps/rl_step_{n}/a.jsonl": at(f"{s}{n}") for s in "ab" for n in (1, 2)}
    with pytest.raises(WinnowError, match=r"winnow diagnose my_run/a --against my_run/b\."):
        run(files)


def test_series_of_files_that_differ_by_a_word_are_read_with_a_warning(run):
    run({f"{s}_step_{n}.jsonl": at(f"{s}{n}") for s in ("code", "math") for n in (1, 2)})
    assert "code_step_*.jsonl, math_step_*.jsonl hold the same steps" in run.warned


def test_two_runs_in_one_file_are_never_merged(run):
    rows = [row for name in "ab" for n in (1, 2) for row in at(name, step=n, run_name=name)]
    with pytest.raises(WinnowError, match="2 runs: `a`, `b`"):
        run({"log.jsonl": rows})


@pytest.mark.parametrize(
    "pattern", ["rank_{0}/step_{1}.jsonl", "step_{1}/env{0}/a.jsonl", "step_{1}/rollouts_{0}.jsonl"]
)
def test_the_shares_of_workers_are_one_run(run, pattern):
    run({pattern.format(rank, n): at(f"{rank}{n}") for rank in range(3) for n in (1, 2)})
    assert sorted(e.generation for e in run.episodes) == [1] * 6 + [2] * 6
    assert not run.warned


@pytest.mark.parametrize(
    ("rewards", "outcomes", "is_warned"),
    [
        ({"reward": [0, 2]}, [False, True], False),
        ({"score": [0, 0.1, 1]}, [False, False, True], True),
        ({"score": [0, 0.1]}, [False, False], True),
        ({"reward": [0.2, 0.5, 0.7]}, [None] * 3, True),
        (
            {"reward": [1, 2], "format_reward": [1, 1], "accuracy_reward": [0, 1]},
            [False, True],
            False,
        ),
        ({"rewards": [{"format": 1, "answer": n} for n in (0, 1)]}, [False, True], False),
        ({"style_reward": [0, 1], "judge_reward": [1, 1]}, [None, None], True),
        ({"game_reward": [0, 0], "format_penalty": [-1, -1]}, [False, False], False),
        ({"style_reward": [0, 0], "judge_reward": [0, 0]}, [False, False], False),
        ({"note": ["a", "b"]}, [None, None], False),
    ],
)
def test_partial_credit_is_never_a_success(run, rewards, outcomes, is_warned):
    """Each reward is in a file of its own, so that no one file shows what the full reward is."""
    rows = [ROW | {name: held[n] for name, held in rewards.items()} for n in range(len(outcomes))]
    run({f"step_{n}.jsonl": [row] for n, row in enumerate(rows)})
    assert run.outcomes == outcomes
    assert ("--success" in run.warned) == is_warned


def test_what_an_episode_logged_is_read_and_never_stored(run):
    more = {"format_reward": 1, "answer_reward": 0, "group_id": 7, "advantage": -0.5}
    more |= {"finish_reason": "length", "usage": {"prompt_tokens": 3, "completion_tokens": 9}}
    run({"val/step_5.jsonl": [ROW | more]})
    (found,) = run.episodes
    assert (found.reward, found.reward_parts) == (1, {"format": 1, "answer": 0})
    assert (found.cut_off, found.prompt_tokens, found.reply_tokens) == (True, 3, 9)
    assert (found.group_id, found.generation, found.split) == ("7", 5, "evaluation")
    assert Episode.model_validate_json(found.model_dump_json()).reward_parts == {}


def said(text):
    return {"role": "assistant", "content": text}


def items(text):
    part = {"type": "output_text", "text": text}
    return [{"id": "ws_1", "type": "web_search_call"}, {"type": "message", "content": [part]}]


ASKED = {"role": "user", "content": "q"}
PAIRS = [("no", 0), ("yes", 1)]
SHAPES = {
    "lists": [{"prompt": "q", "responses": ["no", "yes"], "rewards": [0, 1]}],
    "attempts": [{"prompt": "q", "outputs": [{"text": t, "reward": r} for t, r in PAIRS]}],
    "SkyRL": [{"input_prompt": "q", "output_response": t, "score": [0, r]} for t, r in PAIRS],
    "verl's table": {
        "columns": ["step", "input_1", "output_1", "score_1", "input_2", "output_2", "score_2"],
        "data": [[7, "q", "no", 0, "q", "yes", 1]],
    },
    "ART": {
        "trajectories": [
            {"messages_and_choices": [ASKED, {"index": 0, "message": said(t)}], "reward": r}
            for t, r in PAIRS
        ]
    },
    "Responses items": [{"input": [ASKED], "output": items(t), "reward": r} for t, r in PAIRS],
    "a whole response": [
        {
            "responses_create_params": {"input": [ASKED]},
            "response": {"output": items(t)},
            "reward": r,
        }
        for t, r in PAIRS
    ],
    "events among others": [
        {"event": "start", "data": {"lr": 0.1}},
        *(
            {"event": "rollout", "data": {"prompt": "q", "response": t, "reward": r}}
            for t, r in PAIRS
        ),
        {"event": "update", "data": {"reward": 0.5}},
    ],
    "events of each turn": [
        *({"episode_id": r, "step": 0, "event": "prompt", "text": "q"} for _, r in PAIRS),
        *({"episode_id": r, "step": 1, "event": "action", "text": t} for t, r in PAIRS),
        *({"episode_id": r, "step": 2, "event": "end", "reward": r} for _, r in PAIRS),
    ],
    "messages": [line for t, r in PAIRS for line in (ASKED, said(t), {"type": "end", "reward": r})],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_log_gives_the_same_episodes(run, shape):
    run({"step_7.jsonl": SHAPES[shape]})
    found = [(e.generation, e.task_id, e.messages[-1].content, e.success) for e in run.episodes]
    assert found == [(7, "q", "no", False), (7, "q", "yes", True)]


def test_an_arrow_file_is_read_and_a_broken_one_is_named(run):
    feather.write_feather(pyarrow.Table.from_pylist(at(1)), "a.arrow")
    run({"step_1.arrow": Path("a.arrow").read_bytes()})
    assert run.outcomes == [False, True]
    with pytest.raises(WinnowError, match=r"step_2\.arrow is not a whole Arrow file"):
        run({"step_2.arrow": Path("a.arrow").read_bytes()[:-40]})


def read_public(path):
    episodes, notes = [], Notes()
    return read_run(path, episodes.append, notes), episodes, notes


@pytest.mark.parametrize(
    ("name", "episodes", "successes", "steps"),
    [
        ("runs/math_grpo_d", 320, 56, 40),
        ("runs/countdown", 1200, 431, 12),
        ("runs/wordle_wandb", 32, 0, 4),
        ("runs/math_expert_iteration", 10_240, 4786, 5),
        ("trajectories/arrow_dataset", 100, 0, 1),
    ],
)
def test_a_real_run_is_read_whole_with_no_warning(public_data, name, episodes, successes, steps):
    logs, found, notes = read_public(public_data(name))
    assert (len(found), sum(e.success for e in found)) == (episodes, successes)
    assert len({e.generation for e in found}) == steps
    assert (logs.name, notes.warnings) == (Path(name).name, {})


def test_a_real_validation_score_has_its_step_0_and_its_size(public_data):
    metrics = read_public(public_data("runs/math_grpo_d"))[0].metrics
    held_out = metrics["held_out"]
    assert [round(held_out.values[step], 2) for step in (0, 15, 25)] == [0.04, 0.48, 0]
    assert (held_out.key, set(held_out.sizes.values())) == ("answer_accuracy", {1024})
    assert list(metrics["entropy"].values) == list(range(1, 41))


def test_a_real_event_file_gives_the_share_of_groups_with_equal_rewards(public_data):
    shares = read_public(public_data("runs/addition_trl"))[0].metrics["equal_rewards"].values
    assert (len(shares), round(sum(shares.values()) / len(shares), 2)) == (300, 0.63)
