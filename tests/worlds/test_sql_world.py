import json
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import permutations
from threading import Barrier

import pytest
from hypothesis import given
from hypothesis import strategies as st

from winnow.config.settings import Benchmark, SandboxSettings, WorldSettings
from winnow.errors import WinnowError
from winnow.worlds.registry import benchmark_world, build_world
from winnow.worlds.sql import ambiguity, structure
from winnow.worlds.sql.execution import answer, same_table
from winnow.worlds.sql.judge import Judge

ROWS = "(1, 'a', 0.1), (1, 'a', 0.2), (2, NULL, 0.3)"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
SLOW_MACHINE = SandboxSettings(seconds=20)


def database(file, rows=ROWS):
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(file)) as made:
        made.executescript(f"CREATE TABLE t (n, s, x); INSERT INTO t VALUES {rows};")


def sql_world(**options):
    return build_world(WorldSettings(kind="sql", options=options), SLOW_MACHINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("databases")
    database(folder / "d/d.sqlite")
    return folder


@pytest.fixture(scope="module")
def judges(folder, limited):
    return {name: Judge(limited(seconds=3), folder, name, 1000) for name in ("bird", "spider")}


@pytest.mark.parametrize(
    ("gold", "query", "bird", "spider"),
    [
        ("SELECT n FROM t", "SELECT n FROM t GROUP BY n", True, False),
        ("SELECT n FROM t", "SELECT DISTINCT n FROM t", True, True),
        ("SELECT 'distinct'", "SELECT ''", False, False),
        ("SELECT n, s FROM t", "SELECT s, n FROM t", False, True),
        ("SELECT x FROM t ORDER BY x", "SELECT x FROM t ORDER BY x DESC", True, False),
        ("SELECT x FROM t", "SELECT x FROM t ORDER BY x DESC", True, True),
        ("SELECT s FROM t WHERE n = 2", "SELECT NULL", True, True),
        ("SELECT s FROM t WHERE n = 2", "SELECT ''", False, False),
        ("SELECT s FROM t WHERE n = 2", "SELECT s FROM t WHERE 0", False, False),
        ("SELECT x FROM t WHERE n = 2", "SELECT 0.1 + 0.2", False, False),
        ("SELECT 1", "SELECT 1.0", True, True),
        ("SELECT 1", "SELECT '1'", False, False),
        ("SELECT 1", "SELECT 1, 1", False, False),
        ("SELECT 'it''s $HOME `id` \\'", "SELECT 'it''s $HOME `id` \\';", True, True),
        ("SELECT 1", "", False, False),
        ("SELECT 1", "SELECT 1\0", False, False),
    ],
)
def test_each_convention_judges_as_its_benchmark_does(judges, gold, query, bird, spider):
    right = [judge.problem("d/d.sqlite", gold, query) is None for judge in judges.values()]
    assert right == [bird, spider]


@given(st.data(), st.integers(1, 4), st.booleans())
def test_spiders_comparison_is_that_of_trying_every_order_of_columns(data, width, ordered):
    row = st.tuples(*[st.sampled_from([0, 1, None])] * width)
    gold = data.draw(st.lists(row, min_size=1, max_size=4))
    shuffled = st.permutations([cells[::-1] for cells in gold])
    given = data.draw(shuffled | st.lists(row, min_size=len(gold), max_size=len(gold)))
    tables = ([tuple(r[c] for c in order) for r in given] for order in permutations(range(width)))
    seen = list if ordered else Counter
    assert same_table(gold, given, ordered) == any(seen(t) == seen(gold) for t in tables)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("DELETE FROM t RETURNING 1", "not authorized"),
        ("CREATE TEMP TABLE u AS SELECT 1", "not authorized"),
        ("ATTACH ':memory:' AS other", "not authorized"),
        ("VACUUM INTO '/tmp/copy'", "authoriz"),
        ("WITH a AS (SELECT 1) INSERT INTO t SELECT 1, 1, 1 FROM a", "not authorized"),
        ("VACUUM INTO (SELECT '/tmp/copy')", "authoriz"),
        ("PRAGMA hard_heap_limit = 1", "not authorized"),
        ("SELECT load_extension('x')", "not authorized"),
        ("SELECT 1; DROP TABLE t", "one statement"),
        (f"SELECT COUNT(*) FROM t{', t' * 30}", "time limit"),
        (f"SELECT 1 FROM t{', t' * 30}", "limit of 1000 rows"),
        (f"{ENDLESS} SELECT i, zeroblob(1e7) || i FROM n ORDER BY i DESC", "memory"),
        (f"SELECT 1 /* {'x' * 70_000} */", "length limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_query_can_only_read_within_limits_and_harms_no_later_one(judges, folder, query, reason):
    before, problem = (folder / "d/d.sqlite").read_bytes(), judges["bird"].problem
    assert any(word in problem("d/d.sqlite", "SELECT 1", query) for word in reason.split("|"))
    assert problem("d/d.sqlite", "SELECT 3", "SELECT COUNT(*) FROM t") is None
    assert (folder / "d/d.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    "query",
    [
        "SELECT value FROM json_each('[1]')",
        "SELECT COUNT(*) FROM json_tree('2')",
        "SELECT cid FROM pragma_table_info('t') WHERE name = 's'",
        "SELECT rowid FROM words WHERE words MATCH 'one'",
        "SELECT id FROM boxes WHERE low < 1",
        "PRAGMA user_version",
        "VALUES (1);; -- done",
        "SELECT /* it's */ DISTINCT n FROM t WHERE s IS NOT DISTINCT FROM 'a'",
    ],
)
def test_any_query_that_only_reads_is_run(tmp_path, query):
    database(tmp_path / "d.sqlite")
    with closing(sqlite3.connect(tmp_path / "d.sqlite")) as made:
        made.executescript(
            "CREATE VIRTUAL TABLE words USING fts5(w); INSERT INTO words VALUES ('one');"
            "CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);"
            "INSERT INTO boxes VALUES (1, 0, 1); PRAGMA user_version = 1"
        )
    files, gold = (
        [str(tmp_path / "d.sqlite")],
        "SELECT 1" + " UNION ALL SELECT 1" * ("it's" in query),
    )
    assert answer(files, gold, query, "spider", 9) == {}


def test_a_lent_folder_cannot_be_written(limited, tmp_path):
    from winnow.sandbox.python_worker import PythonWorker

    (tmp_path / "lent").mkdir(0o777)
    script = "import os\ndef answer(): return {'ro': os.statvfs('/lent/a').f_flag & os.ST_RDONLY}"
    (tmp_path / "script.py").write_text(script)
    assert PythonWorker(limited(), tmp_path / "script.py", {"a": tmp_path / "lent"}).ask()["ro"]


def test_spider_asks_every_version_of_a_database(sandbox, tmp_path):
    database(tmp_path / "d/d.sqlite")
    database(tmp_path / "d/other.sqlite", "(5, 'b', 0)")
    trial = ("d/d.sqlite", "SELECT MAX(n) FROM t", "SELECT 2")
    assert Judge(sandbox, tmp_path, "bird", 9).problem(*trial) is None
    assert "other rows" in Judge(sandbox, tmp_path, "spider", 9).problem(*trial)


@pytest.fixture
def bird(tmp_path):
    """As the archives unpack."""
    golds = ["SELECT n FROM t", "SELECT nothing FROM t", "SELECT n FROM t WHERE 0"]
    for part, home in (("train", "train"), ("dev", "dev_20240627")):
        rows = [{"db_id": "d", "question": f"{part} {n}?", "SQL": g} for n, g in enumerate(golds)]
        rows += [rows[0] | {"db_id": "gone"}]
        database(tmp_path / home / f"{part}_databases/d/d.sqlite")
        (tmp_path / home / f"{part}.json").write_text(json.dumps(rows), encoding="utf-8-sig")
    return tmp_path


def test_a_gold_query_that_fails_or_is_empty_is_left_out_with_the_reason(bird):
    world = sql_world(data="bird", folder=str(bird))
    assert [world.task(s).id for s in world.training_states(0)] == ["bird-train-0"]
    assert [world.task(s).id for s in world.evaluation_states(0, 9)] == ["bird-dev-0"]
    for number, reason in enumerate(["it fails", "returns no rows", "database is missing"], 1):
        assert reason in world.left_out[f"bird-dev-{number}"]


def test_another_training_file_held_out_databases_and_full_schemas(bird):
    database(bird / "train/train_databases/e/e.sqlite")
    rows = [{"db_id": name, "question": f"{name}?", "SQL": "SELECT n FROM t"} for name in "de"]
    (bird / "train/filtered.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = {"data": "bird", "folder": str(bird), "train_file": "filtered.jsonl"}
    world = sql_world(**options, held_out=["e"], schemas="ddl")
    states = [*world.training_states(0), *world.evaluation_states(0, 9)]
    prompts = [world.task(state).messages[-1].content for state in states]
    assert prompts == [f"CREATE TABLE t (n, s, x);\n{name}?" for name in "de"]
    with pytest.raises(WinnowError, match="on the database `f`"):
        sql_world(**options, held_out=["e", "f"]).training_states(0)


def test_an_audit_runs_side_by_side_and_keeps_its_work_if_it_is_stopped(
    sandbox, folder, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    judge, asked, pair = Judge(sandbox, folder, "bird", 9), [], Barrier(2, timeout=10)
    trials = [("d/d.sqlite", f"audited {number}", None) for number in range(70)]

    def problem(_, gold, __):
        pair.wait()
        asked.append(gold)
        if len(asked) in (69, 70):
            raise WinnowError("stopped")
        return gold

    monkeypatch.setattr(judge, "problem", problem)
    with pytest.raises(WinnowError, match="stopped"):
        judge.audit(trials)
    assert judge.audit(trials) == [gold for _, gold, _ in trials] and len(asked) == 70 + 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"db_id": "d", "question": "?"}]', r"train\.json.* needs `SQL`"),
        ('[{"db_id": "../d", "question": "?", "SQL": "x"}]', "not a path"),
        ('[{"db_id": "d", "question": "?", "SQL": "x"}, {"db', r"train\.json"),
        (None, r"holds no train\.json\. Download"),
    ],
)
def test_a_broken_data_set_is_explained(bird, text, message):
    file = bird / "train/train.json"
    file.write_text(text) if text else file.unlink()
    with pytest.raises(WinnowError, match=message):
        sql_world(data="bird", folder=str(bird)).training_states(0)


