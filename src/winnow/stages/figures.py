"""Draw a study's figures from its tables."""

from winnow.figures import FIGURES, draw
from winnow.plan import Job


def run(job: Job) -> None:
    for name in FIGURES:
        draw(name, job.input("generations").parent, job.output(f"{name}_png").parent)
