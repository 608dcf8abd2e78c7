"""MAP-Elites over the solutions of some tasks, by a frozen model.

It keeps no state on disk. A second try goes through the same rounds, and finds their episodes in
the agent's journal and their labels in the labeler's cache.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from random import Random

from winnow.config.settings import SearchSettings
from winnow.errors import WinnowError
from winnow.records import Episode, TrainingRow
from winnow.records.archive import Archive, Elite, Growth, Search
from winnow.retention.archive import best_of_each_cell
from winnow.rl.elite_sampling import by_question
from winnow.rl.labeler import Labeler, Solution
from winnow.rl.rewrites import question_of, rewrite_task
from winnow.rl.tree_labeler import TreeLabeler
from winnow.rollout.agent import Agent, judged_groups
from winnow.rollout.episode import Round
from winnow.util.seeds import derive_seed
from winnow.util.thoughts import after_thoughts
from winnow.worlds import Approach, Task, TaskWorld

log = logging.getLogger(__name__)
_Identity = tuple[str, str]  # a task, and the canonical form of a solution to it


class Searcher:
    def __init__(
        self, agent: Agent, world: TaskWorld, labeler: Labeler, settings: SearchSettings, seed: int
    ) -> None:
        self._agent, self._world, self._labeler = agent, world, labeler
        self._settings, self._seed = settings, seed
        self._states = {
            world.task(s).id: s for s in world.training_states(seed, settings.questions)
        }
        self._tasks = {name: world.task(state) for name, state in self._states.items()}
        # Equal solutions to a task share one label, so that they cannot fill several cells.
        self._solutions: dict[_Identity, Solution] = {}
        self._labels: dict[_Identity, str | None] = {}
        self._vocabulary: list[Approach] = []
        self._elites: list[Elite] = []
        self._growth: list[Growth] = []
        self._prompts: dict[str, list[int]] = {}
        self.episodes: list[Episode] = []

    def seeds(self) -> list[Episode]:
        return self._attempt(0, self._settings.seeds, list(self._tasks.values()))

    def search(self, seeds: Sequence[Episode], labels: int, plausible: int) -> Archive:
        solved = [self._solution(episode) for _, episode in self._candidates(seeds)]
        self._vocabulary = self._labeler.vocabulary(solved, self._world.approaches, labels)
        named = {approach.name: approach for approach in self._vocabulary}
        log.info("approaches: %s", ", ".join(named))
        self._add_to_archive(seeds)
        texts = list(map(question_of, self._tasks.values()))
        options = dict(
            zip(self._tasks, self._labeler.plausible(texts, self._vocabulary), strict=True)
        )
        tried = {question: Counter[str]() for question in self._tasks}
        for number in range(1, self._settings.rounds + 1):
            held, rewrites = by_question(self._elites), []
            holders = Counter(label for own in held.values() for label in {e.basin for e in own})
            for question, task in self._tasks.items():
                rng, own = Random(derive_seed(self._seed, question, number)), held.get(question, [])
                for _ in range(self._settings.targets):
                    label = choose_target(
                        options[question][:plausible], own, tried[question], holders, rng
                    )
                    tried[question][label] += 1
                    parent = choose_parent(own, label, rng)
                    known = parent.rows[-1].messages[-1].content if parent else None
                    rewrites.append(rewrite_task(task, named[label], known))
            self._add_to_archive(self._attempt(number, self._settings.attempts, rewrites))
        return self._archive()

    def sample(self, seeds: Sequence[Episode], vocabulary: Sequence[Approach]) -> Archive:
        """Fill the control archive: the same seeds, labels and budget, but no rewriting."""
        self._vocabulary = list(vocabulary)
        self._add_to_archive(seeds)
        attempts = self._settings.targets * self._settings.attempts
        for number in range(1, self._settings.rounds + 1):
            self._add_to_archive(self._attempt(number, attempts, list(self._tasks.values())))
        return self._archive()

    def _attempt(self, number: int, attempts: int, tasks: Sequence[Task]) -> list[Episode]:
        states = [self._states[task.id] for task in tasks]
        at = Round(self._seed, 1, "search", number)
        groups = judged_groups(self._agent, self._world, states, attempts, at, tasks)
        return [episode for group in groups for episode in group]

    def _add_to_archive(self, episodes: Sequence[Episode]) -> None:
        """File each solution under the approach that it took, whichever was asked for."""
        for episode in episodes if not self._growth else ():
            if tokens := episode.turns[0].tokens:
                self._prompts[episode.task_id] = tokens.prompt
        self.episodes += episodes
        solved = [pair for pair in self._candidates(episodes) if pair[1].task_id in self._prompts]
        for identity, episode in solved:
            self._solutions.setdefault(identity, self._solution(episode))
        new = sorted(self._solutions.keys() - self._labels.keys())
        labels = self._labeler.label([self._solutions[it] for it in new], self._vocabulary)
        self._labels |= zip(new, labels, strict=True)
        found = [self._elite(e, label) for it, e in solved if (label := self._labels[it])]
        self._elites = best_of_each_cell([*self._elites, *found])
        growth = Growth(
            attempts=len(self.episodes),
            successes=sum(episode.success for episode in self.episodes),
            questions=len(by_question(self._elites)),
            cells=len(self._elites),
            structures=len({(elite.question, elite.summary) for elite in self._elites}),
        )
        self._growth.append(growth)
        log.info(
            "%d cells on %d tasks, after %d attempts",
            growth.cells,
            growth.questions,
            growth.attempts,
        )

    def _candidates(self, episodes: Sequence[Episode]) -> list[tuple[_Identity, Episode]]:
        """List the successes that the world admits to an archive."""
        forms = ((e, _canonical(self._world, _reply(e))) for e in episodes if e.success)
        return [((episode.task_id, form), episode) for episode, form in forms if form is not None]

    def _solution(self, episode: Episode) -> Solution:
        return Solution(question_of(self._tasks[episode.task_id]), _reply(episode))

    def _elite(self, episode: Episode, label: str) -> Elite:
        """Make an elite whose row answers the plain task, not the request for a rewrite."""
        question, tokens = episode.task_id, episode.turns[-1].tokens
        assert tokens is not None
        row = TrainingRow(
            messages=[*self._tasks[question].messages, episode.messages[-1]],
            tokens=tokens.model_copy(
                update={"prompt": self._prompts[question], "logprobs": [], "entropy": None}
            ),
            source=episode.id,
            generation=episode.generation,
            group=question,
            task_type=episode.task_type,
            reward=episode.reward,
        )
        features = _structure(self._world, _reply(episode))
        elite = Elite.of([row], features, label, 0.0, 0.0)
        return elite.model_copy(update={"question": question, "score": -float(len(tokens.reply))})

    def _archive(self) -> Archive:
        known = {approach.name for approach in self._world.approaches}
        comparable = bool(known & {approach.name for approach in self._vocabulary})
        # Labels that were read from the parse tree cannot be checked against it.
        checkable = self._solutions if comparable and self._labeler.name != TreeLabeler.name else {}
        shown = {key: self._world.approaches_in(it.reply) for key, it in checkable.items()}
        checked = {key: names for key, names in shown.items() if names}
        fits = Counter(name for names in checked.values() for name in names)
        search = Search(
            labeler=self._labeler.name,
            vocabulary=self._vocabulary,
            growth=self._growth,
            refused=sum(label is None for label in self._labels.values()),
            checked=len(checked),
            agreed=sum(self._labels[key] in names for key, names in checked.items()),
            agreed_by_majority=max(fits.values(), default=0),
        )
        return Archive(generation=1, elites=self._elites, search=search)


def choose_target(
    plausible: Sequence[str],
    elites: Sequence[Elite],
    tried: Counter[str],
    holders: Counter[str],
    rng: Random,
) -> str:
    """Prefer a label that the question lacks, then the least tried there, then the least held."""
    held = {elite.basin for elite in elites}
    return min(plausible, key=lambda name: (name in held, tried[name], holders[name], rng.random()))


def choose_parent(elites: Sequence[Elite], label: str, rng: Random) -> Elite | None:
    choices = [elite for elite in elites if elite.basin != label] or elites
    return rng.choice(choices) if choices else None


def _structure(world: TaskWorld, reply: str) -> str:
    features = world.features(reply)
    listed = isinstance(features, list | tuple | set | frozenset)
    if not (listed and all(isinstance(feature, str) for feature in features)):
        raise WinnowError(
            f"{type(world).__name__}.features returned {features!r}. Return a list of words."
        )
    return " + ".join(sorted(set(features))) or "plain"


def _canonical(world: TaskWorld, reply: str) -> str | None:
    if not isinstance(form := world.canonical(reply), str | None):
        raise WinnowError(
            f"{type(world).__name__}.canonical returned {form!r}. Return text, or None."
        )
    return form


def _reply(episode: Episode) -> str:
    return after_thoughts(episode.messages[-1].content or "")
