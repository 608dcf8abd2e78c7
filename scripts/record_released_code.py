"""Record the hashes of winnow's stage code as released, in workflow/releases/code.json.

Code that matches the record reruns nothing in a user's study. So first raise the `version` of each
rule whose results your change alters, and say so in CHANGELOG.md.
"""

import json
from pathlib import Path

from winnow.study import stages
from winnow.study.reruns.code import RELEASED, stage_code, unreleased

MODULES = sorted(path.stem for path in Path(stages.__file__).parent.glob("[!_]*.py"))


def todays_code() -> dict[str, str]:
    return dict(sorted(item for module in MODULES for item in stage_code(module).items()))


if __name__ == "__main__":
    if changed := [module for module in MODULES if unreleased(stage_code(module))]:
        print(f"The code of these stages has changed: {', '.join(changed)}.")
        print("If their results change too, raise `version` in their rules, in workflow/rules/.")
    RELEASED.write_text(json.dumps(todays_code(), indent=1) + "\n", encoding="utf-8")
