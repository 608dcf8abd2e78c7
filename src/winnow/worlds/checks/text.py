"""Compare short answers as a reader would, whatever code points they are written in."""

import unicodedata

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u2032\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u3002\uff61\u06d4\u0964", ".")  # the full stops of other scripts
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufe0f\ufeff", "")  # these are invisible
    | dict.fromkeys("\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069", "")  # bidi
)
_MEANINGFUL = ("<super>", "<sub>", "<fraction>")


def normal_form(text: str) -> str:
    """Return NFKC with plain quotes and dashes. Powers and fractions stay, or 2³ would be 23."""
    if text.isascii():
        return text
    characters = (
        it
        if unicodedata.decomposition(it).startswith(_MEANINGFUL)
        else unicodedata.normalize("NFKC", it)
        for it in text.translate(_TYPOGRAPHY)
    )
    return unicodedata.normalize("NFC", "".join(characters))


def comparable(answer: object) -> str:
    """Return an answer in normal form, less its case, its spacing and a final full stop."""
    folded = normal_form(normal_form(str(answer)).casefold())
    spaced = " ".join(folded.split())
    return spaced.removesuffix(".") or spaced
