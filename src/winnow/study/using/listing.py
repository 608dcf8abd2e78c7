"""The views of `winnow show`. All text from a model or a task passes through `util.terminal`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from winnow.records.failures import Failures, failure_kind
from winnow.study.using.episodes import Found
from winnow.study.using.stored import label
from winnow.util.terminal import one_line, quoted, visible
from winnow.util.text import aligned

_NAME, _TEXT = 40, 70  # the most characters in a cell


def as_a_table(episodes: Sequence[Found]) -> Iterator[str]:
    """A line for each episode, under a heading for each generation."""
    for heading, own in groupby(episodes, _heading):
        table = [["task", "outcome", "reason", "basin", "last reply"]]
        for it in own:
            cells = (one_line(text or "", _NAME) for text in (failure_kind(it.episode), it.basin))
            task = visible(it.episode.task_id).replace("\n", " ")  # whole, so that it can be copied
            table.append([task, it.outcome, *cells, one_line(it.last_reply, _TEXT)])
        yield from (f"{heading}:", *aligned(table), "")


def in_full(episodes: Sequence[Found]) -> Iterator[str]:
    """Each episode's whole conversation, and what came of its last action."""
    for it in episodes:
        episode = it.episode
        yield one_line(f"{_heading(it)}: episode {episode.id}, task {episode.task_id}", 300)
        for message in episode.messages:
            yield from (f"  {one_line(message.role, _NAME)}:", *quoted(message.content or ""))
        for action in (action for action in episode.actions[-1:] if action.output):
            yield from ("  output:", *quoted(action.output.rstrip()))
        reason = f": {episode.reason}" if episode.reason else ""
        yield f"  {one_line(it.outcome + reason, 500)}"
        yield from [f"  basin: {one_line(it.basin, 200)}"] if it.basin else []
        yield ""


def by_reason(episodes: Iterable[Found], limit: int) -> Iterator[str]:
    """The reasons for failure, commonest first."""
    failures = Failures.of(it.episode for it in episodes)
    reasons = failures.commonest()
    table = [["attempts", "share", "reason"]]
    for reason, count in reasons[: limit or None]:
        table.append([str(count), f"{failures.share(count):.1%}", one_line(reason, 200)])
    yield f"{failures.reasons.total()} of {failures.attempts} attempts failed."
    yield from aligned(table) if reasons else ()
    if (left_out := len(reasons) - len(table) + 1) > 0:
        yield f"{left_out} rarer reasons are left out. --limit 0 shows all."


def across_generations(episodes: Iterable[Found]) -> Iterator[str]:
    """How each generation of each lineage did at one task, with its commonest reply."""
    for number, ((seed, lineage), own) in enumerate(groupby(episodes, lambda it: it.at[:2])):
        attempts = list(own)
        if number == 0:
            asked = (it.content for it in attempts[0].episode.messages if it.role == "user")
            yield from ("The task:", *quoted(next(asked, None) or ""), "")
        table = [["generation", "solved", "distinct", "commonest failure", "commonest reply"]]
        for generation, group in groupby(attempts, lambda it: it.at.generation):
            table.append([str(generation), *_at_one_task(list(group))])
        yield from (f"seed {seed}, {lineage}:", *aligned(table), "")


def _at_one_task(attempts: Sequence[Found]) -> list[str]:
    failures = Failures.of(it.episode for it in attempts)
    replies = Counter(it.last_reply for it in attempts)
    reason = next((reason for reason, _ in failures.commonest()), "")
    return [
        f"{failures.attempts - failures.reasons.total()} of {failures.attempts}",
        str(len(replies)),
        one_line(reason, _NAME),
        one_line(replies.most_common(1)[0][0], _TEXT),
    ]


def _heading(found: Found) -> str:
    return f"{label(found.at)}, {found.worlds} worlds"
