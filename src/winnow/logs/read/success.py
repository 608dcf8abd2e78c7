"""Decide whether an episode succeeded: by the user's rule, or by the one column that can say."""

import operator
import re
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

from winnow.errors import WinnowError
from winnow.logs.read import cells, columns
from winnow.logs.read.columns import Fields
from winnow.logs.read.formats import INSPECT, SPARSE, TRL, VERL, Format
from winnow.logs.read.grading import SUM, Grade
from winnow.logs.read.reward_columns import (
    REWARD,
    logged_rewards,
    numbers,
    outcome_column,
    reward_columns,
)

_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_OF_FORM = re.compile("format|length|overlong|penalty")  # TRL's stock rewards but for accuracy
_CONDITION = re.compile(rf"([^<>=!]+?)\s*(?:({'|'.join(_TESTS)})\s*([^<>=\s][^<>=]*))?")


class SuccessRule(NamedTuple):
    """A test of success, and its description. `judge` gives None where the log does not say.

    With `grade`, the outcome waits until the whole log has shown what the full reward is.
    """

    description: str
    judge: Callable[[Fields], bool | None]
    grade: Callable[[Fields], Grade | None] | None = None


def records_outcomes(rows: Sequence[Fields], known: Format) -> bool:
    names = columns.headings(rows)
    is_named = any(name in columns.OUTCOMES.split() or REWARD.search(name) for name in names)
    return is_named or any(reward_columns(rows, known))


def rule_for_any_reward(rows: Sequence[Fields], known: Format, place: str) -> SuccessRule:
    """Make a rule with no help from the user, though the rewards be graded, several or absent."""
    if known.success or (known not in (TRL, INSPECT) and _outcome_name(rows, known)):
        return success_rule(None, rows, known, place)
    if not records_outcomes(rows, known):
        return success_rule("none", rows, known, place)
    rewards = reward_columns(rows, known)
    name = outcome_column(rewards)
    if not (names := [name] if name else list(rewards.parts.values())):
        return success_rule(None, rows, known, place)  # which says what is wrong with the cells
    column = names[0] if len(names) == 1 else SUM
    optional = known in SPARSE or column not in (rewards.total, SUM)

    def grade(fields: Fields) -> Grade | None:
        given = [(n, cell) for n in names if (cell := _cell(fields, n, optional)) is not None]
        return (column, sum(_number(n, cell) for n, cell in given)) if given else None

    return SuccessRule(f"`{'` + `'.join(names)}`", lambda _: None, grade)


def success_rule(
    rule: str | None, rows: Sequence[Fields], known: Format, place: str
) -> SuccessRule:
    rule = (rule or known.success or "").strip()
    if rule in ("all", "none"):
        words = {"all": "every episode", "none": "not recorded"}[rule]
        return SuccessRule(words, lambda _: True if rule == "all" else None)
    optional = known in SPARSE
    if not rule:
        name = _guess(rows, known, place)
        if known is VERL and name != "score":
            return SuccessRule(f"`{name}`, or `score` where it is empty", _or_score(name, rows))
        others = [n for p, n in columns.headings(rows).items() if n != name and REWARD.search(p)]
        unused = f" (and not `{'`, `'.join(others[:5])}`)" if others else ""
        return SuccessRule(f"`{name}`{unused}", _two_valued(name, rows, optional))
    either = [
        [_condition(text.strip(), rows, place, optional) for text in re.split(r"\sand\s", part)]
        for part in re.split(r"\sor\s", rule)
    ]

    def judge(fields: Fields) -> bool | None:
        results = [[holds(fields) for holds in conditions] for conditions in either]
        possible = [result for result in results if False not in result]
        return any(map(all, possible)) or (None if possible else False)

    return SuccessRule(f"`{rule}`", judge)


def without_contradiction(rule: SuccessRule, rows: Sequence[Fields], known: Format) -> SuccessRule:
    """Refuse a guessed success that another column denies: `success` may mean only that it ran."""
    present = columns.headings(rows)
    names = [present[name] for name in columns.OUTCOMES.split() if name in present]
    if known.success or len(names) < 2:
        return rule

    def judge(fields: Fields) -> bool | None:
        outcome = rule.judge(fields)
        for name in names[1:] if outcome else ():
            if cells.try_number(columns.get(fields, name)) == 0:
                raise cells.BadCell(
                    f"`{names[0]}` says that it succeeded, and `{name}` that it failed. Say which "
                    f"counts, as in --success '{names[0]} and {name}'"
                )
        return outcome

    return rule._replace(judge=judge)


