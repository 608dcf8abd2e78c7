"""Public data sets: from the folder that WINNOW_DATA names, or else from their publishers."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import requests

from winnow.cache import cache_folder
from winnow.errors import WinnowError
from winnow.files import content_hash, replacing
from winnow.readers.json_values import json_values
from winnow.readers.notes import Notes

HUMANEVAL, STACK_EXCHANGE = "humaneval/HumanEval.jsonl.gz", "rehearsal/stackexchange_qa.jsonl"
HUMANEVAL_URL = (
    "https://raw.githubusercontent.com/openai/human-eval/"
    "6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz"
)
_HUMANEVAL_SHA256 = "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef"
_PAIRED = "lvwerra/stack-exchange-paired"


class Problem(NamedTuple):
    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str


class Answered(NamedTuple):
    source: str  # where its authors are credited
    question: str
    answer: str


def humaneval() -> list[Problem]:
    file = _at_hand(HUMANEVAL) or _downloaded(HUMANEVAL, HUMANEVAL_URL, _HUMANEVAL_SHA256)
    if content_hash(file) != _HUMANEVAL_SHA256:
        raise WinnowError(f"{file} is not HumanEval as published. Get it again: {HUMANEVAL_URL}")
    rows = json_values(file, True, Notes())
    return [Problem(*(row[field] for field in Problem._fields)) for _, row in rows]


def stack_exchange() -> Iterator[Answered]:
    file = _at_hand(STACK_EXCHANGE)
    return _answers_in(file) if file else _paired()


def _at_hand(name: str) -> Path | None:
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


def _paired() -> Iterator[Answered]:
    """The better answer of each pair, from the first file that the set has for fine-tuning."""
    from huggingface_hub import hf_hub_download, list_repo_files
    from pyarrow import parquet

    try:
        names = list_repo_files(_PAIRED, repo_type="dataset")
        first = min(n for n in names if n.startswith("data/finetune/") and n.endswith(".parquet"))
        table = parquet.ParquetFile(hf_hub_download(_PAIRED, first, repo_type="dataset"))
    except Exception as error:  # the hub raises many kinds
        raise _not_fetched(STACK_EXCHANGE, str(error).strip().partition("\n")[0]) from None
    seen: set[Any] = set()
    for row in (row for batch in table.iter_batches(1024) for row in batch.to_pylist()):
        if row["qid"] not in seen:
            seen.add(row["qid"])
            yield Answered(f"{_PAIRED} {row['qid']}", row["question"], row["response_j"])
