"""Turn one generation's records into its rows in the tables. What is undefined stays empty."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from winnow.records.archive import Archive
from winnow.records.diagnosis import Diversity, Spread
from winnow.records.evaluation import Evaluation, HumanEval, Offline
from winnow.records.rollout import Fleet, Replayed, Replays, Timing, Verification
from winnow.records.training import Training
from winnow.retention.history import drift
from winnow.retention.select import Retained
from winnow.util.intervals import AMOUNT, SHARE
from winnow.util.stats import Estimate, mended

Row = dict[str, Any]


@dataclass(frozen=True)
class GenerationFiles:
    """The records that one generation of one lineage stored."""

    key: Row  # seed, lineage, generation
    retained: Retained | None
    replays: Replays | None  # in the worlds that this generation met
    training: Training | None
    fleet: Fleet
    verification: Verification
    evaluation: Evaluation
    diversity: Diversity
    archive: Archive
    folder: Path  # the same for lineages that share it
    timing: Timing
    offline: Offline | None
    humaneval: HumanEval | None

    def buffer(self) -> list[Replayed]:
        """List how each training row that came from an episode fares in today's worlds."""
        if not (self.retained and self.replays):
            return []
        replayed = self.replays.by_episode()
        sources = Counter(self.retained.sources).elements()
        return [replayed[source] for source in sources if source in replayed]


def generation_row(g: GenerationFiles) -> Row:
    scores, unseen, live = g.evaluation.overall, g.diversity.unseen, g.diversity.live
    notes = [f"unseen worlds: {note}" for note in unseen.notes]
    notes += [f"live worlds: {note}" for note in live.notes]
    if g.training and not g.training.trained:
        notes.append("nothing was retained, so this is the base model again")
    if g.evaluation.worlds_below_k:
        notes.append(f"pass_at_k leaves out {g.evaluation.worlds_below_k} worlds")
    notes += g.retained.notes if g.retained else []
    errors = g.verification.infrastructure_errors + g.evaluation.infrastructure_errors
    judged = g.diversity.diagnosis.generations[-1]
    reported_success = judged.evaluation.success_rate if judged.evaluation else Estimate()
    clusters = mended(judged.signals["clusters"], AMOUNT)
    return {
        **g.key,
        "episodes": g.verification.episodes,
        "successes": g.verification.successes,
        "success_rate": g.verification.success_rate,
        "freed_bytes_mean": g.verification.freed_bytes_mean,
        "training_rows": g.training.rows if g.training else 0,
        **interval("pass_at_1", _as_reported(scores.pass_at_1, reported_success)),
        "k": g.evaluation.k,
        **interval("pass_at_k", _as_reported(scores.pass_at_k, judged.signals["pass_at_k"])),
        **interval("unseen_freed_bytes", scores.freed_bytes),
        "harm_rate": scores.harm_rate.value,
        **interval("entropy", scores.entropy),
        **interval("held_out", g.evaluation.held_out),
        "unseen_successes": unseen.successes,
        **_spread("", unseen),
        "clusters_low": clusters.low,
        "clusters_high": clusters.high,
        "task_types": judged.task_types,
        **_spread("live_", live),
        **{f"{name}_reading": signal.reading for name, signal in judged.signals.items()},
        "verdict": judged.verdict,
        **_retention(g),
        "elites": len(g.archive.elites),
        "infrastructure_errors": errors,
        "notes": "; ".join(notes),
    }


def _as_reported(score: Estimate, reported: Estimate) -> Estimate:
    """Take the report's interval where it shows the same number, so that the two never differ.

    The report pools the attempts, which gives another number where niches differ in size.
    """
    if score.value is None or reported.value is None or reported.low is None:
        return score
    if not math.isclose(score.value, reported.value, abs_tol=1e-9):
        return score
    return Estimate(value=score.value, low=reported.low, high=reported.high)


def niche_rows(g: GenerationFiles) -> list[Row]:
    return [
        {
            **g.key,
            "niche": niche,
            "family": g.evaluation.families[niche],
            "stock": g.fleet.stock.get(niche),
            "successes": g.verification.successes_by_niche.get(niche, 0),
            "pass_at_1": scores.pass_at_1.value,
            "pass_at_k": scores.pass_at_k.value,
        }
        for niche, scores in g.evaluation.niches.items()
    ]


def buffer_rows(g: GenerationFiles) -> list[Row]:
    """Count the training rows from each earlier generation, even one that gave none."""
    buffer = g.buffer()
    return [
        {**g.key, "source_generation": source, "rows": len(rows), **_working(rows)}
        for source in range(1, g.key["generation"])
        for rows in [[row for row in buffer if row.generation == source]]
    ]


def strategy_rows(g: GenerationFiles) -> list[Row]:
    return [{**g.key, **point.model_dump(exclude={"example"})} for point in g.diversity.points]


def basin_rows(last: GenerationFiles) -> list[Row]:
    """Count a lineage's basins on unseen worlds. `other` holds those that never counted."""
    diagnosis, rows = last.diversity.diagnosis, []
    motions = {(motion.generation, motion.basin): motion for motion in diagnosis.motions}
    for index, judged in enumerate(diagnosis.generations):
        assert judged.evaluation is not None
        counts = {
            b.name: (b.uses[index].attempts, b.uses[index].successes) for b in diagnosis.basins
        }
        counts["other"] = (
            judged.evaluation.episodes - sum(attempts for attempts, _ in counts.values()),
            judged.evaluation.successes - sum(successes for _, successes in counts.values()),
        )
        for basin, (attempts, successes) in counts.items():
            motion = motions.get((judged.generation, basin))
            rows.append(
                {
                    **last.key,
                    "generation": judged.generation,
                    "basin": basin,
                    "attempts": attempts,
                    "successes": successes,
                    "motion": motion.kind if motion else "none",
                    "into": motion.into if motion else None,
                }
            )
    return rows


def _retention(g: GenerationFiles) -> Row:
    buffer, decision = g.buffer(), g.retained.guard if g.retained else None
    return {
        "rule": g.retained.rule if g.retained else None,
        "training_steps": len(g.training.losses) if g.training else 0,
        "reseeded_rows": g.retained.reseeded_rows if g.retained else 0,
        "buffer_age": _mean([g.key["generation"] - row.generation for row in buffer]),
        **_working(buffer),
        "guard_action": decision.action if decision else None,
        "guard_measures": " ".join(decision.measures) if decision else None,
        "guard_reason": decision.reason if decision else None,
    }


def _working(rows: list[Replayed]) -> Row:
    return {
        "still_works": _mean([row.today > 0 for row in rows]),
        "reach": _mean([row.today for row in rows]),
        "drift": drift(rows),
    }


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None


def interval(name: str, estimate: Estimate) -> Row:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _spread(prefix: str, spread: Spread) -> Row:
    return {
        f"{prefix}variance": spread.variance,
        f"{prefix}hdbscan_clusters": spread.hdbscan_clusters,
        **interval(f"{prefix}robust_variance", mended(spread.robust_variance, SHARE)),
        f"{prefix}clusters": spread.clusters,
    }
