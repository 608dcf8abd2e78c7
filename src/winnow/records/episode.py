"""The records that pass between stages, and their files."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from winnow.errors import RECOVERY, WinnowError
from winnow.util.files import replacing

Split = Literal["rollout", "evaluation", "search"]
Status = Literal["ok", "truncated", "infrastructure_error"]
State = dict[str, Any]
ANSWER = "final answer"  # the tool of an action that only hands a reply in


class Message(BaseModel):
    """A chat message. Other keys, such as `tool_calls`, pass through unchanged."""

    model_config = ConfigDict(extra="allow")
    role: str
    content: str | None = None


class Action(BaseModel):
    """A command or tool call, and what came of it. `limit` names what cut it short."""

    tool: str = "shell"
    input: str
    output: str = ""
    exit_code: int | None = None
    limit: str | None = None


class _Shared(dict[int, int]):
    """One object for each token id, which takes a list of them to a quarter of its memory."""

    def __missing__(self, token: int) -> int:
        return self.setdefault(token, token)


_shared = _Shared().__getitem__
Ids = Annotated[list[int], AfterValidator(lambda ids: list(map(_shared, ids)))]


class Tokens(BaseModel):
    """One reply as the model saw and sampled it. Log-probabilities are at temperature 1."""

    prompt: Ids
    reply: Ids
    logprobs: list[FiniteFloat] = []
    entropy: FiniteFloat | None = None
    forced_end: bool = False  # the last token was added after the task's `stop`, not sampled


class Turn(BaseModel):
    """A reply that the policy wrote, and so may be trained on."""

    message: int  # its index in the episode's messages
    tokens: Tokens | None = None
    phase: str = "act"
    carried_out: bool = True  # a plan is not, nor a reply that was cut off


class Record(BaseModel):
    """The base of all that is stored. It carries the version of its format."""

    model_config = ConfigDict(allow_inf_nan=False)
    newest_format: ClassVar[int] = 1
    format: int = 1


class Episode(Record):
    """One attempt. `task_type` is that of the task if it has one, or else of the success."""

    id: str
    generation: int
    task_id: str
    group_id: str | None = None
    state_id: str | None = None
    task_type: str | None = None
    split: Split = "rollout"
    messages: list[Message]
    turns: list[Turn] = []
    actions: list[Action] = []
    status: Status = "ok"
    success: bool
    reward: float | None = None
    metrics: dict[str, float] = {}
    reason: str | None = None  # why it failed
    adapter_hash: str | None = None
    judged: bool = True  # False where a log does not say whether it succeeded
    summary: str | None = None  # a user's own, which wins over winnow's
    # What other tools' logs tell of an episode. A study has no need of it, so it is never stored.
    reward_parts: dict[str, float] = Field(default_factory=dict, exclude=True)
    advantage: float | None = Field(default=None, exclude=True)
    cut_off: bool | None = Field(default=None, exclude=True)  # by the limit on tokens
    reply_tokens: int | None = Field(default=None, exclude=True)
    prompt_tokens: int | None = Field(default=None, exclude=True)

    @property
    def counts(self) -> bool:
        """Whether it counts in rates and exports. An infrastructure error does not."""
        return self.status != "infrastructure_error"


class TrainingRow(Record):
    """A conversation whose last message is the reply to learn."""

    messages: list[Message]
    tokens: Tokens | None = None  # other tools' logs have none
    weight: float = Field(default=1.0, gt=0)
    source: str  # the episode's id, or the rehearsal prompt's
    generation: int | None = None
    group: str | None = None  # shared by the attempts at one prompt
    task_type: str | None = None
    reward: float | None = None
    reason: str = "verified"  # why the row is in this file


class StoredState(Record):
    """A world's state, under the id by which episodes name it."""

    id: str
    state: State


R = TypeVar("R", bound=Record)


def write_records(path: Path, records: Iterable[Record]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(record.model_dump_json() + "\n" for record in records)


def write_record(path: Path, record: Record) -> None:
    with replacing(path) as draft:
        draft.write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_records(path: Path, kind: type[R]) -> list[R]:
    return list(iter_records(path, kind))


def iter_records(path: Path, kind: type[R]) -> Iterator[R]:
    with path.open("rb") as file:
        lines = enumerate(file, 1)
        yield from (_parse(line, kind, f"{path}, line {n}") for n, line in lines if line.strip())


def iter_episodes_without_tokens(episodes: Path) -> Iterator[Episode]:
    """A file's episodes without their token ids, which are most of their size."""
    for episode in iter_records(episodes, Episode):
        for tokens in (turn.tokens for turn in episode.turns if turn.tokens):
            tokens.prompt, tokens.reply, tokens.logprobs = [], [], []
        yield episode


def read_record(path: Path, kind: type[R]) -> R:
    return _parse(path.read_bytes(), kind, str(path))


def _parse(text: bytes, kind: type[R], place: str) -> R:
    with suppress(ValidationError):  # the slower way below says what is wrong
        if (record := kind.model_validate_json(text)).format <= kind.newest_format:
            return record
    try:
        data = json.loads(text)
        version = data.get("format") if isinstance(data, dict) else None
        if isinstance(version, int) and version > kind.newest_format:
            raise WinnowError(f"{place}: format {version} is newer than this winnow. Upgrade it.")
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc'])) or kind.__name__}: {first['msg']}"
    except (ValueError, RecursionError):
        problem = "not whole JSON"
    raise WinnowError(f"{place}: {problem}. {RECOVERY}")
