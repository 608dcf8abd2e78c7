"""The steps of reasoning in English, taken from the whole text however long it is.

Methods come from a list of cues (prose.txt, model-written) and from phrases that name one. A text
with neither is a direct calculation, a bare answer, or an unnamed method, which is summarised by
the words with which it says what it does.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.resources import files
from itertools import pairwise

from winnow.diagnosis.summaries.steps import BARE_ANSWER, CALCULATION, UNNAMED

_HABITS = {"restate", "verify", "reconsider"}  # any method may come with these
_LOOSE = {"draw", "estimate", "expand", "eliminate", "find a pattern", "trial and error"}
# Outside a calculation, the cues of these mean something else: "cancel the order".
_ONLY_IN_CALCULATIONS = {
    "simplify",
    "apply a formula",
    "solve an equation",
    "convert units or bases",
}
# Nearly any calculation takes these steps, so they are its method only if it has no other.
_ROUTINE = {"substitute", "expand", *_ONLY_IN_CALCULATIONS}
_IMPLIES = {"prime factors": "factorise"}  # the first is a kind of the second
_MOST_PHRASES = 4
_LONGEST_ANSWER = 200  # characters. A longer reply does more than answer
_RELATION = re.compile(r"(?<![=<>!])=(?![=>])|[≡≈≤≥]|\\(?:equiv|approx|[lg]eq?(?:slant)?)\b")
_WORKING = re.compile(
    r"[\d)}] ?(?:[+*/^\u00d7÷-]|\\(?:times|cdot|div)) ?[\d({\\]|\\frac|\b\d+[a-z]\b"
)
_MOST_WORDS = 40
_KEY_LETTERS = 3  # no cue has a * before this many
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
_UNSPECIFIC = frozenset(
    """appropriate basic correct different efficient explicit general known new original previous
    right similar simple simpler simplified standard suitable useful usual""".split()
)


def _cues() -> dict[str, list[tuple[str, str, str]]]:
    """Each cue's method, plain opening and pattern, by its first letters for a quick search."""
    text = files("winnow.diagnosis.summaries").joinpath("prose.txt").read_text(encoding="utf-8")
    found = defaultdict(list)
    for method, _, cues in (line.partition(": ") for line in text.splitlines()):
        for cue in cues.split(", "):
            opening, pattern = f" {cue} ".split("*")[0], f" {cue} ".replace("*", r"\S*")
            found[opening.split()[0][:_KEY_LETTERS]].append((method, opening, pattern))
    return dict(found)


_CUES = _cues()


def plan_steps(text: str) -> list[str]:
    """The methods that a plan names beyond doubt. Only those add anything to its actions."""
    found = _methods(_words(text)) if text.strip() else {}
    return sorted(
        found.keys() - _HABITS - _LOOSE - _ONLY_IN_CALCULATIONS,
        key=lambda step: (found[step], step),
    )


def prose_steps(text: str, prompt: str) -> list[str]:
    """The steps of a reply with no action. The prompt's words name the task, so are left out."""
    if not text.strip():
        return []
    words, ignored = _words(text), _COMMON | set(re.findall(r"[a-z][a-z'-]*", prompt.lower()))
    found, line = _methods(words), _line(words)
    relations = len(_RELATION.findall(text))
    calculates = relations > 1 or (relations == 1 and bool(_WORKING.search(text)))
    implied = {_IMPLIES.get(method) for method in found}
    left_out = implied if calculates else implied | _ONLY_IN_CALCULATIONS
    found = {method: place for method, place in found.items() if method not in left_out}
    # In a calculation, what follows "using" or "by" is mostly a quantity or a step of arithmetic.
    named = [*_named_results(line), *(() if calculates else _means(line, ignored))]
    phrases = Counter(phrase for phrase in named if not _methods(phrase.split()).keys() - _ROUTINE)
    found |= {phrase: line.find(f" {phrase} ") for phrase, _ in phrases.most_common(_MOST_PHRASES)}
    steps = sorted(found, key=found.__getitem__)
    if found.keys() - _HABITS - _ROUTINE:
        return [step for step in steps if not (calculates and step in _ROUTINE)]
    if found.keys() - _HABITS:
        return steps
    if calculates:
        return [CALCULATION, *steps]
    found |= {word: line.find(f" {word} ") for word in _action_words(words, ignored)}
    if not found and len(text.strip()) <= _LONGEST_ANSWER:
        return [BARE_ANSWER]
    return [UNNAMED, *sorted(found, key=found.__getitem__)]


def _words(text: str) -> list[str]:
    found = _WORD.findall(_QUOTED.sub(" ", text.replace("\u2019", "'")))
    return ["." if word in ".;!?\n" else word for word in found]


def _line(words: list[str]) -> str:
    return f" {' '.join(words).lower()} "


def _methods(words: list[str]) -> dict[str, int]:
    """Each method, and where it first occurs."""
    line = _line(words)
    found: dict[str, int] = {}
    for key in sorted(_CUES.keys() & {word[:_KEY_LETTERS] for word in set(line.split())}):
        for method, opening, pattern in _CUES[key]:
            if opening in line and (match := re.search(pattern, line)):
                found[method] = min(found.get(method, match.start()), match.start())
    return found


def _means(line: str, ignored: frozenset[str]) -> Iterator[str]:
    """Find phrases that say how a thing is done: "using prefix sums", "by sorting"."""
    for match in _AFTER.finditer(line):
        first, *rest = (match[1] or match[2]).split()
        if first not in ignored and len(first) > 2 and not _KIND.intersection(rest):
            yield " ".join([first, *(word for word in rest if word not in ignored)])


def _named_results(line: str) -> Iterator[str]:
    """Find the names of theorems and techniques, such as "Vieta's formula"."""
    for (earlier, before), (_, word) in pairwise(pairwise([".", *line.split()])):
        if word in _KIND and before not in _COMMON and before not in _UNSPECIFIC:
            is_longer = word == "theorem" and earlier not in _COMMON and not earlier.endswith("ing")
            yield f"{earlier} {before} {word}" if is_longer else f"{before} {word}"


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
