"""The steps of SQL: the shape of a query, with no table, column or literal."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

import sqlglot
from sqlglot import exp

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it skips

_LONGEST = 50_000  # characters
_MOST_TANGLED = 10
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
    """Each step once, in the order of the parse tree."""
    for dialect in ("sqlite", "postgres", "mysql") if _is_tame(code) else ():
        try:
            trees = [tree for tree in sqlglot.parse(code, read=dialect) if tree]
        except Exception:  # on some broken queries it raises more than its own errors
            continue
        steps = (step for tree in trees for node in tree.walk(bfs=False) for step in _steps(node))
        return list(dict.fromkeys(steps)) or ["statement"]
    return ["broken sql"]


def _is_tame(code: str) -> bool:
    """The parser's time doubles with each join that has no condition, and with some nesting."""
    words = Counter(re.findall(r"\b(?:join|on|using)\b", code[:_LONGEST].lower()))
    depths = accumulate(1 if mark in "([" else -1 for mark in re.findall(r"[][()]", code))
    loose = words["join"] - words["on"] - words["using"]
    return len(code) < _LONGEST and max(loose, *depths, 0) <= _MOST_TANGLED and words["join"] < 20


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
