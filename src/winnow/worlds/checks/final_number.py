"""Find which of a reply's numbers is its answer. A boxed or marked one wins over a later one."""

import re
from collections.abc import Iterator
from fractions import Fraction

from winnow.worlds.checks.numbers import Number, numbers_in, plain, with_han_numerals_in_digits

_MOST_MARKS = 20
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s*\{|<answer>")
_HASHES = re.compile(r"####(?=[^\n#]{0,40}\d)")
_PHRASE = re.compile(
    r"(?i)\b(?:answer|respuesta|réponse|antwort|resposta|ответ)(?: to [^.:\n]{1,60}?)?"
    r"(?: (?:is|would be|will be|es|est|ist|é)\b *:?| *[:=])|(?:答案|答え)(?:[是为為は]:?|:)|答:"
)
_BEFORE_THE_NUMBER = re.compile(
    r"(?i)(?:[\s*_`\"'{(+≈~]|\\approx|\\[a-z]+\{|about|approximately|exactly|[a-z] *=)*"
)
_WORKING_GOES_ON = re.compile(r"[ %]*(?:[-+*/x] *[\d(\\]|=)")
_LIST_ITEM = re.compile(r"\d+[.)] +\S")
_ANOTHER_ANSWER = re.compile(r"(?i)[ ,]*or +-?\d")
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
_WORDS = re.compile(r"\\(?:text|textrm|mathrm|mbox)\s*\{(?![^{}]*\bor\b)[^{}]*\}")
# The side of an equation such as x + y = 4, or of two answers such as x = 3, y = 4.
_IS_NO_NAME = re.compile(r"\b[a-z] ?[-+^]|[-+] ?[a-z]\b|\d[a-z]\b|\d(?:,| or| and) ?[a-z] *$")
_VARIABLE_OR_BASE = re.compile(r"_|(?![ghlmsACFJKLNVW])[A-Za-z](?![A-Za-z])")
_MATHS = re.compile(r"[-+*<>±≤≥≠π∞!]|\\(?:pi|pm|[lgn]eq?|infty)\b")


def final_number(reply: str) -> Fraction | None:
    """Return a reply's answer, or None if it has none, or if that is not one number."""
    for number in _marked(reply):
        return number
    text = plain(reply)
    numbers = list(numbers_in(text)) or list(numbers_in(with_han_numerals_in_digits(text)))
    bold = [it for it in _BOLD.finditer(reply) if re.search(r"\d", it[1])]
    if len(bold) == 1 and not re.search(r"(?s)[=\n].*\d", reply[bold[0].end() :]):
        inside = plain(bold[0][1]).strip()
        if [number.start for number in numbers_in(inside)] == [0]:
            return _alone(inside)
    return numbers[-1].value if numbers else None


def marked_number(reply: str) -> Fraction | None:
    """Return the number in a reply's last box or after its last mark, if that is what it holds."""
    return next(_marked(reply), None)


def _marked(reply: str) -> Iterator[Fraction | None]:
    """Yield the marked answers, the most binding first. None stands for one that is no number."""
    for box in list(_BOX.finditer(reply))[:-_MOST_MARKS:-1]:
        if (content := _content(reply, box)).strip(" .\n"):
            yield final_number(content) if box[0] == "<answer>" else _alone(plain(content))
    text = plain(reply)
    for pattern in (_HASHES, _PHRASE):
        for mark in list(pattern.finditer(text))[:-_MOST_MARKS:-1]:
            yield from _following(with_han_numerals_in_digits(text[mark.end() :]), mark[0])


def _content(reply: str, box: re.Match[str]) -> str:
    rest, depth = reply[box.end() :], 1
    if box[0] == "<answer>":
        return rest.partition("</answer>")[0].replace("<answer>", "")
    for brace in re.finditer(r"(?<!\\)[{}]", rest):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return rest[: brace.start()]
    return rest


def _alone(text: str) -> Fraction | None:
    """Read a box, which holds one number, perhaps after `x =` and before a unit."""
    *equated, text = re.split(r"(?<![<>!])=|≈|\\approx", text)
    if any(map(_IS_NO_NAME.search, equated)):
        return None
    text = with_han_numerals_in_digits(text.strip())
    if not (first := next(numbers_in(text), None)):
        return None
    before, after = text[: first.start].removeprefix("+"), _WORDS.sub(" ", text[first.end :])
    rest = re.sub(r"\^\{?-\d|[A-Za-z]-[A-Za-z]", "", f"{_WORDS.sub(' ', before)} {after}")
    is_more = _MATHS.search(rest) or any(numbers_in(after)) or before.endswith(("/", "^"))
    return None if is_more or _VARIABLE_OR_BASE.match(text, first.end) else first.value


def _following(text: str, mark: str) -> Iterator[Fraction | None]:
    """Yield the number that directly follows a mark, unless it only begins some working."""
    first: Number | None = next(numbers_in(text), None)
    if not (first and _BEFORE_THE_NUMBER.fullmatch(text, 0, first.start)):
        return
    is_heading = mark == "####" or "\n" in text[: first.start]
    if is_heading and _LIST_ITEM.match(text, first.start):
        return
    if not _WORKING_GOES_ON.match(text, first.end):
        yield None if _ANOTHER_ANSWER.match(text, first.end) else first.value
