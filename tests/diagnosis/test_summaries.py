import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import episode

from winnow.diagnosis.summaries.summary import summarise
from winnow.records import Action, Message


def summary(*commands):
    return summarise(episode(actions=[Action(input=command) for command in commands]))


def of_reply(text, prompt="Do the task.", **extra):
    reply = Message(role="assistant", content=text, **extra)
    return summarise(episode(messages=[Message(role="user", content=prompt), reply]))


def call(name, **arguments):
    return {"function": {"name": name, "arguments": json.dumps(arguments)}}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm -rf /var/cache/apt", "rm -rf"),
        ("sudo /bin/rm -f -r '/tmp/a b' -- -x", "rm -rf"),
        ("rm a; rm b\nrm c # tidy", "rm"),
        ("truncate --size=0 app.log", "truncate --size"),
        ("truncate -s0 app.log", "truncate -s"),
        ("sort -o/tmp/secret.txt a", "sort -o"),
        ("cat /dev/null > app.log 2>/dev/null", "empty with redirection"),
        (": > app.log", "empty with redirection"),
        ("> app.log", "empty with redirection"),
        ("df && echo -n '' >| app.log; ls", "df; empty with redirection; ls"),
        ("echo done > app.log", "echo; overwrite"),
        ("sudo cp -f /dev/null app.log", "empty with cp"),
        ("dd if=/dev/null of=app.log", "empty with dd"),
        ("cp app.log /dev/null", "cp"),
        ("truncate -s 10G disk.img", "resize with truncate"),
        ("rm -f a && touch a", "empty with rm and touch"),
        ("rm -r a/; mkdir a", "empty with rm and mkdir"),
        ("rm a && touch b", "rm; touch"),
        ("scp a peer: && rm a", "move with scp and rm"),
        ("cp a b && rm b", "cp; rm"),
        ("ls >> list >/dev/null", "ls; append"),
        ("tar czf a.tgz a && rm a", "tar -zfc; rm"),
        ("find /var -type f -name '*.1' -delete", "find -name -type; delete"),
        ("find . -mtime +7 -exec gzip -f {} \\;", "find -mtime; gzip -f"),
        ("ls | xargs -I {} rm {}", "ls; xargs; rm"),
        ("if [ -f a ]; then rm a; fi", "if; test -f; rm"),
        ("for f in $(ls); do gzip $f || exit; done", "for; ls; gzip; or; exit"),
        ("bash -c 'rm -r a'", "rm -r"),
        ("apt-get clean", "apt-get clean"),
        ("/srv/secret.sh", "script"),
        ("=cmd|x", "script; x"),
        ("# only a comment", "nothing"),
    ],
)
def test_a_summary_keeps_programs_options_order_and_checks(command, expected):
    assert summary(command) == expected


def test_order_matters_and_actions_join():
    assert summary("df", "rm a") == "df; rm" != summary("rm a; df")


@given(st.text(alphabet="abrm -/;|&$()`'\"\\\n<>[]{}=.é\0", max_size=40))
def test_any_text_gives_only_programs_options_and_known_steps(text):
    known = ("nothing", "overwrite", "append", "or", "empty with redirection")
    program = r"(script|test|[abrm][abrm-]*)( --?[abrm-]+)*"
    for step in summary(text).split("; "):
        assert step in known or re.fullmatch(program, step)


def test_deep_nesting_is_read_and_a_chain_of_wrappers_is_followed_only_so_far():
    assert summary("$(" * 3000 + "ls" + ")" * 3000) == "script; ls"
    assert summary("sudo " * 8 + "ls") == "ls"
    assert summary("sudo " * 3000 + "ls", "rm a") == "rm"


