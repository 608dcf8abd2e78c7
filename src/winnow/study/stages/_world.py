"""The world and sandbox that a job's settings name."""

from winnow.config.settings import SandboxSettings, WorldSettings
from winnow.errors import WinnowError
from winnow.records import State, read_record
from winnow.records.rollout import Fleet
from winnow.study import Job
from winnow.worlds import TaskWorld, World
from winnow.worlds.registry import build_world


def world_of(job: Job) -> World:
    limits = SandboxSettings(**job.settings["sandbox"])
    return build_world(WorldSettings(**job.settings["world"]), limits)


def task_world_of(job: Job) -> TaskWorld:
    if not isinstance(world := world_of(job), TaskWorld):
        raise WinnowError(
            f"`{job.stage}` needs a world of tasks, and {job.settings['world']['kind']} is none. "
            "Set world.kind to sql, or subclass winnow.worlds.TaskWorld; see docs/own-task.md."
        )
    return world


def fleet_of(job: Job, world: World) -> list[State]:
    """The worlds that a generation's rollout starts in."""
    if job.settings["generation"] == 1:
        return world.initial_states(job.settings["seed"])
    return read_record(job.input("fleet"), Fleet).states
