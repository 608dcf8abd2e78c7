"""Draw a study's figures from its tables."""

from winnow.results.figures.draw import draw
from winnow.study.job import Job


def run(job: Job) -> None:
    for picture in (file for file in job.outputs["figures"] if file.suffix == ".png"):
        draw(picture.stem, job.input("generations").parent, picture.parent)
