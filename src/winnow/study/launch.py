"""The Snakemake command for some settings, from a checkout or from an installed package."""

import sys
from pathlib import Path
from typing import Any

import yaml

from winnow.config.load import ROOT
from winnow.util.files import replacing
from winnow.util.seeds import digest


def snakemake_command(settings: dict[str, Any], cores: int | str | None) -> list[str]:
    """A cluster's jobs read the config again, so other settings get another file."""
    text = yaml.safe_dump(settings, sort_keys=False)
    config = Path(".snakemake", "studies", f"{settings['name']}-{digest(text)[:8]}.yaml")
    with replacing(config) as draft:
        draft.write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    command += ["--configfile", str(config), "--quiet", "rules", "host"]
    return [*command, *(["--cores", str(cores)] if cores else [])]
