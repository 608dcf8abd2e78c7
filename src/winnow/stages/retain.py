"""Apply a lineage's retention rule, and add rehearsal rows."""

import logging

from winnow.plan import Job
from winnow.records import TrainingRow, read_record, read_records, write_records
from winnow.retention import Export, History
from winnow.retention.rehearsal import with_rehearsal
from winnow.retention.rules import select
from winnow.rollout.verify import Verification
from winnow.seeds import derive_seed

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    generation = job.settings["generation"]
    seed = derive_seed(job.settings["seed"], generation, "retain")
    rates = [
        read_record(path, Verification).success_rate for path in job.input_list("verification")
    ]
    exports = [
        Export(index + 1, rates[index], read_records(path, TrainingRow))
        for index, path in enumerate(job.input_list("export"))
    ]
    kept = select(job.settings["retention"], History(generation, exports, seed))
    pool = [row for path in job.input_list("rehearsal") for row in read_records(path, TrainingRow)]
    rows = with_rehearsal(kept, pool, job.settings["rehearsal_share"], seed)
    write_records(job.output("training_set"), rows)
    sources = sorted({row.generation for row in kept if row.generation})
    log.info(
        "%d rows from generations %s, and %d to rehearse", len(kept), sources, len(rows) - len(kept)
    )
