import pytest
from planted import episode
from pydantic import ValidationError

from winnow.errors import WinnowError
from winnow.records import Episode, Message, read_records, write_records
from winnow.results.tables.io import write_table
from winnow.util.arrays import read_arrays

LINE = episode().model_dump_json()


def test_an_episode_survives_its_file(tmp_path):
    call = Message(role="assistant", tool_calls=[{"name": "sql"}])
    episodes = [episode(messages=[call, Message(role="tool", content="a\u2028b\n\0")]), episode()]
    write_records(tmp_path / "e.jsonl", episodes)
    assert read_records(tmp_path / "e.jsonl", Episode) == episodes


def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(tmp_path):
    (tmp_path / "e.jsonl").write_bytes(f"{LINE}\r\n\r\n{LINE}".encode("utf-8-sig"))
    assert read_records(tmp_path / "e.jsonl", Episode) == [episode()] * 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINE[:-9], "not whole JSON.*winnow restore"),
        ("[" * 100_000, "not whole JSON"),
        (LINE.replace('"generation":1', '"generation":"x"'), "generation: "),
        (LINE.replace('"format":1', '"format":2'), "format 2 is newer"),
    ],
    ids=["cut", "nested", "wrong type", "newer"],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "e.jsonl").write_text(f"{LINE}\n{line}\n")
    with pytest.raises(WinnowError, match=rf"e\.jsonl, line 2: {message}"):
        read_records(tmp_path / "e.jsonl", Episode)


def test_a_damaged_array_file_is_named(tmp_path):
    (tmp_path / "a.npz").write_bytes(b"PK\x03\x04 cut")
    with pytest.raises(WinnowError, match=r"a\.npz"):
        read_arrays(tmp_path / "a.npz")


def test_a_file_is_written_whole_or_not_at_all(tmp_path):
    def interrupted():
        yield episode(id="new")
        raise KeyboardInterrupt

    write_records(tmp_path / "e.jsonl", [episode()])
    with pytest.raises(KeyboardInterrupt):
        write_records(tmp_path / "e.jsonl", interrupted())
    assert read_records(tmp_path / "e.jsonl", Episode) == [episode()]
    assert [path.name for path in tmp_path.iterdir()] == ["e.jsonl"]


def test_nan_is_refused():
    with pytest.raises(ValidationError):
        episode(reward=float("nan"))


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(tmp_path / "t.csv", [{"text": "=1+1", "number": -0.5, "undefined": None}])
    assert (tmp_path / "t.csv").read_text() == "text,number,undefined\n'=1+1,-0.5,\n"
