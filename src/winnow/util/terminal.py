"""Show text that a model wrote on a terminal, without letting it steer the terminal."""

import re

# Control characters but the line feed, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def visible(text: str) -> str:
    r"""Write each unsafe character as its escape, such as `\x1b`, so that it can be seen."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.expandtabs(4))


def quoted(text: str) -> list[str]:
    """Set each line off with a bar, so that none can pass for winnow's own output."""
    return [f"  | {line}".rstrip() for line in visible(text).split("\n")]


def one_line(text: str, width: int) -> str:
    line = visible(" ".join(text.split()))
    return line if len(line) <= width else f"{line[: width - 3]}..."
