"""Draw a study's figures from its tables."""

from winnow.results.figures.draw import draw
from winnow.study import Job


def run(job: Job) -> None:
    for name in (key.removesuffix("_png") for key in job.outputs if key.endswith("_png")):
        draw(name, job.input("generations").parent, job.output(f"{name}_png").parent)
