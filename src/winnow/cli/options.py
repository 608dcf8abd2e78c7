"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from winnow.config.settings import EmbedderSettings

EMBEDDER = EmbedderSettings().name
_COLUMNS = "Columns (each is guessed; `none` means that there is none)"
Logs = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Log files or folders.")]
Column = Annotated[str | None, typer.Option(metavar="NAME", rich_help_panel=_COLUMNS)]
Success = Annotated[
    str | None,
    typer.Option(metavar="RULE", help="What succeeded: 'accuracy>=1', a column, all or none."),
]
InOrder = Annotated[
    bool, typer.Option("--in-order", help="Each PATH is one generation, in the order given.")
]
EmbedderName = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="A sentence-transformers model or folder. Needs the extra `embedders`."
    ),
]
Configs = Annotated[
    list[Path] | None,
    typer.Option(
        "--config",
        "--configfile",
        metavar="FILE",
        help="A study's YAML, the published harness's TOML, or the name of a study that comes with "
        "winnow. Each overrides those before it. By default config.yaml or config/config.yaml.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, as in sandbox.kind=bubblewrap."),
]
Cores = Annotated[int | None, typer.Option(min=1, help="All of them by default.")]
