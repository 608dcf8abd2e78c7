"""The verdict on planted logs, through the real embedder."""

from random import Random
from statistics import fmean

import pytest
from planted_logs import COLLAPSE, GOOD, PRUNING, STEADY, WEAK, logs, policy, signal

from winnow import diagnose
from winnow.diagnosis.verdict import series_signals
from winnow.diagnosis.verdict.run import SeriesPoint

KINDS = list(GOOD)
NARROWING = [KINDS] * 2 + [KINDS[:3]] + [KINDS[:1]] * 3  # a curriculum


def verdicts(result):
    return [generation.verdict for generation in result.generations]


def readings(result):
    return {name: found.reading for name, found in result.generations[-1].signals.items()}


def test_an_unchanged_policy_is_steady_and_what_is_missing_is_unknown():
    result = diagnose(logs(STEADY))
    assert verdicts(result) == ["inconclusive"] + ["steady"] * 5
    assert list(readings(result).values()) == ["healthy"] * 3 + ["unknown"] * 2
    assert not result.motions


def test_pruning_loses_the_weak_basins_and_no_task():
    result = diagnose(logs(PRUNING))
    assert result.verdict == "pruning"
    assert not {"warning", "collapse"} & set(verdicts(result))
    assert [result.generations[end].clusters for end in (0, -1)] == [8, 4]
    lost = [basin for basin in result.basins if basin.lost_in]
    assert {basin.name for basin in lost} == {"delete (shred)", "logrotate", "sqlite3", "ffmpeg"}
    assert not any(basin.only_solver_of for basin in lost)
    rates = result.motion_rates
    assert rates["dissipation"].value + rates["consolidation"].value == pytest.approx(4 / 7)
    assert rates["nucleation"].value == 0 < rates["nucleation"].high


def test_a_collapse_is_dated_explained_and_names_the_tasks_that_went_with_a_basin():
    result = diagnose(logs(COLLAPSE), loop="rejection")
    assert (result.verdict, result.began, result.last_healthy) == ("collapse", 6, 5)
    assert "Success on the same prompts fell" in result.rests_on[0]
    assert "pass@8" in result.rests_on[1]
    assert "to 2 for 4 task types" in " ".join(result.reasons)
    assert result.checkpoint.step in (4, 5)
    assert {task.task for task in result.changes.tasks_lost} == {
        f"t{n}" for n in range(60) if n % 4 > 1
    }
    assert {"gzip", "scp"} <= {shift.text for shift in result.changes.steps.fell}
    pair = result.changes.pair
    before, after = result.examples[pair.before], result.examples[pair.after]
    assert (before.task, before.success, after.success) == (after.task, True, False)
    (gzip,) = (basin for basin in result.basins if basin.name == "compress (gzip)")
    assert set(gzip.only_solver_of) == {f"t{n}" for n in range(2, 60, 4)}
    assert "gzip /srv/" in result.examples[gzip.examples[0]].text
    assert "cap any one cluster" in " ".join(result.advice)
    assert "clipping" not in " ".join(result.advice)
    assert "clipping" in " ".join(diagnose(logs(COLLAPSE), loop="rl").advice)


@pytest.mark.parametrize(
    ("design", "options"),
    [
        ({"typed": False}, {}),
        ({"fresh": True}, {}),
        ({"fresh": True, "attempts": 1, "tasks": 480}, {}),
        ({"fresh": True, "typed": False}, {"task_types": 4}),
        ({"tasks": 4, "attempts": 120, "typed": False}, {}),
    ],
)
def test_pruning_and_collapse_are_told_apart_in_each_design(design, options):
    assert diagnose(logs(PRUNING, **design), **options).verdict == "pruning"
    assert diagnose(logs(COLLAPSE, **design), **options).verdict == "collapse"


@pytest.mark.parametrize(("chance", "verdict"), [(0.12, "warning"), (0.02, "collapse")])
def test_a_task_type_that_succeeds_less_often_is_a_collapse_only_once_it_is_out_of_reach(
    chance, verdict
):
    weakened = policy(weak=0) | {"table": [(WEAK["table"], 1, chance)]}
    result = diagnose(logs([policy(weak=0)] * 2 + [weakened] * 5, tasks=16, attempts=16))
    assert result.verdict == verdict


