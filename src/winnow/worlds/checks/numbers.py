"""Read numbers as people and models write them. Every value is an exact fraction."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from winnow.worlds.checks.text import normal_form

_LARGEST_EXPONENT = 10_000
_LONGEST = 20_000  # characters of one number
_MILLIONTH = Fraction(1, 10**6)
_DIGITS_OF_A_FLOAT = 15

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SIGNS = str.maketrans("\u066b\u066c\u2044\u00f7\u00d7\u00b7\u22c5\u2796", ".,//***-")
_CURRENCIES = "Rs\\.?|Rp\\.?|RMB?|USD|EUR|GBP|INR|CHF|JPY|CNY|AUD|CAD"
_UNIT = r"\\(?:text|mathrm)\{[A-Za-z ]+\}(?:\^\{?\d\}?)?|(?:k[gm]|[cm]m|mi|ft|hr?|min|sec|mol)"
_KOREAN_UNITS = str.maketrans("백천만억", "百千万亿")
# Each rewrites one way to write a thing as the plainest way, in this order.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<![^\S\n])[^\S\n]*\n\s*", "\n"),
        (r"[^\S\n]{2,}", "  "),
        (r"(?<=\d)\*\*(?=\d)|(?<=[*x ]10)\*\*(?=-\d)", "^"),
        (r"\*\*", ""),
        (r"<sup>([-+]?\d+)</sup>", r"^{\1}"),
        (r"<sub>(\d+)</sub>", r"_{\1}"),
        (r"(?<![\d.])(\d\d++|\d++\.\d++)k\b(?!\$)", r"\1 thousand"),
        (r"(?<=\d)(?:,\\,| ?\{,\} ?)(?=\d{3}(?!\d))", ","),
        (r"\\textminus ?|(?<=[$({])-\\[,;: ]", "-"),
        (rf"\\[dt]?frac\{{(?:{_UNIT})\}}\{{(?:{_UNIT}|s)\}}", " "),
        (r"(?<=[A-Za-z]\}) *\\cdot *(?=\\(?:text|mathrm)\{)", " "),
        (r"(?<=\d) and (?=1/[2348]\b(?![./]?\d| of))", " "),
        (r"(\$\d[\d,.]*+)[kK]\b(?!\$)", r"\1 thousand"),
        (r"(\$\d[\d,.]*+)M\b(?!\$)", r"\1 million"),
        (r"(\$\d[\d,.]*+)(?:B|bn)\b(?!\$)", r"\1 billion"),
        (r"\\(?:left|right|displaystyle|[bB]igg?[lr]?)\b|\\!|\\[()\[\]]", ""),
        (r"\\[,;: ]|\\q?quad|\\thinspace|(?<=\d)~", " "),
        (r"(?:\b[A-Z]{1,3}(?=\\?\$ ?-?\d))?\\?\$|\\(?:pounds|euro|yen)\b", ""),
        (rf"(?<![A-Za-z])(?:{_CURRENCIES}) ?(?=\d)", ""),
        (r"\\(?:text|math)(?:bf|rm|it|sf|tt|normal)?\s*\{([-\d., ]*)\}", r"\1"),
        (r"\{([,.-])\}", r"\1"),
        (r"\\(?:times|cdot)(?![a-z])", "*"),
        (r"\^\s*\{?\\circ\}?", "°"),
        (r"\^\{*(?:\\[a-z]+\{)?(st|nd|rd|th)\}+", r"\1"),
        (r"(?<![\w.])(\d+) *\\over *(\d+)", r"\\frac{\1}{\2}"),
        (r"\\text\{ *(negative|minus) *\}", r"\1 "),
        (
            r"\\(?:[dtcs]|nice)?frac\s*(?:\{([^{}]*)\}|(\d))\s*(?:\{([^{}]*)\}|(\d))",
            r"\\frac{\1\2}{\3\4}",
        ),
        (r"(?i)\bnegative +(?=\d)|(?<![\d)] )\bminus +(?=\d)|[负負]|マイナス ?|마이너스 ?", " -"),
        (r"(^|=|\bis|:) *- +(?=[\d\\])", r"\1 -"),
    )
]
_SCALES = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9}
_SCALES |= {"trillion": 12}
_HAN_DIGITS, _HAN_UNITS = "零〇一二两三四五六七八九", "十百千万萬亿億"
# Digits in groups of three, in India's groups, with a decimal comma, and then plain ones.
_DECIMAL = r"""(?:
      [1-9]\d{0,2}(?:(?:,\d{3})+|(?:\ \d{3}(?!\d))++(?!,\d)|(?:'\d{3})+|(?:_\d{3})+)
        (?!\d)(?:\.\d+)?(?!,\d{3}\b)
    | [1-9]\d?(?:,\d\d)+,\d{3}(?!\d)(?:\.\d+)?
    | (?P<european>[1-9]\d{0,2}(?:(?:[. ]\d{3})+,\d+|(?:\.\d{3}){2,}(?!\d))
        | (?<!\d,)(?<![(\[])\d+,\d+(?![\d)\]]|[,.]\d))
    | \d+(?:\.\d+)? | (?<![\w.])\.\d+ )"""
_PLAIN = r"-?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)"
_EXPONENT = r"\s*\^\s*(?:\{\s*[-+]?\d+\s*\}|\([-+]?\d+\)|[-+]?\d+(?!\.\d))"
# A number is a mixed or plain fraction, a repeating decimal, or a decimal with any power or
# divisor. Formulas, names and the powers of units are matched too, to keep their digits out.
_TOKEN = re.compile(
    rf"""
    (?P<minus>(?<![A-Za-z\d)}}%-])-)?
    (?:
        (?:(?P<whole>\d+)\ ?)?\\frac\{{\s*(?P<above>{_PLAIN})\s*\}}\{{\s*(?P<below>{_PLAIN})\s*\}}
      | (?P<units>\d+)\ (?P<part>\d{{1,2}}/\d{{1,3}})(?![\d/]|\.\d)
      | (?P<start>\d+\.\d*)\\(?:overline|bar)\{{(?P<period>\d+)\}}
      | (?P<han>(?:\d+(?:\.\d+)?\ ?[{_HAN_UNITS}]+)+(?:\d+(?![\d.]))?)
      | (?P<decimal>{_DECIMAL})
        (?: [eE](?P<e>[-+]?\d+) | \s*[*x]\s*10(?P<tens>{_EXPONENT}) | (?P<power>{_EXPONENT})
          | \ ?/\ ?(?P<divisor>{_PLAIN}) )?
    )
    (?P<scales>(?:\s*(?:\\text\{{\s*)?(?i:{"|".join(_SCALES)})s?\b)*)
    (?P<symbolic>\s*(?:\\pi|π|(?=\)?\^|\\sqrt|√))|[ikxyz](?![A-Za-z\d]))?
    | (?P<formula>(?:\\(?:sqrt|frac|binom|log|ln|sin|cos|tan)(?![a-z])|√)
        (?:\[\d+\]|_\d+|\ ?\d+|\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}|\([^()]*\))* )
    | [\^_]\s*(?:\{{[^{{}}]*\}}|\([-+]?\d+\)|[-+]?\d+) | [A-Za-z]+\d*
    """,
    re.VERBOSE,
)
_HAN_NUMERAL = re.compile(
    rf"(?<![\d{_HAN_UNITS}])(?<!\d )([{_HAN_DIGITS}十][{_HAN_DIGITS}{_HAN_UNITS}]*)"
    rf"(?:[点點]([{_HAN_DIGITS}]+))?"
)
_UNDER_TWENTY = "zero one two three four five six seven eight nine ten eleven twelve thirteen "
_UNDER_TWENTY += "fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_UNDER_TWENTY.split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SMALL = rf"(?:(?:{_TENS.replace(' ', '|')})[- ])?(?:{'|'.join(_WORDS)})"
_IN_WORDS = re.compile(
    rf"(?i)\s*(?:\\text\{{)?((?:negative |minus )?{_SMALL}"
    rf"(?:(?: (?:{'|'.join(_SCALES)})){{1,2}}(?:(?: and)? {_SMALL})?){{0,8}})"
    r"(?=[.!}\n]|\s*\Z)"
)


class Number(NamedTuple):
    """A number and its place in a plain text. A formula such as 2π has no value."""

    value: Fraction | None
    start: int
    end: int


def plain(text: str) -> str:
    """Rewrite a text with ASCII digits and signs, no currencies, and little of LaTeX."""
    if not text.isascii():
        text = re.sub("[⁰¹²³⁴-⁹⁻⁺]+", lambda it: f"^{{{it[0].translate(_SUPERSCRIPTS)}}}", text)
        text = "".join(map(_plain_character, normal_form(text))).translate(_SIGNS)
        text = re.sub(r"(?<=\d)[백천만억]+(?: (?=\d+[백천만]))?", _in_han_units, text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _in_han_units(korean: re.Match[str]) -> str:
    return korean[0].strip().translate(_KOREAN_UNITS)


def _plain_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if unicodedata.decomposition(character).startswith("<fraction>"):
        above, _, below = unicodedata.normalize("NFKC", character).partition("\u2044")
        return f"\\frac{{{above}}}{{{below}}}"
    return "$" if unicodedata.category(character) == "Sc" else character


def with_han_numerals_in_digits(text: str) -> str:
    """Write 十二 as 12. These characters are in common words too, so `plain` leaves them."""

    def in_digits(found: re.Match[str]) -> str:
        decimals = "".join(str(_han_character(it)) for it in found[2] or "")
        return f"{_han_value(found[1][:100])}{decimals and '.'}{decimals}"

    text = _HAN_NUMERAL.sub(in_digits, text)
    return re.sub(r"(?<!\d)(\d+)分之(\d+)", r"\2/\1", text)


def with_opening_words_in_digits(text: str) -> str:
    """Write "forty-two" as 42, if a text opens with that as a whole sentence or a whole box."""
    if not (found := _IN_WORDS.match(text)):
        return text
    parts: list[int] = []
    for word in re.findall("[a-z]+", found[1].lower()):
        if word in _SCALES:
            parts.append(_take_smaller(parts, 10 ** _SCALES[word]) * 10 ** _SCALES[word])
        elif word in _WORDS:
            parts.append(_WORDS[word])
    sign = -1 if found[1].lower().startswith(("negative", "minus")) else 1
    return f"{text[: found.start(1)]}{sign * sum(parts)}{text[found.end(1) :]}"


def _take_smaller(parts: list[int], unit: int) -> int:
    """Remove and add up the last parts that a unit such as a thousand multiplies."""
    total = 0
    while parts and parts[-1] < unit:
        total += parts.pop()
    return total


def numbers_in(plain_text: str) -> Iterator[Number]:
    for token in _TOKEN.finditer(plain_text):
        if token["scales"] is not None or token["formula"]:
            try:
                is_number = (
                    not token["formula"] and token["symbolic"] is None and len(token[0]) < _LONGEST
                )
                value = _value(token) if is_number else None
            except (ArithmeticError, ValueError):
                value = None
            yield Number(value, *token.span())


def number_of(written: object) -> Fraction | None:
    """Read a task's own number. It must be nothing else, and a decimal comma is not guessed at."""
    if isinstance(written, int | float):
        is_number = not isinstance(written, bool) and written - written == 0
        return Fraction(repr(written) if type(written) is float else written) if is_number else None
    text = plain(str(written)).strip().removeprefix("+").removesuffix("%").removesuffix("\\")
    token = _TOKEN.fullmatch(text.strip())
    if not token or token["european"]:
        return None
    return next((number.value for number in numbers_in(token[0])), None)


