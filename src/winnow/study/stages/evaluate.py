"""Score a generation on unseen worlds and on the held-out probe, or play a shard of the worlds."""

import logging

from winnow.model.policy import Policy
from winnow.records import Episode, write_record, write_records
from winnow.records.failures import Failures
from winnow.rollout.agent import attempt_groups
from winnow.rollout.episode import Round
from winnow.rollout.evaluation.probe import held_out
from winnow.rollout.evaluation.scores import evaluation
from winnow.rollout.execute import check_errors
from winnow.study.job import Job
from winnow.study.stages._acting import agent_of, hand_over, policy_of, scorer_after, shard_of
from winnow.study.stages._world import world_of
from winnow.util.activity import PRINTED
from winnow.worlds import World

log = logging.getLogger(__name__)
_MEASURED = 2  # attempts in each world whose entropy is taken afterwards, where a server sampled


def run(job: Job) -> None:
    settings, world = job.settings.evaluation, world_of(job)
    with policy_of(job) as policy:
        groups = play(job, policy, world)
    if job.shard:
        return
    episodes = [episode for group in groups for episode in group]
    if advice := Failures.of(episodes).advice():
        log.warning("%s", advice)
    scorer = scorer_after(policy, job)
    replies = (turn.tokens for group in groups for e in group[:_MEASURED] for turn in e.turns)
    scorer.measure(
        [tokens for tokens in replies if tokens and tokens.reply and not tokens.logprobs]
    )
    result = evaluation(groups, settings.k, dict(world.families), held_out(scorer.score))
    write_records(job.output("evaluation_episodes"), episodes)
    write_record(job.output("evaluation"), result)
    success = 100 * (result.overall.pass_at_1.value or 0)
    log.info("success on unseen worlds: %.1f%%", success, extra=PRINTED)
    if result.worlds_below_k:
        log.warning("pass@k leaves out %d worlds with under k attempts", result.worlds_below_k)


def play(job: Job, policy: Policy, world: World | None = None) -> list[list[Episode]]:
    settings, world = job.settings.evaluation, world or world_of(job)
    states = world.evaluation_states(job.seed, settings.hosts_per_niche)
    at = Round(job.seed, job.generation, "evaluation")
    if job.shard:
        states, at = shard_of(job, states, at, settings.shards)
    log.info("%d attempts on each of %d unseen worlds", settings.attempts, len(states))
    agent, journal = agent_of(job, policy)
    played = attempt_groups(agent, world, states, settings.attempts, at)
    groups = [[episode for episode, _ in group] for group in played]
    check_errors([episode for group in groups for episode in group])
    if job.shard:
        hand_over(journal, job.output("journal"))
    return groups
