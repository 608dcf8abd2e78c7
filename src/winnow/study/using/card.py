"""The model card of an export: what the model was trained on, from the study's own records."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from winnow import __version__
from winnow.records import TrainingRow, iter_records, read_record
from winnow.records.evaluation import Evaluation
from winnow.records.training import Steps, Training
from winnow.results.tables.words import counted
from winnow.retention.select import Retained
from winnow.study.using.choice import ChosenModel
from winnow.study.using.stored import StoredStudy

_USE = """\
```python
from transformers import AutoModelForCausalLM, AutoTokenizer

model = AutoModelForCausalLM.from_pretrained("path/to/this/folder")
tokenizer = AutoTokenizer.from_pretrained("path/to/this/folder")
```"""


def model_card(stored: StoredStudy, chosen: ChosenModel) -> str:
    at, base, is_local = chosen.at, chosen.base, Path(chosen.base.name).is_dir()
    name = Path(base.name).name if is_local else base.name  # a card may be published
    metadata = {
        "library_name": "transformers",
        "pipeline_tag": "text-generation",
        "tags": ["winnow"],
    }
    metadata |= {} if is_local else {"base_model": name}
    own = stored.tree.settings(at.lineage, at.generation)
    settings = own.model_dump(include={"sampling"}) | {
        "model": base.model_dump(exclude={"name", "revision", "device"})
    }
    paragraphs = [
        f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---",
        f"# {stored.study.name}: {at.lineage}, generation {at.generation}",
        f"winnow {__version__} exported this model from seed {at.seed} of a self-training study. "
        f"Its base model is {_code(name)} at revision {_code(base.revision)}, whose licence "
        "applies. All that was trained is merged into the weights.",
        "## What it was trained on",
        *_warm_start(stored, chosen),
        *_training(stored, chosen),
        f"The study's world was {_code(own.world.kind)}"
        + f", with the options {_code(json.dumps(own.world.options))}" * bool(own.world.options)
        + ".",
        *_scores(chosen),
        "## Use",
        _USE,
        "The study sampled it with these settings:",
        _as_yaml(settings),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _warm_start(stored: StoredStudy, chosen: ChosenModel) -> Iterator[str]:
    at, own = chosen.at, stored.tree.settings(chosen.at.lineage, 1)
    if not (own.warm_start.steps or own.rl.warm_start):
        yield "It had no warm start."
        return
    folder = stored.tree.prepared("warm_start", at.seed, at.lineage, 1)
    training = read_record(folder.with_name(f"{folder.name}.json"), Training)
    yield (
        f"**It had a supervised warm start** of {len(training.losses)} steps, on {training.rows} "
        "replies that the study's world supplied. The model did not write those itself."
    )


def _training(stored: StoredStudy, chosen: ChosenModel) -> Iterator[str]:
    at, settings = chosen.at, chosen.made_by.settings
    if at.generation == 1:
        yield "This is generation 1, so it has not been trained on its own attempts."
    elif stored.study.on_policy:
        history = stored.generations([at.seed], [at.lineage], range(2, at.generation + 1))
        taken = [read_record(it.file("steps.json"), Steps) for it in history]
        objectives = " and then ".join(map(_code, dict.fromkeys(it.objective for it in taken)))
        steps = [step for it in taken for step in it.steps]
        yield (
            f"It took {len(steps)} on-policy steps under {objectives}, on "
            f"{sum(step.episodes for step in steps)} of its own attempts at the training tasks."
        )
        yield _as_yaml({name: settings[name] for name in ("objective", "rl", "training")})
    elif not (training := read_record(at.file("training.json"), Training)).trained:
        yield "Its retention rule kept nothing, so it has not been trained on its own attempts."
    else:
        retained = read_record(at.file("retention.json"), Retained)
        rows = iter_records(at.file("training_set.jsonl"), TrainingRow)
        sources = sorted({row.generation for row in rows if row.generation})
        yield (
            f"A LoRA adapter was trained for {len(training.losses)} steps on {training.rows} rows. "
            f"The retention rule in effect, {_code(retained.rule)}, kept "
            f"{retained.rows - retained.rehearsal_rows} rows from the lineage's own verified "
            f"successes in generation{'s' * (len(sources) != 1)} {', '.join(map(str, sources))}, "
            f"and added {counted(retained.rehearsal_rows, 'answer')} to general prompts."
            + f" {training.dropped_rows} rows were too long, and were dropped."
            * bool(training.dropped_rows)
        )
        yield _as_yaml({"training": settings["training"]})


def _scores(chosen: ChosenModel) -> Iterator[str]:
    if not (file := chosen.at.file("evaluation.json")).exists():
        return
    evaluation = read_record(file, Evaluation)
    scores = {
        1: evaluation.overall.pass_at_1.value,
        evaluation.k: evaluation.overall.pass_at_k.value,
    }
    said = [f"pass@{k} is {value:.1%}" for k, value in scores.items() if value is not None]
    yield "## Scores"
    yield f"On {evaluation.worlds} unseen tasks or worlds, {' and '.join(said)}."
    if chosen.choice:
        yield f"{chosen.choice} A score that a model was chosen by tends to overstate it."


def _code(text: object) -> str:
    """A code span that no backtick or line break in the text can end."""
    line = " ".join(str(text).split())
    ticks = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _as_yaml(settings: Mapping[str, Any]) -> str:
    """An indented code block, which no text inside it can end."""
    return "\n".join(f"    {line}" for line in yaml.safe_dump(dict(settings)).splitlines())
