"""Move a disk's contents in and out of a sandbox."""

import io
import os
import stat
import tarfile
from collections.abc import Mapping

from winnow.sandbox.protocol import Entry, Kind

PINNED_TIME = 1_577_836_800  # 2020-01-01, so that `find -mtime` and gzip headers repeat
MAX_DEPTH = 32
USER = 1000
_TAR_TYPES: dict[Kind, bytes] = {
    "file": tarfile.REGTYPE,
    "directory": tarfile.DIRTYPE,
    "symlink": tarfile.SYMTYPE,
    "hardlink": tarfile.LNKTYPE,
}


def to_tar(entries: Mapping[str, Entry]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in sorted(entries, key=lambda path: (entries[path].kind == "hardlink", path)):
            entry = entries[path]
            member = tarfile.TarInfo(path.lstrip("/"))
            member.type, member.mode, member.mtime = _TAR_TYPES[entry.kind], entry.mode, PINNED_TIME
            member.uid = member.gid = USER
            if entry.kind == "file":
                member.size = len(entry.data)
            else:
                member.linkname = os.fsdecode(entry.data)
            archive.addfile(member, io.BytesIO(entry.data))
    return buffer.getvalue()


def from_tar(data: bytes, max_entries: int) -> tuple[dict[str, Entry], bool]:
    """Read `tar -cS .` in memory. Return its entries, and whether they describe all of it."""
    kinds = {code: kind for kind, code in _TAR_TYPES.items()}
    entries, complete = dict[str, Entry](), True
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for member in archive:
            path, kind = member.name.removeprefix("."), kinds.get(member.type)
            if len(entries) >= max_entries:
                return entries, False
            if not kind or not path.isprintable() or path.count("/") > MAX_DEPTH:
                complete = False
            elif path:
                target = member.linkname.removeprefix("." if kind == "hardlink" else "")
                content = data[member.offset_data : member.offset_data + member.size]
                entries[path] = Entry(kind, member.mode & 0o777, content or os.fsencode(target))
    return entries, complete


class DiskReader:
    """Reads an untrusted tree of files. It follows no link, and its size and depth are bounded."""

    def __init__(self, skip: frozenset[str], max_entries: int) -> None:
        self.entries: dict[str, Entry] = {}
        self.complete = True
        self._skip, self._max_entries = skip, max_entries
        self._first_names: dict[int, str] = {}

    def read(self, directory: int, prefix: str = "") -> None:
        for name in sorted(os.listdir(directory)):
            path = f"{prefix}/{name}"
            if len(self.entries) >= self._max_entries or path.count("/") > MAX_DEPTH:
                self.complete = False
                return
            if not name.isprintable():  # or not UTF-8: neither a survey nor JSON could hold it
                self.complete = False
            elif path not in self._skip:
                self._read_entry(directory, name, path)

    def _read_entry(self, directory: int, name: str, path: str) -> None:
        status = os.stat(name, dir_fd=directory, follow_symlinks=False)
        mode, sparse = status.st_mode & 0o777, status.st_size > 512 * status.st_blocks
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(name, dir_fd=directory)
            self.entries[path] = Entry("symlink", mode, os.fsencode(target))
        elif stat.S_ISDIR(status.st_mode):
            self.entries[path] = Entry("directory", mode)
            child = _open(directory, name, mode, needs=0o500)
            try:
                self.read(child, path)
            finally:
                os.close(child)
        elif first := self._first_names.get(status.st_ino):
            self.entries[path] = Entry("hardlink", self.entries[first].mode, os.fsencode(first))
        elif stat.S_ISREG(status.st_mode) and not sparse:
            self._first_names[status.st_ino] = path
            with os.fdopen(_open(directory, name, mode, needs=0o400), "rb") as file:
                self.entries[path] = Entry("file", mode, file.read())
        else:
            self.complete = False


def _open(directory: int, name: str, mode: int, needs: int) -> int:
    if mode & needs != needs:
        os.chmod(name, mode | needs, dir_fd=directory)
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=directory)
