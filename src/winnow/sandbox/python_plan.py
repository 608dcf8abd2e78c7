"""Read a task's tests without running them: say how to run them all, or why that cannot be done."""

import ast
import builtins
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from winnow.errors import WinnowError

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_IMPORTABLE = {*sys.stdlib_module_names, "pytest", "solution"}
_FIXTURES = {"self", "cls", "request", "capsys", "monkeypatch", "tmp_path", "subtests"}
_HOOKS = re.compile(r"(async)?(set_?up|tear_?down)|__|runTest", re.IGNORECASE)
_PATCHABLE = ("solution.", "sys.stdout", "sys.stderr", "sys.stdin", "builtins.input")
_WITHIN_THE_CODE = re.compile(r"(warns|deprecated_call|assertWarns(Regex)?|assertLogs)$")
_OF_THE_PROCESS = re.compile(r"(chdir|setenv|delenv|putenv|environ\.update)$")
_PARSING = threading.Lock()  # Python 3.11 cannot build two syntax trees at once

warnings.filterwarnings("ignore", module="<tests>")  # such as for "\d" in a string


class UnusableTests(WinnowError):
    """Some of the tests would not be run, or could never pass."""


@dataclass(frozen=True)
class Plan:
    """How the checker runs some tests. They always run as a script first."""

    calls_check: bool  # `check(candidate)` is defined, and is to be called with the entry point
    needs_pytest: bool
    collected: list[str]  # the functions and classes that pytest must run
    not_collected: list[str]  # those named like tests that the script itself calls
    free_names: list[str]  # what the tests use and do not define, which the code must
    modules: list[str]  # the standard modules that they use and do not import
    builtins_under_test: list[str]  # the builtins that they call, if they name nothing of the code
    data_classes: list[str]  # their own classes that only hold data, which the code may use


@lru_cache(maxsize=1024)
def plan_of(tests: str, entry_point: str = "") -> Plan:
    try:
        with _PARSING:
            compile(tests, "<tests>", "exec", dont_inherit=True)
            tree = ast.parse(tests, "<tests>")
    except (SyntaxError, ValueError, RecursionError) as error:
        raise UnusableTests(f"`tests` is not Python ({error}). Mend it.") from None
    script = _Script(tree)
    if not script.used and "solution" not in script.imported:
        raise UnusableTests("`tests` use nothing of the code. Write them as Python, with asserts.")
    calls_check = any(map(script.is_uncalled_check, script.definitions.values()))
    if calls_check and not entry_point:
        raise UnusableTests(
            "`tests` define `check` and never call it. Name the function to check in `entry_point`."
        )
    named_like_tests = [it for it in script.definitions.values() if script.is_test(it)]
    collected = [it for it in named_like_tests if not script.calls(it)]
    for node, problem in script.problems(collected):
        raise UnusableTests(f"line {getattr(node, 'lineno', 1)} of `tests`: {problem}")
    unbound = script.used - script.bound
    modules = unbound & script.dotted & sys.stdlib_module_names
    free = unbound - modules - vars(builtins).keys() - {"__file__"}
    names_the_code = (
        free or entry_point or ("solution" in script.imported and "*" not in script.bound)
    )
    has_other_tests = any(name.startswith("test") for name in script.assigned_lambdas)
    return Plan(
        calls_check,
        bool(collected or has_other_tests or script.imported & {"pytest", "unittest"}),
        [it.name for it in collected if script.has_tests(it)],
        [it.name for it in named_like_tests if it not in collected],
        sorted(free),
        sorted(modules),
        [] if names_the_code else sorted(unbound & vars(builtins).keys()),
        [it.name for it in script.definitions.values() if _only_holds_data(it)],
    )


