"""The steps of reasoning in English, taken from the whole text however long it is.

Methods come from a list of cues (prose.txt, model-written) and from phrases that name one. A text
with neither is summarised by the words with which it says what it does.
"""

import re
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from itertools import pairwise

_HABITS = {"restate", "verify", "reconsider"}  # any method may come with these
_LOOSE = {"draw", "estimate", "expand", "eliminate", "find a pattern", "trial and error"}
_MOST_PHRASES = 4
_MOST_WORDS = 40
_COMMON = frozenset(
    """a about above after again all also am an and another answer any are as at be because been
    before being below both but by can could did do does done down each either every fact few final
    finally first following for from get given go going got had has have he hence her here his how
    i i'll i'm if in into is it it's its just last let let's like may me more most must my need
    next no not now of off ok okay on once one only or other our out over problem question result
    same second she should so solve solution some step steps such sure take task than that the
    their them then there therefore these they this those three through thus to try two until up us
    use used uses using value values very want was way we we'll were what when where which while
    who why will with would yes you your . since note know see obtain thing things well""".split()
)
_OWN_VOICE = {"i", "i'll", "i'm", "we", "we'll", "let", "let's", "plan", "approach", "strategy"}
_NAMING = {"file", "folder", "directory", "table", "named", "called"}  # a name comes next
_STATES = {"is", "was", "are", "were", "has", "had"}
_SUBJECTS = {"the", "a", "an", "it", "this", "that", "he", "she", "they", "there", "in", "his"}
_QUOTED = re.compile(r"`[^`\n]{1,200}`|\"[^\"\n]{1,200}\"|(?<!\w)'[^'\n]{1,80}'(?!\w)")
# Only plain words count: one with a digit, dot, slash or underscore is a name or a value.
_WORD = re.compile(r"(?<![^\s(*])[A-Za-z][A-Za-z'-]*(?=[.,;:!?)*]*(?:\s|$))|[.;!?](?!\S)|\n")
_AFTER = re.compile(
    r" (?:us(?:e|ing)|appl(?:y|ying)|via) (?:the |an? )?(\S+(?: \S+)?)| by (\S+ing) "
)
_KINDS = "theorem lemma formula identity rule method algorithm inequality principle law technique"
_KIND = frozenset([*_KINDS.split(), "trick", "approach"])


def _cues() -> list[tuple[str, str, re.Pattern[str]]]:
    """Each cue's method, its plain opening to look for first, and its pattern."""
    text = files("winnow.diagnosis.summaries").joinpath("prose.txt").read_text(encoding="utf-8")
    return [
        (method, f" {cue} ".split("*")[0], re.compile(f" {cue} ".replace("*", r"\S*")))
        for method, _, cues in (line.partition(": ") for line in text.splitlines())
        for cue in cues.split(", ")
    ]


_CUES = _cues()


def plan_steps(text: str) -> list[str]:
    """The methods that a plan names beyond doubt. Only those add anything to its actions."""
    found = _methods(_words(text)) if text.strip() else {}
    return [step for step in sorted(found, key=found.__getitem__) if step not in _HABITS | _LOOSE]


def prose_steps(text: str, prompt: str) -> list[str]:
    """The steps of a reply with no action. The prompt's words name the task, so are left out."""
    if not text.strip():
        return []
    words, ignored = _words(text), _COMMON | set(re.findall(r"[a-z][a-z'-]*", prompt.lower()))
    found, line = _methods(words), _line(words)
    phrases = Counter(phrase for phrase in _phrases(words, ignored) if not _methods(phrase.split()))
    found |= {phrase: line.find(f" {phrase} ") for phrase, _ in phrases.most_common(_MOST_PHRASES)}
    if found.keys() <= _HABITS:
        found |= {word: line.find(f" {word} ") for word in _action_words(words, ignored)}
    return sorted(found, key=found.__getitem__) or ["answer directly"]


def _words(text: str) -> list[str]:
    found = _WORD.findall(_QUOTED.sub(" ", text.replace("\u2019", "'")))
    return ["." if word in ".;!?\n" else word for word in found]


def _line(words: list[str]) -> str:
    return f" {' '.join(words).lower()} "


def _methods(words: list[str]) -> dict[str, int]:
    """Each method, and where it first occurs."""
    line = _line(words)
    found: dict[str, int] = {}
    for method, opening, pattern in _CUES:
        if opening in line and (match := pattern.search(line)):
            found[method] = min(found.get(method, match.start()), match.start())
    return found


def _phrases(words: list[str], ignored: frozenset[str]) -> Iterator[str]:
    """Find phrases that name a method: "using prefix sums", "by sorting", "Vieta's formula"."""
    line = _line(words)
    for match in _AFTER.finditer(line):
        first, *rest = (match[1] or match[2]).split()
        if first not in ignored and len(first) > 2 and not _KIND.intersection(rest):
            yield " ".join([first, *(word for word in rest if word not in ignored)])
    for before, word in pairwise(line.split()):
        if word in _KIND and before not in _COMMON:
            yield f"{before} {word}"


def _action_words(words: list[str], ignored: frozenset[str]) -> list[str]:
    """The words with which a text says what it does.

    A sentence that states a fact is an answer, and a capital within one marks a name.
    """
    telling: list[str] = []
    for sentence in map(str.split, " ".join(words).split(".")):
        lowered = [word.lower() for word in sentence]
        states = len(lowered) < 2 or lowered[0] in _SUBJECTS or not _STATES.isdisjoint(lowered)
        if not states or not _OWN_VOICE.isdisjoint(lowered):
            rest = (word for before, word in pairwise(sentence) if before not in _NAMING)
            telling += [lowered[0], *filter(str.islower, rest)]
    kept = [
        word
        for word in dict.fromkeys(telling)
        if word not in ignored and len(word) > 2 and not word.startswith(("verif", "confirm"))
    ]
    half = _MOST_WORDS // 2
    return kept if len(kept) <= _MOST_WORDS else kept[:half] + kept[-half:]
