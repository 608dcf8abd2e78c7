"""The world and sandbox that a job's settings name."""

from winnow import plugins
from winnow.config import SandboxSettings, WorldSettings
from winnow.plan import Job
from winnow.sandbox.bubblewrap import Bubblewrap
from winnow.worlds import World
from winnow.worlds.disk import DiskWorld


def world_of(job: Job) -> World:
    limits = SandboxSettings(**job.settings["sandbox"])
    settings = WorldSettings(**job.settings["world"])
    sandbox = plugins.load(limits.kind, {"bubblewrap": Bubblewrap})(limits)
    world: World = plugins.load(settings.kind, {"disk": DiskWorld})(settings, sandbox)
    return world
