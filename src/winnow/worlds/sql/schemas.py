"""A database's tables and columns, as a prompt shows them."""

import re
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from winnow.errors import WinnowError

_COLUMNS = """SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%' ORDER BY t.rowid, c.cid"""

_DEFINITIONS = """SELECT sql FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%' ORDER BY type, name"""


@cache
def schema_of(file: Path) -> dict[str, list[str]]:
    schema: dict[str, list[str]] = {}
    for table, column in _rows(file, _COLUMNS):
        schema.setdefault(table, []).append(column)
    return schema


@cache
def ddl_of(file: Path) -> str:
    """Return the statements that created the tables and views, with their types and keys."""
    return "\n\n".join(f"{statement};" for (statement,) in _rows(file, _DEFINITIONS))


def _rows(file: Path, query: str) -> list[tuple[str, ...]]:
    try:
        address = f"{file.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            return database.execute(query).fetchall()
    except sqlite3.Error as error:
        raise WinnowError(f"{file} is no SQLite database ({error}). Get it again.") from None


def as_text(schema: dict[str, list[str]]) -> str:
    return "\n".join(
        f"{_name(t)}({', '.join(map(_name, columns))})" for t, columns in schema.items()
    )


def from_ambiqt(text: str) -> dict[str, list[str]]:
    """Parse a schema in AmbiQT's form, `table : column , column | table : ...`."""
    tables = (table.partition(" : ") for table in text.split(" | "))
    return {name.strip(): [c.strip() for c in columns.split(" , ")] for name, _, columns in tables}


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name) else f"`{name}`"
