"""Build the world that the settings name."""

from inspect import isabstract

from winnow.config import plugins
from winnow.config.settings import Benchmark, SandboxSettings, WorldSettings
from winnow.errors import WinnowError
from winnow.sandbox.registry import OnDemand, sandbox_of
from winnow.worlds.disk import DiskWorld
from winnow.worlds.maths.world import MathWorld
from winnow.worlds.protocol import World
from winnow.worlds.sql.world import SqlWorld
from winnow.worlds.task_file import TaskFile
from winnow.worlds.task_world import TaskWorld

_METHODS = "families initial_states evaluation_states task attempt advance census".split()


def build_world(settings: WorldSettings, limits: SandboxSettings) -> World:
    if settings.kind == "disk":
        return DiskWorld(settings, sandbox_of(limits))
    kind = plugins.load(settings.kind, {"tasks": TaskFile, "sql": SqlWorld, "math": MathWorld})
    missing = [name for name in _METHODS if getattr(kind, name, None) in (None, vars(World)[name])]
    if missing := sorted(kind.__abstractmethods__) if isabstract(kind) else missing:
        raise WinnowError(
            f"world.kind: {settings.kind} lacks {', '.join(missing)}. Subclass "
            "winnow.worlds.TaskWorld and define `tasks` and `check`; see docs/own-task.md."
        )
    world: World = kind(settings, OnDemand(limits))
    return world


def benchmark_world(name: str, settings: Benchmark, limits: SandboxSettings) -> TaskWorld:
    """Build a world with all of a public set's test questions, and none to train on."""
    kind = MathWorld if name == "math500" else SqlWorld
    options = {"data": name, "splits": ["evaluation"], "rows": settings.rows}
    options["schemas"] = settings.schemas
    return kind(WorldSettings(options=options), OnDemand(limits))
