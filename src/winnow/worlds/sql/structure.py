"""What a query's parse tree says of its strategy."""

import logging

import sqlglot
from sqlglot import exp

from winnow.util.text import is_tame

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it skips

UNPARSED = "unparsed"


def parsed(query: str) -> exp.Expr | None:
    try:
        tree = sqlglot.parse(query, read="sqlite")[0] if is_tame(query) else None
    except Exception:  # on some broken queries it raises more than its own errors
        return None
    return tree if isinstance(tree, exp.Query) else None


def features(query: str) -> list[str]:
    """List those of the six features of a search's cell that the query has."""
    if (tree := parsed(query)) is None:
        return [UNPARSED]
    joins = len(list(tree.find_all(exp.Join)))
    aggregation = "grouped" if tree.find(exp.Group) else "aggregate" * _aggregates(tree)
    return _listed(["", "join", "joins"][min(joins, 2)], *subqueries(tree), aggregation, tree=tree)


def coarse(query: str) -> str:
    if (tree := parsed(query)) is None:
        return UNPARSED
    merged = {"scalar": "subquery", "membership": "subquery"}
    kinds = sorted({merged.get(kind, kind) for kind in subqueries(tree)})
    aggregation = ("grouped" if tree.find(exp.Group) else "aggregate") * _aggregates(tree)
    join = "join" * bool(tree.find(exp.Join))
    return " + ".join(_listed(join, *kinds, *anti_joins(tree), aggregation, tree=tree)) or "plain"


def full_tree(query: str) -> str:
    """The query with its table aliases numbered, and its unquoted names in lower case."""
    if (tree := parsed(query)) is None:
        return UNPARSED
    for name in tree.find_all(exp.Identifier):
        name.set("this", name.name if name.quoted else name.name.lower())
    sources = [s for s in tree.find_all(exp.Table, exp.Subquery, bfs=False) if s.alias]
    numbers = {(id(s.parent_select), s.alias): f"_{n}" for n, s in enumerate(sources, 1)}
    for column in tree.find_all(exp.Column):
        scope = column.parent_select
        while scope is not None and (id(scope), column.table) not in numbers:
            scope = scope.parent_select
        if scope is not None:
            column.set("table", exp.to_identifier(numbers[id(scope), column.table]))
    for number, source in enumerate(sources, 1):
        source.args["alias"].set("this", exp.to_identifier(f"_{number}"))
    return tree.sql(dialect="sqlite", comments=False)


def has_comments(query: str) -> bool:
    """Whether a query that parses holds a comment."""
    return any(token.comments for token in sqlglot.tokenize(query, read="sqlite"))


def subqueries(tree: exp.Expr) -> list[str]:
    """List the kinds of subquery in a tree. The body of a WITH does not count."""
    kinds = set()
    for query in tree.find_all(exp.Select):
        holder = query.parent
        while isinstance(holder, exp.Subquery | exp.SetOperation | exp.Paren):
            query, holder = holder, holder.parent  # type: ignore[assignment]
        if isinstance(holder, exp.Exists):
            kinds.add("exists")
        elif isinstance(holder, exp.In) and query.arg_key == "query":
            kinds.add("membership")
        elif isinstance(holder, exp.From | exp.Join) and query.arg_key == "this":
            kinds.add("derived")
        elif holder is not None and not isinstance(holder, exp.CTE):
            kinds.add("scalar")
    return sorted(kinds)


def anti_joins(tree: exp.Expr) -> list[str]:
    negated = [node.this.unnest() for node in tree.find_all(exp.Not)]
    negated += [node for node in tree.find_all(exp.In) if node.args.get("negate")]
    found = {
        "not exists": any(isinstance(node, exp.Exists) for node in negated),
        "not in": any(isinstance(node, exp.In) and node.args.get("query") for node in negated),
        "left join is null": any(map(_keeps_the_unmatched, tree.find_all(exp.Select))),
    }
    return [kind for kind, there in found.items() if there]


def _keeps_the_unmatched(select: exp.Select) -> bool:
    """Whether it is a LEFT JOIN with IS NULL on the right table, or on an unqualified column."""
    joins, where = select.args.get("joins") or [], select.args.get("where")
    right = {join.this.alias_or_name.lower() for join in joins if join.side == "LEFT"}
    if not (right and where):
        return False
    condition = where.this.unnest()
    return any(
        isinstance(part, exp.Is)
        and not part.args.get("negate")
        and isinstance(part.expression, exp.Null)
        and isinstance(part.this, exp.Column)
        and part.this.table.lower() in {*right, ""}
        for part in (condition.flatten() if isinstance(condition, exp.And) else [condition])
    )


def _aggregates(tree: exp.Expr) -> bool:
    """Whether a query aggregates. Window functions, and MAX or MIN of several values, do not."""
    totals = (call for call in tree.find_all(exp.Anonymous) if call.name.lower() == "total")
    for call in (*tree.find_all(exp.AggFunc), *totals):
        whole = call.parent if isinstance(call.parent, exp.Filter) else call
        several = isinstance(call, exp.Max | exp.Min) and call.expressions
        if not (several or isinstance(whole.parent, exp.Window)):
            return True
    return False


def _listed(*found: str, tree: exp.Expr) -> list[str]:
    window = "window" * bool(tree.find(exp.Window))
    operators = sorted({node.key for node in tree.find_all(exp.SetOperation)})
    top = "top-k" * bool(tree.find(exp.Order) and tree.find(exp.Limit))
    return [feature for feature in (*found, window, *operators, top) if feature]
