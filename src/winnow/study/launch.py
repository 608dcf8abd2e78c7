"""Start Snakemake on a study, from a checkout or from an installed package."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from winnow.config.load import ROOT
from winnow.config.settings import Study
from winnow.errors import MOVE_CACHES, WinnowError
from winnow.study.reruns.plan import PLAN_FILE, Plan
from winnow.util.files import replacing
from winnow.util.seeds import digest


def snakemake_command(study: Study, cores: int | str | None) -> list[str]:
    """Write the settings to a file of their own, and return the command that runs them."""
    _require_cache_folder()
    text = yaml.safe_dump(study.model_dump(), sort_keys=False)
    config = Path(".snakemake", "studies", f"{study.name}-{digest(text)[:8]}.yaml")
    with replacing(config) as draft:
        draft.touch(mode=0o600)  # its URLs may hold tokens
        draft.write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    command += ["--configfile", str(config), "--quiet", "rules", "host"]
    return [*command, *(["--cores", str(cores)] if cores else [])]


def _require_cache_folder() -> None:
    """Snakemake keeps a copy of the workflow there, and ends in a traceback if it cannot."""
    from platformdirs import user_cache_path

    folder = user_cache_path("snakemake")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise WinnowError(f"{folder} cannot be written: {error.strerror}. {MOVE_CACHES}") from None


def plan_of(study: Study) -> Plan:
    """Ask Snakemake, in a dry run, for the study's jobs and for which of them would run."""
    with tempfile.NamedTemporaryFile() as file:
        command = [*snakemake_command(study, 1), "--dry-run"]
        variables = os.environ | {PLAN_FILE: file.name}
        result = subprocess.run(command, env=variables, capture_output=True, text=True)
        if result.returncode:
            said = f"{result.stdout}{result.stderr}"
            raise WinnowError(said.rpartition("error: ")[2].strip()[-2000:])
        return Plan.model_validate_json(file.read())