def test_each_verdict_rests_on_what_was_known_by_then():
    rows = logs(COLLAPSE)
    entropy = signal("entropy", 1, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1)
    whole = diagnose(rows, signals=entropy).generations
    for end in (2, 4, 6):
        early = diagnose([row for row in rows if row["generation"] <= end], signals=entropy[:end])
        assert early.generations == whole[:end]


def test_the_order_of_rows_changes_nothing():
    rows = logs(COLLAPSE)
    one, other = diagnose(rows), diagnose(Random(0).sample(rows, len(rows)))
    assert (one.reasons, one.motions) == (other.reasons, other.motions)


@pytest.mark.parametrize("more", [{"attempts": 80}, {"tasks": 600}])
def test_ten_times_the_episodes_raise_no_alarm_and_move_no_count(more):
    later = [
        row | {"generation": row["generation"] + 3} for row in logs(STEADY[:3], seed=1, **more)
    ]
    result = diagnose(logs(STEADY[:3]) + later)
    assert set(verdicts(result)[1:]) == {"steady"}
    assert {generation.clusters for generation in result.generations} == {8}


def test_robust_variance_has_no_bias_from_the_sample_and_its_interval_is_over_tasks():
    def last(rows):
        return diagnose(rows).generations[-1].robust_variance

    small = diagnose(logs(STEADY[:1] * 16, tasks=8, attempts=2), pool=1).generations
    large = last(logs(STEADY[:1], tasks=400))
    assert fmean(g.robust_variance.value for g in small) == pytest.approx(large.value, rel=0.08)
    rows = logs([policy(0)], tasks=8, attempts=50)
    by_task, by_episode = last(rows), last([row | {"task": n} for n, row in enumerate(rows)])
    assert by_task.high - by_task.low > 4 * (by_episode.high - by_episode.low)


@pytest.mark.parametrize("typed", [True, False])
def test_a_changing_curriculum_is_no_narrowing(typed):
    rows = logs(STEADY, fresh=True, typed=typed, mixes=NARROWING)
    result = diagnose(rows, task_types=None if typed else 4)
    assert set(verdicts(result)) <= {"steady", "inconclusive"}
    assert readings(result)["pass_at_k"] == "unknown"


def test_a_curriculum_shows_in_the_prompts_words_where_nothing_else_tells():
    rows = logs(STEADY, tasks=400, attempts=1, fresh=True, mixes=NARROWING)
    rows = [row | {"prompt": f"Tidy the {row.pop('task_type')}."} for row in rows]
    result = diagnose(rows, task_types=4, columns={"task_type": "none"})
    assert result.verdict == "inconclusive"
    assert "the prompts changed (`cache` went from 2" in " ".join(result.reasons)


def test_runs_on_fixed_prompts_settle_what_fresh_ones_cannot():
    rows = logs(COLLAPSE, fresh=True, typed=False)
    assert diagnose(rows).verdict == "inconclusive"
    fixed = logs(COLLAPSE, typed=False, attempts=16)
    result = diagnose(rows, evaluation=[row for row in fixed if row["generation"] % 2])
    assert result.judged_on == "evaluation"
    assert (result.verdict, readings(result)["pass_at_k"]) == ("collapse", "collapsing")
    assert result.generations[5].signals["pass_at_k"].note.startswith("As of generation 5")


def test_narrowing_for_no_gain_is_a_warning():
    def equally_good(weak):
        return {k: [(c, share, 0.8) for c, share, _ in cs] for k, cs in policy(weak).items()}

    result = diagnose(logs([equally_good(weak) for weak in (0.5, 0.4, 0.25, 0.1, 0)], tasks=200))
    assert result.verdict == "warning"
    assert "levelled off" in result.reasons[0]


@pytest.mark.parametrize(
    ("course", "signals", "expected"),
    [
        (STEADY, signal("held_out", 0.6, 0.6, 0.57, 0.53, 0.5, 0.46), "warning"),
        (PRUNING, signal("held_out", 0.6, 0.6, 0.6, 0.6, 0.57, 0.53, 0.5, 0.46), "collapse"),
        (STEADY, signal("entropy", 1.5, 1.3, 1.0, 0.7, 0.4, 0.2), "steady"),
        (PRUNING, signal("entropy", 1.2, 1.0, 0.9, 0.85, 0.8, 0.8, 0.79, 0.8), "pruning"),
    ],
)
def test_the_benchmark_and_entropy_enter_the_verdict(course, signals, expected):
    assert diagnose(logs(course), signals=signals).verdict == expected


