"""Each stage's version and code. Snakemake cannot see edits to modules that a rule imports."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from winnow.config import plugins
from winnow.errors import WinnowError
from winnow.util.seeds import digest

PACKAGE = Path(__file__).parents[1]

# Raise a stage's version when its results change for a reason that its code does not show.
VERSIONS = {
    "pin_model": 1,
    "pin_embedder": 1,
    "rehearse": 1,
    "gradients": 1,
    "retain": 1,
    "train_lora": 1,
    "pin_labeler": 1,
    "warm_start": 1,
    "search": 1,
    "sample_archive": 1,
    "preserve": 1,
    "train_rl": 1,
    "tally": 1,
    "transfer": 1,
    "rl_tables": 1,
    "rollout": 1,
    "rollout_shard": 1,
    "evaluate_shard": 1,
    "verify": 1,
    "replay": 1,
    "evaluate": 1,
    "offline": 1,
    "humaneval": 1,
    "embed": 1,
    "fit_projection": 1,
    "diversity": 1,
    "archive": 1,
    "tables": 1,
    "figures": 1,
    "report": 1,
    "snapshot": 1,
}
# These carry data and compute no result, so that a new setting or field retrains nothing.
_PLUMBING = set("cache clock config endpoint errors files hub plan plugins records".split())
_NOT_PLUMBING = "plan.rules"  # it decides which generations a rule reads


def stage_code(stage: str, parts: list[str]) -> str:
    """A hash of the code that decides a stage's results. `parts` are its world, rule and so on."""
    own = [plugins.source_of(part) for part in parts if plugins.is_dotted(part)]
    return _code_of(stage, *own)


@cache
def _code_of(stage: str, *own: Path) -> str:
    return digest([_meaning(path) for path in (*stage_files(stage), *own)])


@cache
def stage_files(stage: str) -> list[Path]:
    """The stage's module, all of winnow that it imports, and their data: x.txt beside x.py."""
    found, pending = set(), [f"study.stages.{stage}"]
    while pending:
        name = pending.pop()
        path = PACKAGE.joinpath(*name.split("."))
        file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        is_plumbing = name.split(".")[0] in _PLUMBING and name != _NOT_PLUMBING
        if is_plumbing or file in found or not file.exists():
            continue
        beside = file.parent.glob(f"{file.stem}.*")  # but not an editor's x.py~ or x.py.orig
        found |= {path for path in beside if path.stem == file.stem and path.suffix[1:].isalnum()}
        pending += _imports(file)
    return sorted(found)


@cache
def _imports(file: Path) -> list[str]:
    return [
        name.removeprefix("winnow.")
        for node in _statements(_parse(file))
        if isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith("winnow.")
        for name in (f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names))
    ]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Every run of Snakemake waits for this, so it skips the expressions."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


@cache
def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise WinnowError(f"{path}, line {error.lineno}: {error.msg}. Mend the Python.") from None


@cache
def _meaning(path: Path) -> str:
    """Comments, docstrings and layout do not count."""
    if path.suffix != ".py":
        return digest(path.read_text(encoding="utf-8"))
    tree = _parse(path)
    for node in _statements(tree):
        documentable = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documentable and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return digest(ast.unparse(tree))
