# Input and parameter functions, for what a path pattern cannot say: lineages share generations,
# and a retention rule or an objective waits only for the files that it reads.

from winnow.config.retention_spec import needs
from winnow.results.figures.registry import figures_of
from winnow.study.connections import without_connection, without_url_paths
from winnow.study.lineages import LineageTree

tree = LineageTree(study)

ALL_GENERATIONS = range(1, study.generations + 1)
RETAINED = [] if study.on_policy else ALL_GENERATIONS[1:]  # made by retain and train_lora
STEPPED = ALL_GENERATIONS[1:] if study.on_policy else []  # made by train_rl
FIGURES = figures_of(study)
PEFT_PREFIX = "" if study.rl.weights == "full" else "adapter_"
# The adapter that is merged into the base model, if there is one.
WARM_START = [f"{SEED}/warm_start/adapter_model.safetensors"] * bool(study.warm_start.steps)
REHEARSES_ANSWERS = study.rehearsal.source != "own"


def of_generations(file, numbers):
    """A file of some generations of the job's lineage, which `numbers` picks from the job's own."""
    return lambda wildcards: [
        f"{tree.folder(int(wildcards.seed), wildcards.lineage, number)}/{file}"
        for number in numbers(int(wildcards.generation))
    ]


def so_far(file):
    return of_generations(file, lambda generation: range(1, generation + 1))


def earlier(file):
    return of_generations(file, lambda generation: range(1, generation))


def previous(file, since=1):
    return of_generations(file, lambda generation: range(since, generation)[-1:])


def first(file):
    """A file of generation 1, which all lineages share."""
    lineage = next(iter(study.lineages))
    return lambda wildcards: f"{tree.folder(int(wildcards.seed), lineage, 1)}/{file}"


def of_seed(file):
    return lambda wildcards: f"{SEED}/{file}".format(seed=wildcards.seed)


def every(file, generations=ALL_GENERATIONS):
    """A file of some generations, in every seed and lineage."""
    return [f"{it.folder}/{file}" for it in tree.folders() if it.generation in generations]


def measured(wanted, interval):
    """The generations that get a costly measure: the first, one in each interval, and the last."""
    return {*ALL_GENERATIONS[::interval], study.generations} if wanted else set()


def archives(kind):
    seeds = study.seeds if kind in study.archives else []
    return expand(f"{SEED}/{kind}_archive.json", seed=seeds)


def shards(file, count):
    return [f"{GENERATION}/shard_{number}/{file}" for number in range(1, count + 1) if count > 1]


def adapter_files(wildcards, generation):
    """The weights that a generation adds to the base model. The first has none, or a warm start."""
    if generation > 1:
        folder = tree.folder(int(wildcards.seed), wildcards.lineage, generation)
        start = f"checkpoint/{PEFT_PREFIX}" if study.on_policy else "adapter/adapter_"
    elif study.rl.warm_start:
        folder, start = SEED.format(seed=wildcards.seed), "warm_start/adapter_"
    else:
        return {}
    return {
        "adapter": f"{folder}/{start}model.safetensors",
        "adapter_config": f"{folder}/{start}config.json",
    }


def adapter_of_generation(wildcards):
    return adapter_files(wildcards, int(wildcards.generation))


def adapter_of_previous_generation(wildcards):
    return adapter_files(wildcards, int(wildcards.generation) - 1)


def adapter_of_start(wildcards):
    return adapter_files(wildcards, 1)


def of_lineage(setting):
    """A setting that depends on the job's lineage and generation."""
    return lambda wildcards: setting(wildcards.lineage, int(wildcards.generation))


def if_rule_reads(name, files):
    """So a new embedder retrains no lineage whose retention rule ignores the basins."""

    def inputs(wildcards):
        retention = of_lineage(tree.retention)(wildcards)
        needed = needs(retention, guarded=bool(of_lineage(tree.guard)(wildcards)))
        is_read = retention.rehearsal if name == "rehearsal" else name in needed
        return files(wildcards) if is_read else []

    return inputs


def if_objective(file, **values):
    def inputs(wildcards):
        objective = of_lineage(tree.objective)(wildcards)
        is_read = only(objective, *values) == values
        return file.format(seed=wildcards.seed) if is_read else []

    return inputs


def rollout_of_generation(wildcards):
    """Generation 1 makes `first_attempts` attempts in place of `attempts`."""
    is_first = int(wildcards.generation) == 1
    attempts = study.rollout.first_attempts if is_first else study.rollout.attempts
    return without(study.rollout, "first_attempts") | {"attempts": attempts}


def world_of_warm_start():
    """The disk world's lessons depend on which niches are in play, and not on what hosts hold."""
    if study.world.kind != "disk":
        return study.world
    kept = without(study.world, "mode", "stock", "initial_items", "capacity", "absent")
    return kept | {"regrowth": dict.fromkeys(study.world.regrowth, 0.0)}


def only(section, *keys):
    """A rule lists just the settings that it uses, so a change reruns no more than it touches."""
    return section.model_dump(include=set(keys))


def without(section, *keys):
    return section.model_dump(exclude=set(keys))
