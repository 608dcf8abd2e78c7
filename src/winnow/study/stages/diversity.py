"""Measure a generation's diversity, and give the verdict so far."""

import logging

from winnow.diagnosis.diversity.clustering import SCATTERED_NAME
from winnow.diagnosis.diversity.projection import Projection
from winnow.diagnosis.verdict.lineage import diversity
from winnow.records import read_record, read_records, write_record
from winnow.records.diagnosis import EpisodeSummary, VerdictSummary
from winnow.records.evaluation import Evaluation
from winnow.study.job import Job
from winnow.util.arrays import read_vectors

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    generations = [read_records(path, EpisodeSummary) for path in job.input_list("strategies")]
    vectors = {s: v for path in job.input_list("embeddings") for s, v in read_vectors(path).items()}
    projection = Projection.read(job.input("projection"))
    evaluations = [read_record(path, Evaluation) for path in job.input_list("evaluation")]
    evaluations[-1].k = job.settings.evaluation.k  # it may have changed since they were stored
    settings = job.settings.diversity
    result = diversity(generations, evaluations, vectors, projection, settings, job.settings.loop)
    write_record(job.output("diversity"), result)
    basins = {point.summary: point.basin for point in result.points}
    standing = VerdictSummary(
        generation=len(generations),
        verdict=result.diagnosis.verdict,
        reasons=result.diagnosis.reasons,
        collapsing=result.diagnosis.generations[-1].collapsing,
        lost=[basin.name for basin in result.diagnosis.basins if basin.lost_in],
        basins={
            s.episode: basins[s.summary]
            for s in generations[-1]
            if s.success and s.split == "rollout" and basins[s.summary] != SCATTERED_NAME
        },
    )
    write_record(job.output("standing"), standing)
    log.info("%s: %s", result.diagnosis.verdict, result.diagnosis.reasons[0])
    for worlds, spread in (("unseen", result.unseen), ("live", result.live)):
        for note in spread.notes:
            log.warning("on %s worlds: %s", worlds, note)
