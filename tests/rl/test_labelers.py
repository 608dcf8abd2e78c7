"""Each kind of labeler in a search of SQL questions, with a scripted policy."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest
import stub_server
from small_world import Openings, small_model
from stub_server import stub

from winnow.config.settings import LabelerSettings, ModelSettings, SearchSettings, WorldSettings
from winnow.errors import WinnowError
from winnow.model.policy import Reply
from winnow.records import Tokens
from winnow.rl.labeler import Solution
from winnow.rl.map_elites import Searcher
from winnow.rl.open_labeler import open_labeler
from winnow.rl.tree_labeler import TreeLabeler
from winnow.rollout.agent import Agent
from winnow.worlds import TaskWorld
from winnow.worlds.sql.world import SqlWorld

POLICY = ModelSettings(device="cpu", dtype="float32", template={"enable_thinking": False})
OPENINGS = Openings(WorldSettings(), None)
QUERIES = [
    "SELECT a FROM t AS x",
    "select a  from t AS y",
    "SELECT a FROM t WHERE k IN (SELECT k FROM u) GROUP BY a",
    "SELECT a FROM t JOIN u -- the answer is 7",
    "SELECT a FROM t LEFT JOIN u ON b = '--'",
    "SELECT (",
]


class AnyQuery(SqlWorld):
    left_out = ()

    def tasks(self):
        return [{"prompt": "Which a?"}, {"prompt": "Which b?", "split": "evaluation"}]

    def check(self, task, reply):
        return True


class Reciting:
    adapter_hash = None

    def sample(self, requests):
        replies = [Reply(query, True, Tokens(prompt=[1], reply=[1])) for query in QUERIES]
        return [replies[: len(request.seeds)] for request in requests]


def searched(labeler_of):
    world = AnyQuery(WorldSettings(), None)
    settings = SearchSettings(questions=1, seeds=len(QUERIES), rounds=1, targets=1, attempts=1)
    searcher = Searcher(Agent(Reciting()), world, labeler_of(world), settings, 0)
    return searcher.search(searcher.seeds(), labels=12, plausible=8)


def test_the_parse_tree_labels_without_a_model_and_a_query_with_a_comment_is_no_elite():
    archive = searched(TreeLabeler)
    assert {elite.basin: elite.rows[0].messages[-1].content for elite in archive.elites} == {
        "plain filter": QUERIES[0],
        "in subquery": QUERIES[2],
        "left join": QUERIES[4],
    }
    assert (archive.search.labeler, archive.search.checked) == ("parse_tree", 0)


def test_equal_trees_are_labelled_once_with_their_question_and_fill_one_cell():
    seen = []

    class Erratic(TreeLabeler):
        name = "scripted"

        def label(self, solutions, labels):
            seen.extend(solutions)
            return [approach.name for approach in labels[: len(solutions)]]

    assert len(searched(Erratic).elites) == 3
    assert set(seen) == {Solution("Which a?", QUERIES[n]) for n in (0, 2, 4)}


def test_a_world_that_tells_no_approaches_apart_cannot_label_by_itself():
    class Silent(Openings):
        approaches_in = TaskWorld.approaches_in

    with pytest.raises(WinnowError, match="define `approaches_in"):
        TreeLabeler(Silent(WorldSettings(), None))


def test_a_loaded_labeler_does_not_get_the_arguments_of_the_policys_template(tmp_path):
    settings = LabelerSettings(name=str(small_model(tmp_path)))
    with open_labeler(settings, OPENINGS, POLICY) as labeler:
        assert labeler.label([Solution("a b", "c")], OPENINGS.approaches)[0] in "abc"


def test_a_labeler_that_does_not_answer_fails_before_anything_is_sampled():
    with (
        stub(lambda *_: (404, "no such model")) as url,
        pytest.raises(WinnowError, match=r"labeler does not answer.*no such model"),
        open_labeler(LabelerSettings(url=url), OPENINGS, POLICY),
    ):
        pass


def test_a_vllm_labeler_is_started_asked_and_stopped(tmp_path, monkeypatch):
    """The stand-in for `vllm` answers a, and notes its arguments and the last request."""
    (tmp_path / "vllm").write_text(f"""#!{sys.executable}
import json, pathlib, sys, time
sys.path.insert(0, {str(Path(stub_server.__file__).parent)!r})
from stub_server import stub
def respond(path, body, _):
    pathlib.Path({str(tmp_path / "seen")!r}).write_text(json.dumps([sys.argv, body]))
    return {{"message": {{"content": '{{"label": "a", "confidence": 1}}'}}}}
with stub(respond, port=int(sys.argv[sys.argv.index("--port") + 1])):
    time.sleep(60)
""")
    (tmp_path / "vllm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    settings = LabelerSettings(kind="vllm", name=str(tmp_path), arguments=["--max-model-len", "9"])
    before = psutil.Process().children()
    with open_labeler(settings, OPENINGS, POLICY) as labeler:
        assert labeler.label([Solution("Which a?", "a d")], OPENINGS.approaches) == ["a"]
    assert psutil.Process().children() == before
    arguments, request = json.loads((tmp_path / "seen").read_text())
    assert arguments[-4:] == ["--served-model-name", request["model"], "--max-model-len", "9"]
    assert "Which a?" in request["messages"][0]["content"]
