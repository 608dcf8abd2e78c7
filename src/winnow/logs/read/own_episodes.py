"""Read winnow's own episodes, as they stand after `verify`."""

from collections.abc import Collection
from pathlib import Path

from pydantic import ValidationError

from winnow.logs.read.cells import BadCell
from winnow.logs.read.formats import Row
from winnow.records import Episode, read_record
from winnow.records.rollout import Verification
from winnow.util.notes import Notes

_FIELDS = {"task": "task_id", "text": "messages", "prompt": "messages", "entropy": "metrics"}


def verification_of(path: Path, notes: Notes) -> Verification | None:
    """Read what `verify` found, if it lies beside a generation's episodes."""
    for file in (path, path.resolve()):
        if file.name.removesuffix(".gz") != "episodes.jsonl":
            continue
        if (beside := file.with_name("verification.json")).is_file():
            return read_record(beside, Verification)
        if file.with_name("fleet.json").is_file():
            notes.warn(f"{path} has not been verified, so its successes are only claims.")
    return None


def own_episode(
    row: Row, verification: Verification | None, reread: Episode | None, roles: Collection[str]
) -> Episode:
    """Read an episode, and take from `reread` only the `roles` that the user's options set.

    No option changes its status, or makes a success of a claim that failed its replay.
    """
    claimed = _validated(row)
    episode = verification.applied_to(claimed) if verification else claimed
    names = [_FIELDS.get(role, role) for role in roles]
    changes = {name: getattr(reread, name) for name in names} if reread else {}
    if reread and "success" in roles:
        failed = episode is not claimed or (episode.status != "ok" and not episode.success)
        changes |= {"success": reread.success and not failed, "judged": reread.judged or failed}
    return episode.model_copy(update={**changes, "id": row.place})


def _validated(row: Row) -> Episode:
    if isinstance(version := row.fields["format"], int) and version > Episode.newest_format:
        raise BadCell(f"format {version} is newer than this winnow. Upgrade it")
    try:
        return Episode.model_validate({**row.fields, "id": str(row.fields.get("id"))})
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise BadCell(f"`{name}`: {first['msg']}. Mend or delete the row") from None
