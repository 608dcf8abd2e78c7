"""The kinds of failure that real runs have, on planted logs, and what is said of them."""

import json
from pathlib import Path
from random import Random

import pytest

from winnow import WinnowError, diagnose
from winnow.diagnosis.replies.traits import traits_of
from winnow.diagnosis.report.charts import earlier_alarms
from winnow.diagnosis.report.terminal import summary_lines
from winnow.diagnosis.verdict.significance import Change
from winnow.records import Episode, read_record
from winnow.records.diagnosis import Diagnosis

WORKED = "We add the two numbers digit by digit, and carry where a sum passes nine. " * 2
STEPS = range(10, 61, 10)


def worked(answer):
    return f"{WORKED}<answer>{answer}</answer>"


def run(late_reply=worked, late_success=0.6, late_prompt="Add {}.", tasks=16):
    """A run on fresh prompts that succeeds 60% of the time, and changes from step 50 on."""
    rng, rows = Random(0), []
    for step in STEPS:
        for _ in range(tasks):
            number, late = rng.randrange(10**5, 10**6), step >= 50
            for attempt in range(4):
                rows.append(
                    {
                        "step": step,
                        "prompt": (late_prompt if late else "Add {}.").format(number),
                        "text": (late_reply if late else worked)(number + attempt),
                        "success": rng.random() < (late_success if late else 0.6),
                    }
                )
    return rows


def scores(name, *values):
    return [{"step": 10 * n, name: value} for n, value in enumerate(values)]


@pytest.mark.parametrize(
    ("reply", "kind", "shown"),
    [
        (lambda n: f"{WORKED}<answer>{n}</answer,", "broken_tags", "</answer,"),
        (lambda n: f"{WORKED}<answer>Cannot tell</answer>", "same_answer", "Cannot tell"),
        (lambda n: f"zuQo <answer>{n}</answer>", "junk_word", "zuQo"),
        (lambda n: f"<answer>{n}</answer>", "shortened", "<answer>"),
        (lambda n: f"{n} " + "and so on " * 30, "repetition", "and so on"),
        (lambda n: f"{WORKED}数字を足します {n}", "other_script", "数字"),
        (lambda n: f"{WORKED * 2}I cannot help with {n}.", "no_answer", "cannot help"),
    ],
)
def test_lost_ability_with_degenerate_replies_is_a_collapse_with_its_cause(reply, kind, shown):
    result = diagnose(run(reply, late_success=0.2))
    assert (result.verdict, result.causes[0].kind) == ("collapse", kind)
    assert shown in result.causes[0].quote
    assert result.examples[result.causes[0].example].step == 60
    assert result.checkpoint.step <= 40


def test_junk_is_a_warning_before_ability_falls_but_short_right_answers_are_none():
    assert diagnose(run(lambda n: f"zuQo <answer>{n}</answer>")).verdict == "warning"
    assert diagnose(run(lambda n: f"<answer>{n}</answer>", late_success=0.9)).verdict == "steady"


def test_another_script_is_no_alarm_while_ability_holds_and_no_cause_if_the_prompt_has_it():
    def reply(n):
        return f"{WORKED}数字を足します <answer>{n}</answer>"

    assert diagnose(run(reply)).verdict == "steady"
    assert not diagnose(run(reply, late_success=0, late_prompt="Add {} 数字")).causes


def test_a_game_with_one_prompt_has_its_cause_named():
    rows = run(lambda n: f"{WORKED}<answer>{n}</answer,", late_success=0.2)
    result = diagnose([row | {"prompt": "Guess my number."} for row in rows])
    assert (result.verdict, result.causes[0].kind) == ("collapse", "broken_tags")


