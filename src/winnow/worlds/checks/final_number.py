"""Find which of a reply's numbers is its answer. A boxed or marked one wins over a later one."""

import re
from collections.abc import Iterator
from fractions import Fraction

from winnow.worlds.checks.numbers import (
    Number,
    numbers_in,
    plain,
    with_han_numerals_in_digits,
    with_opening_words_in_digits,
)

_MOST_MARKS = 20
_CLOSING_TAGS = {"<|begin_of_box|>": "<|end_of_box|>"} | {
    f"<{name}>": f"</{name}>" for name in ("answer", "ANSWER", "final_answer", "SOLUTION")
}
# JSON reads the \b of an unescaped \boxed as a backspace.
_BOX = re.compile(
    r"(?:\bboxed|\x08oxed|\\fbox|\\framebox)\s*\{|" + "|".join(map(re.escape, _CLOSING_TAGS))
)
_BOX_WITHOUT_BRACES = re.compile(r"\\boxed +(-?\d[\d.,]*+)(?= *(?:\$|\\[)\]]|\n|\Z))")
_BETWEEN_TWO_ANSWERS = re.compile(r"(?:[\s$,]|\\[() ]|\\q?quad|\\text\{|\}|\bor\b|\band\b)+\\?")
_HASHES = re.compile(r"####(?=[^\n#]{0,40}\d)")
_PHRASE = re.compile(
    r"(?i)\b(?:answer|final result|respuesta|réponse|antwort|resposta|ответ)(?: to [^.:\n]{1,60}?)?"
    r"(?: (?:is|(?:would|will|should|must) be|es|est|ist|é)\b *:?|[\"']? *[:=→])"
    r"|\bfinal answer *(?=\n)"
    r"|(?m:^[# ]*(?:final )?answer(?: *(?=\n)| - ))"
    r"|(?:答案|答え|정답)(?:[是为為は은]:?|:)|答:"
)
_BEFORE_THE_NUMBER = re.compile(
    r"(?i)(?:[\s*_`\"'{(+≈~]|\\approx|\\[a-z]+\{|[a-z] *=|about|approximately|roughly|exactly"
    r"|therefore,?|thus|then|indeed|just|simply|actually|still|equal to)*"
)
_WORKING_GOES_ON = re.compile(r"[ %]*(?:[-+*/x] *[\d(\\]|=)")
_LIST_ITEM = re.compile(r"\d+[.)] +\S")
_OR = re.compile(r"(?i)[ ,]*(?:\\text\{ *)?or\b[ }]*")
_MORE_OF_A_LIST = re.compile(r"(?:(?:,? and|,? or|,) -?\d++(?:\.\d+)?)+ *(?:[.\n]|\Z)")
_RANGE_OR_TIME = re.compile(
    r"(?:-|:| to (?!\d+ (?:decimal|sig|d\.?p|s\.?f)))\d[^=\n]*(?:\n(?!\s*=)|\Z)"
)
_DENIED = re.compile(r"\bnot $")
_NOT_ONE_VALUE = re.compile(r"(?:±|\\pm|\bbetween [\d.,]+ and) ?$")
_IS_NO_ANSWER = re.compile(r"(?i)\b(?:not|than|step)\b|±|\\pm|: *$")
_BOLD = re.compile(r"((?<![\w-])[-\u2212])?\*\*([^*\n]+)\*\*")
_WORDS = re.compile(r"\\(?:text|textrm|mathrm|mbox)\s*\{(?![^{}]*\bor\b)[^{}]*\}")
# The side of an equation such as x + y = 4, or of two answers such as x = 3, y = 4.
_IS_NO_NAME = re.compile(r"\b[a-z] ?[-+^]|[-+] ?[a-z]\b|\d[a-z]\b|\d(?:,| or| and) ?[a-z] *$")
_VARIABLE_OR_BASE = re.compile(
    r"_|(?:(?![ghlmsACFJKLNVW])[A-Za-z]|abc?|[xy][yz]+)(?![A-Za-z])"
    r"| ?(?:\\(?:alpha|beta|gamma|theta|lambda|phi|omega|sigma)\b|[\u03b1-\u03b3θλφω])"
)
_MATHS = re.compile(r"[-+*<>±≤≥≠π∞!]|\\(?:pi|pm|[lgn]eq?|infty)\b")


def final_number(reply: str) -> Fraction | None:
    """Return a reply's answer, or None if it has none, or if that is not one number."""
    for number in _marked(reply):
        return number
    text = plain(reply)
    if not any(numbers_in(text)):
        text = with_opening_words_in_digits(with_han_numerals_in_digits(text))
    numbers = [it for it in numbers_in(text) if not _follows(_DENIED, text, it)]
    bold = [it for it in _BOLD.finditer(reply) if re.search(r"\d", it[2])]
    if len(bold) == 1 and not re.search(r"(?s)[=\n].*\d", reply[bold[0].end() :]):
        inside = plain((bold[0][1] or "") + bold[0][2]).strip()
        if [number.start for number in numbers_in(inside)] == [0]:
            return _alone(inside)
    if not numbers or _follows(_NOT_ONE_VALUE, text, numbers[-1]):
        return None
    return numbers[-1].value


