"""What `winnow diagnose` prints."""

import shutil
import textwrap
from collections.abc import Sequence

from winnow.diagnosis.report.table import LEGEND, dated, generation_table
from winnow.errors import strip_control_chars
from winnow.records.diagnosis import Diagnosis
from winnow.util.text import aligned

_MOST_WARNINGS = 8


def print_diagnosis(diagnosis: Diagnosis) -> None:
    warnings = diagnosis.warnings[:_MOST_WARNINGS]
    if rest := len(diagnosis.warnings) - len(warnings):
        warnings.append(f"{rest} more are in the report.")
    evaluated = " The table is of the evaluation runs." * (diagnosis.judged_on == "evaluation")
    lines = [
        *bullet_list("Input", diagnosis.read),
        *bullet_list("Warnings", warnings),
        *aligned(generation_table(diagnosis)),
        f"  {LEGEND}{evaluated}\n",
        *bullet_list(f"Verdict: {diagnosis.verdict}. {dated(diagnosis)}", diagnosis.reasons),
        *bullet_list("What happened", diagnosis.highlights),
        *bullet_list("What to change", diagnosis.advice),
        *bullet_list("What to log", diagnosis.to_log),
    ]
    print(strip_control_chars("\n".join(lines)).rstrip())


def bullet_list(heading: str, items: Sequence[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        min(100, shutil.get_terminal_size((100, 24)).columns),
        initial_indent="  - ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [heading, *map(wrapper.fill, items), ""] if items else []
