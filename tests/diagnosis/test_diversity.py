import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from planted import episode
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_mutual_info_score, homogeneity_score

import winnow
from winnow.config.settings import DiversitySettings, EmbedderSettings
from winnow.diagnosis.diversity import projection
from winnow.diagnosis.diversity.clustering import Basins
from winnow.diagnosis.diversity.embedding import Embedder, cached_embedder
from winnow.diagnosis.diversity.encoders import ONNX_NAME
from winnow.diagnosis.diversity.projection import Projection, hdbscan_clusters, variance
from winnow.diagnosis.diversity.space import Space
from winnow.diagnosis.summaries.summary import summarise
from winnow.diagnosis.verdict.lineage import diversity
from winnow.records import Action
from winnow.records.diagnosis import EpisodeSummary
from winnow.rollout.evaluation.scores import evaluation
from winnow.util.cache import Cache
from winnow.worlds.disk.repertoire import COMMANDS

FOUR = ["rm -rf", "gzip", "truncate -s", "chmod -R; rm -r"]


@pytest.fixture(scope="module")
def embedder():
    return Embedder(EmbedderSettings())


def basins_of(embedder, *generations):
    steps = embedder.embed(summary for summaries in generations for summary in summaries)
    basins = Basins(Space(steps, generations[0]), DiversitySettings().basin_distance)
    for summaries in generations:
        basins.add(Counter(summaries))
    names = basins.names
    return {summary: names[basin] for summary, basin in basins.of.items()}


def measure(embedder, successes, failures=()):
    return lineage_of(embedder, successes, failures).unseen


def lineage_of(embedder, successes, failures, tasks=10, generations=1, held_out=(0.5, 0.6)):
    """Measure a lineage whose generations are all alike."""
    summaries = [*successes, *failures]
    episodes = [
        EpisodeSummary(
            episode=f"{split}{n}",
            split=split,
            task_id=str(n % tasks),
            task_type=None,
            success=n < len(successes),
            summary=text,
        )
        for split in ("evaluation", "rollout")
        for n, text in enumerate(summaries)
    ]
    steps = embedder.embed(summaries)
    projection = Projection.fit(Space(steps, summaries).place(summaries))
    scores = [evaluation([], 4, {}, list(held_out))] * generations
    return diversity([episodes] * generations, scores, steps, projection, DiversitySettings())


def test_basins_follow_what_a_command_does(embedder):
    assert basins_of(embedder, ["rm -rf", "rm -f", "rm", "gzip", "gzip -f", "truncate -s"]) == {
        **dict.fromkeys(["rm -rf", "rm -f", "rm"], "delete (rm)"),
        **dict.fromkeys(["gzip", "gzip -f"], "compress (gzip)"),
        "truncate -s": "empty (truncate)",
    }


@pytest.mark.parametrize("most_used", [0, 8, 10])
def test_each_way_of_the_warm_start_has_a_basin_that_says_what_it_does(embedder, most_used):
    commands = [command.format(path="/srv/a", holder="cron") for command in COMMANDS]
    summaries = [summarise(episode(actions=[Action(input=command)])) for command in commands]
    found = basins_of(embedder, summaries + [summaries[most_used]] * 30)
    assert [found[summary] for summary in summaries] == [
        "delete (rm)",
        "delete (find)",
        "empty (truncate)",
        "empty (cp)",
        "empty (rm and touch)",
        "compress (gzip)",
        "compress (xz)",
        "compress (bzip2)",
        "unlock (chmod), delete (rm)",
        "unlock (chmod), delete (find)",
        "move (scp and rm)",
        "stop process (pkill)",
        "stop process (killall)",
        "delete (unlink)",
        "delete (shred)",
        "move (mv)",
        "measure (du)",
        "list (ls)",
    ]


def test_an_option_can_turn_a_program_to_another_purpose(embedder):
    assert list(basins_of(embedder, ["tar -zfc"] * 3 + ["tar -zxf"] * 2 + ["chmod"]).values()) == [
        "compress (tar)",
        "unpack (tar)",
        "set permissions (chmod)",
    ]


@pytest.mark.parametrize("around", ["df; du; ls; {}; df", "get_user; list_orders; {}; write_log"])
def test_shared_steps_do_not_merge_strategies(embedder, around):
    found = basins_of(embedder, [around.format(core) for core in ("rm", "gzip", "truncate", "scp")])
    assert set(found.values()) == {
        "delete (rm)",
        "compress (gzip)",
        "empty (truncate)",
        "copy (scp)",
    }


