"""The steps of shell commands: programs, options, order and checks, with no names."""

import re
from collections.abc import Iterator, Sequence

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


def shell_steps(script: str, depth: int = 0) -> list[str]:
    """List a script's steps in order, less the calls of functions that it defines."""
    steps: list[str] = []
    own: set[str] = set()  # the functions that the script defines
    pending = [_PARSER.parse(script.encode(errors="replace")).root_node]
    while pending:
        node = pending.pop()
        if node.type == "function_definition" and (name := node.child_by_field_name("name")):
            own.add(_text(name))
        steps += (step for step in _steps_of(node, depth) if step.split(" -")[0] not in own)
        pending.extend(reversed(node.children))
    return steps


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _steps_of(node: Node, depth: int) -> Iterator[str]:
    if node.type == "command" and (name := node.child_by_field_name("name")):
        words = [_text(word) for word in (name, *node.children_by_field_name("argument"))]
        yield from _command([word.strip("'\"") for word in words if word], depth)
    elif node.type == "test_command":
        yield " ".join(["test", *re.findall(r"(?<=\s)-[a-z]{1,2}(?=\s)", _text(node))])
    elif node.type == "file_redirect":
        written = re.match(r"1?(>>?)\|?\s*(?!\s|[>&]|/dev/)", _text(node))
        if written:
            yield "append" if written[1] == ">>" else "overwrite"
    elif not node.is_named and node.type in _KEYWORDS:
        yield "or" if node.type == "||" else node.type


def _command(words: Sequence[str], depth: int) -> Iterator[str]:
    if not words or depth > _MAX_NESTING or words[0] == ":":
        return
    match = _PROGRAM.fullmatch(words[0])
    program, arguments = match[1] if match else "script", list(words[1:])
    if program in _WRAPPERS and (wrapped := _unwrap(arguments, _WRAPPERS[program])):
        if program == "xargs":
            yield program
        yield from _command(wrapped, depth + 1)
    elif program in _SHELLS and len(arguments) > 1 and re.fullmatch("-[a-z]*c", arguments[0]):
        yield from shell_steps(arguments[1], depth + 1)
    elif program == "find":
        yield from _find(arguments, depth)
    else:
        if program in _WITH_SUBCOMMANDS and arguments and re.fullmatch("[a-z]+", arguments[0]):
            program += f" {arguments[0]}"
        if program == "tar" and arguments and arguments[0].isalpha():
            arguments[0] = f"-{arguments[0]}"
        yield " ".join([program, *_options(arguments)])


def _unwrap(arguments: list[str], take_values: set[str]) -> list[str]:
    position = 0
    while position < len(arguments) and re.match(r"-|\w+=|\d", arguments[position]):
        position += 2 if arguments[position] in take_values else 1
    return arguments[position:]


def _find(arguments: list[str], depth: int) -> Iterator[str]:
    """The steps of `find`: its tests, and then what it does to its matches, as further steps."""
    tests: set[str] = set()
    effects: list[str] = []
    words = iter(arguments)
    for word in words:
        if word in _FIND_RUNS:
            inner = []
            while (part := next(words, ";")) not in (";", "\\;", "+"):
                inner.append(part)
            effects += _command(inner, depth + 1)
        elif word == "-delete":
            effects.append("delete")
        elif re.fullmatch(r"-[a-z]{2,}0?", word):
            tests.add(word)
    yield " ".join(["find", *sorted(tests)])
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
