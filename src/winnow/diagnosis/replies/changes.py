"""Say what changed between two spans of a run: phrases, answers, steps and tasks, with examples."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from statistics import fmean

from winnow.diagnosis.replies.measures import Episodes, effective_size, rise_z_score
from winnow.diagnosis.replies.traits import prompt_text, reply_text
from winnow.diagnosis.summaries.steps import UNNAMED, program, says_nothing, split
from winnow.records import Episode
from winnow.records.diagnosis import (
    Cause,
    Changes,
    EpisodeSummary,
    Pair,
    Shift,
    Shifts,
    Span,
    TaskChange,
)

_LEAST_SHIFT, _Z_SHIFT = 0.1, 2.6  # of a share of the attempts
_SHIFTS_LISTED, _TASKS_LISTED = 6, 50
_REPLIES_READ, _CHARS_READ = 200, 600  # for phrases: replies a span, and characters at each end
_USUAL = 0.9  # a word in this share of the prompts is an instruction, and not a topic
_LONGEST_PHRASE = 3  # words
_AS_TELLING = 0.85  # a longer phrase is preferred if it moved this share of what its word did
_QUOTED, _PROMPT_END = 160, 200  # characters
_LEAST_TASKS = 5  # at which a phrase must occur, or it may come from their topics
# A tag, broken or not; a word; or anything else. Only words join up into phrases.
_TOKEN = re.compile(r"(</?[A-Za-z_]\w*[^\w\s]?)|(\\?[^\W\d_][\w']*)|\S")
_WORD = re.compile(r"[^\W\d_][\w']*")
_FUNCTION_WORDS = frozenset(
    """a an the of to in on at by for from with as and or but if so that this these it its is are
    was be been we i you can will have has do which then there than each our us""".split()
)


def changes_between(
    before: tuple[Span, Episodes],
    after: tuple[Span, Episodes],
    episodes: Mapping[str, Episode],
    causes: Sequence[Cause],
) -> Changes:
    """Compare the attempts of two spans. `episodes` has their text, by id."""
    then, now = before[1], after[1]

    def steps(attempt: EpisodeSummary) -> list[str]:
        taken = [] if says_nothing(attempt.summary) else split(attempt.summary)
        return [program(step) for step in taken if step != UNNAMED]

    def answers(attempt: EpisodeSummary) -> list[str]:
        return [attempt.reply.answer] if attempt.reply and attempt.reply.answer else []

    tasks = _recurring_tasks(then, now, episodes)
    lost = sorted((t for t in tasks if t.before and not t.after), key=lambda t: -t.before)
    gained = sorted((t for t in tasks if t.after and not t.before), key=lambda t: -t.after)
    answered = [[attempt for attempt in side if attempt.reply] for side in (then, now)]
    return Changes(
        before=before[0],
        after=after[0],
        phrases=_phrase_shifts(then, now, episodes),
        answers=_by_direction(_shifts(answered[0], answered[1], answers)),
        steps=_by_direction(_shifts(then, now, steps)),
        pair=_pair(then, now, episodes, causes),
        recurring_tasks=len(tasks),
        lost_count=len(lost),
        gained_count=len(gained),
        tasks_lost=lost[:_TASKS_LISTED],
        tasks_gained=gained[:_TASKS_LISTED],
    )


def quote(episode: Episode, phrase: str | None) -> str:
    """Cut one line from a reply: the part around the last use of `phrase`, or else its end."""
    text = " ".join(reply_text(episode).split())
    uses = list(re.finditer(re.escape(phrase), text, re.IGNORECASE)) if phrase else []
    end = min(len(text), max(_QUOTED, uses[-1].end() + _QUOTED // 4)) if uses else len(text)
    start = max(0, end - _QUOTED)
    if start:  # begin with a whole word
        start = text.find(" ", start - 1, start + _QUOTED // 8) + 1 or start
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _shifts(
    before: Episodes, after: Episodes, features: Callable[[EpisodeSummary], Iterable[str]]
) -> list[Shift]:
    """List the features whose share of the attempts moved beyond chance, the largest move first."""
    if not before or not after:
        return []
    then, now = (Counter(f for e in side for f in set(features(e))) for side in (before, after))
    sizes = effective_size(before), effective_size(after)
    shares = ((f, then[f] / len(before), now[f] / len(after)) for f in then.keys() | now.keys())
    moved = [
        Shift(text=text, before=earlier, after=later)
        for text, earlier, later in shares
        if abs(later - earlier) >= _LEAST_SHIFT
        and abs(rise_z_score(earlier, sizes[0], later, sizes[1])) >= _Z_SHIFT
    ]
    return sorted(moved, key=lambda shift: (-_size(shift), shift.text))


def _size(shift: Shift) -> float:
    return abs(shift.after - shift.before)


def _by_direction(shifts: Sequence[Shift]) -> Shifts:
    return Shifts(
        rose=[shift for shift in shifts if shift.after > shift.before][:_SHIFTS_LISTED],
        fell=[shift for shift in shifts if shift.after < shift.before][:_SHIFTS_LISTED],
    )


def _phrase_shifts(before: Episodes, after: Episodes, episodes: Mapping[str, Episode]) -> Shifts:
    """List the phrases that moved most. Of phrases that share a word, one is listed."""
    before, after = (
        Random(0).sample(side, min(len(side), _REPLIES_READ)) for side in (before, after)
    )
    given = {a.episode: _given_words(episodes[a.episode]) for a in (*before, *after)}
    usual = [
        {
            word
            for word, n in Counter(w for a in side for w in given[a.episode]).items()
            if n > _USUAL * len(side)
        }
        for side in (before, after)
    ]
    instructions = usual[0] & usual[1] | _FUNCTION_WORDS
    same_tasks = {a.task_id for a in before} == {a.task_id for a in after}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    tasks: dict[str, set[str]] = defaultdict(set)

    def phrases(attempt: EpisodeSummary) -> Iterable[str]:
        # Words that a reply takes from its own prompt tell of the prompts, if those differ.
        topic = set() if same_tasks else given[attempt.episode] - instructions
        for phrase in _phrases_in(reply_text(episodes[attempt.episode]), topic):
            spellings[phrase.lower()][phrase] += 1
            tasks[phrase.lower()].add(attempt.task_id)
            yield phrase.lower()

    shifts, chosen = _shifts(before, after, phrases), list[Shift]()
    remaining = [shift for shift in shifts if same_tasks or len(tasks[shift.text]) >= _LEAST_TASKS]
    while remaining and len(chosen) < 4 * _SHIFTS_LISTED:
        top = remaining[0]
        longer = [
            shift
            for shift in remaining
            if f" {top.text} " in f" {shift.text} " and _size(shift) >= _AS_TELLING * _size(top)
        ]
        best = max(longer, key=lambda shift: len(shift.text.split()))
        words = set(best.text.split()) - _FUNCTION_WORDS
        remaining = [shift for shift in remaining if words.isdisjoint(shift.text.split())]
        chosen.append(best.model_copy(update={"text": spellings[best.text].most_common(1)[0][0]}))
    return _by_direction(chosen)


def _given_words(episode: Episode) -> set[str]:
    given = " ".join(m.content or "" for m in episode.messages if m.role != "assistant")
    return set(_WORD.findall(_ends(given).lower()))


def _phrases_in(text: str, left_out: set[str]) -> set[str]:
    found, run = set(), list[str]()
    for tag, word in _TOKEN.findall(_ends(text)):
        run = [*run[1 - _LONGEST_PHRASE :], word] if word and word.lower() not in left_out else []
        if tag:
            found.add(tag)
        elif run and len(word) > 1 and word.lower() not in _FUNCTION_WORDS:
            found.update(" ".join(run[start:]) for start in range(len(run)))
    return found


def _ends(text: str) -> str:
    """Keep the start and the end of a long text, in whole words."""
    if len(text) <= 2 * _CHARS_READ:
        return text
    return f"{text[:_CHARS_READ].rpartition(' ')[0]} . {text[-_CHARS_READ:].partition(' ')[2]}"


def _recurring_tasks(
    before: Episodes, after: Episodes, episodes: Mapping[str, Episode]
) -> list[TaskChange]:
    then, now = (_by_task(e for e in side if e.success is not None) for side in (before, after))
    return [
        TaskChange(
            task=task,
            prompt=prompt_text(episodes[now[task][0].episode])[-_PROMPT_END:],
            before=fmean(bool(attempt.success) for attempt in then[task]),
            after=fmean(bool(attempt.success) for attempt in now[task]),
        )
        for task in sorted(then.keys() & now.keys())
    ]


def _by_task(attempts: Iterable[EpisodeSummary]) -> dict[str, list[EpisodeSummary]]:
    grouped = defaultdict(list)
    for attempt in attempts:
        grouped[attempt.task_id].append(attempt)
    return grouped


def _pair(
    before: Episodes, after: Episodes, episodes: Mapping[str, Episode], causes: Sequence[Cause]
) -> Pair | None:
    """Pick two attempts that show the change: at one prompt, if any recurs.

    Where something went wrong, that is a success and then a failure that shows the cause.
    Otherwise it is a failure and then a success.
    """
    if not before or not after:
        return None
    worse = bool(causes) or _success_rate(after) < _success_rate(before)
    phrase = next((cause.phrase.lower() for cause in causes if cause.phrase), None)
    then, now = _by_task(before), _by_task(after)

    def earlier_fit(attempt: EpisodeSummary) -> int:
        return attempt.success == worse

    def later_fit(attempt: EpisodeSummary) -> int:
        shows = phrase is not None and phrase in reply_text(episodes[attempt.episode]).lower()
        return (attempt.success == (not worse)) + shows

    def typical(attempts: Episodes, fit: Callable[[EpisodeSummary], int]) -> EpisodeSummary:
        """Of the attempts that fit best, the one of median length."""
        best = max(map(fit, attempts))
        fitting = [attempt for attempt in attempts if fit(attempt) == best]
        fitting.sort(key=lambda attempt: attempt.reply.length if attempt.reply else 0)
        return fitting[len(fitting) // 2]

    def task_fit(task: str) -> tuple[int, float]:
        moved = _success_rate(now[task]) - _success_rate(then[task])
        fit = max(map(earlier_fit, then[task])) + max(map(later_fit, now[task]))
        return fit, -moved if worse else moved

    if recurring := sorted(then.keys() & now.keys())[:_REPLIES_READ]:
        task = max(recurring, key=task_fit)
        before, after = then[task], now[task]
    return Pair(
        before=typical(before, earlier_fit).episode,
        after=typical(after[:_REPLIES_READ], later_fit).episode,
        same_prompt=bool(recurring),
    )


def _success_rate(attempts: Episodes) -> float:
    outcomes = [attempt.success for attempt in attempts if attempt.success is not None]
    return fmean(outcomes) if outcomes else 0.0
