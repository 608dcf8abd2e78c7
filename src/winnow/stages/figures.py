"""Draw a study's figures from its tables."""

from winnow.figures import draw
from winnow.plan import Job


def run(job: Job) -> None:
    for name in (key.removesuffix("_png") for key in job.outputs if key.endswith("_png")):
        draw(name, job.input("generations").parent, job.output(f"{name}_png").parent)
