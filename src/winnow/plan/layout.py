"""Where each stage's files lie. The paths hold Snakemake's wildcards."""

FIGURES = ("cluster_maps", "diversity_curve", "five_signals", "basin_flow", "buffer", "niches")

_SEED = "runs/seed_{seed}/"
_GENERATION = _SEED + "{lineage}/generation_{generation}/"

# stage: (its folder within the study, its files within that folder)
_LAYOUT: dict[str, tuple[str, dict[str, str]]] = {
    "pin_model": ("runs/", {"model": "model.json"}),
    "pin_embedder": ("runs/", {"embedder": "embedder.json"}),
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
    "figures": (
        "",
        {f"{name}_{kind}": f"figures/{name}.{kind}" for name in FIGURES for kind in ("pdf", "png")},
    ),
    "report": ("", {"report": "report.html"}),
    "snapshot": ("", {"pointer": "runs.dvc"}),
}
# The stage that writes each file.
WRITER = {name: stage for stage, (_, files) in _LAYOUT.items() for name in files}


def outputs(study: str, stage: str) -> dict[str, str]:
    folder, files = _LAYOUT[stage]
    files = {**files, "provenance": f"provenance/{stage}.json"}
    return {name: f"{study}/{folder}{file}" for name, file in files.items()}


def side_file(study: str, stage: str, kind: str, suffix: str) -> str:
    """A log or a benchmark. They differ from run to run, so they lie outside runs/."""
    return f"{study}/{kind}/{_LAYOUT[stage][0].removeprefix('runs/')}{stage}.{suffix}"


def generation_folder(study: str) -> str:
    return f"{study}/{_GENERATION}"
