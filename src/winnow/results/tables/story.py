"""Say in a few sentences what happened in a study, from its tables."""

from collections.abc import Iterator

import pandas as pd

from winnow.results.tables.events import fall_in, narrowed_since, niches_run_out
from winnow.results.tables.io import Tables
from winnow.results.tables.words import counted, listed, words_for

_ALARMS = ("warning", "collapse")
_KEPT_WITHIN = 0.05  # of the start's pass@k
_MEASURES = ["pass_at_1", "pass_at_k", "clusters", "success_rate"]


def story(tables: Tables) -> list[str]:
    return list(_Story(tables).sentences())


class _Story:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._words = tables, words_for(tables.settings)
        columns = dict.fromkeys(_MEASURES, float) | {"k": int, "episodes": int, "verdict": str}
        self._table = tables.read("generations", columns)
        self._seeds, self._last = self._table.seed.nunique(), int(self._table.generation.max())
        self._means = {
            str(lineage): by[[*_MEASURES, "k"]].mean().assign(episodes=by.episodes.sum())
            for lineage, rows in self._table.groupby("lineage", sort=False)
            for by in [rows.groupby("generation")]
        }

    def sentences(self) -> Iterator[str]:
        yield from self._start()
        if self._last > 1:
            yield from self._narrowing()
            yield from self._alarms()
            yield from self._depletion()
            yield from self._live_success()
            yield from self._ending()
        if self._seeds > 1:
            yield f"Rates, stocks and numbers of basins are means over {self._seeds} seeds."
        elif self._last > 1:
            yield "This is one seed, and another may differ."

    def _each(self, phrases: dict[str, str]) -> str:
        """Follow each phrase with the lineages that it is true of."""
        parts = []
        for phrase in dict.fromkeys(phrases.values()):
            names = [name for name in phrases if phrases[name] == phrase]
            everywhere = " in every lineage" * (len(names) > 1)
            where = everywhere if len(names) == len(self._means) else f" in {listed(names)}"
            parts.append(f"{phrase}{where}".strip())
        has_inner_list = len(parts) < len(phrases) or any("," in part for part in parts)
        return "; ".join(parts) if has_inner_list else listed(parts)

    def _start(self) -> Iterator[str]:
        phrases = {}
        for name, means in self._means.items():
            start = means.iloc[0]
            basins = counted(round(start.clusters, 1), "basin")
            passes = f"a pass@{start.k:g} of {_percent(start.pass_at_k)}"
            phrases[name] = (
                f"succeeded in {_percent(start.pass_at_1)} of its attempts on {self._words.unseen},"
                f" with {basins} of strategies and {passes}"
                if start.pass_at_1 > 0
                else f"never succeeded on {self._words.unseen}"
            )
        is_shared = len(set(phrases.values())) == 1
        yield f"The start {next(iter(phrases.values())) if is_shared else self._each(phrases)}."

    def _narrowing(self) -> Iterator[str]:
        since = {name: narrowed_since(means.clusters) for name, means in self._means.items()}
        narrowed = {name: f"from generation {it}" for name, it in since.items() if it}
        if not narrowed:
            if any(means.clusters.iloc[0] >= 2 for means in self._means.values()):
                yield "No lineage ended with as few as half of those basins."
            return
        yield f"Half of those basins or fewer were left {self._each(narrowed)}."
        basins = self._tables.read("basins", {"basin": str, "successes": int})
        ends = {}
        for name in narrowed:
            rows = basins[(basins.lineage == name) & (basins.generation == self._last)]
            won = rows.groupby("basin").successes.sum()
            named = won.drop("other", errors="ignore")
            if named.any():
                ends[name] = f"`{named.idxmax()}` ({_percent(named.max() / won.sum())})"
        if ends:
            yield f"At the end, the largest share of the successes came from {self._each(ends)}."

    def _alarms(self) -> Iterator[str]:
        alarms = self._table[self._table.verdict.isin(_ALARMS)]
        if alarms.empty:
            is_unsure = set(self._table.verdict) == {"inconclusive"}
            yield "The verdict raised no alarm" + ", but stayed inconclusive" * is_unsure + "."
            return
        phrases = {}
        for name, rows in alarms.groupby("lineage", sort=False):
            firsts = rows.groupby("seed").generation.min()
            when = " to ".join(map(str, sorted({firsts.min(), firsts.max()})))
            how_often = f" ({len(firsts)} of {self._seeds} seeds)" if self._seeds > 1 else ""
            phrases[str(name)] = f"at generation {when}{how_often}"
        quiet = {name: "never" for name in self._means if name not in phrases}
        yield f"The verdict first raised an alarm {self._each(phrases | quiet)}."

    def _depletion(self) -> Iterator[str]:
        for niche, when in niches_run_out(self._tables).items():
            phrases = {name: f"at generation {generation}" for name, generation in when.items()}
            yield f"The niche `{niche}` ran out {self._each(phrases)}."

    def _live_success(self) -> Iterator[str]:
        subject, fell, back = f"Success on {self._words.live}", {}, {}
        for name, means in self._means.items():
            rate = means.success_rate
            if fall := fall_in(rate, means.episodes):
                fell[name] = f"from {_at(rate, fall.peak)} to {_at(rate, fall.trough)}"
                back[name] = "did not recover"
                if fall.recovery:
                    back[name] = f"came back to {_at(rate, fall.recovery)}"
        if fell:
            yield f"{subject} fell {self._each(fell)}."
            yield f"It {self._each(back)}."
        ends = {
            name: f"from {_percent(rate.iloc[0])} to {_percent(rate.iloc[-1])}"
            for name, means in self._means.items()
            for rate in [means.success_rate]
        }
        yield f"{'Over the whole study it' if fell else subject} went {self._each(ends)}."

    def _ending(self) -> Iterator[str]:
        passes = {name: means.pass_at_k for name, means in self._means.items()}
        ks = self._table.k.unique()
        ends = self._each({name: _percent(own.iloc[-1]) for name, own in passes.items()})
        yield f"On {self._words.unseen}, pass@{ks[0] if len(ks) == 1 else 'k'} ended at {ends}."
        if not all(own.iloc[0] > _KEPT_WITHIN and own.notna().iloc[-1] for own in passes.values()):
            return  # there was nothing to lose, or it is not known what is left
        kept = [name for name, own in passes.items() if own.iloc[-1] >= own.iloc[0] - _KEPT_WITHIN]
        margin = f"{100 * _KEPT_WITHIN:g} points"
        if not kept:
            yield f"That is more than {margin} below the start."
        elif len(kept) < len(passes):
            yield f"Only {listed(kept)} lost no more than {margin} of it."


def _at(rate: pd.Series, generation: int) -> str:
    return f"{_percent(rate[generation])} (generation {generation})"


def _percent(rate: float) -> str:
    if pd.isna(rate):
        return "an undefined rate"
    return format(rate, ".1%" if 0 < rate < 0.01 or 0.99 < rate < 1 else ".0%")