def is_rounded(written: object) -> bool:
    """Whether a task's number is a float with as many digits as one holds, like 0.1 + 0.2."""
    digits = Decimal(repr(written)).normalize().as_tuple().digits if type(written) is float else ()
    return len(digits) > _DIGITS_OF_A_FLOAT


def agree(given: Fraction, wanted: Fraction, rounded: bool = False) -> bool:
    """Whether two numbers are equal. A decimal may stand for a fraction that it cannot write."""
    is_inexact = rounded or _terminates(given) != _terminates(wanted)
    margin = (
        _MILLIONTH * min(Fraction(1), abs(wanted)) if is_inexact and wanted.denominator > 1 else 0
    )
    return abs(given - wanted) <= margin


def _terminates(number: Fraction) -> bool:
    return pow(10, number.denominator.bit_length(), number.denominator) == 0


def _value(token: re.Match[str]) -> Fraction:
    value: Fraction
    if token["above"]:
        value = _decimal(token["above"]) / _decimal(token["below"]) + int(token["whole"] or 0)
    elif token["part"]:
        value = Fraction(token["part"]) + int(token["units"])
    elif period := token["period"]:
        places = len(token["start"].partition(".")[2])
        value = _decimal(token["start"]) + _decimal(period) / (10 ** len(period) - 1) / 10**places
    elif token["han"]:
        value = _han_value(token["han"])
    else:
        digits = token["decimal"]
        value = _decimal(digits.replace(".", "").replace(",", ".") if token["european"] else digits)
        value /= _decimal(token["divisor"] or "1")
        if token["power"]:
            value **= _exponent(token["power"], len(digits))
        value *= Fraction(10) ** _exponent(token["e"] or token["tens"] or "0", 1)
    scales = re.findall("|".join(_SCALES), token["scales"].lower())
    value *= Fraction(10) ** sum(_SCALES[it] for it in scales)
    return -value if token["minus"] else value