def test_the_own_questions_each_have_several_right_strategies_and_unseen_databases():
    world = sql_world()
    held_out = [state["task"] for state in world.evaluation_states(0, 99)]
    assert not world.left_out
    assert not {t["database"] for t in held_out} & {
        state["task"]["database"] for state in world.training_states(0)
    }
    for task in (task for task in held_out if task["id"].endswith("-0")):
        assert all(world.check(task, reply).success for reply in task["solutions"])
        assert (
            len({world.strategies(r)["coarse"] for r in task["solutions"]})
            == len(task["solutions"])
            > 1
        )
    assert not world.check(held_out[0], held_out[-1]["solutions"][0]).success


@pytest.fixture
def published(public_data, monkeypatch):
    def world(name):
        monkeypatch.setenv("WINNOW_DATA", str(public_data(name).parent))
        return benchmark_world(name, Benchmark(), SLOW_MACHINE)

    return world


def matches_itself(world):
    tasks = {(task["database"], task["gold"]): task for task in world.tasks()}.values()
    return [
        task["id"]
        for task in tasks
        if not world.check(task, task["solutions"][0]).success
        or structure.UNPARSED in world.strategies(task["solutions"][0]).values()
    ]


@pytest.mark.parametrize(
    ("name", "asked", "reasons"),
    [("bird", 129, {}), ("spider", 923, {"its database is missing": 62, "it returns no rows": 49})],
)
def test_every_gold_query_matches_itself_and_parses_or_is_listed(published, name, asked, reasons):
    world = published(name)
    assert len(list(world.tasks())) == asked
    assert Counter(reason.rpartition(": ")[2] for reason in world.left_out.values()) == reasons
    assert matches_itself(world) == []


