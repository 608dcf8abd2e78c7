"""How a retention rule is written, and what it needs to run."""

import re
from collections.abc import Iterator

from winnow.config import plugins
from winnow.config.settings import Guard, Retention
from winnow.errors import WinnowError

OWN = "own"
_SIZED = re.compile(r"(window|top|timescales): ?([1-9][0-9]{0,8})")
_TOLERANT = re.compile(r"(adaptive|revalidated)(?:: ?(0?\.[0-9]*[1-9][0-9]*|1|1\.0))?")
_TOLERANCE = {"adaptive": 0.4, "revalidated": 1.0}


def parse_generations(text: str) -> tuple[str, float]:
    """The kind of first step, and its size or the drift that it tolerates."""
    if text == "all":
        return text, 0
    if match := _SIZED.fullmatch(text) or _TOLERANT.fullmatch(text):
        return match[1], float(match[2] or _TOLERANCE[match[1]])
    if plugins.is_dotted(text):
        return OWN, 0
    raise WinnowError(
        f"`{text}` is unknown. Use `all`; `window:N`, `top:N` or `timescales:N` with N at least 1; "
        "`adaptive` or `revalidated`, with or without a share, as in `adaptive:0.3`; or a dotted "
        "path to your own."
    )


def generations_in_effect(text: str, generation: int) -> str:
    """`all` while a first step still takes every earlier generation, and otherwise the step."""
    kind, size = parse_generations(text)
    takes_all = {"window": size, "top": size, "timescales": size, "adaptive": 1}.get(kind, 0)
    return "all" if generation - 1 <= takes_all else text


def rule_in_effect(rule: Retention, guard: Guard | None, generation: int) -> Retention:
    """The rule, spelt like every other that picks the same rows. A guarded one stays as it is."""
    first_step = rule.generations if guard else generations_in_effect(rule.generations, generation)
    return rule.model_copy(update={"generations": first_step})


def rule_problems(rule: Retention) -> Iterator[str]:
    try:
        if parse_generations(rule.generations)[0] == OWN:
            plugins.source_of(rule.generations)
    except WinnowError as error:
        yield str(error)
    if rule.temperature and not (rule.top_share or rule.best_per_prompt):
        yield "`temperature` has nothing to draw. Add `top_share` or `best_per_prompt`."
    if rule.balance and rule.coreset:
        yield "`balance` and `coreset` each choose the rows. Keep one of them."


def needs(rule: Retention, guarded: bool) -> list[str]:
    """The files that a rule reads besides the exports. Yours may read all but the gradients."""
    kind, _ = parse_generations(rule.generations)
    reseeds = bool(kind == OWN or rule.reseed)
    wanted = {
        "standing": reseeds or guarded or rule.cap or rule.balance,
        "archive": reseeds,
        "replays": reseeds or kind in _TOLERANCE,
        "gradients": rule.coreset,
    }
    return [name for name, needed in wanted.items() if needed]