def _follows(words: re.Pattern[str], text: str, number: Number) -> bool:
    return bool(words.search(text, max(0, number.start - 40), number.start))


def marked_number(reply: str) -> Fraction | None:
    """Return the number in a reply's last box or after its last mark, if that is what it holds."""
    return next(_marked(reply), None)


def _marked(reply: str) -> Iterator[Fraction | None]:
    """Yield the marked answers, the most binding first. None stands for one that is no number."""
    reply = _BOX_WITHOUT_BRACES.sub(r"\\boxed{\1}", reply)
    boxes = [(box, _content(reply, box)) for box in list(_BOX.finditer(reply))[-_MOST_MARKS:]]
    filled = [(box, content) for box, content in boxes if content.strip(" .\n")]
    if filled:
        value = _boxed(*filled[-1])
        for box, content in filled[-2:-1]:  # as in "\boxed{5} or \boxed{6}"
            between = reply[box.end() + len(content) + 1 : filled[-1][0].start()]
            is_listed = _BETWEEN_TWO_ANSWERS.fullmatch(between) and re.search(",|or|and", between)
            value = None if is_listed and _boxed(box, content) != value else value
        yield value
    text = plain(reply)
    for pattern in (_HASHES, _PHRASE):
        for mark in list(pattern.finditer(text))[:-_MOST_MARKS:-1]:
            rest = with_opening_words_in_digits(with_han_numerals_in_digits(text[mark.end() :]))
            yield from _following(rest, mark[0])
            if pattern is _PHRASE and _concludes(mark):
                yield from _in_a_sentence(rest)


def _concludes(mark: re.Match[str]) -> bool:
    """Whether a label such as `Answer:` comes after the working, which it could also open."""
    before, after = mark.string[: mark.start()], mark.string[mark.end() :]
    is_label = mark[0].endswith(":") or after.startswith("\n")
    is_final = "final" in (before[-6:] + mark[0]).lower()
    has_worked = "=" in before and "=" not in after
    return is_label and (is_final or has_worked)


def _in_a_sentence(text: str) -> Iterator[Fraction | None]:
    """Yield the only number of a text's first line, as in "She has 42 apples."."""
    line = text.strip().partition("\n")[0]
    numbers = list(numbers_in(line))
    if len(numbers) == 1 and not (_LIST_ITEM.match(line) or _IS_NO_ANSWER.search(line)):
        yield numbers[0].value


def _boxed(box: re.Match[str], content: str) -> Fraction | None:
    return final_number(content) if box[0] in _CLOSING_TAGS else _alone(plain(content))


def _content(reply: str, box: re.Match[str]) -> str:
    rest, depth = reply[box.end() :], 1
    if box[0] in _CLOSING_TAGS:
        return rest.partition(_CLOSING_TAGS[box[0]])[0].replace(box[0], "")
    for brace in re.finditer(r"(?<!\\)[{}]", rest):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return rest[: brace.start()]
    return rest


def _alone(text: str) -> Fraction | None:
    """Read a box, which holds one number, perhaps after `x =` and before a unit."""
    *equated, text = re.split(r"(?<![<>!])=|≈|\\approx", text)
    if any(map(_IS_NO_NAME.search, equated)):
        return None
    text = with_opening_words_in_digits(with_han_numerals_in_digits(text.strip()))
    if not (first := next(numbers_in(text), None)):
        return None
    is_pair = text.startswith(("(", "[")) and "," in text[first.start : first.end]
    if is_pair or re.search(r"\b(?:not|than)\b", text[: first.start]):
        return None
    if alternative := _OR.match(text, first.end):
        others = [it.value for it in numbers_in(text[alternative.end() :])]
        if others != [first.value]:
            return None
        text = text[: first.end]
    before, after = text[: first.start].removeprefix("+"), _WORDS.sub(" ", text[first.end :])
    rest = re.sub(r"\^\{?-\d|[A-Za-z][-*][A-Za-z]", "", f"{_WORDS.sub(' ', before)} {after}")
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
    listed = _MORE_OF_A_LIST.match(text, first.end)
    others = {it.value for it in numbers_in(listed[0])} - {first.value} if listed else None
    if others or _RANGE_OR_TIME.match(text, first.end):
        yield None
    elif not _WORKING_GOES_ON.match(text, first.end):
        alternative = _OR.match(text, first.end)
        second = next(numbers_in(text[alternative.end() :]), None) if alternative else None
        yield None if second and second.start == 0 and second.value != first.value else first.value
