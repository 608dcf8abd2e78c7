"""Turn what is known of one generation into its verdict. docs/verdict.md states these rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from winnow.diagnosis.replies.symptoms import Symptom
from winnow.diagnosis.verdict import thresholds
from winnow.diagnosis.verdict.evidence import Evidence
from winnow.diagnosis.verdict.finding import Finding
from winnow.records.diagnosis import Verdict

ALARMS, HEALTHY = ("warning", "collapse"), ("steady", "pruning")
STALLED = "Hardly anything succeeds, so there is almost no learning signal."
_DOWN_WITH_REPLIES = "The replies have degenerated, and ability is down with them."
_EVERY_TYPE = "But pass@k is near its best, and is over half of its best on every task type."


class Decision(NamedTuple):
    """The verdict on one generation, and what it rests on."""

    verdict: Verdict
    headline: str
    grounds: list[str]  # the notes that decided it
    findings: dict[str, Finding]  # the five signals
    success: Finding
    evidence: Evidence


def decide_each(generations: Iterable[Evidence]) -> Iterator[Decision]:
    """Decide each generation in turn. A small one does not lift an alarm."""
    standing: Decision | None = None
    for position, evidence in enumerate(generations):
        decision = _decide(_in_context(evidence), standing)
        if position == 0:
            headline = "One generation cannot show a change."
            decision = decision._replace(verdict="inconclusive", headline=headline, grounds=[])
        small = standing and evidence.attempts < standing.evidence.attempts / 2
        if standing and small and not _shows_recovery(decision, standing):
            decision = _keep_alarm(decision, standing)
        else:
            standing = decision if decision.verdict in ALARMS else None
        yield decision


def _in_context(evidence: Evidence) -> Evidence:
    """Read each finding in the light of better evidence of ability."""
    findings, success = dict(evidence.findings), evidence.success
    held_out, entropy, clusters = (findings[n] for n in ("held_out", "entropy", "clusters"))
    suspect = success.reading == "collapsing" or success.doubt
    validated = held_out.rose and held_out.current
    if suspect and success.on_fresh_prompts and validated and not success.dead:
        note = f"{success.note} The validation score holds, so the prompts may be harder."
        success = Finding("unknown", note, success.estimate)
    if clusters.type_failed and _solves_every_type(evidence):
        note = f"{clusters.note} {_EVERY_TYPE}"
        clusters = findings["clusters"] = replace(
            clusters, reading="unknown", note=note, doubt=True
        )
    ability = [success, findings["pass_at_k"], held_out]
    if _holds(ability):
        if entropy.reading == "collapsing":
            note = f"{entropy.note} That is usual in training, and no alarm while ability holds."
            findings["entropy"] = replace(entropy, reading="healthy", note=note)
        sign = clusters.reading == "collapsing" or clusters.doubt
        borne_out = success.hint or (clusters.displaced and not validated)
        if sign and (success.reading == "healthy" or clusters.displaced) and not borne_out:
            holds = "The validation score rose" if clusters.displaced else "Success holds"
            note = f"{clusters.note} {holds}, so nothing that was needed is seen to be lost."
            findings["clusters"] = replace(clusters, reading="unknown", note=note, doubt=False)
    return replace(evidence, findings=findings, success=success)


def _holds(ability: Sequence[Finding]) -> bool:
    suspect = any(finding.reading == "collapsing" or finding.doubt for finding in ability)
    return not suspect and any(finding.reading == "healthy" for finding in ability)


def _decide(evidence: Evidence, standing: Decision | None) -> Decision:
    verdict, headline, grounds = _alarm(evidence, standing) or _no_alarm(evidence)
    notes = list(dict.fromkeys(g if isinstance(g, str) else g.note for g in grounds))
    return Decision(verdict, headline, notes, evidence.findings, evidence.success, evidence)


Ruling = tuple[Verdict, str, Sequence[Finding | str]]  # with its headline and grounds


def _alarm(evidence: Evidence, standing: Decision | None) -> Ruling | None:
    """The first alarm that fits, if any does."""
    variance, clusters, entropy = (
        evidence.findings[n] for n in ("variance", "clusters", "entropy")
    )
    lost = [finding for finding in evidence.ability if finding.reading == "collapsing"]
    doubted = [finding for finding in evidence.ability if finding.doubt]
    severe = _raise_an_alarm(evidence.symptoms, evidence.success)
    if evidence.never_succeeded:
        return "warning", "Nothing has succeeded, so there is no learning signal.", []
    if any(finding.dead for finding in lost):
        return "collapse", "The model's score has fallen to a small part of its best.", lost
    if lost and evidence.symptoms:
        return "collapse", "The model has lost ability, and its replies have degenerated.", lost
    if doubted and severe:
        return "collapse", _DOWN_WITH_REPLIES, doubted
    if severe and evidence.success.hint and not lost and not evidence.findings["held_out"].rose:
        return "collapse", _DOWN_WITH_REPLIES, [evidence.success.hint]
    has_range = _keeps_its_range(evidence)
    is_wide = has_range or _keeps_its_variance(evidence)
    if lost and (narrowed := evidence.narrowing) and not is_wide:
        return "collapse", "The model has lost ability, and has narrowed.", [*lost, *narrowed]
    if clusters.reading == "collapsing":
        return "collapse", "Strategies that the tasks need were lost.", [clusters, *doubted]
    if lost and standing and standing.verdict == "collapse" and not is_wide:
        return "collapse", "The model has not regained the ability that it lost.", lost
    if lost and has_range:
        headline = "The model succeeds less often, but still solves about as wide a range of tasks."
        passes = evidence.findings["pass_at_k"]
        return "warning", headline, [*lost, passes if passes.reading == "healthy" else _EVERY_TYPE]
    if lost:
        return "warning", "The model is losing ability, with no sure sign of narrowing.", lost
    if severe:
        headline = "The replies have degenerated, though no loss of ability is sure."
        return (
            "warning",
            headline,
            [f for f in evidence.ability if f.reading == "healthy"] or [evidence.success],
        )
    if variance.late:
        return "warning", "Diversity is still falling after success has levelled off.", [variance]
    unmeasured = all(finding.estimate.value is None for finding in evidence.ability)
    if entropy.reading == "collapsing" and (doubted or unmeasured):
        headline = "Entropy is collapsing, and ability is not seen to hold."
        return "warning", headline, [entropy, *doubted]
    if doubted and clusters.doubt and evidence.diversity_fell:
        headline = "Diversity fell, and ability may be falling with it."
        return "warning", headline, [*doubted, *evidence.narrowing]
    if evidence.stalled and not any(finding.reading == "healthy" for finding in evidence.ability):
        return "warning", STALLED, [evidence.stalled]
    return None


def _raise_an_alarm(symptoms: Sequence[Symptom], success: Finding) -> bool:
    """One severe symptom is excused where most attempts succeed, as with short, right answers."""
    severe = [symptom.cause.kind for symptom in symptoms if symptom.severe]
    mostly_fails = (success.estimate.value or 0) < thresholds.MOSTLY_SUCCEEDS
    return len(severe) > 1 or "format_over_accuracy" in severe or (bool(severe) and mostly_fails)


def _no_alarm(evidence: Evidence) -> Ruling:
    variance, clusters = evidence.findings["variance"], evidence.findings["clusters"]
    if doubted := [finding for finding in (*evidence.ability, clusters) if finding.doubt]:
        return "inconclusive", "Ability may be falling, but the data are too few to tell.", doubted
    holding = [f for f in evidence.ability if f.reading == "healthy" and not f.off_task]
    if not holding and clusters.reading == "healthy":
        holding = [clusters] if evidence.successes >= thresholds.ENOUGH_SUCCESSES else []
    if not holding:
        headline = "There is too little data to tell whether ability holds."
        return "inconclusive", headline, [evidence.success]
    ability = "Ability rose" if any(finding.rose for finding in holding) else "Ability holds"
    if holding == [clusters]:
        ability = "Every task type keeps a strategy"
    if evidence.diversity_fell:
        grounds: list[Finding | str] = [*holding, *evidence.narrowing[:1]]
        left = "little diversity is left" if variance.reading == "collapsing" else "diversity fell"
        return "pruning", f"{ability}, while {left}.", grounds
    if variance.reading == "healthy":
        return "steady", f"{ability}, and diversity has not fallen.", [*holding, variance]
    return "steady", f"{ability}, with no sign of collapse.", holding


def _keeps_its_range(evidence: Evidence) -> bool:
    """Whether pass@k holds or is near its best, while only the rate of success has fallen."""
    holds = _is_seen_to_hold(evidence.findings["pass_at_k"])
    return (holds or _solves_every_type(evidence)) and _no_signal_collapses(evidence)


def _solves_every_type(evidence: Evidence) -> bool:
    return evidence.findings["pass_at_k"].near_its_best and evidence.findings["pass_at_k"].current


def _keeps_its_variance(evidence: Evidence) -> bool:
    """Whether the strategies are seen to differ as much as ever, though a basin may have gone."""
    variance = evidence.findings["variance"]
    narrowed = variance.diversity_fell or evidence.narrower_attempts
    return not narrowed and _is_seen_to_hold(variance) and _no_signal_collapses(evidence)


def _is_seen_to_hold(finding: Finding) -> bool:
    return finding.reading == "healthy" and finding.current


def _no_signal_collapses(evidence: Evidence) -> bool:
    return all(finding.reading != "collapsing" for finding in evidence.findings.values())


def _shows_recovery(now: Decision, alarm: Decision) -> bool:
    """Whether a small generation may replace an alarm: it is no milder, or is large enough."""
    if now.verdict in ALARMS:
        return (now.verdict, alarm.verdict) != ("warning", "collapse")
    return now.verdict != "inconclusive" and now.evidence.successes >= thresholds.ENOUGH_SUCCESSES


def _keep_alarm(now: Decision, alarm: Decision) -> Decision:
    """Carry an alarm into a small generation, such as a step that is still being written."""

    def carried(then: Finding, current: Finding) -> Finding:
        if then.reading != "collapsing":
            return current
        note = f"As of {alarm.evidence.name}: {then.note}"
        return replace(then, note=note, estimate=current.estimate)

    return alarm._replace(
        headline=f"{alarm.headline} The last generation is too small to show otherwise.",
        findings={name: carried(alarm.findings[name], f) for name, f in now.findings.items()},
        success=carried(alarm.success, now.success),
    )
