"""Keep DVC's cache, and the passwords in its config.local, out of the user's git repository."""

from pathlib import Path


def keep_out_of_git(folder: Path) -> None:
    """Write a .dvc folder's .gitignore, which DVC does only if it found git when it began."""
    file = folder / ".gitignore"
    listed = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    if absent := [it for it in ("/config.local", "/tmp", "/cache") if it not in listed]:
        file.write_text("\n".join([*listed, *absent, ""]), encoding="utf-8")
