"""The world and sandbox that a job's settings name."""

from winnow.config import SandboxSettings, WorldSettings
from winnow.plan import Job
from winnow.worlds import World
from winnow.worlds.kinds import build_world


def world_of(job: Job) -> World:
    limits = SandboxSettings(**job.settings["sandbox"])
    return build_world(WorldSettings(**job.settings["world"]), limits)
