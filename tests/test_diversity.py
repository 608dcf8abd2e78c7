import os
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import episode

from winnow.config import DiversitySettings, EmbedderSettings
from winnow.diversity.embedding import Embedder
from winnow.diversity.measures import diversity
from winnow.diversity.projection import Projection, hdbscan_clusters, variance
from winnow.diversity.spread import robust_variance
from winnow.diversity.strategies import Strategy
from winnow.diversity.summary import summarise
from winnow.records import Action

FOUR = ["rm -rf", "gzip", "truncate -s", "chmod -R; rm -r"]


def summary(*commands):
    return summarise(episode(actions=[Action(input=command) for command in commands]))


@pytest.fixture(scope="module")
def embedder():
    return Embedder(EmbedderSettings())


def measure(embedder, successes, failures=()):
    strategies = [
        Strategy(
            episode=str(n),
            split="evaluation",
            task_id=str(n % 10),
            task_type=None,
            success=n < len(successes),
            summary=text,
        )
        for n, text in enumerate([*successes, *failures])
    ]
    vectors = embedder.embed([*successes, *failures])
    projection = Projection.fit(np.array([vectors[s.summary] for s in strategies]))
    return diversity([strategies], vectors, projection, DiversitySettings())


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm -rf /var/cache/apt", "rm -rf"),
        ("sudo /bin/rm -f -r '/tmp/a b' -- -x", "rm -rf"),
        ("rm a; rm b\nrm c # tidy", "rm"),
        ("truncate --size=0 app.log", "truncate --size"),
        ("truncate -s0 app.log", "truncate -s"),
        ("sort -o/tmp/secret.txt a", "sort -o"),
        ("cat /dev/null > app.log 2>/dev/null", "cat; overwrite"),
        (": > app.log", "overwrite"),
        ("ls >> list >/dev/null", "ls; append"),
        ("tar czf a.tgz a && rm a", "tar -zfc; rm"),
        ("find /var -type f -name '*.1' -delete", "find -name -type; delete"),
        ("find . -mtime +7 -exec gzip -f {} \\;", "find -mtime; gzip -f"),
        ("ls | xargs -I {} rm {}", "ls; xargs; rm"),
        ("if [ -f a ]; then rm a; fi", "if; test -f; rm"),
        ("for f in $(ls); do gzip $f || exit; done", "for; ls; gzip; or; exit"),
        ("bash -c 'rm -r a'", "rm -r"),
        ("apt-get clean", "apt-get clean"),
        ("/srv/secret.sh", "script"),
        ("=cmd|x", "script; x"),
        ("# only a comment", "nothing"),
    ],
)
def test_a_summary_keeps_programs_options_order_and_checks(command, expected):
    assert summary(command) == expected


def test_order_matters_and_actions_join():
    assert summary("df", "rm a") == "df; rm" != summary("rm a; df")


@given(st.text(alphabet="abrm -/;|&$()`'\"\\\n<>[]{}=.é\0", max_size=40))
def test_any_text_has_a_summary(text):
    assert summary(text)


def test_deep_nesting_has_a_summary():
    assert summary("$(" * 3000 + "ls" + ")" * 3000, "sudo " * 3000 + "ls")


def test_real_commands_have_summaries_without_paths():
    data = Path(os.environ.get("WINNOW_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (data / "nl2bash" / "all.cm").exists():
        pytest.skip("needs nl2bash/all.cm in the folder that WINNOW_DATA names")
    commands = (data / "nl2bash" / "all.cm").read_text(encoding="utf-8").splitlines()
    summaries = [summary(command) for command in commands]
    assert not [text for text in summaries if "/" in text or "." in text]
    assert summaries.count("nothing") < 0.01 * len(commands)


def test_basins_follow_what_a_command_does(embedder):
    result = measure(embedder, ["rm -rf", "rm -f", "rm", "gzip", "gzip -f", "truncate -s"])
    assert {point.summary: point.basin for point in result.points} == {
        **dict.fromkeys(["rm -rf", "rm -f", "rm"], "delete (rm)"),
        **dict.fromkeys(["gzip", "gzip -f"], "compress (gzip)"),
        "truncate -s": "empty (truncate)",
    }


@pytest.mark.parametrize("successes", [["rm"] * 50, ["rm -rf"] * 25 + ["rm -f"] * 25 + ["gzip"]])
def test_one_tight_blob_is_one_strategy(embedder, successes):
    assert measure(embedder, successes).unseen.clusters == 1


def test_two_strategies_differ_after_a_long_shared_opening(embedder):
    opening = "df -h; du -s; ls -l; " * 60
    one, other = embedder.embed([opening + "rm -rf", opening + "gzip"]).values()
    assert len(embedder.pieces(opening)) > 1
    assert "".join(embedder.pieces(opening)) == opening
    assert one @ other < 0.9999


def test_ten_times_the_successes_from_one_distribution_change_nothing(embedder):
    few, many = (measure(embedder, FOUR * n).unseen for n in (5, 50))
    assert few.clusters == many.clusters == 4
    vectors, rng = embedder.embed(FOUR), Random(0)

    def mean_variance(n):
        samples = ([vectors[s] for s in rng.choices(FOUR, k=n)] for _ in range(2000 // n))
        return np.mean([robust_variance(np.array(s), ["task"] * n).value for s in samples])

    assert mean_variance(5) == pytest.approx(mean_variance(200), rel=0.03)


def test_the_interval_resamples_tasks_not_episodes():
    vectors = np.repeat(np.eye(4), 25, axis=0)
    by_episode = robust_variance(vectors, [str(n) for n in range(100)])
    by_task = robust_variance(vectors, [str(n // 25) for n in range(100)])
    assert by_task.value == pytest.approx(0.75 * 100 / 99)
    assert by_task.high - by_task.low > 4 * (by_episode.high - by_episode.low)


def test_the_papers_numbers():
    rng = np.random.default_rng(0)
    vectors = np.repeat(np.eye(40)[:3] * 10, 30, axis=0) + rng.normal(0, 0.1, (90, 40))
    points = Projection.fit(vectors)(vectors)
    assert points.shape == (90, 32)
    assert variance(points) == pytest.approx(
        np.linalg.eigvalsh(np.cov(vectors.T, ddof=0))[8:].sum()
    )
    assert hdbscan_clusters(points) == 3


@pytest.mark.parametrize("failures", [[], ["ls"], ["ls", "df"]])
@pytest.mark.parametrize("successes", [0, 1, 2, 4])
def test_too_few_successes_give_a_defined_result_and_a_reason(embedder, successes, failures):
    spread = measure(embedder, FOUR[:successes], failures).unseen
    assert (spread.successes, spread.clusters, spread.hdbscan_clusters) == (successes,) * 2 + (
        None,
    )
    assert (spread.robust_variance.value is None) == (successes < 2)
    assert (spread.variance is None) == (successes == 0 or successes + len(failures) < 2)
    assert len(spread.notes) == 2
