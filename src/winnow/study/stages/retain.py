"""Apply a lineage's retention rule to its history."""

import logging

from winnow.config import plugins
from winnow.config.retention_spec import rule_in_effect
from winnow.records import TrainingRow, read_record, read_records, write_record, write_records
from winnow.records.archive import Archive
from winnow.records.diagnosis import VerdictSummary
from winnow.records.rollout import Replays, Verification
from winnow.retention.history import Export, History
from winnow.retention.row_store import light_rows, whole_rows
from winnow.retention.select import select
from winnow.study.job import Job
from winnow.util.arrays import Array, read_arrays
from winnow.util.seeds import derive_seed

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    pool = [row for path in job.input_list("rehearsal") for row in read_records(path, TrainingRow)]
    guard = job.settings.guard
    rule = rule_in_effect(job.settings.retention, guard, job.generation)
    rows, account = select(rule, _history(job), pool, guard, job.settings.guard_since)
    write_records(job.output("training_set"), whole_rows(rows))
    write_record(job.output("retained"), account)
    if account.guard:
        log.info("guard: %s", account.guard.reason)
    for note in account.notes:
        log.warning("%s", note)
    log.info(
        "%d rows from generations %s, of which %d re-seed, and %d to rehearse",
        account.rows - account.rehearsal_rows,
        sorted({row.generation for row in rows if row.generation}),
        account.reseeded_rows,
        account.rehearsal_rows,
    )


def _history(job: Job) -> History:
    """What the rule reads of the lineage. Only a user's own rule gets the rows' text."""
    own = plugins.is_dotted(job.settings.retention.generations)
    screen = job.settings.retention.distinct or job.settings.retention.drop_degenerate
    generation = job.generation
    rates = [read_record(p, Verification).success_rate for p in job.input_list("verification")]
    verdicts = [read_record(path, VerdictSummary) for path in job.input_list("standing")]
    replays = [read_record(path, Replays) for path in job.input_list("replays")]
    gradients: dict[str, Array] = {}
    for stored in map(read_arrays, job.input_list("gradients")):
        vectors = stored["vectors"]
        gradients |= {
            str(s): vectors[n] for s, n in zip(stored["sources"], stored["rows"], strict=True)
        }
    return History(
        generation,
        [
            Export(
                index + 1,
                rates[index],
                read_records(path, TrainingRow) if own else light_rows(path, screen),
            )
            for index, path in enumerate(job.input_list("export"))
        ],
        derive_seed(job.seed, generation, "retain"),
        basins={name: basin for standing in verdicts for name, basin in standing.basins.items()},
        verdicts=verdicts,
        archive=[
            e for path in job.input_list("archive") for e in read_record(path, Archive).elites
        ],
        replays=replays[0].by_episode() if replays else {},
        niches=replays[0].niches if replays else (),
        gradients=gradients,
    )
