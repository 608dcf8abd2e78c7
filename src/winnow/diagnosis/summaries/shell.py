"""The steps of shell commands: programs, options, order and checks, with no names.

Where a program's name would mislead, the step says what is done: `cp /dev/null log` is "empty with
cp", and `scp log peer: && rm log` is "move with scp and rm".
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_bash.language()))
_PROGRAM = re.compile(r"(?:/(?:usr/)?s?bin/)?([A-Za-z][\w+-]*)", re.ASCII)
_KEYWORDS = {"if", "else", "for", "while", "until", "case", "||"}
# Programs that run another, with their options that take a value. Only xargs is itself a step.
_WRAPPERS = {
    "sudo": {"-u", "-g"},
    "env": {"-u"},
    "nice": {"-n"},
    "nohup": set(),
    "time": set(),
    "timeout": {"-s", "-k"},
    "xargs": {"-I", "-n", "-P", "-d", "-L"},
}
_WITH_SUBCOMMANDS = {"apt", "apt-get", "dnf", "docker", "git", "npm", "pip", "systemctl", "yum"}
_SHELLS = {"sh", "bash"}
_FIND_RUNS = {"-exec", "-execdir", "-ok"}
_MAX_NESTING = 8
_COPIERS = {"cp", "scp", "rsync"}
_REMOVERS = {"rm", "unlink"}
_CREATORS = {"touch", "mkdir"}
_NULL = "/dev/null"
_PRINTS_NOTHING = re.compile(r"(:|true|cat\s+/dev/null|(echo(\s+-n)?|printf)(\s+(''|\"\"))?)")


class _Step(NamedTuple):
    text: str
    operands: tuple[str, ...] = ()  # only to see whether two commands act on the same file


def shell_steps(script: str) -> list[str]:
    """List a script's steps in order, less the calls of functions that it defines."""
    steps: list[_Step] = []
    for step in _script(script, 0):
        if steps and (both := _together(steps[-1], step)):
            steps[-1] = _Step(both)
        else:
            steps.append(step)
    return [step.text for step in steps]


def _together(first: _Step, second: _Step) -> str | None:
    """The one thing that two commands in a row do to the same file, if they do."""
    one, other = first.text.split()[0], second.text.split()[0]
    if one in _REMOVERS and other in _CREATORS and {*first.operands} & {*second.operands}:
        return f"empty with {one} and {other}"
    if one in _COPIERS and other in _REMOVERS and {*first.operands[:-1]} & {*second.operands}:
        return f"move with {one} and {other}"
    return None


def _script(script: str, depth: int) -> Iterator[_Step]:
    own: set[str] = set()  # the functions that the script defines
    pending: list[Node | _Step] = [_PARSER.parse(script.encode(errors="replace")).root_node]
    while pending:
        if isinstance(node := pending.pop(), _Step):
            yield node
            continue
        if node.type == "function_definition" and (name := node.child_by_field_name("name")):
            own.add(_text(name))
        if (before := _before_emptying(node)) is not None:
            pending += [_Step("empty with redirection"), *reversed(before)]
            continue
        yield from (step for step in _steps_of(node, depth) if step.text.split(" -")[0] not in own)
        pending.extend(reversed(node.children))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _redirection(node: Node) -> str | None:
    """The operator, `>` or `>>`, with which a node sends standard output to a file."""
    if node.type != "file_redirect":
        return None
    written = re.match(r"1?(>>?)\|?\s*(?!\s|[>&|]|/dev/)", _text(node))
    return written[1] if written else None


def _before_emptying(node: Node) -> list[Node] | None:
    """If a statement ends by writing nothing over a file, as `a && : > b` does, what runs first."""
    if node.type != "redirected_statement" or ">" not in map(_redirection, node.children):
        return None
    if (body := node.child_by_field_name("body")) is None:
        return []
    *before, last = body.children if body.type == "list" else [body]
    return before if _PRINTS_NOTHING.fullmatch(_text(last).removeprefix("sudo ")) else None


