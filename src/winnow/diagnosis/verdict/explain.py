"""Word a diagnosis: why the verdict is so, its causes, what to change and what to log."""

from collections.abc import Sequence

from winnow.diagnosis.verdict.decision import ALARMS, STALLED, Decision
from winnow.diagnosis.verdict.run import Loop
from winnow.records.diagnosis import Cause, CauseKind, Checkpoint, Generation

_LOOPS = {"rl": "With RL", "rejection": "With rejection sampling"}
_CURES = {
    "success": {
        "rejection": "train on a wider window of generations, for fewer epochs",
        "rl": "lower the learning rate, take fewer updates on each batch, and keep clipping or a "
        "KL penalty on",
    },
    "clusters": {
        "rejection": "cap any one cluster's share of the training set, and put back a few "
        "episodes of each lost basin",
        "rl": "replay elites: add a small likelihood loss on one stored success of each strategy, "
        "lost basins included",
    },
    "pass_at_k": {
        "rejection": "widen the window of generations that you train on, and keep the successes "
        "of rarely solved tasks",
        "rl": "raise the upper clipping bound (0.28 against 0.2 is usual), and replay stored "
        "successes of the tasks that are no longer solved",
    },
    "held_out": {
        "rejection": "mix general rehearsal rows into the training set, and train from the base "
        "model each time",
        "rl": "add or raise a KL penalty towards the starting model, or lower the learning rate",
    },
    "variance": {
        "rejection": "draw successes at random in place of the top scores, or stop: further "
        "generations narrow the model for no gain",
        "rl": "stop here, or add harder prompts: further steps narrow the model for no gain",
    },
    "entropy": {
        "rejection": "train for fewer epochs on a wider window, and sample at a higher temperature",
        "rl": "raise the upper clipping bound, take fewer updates on each batch, or add a KL term",
    },
}
_CURES_OF_CAUSES: dict[CauseKind, str] = {
    "no_success": "Check the verifier on a known good answer. Then start from easier tasks or a "
    "supervised warm start, so that more attempts succeed.",
    "broken_tags": "Check that a broken tag scores below a well-formed wrong answer.",
    "junk_word": "Check what the reward asks of the reasoning: junk in its place costs nothing.",
    "same_answer": "Check whether that one answer earns reward without solving the task.",
    "no_answer": "Check that a reply with no answer scores below one with a wrong answer.",
    "other_script": "Look for a spike in entropy or in the gradient norm where it began.",
    "repetition": "Give no reward to a reply that loops, and leave such replies out of training.",
    "shortened": "Check whether the reward or the loss favours short replies.",
    "lengthened": "Check whether the reward or the loss favours long replies.",
    "truncation": "Raise the limit on tokens, or leave replies that are cut off out of the loss.",
    "format_over_accuracy": "Lower the weight of the format reward, or pay it only when right.",
}


def reasons(decision: Decision) -> list[str]:
    """The headline, what it rests on, and then the other findings: alarms and doubts first."""
    findings = [decision.success, *decision.findings.values()]
    findings.sort(key=lambda finding: (finding.reading != "collapsing", not finding.doubt))
    notes = [decision.headline, *decision.grounds, *(finding.note for finding in findings)]
    return list(dict.fromkeys(notes))


def causes(decision: Decision) -> list[Cause]:
    """What went wrong with the replies, the most telling first. A healthy run has no cause."""
    evidence = decision.evidence
    if attempts := evidence.never_succeeded:
        text = f"All {attempts:,} attempts failed, so there is no success to learn from."
        return [Cause(kind="no_success", text=text)]
    if decision.verdict not in ALARMS:
        return []
    found = [symptom.cause for symptom in evidence.symptoms]
    if evidence.narrowing and not found:
        found.append(Cause(kind="narrowing", text=evidence.narrowing[0]))
    return found


def not_measured(generations: Sequence[Generation], held_out_name: str) -> list[str]:
    """Name the signals and measures that no generation has a value for."""
    names = {
        "variance": "strategy variance",
        "pass_at_k": "pass@k",
        "held_out": held_out_name,
        "entropy": "entropy",
    }
    splits = [m for g in generations for m in (g, g.evaluation) if m]
    replies = [m.replies for m in splits if m.replies]
    measured = {
        "success": any(m.success_rate.value is not None for m in splits),
        **{
            name: any(g.signals[signal].value is not None for g in generations)
            for signal, name in names.items()
        },
        "task types": any(g.task_types is not None for g in generations),
        "truncation": any(r.truncated is not None for r in replies),
        "groups of attempts": any(r.identical_groups is not None for r in replies),
    }
    return [name for name, known in measured.items() if not known]


def to_log(decision: Decision, generations: int) -> list[str]:
    """What to log, to settle the signals that are unknown."""
    findings = [decision.success, *decision.findings.values()]
    wanted = [finding.wanted for finding in findings if finding.wanted]
    if decision.verdict == "inconclusive":
        if generations == 1:
            wanted.insert(0, "Two or more generations.")
        if (successes := decision.evidence.successes) < 300:
            wanted.append(f"300 or more successes in each generation; the last has {successes}.")
    return list(dict.fromkeys(wanted))


def advice(
    decision: Decision, found: Sequence[Cause], loop: Loop | None, checkpoint: Checkpoint | None
) -> list[str]:
    """What to change, for the causes, the signals that raised an alarm and the training loop."""
    verdict, findings = decision.verdict, {"success": decision.success, **decision.findings}
    cures = [_CURES_OF_CAUSES[cause.kind] for cause in found if cause.kind in _CURES_OF_CAUSES]
    if decision.headline == STALLED:
        return [_CURES_OF_CAUSES["no_success"]]
    if verdict == "inconclusive" or decision.evidence.never_succeeded:
        return cures
    if verdict == "pruning" and findings["variance"].reading == "collapsing":
        return [
            "The model has about one strategy left, and nothing to fall back on if the tasks "
            "change. Keep one episode of each basin that it had."
        ]
    if verdict not in ALARMS:
        return ["Change nothing. Keep one episode of each basin, in case it is needed again."]
    alarms = [name for name in _CURES if findings[name].reading == "collapsing"]
    back = "Go back to" if verdict == "collapse" else "Keep"
    lines = [f"{back} checkpoint {checkpoint.step}."] if checkpoint else []
    if "held_out" in alarms and decision.success.rose:
        lines.append(
            "Success rose while the held-out score fell. Check whether the reward can be earned "
            "without solving the task."
        )
    lines += cures
    if "success" in alarms:  # the cure for a held-out score is for forgetting, which this is not
        alarms = [name for name in alarms if name != "held_out"]
    loops = [loop] if loop else list(_LOOPS)
    lines += [" ".join(f"{_LOOPS[one]}, {_CURES[name][one]}." for one in loops) for name in alarms]
    if decision.evidence.diversity_fell:
        lines.append("Add no diversity bonus to the reward: it keeps failing strategies alive too.")
    return lines
