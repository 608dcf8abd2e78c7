"""`winnow doctor`."""

from traceback import format_exception

import typer

from winnow.cli.options import Assignments, Configs
from winnow.cli.study import settings_of
from winnow.errors import WinnowError, strip_control_chars


def doctor(config: Configs = None, assignments: Assignments = None) -> None:
    """Check a study's sandbox, world, models, device, server, data and disk. Exit 1 on a fault."""
    from winnow.config.settings import Study

    study, failed = Study(**settings_of(config, assignments)), False
    from winnow.study.doctor import CHECKS

    for name, check in CHECKS.items():
        try:
            word, finding = "ok", check(study)
        except (WinnowError, OSError) as error:
            word, finding, failed = "FAILED", str(error), True
        except Exception as error:  # most likely in a user's own class
            word, finding, failed = (
                "FAILED",
                "".join(format_exception(error, limit=-2)).strip(),
                True,
            )
        print(
            f"{word:<8}{name:<12}" + strip_control_chars(finding).replace("\n", "\n" + " " * 20),
            flush=True,
        )
    if failed:
        raise typer.Exit(1)
