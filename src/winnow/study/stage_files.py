"""The stages that lineages can share, each with its rules and the files that they write.

Lineages share a stage as a whole, so its files always lie in one folder.
"""

from pathlib import Path
from typing import NamedTuple


class Stage(NamedTuple):
    rules: str
    files: str  # or folders


GENERATION_STAGES = {
    "train": Stage(
        "retain train_lora train_rl",
        "training_set.jsonl retention.json adapter training.json checkpoint optimiser.pt "
        "steps.json",
    ),
    "rollout": Stage(
        "rollout verify replay",
        "episodes.jsonl states.jsonl fleet.json timing.json exports verification.json replays.json",
    ),
    "gradients": Stage("gradients", "gradients.npz"),
    "evaluate": Stage("evaluate tally", "evaluation.json evaluation_episodes.jsonl tallies.json"),
    "offline": Stage("offline", "offline.json offline_episodes.jsonl"),
    "humaneval": Stage("humaneval", "humaneval.json"),
    "transfer": Stage("transfer", "transfer.json transfer_episodes.jsonl"),
    "embed": Stage("embed", "strategies.jsonl embeddings.npz"),
    "diversity": Stage("diversity archive", "diversity.json standing.json archive.json"),
}
STAGE_OF_FILE = {file: name for name, it in GENERATION_STAGES.items() for file in it.files.split()}

# What all generations start from, by its path in runs/, with the rule that writes it. The variant
# is empty under the study's own settings, and otherwise a dot and the name of a lineage.
PREPARED = {
    "model": ("pin_model", "model{variant}.json"),
    "embedder": ("pin_embedder", "embedder{variant}.json"),
    "labeler": ("pin_labeler", "labeler{variant}.json"),
    "warm_start": ("warm_start", "seed_{seed}/warm_start{variant}"),
    "rehearsal": ("rehearse", "seed_{seed}/rehearsal{variant}.jsonl"),
    "projection": ("fit_projection", "seed_{seed}/projection{variant}.npz"),
    "searched": ("search", "seed_{seed}/searched_archive{variant}.json"),
    "sampled": ("search", "seed_{seed}/sampled_archive{variant}.json"),
    "surveyed": ("preserve", "seed_{seed}/surveyed{variant}.jsonl"),
}


class GenerationFolder(NamedTuple):
    """A generation of a lineage. `folder` holds its rollouts, and all that is not `elsewhere`."""

    seed: int
    lineage: str
    generation: int
    folder: Path
    elsewhere: dict[str, Path] = {}  # noqa: RUF012 (by stage)

    def file(self, name: str) -> Path:
        return self.elsewhere.get(STAGE_OF_FILE[Path(name).parts[0]], self.folder) / name