@pytest.mark.slow
def test_so_does_every_one_of_spiders_training_set(public_data):
    world = sql_world(data="spider", folder=str(public_data("spider")), splits=["train"])
    assert sum("it fails" in reason for reason in world.left_out.values()) == 3
    assert sum("no rows" in reason for reason in world.left_out.values()) == 254
    assert matches_itself(world) == []


def test_ambiqts_readings_are_told_apart(public_data, published, tmp_path, monkeypatch):
    (tmp_path / "spider").symlink_to(public_data("spider"))
    for file in public_data("ambiqt").glob("*/validation*.json"):
        part = tmp_path / "ambiqt" / file.parent.name / file.name
        part.parent.mkdir(parents=True)
        part.write_text(json.dumps(json.loads(file.read_bytes())[:10]))
    world = sql_world(data="ambiqt", folder=str(tmp_path / "ambiqt"), splits=["evaluation"])
    tasks = list(world.tasks())
    assert min(Counter(task["type"] for task in tasks).values()) >= 8 and len(tasks) > 30
    for task in tasks:
        assert [world.check(task, r).metrics["reading"] for r in task["solutions"]] == [1, 2]
        shown = task["prompt"][1]["content"].lower()
        names = task["ambiguity"].get("synonyms") or [task["ambiguity"]["extra"]]
        assert all(name in shown for name in names)
        assert world.check(task, task["gold"]).success == ("extra" in task["ambiguity"])


