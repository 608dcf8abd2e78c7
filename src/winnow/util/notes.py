"""What a reader tells the user besides its results."""

from dataclasses import dataclass, field


@dataclass
class Notes:
    """The remarks and warnings of one reading. Each line is kept once, in order."""

    read: dict[str, None] = field(default_factory=dict)  # what was taken for what
    warnings: dict[str, None] = field(default_factory=dict)

    def say(self, line: str) -> None:
        self.read[line] = None

    def warn(self, line: str) -> None:
        self.warnings[line] = None

    def warn_cut_short(self, place: str) -> None:
        self.warn(f"{place} is cut short, and was left out.")
