"""Tell which of AmbiQT's two readings a query takes.

Its altered schemas have no databases, so a query is first rewritten in the names of Spider's.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from sqlglot import exp

from winnow.worlds.sql.structure import parsed

Ambiguity = Mapping[str, Any]
Schema = dict[str, list[str]]
_WORD = re.compile(r"""'[^']*'|"[^"]*"|\w+""")
_PRECOMPUTED = re.compile(r"(avg|sum|min|max|count)_(\w+)")


def ambiguity_of(kind: str, row: Mapping[str, Any]) -> dict[str, Any]:
    if kind == "col-synonyms":
        ((table, columns),) = row["extra_map"].items()
        ((column, (first, second)),) = columns.items()
        return {"table": table.lower(), "name": column.lower(), "synonyms": [first, second]}
    if kind == "tbl-synonyms":
        ((table, (first, second)),) = row["extra_table_map"].items()
        return {"name": table.lower(), "synonyms": [first, second]}
    if kind == "tbl-split":
        ((table, column),) = row["split_map"].items()
        view = f"SELECT {row['primary_key'][table]}, {column} FROM {table}"
        return {"extra": f"{table}_{column}".lower(), "view": view}
    return {
        "extra": row["new_table_name"].lower(),
        "columns": list(map(str.lower, row["all_cols"])),
    }


def altered(schema: Schema, ambiguity: Ambiguity) -> Schema:
    """The schema with both synonyms in place of a name."""

    def names(name: str) -> list[str]:
        return list(ambiguity["synonyms"]) if name.lower() == ambiguity["name"] else [name]

    if "table" not in ambiguity:
        return {new: columns for table, columns in schema.items() for new in names(table)}
    return {
        table: [new for c in columns for new in names(c)]
        if table.lower() == ambiguity["table"]
        else columns
        for table, columns in schema.items()
    }


def reading_of(query: str, gold: str, ambiguity: Ambiguity) -> tuple[int, str] | None:
    """Return which reading a query takes, and the query for the unaltered database."""
    words = set(map(_name, _WORD.findall(query)))
    if "synonyms" in ambiguity:
        used = [n for n, name in enumerate(ambiguity["synonyms"]) if name.lower() in words]
        if len(used) != 1:
            return None
        synonym = ambiguity["synonyms"][used[0]].lower()
        return used[0] + 1, _renamed(query, {synonym: ambiguity["name"]}.get)
    if ambiguity["extra"] not in words:
        return 1, query
    if "view" in ambiguity:
        rest = re.sub(r"(?i)^\s*with\b", ",", query)
        return 2, f"WITH {ambiguity['extra']} AS ({ambiguity['view']}) {rest}"
    return (2, computed) if (computed := _computed(query, gold, ambiguity["columns"])) else None


def _name(word: str) -> str:
    return word.strip('"').lower()


def _renamed(query: str, rename: Callable[[str], str | None]) -> str:
    return _WORD.sub(lambda word: rename(_name(word[0])) or word[0], query)


def _computed(query: str, gold: str, columns: list[str]) -> str | None:
    """Rewrite a query on the table of precomputed aggregates as one on the gold query's tables.

    It must read that table alone, and select only its columns, as they are.
    """
    tree, like = parsed(query), parsed(gold)
    if not (isinstance(tree, exp.Select) and isinstance(like, exp.Select)):
        return None
    selected = {c.name.lower() for part in tree.expressions for c in part.find_all(exp.Column)}
    if len(list(tree.find_all(exp.Table))) > 1 or tree.find(exp.AggFunc) or selected - {*columns}:
        return None
    owners = {c.name.lower(): c for c in like.find_all(exp.Column) if c.parent_select is like}

    def back(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        name = node.name.lower()
        if name in owners:
            return owners[name].copy()
        if match := _PRECOMPUTED.fullmatch(name):
            return exp.func(match[1], owners.get(match[2], exp.column(match[2])).copy())
        return exp.Count(this=exp.Star()) if name == "number" else node

    tree = tree.transform(back)
    for part in ("from_", "joins", *["group"] * (not tree.args.get("group"))):
        tree.set(part, like.args.get(part))
    if (where := tree.args.get("where")) and where.find(exp.AggFunc):
        tree.set("where", None)
        tree.set("having", exp.Having(this=where.this))
    return tree.sql(dialect="sqlite")