class _Script:
    def __init__(self, tree: ast.Module) -> None:
        self._tree, self._nodes = tree, list(ast.walk(tree))
        self.definitions = {it.name: it for it in _definitions_in(tree)}
        self.used, self.bound, self.dotted = set[str](), set[str](), set[str]()
        self.imported, self.assigned_lambdas, self._attributes = set[str](), set[str](), set[str]()
        self._from_the_code, self._imports_unnamed = set[str](), False
        for node in self._nodes:
            self.imported.update(_imports_of(node))
            if isinstance(node, ast.ImportFrom) and node.module == "solution":
                self._from_the_code.update(it.asname or it.name for it in node.names)
            elif isinstance(node, ast.ImportFrom):
                self._imports_unnamed |= node.names[0].name == "*"
            match node:
                case ast.Name(name, ast.Load()):
                    self.used.add(name)
                case ast.Name(name) | ast.arg(name) | ast.ExceptHandler(name=str(name)):
                    self.bound.add(name)
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    self.bound.add(name)
                case ast.alias(name, alias):
                    self.bound.add(alias or name.partition(".")[0])
                case ast.Attribute(owner, attribute):
                    self._attributes.add(attribute)
                    self.dotted.add(getattr(owner, "id", ""))
                case ast.Assign([ast.Name(name)], ast.Lambda()):
                    self.assigned_lambdas.add(name)

    def is_test(self, node: Definition) -> bool:
        """Whether pytest would collect a definition."""
        if not isinstance(node, ast.ClassDef):
            return node.name.startswith("test") and "fixture" not in _decorators(node)
        return self._is_test_case(node) or (
            node.name.startswith("Test")
            and "__init__" not in (it.name for it in _definitions_in(node))
        )

    def is_uncalled_check(self, node: Definition) -> bool:
        """Whether a definition is HumanEval's `check(candidate)`, left for the checker to call."""
        is_check = node is self.definitions.get("check") and "check" not in self.used
        return is_check and isinstance(node, ast.FunctionDef) and len(_parameters(node)) == 1

    def has_tests(self, node: Definition) -> bool:
        return not isinstance(node, ast.ClassDef) or any(map(self.is_test, _definitions_in(node)))

    def calls(self, node: Definition) -> bool:
        """Whether the script sees to a function: as a helper, or in a call that it cannot catch."""
        if isinstance(node, ast.ClassDef) or node.decorator_list:
            return False
        if _parameters(node) - self._fixtures():
            return node.name in self.used
        return isinstance(node, ast.FunctionDef) and any(
            isinstance(it, ast.Expr) and ast.unparse(it) == f"{node.name}()"
            for it in _always_run(self._tree.body)
        )

    def problems(self, collected: list[Definition]) -> Iterator[tuple[ast.AST, str]]:
        # An import may be optional, and a comparison may be there for the error that it raises.
        guarded = {it for n in self._nodes if isinstance(n, ast.Try | ast.With) for it in n.body}
        for node in self._nodes:
            for module in () if node in guarded else _imports_of(node):
                if module == "doctest":
                    yield node, "a doctest that fails raises no error. Write it as an assert."
                if module not in _IMPORTABLE:
                    cure = "Tests can import the standard library, pytest and `solution`."
                    yield node, f"`{module}` is not in the sandbox. {cure}"
            is_comparison = isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare)
            if is_comparison and node not in guarded:
                yield node, "this comparison checks nothing. Put `assert` before it."
            if problem := self._checks_nothing(node) or _cannot_be_seen(node):
                yield node, problem
            if problem := self._cannot_work(node):
                yield node, problem
            if (target := _patched(node)) and not target.startswith(_PATCHABLE):
                cure = f"Patch only {', '.join(_PATCHABLE[1:])} or a name in `solution`."
                yield node, f"a patch of `{target}` would not reach the code. {cure}"
        yield from self._never_run(self._tree, collected)

    def _checks_nothing(self, node: ast.AST) -> str | None:
        match node:
            case ast.Assert(ast.Tuple([_, *_])):
                return "an assert of a tuple is always true. Take away the outer brackets."
            case ast.Assert(ast.GeneratorExp()):
                return "an assert of a generator is always true. Put `all` before its brackets."
            case ast.Try(body, [*_, last]) if _only_prints_failures(last):
                if any(_is_check(it) for statement in body for it in ast.walk(statement)):
                    return "a failure that is caught and printed checks nothing. Raise it again."
            case ast.Expr(ast.Call(ast.Name("print"), [*_, ast.Compare()])):
                if not any(map(_is_check, self._nodes)):
                    return "a comparison that is only printed checks nothing. Write `assert`."
            case ast.Expr(ast.Call(ast.Name(name))) if name in self.definitions:
                called = self.definitions[name]
                is_lazy = isinstance(called, ast.AsyncFunctionDef) or _yields(called)
                is_left = not (called.decorator_list or self.is_test(called))
                if is_lazy and is_left and _asserts(called):
                    return f"this call only starts `{name}`. Await it, or loop over it."
        return None

    def _cannot_work(self, node: ast.AST) -> str | None:
        """Find what would fail every program, since the code is in a process of its own."""
        if isinstance(node, ast.AsyncFunctionDef) and "fixture" in _decorators(node):
            return "pytest runs no `async` fixture. Await it within the test."
        if isinstance(node, ast.ClassDef):
            own = (self.bound - self._from_the_code) | vars(builtins).keys()
            for base in (ast.unparse(it) for it in node.bases):
                is_free = base.isidentifier() and base not in own and not self._imports_unnamed
                if is_free or base.startswith("solution."):
                    return f"tests cannot subclass the code's `{base}`. Have the code do that."
        if _changes_the_process(node):
            cure = "Pass the path or the value as an argument."
            return f"the code does not share the tests' folder or environment. {cure}"
        return None

    def _never_run(
        self, scope: ast.AST, collected: list[Definition]
    ) -> Iterator[tuple[ast.AST, str]]:
        body = getattr(scope, "body", [])
        for node in _definitions_in(scope):
            later = body[body.index(node) + 1 :] if node in body else []
            twin = next((it for it in later if getattr(it, "name", "") == node.name), None)
            if twin and _asserts(node) and not _uses(later[: later.index(twin)], node.name):
                yield twin, f"`{node.name}` is defined twice, so the first never runs. Rename one."
            if isinstance(node, ast.ClassDef):
                runs = node in collected or self._is_inherited(node)
                tests = [it for it in _definitions_in(node) if runs and self.is_test(it)]
                yield from self._never_run(node, tests)
                continue
            yield from self._never_run(node, [])
            if node in collected or self.is_uncalled_check(node):
                yield from self._cannot_run(node, scope)
            elif self._leads_to_checks(node) and not self._may_be_called(node, scope):
                cure = "Call it, or name it test_… in the module or in a class named Test…."
                yield node, f"`{node.name}` holds checks, and would never run. {cure}"

    def _cannot_run(self, test: Function, scope: ast.AST) -> Iterator[tuple[ast.AST, str]]:
        for node in _own_nodes(test):
            if isinstance(node, ast.Return) and isinstance(node.value, ast.Compare):
                yield node, "what a test returns is ignored. Write `assert` for `return`."
        if _yields(test):
            yield test, f"`{test.name}` yields, so its checks would never run. Use a loop."
        marks = _decorators(test) + _decorators(scope)
        unknown = _parameters(test) - self._fixtures() - set(re.findall(r"\w+", marks))
        if isinstance(scope, ast.ClassDef) and "staticmethod" not in marks:
            unknown -= {it.arg for it in test.args.args[:1]}  # `self`, under any name
        is_supplied = self.is_uncalled_check(test) or "patch" in marks
        is_supplied |= bool({"pytestmark", "pytest_generate_tests"} & self.bound)
        if unknown and not is_supplied:
            cure = "Call it, or define that fixture."
            yield test, f"nothing gives `{test.name}` its argument `{min(unknown)}`. {cure}"

    def _leads_to_checks(self, node: Function) -> bool:
        helpers = (it for it in self.definitions.values() if _asserts(it) and not self.is_test(it))
        return _asserts(node) or any(_uses(node.body, it.name) for it in helpers)

    def _may_be_called(self, node: Function, scope: ast.AST) -> bool:
        if isinstance(scope, ast.ClassDef):
            is_mentioned = node.name in self._attributes
            is_mentioned |= scope.name in self.used and not node.name.startswith("test")
        else:
            is_mentioned = node.name in self.used or self.is_uncalled_check(node)
        return is_mentioned or bool(_HOOKS.match(node.name)) or "fixture" in _decorators(node)

    def _fixtures(self) -> set[str]:
        functions = (it for it in self._nodes if isinstance(it, Function))
        own = (f"{it.name} {_decorators(it)}" for it in functions if "fixture" in _decorators(it))
        return _FIXTURES | set(re.findall(r"\w+", " ".join(own)))

    def _is_test_case(self, node: ast.ClassDef) -> bool:
        parents = (self.definitions.get(ast.unparse(base)) for base in node.bases)
        return any(ast.unparse(base).endswith("TestCase") for base in node.bases) or any(
            isinstance(it, ast.ClassDef) and it.lineno < node.lineno and self._is_test_case(it)
            for it in parents
        )

    def _is_inherited(self, node: ast.ClassDef) -> bool:
        classes = (it for it in self.definitions.values() if isinstance(it, ast.ClassDef))
        return any(self.is_test(it) and node.name in map(ast.unparse, it.bases) for it in classes)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Walk a scope, without entering the functions and classes that it defines."""
    pending = list(ast.iter_child_nodes(scope))[::-1]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, Definition):
            pending += list(ast.iter_child_nodes(node))[::-1]


def _definitions_in(scope: ast.AST) -> list[Definition]:
    return [node for node in _own_nodes(scope) if isinstance(node, Definition)]


def _always_run(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if (
            isinstance(statement, ast.If)
            and ast.unparse(statement.test) == "__name__ == '__main__'"
        ):
            yield from statement.body
        yield statement


def _uses(statements: list[ast.stmt], name: str) -> bool:
    return any(getattr(it, "id", "") == name for each in statements for it in ast.walk(each))


def _asserts(node: Definition) -> bool:
    nodes = ast.walk(node) if isinstance(node, ast.ClassDef) else _own_nodes(node)
    return any(map(_is_check, nodes))


def _is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Raise):
        return bool(node.exc and ast.unparse(node.exc).startswith("AssertionError"))
    match node:
        case ast.If(ast.Compare(ast.Call(ast.Name(name))), [ast.Raise()]):
            return name not in vars(builtins)
    return isinstance(node, ast.Assert) or bool(
        re.match("assert|(raises|fail)$", getattr(node, "attr", ""))
    )


def _only_prints_failures(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    only_prints = all(ast.unparse(it).startswith("print(") for it in handler.body)
    return caught in ("AssertionError", "Exception") and only_prints


def _only_holds_data(node: Definition) -> bool:
    """Whether a class is one such as `ListNode`, from which the code could learn no answer."""
    if not isinstance(node, ast.ClassDef) or node.bases or node.name.startswith("Test"):
        return False
    if {it.name for it in _definitions_in(node)} - {"__init__", "__repr__", "__eq__"}:
        return False
    nodes = list(ast.walk(node))
    parameters = {it.arg for it in nodes if isinstance(it, ast.arg)}
    stored = [it.value for it in nodes if isinstance(it, ast.Assign | ast.AnnAssign) and it.value]
    stored += [value for it in nodes if isinstance(it, ast.arguments) for value in it.defaults]
    parts = [part for value in stored for part in ast.walk(value)]
    names = {it.id for it in parts if isinstance(it, ast.Name)}
    return names <= parameters and not any(it.value for it in parts if isinstance(it, ast.Constant))


def _changes_the_process(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(ast.Attribute(attr="environ"), _, ast.Store()):
            return True
        case ast.Call(ast.Attribute(attr="dict"), [first, *_]):
            return "environ" in ast.unparse(first)
        case ast.Call(ast.Attribute() as called):
            return bool(_OF_THE_PROCESS.search(ast.unparse(called)))
    return False


def _yields(node: Definition) -> bool:
    return any(isinstance(it, ast.Yield | ast.YieldFrom) for it in _own_nodes(node))


def _cannot_be_seen(node: ast.AST) -> str | None:
    """Find a check of what stays in the code's process, which no code could pass."""
    if isinstance(node, ast.Call) and _WITHIN_THE_CODE.match(getattr(node.func, "attr", "")):
        return "tests cannot see the code's warnings or logs. Check what it returns or raises."
    match node:
        case ast.Call(ast.Attribute(attr=name), [ast.Name("SystemExit"), *_]) if "aises" in name:
            return "code that exits always fails. Have it raise another error."
    return None


def _decorators(node: ast.AST) -> str:
    return " ".join(map(ast.unparse, getattr(node, "decorator_list", ()))) + " "


def _parameters(function: Function) -> set[str]:
    """Name the parameters that have no default."""
    names = [it.arg for it in (*function.args.posonlyargs, *function.args.args)]
    return set(names[: len(names) - len(function.args.defaults)])


def _imports_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return ["." * node.level + (node.module or "").partition(".")[0]]
    return [it.name.partition(".")[0] for it in node.names] if isinstance(node, ast.Import) else []


def _patched(node: ast.AST) -> str | None:
    match node:
        case ast.Call(ast.Name("patch") | ast.Attribute(attr="patch" | "setattr"), [first, *_]):
            is_text = isinstance(first, ast.Constant) and isinstance(first.value, str)
            return str(ast.literal_eval(first)) if is_text else None
    return None
