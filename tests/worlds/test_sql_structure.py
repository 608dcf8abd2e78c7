import pytest
from hypothesis import given
from hypothesis import strategies as st

from winnow.worlds.sql.approaches import APPROACHES, shown_by
from winnow.worlds.sql.structure import UNPARSED, coarse, features, full_tree

JOIN = "SELECT a FROM t JOIN u ON t.k = u.k"
LEFT = "SELECT a FROM t LEFT JOIN u ON t.k = u.k WHERE"


@pytest.mark.parametrize(
    ("query", "cell", "strategy"),
    [
        ("SELECT DISTINCT a FROM t WHERE b IN (1, 2) ORDER BY a", "", "plain"),
        ("WITH c AS (SELECT a FROM t) SELECT MAX(a, 1) FROM c", "", "plain"),
        (JOIN, "join", "join"),
        (f"{JOIN}, v", "joins", "join"),
        ("SELECT a FROM t GROUP BY a", "grouped", "plain"),
        ("SELECT COUNT(*) FROM t GROUP BY a", "grouped", "grouped"),
        ("SELECT a FROM t ORDER BY b LIMIT 1", "top-k", "top-k"),
        (
            "SELECT a FROM t WHERE b = (SELECT MAX(b) FROM t)",
            "scalar aggregate",
            "subquery + aggregate",
        ),
        (
            "SELECT a FROM t WHERE b IN (SELECT 1 UNION SELECT 2)",
            "membership union",
            "subquery + union",
        ),
        ("SELECT a FROM t WHERE (SELECT b) IN (1, 2)", "scalar", "subquery"),
        ("SELECT a FROM t WHERE b NOT IN (SELECT 1)", "membership", "subquery + not in"),
        ("SELECT a FROM t WHERE NOT EXISTS (SELECT 1)", "exists", "exists + not exists"),
        ("SELECT a FROM (SELECT SUM(b) OVER () a FROM t)", "derived window", "derived + window"),
        ("SELECT total(b) FROM t", "aggregate", "aggregate"),
        ("SELECT SUM(b) FILTER (WHERE a) OVER () FROM t", "window", "window"),
        ("SELECT a FROM t EXCEPT SELECT a FROM u", "except", "except"),
        (f"{LEFT} b = 1 AND u.k IS NULL", "join", "join + left join is null"),
        (f"{LEFT} b = 1 OR u.k IS NULL", "join", "join"),
        (f"{LEFT} u.k IS NOT NULL", "join", "join"),
        (f"{LEFT} t.k IS NULL", "join", "join"),
        ("SELECT (", UNPARSED, UNPARSED),
    ],
)
def test_cells_and_coarse_strategies(query, cell, strategy):
    assert (features(query), coarse(query)) == (cell.split(), strategy)


def test_a_full_tree_ignores_aliases_and_case_but_not_literals_or_order():
    query = "SELECT x.a FROM t AS x WHERE EXISTS (SELECT 1 FROM u y WHERE y.k = x.k) AND b = 'A'"
    alike = (
        "select P.A from T p where exists (select 1 from U as x where x.k = p.k) and B = 'A'; -- x"
    )
    assert full_tree(query) == full_tree(alike)
    for other in (query.replace("'A'", "'a'"), query.replace("y.k = x.k", "x.k = y.k")):
        assert full_tree(other) != full_tree(query)


@pytest.mark.parametrize("approach", APPROACHES, ids=lambda approach: approach.name)
def test_each_approachs_example_shows_it(approach):
    assert approach.name in shown_by(approach.example)


@given(st.lists(st.sampled_from(f"{LEFT} ( ) NOT IN SELECT * , ; ' AS x UNION".split())))
def test_any_text_has_a_strategy(words):
    query = " ".join(["SELECT", *words])
    assert (coarse(query) == UNPARSED) == (full_tree(query) == UNPARSED) == (not shown_by(query))
