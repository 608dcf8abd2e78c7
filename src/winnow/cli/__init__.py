"""The `winnow` command. It exits with 2 on bad input."""

import gc
import io
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from winnow import __version__
from winnow.cli import archive, check, init, logs, results, retrain, study, using
from winnow.errors import WinnowError, explain, strip_control_chars
from winnow.util.threads import share_cores

_MODULES = {
    "retain": ("ribs",),
    "figures": ("pandas", "seaborn"),
    "study": (
        "snakemake",
        "dvc",
        "peft",
        "docker",
        "psutil",
        "math_verify",
        "ribs",
        "seaborn",
        "sentence_transformers",
    ),
}
_NEEDS = {"retain": "retain", "figures": "figures", "compare": "figures", "retrain": "study"}
_NEEDS |= dict.fromkeys(("run", "doctor", "fetch", "status", "undo", "restore", "archive"), "study")
_NEEDS |= dict.fromkeys(("show", "export", "chat"), "study")
_NEEDS |= {"metrics": "figures"}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def require_extra(command: str | None) -> None:
    """Name the extra of the package that a command needs, if it is not installed."""
    extra = _NEEDS.get(command or "")
    if extra and (absent := [name for name in _MODULES[extra] if not find_spec(name)]):
        raise WinnowError(
            f"`winnow {command}` needs {absent[0]}, which the extra `{extra}` brings. Install "
            f"winnow again with it: in a clone, pip install '.[{extra}]'"
        )


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"winnow {__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version and exit.")


@app.callback()
def _winnow(context: typer.Context, version: Annotated[bool, _VERSION] = False) -> None:
    """Train a model on its own verified successes, and measure how it narrows.

    `diagnose` and `retain` read any logs, and `check` judges replies to tasks. `init` starts a
    study, and the rest work on one.
    """
    if "--help" not in sys.argv:
        require_extra(context.invoked_subcommand)


app.command()(logs.diagnose)
app.command()(logs.retain)
app.command()(check.check)
app.command()(init.init)
app.command()(study.doctor)
app.command()(study.fetch)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(study.run)
app.command()(study.status)
app.command()(study.undo)
app.command()(study.restore)
app.command()(using.show)
app.command()(using.export)
app.command()(using.chat)
app.command()(results.compare)
app.command()(results.figures)
app.command()(results.metrics)
app.command()(retrain.retrain)
app.add_typer(archive.app, name="archive")


def main() -> None:
    share_cores()
    gc.set_threshold(200_000)  # at the default of 700, collecting takes an eighth of a diagnosis
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # logs hold more than a terminal may show
    try:
        app()
    except (WinnowError, OSError) as error:
        print(f"error: {strip_control_chars(explain(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or Python scans every object once more on its way out
