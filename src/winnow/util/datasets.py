"""Public data sets: from the folder that WINNOW_DATA names, or else from their publishers."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import requests

from winnow.config.settings import Study
from winnow.errors import WinnowError
from winnow.util.cache import cache_folder
from winnow.util.files import content_hash, replacing
from winnow.util.json_io import json_values
from winnow.util.notes import Notes

HUMANEVAL, STACK_EXCHANGE = "humaneval/HumanEval.jsonl.gz", "rehearsal/stackexchange_qa.jsonl"
HUMANEVAL_URL = (
    "https://raw.githubusercontent.com/openai/human-eval/"
    "6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz"
)
_HUMANEVAL_SHA256 = "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef"
MATH500 = "math500/test.jsonl"
_MATH500_URL = (
    "https://media.githubusercontent.com/media/openai/prm800k/"
    "7ecc794703b2877f63226f2477a49b34f9b25163/prm800k/math_splits/test.jsonl"
)
_MATH500_SHA256 = "35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132"
_PAIRED = "lvwerra/stack-exchange-paired"


class Problem(NamedTuple):
    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str


class MathProblem(NamedTuple):
    unique_id: str
    problem: str
    solution: str
    answer: str


class Answered(NamedTuple):
    source: str  # where its authors are credited
    question: str
    answer: str


def humaneval() -> list[Problem]:
    rows = _verified_rows("HumanEval", HUMANEVAL, HUMANEVAL_URL, _HUMANEVAL_SHA256)
    return [Problem(*(row[field] for field in Problem._fields)) for row in rows]


def math500() -> list[MathProblem]:
    rows = _verified_rows("MATH-500", MATH500, _MATH500_URL, _MATH500_SHA256)
    return [MathProblem(*(row[field] for field in MathProblem._fields)) for row in rows]


def _verified_rows(title: str, name: str, url: str, sha256: str) -> Iterator[Any]:
    file = _local_copy(name) or _downloaded(name, url, sha256)
    if content_hash(file) != sha256:
        raise WinnowError(f"{file} is not {title} as published. Get it again: {url}")
    return (row for _, row in json_values(file, True, Notes()))


def stack_exchange() -> Iterator[Answered]:
    file = _local_copy(STACK_EXCHANGE)
    return _answers_in(file) if file else _answers_from_hub()


def _local_copy(name: str) -> Path | None:
    folder = os.environ.get("WINNOW_DATA")
    return Path(folder, name) if folder and Path(folder, name).is_file() else None


def _not_fetched(name: str, error: object) -> WinnowError:
    return WinnowError(
        f"{name} is not in a folder that WINNOW_DATA names, and its download failed: {error}\n"
        "Put it in such a folder, or run again where there is a network."
    )


def _downloaded(name: str, url: str, sha256: str) -> Path:
    file = cache_folder() / "data" / name
    if not file.exists():
        try:
            answer = requests.get(url, timeout=60)
            answer.raise_for_status()
        except requests.RequestException as error:
            raise _not_fetched(name, error) from None
        if hashlib.sha256(answer.content).hexdigest() != sha256:
            raise _not_fetched(name, f"{url} gave other bytes than were published")
        with replacing(file) as draft:
            draft.write_bytes(answer.content)
    return file


def _answers_in(file: Path) -> Iterator[Answered]:
    for place, row in json_values(file, True, Notes()):
        fields = row if isinstance(row, dict) else {}
        answer = fields.get("answer") or fields.get("response_j")
        if not (isinstance(fields.get("question"), str) and isinstance(answer, str)):
            raise WinnowError(f"{place} needs a `question` and an `answer`, both text.")
        question = "\n\n".join(str(fields[key]) for key in ("title", "question") if fields.get(key))
        yield Answered(str(fields.get("answer_url") or place.rpartition("/")[2]), question, answer)


def _answers_from_hub() -> Iterator[Answered]:
    """Yield the better answer of each pair, from the set's first file for fine-tuning."""
    from huggingface_hub import hf_hub_download, list_repo_files
    from pyarrow import parquet

    kept = cache_folder() / "data" / "stack-exchange-paired.parquet"  # listing needs the network
    try:
        if not kept.exists():
            names = list_repo_files(_PAIRED, repo_type="dataset")
            first = min(
                n for n in names if n.startswith("data/finetune/") and n.endswith(".parquet")
            )
            with replacing(kept) as draft:
                draft.symlink_to(hf_hub_download(_PAIRED, first, repo_type="dataset"))
        table = parquet.ParquetFile(kept)
    except Exception as error:  # the hub raises many kinds
        raise _not_fetched(STACK_EXCHANGE, str(error).strip().partition("\n")[0]) from None
    seen: set[Any] = set()
    for row in (row for batch in table.iter_batches(1024) for row in batch.to_pylist()):
        if row["qid"] not in seen:
            seen.add(row["qid"])
            yield Answered(f"{_PAIRED} {row['qid']}", row["question"], row["response_j"])


def fetch(study: Study) -> Iterator[str]:
    """Download what a study needs and winnow can, and name each set that is then at hand."""
    if study.humaneval.problems and humaneval():
        yield "HumanEval"
    if (study.world.kind == "math" or "math500" in study.benchmarks) and math500():
        yield "MATH-500"
    if study.rehearsal.source == "stack_exchange":
        if next(stack_exchange(), None) is None:
            raise WinnowError(f"{STACK_EXCHANGE} under WINNOW_DATA is empty. Get it again.")
        yield "Stack Exchange"


def sql_folder(options: dict[str, Any]) -> Path:
    return Path(
        options.get("folder") or Path(os.environ.get("WINNOW_DATA", "data"), options["data"])
    )
