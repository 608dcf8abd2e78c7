"""Write config/README.md, and the JSON schema for editors, from the settings' models."""

import json
from collections.abc import Iterator

from pydantic import BaseModel

from winnow.config.load import ROOT
from winnow.config.settings import Benchmark, Fork, Guard, Lineage, Objective, Retention, Study

OPENING = """\
# Settings

<!-- `make schema` writes this file from src/winnow/config/settings.py. -->

One YAML file describes a study. `config.yaml` is the default, and `make study STUDY=<study>` or
`snakemake --cores all --configfile config/<study>.yaml` runs another. A setting that a file leaves
out has the default below; nothing is inherited from `config.yaml`.

| setting | default | meaning |
|---|---|---|"""
PARTS = {"retention": Retention, "objective": Objective, "guard": Guard, "fork": Fork}


def rows(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if model is Lineage and name not in PARTS:
            continue  # an override, or what a sweep notes
        if isinstance(field.default, BaseModel):
            yield from rows(type(field.default), f"{name}.")
            continue
        default = "required" if field.is_required() else f"`{json.dumps(field.default)}`"
        yield f"| `{prefix}{name}` | {default.replace(chr(34), '')} | {field.description} |"
        if name == "lineages":
            yield from rows(Lineage, "lineages.<name>.")
        if name == "benchmarks":
            yield from rows(Benchmark, "benchmarks.<name>.")
        if model is Lineage:
            yield from rows(PARTS[name], f"{prefix}{name}.")


def generated_files() -> dict[str, str]:
    schema = json.dumps(Study.model_json_schema(), indent=2)
    reference = "\n".join([OPENING, *rows(Study)])
    return {"workflow/schemas/config.schema.json": schema, "config/README.md": reference}


if __name__ == "__main__":
    for name, text in generated_files().items():
        (ROOT / name).write_text(text + "\n", encoding="utf-8")
