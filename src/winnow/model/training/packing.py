"""Pack rows into trees of tokens, so that what they share goes through the model once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from winnow.records import TrainingRow

ROOT = -1
_LONGEST_RUN = 2  # If one prompt fills more packs than this, the packs are shuffled too.


@dataclass(frozen=True)
class TokenizedRow:
    """A training row as the ids that were sampled. Text is never encoded again."""

    prompt: tuple[int, ...]
    reply: tuple[int, ...]
    weight: float = 1.0

    @property
    def inputs(self) -> tuple[int, ...]:
        return (self.prompt + self.reply)[:-1]


def tokenized_rows(rows: Iterable[TrainingRow], pack_tokens: int) -> list[TokenizedRow]:
    """Return the rows that can be trained on. One that is too long is dropped whole, never cut."""
    found = (
        TokenizedRow(tuple(row.tokens.prompt), tuple(row.tokens.reply), row.weight)
        for row in rows
        if row.tokens and row.tokens.prompt and row.tokens.reply
    )
    return [example for example in found if len(example.inputs) <= pack_tokens]


@dataclass
class Pack:
    """A prefix tree of rows: node i holds `tokens[i]` and follows `parents[i]`."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    # (node, the reply token that it should predict): weight
    targets: dict[tuple[int, int], float] = field(default_factory=dict)
    rows: list[TokenizedRow] = field(default_factory=list)
    _nodes: dict[tuple[int, int], int] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[TokenizedRow]) -> Pack:
        pack = cls()
        for row in rows:
            pack.add(row)
        return pack

    @property
    def weight(self) -> float:
        return sum(self.targets.values())

    def size_with(self, row: TokenizedRow) -> int:
        node, inputs = ROOT, row.inputs
        for position, token in enumerate(inputs):
            if (node, token) not in self._nodes:
                return len(self.tokens) + len(inputs) - position
            node = self._nodes[node, token]
        return len(self.tokens)

    def add(self, row: TokenizedRow) -> list[tuple[int, int]]:
        """Add a row and return its targets. A target that is already there gains weight."""
        node, path = ROOT, []
        self.rows.append(row)
        for token in row.inputs:
            if (node, token) not in self._nodes:
                self._nodes[node, token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(node)
            node = self._nodes[node, token]
            path.append(node)
        # Targets go by position, never by token id: an end token may also be the pad token.
        targets = list(zip(path[len(row.prompt) - 1 :], row.reply, strict=True))
        for target in targets:
            self.targets[target] = self.targets.get(target, 0.0) + row.weight
        return targets


Packer = Callable[[Sequence[TokenizedRow], int, Random], Iterator[Pack]]


def packed(rows: Sequence[TokenizedRow], pack_tokens: int) -> list[list[int]]:
    """Group the rows' indices into packs. None is dropped: a row that is too long goes alone."""
    packs: list[list[int]] = []
    pack = Pack()
    for index in sorted(range(len(rows)), key=lambda index: rows[index].inputs):
        if not packs or pack.size_with(rows[index]) > pack_tokens:
            packs.append([])
            pack = Pack()
        pack.add(rows[index])
        packs[-1].append(index)
    return packs


def epoch(rows: Sequence[TokenizedRow], pack_tokens: int, rng: Random) -> Iterator[Pack]:
    """Pack every row once, in a random order that keeps together all that grew from one prompt."""
    openings: dict[tuple[int, ...], tuple[int, ...]] = {}
    opening = None
    for prompt in sorted({row.prompt for row in rows}):
        if opening is None or prompt[: len(opening)] != opening:
            opening = prompt
        openings[prompt] = opening
    by_prompt: dict[tuple[int, ...], list[TokenizedRow]] = {}
    for row in rows:
        by_prompt.setdefault(openings[row.prompt], []).append(row)
    packs: list[list[TokenizedRow]] = []
    pack, longest_run = Pack(), 0
    for group in rng.sample(list(by_prompt.values()), len(by_prompt)):
        before = len(packs)
        for row in sorted(group, key=lambda row: row.prompt + row.reply):
            if not packs or pack.size_with(row) > pack_tokens:
                packs.append([])
                pack = Pack()
            pack.add(row)
            packs[-1].append(row)
        longest_run = max(longest_run, len(packs) - before)
    if longest_run > _LONGEST_RUN:
        rng.shuffle(packs)
    return map(Pack.of, packs)


def sorted_epoch(rows: Sequence[TokenizedRow], pack_tokens: int, rng: Random) -> Iterator[Pack]:
    """Pack every row once, beside those that begin as it does, and shuffle the packs."""
    packs = packed(rows, pack_tokens)
    rng.shuffle(packs)
    return (Pack.of(rows[index] for index in pack) for pack in packs)
