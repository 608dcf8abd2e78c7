"""Write docs/commands.md from the commands' argument parsers."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import typer.main

from winnow.cli import app
from winnow.config.load import ROOT

PAGE = ROOT / "docs" / "commands.md"
OPENING = """\
# Commands

<!-- `make schema` writes this file from the help texts in src/winnow/cli/. -->

This page holds what `winnow COMMAND --help` prints. Every command exits with 2 on bad input, and
`winnow --version` prints the version. Most commands need [an extra](install.md#extras).
"""


def commands(group: Any, prefix: str = "winnow") -> Iterator[tuple[str, Any]]:
    """Yield each command with its full name, such as `winnow archive show`."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def row(*cells: str) -> str:
    escaped = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def spelling(parameter: Any, context: typer.Context) -> str:
    """Write an argument as `PATH...`, and an option as `--out DIR`."""
    if parameter.param_type_name == "argument":
        name = parameter.metavar or parameter.name.upper()
        return name if parameter.required or name.startswith("[") else f"[{name}]"
    names = ", ".join(parameter.opts)
    if parameter.is_flag:
        return names
    return f"{names} {parameter.display_type(context)}"


def default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    return (
        "" if parameter.default is None or parameter.default is False else f"`{parameter.default}`"
    )


def section(name: str, command: Any) -> Iterator[str]:
    yield from ("", f"## {name}", "", inspect.cleandoc(command.help), "")
    yield from (row("argument or option", "default", "meaning"), "|---|---|---|")
    # The options that name a column have no help of their own, but share the title of their panel.
    by_panel: dict[str, list[str]] = {}
    for parameter in command.params:
        written = f"`{spelling(parameter, typer.Context(command))}`"
        if parameter.help:
            yield row(written, default(parameter), parameter.help)
        else:
            by_panel.setdefault(parameter.rich_help_panel, []).append(written)
    for title, spellings in by_panel.items():
        if not title:
            raise SystemExit(f"{name}: {spellings[0]} has no help text. Give it one.")
        yield row(", ".join(spellings), "", title)


def reference() -> str:
    found = dict(commands(typer.main.get_command(app)))
    lines = [OPENING, row("command", "what it does"), "|---|---|"]
    for name, command in found.items():
        first_sentence = re.split(r"(?<=\.)\s", command.help)[0]
        lines.append(row(f"[`{name}`](#{name.replace(' ', '-')})", first_sentence))
    for name, command in found.items():
        lines += section(name, command)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