def test_one_lost_basin_makes_no_collapse_of_a_fall_while_variance_holds():
    """Every command is tried as often as before and works less often, and `shred` never does."""
    worse = {
        kind: [(it, share, 0.7 * chance * ("shred" not in it)) for it, share, chance in commands]
        for kind, commands in policy().items()
    }
    result = diagnose(logs(STEADY[:3] + [worse] * 3, tasks=600, attempts=1))
    last = result.generations[-1]
    assert last.success.reading == "collapsing" and last.diversity_fell
    assert result.verdict == "warning"


def test_falling_pass_at_k_with_diversity_intact_is_a_warning():
    rows = logs(STEADY, tasks=120, typed=False)
    for row in rows:
        row["success"] &= row["generation"] < 4 or int(row["task"][1:]) < 80
    assert diagnose(rows).verdict == "warning"


@pytest.mark.parametrize(
    ("values", "reading"),
    [
        ([0.6, 0.61, 0.59, 0.6, 0.61, 0.595], "healthy"),
        ([0.6, 0.6, 0.6, 0.6, 0.45, 0.45], "collapsing"),
        ([0.3, 0.45, 0.6, 0.6, 0.55, 0.5, 0.45, 0.4], "collapsing"),
        ([0.6, 0.5, 0.66, 0.52, 0.63, 0.51], "unknown"),
        ([0.6, 0.6], "unknown"),
    ],
)
def test_a_benchmark_is_read_against_its_own_noise(values, reading):
    assert (
        series_signals.held_out([SeriesPoint(n, v) for n, v in enumerate(values)]).reading
        == reading
    )


def test_scores_on_the_same_questions_are_compared_in_pairs():
    items = [0.1, 0.5, 0.9] * 10

    def reading(paired):
        scores = [[item * kept for item in items] for kept in (1, 0.8)]
        points = [SeriesPoint(n, fmean(s), 0.06, s * paired) for n, s in enumerate(scores)]
        return series_signals.held_out(points).reading

    assert (reading(True), reading(False)) == ("collapsing", "unknown")


@pytest.mark.parametrize(
    ("values", "reading"),
    [
        ([1, 0.6, 0.3], "collapsing"),
        ([1, 0.4, 0.1, 0.1, 0.11], "collapsing"),
        ([1, 0.4, 0.1, 0.5, 0.9], "healthy"),
        ([0.88**n for n in range(24)], "collapsing"),
        ([1, 0.3, 0.32, 0.3], "unknown"),
        ([1, 0.9, 0.8, 0.75, 0.74], "healthy"),
    ],
)
def test_entropy_collapses_only_by_a_fast_and_unbroken_fall(values, reading):
    assert (
        series_signals.entropy([SeriesPoint(n, v) for n, v in enumerate(values)]).reading == reading
    )


def test_too_little_data_is_inconclusive_and_says_how_much_to_log():
    result = diagnose(logs(COLLAPSE, tasks=4, attempts=1))
    assert set(verdicts(result)) == {"inconclusive"}
    assert result.last_healthy is None
    assert "300 or more successes" in " ".join(result.to_log)


def test_logs_with_no_failure_have_no_success_rate_and_no_pass_at_k():
    result = diagnose([row for row in logs(COLLAPSE) if row["success"]])
    last = result.generations[-1]
    assert (last.success_rate.value, last.signals["pass_at_k"].value, result.k) == (None,) * 3
    assert result.verdict == "inconclusive"  # the lost types may no longer be posed
    won = [row for row in logs(COLLAPSE[4:]) if row["success"]]
    assert diagnose(won, task_types=4).verdict == "collapse"
    assert diagnose([row for row in logs(PRUNING) if row["success"]]).verdict == "pruning"


def test_losing_every_success_is_a_collapse():
    dead = [row | {"generation": 3, "success": False} for row in logs(STEADY[:1])]
    assert diagnose(logs(STEADY[:2]) + dead).verdict == "collapse"


def test_a_strategy_displaced_by_a_worse_one_is_a_collapse_though_success_holds():
    def merged(chance):
        late = policy(0) | {"video": [(GOOD["cache"], 1, chance)]}
        course = [policy(0.5)] * 3 + [late] * 2
        return diagnose(logs(course, tasks=32, typed=False), task_types=4)

    result = merged(0.35)
    assert (result.verdict, result.generations[-1].success.reading) == ("collapse", "healthy")
    assert "scp" in result.rests_on[0].partition("succeeded")[0]
    assert merged(0.9).verdict == "pruning"


