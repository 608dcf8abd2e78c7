"""Each stage's version and code. Snakemake cannot see edits to modules that a rule imports."""

import ast
from functools import cache
from pathlib import Path

from winnow import plugins
from winnow.errors import WinnowError
from winnow.seeds import digest

PACKAGE = Path(__file__).parents[1]

# stage: (version, what it runs besides stages/<stage>.py)
# Raise a version when results change for a reason that these files do not show.
STAGES: dict[str, tuple[int, tuple[str, ...]]] = {
    "pin_model": (1, ()),
    "pin_embedder": (1, ()),
    "rehearse": (1, ("policy", "retention/rehearsal_prompts.txt")),
    "retain": (1, ("retention/rules.py", "retention/rehearsal.py")),
    "train_lora": (1, ("training",)),
    "rollout": (1, ("policy", "rollout/agent.py", "rollout/fleet.py")),
    "verify": (1, ("rollout/verify.py",)),
    "evaluate": (1, ("policy", "rollout/agent.py", "evaluation")),
    "embed": (1, ("diversity/summary.py", "diversity/embedding.py")),
    "fit_projection": (1, ("diversity/projection.py",)),
    "diversity": (1, ("diversity",)),
    "tables": (1, ("tables",)),
    "figures": (1, ("figures",)),
    "snapshot": (1, ()),
}
# Built-in parts, which count for just the stages whose settings name them.
_PARTS = {"disk": "worlds/disk"}


def stage_code(stage: str, parts: list[str]) -> str:
    """A hash of the code that decides a stage's results. `parts` are its world, rule and so on."""
    paths = [PACKAGE / name for name in (f"stages/{stage}.py", *STAGES[stage][1])]
    paths += [PACKAGE / _PARTS[part] for part in parts if part in _PARTS]
    paths += [plugins.source_of(part) for part in parts if "." in part]
    return digest([_meaning(path) for path in paths])


@cache
def _meaning(path: Path) -> str:
    """Comments, docstrings and layout do not count."""
    if path.is_dir():
        files = [file for file in path.glob("[!.]*") if file.suffix in (".py", ".txt")]
        return digest([_meaning(file) for file in sorted(files)])
    if path.suffix != ".py":
        return digest(path.read_text(encoding="utf-8"))
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise WinnowError(f"{path}, line {error.lineno}: {error.msg}. Mend the Python.") from None
    for node in ast.walk(tree):
        documentable = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documentable and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return digest(ast.unparse(tree))
