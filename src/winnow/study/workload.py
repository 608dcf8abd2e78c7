"""Count a job's work from the study's sizes, and price it at the speeds of a timed trial."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from winnow.config.retention_spec import parse_generations
from winnow.config.settings import Study
from winnow.study.recipes import only
from winnow.util.seeds import digest

# What a trial of the untrained model cannot show.
_SUCCESS = 0.5  # the share of attempts that succeed
_UNSHARED = 0.6  # the share of a group's reply tokens that follow no other attempt's
_OUTPUT_TOKENS = 50  # that a command adds to a conversation
_PROBE_TOKENS, _MOST_REPLAYS = 1000, 4096
_HUMANEVAL_TOKENS = (170, 128)  # of a prompt, and at most of a reply
_STARTING = 0.5  # seconds, for any job
_BATCH, _BATCH_OF_DIALOGUES = 512, 32
_BYTES_OF_A_HELD_TOKEN = 40


class LabelerSize(BaseModel):
    """The weights of a labeler that the search loads. Its speed is taken to follow from them."""

    megabytes: float
    times_the_policy: float


class Trial(BaseModel):
    """What `winnow doctor` measured. `wall` and `cpu` give the seconds for each unit of work."""

    format: Literal[1] = 1
    wall: dict[str, float]
    cpu: dict[str, float]
    prompt_tokens: float
    opening_tokens: float  # that all prompts share
    reply_tokens: float
    shares_prompts: bool
    niches: int
    tasks: int
    benchmarks: dict[str, int]  # their questions
    memory_mb: int
    gpu_memory_mb: int
    labelers: dict[str, LabelerSize] = {}  # by name


def trial_file(own: Study) -> Path:
    """Where the trial for some settings lies. It holds for any number of attempts or steps."""
    sizes = only(own.training, "pack_tokens", "rank", "gradient_checkpointing", "four_bit")
    used = [own.model.model_dump(), own.world.kind, own.world.options, sorted(own.benchmarks)]
    starts = bool(own.warm_start.steps or own.rl.warm_start)
    name = digest(used, sizes, starts, own.rl.weights, own.sampling.max_new_tokens)
    return Path(".snakemake", "trials", f"{name}.json")


def stored_trial(own: Study) -> Trial | None:
    with suppress(OSError, ValueError):
        return Trial.model_validate_json(trial_file(own).read_bytes())
    return None


def time_in_all(jobs: Sequence[tuple[str, float]], side_by_side: int) -> float:
    """The seconds that jobs, given by rule and seconds, take together. All wait for a start."""
    starts = [seconds for rule, seconds in jobs if rule == "warm_start"]
    others = sum(seconds for rule, seconds in jobs if rule != "warm_start")
    return sum(starts) / max(1, min(len(starts), side_by_side)) + others / side_by_side


class Workload:
    """The work of one job. `own` are the settings of the job's lineage."""

    def __init__(self, trial: Trial, own: Study, rule: str, generation: int) -> None:
        self._trial, self._own, self._generation = trial, own, generation
        self._lineage = next(iter(own.lineages.values()))
        agent = own.agent
        self._turns = min(agent.turns, len(agent.phases) * (1 + agent.tries) / 2)
        self._held_tokens = self._labeler_mb = 0.0
        self.units: dict[str, float] = defaultdict(float)
        self._count(rule)

    def seconds(self, speeds: dict[str, float]) -> float:
        return _STARTING + sum(count * speeds[unit] for unit, count in self.units.items())

    @property
    def memory_mb(self) -> float:
        held = self._held_tokens * _BYTES_OF_A_HELD_TOKEN / 1e6
        return self._trial.memory_mb + self._labeler_mb + held

    def _count(self, rule: str) -> None:
        own, trial, units = self._own, self._trial, self.units
        attempts = own.rollout.first_attempts if self._generation == 1 else own.rollout.attempts
        episodes, unseen = self._episodes(attempts), trial.niches * own.evaluation.hosts_per_niche
        match rule:
            case "verify":
                units["episode"] += _SUCCESS * episodes
                return
            case "replay" if own.world.kind == "disk":
                # Each generation adds about the root of its successes in distinct strategies,
                # and a strategy is tried only on the hosts that still have its niche.
                strategies = math.sqrt(_SUCCESS * episodes) * self._generation
                units["episode"] += min(strategies * _SUCCESS * own.world.hosts, _MOST_REPLAYS)
                return
            case "rollout" | "rollout_shard":
                shards = own.rollout.shards
                if rule == "rollout" and shards > 1:
                    return
                for_a_round = own.world.hosts / shards
                self._play(for_a_round, attempts, episodes / (own.world.hosts * attempts))
            case "evaluate" | "evaluate_shard":
                if rule == "evaluate_shard" or own.evaluation.shards == 1:
                    self._play(unseen / own.evaluation.shards, own.evaluation.attempts)
                units["prompt_token"] += _PROBE_TOKENS * (rule == "evaluate")
            case "offline":
                self._play(own.offline.episodes, 1, own.offline.runs)
            case "humaneval":
                prompt, reply = _HUMANEVAL_TOKENS
                reply = min(reply, own.humaneval.max_new_tokens)
                self._sample(own.humaneval.problems, 1, 2 * prompt + reply, reply)  # and scores
            case "rehearse" if own.rehearsal.source == "own":
                asked = own.rehearsal
                self._sample(asked.prompts, asked.answers, 40, own.sampling.max_new_tokens)
            case "transfer":
                for name, it in own.benchmarks.items():
                    questions = min(it.questions or math.inf, trial.benchmarks[name])
                    length = min(it.max_new_tokens, 2 * trial.reply_tokens)
                    self._sample(questions, it.attempts, trial.prompt_tokens, length)
                    units["episode"] += questions * it.attempts
            case "preserve":
                self._play(min(own.rl.questions or math.inf, trial.tasks), own.rl.attempts)
            case "search" | "sample_archive":
                self._search(rewrites=rule == "search")
            case "warm_start" if own.warm_start.steps:
                units["trained_token"] += own.warm_start.steps * own.warm_start.pack_tokens
            case "warm_start":
                units["trained_token"] += own.rl.warm_start * self._tokens_in_a_step
            case "train_lora":
                units["trained_token"] += self._trained_by_rejection()
            case "gradients":
                row = trial.prompt_tokens + trial.reply_tokens
                units["trained_token"] += _SUCCESS * episodes * self._turns * row
            case "train_rl":
                self._on_policy()
            case _:
                return
        units["load"] += 1

    @property
    def _tokens_in_a_step(self) -> int:
        return self._own.training.packs_per_step * self._own.training.pack_tokens

    def _episodes(self, attempts: int) -> float:
        """The episodes of a rollout, which ends with the round that reaches its first target."""
        rollout, in_a_round = self._own.rollout, self._own.world.hosts * attempts
        targets = [rollout.episodes, rollout.rows and rollout.rows / self._turns / _SUCCESS]
        wanted = min(filter(None, targets), default=rollout.rounds * in_a_round)
        return math.ceil(wanted / in_a_round) * in_a_round

    def _sample(self, prompts: float, attempts: int, prompt: float, reply: float) -> None:
        """Count one reply to each attempt. A batch is decoded until its longest reply ends."""
        units, replies = self.units, prompts * attempts
        shared = self._trial.shares_prompts and attempts > 1
        units["prompt_token"] += prompts * prompt
        units["reply_token"] += replies * reply * (_UNSHARED if shared else 1)
        longest = min(2 * reply, max(reply, self._own.sampling.max_new_tokens))
        units["pass"] += math.ceil(replies / _BATCH) * longest
        self._held_tokens += replies * (prompt + reply)

    def _play(self, prompts: float, attempts: int, times: float = 1, longer: float = 0) -> None:
        """Count `times` rounds of episodes. Each later turn reads its whole conversation again."""
        trial, before, held = self._trial, dict(self.units), self._held_tokens
        episodes, reply = prompts * attempts, trial.reply_tokens
        own_part = trial.prompt_tokens - trial.opening_tokens * trial.shares_prompts
        self._sample(prompts, attempts, own_part + longer, reply)
        if later := self._turns - 1:
            grown = own_part + self._turns / 2 * (reply + _OUTPUT_TOKENS)
            self._sample(episodes * later, 1, min(grown, self._own.agent.tokens or grown), reply)
            batches = episodes / (self._own.agent.batch or _BATCH_OF_DIALOGUES)
            self.units["pass"] += batches * later * reply
        self.units["episode"] += episodes * _UNSHARED
        for unit, count in self.units.items():
            self.units[unit] += (count - before.get(unit, 0)) * (times - 1)
        self._held_tokens = held + (self._held_tokens - held) * times

    def _search(self, rewrites: bool) -> None:
        search, trial = self._own.search, self._trial
        questions, each = min(search.questions, trial.tasks), search.targets * search.attempts
        if rewrites:
            self._play(questions, search.seeds)
            self._play(
                questions * search.targets, search.attempts, search.rounds, trial.reply_tokens
            )
        else:
            self._play(questions, each, search.rounds)
        labeler = self._own.labeler
        if labeler.is_loaded_by_the_search and (size := trial.labelers.get(labeler.name)):
            # Only a task's distinct solutions are labelled: about the root of its successes.
            attempts = (search.seeds, search.seeds + search.rounds * each)
            at_first, at_last = (math.sqrt(_SUCCESS * count) for count in attempts)
            # The search also reads each question, and its control reuses the first labels.
            texts = questions * (1 + at_last if rewrites else at_last - at_first)
            tokens = texts * (trial.prompt_tokens + trial.reply_tokens)
            self.units["prompt_token"] += size.times_the_policy * tokens
            self._labeler_mb = size.megabytes

    def _tokens_of(self, rows: float, attempts: int) -> float:
        """The tokens that training runs for some rows, of which `attempts` have each prompt."""
        trial = self._trial
        prompt = trial.prompt_tokens / (attempts if trial.shares_prompts else 1)
        return rows * (prompt + trial.reply_tokens + _OUTPUT_TOKENS * (self._turns > 1))

    def _trained_by_rejection(self) -> float:
        training, rule, attempts = (
            self._own.training,
            self._lineage.retention,
            self._own.rollout.attempts,
        )
        assert rule is not None
        if rule.steps or not training.epochs:
            return (rule.steps or training.steps) * self._tokens_in_a_step
        kind, size = parse_generations(rule.generations)
        kept = min(self._generation - 1, size if kind in ("window", "top") else math.inf)
        rows = min(kept * _SUCCESS * self._episodes(attempts) * self._turns, rule.rows or math.inf)
        return training.epochs * self._tokens_of(rows, math.ceil(attempts * _SUCCESS * self._turns))

    def _on_policy(self) -> None:
        rl, objective = self._own.rl, self._lineage.objective
        self._play(rl.prompts, rl.attempts, rl.steps)
        self._held_tokens /= rl.steps
        stored = objective.rows if objective and objective.kind in ("elite_replay", "dph_f") else 0
        tokens = self._tokens_of(rl.prompts * rl.attempts * self._turns, rl.attempts)
        self.units["trained_token"] += rl.steps * (_UNSHARED * tokens + self._tokens_of(stored, 1))
