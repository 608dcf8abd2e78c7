"""Tell shell, SQL, Python and tool calls from prose, where no fence or tag says which it is."""

import re

from winnow.diagnosis.summaries.python import is_python
from winnow.records import Action

_PROGRAMS = frozenset(
    """apt apt-get awk base64 basename bash bzip2 cd chgrp chmod chown cmp comm cp cpio crontab
    curl dd df dig dirname docker dpkg du egrep env fallocate fdupes fgrep gcc git grep gunzip gzip
    hostname ifconfig journalctl jq kubectl ln logrotate ls lsof md5sum mkdir mktemp mv nl nohup
    npm od perl pip pkill popd printf ps pstree pushd pwd pytest python python3 readlink rm rmdir
    rsync scp sed seq sh sha256sum shopt ssh stat su sudo systemctl tac tar tee tmux tr umount
    uname uniq unlink unzip wc wget whoami xargs xz yum zcat zstd""".split()
)
# These are English words too, so they need something else that marks a command.
_WORDS = frozenset(
    """alias cat column cut date diff echo export file find fold free head history join kill less
    make more mount paste ping read rename rev set shred sort source split tail tee test time top
    touch tree truncate watch which who yes zip""".split()
)
_MARK = re.compile(r"\s(?:--?[A-Za-z]|~?/[\w*]|\.\.?(?:/|\s|$)|\||>>?\s*[/\w]+[./]|\$[\w({]|[\"'])")
_FILE = re.compile(r"\S+ +\S*\w[./]\w\S*(?: +\S+)?")
_PLAIN_FILE = re.compile(r"(?:cat|head|tail|touch|truncate|shred|zip)(?: +[\w.*-]+){1,2}")
_OTHER = re.compile(r"[a-z][\w+-]{2,} +(?:--?[A-Za-z]{1,20}(?:[ =]|$)|/\w+/)|\./\w|: *> *\S")
_LOOP = re.compile(r"(?:for|while|until|if) .*; *(?:do|then) |\w+=(?:\"?\$\(|`)")
_EQUATION = re.compile(r"\w+(?: +[\w/+*^()-]+){0,3} +[=≈≤≥] ")  # as in `du = dx` or `ln x = 3`
_KEYWORDS = {"do", "done", "then", "else", "fi", "esac", "sync", "EOF"}
_PROSE = re.compile(r" (?:the|is|are|we|of|that) ")
_SQL = re.compile(
    r"\s*\(?(?:select\s.{1,2000}?\sfrom\s+[\w(`\"\[]|with\s+(?:recursive\s+)?\w+(?:\([^()]*\))?"
    r"\s+as\s*\(|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s|create\s+(?:table|view)\s)",
    re.IGNORECASE | re.DOTALL,
)
_CALL = re.compile(r"([A-Za-z_][\w.]+)[(\[].*[)\]][;,]?")
_BETWEEN_CALLS = re.compile(r"\n|(?<=[)\]])(?:;| ->| →|,) (?=[A-Za-z_][\w.]+[(\[])")
_LONGEST_LINE = 2000


def bare_code(text: str) -> list[Action]:
    """The code in a text that is code, or that has commands on lines of their own."""
    text = text.strip()
    statement = re.split(r";\s*\n(?=[A-Z][a-z]* [a-z]+ )|\n\n", text, maxsplit=1)[0]
    if _SQL.match(statement) and not statement.endswith(".") and not _is_prose(statement[:200]):
        return [Action(tool="sql", input=statement)]
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if (typed := typed_lines(text)) != text and is_command(typed):
        return [Action(input=typed)]
    if lines and is_command(lines[0]):
        kept = (line for line in lines if not _is_sentence(line) and not _is_name(line))
        return [Action(input="\n".join(kept))]
    if lines and (lines[0].endswith((")", "]")) or _CALL.fullmatch(lines[-1][:_LONGEST_LINE])):
        listed = text[1:-1] if text.startswith("[") and text.endswith(")]") else text
        parts = [part.strip()[:_LONGEST_LINE] for part in _BETWEEN_CALLS.split(listed)]
        calls = [call for part in parts if (call := _CALL.fullmatch(part))]
        if len(calls) == sum(bool(part) and not _is_sentence(part) for part in parts) > 0:
            return [Action(tool=call[1], input=call[0]) for call in calls]
    code = "\n".join(line for line in text.splitlines() if not _is_sentence(line))
    if is_python(code):
        return [Action(tool="python", input=code)]
    quoted = re.findall(r"`([^`\n]{2,400})`", text) if "`" in text else []
    quoted = [span for span in quoted if " " in span]  # one word could be a file's name
    sure = [line for line in lines if is_command(line) and (len(lines) < 12 or _MARK.search(line))]
    commands = sure or filter(is_command, quoted)
    return [Action(input=command) for command in commands]


def typed_lines(text: str) -> str:
    """The commands of a transcript with `$ ` prompts. Any other text is returned as it is."""
    commands = re.findall(r"^[ \t]*\$ (.*)", text, re.MULTILINE) if "$ " in text else ()
    return "\n".join(commands) or text


def is_command(line: str) -> bool:
    line = line[:_LONGEST_LINE].partition("\n")[0]
    if _EQUATION.match(line):
        return False
    first = line.split(" ", 1)[0].rstrip(";")
    first = first.rsplit("/", 1)[-1] if "bin/" in first else first
    if first in _PROGRAMS:
        return bool(_MARK.search(line)) or not _PROSE.search(line)
    if _is_prose(line):
        return False
    if first in _WORDS:
        return bool(_MARK.search(line) or _FILE.fullmatch(line) or _PLAIN_FILE.fullmatch(line))
    return bool(_OTHER.match(line) or _LOOP.match(line))


def _is_prose(text: str) -> bool:
    return bool(_PROSE.search(re.sub(r"'[^']*'|\"[^\"]*\"|is (?:not )?null", "", text)))


def _is_name(line: str) -> bool:
    """Whether a line is one word that is no program, and so a command's output."""
    return bool(re.fullmatch(r"[\w./-]+", line)) and line not in _PROGRAMS | _WORDS | _KEYWORDS


def _is_sentence(line: str) -> bool:
    return bool(re.match(r"[A-Z][a-z']*[,:]? [A-Za-z]|[A-Z][a-z]+[.!]$", line))
