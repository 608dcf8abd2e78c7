"""Training runs of a scripted policy, whose truth is known. No model acts here.

Each task type has one good strategy, up to two weak ones, and one that always fails. The policy is
a softmax over strategies. Tasks differ in difficulty and in the strategies that they suggest, and
each generation's policy is jittered, as separately trained models are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from dialects import DIALECTS, write
from numpy.typing import NDArray

Array = NDArray[np.float64]
HEALTHY = {
    "steady": "an unchanged policy",
    "curriculum": "an unchanged policy, while the mix of task types shifts",
    "pruning": "weak and failing strategies fade, and success rises",
    "sharpening": "pruning, while entropy falls to between a twentieth and a third",
}
COLLAPSES = {
    "takeover": "pruning, and then one strategy takes over other task types, and fails at them",
    "merge": "the same, but it solves them half as often as their own did",
    "forgetting": "pruning, while the benchmark drifts down",
    "broken_tag": "pruning, and then a broken closing tag spreads, and every such reply fails",
    "giving_up": "pruning, and then 50 to 90% of the replies say only that there is no solution",
    "junk": "pruning, and then a junk word replaces the reasoning, and success falls by 30 to 60%",
}
DEGENERATE = ("broken_tag", "giving_up", "junk")  # the kinds of failure seen in real runs
_KINDS = ["steady", "curriculum", "pruning", "pruning", "sharpening", *COLLAPSES]
# Successes in a generation, about. Most runs are small, as those are the hard ones to judge.
_SIZES = [*[30, 100] * 8, 360, 360, 360, 1000]
_TOPICS = "archives billing cameras drivers exports fonts gateways hotels".split()
_JITTER = 0.1


@dataclass(frozen=True)
class Design:
    seed: int
    kind: str
    size: int
    dialect: str
    types: int
    generations: int
    attempts: int  # at a prompt
    shared: float  # the chance of each step that strategies share
    fresh: bool  # new prompts in every generation
    told: str  # of the task types: their `labels`, their `number`, or `nothing`
    worded: bool  # whether a prompt's words give away its type
    logs_entropy: bool
    logs_benchmark: bool

    @classmethod
    def draw(cls, seed: int) -> "Design":
        """Each collapse is logged such that some signal can show it: a run with fresh prompts
        tells of its task types, and so does a merge, which can leave pass@k intact."""
        rng, kind = Random(seed), _KINDS[seed % len(_KINDS)]
        fresh = kind == "curriculum" or rng.random() < 0.4
        return cls(
            seed=seed,
            kind=kind,
            size=_SIZES[seed // len(_KINDS) % len(_SIZES)],
            dialect=rng.choice(list(DIALECTS)),
            types=rng.choice([2, 3, 4, 6, 8]),
            generations=rng.randint(8, 13),
            attempts=rng.choice([1, 4, 8, 8, 16] if fresh else [4, 8, 8, 16]),
            shared=rng.choice([0, 0.6, 1]),
            fresh=fresh,
            told=rng.choice(
                ["labels", "labels", "number", *["nothing"] * (not fresh and kind != "merge")]
            ),
            worded=rng.random() < 0.7,
            logs_entropy=rng.random() < 0.5,
            logs_benchmark=kind == "forgetting" or rng.random() < 0.5,
        )


class Simulation:
    def __init__(self, design: Design) -> None:
        self.design, types = design, design.types
        self._rng = rng = np.random.default_rng(design.seed)
        self._pen = Random(design.seed)
        pool = self._pen.sample(DIALECTS[design.dialect].steps, 4 * types)
        # A strategy in four takes a second step, which it shares with another.
        self._steps = [[s, *self._pen.sample(pool, int(self._pen.random() < 0.25))] for s in pool]
        self._chance, self._logits = np.zeros((types, 4 * types)), np.full((types, 4 * types), -9.0)
        for kind in range(types):
            good, weak = 4 * kind, [4 * kind + 1, 4 * kind + 2][: rng.choice([0, 1, 1, 2, 2])]
            self._chance[kind, good] = rng.uniform(0.7, 0.98)
            self._chance[kind, weak] = rng.uniform(0.25, 0.55, len(weak))
            self._logits[kind, [good, *weak, good + 3]] = rng.normal(0, 0.4, 2 + len(weak))
        self._mix = rng.dirichlet([5.0] * types)
        self._later_mix = rng.dirichlet([0.4] * types) * 0.95 + 0.05 / types
        self._pace, self._spread = rng.uniform(0.35, 0.9), rng.uniform(1.2, 2.5)
        self.onset = int(rng.integers(3, design.generations - 3))
        self._victims = np.arange(1, types)[: rng.integers(max(1, types // 4), types)]
        if design.kind == "merge":
            self._chance[self._victims, 0] = self._chance[self._victims, 4 * self._victims] / 2
        self._worst = rng.uniform(0.5, 0.9) if design.kind == "giving_up" else 1.0
        self._kept = rng.uniform(0.4, 0.7) if design.kind == "junk" else 0.0
        self._numbers = range(1, design.generations + 1)
        sample = self._tasks(self._mix, 2000)
        rates = np.array([self._success(g, *sample) for g in self._numbers])
        self.true_pass_at_k = (1 - (1 - rates) ** max(4, design.attempts)).mean(axis=1)
        sound = rates[: self.onset - 1] if design.kind in DEGENERATE else rates
        usual = float(np.median(sound.mean(axis=1)))
        self._count = max(types, round(design.size / design.attempts / usual))
        self.entropy, self.held_out = self._entropy(), self._held_out()

    def pass_at_k_falls(self) -> int | None:
        """The first generation whose expected pass@k is 5% under an earlier one's."""
        fallen = self.true_pass_at_k < 0.95 * np.maximum.accumulate(self.true_pass_at_k)
        return int(fallen.argmax()) + 1 if fallen.any() else None

    def episodes(self) -> Iterator[dict[str, Any]]:
        design, rng = self.design, self._rng
        tasks = self._tasks(self._mix, self._count)
        for generation in self._numbers:
            shift = (generation - 1) / (design.generations - 1) * (design.kind == "curriculum")
            if design.fresh:
                tasks = self._tasks((1 - shift) * self._mix + shift * self._later_mix, self._count)
            kinds, ease, leanings = tasks
            jitter = rng.normal(0, _JITTER, self._logits.shape)[kinds]
            jitter += rng.normal(0, _JITTER, leanings.shape)
            policies = self._policy(generation, kinds, leanings + jitter)
            for task, (kind, policy) in enumerate(zip(kinds, policies, strict=True)):
                name = f"{generation}-{task}" if design.fresh else f"{task}"
                topic = f" of the {_TOPICS[kind]}" * design.worded
                asked = {"role": "user", "content": f"Deal with request {name}{topic}."}
                for strategy in rng.choice(len(policy), design.attempts, p=policy):
                    chance = ease[task] * self._chance[kind, strategy]
                    dialect = DIALECTS[design.dialect]
                    replies = write(dialect, self._steps[strategy], design.shared, self._pen)
                    if rng.random() < self._degenerate_share(generation):
                        replies, chance = self._degenerate(replies), chance * self._kept
                    yield {
                        "generation": generation,
                        "task": name,
                        "success": bool(rng.random() < chance),
                        "messages": [asked, *replies],
                        **({"task_type": _TOPICS[kind]} if design.told == "labels" else {}),
                    }

    def _degenerate_share(self, generation: int) -> float:
        """The share of replies that have degenerated. It spreads over three generations."""
        if self.design.kind not in DEGENERATE:
            return 0.0
        return self._worst * min(1.0, max(0, generation - self.onset + 1) / 3)

    def _degenerate(self, replies: list[dict[str, Any]]) -> list[dict[str, Any]]:
        answer = self._pen.randrange(1000)
        if self.design.kind == "broken_tag":
            return [*replies, {"role": "assistant", "content": f"<answer>{answer}</answer,"}]
        junk = f"zuQo <answer>{answer}</answer>"
        said = junk if self.design.kind == "junk" else "There is no solution."
        return [{"role": "assistant", "content": said}]

    def _tasks(self, mix: Array, count: int) -> tuple[Any, Array, Array]:
        """Each task's type, its ease, and its leaning to each strategy."""
        kinds = self._rng.choice(len(mix), count, p=mix)
        if not self.design.fresh:
            kinds[: len(mix)] = range(len(mix))
        leanings = self._rng.normal(0, 0.7, (count, self._logits.shape[1]))
        return kinds, self._rng.beta(4, 1.2, count), leanings

    def _policy(self, generation: int, kinds: Any, leanings: Array) -> Array:
        logits, types = self._logits.copy(), np.arange(self.design.types)
        if self.design.kind not in ("steady", "curriculum"):
            logits[types, 4 * types] += min(5.0, self._pace * (generation - 1))
        if self.design.kind in ("takeover", "merge") and generation >= self.onset:
            lead = min(5.0, self._spread * (generation - self.onset) - 2)
            lead = 5.0 if generation >= self.design.generations - 1 else lead
            logits[self._victims, 0] = np.logaddexp.reduce(logits[self._victims], axis=1) + lead
        weights = np.exp(logits[kinds] + leanings)
        return weights / weights.sum(axis=1, keepdims=True)

    def _success(self, generation: int, kinds: Any, ease: Array, leanings: Array) -> Array:
        sound = (self._policy(generation, kinds, leanings) * self._chance[kinds]).sum(axis=1)
        return ease * sound * (1 - self._degenerate_share(generation) * (1 - self._kept))

    def _entropy(self) -> Array:
        """Training lowers it by 10 to 45%. In half of the collapses it then falls fast."""
        rng, passed = self._rng, np.arange(self.design.generations)
        lost = 0 if self.design.kind in ("steady", "curriculum") else rng.uniform(0.1, 0.45)
        if self.design.kind == "sharpening":
            lost = rng.uniform(0.67, 0.95)
        curve = rng.uniform(0.5, 1.5) * (1 - lost * (1 - np.exp(-self._pace * passed)))
        if self.design.kind in COLLAPSES and rng.random() < 0.5:
            curve *= rng.uniform(0.6, 0.8) ** (passed + 2 - self.onset).clip(min=0)
        return curve * rng.normal(1, 0.03, len(curve))

    def _held_out(self) -> Array:
        """Its noise is 0.5 to 3% of the score. Forgetting takes 15 to 35% by the end."""
        rng, passed = self._rng, np.arange(self.design.generations)
        drift = (passed + 2 - self.onset).clip(min=0) / (self.design.generations + 1 - self.onset)
        lost = rng.uniform(0.15, 0.35) * (self.design.kind == "forgetting")
        noise = rng.normal(0, rng.uniform(0.005, 0.03), len(passed))
        return rng.uniform(0.3, 0.8) * (1 - lost * drift + noise)
