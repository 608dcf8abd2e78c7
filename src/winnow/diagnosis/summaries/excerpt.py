"""A few words of a reply, which name its basin where no method can be named."""

import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

from winnow.diagnosis.summaries.actions import read_replies
from winnow.diagnosis.summaries.steps import UNNAMED, split
from winnow.records import Episode
from winnow.records.diagnosis import EpisodeSummary, ReplyTraits
from winnow.util.text import clean

_LONGEST = 64  # characters
_READ = 4000  # characters
_TAG_OR_MARKUP = re.compile(r"</?\w{1,20}>|[`*#]+")


def with_excerpt(
    episode: Episode, summary: str, reply: ReplyTraits | None = None
) -> EpisodeSummary:
    """The record of an episode's summary, with an excerpt if the summary names no method."""
    record = EpisodeSummary.of(episode, summary, reply)
    if summary.startswith(UNNAMED):
        record.excerpt = _excerpt(read_replies(episode.messages).text, set(split(summary)))
    return record


def excerpts(*splits: Mapping[int, Sequence[EpisodeSummary]]) -> dict[str, str]:
    """Each summary's most common excerpt, in the first generation that has it.

    Later generations are not counted, so that a basin keeps its name.
    """
    chosen: dict[str, str] = {}
    for number in sorted({number for episodes in splits for number in episodes}):
        found = (e for episodes in splits for e in episodes.get(number, ()))
        counts = Counter((e.summary, e.excerpt) for e in found if e.excerpt)
        for (summary, excerpt), _ in counts.most_common():
            chosen.setdefault(summary, excerpt)
    return chosen


def _excerpt(text: str, telling: set[str]) -> str | None:
    """The text from the sentence that has most of the summary's words."""
    text = _TAG_OR_MARKUP.sub(" ", clean(text.strip()[:_READ]))
    sentences = re.split(r"(?<=[a-z][.!?])\s+|\n+", text)
    counts = [len(telling.intersection(re.findall(r"[a-z'-]+", s.lower()))) for s in sentences]
    words = " ".join(sentences[counts.index(max(counts)) :]).split()
    lines = textwrap.wrap("".join(filter(str.isprintable, " ".join(words))), _LONGEST)
    return lines[0] + "…" * (len(lines) > 1) if lines else None
