# Input and parameter functions, for what a path pattern cannot say: lineages share stages and
# override settings, and a retention rule or an objective waits only for the files that it reads.

from winnow.config.retention_spec import needs
from winnow.results.figures.registry import figures_of
from winnow.study.connections import without_connection, without_url_paths
from winnow.study.recipes import (
    RL_TRAINING,
    STUDY,
    only,
    rehearsal_training,
    rollout_params,
    warm_start_params,
    without,
)

ALL_GENERATIONS = range(1, study.generations + 1)
RETAINED = [] if study.on_policy else ALL_GENERATIONS[1:]  # made by retain and train_lora
STEPPED = ALL_GENERATIONS[1:] if study.on_policy else []  # made by train_rl
FIGURES = figures_of(study)
TRAINS_WITH_A_SERVER = any(it.rl.sampler == "server" for it in OF_EACH_LINEAGE)
PEFT_PREFIX = "" if study.rl.weights == "full" else "adapter_"


def lineage_at(wildcards):
    """The lineage whose settings a job has. A preparation without a variant has the study's."""
    if lineage := wildcards.get("lineage"):
        return tree.maker(lineage, int(wildcards.generation))
    return wildcards.variant.removeprefix(".") or STUDY


def settings_at(wildcards):
    return tree.settings(lineage_at(wildcards))


def setting(section, *keys):
    """A section of the job's settings, with its lineage's overrides, or just some keys of it."""

    def param(wildcards):
        values = getattr(settings_at(wildcards), section)
        return only(values, *keys) if keys else values

    return param


def setting_without(section, *keys):
    return lambda wildcards: without(getattr(settings_at(wildcards), section), *keys)


def endpoint(section):
    return lambda wildcards: without_connection(getattr(settings_at(wildcards), section))


def server_of_training(wildcards):
    return endpoint("server")(wildcards) if settings_at(wildcards).rl.sampler == "server" else {}


def of_warm_start(param):
    return lambda wildcards: warm_start_params(tree.settings(lineage_at(wildcards), 1))[param]


def rollout_of_generation(wildcards):
    return rollout_params(settings_at(wildcards).rollout, int(wildcards.generation))


def file_of(wildcards, generation, file):
    return str(tree.generation(int(wildcards.seed), wildcards.lineage, generation).file(file))


def of_generations(file, numbers):
    """A file of some generations of the job's lineage, which `numbers` picks from the job's own."""
    return lambda wildcards: [
        file_of(wildcards, number, file) for number in numbers(int(wildcards.generation))
    ]


def current(file):
    """A file of the job's own generation. It may lie with another lineage that shares it."""
    return of_generations(file, lambda generation: [generation])


def so_far(file):
    return of_generations(file, lambda generation: range(1, generation + 1))


def earlier(file):
    return of_generations(file, lambda generation: range(1, generation))


def previous(file, since=1):
    return of_generations(file, lambda generation: range(since, generation)[-1:])


def first(file):
    def path(wildcards):
        lineage = lineage_at(wildcards) or tree.with_the_studys_own("fit_projection")
        return str(tree.generation(int(wildcards.seed), lineage, 1).file(file))

    return path


def prepared(what, generation=None):
    """A file that the job's lineage starts from, such as the pin of its `model`."""
    return lambda wildcards: str(
        tree.prepared(what, int(wildcards.seed), lineage_at(wildcards), generation)
    )


def pin_of_study(section):
    """The study's own model, or the first lineage's if every lineage has another."""
    lineage = tree.with_the_studys_own(f"pin_{section}") or next(iter(study.lineages))
    return str(tree.prepared(section, study.seeds[0], lineage))


def warm_start_in_base_model(wildcards):
    """The adapter that is merged into the base model, if there is one."""
    folder = prepared("warm_start", generation=1)(wildcards)
    return [f"{folder}/adapter_model.safetensors"] * bool(settings_at(wildcards).warm_start.steps)


def other_warm_starts():
    """The steps of each lineage's warm start, where they are not the study's."""
    steps = {name: tree.settings(name).warm_start.steps for name in study.lineages}
    return {name: own for name, own in steps.items() if own != study.warm_start.steps}


def every(file, generations=ALL_GENERATIONS):
    """A file of some generations, in every seed and lineage."""
    return [str(it.file(file)) for it in tree.folders() if it.generation in generations]


def measured(file, interval_of):
    """A costly measure of the first generation, one in each interval, and the last.

    `interval_of` takes a lineage's settings, and gives no interval if they do not ask for it.
    """
    return [
        str(it.file(file))
        for it in tree.folders()
        if (interval := interval_of(tree.settings(it.lineage)))
        and it.generation in (*ALL_GENERATIONS[::interval], study.generations)
    ]


def archives(kind):
    lineages = [name for name in study.lineages if kind in tree.settings(name).archives]
    files = (tree.prepared(kind, seed, name) for seed in study.seeds for name in lineages)
    return list(map(str, dict.fromkeys(files)))


def shards(file, section):
    def journals(wildcards):
        count, folder = getattr(settings_at(wildcards), section).shards, GENERATION.format(**wildcards)
        return [f"{folder}/shard_{number}/{file}" for number in range(1, count + 1) if count > 1]

    return journals


def adapter_files(wildcards, generation):
    """The weights that a generation adds to the base model. The first has none, or a warm start."""
    folder = tree.weights(int(wildcards.seed), lineage_at(wildcards), generation)
    if folder is None:
        return {}
    prefix = PEFT_PREFIX if folder.name == "checkpoint" else "adapter_"
    return {
        "adapter": f"{folder}/{prefix}model.safetensors",
        "adapter_config": f"{folder}/{prefix}config.json",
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


def if_objective(what, **values):
    def inputs(wildcards):
        objective = of_lineage(tree.objective)(wildcards)
        return prepared(what)(wildcards) if only(objective, *values) == values else []

    return inputs
