"""The steps of Python code: libraries, control flow and calls. Its own names are left out."""

import ast
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator

_LONGEST = 200_000  # characters
_LIBRARIES = sys.stdlib_module_names - {"typing", "sys", "__future__"} | {
    *"numpy pandas scipy sympy sklearn torch networkx requests matplotlib mpmath".split()
}
_EVERYWHERE = frozenset(
    "len range print int str float list bool isinstance input append enumerate super".split()
)
_CONSTRUCTS: dict[type, str] = {
    ast.While: "while loop",
    ast.If: "branch",
    ast.ListComp: "comprehension",
    ast.GeneratorExp: "comprehension",
    ast.SetComp: "set",
    ast.Set: "set",
    ast.DictComp: "dict",
    ast.Dict: "dict",
    ast.Slice: "slice",
    ast.Try: "try",
    ast.Assert: "assert",
    ast.Yield: "generator",
    ast.ClassDef: "class",
    ast.LShift: "bitwise",
    ast.RShift: "bitwise",
    ast.BitXor: "bitwise",
    ast.Mod: "modulo",
    ast.Pow: "power",
}
_DEFINES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_HINT = re.compile(
    r"^\s*(?:def \w+\(|import \w|from \S+ import |return |for .+:$|\w+ = .*\()", re.M
)


def is_python(text: str) -> bool:
    return bool(_HINT.search(text[:2000].replace("\n\n", "\n"))) and _parse(text) is not None


def python_steps(code: str) -> list[str]:
    """List each step once, where it first occurs."""
    if (tree := _parse(code)) is None:
        return ["broken python"]
    own = set(_own_names(tree))
    steps: list[str] = []
    pending: list[tuple[ast.AST, int, str]] = [(tree, 0, "")]  # with its loops and function
    while pending:
        node, loops, function = pending.pop()
        steps += _steps_of(node, loops, function, own)
        loops += isinstance(node, ast.For | ast.While)
        function = node.name if isinstance(node, ast.FunctionDef) else function
        pending += [(child, loops, function) for child in ast.iter_child_nodes(node)][::-1]
    return list(dict.fromkeys(steps)) or ["expression"]


def _parse(code: str) -> ast.Module | None:
    """Parse code, which may be just the indented body of the function in its prompt."""
    for source in (code, textwrap.dedent(code), _as_body(code)) if len(code) < _LONGEST else ():
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


def _as_body(code: str) -> str:
    """Wrap code in a function, and restore the indentation that its first line may have lost."""
    indents = re.findall(r"\n([ \t]+)\S", code)
    return f"def _():\n{min(indents, key=len, default=' ')}{code.lstrip()}"


def _own_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, _DEFINES):
            yield node.name
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.ImportFrom) and _package(node.module) not in _LIBRARIES:
            yield from (alias.asname or alias.name for alias in node.names)


def _package(module: str | None) -> str:
    return (module or "").split(".")[0]


def _steps_of(node: ast.AST, loops: int, function: str, own: set[str]) -> Iterator[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        modules = (
            [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
        )
        yield from (name for name in map(_package, modules) if name in _LIBRARIES)
    elif isinstance(node, ast.For):
        yield "nested loop" if loops else "for loop"
    elif isinstance(node, ast.Call):
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        if name and name == function and not name.startswith("__"):
            yield "recursion"
        elif name and name not in own and name not in _EVERYWHERE:
            yield name
    elif isinstance(node, ast.FunctionDef):
        if any("cache" in ast.dump(decorator) for decorator in node.decorator_list):
            yield "memoise"
    elif type(node) in _CONSTRUCTS:
        yield _CONSTRUCTS[type(node)]
