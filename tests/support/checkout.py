"""A copy of the project in which tests run its commands as a user would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from winnow.config.load import ROOT

PARTS = (
    "Snakefile config dvc.yaml dvc.lock envs params.yaml profiles results/reference src workflow"
)
PARTS += " .dvc/config .dvc/.gitignore .dvcignore .gitignore"
CONFIG = "config/smoke.yaml"
RESULTS = "results/smoke"
RUN = f"{RESULTS}/runs/seed_0/miri"


class Checkout:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def fresh(cls, folder):
        for part in PARTS.split():
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
            copy = shutil.copytree if (ROOT / part).is_dir() else shutil.copy
            copy(ROOT / part, folder / part)
        checkout = cls(folder)
        checkout.run("git", "init", "--quiet")
        return checkout

    def copy(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Checkout(folder)

    def run(self, *command, exits=0, **variables):
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(self.folder / "src"),
        }
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert result.returncode == exits, result.stdout[-6000:]
        return result.stdout

    def study(self, *options, **how):
        snakemake = Path(sys.executable).with_name("snakemake")
        return self.run(snakemake, "--configfile", CONFIG, "--cores", "2", *options, **how)

    def restore(self, **how):
        return self.run("winnow", "restore", "--config", CONFIG, **how)

    def pending(self):
        """The jobs that a run would do, but for those that only gather results."""
        labels = re.findall(r"/smoke/logs/(?:seed_0/)?(\S+)\.log", self.study("--dry-run"))
        jobs = {label.replace("generation_0", "").replace("/", " ") for label in labels}
        return jobs - {"tables", "figures", "report", "snapshot"}

    def configure(self, **changes):
        path = self.folder / CONFIG
        config = yaml.safe_load(path.read_text())
        for key, value in changes.items():
            config[key] = config.get(key, {}) | value if isinstance(value, dict) else value
        path.write_text(yaml.safe_dump(config, sort_keys=False))

    def append(self, file, text):
        (self.folder / file).write_text((self.folder / file).read_text() + text)

    def files(self, pattern):
        found = (self.folder / RESULTS).glob(pattern)
        return {
            path.relative_to(self.folder): path.read_bytes() for path in found if path.is_file()
        }