def _guess(rows: Sequence[Fields], known: Format, place: str) -> str:
    present = columns.headings(rows)
    if known in (TRL, INSPECT):
        rewards = logged_rewards(rows, known)
        judging = [name for name in rewards if not _OF_FORM.search(name)]
        rewards = judging if judging and judging[0].endswith("accuracy_reward") else rewards
    elif outcome := _outcome_name(rows, known):
        return outcome
    else:
        usual = ["score"] if known is VERL else columns.REWARDS.split()
        rewards = [present[name] for name in usual if name in present]
        rewards = rewards or [n for p, n in present.items() if REWARD.search(p)]
    if len(rewards) == 1:
        return rewards[0]
    if not rewards:
        raise WinnowError(
            f"{place}: no column says whether an episode succeeded. {columns.listing(rows)} Name "
            "one with --success, or pass --success all if only successes were logged, or "
            "--success none if the outcomes are unknown."
        )
    ranges = ", ".join(_range(name, rows) for name in rewards)
    raise WinnowError(f"{place}: there are several rewards: {ranges}. {_cure(rewards[0], rows)}")


def _outcome_name(rows: Sequence[Fields], known: Format) -> str | None:
    present = columns.headings(rows)
    names = (present[name] for name in columns.OUTCOMES.split() if name in present)
    return next((name for name in names if known is not VERL or _is_given(name, rows)), None)


def _is_given(name: str, rows: Sequence[Fields]) -> bool:
    return not all(cells.is_empty(row.get(name)) for row in rows)


def _or_score(name: str, rows: Sequence[Fields]) -> Callable[[Fields], bool | None]:
    """Judge by verl's `acc`, and where a scorer gave none, by a `score` that is full or nothing."""
    by_name = _two_valued(name, rows, optional=True)
    failed = [row for row in rows if cells.try_number(row.get(name)) in (0, -1)]
    is_full = max(numbers("score", rows), default=1) <= 1 and 1 not in numbers("score", failed)

    def judge(fields: Fields) -> bool | None:
        if (outcome := by_name(fields)) is not None:
            return outcome
        if (score := cells.try_number(fields.get("score"))) is None:
            return None
        return False if score <= 0 else True if score == 1 and is_full else None

    return judge


def _range(name: str, rows: Sequence[Fields]) -> str:
    values = numbers(name, rows)
    return f"`{name}` ({min(values):g} to {max(values):g})" if values else f"`{name}`"


def _cure(name: str, rows: Sequence[Fields]) -> str:
    values = numbers(name, rows) or [1]
    bar = max(values) if len(set(values)) <= 20 else float(f"{median(values):.2g}")
    if bar <= max(0, min(values)):  # such a rule would make successes of plain failures
        bar = max(values) if max(values) > max(0, min(values)) else max(1, bar)
    return f"Say what counts as a success, as in --success '{name}>={bar:g}'."


def _cell(fields: Fields, name: str, optional: bool) -> Any:
    value = columns.get(fields, name)
    if value is columns.MISSING or cells.is_empty(value):
        if optional:
            return None
        state = "missing" if value is columns.MISSING else "empty"
        raise cells.BadCell(f"`{name}` is {state}. Fill it in, or delete the row")
    return value


def _number(name: str, value: Any) -> float:
    return cells.parse(name, value, cells.number, "Write true, false or a number")


def _two_valued(
    name: str, rows: Sequence[Fields], optional: bool
) -> Callable[[Fields], bool | None]:
    """Judge by a column in which a success is 1, and a failure either 0 or -1 throughout."""
    seen: set[float] = set()

    def judge(fields: Fields) -> bool | None:
        if (value := _cell(fields, name, optional)) is None:
            return None
        seen.add(score := _number(name, value))
        if not (seen <= {0, 1} or seen <= {-1, 1}):
            known = [*rows, fields]
            graded = f"{_range(name, known)} is graded, and is {score:g} here"
            raise cells.BadCell(f"{graded}. {_cure(name, known).rstrip('.')}")
        return score == 1

    return judge


def _condition(
    text: str, rows: Sequence[Fields], place: str, optional: bool
) -> Callable[[Fields], bool | None]:
    bad = WinnowError(
        f"--success: `{text}` is no rule. Write one such as 'a>=1' or 'a>0 and b==1'."
    )
    if not (match := _CONDITION.fullmatch(text)):
        raise bad
    name = columns.find(match[1].strip("`'\""), rows, place)
    if not match[2]:
        return _two_valued(name, rows, optional)
    test, word = _TESTS[match[2]], match[3].strip("'\" ").lower()
    if cells.is_ambiguous(word):
        raise WinnowError(
            f"--success: `{word}` may or may not mean thousands. Leave out the comma."
        )
    bound, is_equality = cells.try_number(word), test in (operator.eq, operator.ne)
    if bound is None and not is_equality:
        raise bad

    def holds(fields: Fields) -> bool | None:
        if (value := _cell(fields, name, optional)) is None:
            return None
        if bound is None or (word.isalpha() and is_equality):
            return test(_number_or_word(value), _number_or_word(word))
        return test(_number(name, value), bound)

    return holds


def _number_or_word(value: Any) -> float | str:
    number = cells.try_number(value)
    return str(value).strip().lower() if number is None else number
