"""A study's runs in DVC's cache.

They go in by `dvc add`, never as a stage's output: DVC deletes those before it reruns the stage.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.repo import Repo
from dvc.scm import SCMError
from dvc_data.index import DataIndexDirError

from winnow.errors import WinnowError
from winnow.study.gitignore import keep_out_of_git
from winnow.util.files import replacing


@contextmanager
def _repository() -> Iterator[Any]:
    try:
        try:
            repository = Repo()
        except NotDvcRepoError:  # run from another folder, with --directory
            repository = Repo.init(no_scm=True)
        except SCMError:  # unpacked from an archive, not cloned
            repository = Repo(config={"core": {"no_scm": True}})
        with repository:
            keep_out_of_git(Path(repository.dvc_dir))
            yield repository
    except DvcException as error:
        raise WinnowError(f"DVC: {error}") from error


def snapshot(runs: Path) -> None:
    with _repository() as repository:
        repository.scm_context.quiet = True  # it would advise committing the pointer
        # Relinking would copy every file again, or make it read-only.
        repository.add(str(runs), relink=False)


def bring_back(runs: Path) -> tuple[set[Path], list[Path]]:
    """Copy what is missing from the cache, or else from the remote. No file is overwritten.

    Returns the files that came back, and those that were to be had from neither.
    """
    pointer = runs.with_suffix(".dvc")
    if not pointer.exists():
        if runs.exists():  # unfinished
            return set(), []
        raise WinnowError(
            f"{pointer} does not exist, so there is nothing to restore. It is written when a study "
            "finishes. For another study than the default, pass --config config/<study>.yaml."
        )
    restored, lost = set(), []
    with _repository() as repository:
        stored, top = repository.dvcfs, Path(repository.root_dir)
        try:
            names = list(stored.find(f"/{runs.absolute().relative_to(top)}", dvc_only=True))
        except (OSError, DataIndexDirError):
            names = []
        if not names:
            raise WinnowError(
                f"What {pointer} points to is in neither DVC's cache nor its remote. "
                "Run `dvc push` where the study ran, or run the study again."
            )
        for name in names:
            path = top / name.lstrip("/")
            if not path.exists():
                try:
                    with replacing(path) as draft:
                        draft.write_bytes(stored.fs.cat_file(name))
                    restored.add(path)
                except FileNotFoundError:
                    lost.append(path)
    return restored, lost
