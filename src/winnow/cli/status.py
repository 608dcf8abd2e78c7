"""`winnow status`."""

from collections import Counter

from winnow.cli.options import Assignments, Configs
from winnow.cli.study import settings_of

_LISTED = 10


def status(config: Configs = None, assignments: Assignments = None) -> None:
    """Show what of a study is done, running and left, and about how long that will take."""
    from winnow.study import Plan
    from winnow.study.progress import is_locked, progress, seconds_left
    from winnow.study.run import lock_file
    from winnow.util.text import aligned

    plan = Plan(settings_of(config, assignments))
    jobs = list(plan.jobs())
    now = progress(jobs)
    counts = [Counter(job.stage for job in group) for group in now]
    stages = dict.fromkeys(job.stage for job in jobs)
    table = [[stage, *(str(count[stage] or "") for count in counts)] for stage in stages]
    print(f"{plan.folder}: {len(now.done)} of {len(jobs)} jobs are done.\n")
    print(*aligned([["rule", *now._fields], *table]), "", sep="\n")
    for job in now.running[:_LISTED]:
        print(f"Running: {job.label}  ({job.log})")
    if not (now.running or now.left):
        print(f"The study is finished. Its report is {plan.folder}/report.html.")
        return
    if not now.running and is_locked(lock_file(plan.settings["name"])):
        print("The study is under way, and its next jobs are waiting to start.")
    elif not now.running:
        print("No job is running just now. `winnow run` goes on with the study.")
    seconds, unknown = seconds_left(now)
    if not seconds:
        print("There is no estimate until a job of the rules that are left has finished.")
    else:
        minutes = max(1, round(seconds / 60))
        length = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"
        besides = f", besides rules that have not run yet: {', '.join(unknown)}" * bool(unknown)
        print(f"About {length} left at the pace so far{besides}.")
