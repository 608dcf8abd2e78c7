"""Write the study's report: a view of each seed and lineage, and one of the episodes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

from winnow.diagnosis.replies.illustrate import illustrate
from winnow.diagnosis.report.episodes import EpisodeList, Judged, Place
from winnow.diagnosis.report.failures import why_it_fails
from winnow.diagnosis.report.page import write_report
from winnow.diagnosis.report.section import Section, Trained, section
from winnow.records import iter_episodes_without_tokens, read_record, read_records
from winnow.records.diagnosis import Diversity, EpisodeSummary
from winnow.records.failures import Failures
from winnow.retention.select import Retained
from winnow.study.job import Job
from winnow.study.stage_files import GenerationFolder
from winnow.study.using.episodes import FILES, Filter, Worlds, find_episodes


def run(job: Job) -> None:
    steps = job.settings.warm_start.steps
    title = f"study {job.settings.name}" + f", after a warm start of {steps} steps" * bool(steps)
    for lineage, own in job.settings.warm_starts.items():
        title += f"; {lineage} has a warm start of {own} steps" if own else f"; {lineage} has none"
    episodes, failures = _episodes(job)
    write_report(job.output("report"), title, list(_sections(job, failures)), episodes)


def _episodes(job: Job) -> tuple[EpisodeList, dict[Path, Failures]]:
    """Read each file of episodes once, as `winnow show` does, and count why its attempts failed."""
    sharing: dict[tuple[Path, Worlds], list[GenerationFolder]] = defaultdict(list)
    for at in job.settings.folders:
        for worlds, name in FILES.items():
            sharing[at.file(name), worlds].append(at)
    listed, failures = EpisodeList(), {}
    for done, ((file, worlds), generations) in enumerate(sharing.items(), 1):
        found = find_episodes(generations[:1], [worlds], Filter(), once=False)
        judged = [Judged(it.episode, it.outcome, it.basin) for it in found]
        failures[file] = Failures.of(it.episode for it in judged)
        places = [Place(at.seed, at.lineage, at.generation) for at in generations]
        listed.add(places, worlds, judged, to_come=len(sharing) - done)
    return listed, failures


def _sections(job: Job, failures: Mapping[Path, Failures]) -> Iterator[Section]:
    runs = {key: list(own) for key, own in groupby(job.settings.folders, lambda it: it[:2])}
    for (seed, lineage), own in runs.items():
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
        maps = [[point for point in m.points if point.split == "evaluation"] for m in measured]
        shown = section(diagnosis, maps, strategies, episodes, len(runs))
        shown.seed, shown.lineage = seed, lineage
        shown.training = [
            _trained(n, read_record(p, Retained)) for n, p in enumerate(files["retained"], 2)
        ]
        unseen, live = (
            {at.generation: failures[at.file(FILES[worlds])] for at in own} for worlds in FILES
        )
        shown.failures = why_it_fails(diagnosis, unseen, live)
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
