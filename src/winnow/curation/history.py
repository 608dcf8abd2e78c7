"""A `History` from logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from winnow.curation.rule import Named
from winnow.curation.spool import Spool
from winnow.errors import WinnowError
from winnow.importers.cells import clean
from winnow.importers.verbatim import Verbatim
from winnow.readers.notes import Notes
from winnow.records import Episode, TrainingRow
from winnow.retention import Export, History
from winnow.summaries.summary import summarise


class Logs:
    """It reads the episodes once, and keeps only what the rule needs of them."""

    def __init__(self, episodes: Iterable[Episode], rule: Named, spool: Spool, notes: Notes):
        self._rows: dict[int, list[TrainingRow]] = defaultdict(list)
        self._attempts, self._successes = Counter[int](), Counter[int]()
        self._posed: dict[int, set[str]] = defaultdict(set)
        self.tried: dict[int, Counter[str]] = defaultdict(Counter)
        self.summaries: dict[str, str] = {}
        left_out = Counter[str]()
        for episode in episodes:
            assert isinstance(episode, Verbatim)
            if episode.split == "evaluation" or not episode.counts or not episode.judged:
                kind = "have no outcome" if episode.split != "evaluation" else "are evaluation runs"
                left_out[kind] += 1
                continue
            self._attempts[episode.generation] += 1
            self._successes[episode.generation] += episode.success
            self._posed[episode.generation].update(filter(None, [episode.task_type]))
            rows = list(spool.add(episode, rule.is_own)) if episode.success else []
            left_out["succeeded, but hold no reply"] += episode.success and not rows
            self._rows[episode.generation] += rows
            if rule.needs_basins:
                summary = clean(summarise(episode))
                self.tried[episode.generation][summary] += 1
                self.summaries |= {row.source: summary for row in rows}
            if rows and not any(m["role"] in ("user", "system") for m in episode.chats[0]):
                notes.warn("Some rows hold a reply and no prompt. Name one with --prompt-column.")
        reasons = [f"{count:,} episodes {kind}" for kind, count in (+left_out).items()]
        if reasons:
            notes.say(f"Left out: {', and '.join(reasons)}.")
        if not self._attempts and not reasons:
            raise WinnowError(" ".join(["No episode was found.", *list(notes.warnings)[:3]]))
        if not any(self._rows.values()):
            raise WinnowError(
                f"There is no success to train on. {self._attempts.total():,} episodes failed"
                f"{''.join(f', and {reason}' for reason in reasons)}. Check --success, and pass "
                "--split-column none if they are not evaluation runs."
            )

    @property
    def has_failures(self) -> bool:
        return self._attempts != self._successes

    def history(self, seed: int) -> History:
        exports = [
            Export(number, self._successes[number] / attempts, self._rows[number])
            for number, attempts in sorted(self._attempts.items())
        ]
        last = exports[-1].generation
        return History(last + 1, exports, seed, niches=self._posed[last])
