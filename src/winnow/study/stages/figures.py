"""Draw a study's figures from its tables."""

from winnow.results.figures.draw import Look, draw
from winnow.results.tables.selection import Selection
from winnow.study.job import Job


def run(job: Job) -> None:
    tables = Selection([job.input("generations").parent])
    for picture in job.outputs["pictures"]:
        draw(picture.stem, tables, picture.parent, Look())
