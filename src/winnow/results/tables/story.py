"""Say in a few sentences what happened in a study, from its tables."""

from collections.abc import Iterator

import pandas as pd

from winnow.results.tables.events import fall_in, narrowed_since, niches_run_out
from winnow.results.tables.io import Tables
from winnow.results.tables.words import counted, listed, words_for

_ALARMS = ("warning", "collapse")
_KEPT_WITHIN = 0.05  # of the start's pass@k
_MOST_LISTED = 4  # rates in one sentence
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
            yield f"Rates and counts are means over {self._seeds} seeds."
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

    def _rates(self, rates: dict[str, float]) -> str:
        """Give each lineage's rate, or the two extremes where they are many."""
        shown = {name: _percent(rate) for name, rate in rates.items()}
        if len(set(shown.values())) <= _MOST_LISTED:
            return self._each(shown)
        known = pd.Series(rates)
        least, most = (f"{shown[str(it)]} in {it}" for it in (known.idxmin(), known.idxmax()))
        return f"between {least} and {most}"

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
                yield "Every lineage ended with more than half as many basins."
            return
        yield f"There were half as many basins or fewer {self._each(narrowed)}."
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
        subject = f"Success on {self._words.live}"
        rates = {name: means.success_rate for name, means in self._means.items()}
        found = {name: fall_in(rates[name], means.episodes) for name, means in self._means.items()}
        falls = {name: fall for name, fall in found.items() if fall}
        ends = self._rates({name: rate.iloc[-1] for name, rate in rates.items()})
        if not falls:
            starts = self._rates({name: rate.iloc[0] for name, rate in rates.items()})
            yield f"{subject} began at {starts}, and ended at {ends}."
            return
        peaks = {name: _at(rates[name], fall.peak) for name, fall in falls.items()}
        lows = {name: _at(rates[name], fall.trough) for name, fall in falls.items()}
        if len(set(peaks.values())) == 1:
            yield f"{subject} fell from {next(iter(peaks.values()))} to {self._each(lows)}."
        else:
            each = {name: f"from {peaks[name]} to {lows[name]}" for name in falls}
            yield f"{subject} fell {self._each(each)}."
        back = {name: _at(rates[name], it.recovery) for name, it in falls.items() if it.recovery}
        if not back:
            yield f"It never won back half of that fall, and ended at {ends}."
            return
        others = [name for name in falls if name not in back]
        but = f", but not in {listed(others)}" if others else ""
        yield f"It recovered to {self._each(back)}{but}. It ended at {ends}."

    def _ending(self) -> Iterator[str]:
        passes = {name: means.pass_at_k for name, means in self._means.items()}
        ks = self._table.k.unique()
        ends = self._rates({name: own.iloc[-1] for name, own in passes.items()})
        yield f"On {self._words.unseen}, pass@{ks[0] if len(ks) == 1 else 'k'} ended at {ends}."
        if not all(own.iloc[0] > _KEPT_WITHIN and own.notna().iloc[-1] for own in passes.values()):
            return  # there was nothing to lose, or it is not known what is left
        kept = [name for name, own in passes.items() if own.iloc[-1] >= own.iloc[0] - _KEPT_WITHIN]
        margin = f"{100 * _KEPT_WITHIN:g} points"
        if not kept:
            yield f"{'Each' if len(passes) > 1 else 'That'} is more than {margin} below the start."
        elif len(kept) < len(passes):
            yield f"Only {listed(kept)} kept it, with a loss of {margin} at most."


def _at(rate: pd.Series, generation: int) -> str:
    return f"{_percent(rate[generation])} (generation {generation})"


def _percent(rate: float) -> str:
    if pd.isna(rate):
        return "an undefined rate"
    return format(rate, ".1%" if 0 < rate < 0.01 or 0.99 < rate < 1 else ".0%")