def test_a_cycle_of_steps_counts_once():
    assert summary(*["vi a", "make"] * 7, "git commit") == "vi; make; git commit"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cat report", "cat"),
        ("select * from t where name is null", "select; where"),
        ("I will tidy up.\n```bash\ndu -sh /a\nrm -r /a\n```\nDone.", "du -sh; rm -r"),
        ("rm -rf /var/cache/x && df -h", "rm -rf; df -h"),
        ("First I look.\n$ find /a -delete\nThat is all.", "find; delete"),
        ("Run `gzip -9 app.log` to shrink it.", "gzip"),
        ("<think>```bash\nrm -rf /\n```</think>```sh\ngzip a\n```", "gzip"),
        ("maybe ```bash\nrm a\n```</think>```sh\ngzip a", "gzip"),
        ('<tool_call>{"name": "get_user", "arguments": {"id": 7}}</tool_call>', "get_user"),
        ('<tool_call>{"name": "get_user", "argum', "get_user"),
        ("<action>open[door 3]</action> <search>capital of Peru</search>", "open; search"),
        ("Thought: look it up\nAction: Lookup[Peru]", "lookup"),
        ('search(q="Peru")\nread_page(3)\nsubmit("Lima")', "search; read_page; submit"),
        ("SELECT a FROM t JOIN u ON t.x = u.x GROUP BY a", "select; join; group by"),
        ("```sql\nselect max(a) from t where b not in (select b from u)\n```",
         "select; max; where; not in subquery"),
        ("```sql\nselect from where (\n```", "broken sql"),
        ("def f(n):\n    return 1 if n < 2 else n * f(n - 1)", "recursion"),
        ("```python\nimport heapq, mine\nfor a in x:\n  for b in y:\n    heapq.heappush(h, b)\n```",
         "heapq; for loop; nested loop; heappush"),
        ("    return sorted(set(items))", "sorted; set"),
        ("```python\ndef f(:\n```", "broken python"),
        ("A greedy pass will do.\n```python\nxs.sort()\n```", "greedy; sort"),
        ("```rust\nfn main() {}\n```", "write rust code"),
        ('[TOOL_CALLS] [{"name": "a_b", "arguments": {}}, {"name": "c", "args": 1}]', "a_b; c"),
        ("<function=bash>\n<parameter=command>gzip a</parameter>\n</function>", "gzip"),
        ("Action: bash\nAction Input: timeout 10 bash -lc 'rm -r a'", "rm -r"),
        ("[get_user(id=1), refund(id=2)]", "get_user; refund"),
        ("<answer>SELECT a FROM t</answer>", "select"),
        ("By induction. <answer>sqrt(2)</answer>", "induction"),
        ("Integrate by parts.\nu = x\ndu = dx\nln x = 3", "calculus"),
        ("Select 3 people from 10, using combinations.", "combinations"),
        ("```console\n$ ls /a\nbudget\n$ rm budget\n```", "ls; rm"),
        ("ls /a\nbudget\nrm budget", "ls; rm"),
        ("```sh\ntidy() { rm -f $1; }\ntidy a\n```", "rm -f"),
        ("1. Do:\n   ```python\n   a = set(b)\n   a.add(1)\n   ```", "set; add"),
        ("Here is my code:\ndef f(a):\n  return sum(a)\nIt adds them.", "sum"),
        ("SELECT a FROM t;\nThis returns every a.", "select"),
        ("SELECT a FROM t" + " JOIN u" * 60, "broken sql"),
        ("```sql\nSELECT {:} FROM t\n```", "broken sql"),
        ("Suppose not. By induction on n it holds. Let me verify.",
         "contradiction; induction; verify"),
        ("I get 17 using prefix sums, and then Vieta's formula.", "prefix sums; vieta's formula"),
        ("Find the largest files, and compress them.",
         "unnamed method; find; largest; files; compress"),
        ("Each box has 3 * 4 = 12 pens, so there are 24.", "direct calculation"),
        ("Using the total, x + 2 = 5. Subtracting from both sides, x = 3.", "solve an equation"),
        ("The prime factorization is 12 = 2^2 * 3. Substituting gives 6.", "prime factors"),
        ("By Fermat's little theorem, 2^6 = 1.", "fermat's little theorem"),
        ("I will cancel it.", "unnamed method; cancel"),
        ("It is what it is. " * 20, "unnamed method"),
        ("The capital of Peru is Lima.", "answer directly"),
        ("", "nothing"),
    ],
)  # fmt: skip
def test_each_kind_of_reply_has_its_summary(text, expected):
    assert of_reply(text) == expected


