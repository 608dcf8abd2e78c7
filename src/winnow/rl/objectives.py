"""The five objectives. Each is a way to weigh a group's attempts, and perhaps some stored rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from winnow.config import plugins
from winnow.config.settings import Objective
from winnow.errors import WinnowError
from winnow.model.training.packing import TokenizedRow
from winnow.records import Episode, Tokens
from winnow.records.archive import Elite
from winnow.rl import advantages
from winnow.rl.elite_sampling import capped_elites, cycle_by_question
from winnow.rl.losses import LossTerm, elite_replay_terms, preservation_terms
from winnow.util.seeds import shuffled_cycle

Group = Sequence[Episode]
T = TypeVar("T")


def _standardised(group: Group) -> advantages.Floats:
    return advantages.grpo([episode.reward or 0.0 for episode in group])


@dataclass(frozen=True)
class RlObjective:
    """How attempts are weighed. `stored(step, update, updates)` adds loss terms on stored rows."""

    advantages: Callable[[Group], Iterable[float]] = _standardised
    share: float = 1.0  # of the policy's loss
    stored: Callable[[int, int, int], list[LossTerm]] = lambda *_: []
    skipped: Collection[str] = ()  # tasks that are never attempted


def maxrl() -> RlObjective:
    return RlObjective(lambda group: advantages.maxrl([episode.success for episode in group]))


def elite_replay(settings: Objective, elites: Sequence[Elite], seed: int) -> RlObjective:
    kept = capped_elites(elites, settings.elites, settings.elites_per_question, seed)
    if not kept:
        raise WinnowError(
            "The archive is empty, so elite_replay has nothing to replay. Raise search.questions "
            "or search.seeds, or give the model a start with rl.warm_start."
        )

    def stored(step: int, update: int, updates: int) -> list[LossTerm]:
        drawn = _of_step(cycle_by_question(kept, seed), step, settings.rows)[update::updates]
        rows = [tokenized(row.tokens) for elite in drawn for row in elite.rows if row.tokens]
        return elite_replay_terms(rows, settings.mu)

    return RlObjective(share=1 - settings.mu, stored=stored)


def dph_f(settings: Objective, solved: Mapping[str, Tokens], seed: int) -> RlObjective:
    """Build DPH-F. `solved` holds a correct reply to each task that is to be preserved."""
    rows = [(tokenized(tokens), tokens.logprobs) for tokens in solved.values()]

    def stored(step: int, update: int, updates: int) -> list[LossTerm]:
        drawn = _of_step(shuffled_cycle(rows, seed, "preserve"), step, settings.rows)
        return preservation_terms(drawn[update::updates], settings.eta)

    return RlObjective(stored=stored, skipped=solved.keys())


def setpo(settings: Objective, encode: Callable[[list[str]], Mapping[str, Any]]) -> RlObjective:
    def with_bonus(group: Group) -> advantages.Floats:
        replies = [episode.messages[-1].content or "" for episode in group]
        vectors = encode(replies)
        diversity = advantages.set_diversity([vectors[reply] for reply in replies])
        return _standardised(group) + settings.bonus * diversity

    return RlObjective(with_bonus)


def custom(name: str) -> RlObjective:
    function = plugins.load(name, {})

    def checked(group: Group) -> advantages.Floats:
        given = np.array(function([episode.reward or 0.0 for episode in group]), dtype=float)
        if given.shape != (len(group),) or not np.isfinite(given).all():
            raise WinnowError(f"{name} returned {given}. Return a finite number for each reward.")
        return given

    return RlObjective(checked)


def tokenized(tokens: Tokens) -> TokenizedRow:
    return TokenizedRow(tuple(tokens.prompt), tuple(tokens.reply))


def _of_step(stream: Iterator[T], step: int, count: int) -> list[T]:
    """Take a step's items from a seeded stream by counting, so that a resumed run gets the same."""
    return list(islice(stream, step * count, (step + 1) * count))
