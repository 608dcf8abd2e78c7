"""Find replies that have degenerated, by setting a generation against the earlier ones.

Any symptom explains a loss of ability, and makes it a collapse. One that has spread to most replies
is `severe`, and can raise a warning by itself.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from winnow.diagnosis.replies.measures import effective_size, rise_z_score
from winnow.records.diagnosis import Cause, CauseKind, EpisodeSummary, ReplyTraits, Span

Test = Callable[[ReplyTraits], bool]
_LEAST_REPLIES, _LEAST_TASKS = 16, 3
_LEAST_RISE = 0.25  # in the share of replies
_Z_RISE = 3.0
_MOST, _NEARLY_ALL = 0.5, 0.9  # shares of the replies that make a symptom severe
_NEVER = math.inf
_SHRINKS, _GROWS = 2.5, 3  # the factors by which the median length must change
_REASONED, _BARE = 120, 60  # characters: a reply that has room for reasoning, and one with none


class Replies:
    """The replies of a span of the run. `when` words the span, as in "at step 40"."""

    def __init__(self, span: Span, when: str, episodes: Sequence[EpisodeSummary]) -> None:
        self.span, self.when = span, when
        self.episodes = [episode for episode in episodes if episode.reply]
        self.traits = [episode.reply for episode in episodes if episode.reply]

    @cached_property
    def tasks(self) -> set[str]:
        return {episode.task_id for episode in self.episodes}

    def can_be_set_against(self, other: "Replies") -> bool:
        """A few prompts will do if they are the same in both, as in a game with one opening."""
        varied = min(len(self.tasks), len(other.tasks)) >= _LEAST_TASKS
        enough = min(len(self.traits), len(other.traits)) >= _LEAST_REPLIES
        return enough and (varied or self.tasks == other.tasks)

    @cached_property
    def size(self) -> float:
        return effective_size(self.episodes)

    @cached_property
    def length(self) -> float:
        return median(reply.length for reply in self.traits)

    def share(self, test: Test) -> float:
        return sum(map(test, self.traits)) / len(self.traits)

    def example(self, test: Test) -> str:
        """Pick a reply that passes a test: a failure if there is one, and of typical length."""
        passing = [(r, e) for r, e in zip(self.traits, self.episodes, strict=True) if test(r)]
        failures = [(reply, episode) for reply, episode in passing if not episode.success]
        ranked = sorted(failures or passing, key=lambda p: (p[0].length, p[0].fingerprint))
        return ranked[len(ranked) // 2][1].episode


@dataclass(frozen=True)
class Symptom:
    cause: Cause
    strength: float  # from 0 to 1, to rank the causes by
    severe: bool


def symptoms(earlier: Sequence[Replies], now: Replies) -> list[Symptom]:
    """List a generation's symptoms. A span with too few replies has none, and shows none."""
    earlier = [replies for replies in earlier if replies.can_be_set_against(now)]
    if not earlier:
        return []
    found = [*_spreading_faults(earlier, now), *_changes_of_length(earlier, now)]
    # A missing answer follows from most other symptoms, and is named only where it is the only one.
    return [symptom for symptom in found if symptom.cause.kind != "no_answer"] or found


def _spreading_faults(earlier: Sequence[Replies], now: Replies) -> Iterator[Symptom]:
    tag = _commonest(reply.broken_tag for reply in now.traits)
    word = _commonest(word for reply in now.traits for word in reply.junk_words)
    answer = _commonest(reply.answer for reply in now.traits)

    def has_tag(reply: ReplyTraits) -> bool:
        return reply.broken_tag == tag

    faults: list[tuple[CauseKind, str, str | None, Test, float]] = [
        ("junk_word", f"hold the junk word `{word}`", word, lambda r: word in r.junk_words, _MOST),
        (
            "broken_tags",
            f"hold a broken closing tag, most often `{tag}`",
            tag,
            lambda r: r.broken_tag is not None,
            _MOST,
        ),
        (
            "same_answer",
            f"give one answer, `{(answer or '').replace('`', '').strip()}`, to different prompts",
            answer,
            lambda r: answer is not None and r.answer == answer,
            _NEARLY_ALL,
        ),
        ("repetition", "repeat themselves in a loop", None, lambda r: r.repetitive, _MOST),
        ("truncation", "are cut off", None, lambda r: bool(r.truncated), _NEARLY_ALL),
        ("other_script", "turn to another script", None, lambda r: r.other_script, _NEVER),
        ("no_answer", "mark no final answer", None, lambda r: not r.marks_answer, _NEVER),
    ]
    for kind, what, phrase, test, severe_from in faults:
        if (share := now.share(test)) < _LEAST_RISE:
            continue
        tasks = {e.task_id for e, r in zip(now.episodes, now.traits, strict=True) if test(r)}
        # An earlier span that does not say what was cut off cannot show that nothing was.
        known = [
            then
            for then in earlier
            if kind != "truncation" or any(reply.truncated is not None for reply in then.traits)
        ]
        risen = [then for then in known if _rose(then, now, test)]
        least = _LEAST_TASKS if kind == "same_answer" else min(_LEAST_TASKS, len(now.tasks))
        if risen and len(tasks) >= least:
            then = min(risen, key=lambda replies: (replies.share(test), -replies.span.step))
            before = then.share(test)
            text = (
                f"{share:.0%} of the replies {now.when} {what}, up from {before:.0%} {then.when}."
            )
            example = now.example(has_tag if kind == "broken_tags" else test)
            cause = Cause(kind=kind, text=text, phrase=phrase, example=example, since=then.span)
            yield Symptom(cause, share - before, share >= severe_from)


def _changes_of_length(earlier: Sequence[Replies], now: Replies) -> Iterator[Symptom]:
    def symptom(kind: CauseKind, verb: str, then: Replies, test: Test, severe: bool) -> Symptom:
        text = (
            f"Replies {verb} from a median of {then.length:,.0f} characters {then.when} "
            f"to {now.length:,.0f} {now.when}."
        )
        short, long = sorted([then.length, now.length])
        cause = Cause(kind=kind, text=text, example=now.example(test), since=then.span)
        return Symptom(cause, 1 - short / long, severe)

    longest = max(earlier, key=lambda replies: replies.length)
    shortest = min(earlier, key=lambda replies: replies.length)

    def is_short(reply: ReplyTraits) -> bool:
        return reply.length < longest.length / 2

    def is_long(reply: ReplyTraits) -> bool:
        return reply.length > 2 * shortest.length

    # Replies grow in healthy runs too, so growth counts only beyond any earlier length.
    grown = now.length >= max(_GROWS * shortest.length, longest.length, _REASONED)
    if longest.length > _SHRINKS * now.length and _rose(longest, now, is_short):
        no_reasoning_left = longest.length >= _REASONED and now.length <= _BARE
        yield symptom("shortened", "shrank", longest, is_short, no_reasoning_left)
    elif grown and _rose(shortest, now, is_long):
        yield symptom("lengthened", "grew", shortest, is_long, False)


def _rose(then: Replies, now: Replies, test: Test) -> bool:
    before, after = then.share(test), now.share(test)
    sure = rise_z_score(before, then.size, after, now.size) >= _Z_RISE
    return after - before >= _LEAST_RISE and sure


def _commonest(values: Iterable[str | None]) -> str | None:
    counts = Counter(value for value in values if value)
    return min(counts, key=lambda value: (-counts[value], value), default=None)
