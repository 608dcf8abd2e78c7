"""A diagnosis with nothing cached, and the published recipe on the same episodes."""

import json
import os
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from finished import Finished
from pairs import Pair, seconds
from sentence_transformers import SentenceTransformer

import winnow
from winnow.diagnosis.summaries.actions import cached_actions
from winnow.diagnosis.summaries.summary import cached_steps, summarise
from winnow.records import Episode, iter_episodes_without_tokens
from winnow.util.hub import model_folder

EPISODES = 20_000


def forget_summaries() -> None:
    cached_actions.cache_clear()
    cached_steps.cache_clear()


def beside_the_recipe(finished: Finished, last: int, cleanup: ExitStack) -> Pair:
    """Each generation has the attempts of every lineage, repeated if they are too few."""
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    logs, distinct = folder / "episodes.jsonl", 0
    with logs.open("w") as out:
        for generation in range(1, last + 1):
            files = finished.plan.results.glob(f"runs/*/*/*_{generation:02}/*episodes.jsonl")
            own = [
                episode for file in sorted(files) for episode in iter_episodes_without_tokens(file)
            ]
            size = EPISODES * generation // last - EPISODES * (generation - 1) // last
            distinct += min(size, len(own))
            for e in islice(cycle(own), size):
                row = {"generation": generation, "task": e.task_id, "success": e.success}
                print(json.dumps(row | e.model_dump(include={"messages"})), file=out)

    def diagnosed() -> int:
        os.environ["WINNOW_CACHE"] = tempfile.mkdtemp(dir=folder)
        forget_summaries()
        winnow.diagnose(logs)
        return 0

    def recipe() -> None:
        forget_summaries()
        embedder, summaries, pca = finished.study.embedder, defaultdict(list), None
        model = SentenceTransformer(str(model_folder(embedder.name, embedder.revision)))
        with logs.open() as lines:
            for row in map(json.loads, lines):
                summaries[row["generation"]].append(summarise(Episode(id="", task_id="", **row)))
        for texts in summaries.values():
            *_, pca = winnow.strategy_diversity(model.encode(texts, batch_size=64), pca)

    peers = {"batches of 64": lambda: seconds(recipe)}
    work = f"{EPISODES:,} episodes in {last} generations, made of {distinct:,} real ones"
    return Pair(diagnosed, peers, "embed every episode, then PCA and HDBSCAN", work)
