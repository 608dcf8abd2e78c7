"""Write the study's report, with a view for each seed and lineage."""

from collections.abc import Iterator
from itertools import groupby

from winnow.diagnosis.replies.illustrate import illustrate
from winnow.diagnosis.report.page import Section, Trained, write_report
from winnow.diagnosis.report.section import section
from winnow.records import iter_episodes_without_tokens, read_record, read_records
from winnow.records.diagnosis import Diversity, EpisodeSummary
from winnow.retention.select import Retained
from winnow.study.job import Job


def run(job: Job) -> None:
    steps = job.settings.warm_start.steps
    title = f"study {job.settings.name}" + f", after a warm start of {steps} steps" * bool(steps)
    for lineage, own in job.settings.warm_starts.items():
        title += f"; {lineage} has a warm start of {own} steps" if own else f"; {lineage} has none"
    write_report(job.output("report"), title, list(_sections(job)), study=True)


def _sections(job: Job) -> Iterator[Section]:
    for (seed, lineage), own in groupby(job.settings.folders, lambda it: (it.seed, it.lineage)):
        inputs = list(map(job.inputs_of, own))
        files = {name: [it[name] for it in inputs if name in it] for name in job.inputs}
        measured = [read_record(path, Diversity) for path in files["diversity"]]
        evaluated = files["evaluation_episodes"]
        episodes = {e.id: e for path in evaluated for e in iter_episodes_without_tokens(path)}
        strategies = {
            number: [s for s in read_records(path, EpisodeSummary) if s.split == "evaluation"]
            for number, path in enumerate(files["strategies"], 1)
        }
        diagnosis = measured[-1].diagnosis
        diagnosis.name = f"{lineage}, seed {seed}" if len(job.settings.seeds) > 1 else lineage
        illustrate(diagnosis, strategies, episodes)
        shown = section(
            diagnosis.name,
            diagnosis,
            [[point for point in m.points if point.split == "evaluation"] for m in measured],
            episodes,
            {s.episode: s.summary for group in strategies.values() for s in group},
        )
        shown.training = [
            _trained(n, read_record(p, Retained)) for n, p in enumerate(files["retained"], 2)
        ]
        yield shown


def _trained(generation: int, retained: Retained) -> Trained:
    return Trained(
        generation=generation,
        rule=retained.rule,
        rows=retained.rows,
        reseeded_rows=retained.reseeded_rows,
        guard=retained.guard.action if retained.guard else None,
        reasons=[*([retained.guard.reason] if retained.guard else []), *retained.notes],
    )
