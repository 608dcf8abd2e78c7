"""The code behind a job's results: winnow's own, and the user's worlds, rules and sandboxes.

A file is named by its path on the import path, such as `winnow/rollout/verify.py` or `helper.py`.
`workflow/releases/code.json` holds the hashes of winnow's files as they were released. A file that
matches it is covered by the versions of the rules, so an upgrade reruns nothing. A file that does
not match is a local edit.
"""

import ast
import json
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from winnow.config.load import ROOT
from winnow.errors import WinnowError
from winnow.util.files import content_hash, stamp
from winnow.util.seeds import digest

RELEASED = ROOT / "workflow" / "releases" / "code.json"
_SOURCE = Path(__file__).resolve().parents[3]
# These plan jobs and carry their settings. What they decide shows in a job's params and inputs.
_PLANNING = ("winnow/__init__.py", "winnow/errors.py", "winnow/config/", "winnow/study/")
_COMPUTING = ("winnow/config/retention_spec.py", "winnow/study/stages/")


def is_winnows(name: str) -> bool:
    return name.startswith("winnow/")


@cache
def stage_code(module: str) -> dict[str, str]:
    """The hashes of a stage's module, of all of winnow that it imports, and of their data files."""
    names = _imported_by(f"winnow.study.stages.{module}", (_SOURCE,))
    for path in [_SOURCE / name for name in names]:  # x.txt beside x.py, but no editor's x.py~
        beside = (it for it in path.parent.glob(f"{path.stem}.*") if it.stem == path.stem)
        names |= {str(it.relative_to(_SOURCE)) for it in beside if it.suffix[1:].isalnum()}
    return {name: code_hash(name) for name in sorted(names)}


@cache
def user_code(dotted_path: str) -> dict[str, str]:
    """The hashes of a user's module and of all that it imports from their project.

    Installed packages are left out, except the one that holds the module itself.
    """
    names = _imported_by(dotted_path.rpartition(".")[0], tuple(_import_path()))
    return {name: code_hash(name) for name in sorted(names)}


def loaded_user_code(dotted_paths: Iterable[str]) -> set[Path]:
    """The user's modules that this process has loaded, also by name or from a changed `sys.path`.

    They are those of the working folder, and of any folder from which the user's code imports.
    """
    loaded = (getattr(it, "__dict__", {}).get("__file__") for it in list(sys.modules.values()))
    files = {Path(file).resolve() for file in loaded if file and Path(file).is_file()}
    files = {it for it in files if not any(map(_is_a_librarys, it.parents))}
    roots = tuple({it.parents[it.stem == "__init__"] for it in files} | {Path.cwd()})
    names = {name for it in dotted_paths for name in _imported_by(it.rpartition(".")[0], roots)}
    project = [Path.cwd(), *(root for root in roots if any((root / n).exists() for n in names))]
    return {file for file in files if any(map(file.is_relative_to, project))}


@cache
def _is_a_librarys(folder: Path) -> bool:
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    is_installed = folder != Path.cwd() and any(folder.glob("*.dist-info"))
    return is_installed or folder in (standard, _SOURCE / "winnow")


def unreleased(code: dict[str, str]) -> dict[str, str]:
    """The part of some code that no version covers: the user's, and local edits to winnow."""
    return {name: value for name, value in code.items() if _released().get(name) != value}


@cache
def _released() -> dict[str, str]:
    return dict(json.loads(RELEASED.read_bytes()))


def code_path(name: str) -> Path:
    folders = [_SOURCE] if is_winnows(name) else _import_path()
    return next((f / name for f in folders if (f / name).exists()), Path(name))


def code_hash(name: str) -> str:
    """A hash that is the same in every Python, and ignores comments, docstrings and layout."""
    if not (path := code_path(name)).exists():
        return ""
    return _parsed(path, stamp(path))[0] if path.suffix == ".py" else content_hash(path)[:16]


def _import_path() -> list[Path]:
    return [Path.cwd(), *(Path(entry).absolute() for entry in sys.path)]


def _imported_by(module: str, folders: tuple[Path, ...]) -> set[str]:
    """The files of a module and of all that it imports from some folders, at any depth."""
    found, pending, own_package = set[str](), [module], module.partition(".")[0]
    while pending:
        for folder, name in _module_files(wanted := pending.pop(), folders):
            package = wanted.partition(".")[0]
            is_followed = package == own_package or _is_of_the_project(package, folder)
            is_planning = name.startswith(_PLANNING) and not name.startswith(_COMPUTING)
            if is_followed and not is_planning and name not in found:
                found.add(name)
                nodes = _parsed(folder / name, stamp(folder / name))[1]
                pending += _imported_names(nodes, Path(name).parent.parts)
    return found


@cache
def _is_of_the_project(package: str, folder: Path) -> bool:
    """pip leaves a .dist-info folder beside whatever it installs."""
    is_library = package in sys.stdlib_module_names or any(folder.glob("*.dist-info"))
    return package != "winnow" and (folder == Path.cwd() or not is_library)


@cache
def _module_files(module: str, folders: tuple[Path, ...]) -> list[tuple[Path, str]]:
    """The files that importing `a.b` runs, as (folder, name): those of `a` and of `a.b`."""
    parts, found = module.split("."), []
    for stem in ("/".join(parts[:end]) for end in range(1, len(parts) + 1)):
        files = ((it, name) for it in folders for name in (f"{stem}/__init__.py", f"{stem}.py"))
        found += [(folder, name) for folder, name in files if (folder / name).is_file()][:1]
    return found


def _imported_names(nodes: Iterable[ast.AST], package: tuple[str, ...]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else ()
            prefix = [*parents, *filter(None, [node.module])]
            yield from (".".join([*prefix, alias.name]) for alias in node.names)


def parse_without_docstrings(path: Path) -> ast.Module:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise WinnowError(f"{path}, line {error.lineno}: {error.msg}. Mend the Python.") from None
    for node in _statements(tree):
        documentable = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documentable and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return tree


@cache
def _parsed(path: Path, _: tuple[int, int]) -> tuple[str, list[ast.AST]]:
    """The hash of a Python file as of some stamp, and its import statements."""
    tree = parse_without_docstrings(path)
    imports = [it for it in _statements(tree) if isinstance(it, ast.Import | ast.ImportFrom)]
    return digest(_canonical(tree)), [*imports]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Every run of Snakemake waits for this walk, so it skips the expressions."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _canonical(node: object) -> str:
    """Like `ast.dump`, but without the empty fields and f-string parts that Pythons differ in."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return f"f({','.join(it for it in map(_canonical, node.values) if it != repr(''))})"
    if isinstance(node, ast.AST):
        fields = (f"{name}={_canonical(value)}" for name, value in ast.iter_fields(node) if value)
        return f"{type(node).__name__}({','.join(fields)})"
    return f"[{','.join(map(_canonical, node))}]" if isinstance(node, list) else ascii(node)
