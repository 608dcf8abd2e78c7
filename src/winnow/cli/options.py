"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from winnow.config.settings import EmbedderSettings

EMBEDDER = EmbedderSettings().name
_COLUMNS = "Column names. winnow guesses each one; give `none` if there is no such column"
Logs = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Log files or folders.")]
Column = Annotated[str | None, typer.Option(metavar="NAME", rich_help_panel=_COLUMNS)]
Success = Annotated[
    str | None,
    typer.Option(
        metavar="RULE",
        help="What counts as a success: a test such as 'accuracy>=1', a column, all or none.",
    ),
]
_PACKED = "For a packed study, such as those in results/reference/"
PackedLineage = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The lineage to read.", rich_help_panel=_PACKED),
]
PackedSeed = Annotated[
    int | None,
    typer.Option(help="The seed to read. By default, the first.", rich_help_panel=_PACKED),
]
InOrder = Annotated[
    bool, typer.Option("--in-order", help="Each PATH is one generation, in the order given.")
]
EmbedderName = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The sentence-transformers model or folder that embeds the strategies. Any but the "
        "default needs the extra `embedders`.",
    ),
]
Configs = Annotated[
    list[Path] | None,
    typer.Option(
        "--config",
        "--configfile",
        metavar="FILE",
        help="A study's YAML file, the name of a study that comes with winnow, or a TOML file of "
        "the retention paper's harness. If you give several, each overrides those before it. The "
        "default is config.yaml, or else config/config.yaml.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Override one setting, as in sandbox.kind=bubblewrap."
    ),
]
Cores = Annotated[
    int | None, typer.Option(min=1, help="The number of CPU cores to use. By default, all.")
]
