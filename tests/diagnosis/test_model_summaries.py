"""Summaries from an endpoint, which here is a stand-in."""

import pytest
from planted import episode
from stub_server import stub

import winnow
from winnow.config.settings import SummariserSettings
from winnow.diagnosis.summaries.by_model import summarise_all
from winnow.errors import WinnowError
from winnow.records import Message


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_CACHE", str(tmp_path / "cache"))


def saying(text, **fields):
    return episode(messages=[Message(role="assistant", content=text)], turns=[], **fields)


def last_word(asked, fails_on=None):
    def respond(path, body, _):
        asked.append(word := body["messages"][0]["content"].split()[-1])
        assert path == "chat/completions"
        return (
            (500, "") if word == fails_on else {"message": {"content": f"1. Use {word}.\n2. Stop"}}
        )

    return respond


def test_each_text_is_summarised_once_whole_and_a_users_own_summary_wins():
    asked = []
    episodes = [saying("a"), saying("a"), saying("b " * 6000 + "c"), saying("d", summary="mine")]
    with stub(last_word(asked)) as url:
        settings = SummariserSettings(url=url, model="m")
        wanted = ["use a; stop", "use a; stop", "use b; stop; use c; stop", "mine"]
        assert summarise_all(episodes, settings) == summarise_all(episodes, settings) == wanted
        assert sorted(asked) == ["a", "b", "c"]
        summarise_all(episodes[:1], SummariserSettings(url=url, model="another"))
        assert len(asked) == 4


def test_a_failure_keeps_the_summaries_so_far():
    asked = []
    with stub(last_word(asked, fails_on="b")) as url:
        settings = SummariserSettings(url=url, model="m", retries=0, concurrency=1)
        for _ in range(2):
            with pytest.raises(WinnowError, match="answered 500"):
                summarise_all([saying("a"), saying("b")], settings)
    assert asked == ["a", "b", "b"]


def test_diagnose_takes_them_and_its_files_hold_no_key(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_API_KEY", "sk-planted")
    rows = [{"generation": 1, "task": n, "success": True, "text": "rm x"} for n in range(9)]
    with stub(
        lambda _, __, headers: {"message": {"content": f"zap {headers['Authorization']}"}}
    ) as url:
        result = winnow.diagnose(rows, out=tmp_path, summariser_url=url, summariser_model="m")
    assert "zap bearer [key]" in (tmp_path / "report.html").read_text()
    assert "The summaries are model-written, by m." in result.read
    assert not any(b"sk-planted" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
    with pytest.raises(WinnowError, match="go together"):
        winnow.diagnose(rows, summariser_model="m")
