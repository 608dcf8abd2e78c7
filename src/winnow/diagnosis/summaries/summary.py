"""An episode's summary: its plan, then its calls and checks in order."""

from collections.abc import Callable
from functools import lru_cache

from winnow.diagnosis.summaries.actions import CACHED_LENGTH, read_replies
from winnow.diagnosis.summaries.prose import plan_steps, prose_steps
from winnow.diagnosis.summaries.python import python_steps
from winnow.diagnosis.summaries.shell import shell_steps
from winnow.diagnosis.summaries.steps import BARE_ANSWER, CUT_OFF, NOTHING, join
from winnow.records import ANSWER, Action, Episode


def _sql_steps(query: str) -> list[str]:
    from winnow.diagnosis.summaries.sql import sql_steps  # sqlglot is slow to import

    return sql_steps(query)


_LANGUAGES: dict[str, Callable[[str], list[str]]] = {
    "shell": shell_steps,
    "python": python_steps,
    "sql": _sql_steps,
}


def summarise(episode: Episode) -> str:
    if episode.summary and episode.summary.strip():
        return episode.summary.strip()
    replies = read_replies(episode.messages)
    planned = [
        episode.messages[t.message].content or "" for t in episode.turns if t.phase == "plan"
    ]
    plan = " ".join(planned) or replies.plan
    recorded = [action for action in episode.actions if action.tool != ANSWER]
    actions = recorded or replies.actions
    if acted := [step for action in actions for step in _steps(action)]:
        return join([*plan_steps(plan), *acted])
    asked = " ".join(m.content or "" for m in episode.messages if m.role == "user")
    summary = join(plan_steps(plan) if actions else prose_steps(replies.text, asked))
    return (
        CUT_OFF if episode.status == "truncated" and summary in (NOTHING, BARE_ANSWER) else summary
    )


def _steps(action: Action) -> list[str]:
    """The steps of an action's code. A tool that takes no code is one step, under its name."""
    if action.tool not in _LANGUAGES:
        return [action.tool]
    if len(action.input) < CACHED_LENGTH:
        return cached_steps(action.tool, action.input)
    return _LANGUAGES[action.tool](action.input)


@lru_cache(maxsize=20_000)
def cached_steps(language: str, code: str) -> list[str]:
    return _LANGUAGES[language](code)