def _steps_of(node: Node, depth: int) -> Iterator[_Step]:
    if node.type == "command" and (name := node.child_by_field_name("name")):
        words = [_text(word) for word in (name, *node.children_by_field_name("argument"))]
        yield from _command([word.strip("'\"") for word in words if word], depth)
    elif node.type == "test_command":
        yield _Step(" ".join(["test", *re.findall(r"(?<=\s)-[a-z]{1,2}(?=\s)", _text(node))]))
    elif operator := _redirection(node):
        yield _Step("append" if operator == ">>" else "overwrite")
    elif not node.is_named and node.type in _KEYWORDS:
        yield _Step("or" if node.type == "||" else node.type)


def _command(words: Sequence[str], depth: int) -> Iterator[_Step]:
    if not words or depth > _MAX_NESTING or words[0] == ":":
        return
    match = _PROGRAM.fullmatch(words[0])
    program, arguments = match[1] if match else "script", list(words[1:])
    if program in _WRAPPERS and (wrapped := _unwrap(arguments, _WRAPPERS[program])):
        if program == "xargs":
            yield _Step(program)
        yield from _command(wrapped, depth + 1)
    elif program in _SHELLS and len(arguments) > 1 and re.fullmatch("-[a-z]*c", arguments[0]):
        yield from _script(arguments[1], depth + 1)
    elif program == "find":
        yield from _find(arguments, depth)
    elif _copies_nothing(program, arguments):
        yield _Step(f"empty with {program}")
    elif program == "truncate" and re.search(
        r"(^| )(-\w*s|--size)[ =]?\D?0*[1-9]", " ".join(arguments)
    ):
        yield _Step("resize with truncate")
    else:
        if program in _WITH_SUBCOMMANDS and arguments and re.fullmatch("[a-z]+", arguments[0]):
            program += f" {arguments[0]}"
        if program == "tar" and arguments and arguments[0].isalpha():
            arguments[0] = f"-{arguments[0]}"
        operands = tuple(word.rstrip("/") for word in arguments if not word.startswith("-"))
        yield _Step(" ".join([program, *_options(arguments)]), operands)


def _copies_nothing(program: str, arguments: list[str]) -> bool:
    if program == "dd":
        return f"if={_NULL}" in arguments
    return program in ("cp", "install") and _NULL in arguments[:-1]


def _unwrap(arguments: list[str], take_values: set[str]) -> list[str]:
    position = 0
    while position < len(arguments) and re.match(r"-|\w+=|\d", arguments[position]):
        position += 2 if arguments[position] in take_values else 1
    return arguments[position:]


def _find(arguments: list[str], depth: int) -> Iterator[_Step]:
    """The steps of `find`: its tests, and then what it does to its matches, as further steps."""
    tests: set[str] = set()
    effects: list[_Step] = []
    words = iter(arguments)
    for word in words:
        if word in _FIND_RUNS:
            inner = []
            while (part := next(words, ";")) not in (";", "\\;", "+"):
                inner.append(part)
            effects += _command(inner, depth + 1)
        elif word == "-delete":
            effects.append(_Step("delete"))
        elif re.fullmatch(r"-[a-z]{2,}0?", word):
            tests.add(word)
    yield _Step(" ".join(["find", *sorted(tests)]))
    yield from effects


def _options(arguments: list[str]) -> list[str]:
    """Normalise options, so that `-rf`, `-fr` and `-r -f` read alike. Values are left out."""
    letters: set[str] = set()
    long: set[str] = set()
    for word in arguments[: arguments.index("--") if "--" in arguments else None]:
        if match := re.match(r"--[a-z][a-z-]*", word):
            long.add(match[0])
        elif match := re.fullmatch(r"-([A-Za-z]{1,5})\d*", word) or re.match(r"-([A-Za-z])", word):
            letters.update(match[1])
    short = ["-" + "".join(sorted(letters, reverse=True))] if letters else []
    return short + sorted(long)
