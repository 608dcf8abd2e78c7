"""Whatever they are given, the log readers and the reply parsers give a result or a clear error."""

import gzip
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from winnow.diagnosis.summaries.summary import summarise
from winnow.errors import WinnowError
from winnow.logs.read.episodes import Reader
from winnow.util.notes import Notes
from winnow.worlds.disk.prompt import command_in
from winnow.worlds.sql.world import query_in

KEYS = """generation step task success reward score text messages conversations prompt completion
role content from value type tool_calls function name arguments trajectory action observation info
samples epoch scores turns actions format id task_id summary input output""".split()
WORDS = ["assistant", "user", "tool", "text", "rm -r a", "1", "true", "", "\0", "\ud800", "{"]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=10,
)
ROW = {"generation": 1, "success": True, "messages": [{"role": "assistant", "content": "ls"}]}
rows = st.dictionaries(st.sampled_from(KEYS), values, max_size=3).map(lambda more: ROW | more)
FILES = {
    "a.jsonl": f"{json.dumps(ROW)}\n".encode() * 2,
    "a.jsonl.gz": gzip.compress(json.dumps(ROW).encode(), mtime=0),
    "a.json": json.dumps([ROW, ROW], indent=1).encode(),
    "a.csv": b'generation,success,text\n1,true,"ls\nrm a"\n2,0,ls\n',
}


def assert_read_or_named(file):
    try:
        episodes = list(Reader(Notes()).read(file, "episodes"))
    except WinnowError as error:
        assert file.name in str(error)
    else:
        assert all(summarise(episode) for episode in episodes)


@settings(max_examples=300)
@given(st.lists(rows | values, min_size=1, max_size=3))
def test_any_json_is_read_or_refused(tmp_path_factory, lines):
    file = tmp_path_factory.getbasetemp() / "fuzzed.jsonl"
    file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert_read_or_named(file)


@settings(max_examples=300)
@given(st.sampled_from(list(FILES)), st.integers(0, 200), st.integers(0, 9), st.binary(max_size=6))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, name, place, lost, noise):
    file, place = tmp_path_factory.getbasetemp() / name, place % len(FILES[name])
    file.write_bytes(FILES[name][:place] + noise + FILES[name][place + lost :])
    assert_read_or_named(file)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["`", "```", "sql", "sh", "\n", "\r", " ", ";", *WORDS])))
def test_what_is_taken_from_a_reply_stands_in_it(pieces):
    reply = "".join(pieces)
    command = command_in(reply)
    assert command is None or (command and command in reply and reply.count("`") >= 2)
    assert query_in(reply) in reply
