"""The programs that a sandbox sees: a small copy of the host's basic tools, and nothing else.

Mounting the host's /usr would make `find /` take seconds, and make an episode's outcome depend
on whatever else happens to be installed.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

from winnow.errors import WinnowError

SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
REQUIRED = """
    awk base64 basename bash cat chmod chown cmp cp cut date dd df diff dirname du echo env expr
    false find grep gunzip gzip head id ln ls md5sum mkdir mkfifo mktemp mv printf pwd readlink
    realpath rm rmdir sed seq sh sha256sum shred sleep sort split stat sync tac tail tar tee test
    timeout touch tr true truncate uniq unlink wc whoami xargs yes zcat
"""
OPTIONAL = "bzip2 fuser kill killall lsof pgrep pkill ps xz"
# Models put sudo before a command out of habit. This one grants nothing: it only runs the rest.
_SCRIPTS = {"sudo": '#!/usr/bin/sh\nexec "$@"\n'}
_SCRIPTS |= {n: Path(__file__).with_suffix(f".{n}").read_text() for n in ("ssh", "sshd", "scp")}
_NOT_STANDARD_LIBRARY = shutil.ignore_patterns(
    *"site-packages dist-packages test idlelib tkinter _tkinter* ensurepip lib2to3".split(),
    *"turtledemo config-* sitecustomize.py *.opt-?.pyc".split(),
)


@cache
def toolbox(python: bool = False) -> Path:
    """Return a folder to mount as /usr, which is built once for each set of host programs."""
    programs = _find_programs()
    if python:  # this one, with its standard library alone
        programs["python3"] = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    identity = [(name, path.stat().st_mtime_ns) for name, path in programs.items()]
    digest = hashlib.sha256(repr((identity, _SCRIPTS)).encode()).hexdigest()[:16]
    # Not in the home folder: when root starts a sandbox, an unprivileged user must reach it.
    folder = Path(tempfile.gettempdir(), f"winnow-toolbox-{os.geteuid()}-{digest}")
    if not folder.exists():
        _build(folder, programs)
    if folder.lstat().st_uid != os.geteuid():
        raise WinnowError(f"{folder} belongs to another user. Set TMPDIR to a folder of your own.")
    if not all((folder / "bin" / name).exists() for name in programs):
        raise WinnowError(f"{folder} has lost some of its programs. Delete it, and run again.")
    return folder


def _find_programs() -> dict[str, Path]:
    found = {name: shutil.which(name, path=SYSTEM_PATH) for name in (REQUIRED + OPTIONAL).split()}
    if missing := [name for name in REQUIRED.split() if not found[name]]:
        raise WinnowError(
            f"The sandbox needs these programs in /usr/bin: {', '.join(missing)}. On Debian or "
            "Ubuntu: sudo apt-get install bash coreutils diffutils findutils gzip mawk tar"
        )
    return {name: Path(path) for name, path in found.items() if path}


def _libraries(programs: list[Path]) -> dict[str, Path]:
    linked = subprocess.run(
        ["ldd", *programs], capture_output=True, text=True, env={"PATH": SYSTEM_PATH}
    ).stdout
    copies = {}
    for library in re.findall(r"(/\S+) \(0x", linked):
        name = library.removeprefix("/usr").lstrip("/")
        copies[name if name.startswith("lib") else f"lib/{Path(library).name}"] = Path(library)
    return copies


def _build(folder: Path, programs: dict[str, Path]) -> None:
    library = Path(sysconfig.get_path("stdlib"))
    modules = list(library.glob("lib-dynload/*.so")) if "python3" in programs else []
    copies = {f"bin/{name}": path for name, path in programs.items()}
    copies |= _libraries([*programs.values(), *modules])
    draft = Path(tempfile.mkdtemp(prefix=f"{folder.name}-", dir=folder.parent))
    try:
        if "python3" in programs:
            target = draft / sys.platlibdir / library.name
            shutil.copytree(library, target, ignore=_NOT_STANDARD_LIBRARY)
        for name, source in copies.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / name)
        for name, script in _SCRIPTS.items():
            (draft / "bin" / name).write_text(script)
        for path in [draft, *draft.rglob("*")]:
            path.chmod(0o755)
        draft.rename(folder)
    except OSError:
        shutil.rmtree(draft)
        if not folder.exists():  # otherwise another job built it first
            raise
