"""Score a generation on the held-out benchmarks."""

import logging
import sys
from collections.abc import Iterator

from winnow.records import Episode, write_record, write_records
from winnow.records.evaluation import BenchmarkCounts, StrategyCounts
from winnow.rl.counting import count_strategies
from winnow.rollout.agent import Agent, judged_groups
from winnow.rollout.episode import Round
from winnow.rollout.journal import Journal
from winnow.study.job import Job
from winnow.study.reruns.provenance import journal_file
from winnow.study.stages._acting import open_policy
from winnow.util.seeds import digest
from winnow.worlds.registry import benchmark_world

log = logging.getLogger(__name__)
_EPISODES_AT_ONCE = 4096


def run(job: Job) -> None:
    results: dict[str, BenchmarkCounts] = {}
    write_records(job.output("transfer_episodes"), _episodes(job, results))
    write_record(job.output("transfer"), StrategyCounts(benchmarks=results))


def _episodes(job: Job, results: dict[str, BenchmarkCounts]) -> Iterator[Episode]:
    """Play each benchmark. Its episodes lose their token ids, which are most of their size."""
    seed, limits = job.seed, job.settings.sandbox
    journal = Journal(journal_file(job))
    asked, sampling = job.settings.benchmarks, job.settings.sampling
    worlds = {name: benchmark_world(name, settings, limits) for name, settings in asked.items()}
    posed = {name: world.evaluation_states(seed, sys.maxsize) for name, world in worlds.items()}
    with open_policy(job) as policy:  # one server for all the benchmarks
        agent = Agent(policy, journal=journal)
        for name, world in worlds.items():
            settings, groups = asked[name], []
            drawn = sorted(posed[name], key=lambda state: digest(seed, state))[: settings.questions]
            drawn.sort(key=lambda state: str(state["task"]["prompt"]))  # so batches share schemas
            policy.sampling = sampling.model_copy(
                update={"max_new_tokens": settings.max_new_tokens}
            )
            size = max(1, _EPISODES_AT_ONCE // settings.attempts)
            for start in range(0, len(drawn), size):
                at, states = (
                    Round(seed, job.generation, "evaluation", start),
                    drawn[start : start + size],
                )
                for group in judged_groups(agent, world, states, settings.attempts, at):
                    groups.append([_light(episode, name) for episode in group])
            results[name] = count_strategies(world, groups).model_copy(
                update={"ambiguous": name == "ambiqt"}
            )
            episodes = [episode for group in groups for episode in group]
            log.info(
                "%s: %d of %d succeeded", name, sum(e.success for e in episodes), len(episodes)
            )
            yield from episodes


def _light(episode: Episode, benchmark: str) -> Episode:
    turns = [turn.model_copy(update={"tokens": None}) for turn in episode.turns]
    names = {"id": f"{benchmark}-{episode.id}", "group_id": f"{benchmark}-{episode.group_id}"}
    return episode.model_copy(update={"turns": turns, **names})