def test_a_basin_keeps_its_name_and_takes_in_later_variants(embedder):
    found = basins_of(embedder, ["rm -f", "gzip"], ["ls; rm -rf"] * 50 + ["scp"])
    assert found["ls; rm -rf"] == found["rm -f"] == "delete (rm)" != found["scp"]


def test_a_basin_with_no_named_method_is_shown_by_its_first_usual_excerpt():
    usual = "<think>Hello.\nFind the largest files, and compress them.</think>"
    later = "Find the largest files, and then compress them!"
    replies = {1: [later, *[usual] * 4, *["By induction."] * 5], 2: [later] * 10}
    rows = [
        {"generation": number, "prompt": f"Task {n}", "completion": text, "success": True}
        for number, texts in replies.items()
        for n, text in enumerate(texts)
    ]
    names = [basin.name for basin in winnow.diagnose(rows).basins]
    assert names == ["“Find the largest files, and compress them.”", "induction"]


def test_order_moves_a_strategy_less_than_another_step_does(embedder):
    summaries = ["edit; pytest", "pytest; edit", "edit; submit"]
    one, reversed_, other = Space(embedder.embed(summaries), ["ls"]).place(summaries)
    assert 0.98 > one @ reversed_ > one @ other


def test_clusters_of_real_commands_follow_what_they_do_and_not_what_they_name(
    embedder, public_data
):
    commands = public_data("nl2bash/all.cm").read_text(encoding="utf-8").split("\n")
    effects = {
        "delete": r"\brm\b|-delete",
        "chmod": r"\bchmod\b",
        "grep": r"\bgrep\b",
        "copy": r"\bcp\b",
        "move": r"\bmv\b",
        "archive": r"\btar\b",
        "count": r"\bwc\b",
    }
    labelled = [  # all of them start with `find`, and name one kind of file
        (summarise(episode(actions=[Action(input=command)])), does[0], names[0])
        for command in commands
        for does in [[name for name, sign in effects.items() if re.search(sign, command)]]
        for names in [re.findall(r"\*\.(\w+)", command)]
        if command.startswith("find ") and len(does) == len(names) == 1
    ]
    summaries, does, names = zip(*labelled, strict=True)
    found = basins_of(embedder, summaries)
    basins = [found[summary] for summary in summaries]
    assert homogeneity_score(does, basins) > 0.9
    assert adjusted_mutual_info_score(does, basins) > 0.65
    # People delete some kinds of file and search others, so even the effects tell of the names.
    told = [adjusted_mutual_info_score(names, labels) for labels in (basins, does)]
    assert told[0] < told[1] + 0.05


@pytest.mark.parametrize("successes", [["rm"] * 50, ["rm -rf"] * 25 + ["rm -f"] * 25 + ["gzip"]])
def test_one_tight_blob_is_one_strategy(embedder, successes):
    assert measure(embedder, successes).clusters == 1


def test_a_step_past_the_embedders_limit_is_embedded_whole(embedder):
    opening = "look at the disk and then " * 100
    one, other = embedder.encode([opening + "delete", opening + "compress"]).values()
    assert len(embedder.pieces(opening)) > 1
    assert "".join(embedder.pieces(opening)) == opening
    assert one @ other < 0.9999


def test_onnx_runtime_gives_the_vectors_of_sentence_transformers(embedder):
    texts = [*FOUR, "get_user", "Vieta's formula", "naïve 解法 🙂", "", "look at the disk " * 200]
    onnx = Embedder(EmbedderSettings(name=ONNX_NAME))
    ours, theirs = onnx.encode(texts), embedder.encode(texts)
    np.testing.assert_allclose([ours[t] for t in texts], [theirs[t] for t in texts], atol=1e-5)
    np.testing.assert_allclose(onnx.encode(["gzip"])["gzip"], ours["gzip"], atol=1e-6)


