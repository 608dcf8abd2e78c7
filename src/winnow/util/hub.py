"""Find a model's files, on the Hugging Face hub or in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub  # which loads each of its functions on first use
from huggingface_hub.constants import HF_HUB_CACHE

from winnow.errors import WinnowError, unwritable_cache
from winnow.util import activity, timing
from winnow.util.files import content_hash, is_documentation

_WANTED = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]
_UNWANTED = ["onnx/*", "openvino/*", "runs/*", "original/*"]
# The commits behind the reference tables and the other measurements. A branch may move.
_MEASURED = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}


def fetch(name: str, revision: str | None, setting: str) -> str:
    """Download a model now, so that no later job needs the network or meets a newer commit.

    Returns the commit, or the hash of a folder's content.
    """
    if Path(name).is_dir():
        return content_hash(Path(name), is_documentation)
    revision = revision or usual_revision(name)
    with explained(name, f"{setting} in the config", f"a model with a revision {revision!r}"):
        return _download(name, revision, offline=False).name


def model_folder(
    name: str, revision: str | None, setting: str = "the model's name in the config"
) -> Path:
    if Path(name).is_dir():
        return Path(name)
    revision = revision or usual_revision(name)
    with suppress(OSError, ValueError):
        if any((folder := _download(name, revision, offline=True)).glob("*.safetensors")):
            return folder
    with explained(name, setting, f"a model with a revision {revision!r}"):
        return _download(name, revision, offline=False)


def model_file(name: str, commit: str, file: str) -> Path:
    """One file of a model at a commit. Once it is downloaded, the network is not asked again."""
    # The hub's documented layout. Asking its client would first import an HTTP library.
    snapshots = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots")
    if (downloaded := snapshots / commit / file).is_file():
        return downloaded
    try:
        return Path(huggingface_hub.hf_hub_download(name, file, revision=commit))
    except Exception as error:
        raise WinnowError(
            unwritable_cache(error)
            or f"{file} of `{name}` could not be downloaded: {_cause(error)}\n"
            "The first run needs to reach Hugging Face. For a machine that cannot, run winnow once "
            "on one that can, and copy its Hugging Face cache (HF_HOME) across."
        ) from error


def _cause(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def usual_revision(name: str) -> str:
    """The revision of a model whose settings name none."""
    return _MEASURED.get(name, "main")


def _download(name: str, revision: str, offline: bool) -> Path:
    folder = huggingface_hub.snapshot_download(
        name,
        revision=revision,
        allow_patterns=_WANTED,
        ignore_patterns=_UNWANTED,
        local_files_only=offline,
    )
    return Path(folder)


@contextmanager
def explained(name: str, setting: str, expected: str) -> Iterator[None]:
    """Turn the many kinds of error that the hub and the loaders raise into one message."""
    try:
        with timing.loading(), activity.part(f"loading {name}"):
            yield
    except Exception as error:
        raise WinnowError(
            unwritable_cache(error)
            or f"`{name}` could not be loaded as {expected}: {_cause(error)}\n"
            f"Check {setting}: it is a Hugging Face name or a local folder, with "
            "safetensors weights. A first download needs the network, and a gated model HF_TOKEN."
        ) from error
