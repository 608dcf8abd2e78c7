"""The world and sandbox that a job's settings name."""

from winnow.errors import WinnowError
from winnow.study.job import Job
from winnow.worlds import TaskWorld, World
from winnow.worlds.registry import build_world


def world_of(job: Job) -> World:
    return build_world(job.settings.world, job.settings.sandbox)


def task_world_of(job: Job) -> TaskWorld:
    return as_task_world(world_of(job), job)


def as_task_world(world: World, job: Job) -> TaskWorld:
    if not isinstance(world, TaskWorld):
        raise WinnowError(
            f"`{job.rule}` needs a world of tasks, and {job.settings.world.kind} is none. "
            "Set world.kind to sql, or subclass winnow.worlds.TaskWorld; see docs/own-task.md."
        )
    return world
