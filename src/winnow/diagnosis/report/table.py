"""The table of generations, and the sentence that dates a verdict."""

from winnow.records.diagnosis import SIGNALS, Diagnosis, Generation

_MARKS = {"healthy": "", "unknown": " ?", "collapsing": " !"}
_STYLES = {"clusters": ".0f", "pass_at_k": ".0%"}
LEGEND = "! collapsing, ? unknown. Variance is the robust one, of the successes."


def generation_table(diagnosis: Diagnosis) -> list[list[str]]:
    """A header and a row for each generation, counting the attempts that the verdict is on."""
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
    signals = [cell(name, _STYLES.get(name, ".3f")) for name in SIGNALS]
    return ["-".join(map(str, steps)), *counts, *signals, generation.verdict]


def dated(diagnosis: Diagnosis) -> str:
    unit, last = diagnosis.unit, diagnosis.generations[-1].generation
    if diagnosis.verdict == "inconclusive" and diagnosis.last_healthy is None:
        return f"At {unit} {last}."
    first = next(g.first_step for g in diagnosis.generations if g.generation == diagnosis.began)
    pooled = first < diagnosis.began
    since = f"Since {unit}s {first}-{diagnosis.began}." if pooled else f"Since {unit} {first}."
    # The last step of a pooled generation may be ill, though the generation as a whole is not.
    if pooled or diagnosis.last_healthy in (None, last):
        return since
    return f"{since} The last healthy {unit} is {diagnosis.last_healthy}."
