"""Pack rows into trees of tokens, so that what they share goes through the model once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from winnow.records import Tokens, TrainingRow

ROOT = -1


@dataclass
class Pack:
    """Node i holds `tokens[i]` and follows `parents[i]`. Identical rows add up to a weight."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    # (node, the reply token that it should predict): weight
    targets: dict[tuple[int, int], float] = field(default_factory=dict)
    _nodes: dict[tuple[int, int], int] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[TrainingRow]) -> "Pack":
        pack = cls()
        for row in rows:
            pack.add(row)
        return pack

    @property
    def weight(self) -> float:
        return sum(self.targets.values())

    def size_with(self, row: TrainingRow) -> int:
        node, inputs = ROOT, _inputs(row.tokens)
        for position, token in enumerate(inputs):
            if (node, token) not in self._nodes:
                return len(self.tokens) + len(inputs) - position
            node = self._nodes[node, token]
        return len(self.tokens)

    def add(self, row: TrainingRow) -> None:
        node, path = ROOT, []
        for token in _inputs(row.tokens):
            if (node, token) not in self._nodes:
                self._nodes[node, token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(node)
            node = self._nodes[node, token]
            path.append(node)
        # Targets go by position, never by token id: an end token may also be the pad token.
        for target in zip(path[len(row.tokens.prompt) - 1 :], row.tokens.reply, strict=True):
            self.targets[target] = self.targets.get(target, 0.0) + row.weight


def _inputs(tokens: Tokens) -> list[int]:
    return (tokens.prompt + tokens.reply)[:-1]


def fits(row: TrainingRow, pack_tokens: int) -> bool:
    """A row is trained on whole or not at all."""
    return bool(row.tokens.prompt and row.tokens.reply) and len(_inputs(row.tokens)) <= pack_tokens


def epoch(rows: Sequence[TrainingRow], pack_tokens: int, rng: Random) -> Iterator[Pack]:
    """Every row once, in a random order that keeps the replies to one prompt together."""
    by_prompt: dict[tuple[int, ...], list[TrainingRow]] = {}
    for row in rows:
        by_prompt.setdefault(tuple(row.tokens.prompt), []).append(row)
    pack = Pack()
    for group in rng.sample(list(by_prompt.values()), len(by_prompt)):
        for row in sorted(group, key=lambda row: row.tokens.reply):
            if pack.tokens and pack.size_with(row) > pack_tokens:
                yield pack
                pack = Pack()
            pack.add(row)
    if pack.tokens:
        yield pack
