"""The table of generations, and the sentence that dates a verdict."""

from winnow.records.diagnosis import Diagnosis, Generation

_MARKS = {"healthy": "", "unknown": " ?", "collapsing": " !"}
LEGEND = "! collapsing, ? unknown. Variance is the robust one, of the successes."


def generation_table(diagnosis: Diagnosis) -> list[list[str]]:
    """With its header. The counts are of the attempts on which the verdict is taken."""
    header = ["generation", "episodes", "successes", "variance", "clusters"]
    header += [f"pass@{k}" if (k := diagnosis.k or 0) > 1 else "pass@k", "held-out", "entropy"]
    return [[*header, "verdict"], *(_row(g, diagnosis) for g in diagnosis.generations)]


def _row(generation: Generation, diagnosis: Diagnosis) -> list[str]:
    def cell(name: str, style: str) -> str:
        signal = generation.signals[name]
        return "-" if signal.value is None else format(signal.value, style) + _MARKS[signal.reading]

    counts = ["-", "-"]
    if measures := generation.evaluation if diagnosis.judged_on == "evaluation" else generation:
        rate = measures.success_rate.value
        counts = [f"{measures.episodes:,}", f"{measures.successes:,}"]
        counts[1] += "" if rate is None else f" ({rate:.0%})"
    steps = dict.fromkeys([generation.first_step, generation.generation])
    styles = {"variance": ".3f", "clusters": ".0f", "pass_at_k": ".0%", "held_out": ".3f"}
    signals = [cell(name, style) for name, style in (styles | {"entropy": ".3f"}).items()]
    return ["-".join(map(str, steps)), *counts, *signals, generation.verdict]


def dated(diagnosis: Diagnosis) -> str:
    last = diagnosis.generations[-1].generation
    if diagnosis.verdict == "inconclusive" and diagnosis.last_healthy is None:
        return f"At generation {last}."
    since = f"Since generation {diagnosis.began}."
    if diagnosis.last_healthy in (None, last):
        return since
    return f"{since} The last healthy generation is {diagnosis.last_healthy}."
