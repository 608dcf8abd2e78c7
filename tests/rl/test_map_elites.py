"""The archive search, with a scripted policy and scripted labelers."""

import json
import re
from collections import Counter
from itertools import islice
from random import Random

import pytest
from small_world import Openings
from stub_server import stub

from winnow.config.settings import LabelerSettings, SearchSettings, WorldSettings
from winnow.errors import WinnowError
from winnow.model.policy import Reply
from winnow.records import Tokens, TrainingRow
from winnow.records.archive import Elite
from winnow.rl.elite_sampling import capped_elites, cycle_by_question
from winnow.rl.endpoint_labeler import EndpointLabeler
from winnow.rl.labeler import LikelihoodLabeler, Solution
from winnow.rl.map_elites import Searcher, choose_parent, choose_target
from winnow.rollout.agent import Agent
from winnow.rollout.journal import Journal
from winnow.util.openai_client import Endpoint
from winnow.worlds import Approach

LABELS = list(Openings.approaches)


def solutions(*replies):
    return [Solution("the question", reply) for reply in replies]


def labeler_at(url):
    return EndpointLabeler(Endpoint(url, LabelerSettings()), "big", url)


class Scripted:
    """Unasked, it opens with a. Asked for b it obeys, and asked for c it gives a shorter a."""

    adapter_hash = None

    def __init__(self, calls=99):
        self.requests, self._calls = [], calls

    def sample(self, requests):
        if len(self.requests) == self._calls:
            raise WinnowError("the server is gone")
        self.requests.append(requests)
        return [[self._reply(r.messages[-1].content, seed) for seed in r.seeds] for r in requests]

    def _reply(self, prompt, seed):
        asked = "".join(re.findall(r"way: (\w)", prompt))
        text = {"": "a d" if seed % 4 else "e", "a": "a e", "b": "b d d", "c": "a"}[asked]
        return Reply(text, True, Tokens(prompt=[len(prompt)], reply=[1] * len(text.split())))


class ByOpening:
    name = "scripted"

    def vocabulary(self, seeds, known, size):
        return known

    def plausible(self, questions, labels):
        return [["c", "b", "a"]] * len(questions)

    def label(self, solutions, labels):
        return [solution.reply[0] for solution in solutions]


def searcher(policy, journal=None):
    settings = SearchSettings(questions=3, seeds=6, rounds=2, targets=2, attempts=1)
    world = Openings(WorldSettings(), None)
    return Searcher(Agent(policy, journal=journal), world, ByOpening(), settings, 0)


def searched(policy, journal=None):
    own = searcher(policy, journal)
    return own.search(own.seeds(), labels=3, plausible=3)


def test_a_rewrite_is_filed_under_what_it_did_and_the_shorter_one_wins():
    archive = searched(policy := Scripted())
    cells = Counter((e.basin, e.summary, e.rows[0].messages[-1].content) for e in archive.elites)
    assert cells == {("a", "plain", "a"): 3, ("b", "long", "b d d"): 3}
    assert [(g.attempts, g.cells) for g in archive.search.growth] == [(18, 3), (24, 6), (30, 6)]
    assert [len(batch) for batch in policy.requests] == [3, 6, 6]
    assert "This solves it:\na d\n" in policy.requests[1][0].messages[0].content
    assert (archive.search.checked, archive.search.agreed) == (9, 9)


def test_an_elite_is_trained_on_as_an_answer_to_the_plain_task():
    for elite in searched(Scripted()).elites:
        (row,) = elite.rows
        assert len(row.messages[0].content) == 3 and row.tokens.prompt == [3]


def test_the_control_has_the_same_seeds_and_budget_and_an_equal_length_does_not_win():
    own = searcher(Scripted())
    archive = own.sample(own.seeds(), LABELS)
    assert [(g.attempts, g.cells) for g in archive.search.growth] == [(18, 3), (24, 3), (30, 3)]
    assert all("-r0-" in elite.rows[0].source for elite in archive.elites)


def test_a_search_that_failed_goes_on_from_its_journal(tmp_path):
    with pytest.raises(WinnowError, match="gone"):
        searched(Scripted(calls=2), Journal(tmp_path / "journal"))
    assert searched(second := Scripted(), Journal(tmp_path / "journal")) == searched(Scripted())
    assert len(second.requests) == 1


def elite(question, label):
    made = Elite.of([TrainingRow(messages=[], source="")], "", label, 0, 0)
    return made.model_copy(update={"question": question})


