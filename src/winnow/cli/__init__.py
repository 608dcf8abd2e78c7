"""The `winnow` command. It exits with 2 on bad input."""

import io
import sys

import typer

from winnow.cli import archive
from winnow.cli.compare import compare
from winnow.cli.diagnose import diagnose
from winnow.cli.doctor import doctor
from winnow.cli.extras import require_extra
from winnow.cli.fetch import fetch
from winnow.cli.figures import figures
from winnow.cli.init import init
from winnow.cli.retain import retain
from winnow.cli.status import status
from winnow.cli.study import restore, run
from winnow.errors import WinnowError, explain, strip_control_chars

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _winnow(context: typer.Context) -> None:
    """Train a model on its own verified successes, and measure how it narrows.

    `diagnose` and `retain` read any logs. `init` starts a study, and the rest work on one.
    """
    if "--help" not in sys.argv:
        require_extra(context.invoked_subcommand)


app.command()(diagnose)
app.command()(retain)
app.command()(init)
app.command()(doctor)
app.command()(fetch)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
app.command()(status)
app.command()(restore)
app.command()(compare)
app.command()(figures)
app.add_typer(archive.app, name="archive")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # logs hold more than a terminal may show
    try:
        app()
    except (WinnowError, OSError) as error:
        print(f"error: {strip_control_chars(explain(error))}", file=sys.stderr)
        sys.exit(2)
