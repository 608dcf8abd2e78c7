"""Tell shell, SQL, Python and tool calls from prose, where no fence or tag says which it is."""

import re

from winnow.records import Action
from winnow.summaries.python import is_python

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
_OTHER = re.compile(r"[a-z][\w+-]{2,} +(?:--?[A-Za-z]{1,20}(?:[ =]|$)|/\w+/)|\./\w|: *> *\S")
_LOOP = re.compile(r"(?:for|while|until|if) .*; *(?:do|then) |\w+=(?:\"?\$\(|`)")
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
    if _SQL.match(text) and not _PROSE.search(re.sub(r"'[^']*'|\"[^\"]*\"", "", text[:200])):
        return [Action(tool="sql", input=text)]
    lines = [line.strip().removeprefix("$ ") for line in text.splitlines() if line.strip()]
    if lines and is_command(lines[0]):
        return [Action(input="\n".join(line for line in lines if not _is_sentence(line)))]
    if lines and (lines[0].endswith((")", "]")) or _CALL.fullmatch(lines[-1][:_LONGEST_LINE])):
        parts = [part.strip()[:_LONGEST_LINE] for part in _BETWEEN_CALLS.split(text)]
        calls = [call for part in parts if (call := _CALL.fullmatch(part))]
        if len(calls) == sum(bool(part) and not _is_sentence(part) for part in parts) > 0:
            return [Action(tool=call[1], input=call[0]) for call in calls]
    if is_python(text):
        return [Action(tool="python", input=text)]
    quoted = re.findall(r"`([^`\n]{2,400})`", text) if "`" in text else []
    quoted = [span for span in quoted if " " in span]  # one word could be a file's name
    commands = [line for line in lines if is_command(line)] or filter(is_command, quoted)
    return [Action(input=command) for command in commands]


def is_command(line: str) -> bool:
    line = line[:_LONGEST_LINE]
    first = line.split(" ", 1)[0].rstrip(";")
    first = first.rsplit("/", 1)[-1] if "bin/" in first else first
    if first in _PROGRAMS:
        return bool(_MARK.search(line)) or not _PROSE.search(line)
    if _PROSE.search(re.sub(r"'[^']*'|\"[^\"]*\"", "", line)):
        return False
    if first in _WORDS:
        return bool(_MARK.search(line) or _FILE.fullmatch(line))
    return bool(_OTHER.match(line) or _LOOP.match(line))


def _is_sentence(line: str) -> bool:
    return bool(re.match(r"[A-Z][a-z']*[,:]? [A-Za-z]|[A-Z][a-z]+[.!]$", line))