@pytest.mark.parametrize(
    ("query", "written_back"),
    [
        ("SELECT avg_x FROM t_x", "SELECT AVG(x) FROM t"),
        ('SELECT "avg_x" FROM "t_x"', "SELECT AVG(x) FROM t"),
        ("SELECT avg_x FROM t_x GROUP BY n", "SELECT AVG(x) FROM t GROUP BY n"),
        ("SELECT AVG(x) FROM t_x", None),
        ("SELECT count_x FROM t_x", None),
        ("SELECT avg_x FROM t_x, nowhere", None),
    ],
)
def test_a_table_of_aggregates_must_be_read_as_one(query, written_back):
    extra = {"extra": "t_x", "columns": ["avg_x", "sum_x"]}
    taken = ambiguity.reading_of(query, "SELECT AVG(x) FROM t", extra)
    assert taken == (written_back and (2, written_back))


def test_large_gold_results_leave_later_queries_their_memory(limited, folder):
    judge = Judge(limited(seconds=9, memory_mb=96), folder, "bird", 10**30)
    for number in range(12):
        gold = f"{ENDLESS} SELECT zeroblob(1e6), {number} FROM n LIMIT 12"
        assert judge.problem("d/d.sqlite", gold, gold) is None


def test_maths_is_judged_by_value_and_a_runaway_answer_is_wrong(public_data, monkeypatch):
    monkeypatch.setenv("WINNOW_DATA", str(public_data("math500").parent))
    world = benchmark_world("math500", Benchmark(), SandboxSettings(seconds=4))
    tasks = list(world.tasks())
    assert len(world.evaluation_states(0, 999)) == 500
    assert all(world.check(task, task["solutions"][0]) is True for task in tasks[:5])
    half = {"answer": r"\frac{1}{2}"}
    assert [world.check(half, rf"So \boxed{{{x}}}.") for x in ("0.5", "2")] == [True, False]
    assert not world.check(half, r"\boxed{9^{9^{9^9}}}").success
