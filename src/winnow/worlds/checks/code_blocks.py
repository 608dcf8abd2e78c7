"""Find the code in a reply, among its Markdown."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

_OPENING = re.compile(
    r"(`{3,}|^[ \t]*~{3,})[ \t]*([\w+#-]*)((?: +(?:title|name|file\w*)=\S+)?[ \t\r]*\n)?",
    re.MULTILINE,
)
_MOST_TRIES = 20


def code_blocks(
    reply: str, languages: re.Pattern[str], is_whole: Callable[[str], bool]
) -> list[str]:
    """List the blocks that are marked as in a language, and then those with no mark.

    A block ends at the first fence at which it `is_whole`, since a string in it may hold a fence.
    One that is never closed ends with the reply.
    """
    marked, unmarked, position = list[str](), list[str](), 0
    while opening := _OPENING.search(reply, position):
        is_code = languages.fullmatch(opening[2].lower()) if opening[2] else opening[3]
        if not (is_code or opening[3] or reply[: opening.start()][-1:] in ("", "\n")):
            position = opening.end()  # these backticks are within a sentence
            continue
        ends = list(islice(_ends(reply, opening), _MOST_TRIES))
        whole = (it for it in ends if is_code and is_whole(reply[opening.end() : it[0]]))
        end, position = next(whole, ends[0])
        if is_code and reply[opening.end() : end].strip():
            (marked if opening[2] else unmarked).append(reply[opening.end() : end])
    return marked + unmarked


def _ends(reply: str, opening: re.Match[str]) -> Iterator[tuple[int, int]]:
    fence = opening[1].strip()
    closing = re.compile(f"{fence[0]}{{{len(fence)},}}")
    yield from (it.span() for it in closing.finditer(reply, opening.end()))
    yield len(reply), len(reply)
