"""Which of the package's extras a command needs."""

from importlib.util import find_spec

from winnow.errors import WinnowError

_MODULES = {
    "retain": ("ribs",),
    "figures": ("pandas", "seaborn"),
    "study": ("snakemake", "dvc", "peft", "docker", "psutil", "math_verify", "ribs", "seaborn"),
}
_NEEDS = {"retain": "retain", "figures": "figures", "compare": "figures"}
_NEEDS |= dict.fromkeys(("run", "doctor", "fetch", "status", "restore", "archive"), "study")


def require_extra(command: str | None) -> None:
    extra = _NEEDS.get(command or "")
    if extra and (absent := [name for name in _MODULES[extra] if not find_spec(name)]):
        raise WinnowError(
            f"`winnow {command}` needs {absent[0]}, which the extra `{extra}` brings. Install "
            f"winnow again with it: in a clone, pip install '.[{extra}]'"
        )