def test_tool_calls_keep_their_order_and_their_code_but_no_value():
    calls = [
        call("get_user", id="mia"),
        json.dumps(call("bash", command=["bash", "-lc", "grep -r key /etc"])),
        {"function": "editor", "arguments": {"command": "view", "path": "a.py"}},
        call("run_sql", query="select count(*) from t"),
    ]
    assert (
        of_reply("```\nls\n```", tool_calls=calls)
        == "get_user; grep -r; editor view; select; count"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>By induction on n, we", "induction"),
        ("```sh\nchmod -R u+w /a && rm -r /va", "chmod -R; rm -r"),
        ("```sh\n# first look at", "cut off"),
        ("The", "cut off"),
        ("", "cut off"),
    ],
)
def test_a_reply_that_was_cut_off_is_summarised_from_what_it_has(text, expected):
    reply = Message(role="assistant", content=text)
    assert summarise(episode(messages=[reply], actions=[], status="truncated")) == expected


def test_a_users_own_summary_wins():
    assert summarise(episode(summary=" my way ", actions=[Action(input="rm a")])) == "my way"


def test_a_method_at_the_end_of_long_reasoning_is_seen():
    filler = "So the value is what it was, and that is that. " * 2000
    assert of_reply(filler + "Now a pigeonhole argument ends it.") == "pigeonhole"


def test_the_prompts_words_are_no_method():
    reply = "I will count the marbles, grouping them."
    assert of_reply(reply, prompt="Count the marbles.") == "unnamed method; grouping"


@pytest.mark.parametrize(
    "template",
    [
        "```bash\ncd {0}; tar czf {0}.tgz {0} > {0}.out && python {0}.py; ./{0}; cat '{0}'\n```",
        "rm -f /srv/{0}/{0}.log",
        "```python\nimport {0}_lib\nfrom {0}_io import load\nopen('{0}.txt').read(); load()\n```",
        "select {0}_id from {0}_table where name = '{0}'",
        'read_file(path="{0}")',
        "I will open {0}.txt and /srv/{0}, then archive `{0}` and {0}_old.",
    ],
)
def test_renaming_files_changes_no_summary(template):
    assert len({of_reply(template.format(name)) for name in ("report", "greedy", "rm", "x9")}) == 1


@given(st.lists(st.sampled_from(
    ["```", "sql\n", "python\n", "<think>", "</think>", "<tool_call>", '{"name":', "Action: ",
     "select ", "a from b ", "def f(", ")", "\n", "rm -r ", "using ", " theorem", "'", "\0", "["]
)))  # fmt: skip
def test_any_reply_gives_plain_steps_and_hides_no_later_tool_call(parts):
    text = "".join(parts)
    assert all(re.fullmatch(r"\w[\w '-]*", step) for step in of_reply(text).split("; "))
    assert of_reply(text, tool_calls=[call("get_user")]) == "get_user"


def test_real_commands_have_summaries_that_no_renaming_changes(public_data):
    commands = public_data("nl2bash/all.cm").read_text(encoding="utf-8").split("\n")[:-1]
    summaries = [summary(command) for command in commands]
    assert len(summaries) == 12_607
    assert not [text for text in summaries if "/" in text or "." in text]
    assert summaries.count("nothing") < 0.01 * len(commands)
    file_name = re.compile(r"(?<=[\s/'\"])[A-Za-z]\w*(?=\.[a-z]{1,4}\b)")
    assert [summary(file_name.sub("other", command)) for command in commands] == summaries
