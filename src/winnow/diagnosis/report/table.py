"""The table of generations, and the sentence that dates a verdict."""

from winnow.records.diagnosis import SIGNALS, Diagnosis, Generation, when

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
    """Say since when an alarm has stood, or else whether there ever was one."""
    unit, generations = diagnosis.unit, diagnosis.generations
    alarms = [g for g in generations if g.verdict in ("warning", "collapse")]

    def at(generation: Generation) -> str:
        return when(unit, generation.first_step, generation.generation)

    if any(cause.kind == "no_success" for cause in diagnosis.causes):
        return "From the start."
    if diagnosis.verdict not in ("warning", "collapse"):
        now = f"At {unit} {generations[-1].generation}."
        if not alarms:
            return now
        return f"{now} The last alarm was a {alarms[-1].verdict}, {at(alarms[-1])}."
    began = next(g for g in generations if g.generation == diagnosis.began)
    pooled = began.first_step < began.generation
    since = f"Since {at(began).partition(' ')[2]}."
    # The last step of a pooled generation may be ill, though the generation as a whole is not.
    if pooled or diagnosis.last_healthy is None:
        return since if alarms[0] is began else f"{since} The first alarm was {at(alarms[0])}."
    return f"{since} The last healthy {unit} is {diagnosis.last_healthy}."
