"""Where each stage's files lie. The paths hold Snakemake's wildcards."""

from winnow.results.figures.names import figures_of

_SEED = "runs/seed_{seed}/"
_GENERATION = _SEED + "{lineage}/generation_{generation}/"
_SHARD = _GENERATION + "shard_{shard}/"

# stage: (its folder within the study, its files within that folder)
_LAYOUT: dict[str, tuple[str, dict[str, str]]] = {
    "pin_model": ("runs/", {"model": "model.json"}),
    "pin_embedder": ("runs/", {"embedder": "embedder.json"}),
    "pin_labeler": ("runs/", {"labeler": "labeler.json"}),
    "warm_start": (
        _SEED,
        {
            "warm_adapter": "warm_start/adapter_model.safetensors",
            "warm_adapter_config": "warm_start/adapter_config.json",
            "warm_training": "warm_start.json",
        },
    ),
    "search": (
        _SEED,
        {"searched": "searched_archive.json", "search_episodes": "search_episodes.jsonl"},
    ),
    "sample_archive": (_SEED, {"sampled": "sampled_archive.json"}),
    "preserve": (_SEED, {"surveyed": "surveyed.jsonl"}),
    "train_rl": (
        _GENERATION,
        {
            "checkpoint": "checkpoint/adapter_model.safetensors",
            "checkpoint_config": "checkpoint/adapter_config.json",
            "optimiser": "optimiser.pt",
            "steps": "steps.json",
        },
    ),
    "tally": (_GENERATION, {"tallies": "tallies.json"}),
    "transfer": (
        _GENERATION,
        {"transfer": "transfer.json", "transfer_episodes": "transfer_episodes.jsonl"},
    ),
    "rl_tables": (
        "",
        {
            "measures": "tables/measures.csv",
            "growth": "tables/search.csv",
            "step_table": "tables/steps.csv",
            "left_out": "tables/left_out.csv",
        },
    ),
    "rehearse": (_SEED, {"rehearsal": "rehearsal.jsonl"}),
    "gradients": (_GENERATION, {"gradients": "gradients.npz"}),
    "retain": (_GENERATION, {"training_set": "training_set.jsonl", "retained": "retention.json"}),
    "train_lora": (
        _GENERATION,
        {
            "adapter": "adapter/adapter_model.safetensors",
            "adapter_config": "adapter/adapter_config.json",
            "training": "training.json",
        },
    ),
    "rollout": (
        _GENERATION,
        {
            "episodes": "episodes.jsonl",
            "states": "states.jsonl",
            "fleet": "fleet.json",
            "timing": "timing.json",
        },
    ),
    "rollout_shard": (_SHARD, {"rollout_journal": "rollout.journal"}),
    "evaluate_shard": (_SHARD, {"evaluate_journal": "evaluate.journal"}),
    "verify": (
        _GENERATION,
        {"export": "exports/sft/rows.jsonl", "verification": "verification.json"},
    ),
    "replay": (_GENERATION, {"replays": "replays.json"}),
    "evaluate": (
        _GENERATION,
        {"evaluation": "evaluation.json", "evaluation_episodes": "evaluation_episodes.jsonl"},
    ),
    "offline": (
        _GENERATION,
        {"offline": "offline.json", "offline_episodes": "offline_episodes.jsonl"},
    ),
    "humaneval": (_GENERATION, {"humaneval": "humaneval.json"}),
    "embed": (_GENERATION, {"strategies": "strategies.jsonl", "embeddings": "embeddings.npz"}),
    "fit_projection": (_SEED, {"projection": "projection.npz"}),
    "diversity": (_GENERATION, {"diversity": "diversity.json", "standing": "standing.json"}),
    "archive": (_GENERATION, {"archive": "archive.json"}),
    "tables": (
        "",
        {
            "generations": "tables/generations.csv",
            "niches": "tables/niches.csv",
            "points": "tables/strategies.csv",
            "basins": "tables/basins.csv",
            "buffer": "tables/buffer.csv",
            "study": "tables/study.json",
            "summary": "summary.txt",
        },
    ),
    "figures": ("", {}),
    "report": ("", {"report": "report.html"}),
    "snapshot": ("", {"pointer": "runs.dvc"}),
}
# The stage that writes each file.
WRITER = {name: stage for stage, (_, files) in _LAYOUT.items() for name in files}


def outputs(study: str, stage: str, on_policy: bool, full_weights: bool) -> dict[str, str]:
    folder, files = _LAYOUT[stage]
    if stage == "figures":
        names = figures_of(on_policy)
        kinds = ("pdf", "png", "csv")
        files = {f"{name}_{kind}": f"figures/{name}.{kind}" for name in names for kind in kinds}
    if stage == "train_rl" and full_weights:
        files = {name: file.replace("adapter_", "") for name, file in files.items()}
    files = {**files, "provenance": f"provenance/{stage}.json"}
    return {name: f"{study}/{folder}{file}" for name, file in files.items()}


def side_file(study: str, stage: str, kind: str, suffix: str) -> str:
    """A log or a benchmark. They differ from run to run, so they lie outside runs/."""
    return f"{study}/{kind}/{_LAYOUT[stage][0].removeprefix('runs/')}{stage}.{suffix}"


def generation_folder(study: str) -> str:
    return f"{study}/{_GENERATION}"
