"""Add a generation's successes to its lineage's archive."""

import logging
from itertools import groupby

from winnow.records import TrainingRow, iter_records, read_record, read_records, write_record
from winnow.records.archive import Archive, Elite
from winnow.records.diagnosis import Diversity, EpisodeSummary
from winnow.retention.archive import best_of_each_cell
from winnow.study.job import Job

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    generation = job.generation
    points = {p.summary: p for p in read_record(job.input("diversity"), Diversity).points}
    summaries = {
        s.episode: s.summary for s in read_records(job.input("strategies"), EpisodeSummary)
    }
    candidates = [
        e for path in job.input_list("archive") for e in read_record(path, Archive).elites
    ]
    for source, rows in groupby(iter_records(job.input("export"), TrainingRow), lambda r: r.source):
        point = points[summaries[source]]
        candidates.append(Elite.of([*rows], point.summary, point.basin, point.x, point.y))
    elites = best_of_each_cell(candidates)
    write_record(job.output("archive"), Archive(generation=generation, elites=elites))
    new = sum(elite.generation == generation for elite in elites)
    log.info("%d elites, of which %d are new", len(elites), new)
