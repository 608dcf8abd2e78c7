"""One job: all that a stage needs to know, as plain JSON."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winnow.util.files import known_hash
from winnow.util.seeds import digest


@dataclass(frozen=True)
class Job:
    stage: str
    version: int
    code: str
    settings: dict[str, Any]
    inputs: dict[str, list[str]]
    outputs: dict[str, str]
    provenance: str  # the file that records what the outputs were made from
    label: str
    log: str

    @classmethod
    def from_json(cls, text: str) -> "Job":
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(vars(self), sort_keys=True)

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return Path(path)

    def input_list(self, name: str) -> list[Path]:
        return [Path(path) for path in self.inputs.get(name, [])]

    def output(self, name: str) -> Path:
        return Path(self.outputs[name])

    @property
    def input_files(self) -> list[str]:
        return list(dict.fromkeys(path for paths in self.inputs.values() for path in paths))

    @property
    def output_files(self) -> list[str]:
        return [*self.outputs.values(), self.provenance]

    @property
    def recipe(self) -> str:
        return digest(self.stage, self.version, self.code, self.settings)

    def journal(self, fingerprint: str) -> Path:
        """Where a job that fails leaves what it has finished, for one of the same fingerprint."""
        return Path(".snakemake", "journals", f"{digest(self.provenance, fingerprint)}.journal")

    def fingerprint(self) -> str:
        """Its recipe, and the content of its inputs. No path or time."""
        contents = {name: list(map(known_hash, self.input_list(name))) for name in self.inputs}
        return digest(self.recipe, contents)
