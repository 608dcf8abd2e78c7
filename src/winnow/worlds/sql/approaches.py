"""Known approaches to a query. A small labeler chooses among them, and the tree checks it."""

from sqlglot import exp

from winnow.records.archive import Approach
from winnow.worlds.sql.structure import parsed, subqueries

APPROACHES = [
    Approach(name, definition, example)
    for name, definition, example in (
        ("plain filter", "one table and a WHERE clause", "SELECT a FROM t WHERE b > 2 OR c = 1"),
        ("join", "JOIN two tables", "SELECT a FROM t JOIN u ON t.k = u.k WHERE b = 1"),
        (
            "left join",
            "LEFT JOIN two tables",
            "SELECT a FROM t LEFT JOIN u USING (k) WHERE b IS NULL",
        ),
        ("in subquery", "IN (SELECT ...)", "SELECT a FROM t WHERE k IN (SELECT k FROM u)"),
        (
            "exists",
            "EXISTS (SELECT ...)",
            "SELECT a FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.k = t.k)",
        ),
        (
            "scalar subquery",
            "compare with (SELECT ...)",
            "SELECT a FROM t WHERE b = (SELECT MAX(b) FROM t)",
        ),
        (
            "derived table",
            "FROM (SELECT ...)",
            "SELECT a FROM (SELECT a, b + c AS d FROM t) WHERE d > 1",
        ),
        ("group by", "GROUP BY and HAVING", "SELECT a FROM t GROUP BY a HAVING COUNT(*) > 1"),
        ("order and limit", "ORDER BY and LIMIT", "SELECT a FROM t ORDER BY b DESC LIMIT 1"),
        ("set operation", "UNION, INTERSECT or EXCEPT", "SELECT a FROM t EXCEPT SELECT a FROM u"),
        ("window function", "a function with OVER", "SELECT a, RANK() OVER (ORDER BY b) FROM t"),
    )
]


def shown_by(query: str) -> list[str]:
    """List the approaches that the parse tree shows, the most distinctive first."""
    if (tree := parsed(query)) is None:
        return []
    kinds, joins = subqueries(tree), list(tree.find_all(exp.Join))
    shown = {
        "window function": tree.find(exp.Window),
        "set operation": tree.find(exp.SetOperation),
        "exists": "exists" in kinds,
        "derived table": "derived" in kinds,
        "in subquery": "membership" in kinds,
        "scalar subquery": "scalar" in kinds,
        "left join": any(join.side == "LEFT" for join in joins),
        "group by": tree.find(exp.Group),
        "join": joins,
        "order and limit": tree.find(exp.Order) and tree.find(exp.Limit),
    }
    return [name for name, there in shown.items() if there] or ["plain filter"]
