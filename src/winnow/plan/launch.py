"""The Snakemake command for some settings, from a checkout or from an installed package."""

import sys
from pathlib import Path
from typing import Any

import yaml

from winnow.files import replacing
from winnow.plan.settings import ROOT


def snakemake_command(settings: dict[str, Any], cores: int | str) -> list[str]:
    config = Path(".snakemake", "studies", f"{settings['name']}.yaml")
    with replacing(config) as draft:
        draft.write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    return [
        *command,
        "--configfile",
        str(config),
        "--quiet",
        "rules",
        "host",
        "--cores",
        str(cores),
    ]