def test_a_run_that_hardly_ever_succeeds_is_a_warning_unless_something_else_rises():
    rows = [row | {"success": n % 80 == 0} for n, row in enumerate(run(tasks=24))]
    result = diagnose(rows)
    assert (result.verdict, result.checkpoint) == ("warning", None)
    assert result.rests_on == ["Only 8 of 576 attempts (1.4%) succeeded."]
    rising = scores("held_out", 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
    assert diagnose(rows, signals=rising).verdict == "steady"


def test_success_that_rises_as_the_validation_score_falls_points_to_the_reward():
    falling = scores("held_out", 0.5, 0.5, 0.5, 0.45, 0.4, 0.3, 0.2)
    result = diagnose(run(late_success=0.95), signals=falling)
    assert "whether the reward can be earned without solving" in result.advice[1]


def test_an_earlier_alarm_about_the_replies_says_what_raised_it():
    rows = run(lambda n: f"zuQo <answer>{n}</answer>")
    result = diagnose([row | {"success": row["success"] and row["step"] < 60} for row in rows])
    (said,) = earlier_alarms(result)
    assert said.startswith("The verdict was `warning` at step 50. 100% of the replies at step 50")


def test_a_dead_model_is_a_collapse_whatever_it_writes():
    assert diagnose(run(late_success=0)).verdict == "collapse"


@pytest.mark.parametrize("harder", ["Integrate {}.", "Add {0}{0}."])
def test_harder_prompts_are_not_taken_for_lost_ability(harder):
    result = diagnose(run(late_success=0.25, late_prompt=harder))
    assert result.verdict == "inconclusive"
    assert "the prompts changed" in result.rests_on[0]


def test_a_rising_validation_score_outweighs_a_fall_on_fresh_prompts():
    rising = scores("held_out", 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
    assert diagnose(run(late_success=0.25)).verdict == "warning"
    assert diagnose(run(late_success=0.25), signals=rising).verdict == "steady"


def test_the_checkpoint_is_the_best_by_validation_at_its_true_step_though_steps_are_pooled():
    signals = scores("held_out", 0.3, 0.4, 0.5, 0.6, 0.5, 0.3, 0.3)
    result = diagnose(run(), signals=signals, pool=2)
    assert (result.verdict, result.checkpoint.step) == ("warning", 30)
    assert result.ability[0].source == "validation"
    assert [point.step for point in result.ability[0].points] == [0, *STEPS]


def test_entropy_alarms_only_where_ability_is_not_measured():
    falling = scores("entropy", 1.6, 1.5, 1.2, 0.8, 0.4, 0.2, 0.1)
    held = diagnose(run(), signals=falling)
    assert (held.verdict, held.checkpoint.step) == ("steady", 60)
    assert diagnose(run(), signals=falling, success="none").verdict == "warning"


def said(result):
    return " ".join(" ".join(summary_lines(result, Path("out"))).split())


def with_rewards(rows, reward):
    return [{"reward": reward(row.pop("success"), n), **row} for n, row in enumerate(rows)]


def test_a_logged_mean_reward_is_the_rate_of_success_where_rewards_take_two_values():
    rows = with_rewards(run(late_success=0, tasks=1), lambda won, _: 1 if won else -1)
    result = diagnose(rows, signals=scores("reward", 0.2, 0.2, 0.2, 0.2, 0.3, -1, -1))
    assert diagnose(rows).verdict == "inconclusive"
    assert (result.verdict, result.checkpoint.step) == ("collapse", 40)
    assert "fell from 65% at step 40 to 0%" in result.rests_on[0]


def test_an_inconclusive_run_keeps_its_best_checkpoint_and_not_its_latest():
    assert diagnose(run(late_success=0, tasks=1)).checkpoint.step <= 40


@pytest.mark.parametrize(("late", "verdict"), [(0.9, "steady"), (0.02, "collapse")])
def test_a_graded_reward_stands_in_where_no_outcome_is_known(late, verdict):
    rows = with_rewards(run(late_success=late), lambda won, n: 2.5 * won + n % 97 / 1000)
    result = diagnose(rows, signals=scores("entropy", 1.6, 1.5, 1.2, 0.8, 0.4, 0.2, 0.1))
    assert result.verdict == verdict
    assert result.rests_on[0].startswith("The mean reward")
    assert (result.ability[0].name, result.ability[0].is_rate) == ("mean reward", False)
    assert "none with a known outcome" in said(result)


def test_a_small_dip_in_a_reward_that_rose_to_zero_is_no_alarm():
    rewards = scores("reward", -3, -2, -1, -0.1, -0.1, -0.4, -0.4)
    signals = [row | {"reward_stderr": 0.01} for row in rewards]
    assert diagnose(run(), signals=signals, success="none").verdict == "steady"


def test_a_warning_about_the_replies_stands_until_the_fault_is_gone():
    def verdict(last_share):
        rows = run(tasks=40)
        for number, row in enumerate(rows):
            if number % 8 < 8 * {50: 1, 60: last_share}.get(row["step"], 0):
                row["text"] += f" zuQo {number}"
            row["success"] = number % 5 < 2
        return diagnose(rows).verdict

    assert (verdict(3 / 8), verdict(0)) == ("warning", "steady")


def test_a_dip_that_recovered_is_told_and_is_no_rise():
    rows = run()
    for number, row in enumerate(rows):
        row["success"] = row["step"] not in (20, 30) and number % 5 > 0
    text = said(diagnose(rows))
    assert "steady. At step 60. The last alarm was a collapse, at step 30." in text
    assert "Ability holds" in text


def test_padding_is_no_part_of_a_reply():
    result = diagnose(run(lambda n: worked(n) + "<|endoftext|>" * 200))
    assert result.verdict == "steady"
    assert result.generations[-1].replies.length == result.generations[0].replies.length


def test_metrics_alone_are_refused_with_what_to_log(tmp_path):
    lines = map(json.dumps, scores("entropy", 1.0, 0.9, 0.8))
    (tmp_path / "metrics.jsonl").write_text("\n".join(lines))
    with pytest.raises(WinnowError, match=r"metrics.jsonl holds metrics.*log_completions"):
        diagnose(tmp_path)


def test_a_first_score_that_has_only_the_plainer_step_is_kept(tmp_path):
    rows = scores("val-core/math/acc/mean@1", 0.1, 0.3, 0.4, 0.5)
    rows[1:] = [row | {"training/global_step": row["step"]} for row in rows[1:]]
    for name, lines in {"log": rows, "rollouts": run(tasks=2)}.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert [point.step for point in diagnose(tmp_path).logged["held_out"]] == [0, 10, 20, 30]


def test_format_rising_while_accuracy_falls_is_flagged():
    rows = run(late_success=0.2)
    for number, row in enumerate(rows):
        row["accuracy_reward"] = float(row.pop("success"))
        row["format_reward"] = float(row["step"] >= 50 or number % 2)
    result = diagnose(rows, success="accuracy_reward>=1")
    assert [cause.kind for cause in result.causes] == ["format_over_accuracy"]
    assert result.generations[-1].replies.rewards["format"] == 1


def test_groups_with_equal_rewards_and_identical_replies_are_counted():
    texts = {"a": ["x"] * 2, "b": ["x", "y"], "c": ["y", "z"], "d": ["x", "z"]}
    rows = [
        {"step": 1, "task": task, "text": text, "success": text == "x"}
        for task, group in texts.items()
        for text in group
    ]
    replies = diagnose(rows).generations[0].replies
    assert (replies.equal_reward_groups, replies.identical_groups, replies.length) == (0.5, 0.25, 1)
    assert replies.truncated is None


def test_unknown_outcomes_are_not_failures():
    def episode(number, row):
        known = row["step"] < 50 or number % 4 == 0
        return Episode(
            id=str(number),
            generation=row["step"],
            task_id=row["prompt"],
            messages=[{"role": "assistant", "content": "rm -r /tmp/x"}],
            success=known and number % 16 > 0,
            judged=known,
        )

    result = diagnose([episode(number, row) for number, row in enumerate(run())])
    last = result.generations[-1]
    assert (last.unknown_outcomes, last.success_rate.value) == (48, 0.75)
    assert result.basins[0].uses[-1].unknown_outcomes == 48
    assert result.verdict != "collapse"


def test_no_interval_is_empty_or_out_of_range():
    signals = scores("held_out", 0.99, 1, 1, 0.5, 0, 0.01, 0)
    result = diagnose(run(late_success=0, tasks=3), signals=signals)
    rates = [point for series in result.ability for point in series.points]
    rates += [e for g in result.generations for e in (g.robust_variance, g.success_rate)]
    others = [signal for g in result.generations for signal in g.signals.values()]
    assert all(0 <= e.low < e.high <= 1 for e in rates if e.low is not None)
    assert all(0 <= e.low < e.high for e in others if e.low is not None)
    assert result.generations[-1].success_rate.high > 0.5  # of three tasks


def test_a_score_has_one_interval_in_its_signal_and_in_its_series():
    result = diagnose(run(), signals=scores("held_out", 99, 97, 100, 99, 96, 100, 98))
    charted = {point.step: (point.low, point.high) for point in result.ability[0].points}
    for generation in result.generations[1:]:
        signal = generation.signals["held_out"]
        assert (signal.low, signal.high) == charted[generation.generation]
        assert signal.low < signal.high <= 100


def test_a_change_with_no_spread_is_given_no_interval():
    assert "interval" not in Change(1, 0.5, 0.25, error=1e-9, dof=5).describe()
    assert "interval" in Change(1, 0.5, 0.25, error=0.05, dof=5).describe()


@pytest.mark.parametrize(
    "text",
    [
        "wc -l </etc/passwd",
        "```js\nlet myVar\n```",
        "call getUser(3)",
        "<a>1</a >",
        "cut off </answ",
    ],
)
def test_code_and_cut_off_text_are_neither_junk_nor_broken_tags(text):
    messages = [{"role": "assistant", "content": text}]
    traits = traits_of(Episode(id="", generation=1, task_id="", messages=messages, success=True))
    assert (traits.broken_tag, traits.junk_words) == (None, [])


def test_a_diagnosis_of_the_first_release_opens(tmp_path):
    nothing = {"value": None, "low": None, "high": None}
    generation = dict.fromkeys(["episodes", "successes", "analysed", "analysed_successes"], 1)
    generation |= dict.fromkeys(
        ["success_rate", "robust_variance", "within_prompt_variance"], nothing
    )
    generation |= dict.fromkeys(["variance", "evaluation", "task_types"])
    generation |= {"generation": 1, "first_step": 1, "clusters": 1, "signals": {}}
    generation |= {"diversity_fell": False, "verdict": "inconclusive"}
    stored = {"format": 1, "verdict": "inconclusive", "began": 1, "last_healthy": None, "k": None}
    stored |= {"judged_on": "episodes", "generations": [generation], "motion_rates": {}}
    for name in ("reasons", "highlights", "advice", "to_log", "basins", "motions", "warnings"):
        stored[name] = []
    (tmp_path / "diagnosis.json").write_text(json.dumps(stored))
    opened = read_record(tmp_path / "diagnosis.json", Diagnosis)
    assert (opened.checkpoint, opened.causes, opened.generations[0].collapsing) == (None, [], [])