def _decimal(digits: str) -> Fraction:
    return Fraction(Decimal(re.sub("[, '_]", "", digits)))


def _exponent(written: str, digits_of_the_base: int) -> int:
    exponent = int(re.sub(r"[^-\d]", "", written))
    if abs(exponent) * digits_of_the_base > _LARGEST_EXPONENT:
        raise OverflowError
    return exponent


def _han_value(numeral: str) -> Fraction:
    """Add up a numeral such as 三百二十 or 1.2万. A unit multiplies the smaller parts before it."""
    parts: list[Fraction] = []
    if not set(numeral) & set(_HAN_UNITS):
        return Fraction("".join(str(int(_han_character(it))) for it in numeral))
    for piece in re.findall(r"[\d.]+|\S", numeral):
        if piece not in _HAN_UNITS:
            parts.append(_han_character(piece) if piece in _HAN_DIGITS else _decimal(piece))
            continue
        unit = _han_character(piece)
        factor = parts.pop() if parts else Fraction(1)
        while parts and parts[-1] < unit:
            factor += parts.pop()
        parts.append(factor * unit)
    if re.search(f"[百千万萬][{_HAN_DIGITS}]$", numeral):  # 一万五 is short for 一万五千
        parts[-1] *= _han_character(numeral[-2]) / 10
    return sum(parts, Fraction())


def _han_character(character: str) -> Fraction:
    return Fraction(2 if character == "两" else unicodedata.numeric(character))


def shown(number: Fraction) -> str:
    """Write a number for a message, to 28 digits."""
    return str(Decimal(number.numerator) / number.denominator)
