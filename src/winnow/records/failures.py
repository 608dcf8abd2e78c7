"""Why episodes failed, in groups that can be counted, and what to do when many were cut off."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from winnow.records import Episode

MANY = 0.2  # the share of cut-off attempts from which a run says which setting to raise
_SETTING_TO_RAISE = {
    "the reply was cut off": "sampling.max_new_tokens",
    "it ran out of tokens": "agent.tokens",
    "it ran out of turns": "agent.turns",
}
# Quoted text, paths, numbers and the names of functions, in which failures of one kind differ.
_PARTICULARS = re.compile(
    r"""(?<!\w)('[^']*'|"[^"]*"|`[^`]*`|/\S+|-?\d+(\.\d+)?\b)|(?<=column: )\S+|(?<=table: )\S+"""
    r"|(?<![\w.])[\w.]+\(\)(?= takes| missing| got)"
)
_LINE_OF_THE_TESTS = re.compile(r", at line \d+ of the tests$")
_LONGEST = 80  # characters


def failure_kind(episode: Episode) -> str | None:
    """An episode's reason for failure without its particulars, or None for a success."""
    if episode.success:
        return None
    reason = " ".join((episode.reason or "").split())
    if episode.status == "truncated" and (why := reason.partition(", and ")[0]):
        return why  # what the world then said of the unfinished work is of less use
    kind = _PARTICULARS.sub("...", _LINE_OF_THE_TESTS.sub("", reason)).rstrip(": ")
    return kind[: _LONGEST - 3] + "..." if len(kind) > _LONGEST else kind or "no reason was given"


@dataclass
class Failures:
    """Counts of some attempts, without those that met an infrastructure error."""

    attempts: int = 0
    truncated: int = 0  # an episode of several turns may have succeeded all the same
    reasons: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, episodes: Iterable[Episode]) -> "Failures":
        counts = cls()
        for episode in (episode for episode in episodes if episode.counts):
            counts.attempts += 1
            counts.truncated += episode.status == "truncated"
            counts.reasons.update(filter(None, [failure_kind(episode)]))
        return counts

    def __add__(self, other: "Failures") -> "Failures":
        attempts, truncated = self.attempts + other.attempts, self.truncated + other.truncated
        return Failures(attempts, truncated, self.reasons + other.reasons)

    def share(self, count: int) -> float | None:
        return count / self.attempts if self.attempts else None

    def commonest(self) -> list[tuple[str, int]]:
        return sorted(self.reasons.items(), key=lambda item: (-item[1], item[0]))

    def advice(self) -> str:
        """Say which setting to raise, if many attempts failed because they were cut off."""
        cut = {reason: self.reasons[reason] for reason in _SETTING_TO_RAISE}
        if not self.attempts or sum(cut.values()) / self.attempts < MANY:
            return ""
        reason = max(cut, key=cut.__getitem__)
        return (
            f"{cut[reason]} of {self.attempts} attempts ({cut[reason] / self.attempts:.0%}) failed "
            f"because {reason}. Raise `{_SETTING_TO_RAISE[reason]}`, or a gain may only mean "
            "shorter answers."
        )
