"""Run queries and compare their rows. This runs inside the sandbox, on the standard library alone.

The sandbox holds the limits on time and memory.
"""

import re
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

Rows = list[tuple[Any, ...]]
# The pragmas whose argument names what to read. Any other argument would set something.
_READING_PRAGMAS = re.compile(
    r"(table|index)_(x?info|list)|foreign_key_(list|check)|(integrity|quick)_check", re.IGNORECASE
)
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^]]*\]"""
_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_DISTINCT = re.compile(
    rf"({_QUOTED}|{_COMMENT}|\bis\s+(?:not\s+)?distinct\b)|\bdistinct\b", re.IGNORECASE | re.DOTALL
)
_EMPTY_STATEMENTS = re.compile(rf"({_QUOTED}|{_COMMENT})|(;)(?:\s|;|{_COMMENT})*", re.DOTALL)
_KEPT_BYTES = 4 << 20
_kept: dict[tuple[str, str], tuple[Rows, int]] = {}


class Failed(Exception):
    """A query gave no rows to compare."""


def answer(files: list[str], gold: str, query: str | None, convention: str, most: int) -> Any:
    """Compare a query's rows with the gold query's. With no query, check the gold one alone."""
    prepared = _without_distinct if convention == "spider" else str
    try:
        wanted = [_gold_rows(file, prepared(gold), most) for file in files]
    except Failed as error:
        return {"gold_problem": f"it fails: {error}"}
    if query is None:
        return {} if any(wanted) else {"gold_problem": "it returns no rows"}
    ordered = "order by" in " ".join(gold.lower().split())
    for file, rows in zip(files, wanted, strict=True):
        try:
            given = rows_of(file, prepared(query), most)
        except Failed as error:
            return {"problem": f"the query failed: {error}"}
        alike = same_table(rows, given, ordered) if convention == "spider" else {*rows} == {*given}
        if not alike:
            return {"problem": "the query returned other rows"}
    return {}


def rows_of(file: str, query: str, most: int) -> Rows:
    try:
        address = f"{Path(file).as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute("PRAGMA query_only = ON")
            database.set_authorizer(_OnlyReading())
            query = _EMPTY_STATEMENTS.sub(lambda match: match[1] or match[2], query)
            rows = list(islice(database.execute(query), min(most + 1, sys.maxsize)))
    except MemoryError:
        raise Failed("it passed the memory limit") from None
    except (sqlite3.Error, ValueError) as error:
        raise Failed(str(error)[:200]) from None
    if len(rows) > most:
        raise Failed(f"it passed the limit of {most} rows")
    return rows


def _gold_rows(file: str, gold: str, most: int) -> Rows:
    """Return a gold query's rows, from a cache that is kept small to leave queries their memory."""
    if (file, gold) not in _kept:
        while sum(size for _, size in _kept.values()) > _KEPT_BYTES:
            del _kept[next(iter(_kept))]
        rows = rows_of(file, gold, most)
        _kept[file, gold] = rows, sum(sys.getsizeof(it) for row in rows for it in (row, *row))
    return _kept[file, gold][0]


class _OnlyReading:
    """An authoriser for one statement, which must be a SELECT or a PRAGMA that sets nothing.

    Once it is known to be one, writes may be prepared, since virtual tables such as `json_each` and
    R-trees prepare some as they open. None could be carried out, as the database is read-only.
    """

    _has_begun = False

    def __call__(self, action: int, name: str | None, argument: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_PRAGMA:
            allowed = argument is None or bool(_READING_PRAGMAS.fullmatch(name or ""))
        else:
            is_select = self._has_begun or action == sqlite3.SQLITE_SELECT
            allowed = is_select and action != sqlite3.SQLITE_ATTACH
        self._has_begun |= allowed
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _without_distinct(query: str) -> str:
    return _DISTINCT.sub(lambda match: match[1] or "", query)


def same_table(gold: Rows, given: Rows, ordered: bool) -> bool:
    """Apply Spider's test: the same rows, as often each, with the columns in any one order."""
    if not (gold and given) or (len(gold), len(gold[0])) != (len(given), len(given[0])):
        return gold == given
    columns = [list(zip(*rows, strict=True)) for rows in (gold, given)]
    if ordered:
        return Counter(columns[0]) == Counter(columns[1])
    return next(_matches(columns[0], [], Counter(columns[1])), False)


def _matches(gold: Sequence[Any], chosen: list[Any], left: Counter[Any]) -> Iterator[bool]:
    """Yield True for each matching order of columns, giving up a start that already disagrees."""
    if Counter(zip(*gold[: len(chosen)], strict=True)) != Counter(zip(*chosen, strict=True)):
        return
    if not left:
        yield True
    for column in left:
        yield from _matches(gold, [*chosen, column], left - Counter([column]))
