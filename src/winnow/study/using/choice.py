"""Choose one of a study's models, and find the weights that make it up."""

from dataclasses import dataclass
from pathlib import Path

from winnow.config.settings import StartedModel
from winnow.errors import WinnowError
from winnow.records import read_record
from winnow.records.study import Pin
from winnow.results.tables.io import Tables
from winnow.study.reruns.provenance import Provenance, check_inputs_undamaged, input_digests
from winnow.study.stage_files import GenerationFolder
from winnow.study.using.stored import StoredStudy, label
from winnow.util.choices import require_known
from winnow.util.files import content_hash, is_documentation, known_hash

_LOWER_IS_BETTER = ("harm_rate", "truncated", "live_truncated", "drift", "hours")


@dataclass(frozen=True)
class ChosenModel:
    at: GenerationFolder
    base: StartedModel  # with any warm start that is merged into it
    weights: Path | None  # the adapter or checkpoint on top of that
    made_by: Provenance  # of its training, or for generation 1 of its rollouts
    choice: str  # how it was chosen, if by a measure


def choose(
    stored: StoredStudy,
    seed: int | None,
    lineage: str | None,
    generation: int | None,
    best: str | None,
) -> ChosenModel:
    """The best that matches by a measure, or else the first seed's and the last generation."""
    seeds, lineages = [seed] if seed is not None else [], [lineage] if lineage else []
    candidates = stored.generations(seeds, lineages, [] if generation is None else [generation])
    if best:
        return _with_weights(stored, *_best(stored, candidates, best))
    last = [it for it in candidates if it.generation == candidates[-1].generation]
    of_seed = [it for it in last if it.seed == last[0].seed]
    if len({stored.tree.recipe("train", it.lineage, it.generation) for it in of_seed}) > 1:
        raise WinnowError(
            f"{stored.results} has several lineages. Ask for `--best pass_at_1`, or name one with "
            f"--lineage: {', '.join(stored.study.lineages)}."
        )
    return _with_weights(stored, of_seed[0], "")


def _best(
    stored: StoredStudy, candidates: list[GenerationFolder], measure: str
) -> tuple[GenerationFolder, str]:
    if not (file := stored.results / "tables/generations.csv").exists():
        raise WinnowError(f"--best needs {file}. Run the study to its end, or name a --generation.")
    tables = Tables(stored.results)
    measures = [
        it for it in tables.numeric_columns("generations") if it not in GenerationFolder._fields
    ]
    require_known(file, "measure", [measure], measures)
    rows = tables.read("generations", {measure: float}).dropna()
    values = {tuple(key): value for *key, value in rows.itertuples(index=False)}
    if not (measured := [it for it in candidates if it[:3] in values]):
        raise WinnowError(f"{file} has no `{measure}` for these generations. Name another measure.")
    pick, word = (min, "lowest") if measure in _LOWER_IS_BETTER else (max, "highest")
    best = pick(measured, key=lambda it: values[it[:3]])
    value = values[best[:3]]
    models = {it[:3]: (it.seed, stored.tree.recipe("train", *it[1:3])) for it in measured}
    tied = {model for key, model in models.items() if values[key] == value}
    said = f"It has the {word} `{measure}` of {len(set(models.values()))} models: {value:g}."
    return best, said + f" It is the first of {len(tied)} that tie." * (len(tied) > 1)


def _with_weights(stored: StoredStudy, at: GenerationFolder, choice: str) -> ChosenModel:
    """Find a model's parts, and check that they are those with which it was trained."""
    tree, own = stored.tree, stored.tree.settings(at.lineage, at.generation)
    weights = tree.weights(at.seed, at.lineage, at.generation)
    made_by = _made_by(at, "train_rl" if stored.study.on_policy else "train_lora")
    pin_file = tree.prepared("model", at.seed, at.lineage)
    start = tree.prepared("warm_start", at.seed, at.lineage, 1) if own.warm_start.steps else None
    parts = {
        "model": [pin_file],
        "warm_start": [start / "adapter_model.safetensors"] if start else [],
    }
    own_files = [
        file
        for name in made_by.outputs
        if weights and (file := weights.parent / name).parent == weights
    ]
    files = [*parts["model"], *parts["warm_start"], *own_files]
    if lost := [file for file in files if not file.exists()]:
        raise WinnowError(f"{lost[0]} is missing. Run `winnow restore`, or run the study again.")
    check_inputs_undamaged(files)
    today = input_digests({name: list(map(known_hash, paths)) for name, paths in parts.items()})
    if made_by.format > 1 and any(made_by.inputs.get(name) != today.get(name) for name in parts):
        raise WinnowError(
            f"The model of {label(at)} was made from another base model or warm start than the "
            "config now names. Change the config back, or run the study again."
        )
    pin = read_record(pin_file, Pin)
    ran_as = {"revision": pin.revision, "dtype": (made_by.model or {})["dtype"], "device": "auto"}
    ran_as |= {"name": _base_model(stored, own.model.name, pin), "start": start}
    return ChosenModel(
        at, StartedModel(**own.model.model_dump() | ran_as), weights, made_by, choice
    )


def _made_by(at: GenerationFolder, training: str) -> Provenance:
    file = at.folder / "provenance/rollout.json"
    if at.generation > 1:
        file = at.file("training.json").parent / "provenance" / f"{training}.json"
    if not file.exists():
        raise WinnowError(
            f"There is no model yet for {label(at)}: {file} is missing. Run the study, or name an "
            "earlier --generation."
        )
    return read_record(file, Provenance)


def _base_model(stored: StoredStudy, named: str, pin: Pin) -> str:
    """A model of the hub by its name, or a local one by its folder, which must not have changed."""
    project = stored.results.resolve().parents[1]
    folders = [it for name in (named, pin.name) if (it := project / name).is_dir()]
    for folder in folders:
        if any(pin.revision == content_hash(folder, ignore) for ignore in (is_documentation, None)):
            return str(folder)
    if folders:
        raise WinnowError(f"{folders[0]} has changed since the study ran. Put the base model back.")
    return pin.name
