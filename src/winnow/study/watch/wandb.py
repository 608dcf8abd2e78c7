"""Send measures to Weights & Biases: a run for each seed and lineage, in a group for the study."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from winnow.config.overrides import settings_of
from winnow.config.settings import Study
from winnow.errors import WinnowError
from winnow.study.connections import without_url_paths
from winnow.study.watch.measures import Point
from winnow.util.seeds import digest

# Nothing is sent but the measures and the settings.
_SETTINGS = {"silent": True, "console": "off", "x_disable_stats": True, "x_disable_meta": True}
_SETTINGS |= {"disable_git": True, "save_code": False, "x_save_requirements": False}


class WeightsAndBiases:
    name = "W&B"

    def __init__(self, folder: Path, study: Study) -> None:
        """Log in now, while the user is at the terminal and no work is under way."""
        try:
            import wandb
        except ImportError:
            raise WinnowError(
                "The config sets `wandb.project`, but wandb is not installed. "
                "Run `pip install wandb`, or remove the setting."
            ) from None
        try:
            if wandb.setup(wandb.Settings(**_SETTINGS)).settings.mode == "online":
                wandb.login()
        except wandb.Error as error:
            raise WinnowError(
                f"The config sets `wandb.project`, but W&B says: {error}\n"
                "Run `wandb login`, or set WANDB_MODE=offline."
            ) from None
        self._wandb, self._study, self._runs = wandb, study, dict[str, Any]()
        self.folder = folder / digest(study.wandb.entity, study.wandb.project)[:8]

    def restart(self, run: str, version: str) -> None:
        """W&B cannot take a value back, so the old run stays beside the new version's."""

    def write(self, run: str, version: str, points: Sequence[Point]) -> None:
        if run not in self._runs:
            self._runs[run] = self._open(run, version)
        for generation, own in groupby(points, lambda point: point.generation):
            self._runs[run].log({"generation": generation} | {it.name: it.value for it in own})

    def _open(self, run: str, version: str) -> Any:
        lineage, _, seed = run.partition("/seed_")
        settings = without_url_paths(settings_of(self._study, lineage).model_dump())
        del settings["server"]  # its command and arguments may hold a key
        rule = settings.pop("lineages")[lineage]
        opened = self._wandb.init(
            project=self._study.wandb.project,
            entity=self._study.wandb.entity,
            group=self._study.name,
            name=run,
            id=digest(self._study.name, run, version),
            resume="allow",
            reinit="create_new",
            dir=self.folder,
            config=settings | rule | {"lineage": lineage, "seed": int(seed)},
        )
        opened.define_metric("*", step_metric="generation")  # W&B's own step can only rise
        return opened

    def close(self) -> None:
        for run in self._runs.values():
            run.finish()
