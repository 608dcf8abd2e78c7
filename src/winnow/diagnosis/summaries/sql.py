"""The steps of SQL: the shape of a query, with no table, column or literal."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from winnow.util.text import is_tame

_CLAUSES: dict[type, str] = {
    exp.Insert: "insert",
    exp.Update: "update",
    exp.Delete: "delete",
    exp.Create: "create",
    exp.Drop: "drop",
    exp.Pragma: "pragma",
    exp.With: "common table expression",
    exp.Distinct: "distinct",
    exp.Where: "where",
    exp.Group: "group by",
    exp.Having: "having",
    exp.Order: "order by",
    exp.Limit: "limit",
    exp.Window: "window function",
    exp.Union: "union",
    exp.Intersect: "intersect",
    exp.Except: "except",
    exp.Case: "case when",
    exp.Like: "like",
}


def sql_steps(code: str) -> list[str]:
    """List each step once, in the order of the parse tree."""
    for dialect in ("sqlite", "postgres", "mysql") if is_tame(code) else ():
        try:
            trees = [tree for tree in sqlglot.parse(code, read=dialect) if tree]
        except Exception:  # on some broken queries it raises more than its own errors
            continue
        steps = (step for tree in trees for node in tree.walk(bfs=False) for step in _steps(node))
        return list(dict.fromkeys(steps)) or ["statement"]
    return ["broken sql"]


def _steps(node: exp.Expr) -> Iterator[str]:
    if isinstance(node, exp.Select):
        yield _role(node)
    elif isinstance(node, exp.Join):
        yield "outer join" if node.side else "join"
    elif type(node) in _CLAUSES:
        yield _CLAUSES[type(node)]
    elif isinstance(node, exp.AggFunc):
        yield node.key


def _role(select: exp.Select) -> str:
    nested = isinstance(select.parent, exp.Subquery)
    holder = select.parent.parent if select.parent and nested else select.parent
    if isinstance(holder, exp.In | exp.Exists):
        return f"{'not ' if isinstance(holder.parent, exp.Not) else ''}{holder.key} subquery"
    if nested:
        return "derived table" if isinstance(holder, exp.From | exp.Join) else "scalar subquery"
    return "select"
