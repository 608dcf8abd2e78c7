"""Pool consecutive generations into windows, so that small ones can add up to sure evidence."""

from collections.abc import Sequence

from winnow.diagnosis.diversity.strategy_map import StrategyMap
from winnow.diagnosis.verdict.comparison import Comparison
from winnow.diagnosis.verdict.run import Run
from winnow.diagnosis.verdict.sample import GenerationSample

_LARGE = 1000  # attempts in a generation that needs no pooling
_RECENT_WIDTHS, _EARLIER_WIDTHS = (1, 2, 3, 5), (1, 3, 6)  # generations
_OPENING_WIDTH = 2


class Windows:
    """The windows of one split's generations, which are given in order."""

    def __init__(
        self, samples: Sequence[GenerationSample], run: Run, strategy_map: StrategyMap
    ) -> None:
        self._samples, self._run, self._map = samples, run, strategy_map
        self._pooled = {(n, n + 1): sample for n, sample in enumerate(samples)}

    def comparisons(self, position: int, has_failures: bool) -> list[Comparison]:
        """Compare each window that ends at a generation with the first and the best before it."""
        small = len(self._samples[position].episodes) < _LARGE
        pairs = []
        for width in _RECENT_WIDTHS if small else (1,):
            if (start := position + 1 - width) < 1:
                break
            earlier = [(0, 1), (0, min(start, _OPENING_WIDTH if small else 1))]
            earlier += [self._best(start, w) for w in (_EARLIER_WIDTHS if small else (1,))]
            after = self._window(start, position + 1)
            pairs += [
                Comparison(before, after, bool(self._run.task_types), has_failures)
                for before in (self._window(*ends) for ends in dict.fromkeys(earlier))
                if before.judged == after.judged
            ]
        return pairs

    def _best(self, end: int, width: int) -> tuple[int, int]:
        """The ends of the window before `end` that has the highest rate of success."""
        width = min(width, end)

        def rate(start: int) -> float:
            judged = [sample for sample in self._samples[start : start + width] if sample.judged]
            return sum(len(s.won) for s in judged) / max(1, sum(len(s.tried) for s in judged))

        start = max(range(end - width + 1), key=rate)
        return start, start + width

    def _window(self, start: int, end: int) -> GenerationSample:
        if (start, end) not in self._pooled:
            samples = self._samples[start:end]
            episodes = [episode for sample in samples for episode in sample.episodes]
            self._pooled[start, end] = GenerationSample(
                samples[-1].number, episodes, self._run, self._map, first=samples[0].number
            )
        return self._pooled[start, end]