def test_a_diagnosis_imports_no_library_that_is_slow_to_load(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_CACHE", str(tmp_path))
    rows = [{"generation": n % 2, "success": n > 2, "summary": FOUR[n % 4]} for n in range(9)]
    program = f"import sys, winnow; winnow.diagnose({rows}, out='out'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=tmp_path)
    slow = {"torch", "transformers", "sklearn", "scipy.stats", "pandas"}
    assert {"onnxruntime", *slow} & set(loaded.split()) == {"onnxruntime"}


def test_another_embedder_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(winnow.WinnowError, match=r"pip install '\.\[embedders\]'"):
        cached_embedder("intfloat/e5-small-v2")


def test_a_cached_text_is_not_embedded_again_and_no_model_is_loaded(tmp_path):
    cache = Cache(tmp_path / "cache", "model")
    first = Embedder(EmbedderSettings(), cache).embed(FOUR)
    absent = Embedder(EmbedderSettings(name=str(tmp_path)), cache)
    np.testing.assert_equal(absent.embed(FOUR), first)
    assert Cache(tmp_path / "cache", "another model").get(["gzip"]) == {}


def test_a_damaged_cache_costs_only_time(tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("WINNOW_CACHE", str(tmp_path))
    (tmp_path / "embeddings-1.sqlite").write_text("not a database" * 100)
    assert cached_embedder(EmbedderSettings().name).embed(["gzip"])
    assert "WINNOW_CACHE" in caplog.text


def blobs(seed):
    rng = np.random.default_rng(seed)
    return np.repeat(np.eye(40)[:3] * 10, 30, axis=0) + rng.normal(0, 0.1, (90, 40))


def test_the_tables_hold_the_papers_numbers():
    points = Projection.fit(blobs(0))(blobs(0))
    assert points.shape == (90, 32)
    largest = np.linalg.eigvalsh(np.cov(blobs(0).T, ddof=0))[8:]
    assert variance(points) == pytest.approx(largest.sum())
    assert hdbscan_clusters(points) == 3


@pytest.mark.parametrize("rows", [35, 90])
def test_the_projection_is_scikit_learns(rows):
    vectors = blobs(0)[:rows]
    expected = PCA(32, svd_solver="full").fit_transform(vectors)
    np.testing.assert_allclose(Projection.fit(vectors)(vectors), expected, atol=1e-8)


def test_hdbscan_takes_a_sample_of_very_many_points(monkeypatch):
    monkeypatch.setattr(projection, "MOST_POINTS", 50)
    monkeypatch.setattr(projection, "_hdbscan", lambda points: len(np.unique(points, axis=0)))
    assert (hdbscan_clusters(blobs(0)), hdbscan_clusters(blobs(0)[:20])) == (50, 20)


def test_strategy_diversity_is_the_papers_recipe_and_reuses_its_projection():
    *_, fitted = winnow.strategy_diversity(blobs(0))
    later = blobs(1)[:60]
    spread, clusters, pca = winnow.strategy_diversity(later.tolist(), fitted)
    points = PCA(32).fit(blobs(0)).transform(later)
    assert pca is fitted
    assert spread == pytest.approx(points.var(axis=0).sum(), rel=1e-12)
    assert clusters == HDBSCAN(min_cluster_size=5, copy=True).fit_predict(points).max() + 1 == 2


def test_strategy_diversity_takes_few_points_and_refuses_none():
    assert winnow.strategy_diversity([[0, 0], [0, 2]])[:2] == (pytest.approx(1), 0)
    with pytest.raises(winnow.WinnowError, match="a row for each episode"):
        winnow.strategy_diversity([])


def test_general_questions_alone_do_not_show_that_a_study_keeps_its_ability(embedder):
    sizes = {"tasks": 4, "generations": 2, "held_out": [0.5, 0.6] * 20}
    found = lineage_of(embedder, ["gzip"] * 2, ["gzip"] * 14, **sizes).diagnosis
    assert found.generations[-1].signals["held_out"].reading == "healthy"
    assert found.verdict == "inconclusive"


@pytest.mark.parametrize("failures", [["ls"], ["ls", "df"]])
@pytest.mark.parametrize("successes", [0, 1, 2, 4])
def test_too_few_successes_give_a_defined_result_and_a_reason(embedder, successes, failures):
    spread = measure(embedder, FOUR[:successes], failures)
    assert (spread.successes, spread.hdbscan_clusters) == (successes, None)
    assert spread.clusters == min(1, successes)
    assert (spread.robust_variance.value is None) == (successes < 2)
    assert (spread.variance is None) == (successes == 0 or successes + len(failures) < 2)
    assert len(spread.notes) == 2