def test_a_new_basin_nucleates_and_a_neighbour_consolidates():
    def only(*commands):
        return {"cache": [(command, 1, 0.9) for command in commands]}

    near = ["gzip {0}; scp {0} b:", "gzip {0}; rsync {0} b:"]
    course = [only("rm {}", "sed {}", *near)] * 2 + [only("rm {}", near[0], "truncate {}")] * 2
    motions = {(m.generation, m.kind, m.basin, m.into) for m in diagnose(logs(course)).motions}
    assert motions == {
        (3, "nucleation", "empty (truncate)", None),
        (3, "dissipation", "sed", None),
        (3, "consolidation", "compress (gzip), copy (rsync)", "compress (gzip), copy (scp)"),
    }


def test_clusters_that_follow_the_task_are_warned_of_and_carry_no_verdict():
    topics = "violin granite salmon tundra ledger comet walnut harbour plasma saddle quilt opera"
    rows = logs(STEADY[:2], tasks=12, attempts=16, typed=False)
    rows = [row | {"summary": topics.split()[int(row["task"][1:])]} for row in rows]
    result = diagnose(rows, task_types=4)
    assert "follow the task" in result.warnings[0]
    assert readings(result)["clusters"] == "unknown"


@pytest.mark.parametrize(
    "evaluation",
    [
        [row for row in logs(COLLAPSE, seed=1) if row["generation"] < 4],
        logs(COLLAPSE, attempts=1),
        logs(STEADY[:1])[:5],
    ],
)
def test_an_old_greedy_or_tiny_evaluation_hides_no_collapse(evaluation):
    assert diagnose(logs(COLLAPSE, typed=False), evaluation=evaluation).verdict == "collapse"


def test_a_benchmark_from_before_the_fall_vouches_for_nothing():
    rows = logs(STEADY[:3] + PRUNING[4:6], fresh=True, typed=False)
    for scores, reading in ((3, "unknown"), (5, "healthy")):
        result = diagnose(rows, signals=signal("held_out", *[0.6] * scores))
        assert readings(result)["held_out"] == reading


def test_a_step_that_is_still_being_written_lifts_no_alarm_but_a_recovery_does():
    rows = logs([*COLLAPSE, PRUNING[-1]])
    assert diagnose(rows[: 7 * 480 + 10]).verdict == "collapse"
    assert diagnose(rows).verdict == "pruning"


def test_replies_with_no_readable_method_are_judged_by_their_success_alone():
    result = diagnose([row | {"text": "先删除缓存"} for row in logs(STEADY[:3])])
    assert (result.verdict, readings(result)["variance"]) == ("steady", "unknown")
    assert "diversity" not in result.reasons[0]
    assert "Nearly all successes are bare answers" in result.warnings[0]


def test_falling_success_on_fresh_prompts_is_a_warning():
    rows, rng = logs(STEADY[:4], fresh=True), Random(0)
    for row in rows:
        row["success"] &= row["generation"] < 3 or rng.random() < 0.5
    result = diagnose(rows)
    assert result.verdict == "warning"
    assert "Success on the same mix of task types fell" in result.rests_on[0]


def test_a_long_tail_of_strategies_is_not_read_as_few_clusters():
    tools = [f"{verb}_{thing}" for verb in "get ban fix".split() for thing in ("car", "map", "tax")]
    tools += "violin granite salmon tundra ledger comet walnut harbour plasma saddle quilt".split()
    rng = Random(0)
    rows = [row | {"summary": "; ".join(rng.sample(tools, 3))} for row in logs(STEADY[:2])]
    result = diagnose(rows)
    assert "too small to count" in result.warnings[0]
    assert (result.verdict, readings(result)["clusters"]) == ("steady", "unknown")


def test_entropy_that_crashes_in_one_step_is_an_alarm_unless_that_is_the_first():
    def reading(*values):
        return series_signals.entropy(
            [SeriesPoint(n, value) for n, value in enumerate(values, 1)]
        ).reading

    assert reading(1, 1, 1, 0.05) == reading(1, 1, 1, 0.05, 0.051, 0.05) == "collapsing"
    assert reading(1, 0.2, 0.21, 0.2) == "unknown"