def test_targets_and_parents_are_chosen_in_the_papers_order():
    held, none = [elite("q", "a")], Counter()
    for rng in map(Random, range(10)):
        assert choose_target("ab", held, Counter("bbb"), Counter("bbb"), rng) == "b"
        assert choose_target("abc", held, Counter("b"), Counter("ccc"), rng) == "c"
        assert choose_target("abc", held, none, Counter("c"), rng) == "b"
        assert choose_parent([*held, elite("q", "b")], "a", rng).basin == "b"
    assert (choose_parent(held, "a", rng), choose_parent([], "a", rng)) == (held[0], None)


def test_replay_is_even_over_questions_and_then_over_cells():
    elites = [elite("rich", label) for label in "abc"] + [elite("poor", "a")]
    drawn = Counter((e.question, e.basin) for e in islice(cycle_by_question(elites, 0), 12))
    assert drawn == {("poor", "a"): 6, **{("rich", label): 2 for label in "abc"}}
    assert [kept.question for kept in capped_elites(elites, 2, 8, 0)] == ["rich", "poor"]
    assert len(capped_elites(elites, None, 2, 0)) == 3
    assert capped_elites(elites, None, 8, 0) == elites


@pytest.mark.parametrize(("most", "most_of_each"), [(1500, 8), (None, 2)])
def test_a_cap_does_not_favour_the_cells_that_were_found_first(most, most_of_each):
    found = ["seed", "seed", "searched", "searched"]
    elites = [elite(str(question), how) for how in found for question in range(780)]
    kept, again, other = (capped_elites(elites, most, most_of_each, seed) for seed in (0, 0, 1))
    assert (len(kept), len({it.question for it in kept})) == (most or 1560, 780)
    assert sum(it.basin == "searched" for it in kept) / len(kept) == pytest.approx(0.5, abs=0.05)
    assert kept == again != other


def test_a_small_labeler_is_not_swayed_by_a_name_that_it_always_favours(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_CACHE", str(tmp_path))
    asked = []

    def score(choices):
        asked.extend(choices)
        ends = [choice.messages[0].content.split("\n\n")[-2][-1] for choice in choices]
        return [[9 * (name == "a") + (name == end) for name in "abc"] for end in ends]

    for _ in "twice":
        assert LikelihoodLabeler("m", None, score).label(solutions(*"bca"), LABELS) == list("bca")
    assert len(asked) == 6 and "the question" in asked[0].messages[0].content


def test_a_real_small_labeler_adds_approaches_of_its_own(base_policy):
    labeler = LikelihoodLabeler("135M", base_policy, base_policy.score)
    known = [Approach("join", "JOIN"), Approach("subquery", "IN")]
    labels = labeler.vocabulary(solutions("SELECT a FROM t"), known, 4)
    assert labels[:2] == known and len({label.name for label in labels}) > 2


def answering(reply):
    def respond(path, body, headers):
        return {"message": {"content": reply(body["messages"][0]["content"], body["temperature"])}}

    return stub(respond)


def test_a_labeler_at_an_endpoint_proposes_approaches_and_gets_one_retry():
    def reply(prompt, temperature):
        if "Merge them" in prompt:
            assert "sorts" in prompt
            listed = [{"name": "Top_K", "definition": "d", "for": "LIMIT"}, {"name": "unused"}, 7]
            return f"<think>{{</think>```json\n{json.dumps({'approaches': listed})}\n```"
        confidence = {"sure": 0.9, "late": 0.9 - 2 * temperature}.get(prompt.split()[-1], 0.5)
        answer = {"summary": "sorts", "labels": ["unused", "x"], "label": "top k"}
        return "no" if prompt.endswith("junk") else json.dumps(answer | {"confidence": confidence})

    with answering(reply) as url:
        labeler = labeler_at(url)
        labels = labeler.vocabulary(solutions("SELECT 1"), LABELS, 24)
        assert labels == [Approach("top k", "d For: LIMIT"), Approach("unused", "")]
        assert labeler.plausible(["q", "junk"], labels) == [["unused"], ["top k", "unused"]]
        found = labeler.label(solutions("sure", "late", "never", "junk"), labels)
    assert found == ["top k", "top k", None, None]
    assert labeler.label(solutions("sure", "late"), labels) == found[:2]  # with the endpoint gone


def test_a_labeler_that_lists_nothing_is_explained():
    with answering(lambda *_: "Sorry.") as url, pytest.raises(WinnowError, match="did not list"):
        labeler_at(url).vocabulary(solutions("x"), [], 24)
