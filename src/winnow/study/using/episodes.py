"""Find a study's episodes by what they were at and by what came of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from winnow.records import Episode, iter_episodes_without_tokens, iter_records, read_record
from winnow.records.diagnosis import Diversity, EpisodeSummary
from winnow.records.failures import failure_kind
from winnow.records.rollout import Verification
from winnow.study.stage_files import GenerationFolder

Outcome = Literal["success", "failure", "truncated", "error"]
Worlds = Literal["unseen", "live"]
FILES: dict[Worlds, str] = {"unseen": "evaluation_episodes.jsonl", "live": "episodes.jsonl"}


class Found(NamedTuple):
    at: GenerationFolder
    worlds: Worlds
    episode: Episode
    basin: str | None  # unknown until the generation's diversity has been measured

    @property
    def outcome(self) -> Outcome:
        if not self.episode.counts:
            return "error"
        if self.episode.success:
            return "success"
        return "truncated" if self.episode.status == "truncated" else "failure"

    @property
    def last_reply(self) -> str:
        replies = [it.content or "" for it in self.episode.messages if it.role == "assistant"]
        return replies[-1] if replies else ""


@dataclass(frozen=True)
class Filter:
    """What an episode must match. A `failure` includes one that was `truncated`."""

    task: str | None = None  # its id, or its type
    outcome: Outcome | None = None
    reason: str | None = None
    basin: str | None = None
    text: str | None = None

    def matches(self, found: Found) -> bool:
        episode = found.episode
        outcomes = (found.outcome, "failure" if found.outcome == "truncated" else found.outcome)
        return (
            self.task in (None, episode.task_id, episode.task_type)
            and self.outcome in (None, *outcomes)
            and _is_in(self.reason, episode.reason, failure_kind(episode))
            and _is_in(self.basin, found.basin)
            and _is_in(self.text, *(message.content for message in episode.messages))
        )


def _is_in(wanted: str | None, *texts: str | None) -> bool:
    return wanted is None or any(wanted.casefold() in text.casefold() for text in texts if text)


def find_episodes(
    generations: Sequence[GenerationFolder], worlds: Sequence[Worlds], wanted: Filter, once: bool
) -> Iterator[Found]:
    """Yield the episodes that match. With `once`, shared ones come under the first lineage only."""
    seen: set[Path] = set()
    for at in generations:
        files = {it: at.file(FILES[it]) for it in worlds}
        files = {it: file for it, file in files.items() if file.exists() and file not in seen}
        seen.update(files.values() if once else ())
        basins = _basins(at) if files else {}
        for kind, file in files.items():
            episodes = iter_episodes_without_tokens(file)
            if kind == "live" and (verification := at.file("verification.json")).exists():
                episodes = map(read_record(verification, Verification).applied_to, episodes)
            found = (Found(at, kind, episode, basins.get(episode.id)) for episode in episodes)
            yield from filter(wanted.matches, found)


def _basins(at: GenerationFolder) -> dict[str, str | None]:
    """Each episode's basin, by its id."""
    diversity, strategies = at.file("diversity.json"), at.file("strategies.jsonl")
    if not (diversity.exists() and strategies.exists()):
        return {}
    basins = {point.summary: point.basin for point in read_record(diversity, Diversity).points}
    return {it.episode: basins.get(it.summary) for it in iter_records(strategies, EpisodeSummary)}
