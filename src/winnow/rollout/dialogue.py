"""The course of one episode: what the agent is asked next, given its reply and what came of it."""

from winnow.config.settings import AgentSettings
from winnow.model.policy import Reply
from winnow.records import Action, Message, Turn
from winnow.util.text import shortened
from winnow.worlds import Task

_REQUESTS = {
    "explore": "Before that, look around with one command that changes nothing.",
    "plan": "Do not answer yet: say briefly how you will go about it.",
    "act": "Now do it.",
    "check": "Check whether that worked.",
}
_OPEN_PHASES = ("explore", "check")  # these go on for as long as the agent gives commands
_TRY_AGAIN = "Try again."
_GO_ON = "Give another command, or say that you are done."
_STORED_CHARS = 16_384


class Dialogue:
    """The messages of one episode. Call `add_reply`, then `add_result`, until it is `over`."""

    def __init__(self, task: Task, settings: AgentSettings) -> None:
        self._task, self._settings = task, settings
        self._phases, self._tries = list(settings.phases), 0
        self._may_decline = self._finished = False
        self.messages = list(task.messages)
        self.turns: list[Turn] = []
        self.actions: list[Action] = []
        self.over = False
        self.cut_short: str | None = None  # why it ended before its course was run
        if self._phases[0] != "act":
            opening = f"{self.messages[-1].content}\n{self._request()}"
            self.messages[-1] = self.messages[-1].model_copy(update={"content": opening})

    @property
    def format(self) -> tuple[str, str | None]:
        """The next reply's prefill and stop."""
        free = self._phases[0] == "plan" or self._may_decline
        return ("", None) if free else (self._task.prefill, self._task.stop)

    @property
    def has_one_reply(self) -> bool:
        return most_replies(self._settings) == 1

    def add_reply(self, reply: Reply) -> bool:
        """Record a reply, and return whether it is to be carried out."""
        self._finished = reply.finished
        phase = self._phases[0]
        carried_out = reply.finished and phase != "plan"
        place = len(self.messages)
        self.turns.append(
            Turn(message=place, tokens=reply.tokens, phase=phase, carried_out=carried_out)
        )
        self.messages.append(Message(role="assistant", content=reply.text))
        return carried_out

    def add_result(self, action: Action | None) -> None:
        if action:
            stored = shortened(action.output, _STORED_CHARS)
            self.actions.append(action.model_copy(update={"output": stored}))
        shown, request = self._response(action)
        self._tries += 1
        if not request or self._tries == self._settings.tries:
            self._phases, self._tries = self._phases[1:], 0
            request = self._request() if self._phases else None
        self._may_decline = request == _GO_ON
        if not request or (action and action.limit):
            self.end(None if self._finished else "the reply was cut off")
        elif len(self.turns) == self._settings.turns:
            self.end("it ran out of turns")
        else:
            self.messages.append(Message(role="user", content=f"{shown}\n{request}".lstrip("\n")))

    def end(self, why: str | None) -> None:
        self.over, self.cut_short = True, why

    def _response(self, action: Action | None) -> tuple[str, str | None]:
        """Return what the agent is shown, and what it is asked if it stays in this phase."""
        if action is None:
            if self._phases[0] == "plan" or self._may_decline:
                return "", None
            problem = "held no command" if self._finished else "was cut off, so nothing was run"
            return f"Your reply {problem}.", _TRY_AGAIN
        output = shortened(action.output.strip(), self._settings.output_chars)
        if action.exit_code:
            return f"It failed with exit code {action.exit_code}:\n{output}".strip(), _TRY_AGAIN
        shown = f"Output:\n{output}" if output else "There was no output."
        return shown, _GO_ON if self._phases[0] in _OPEN_PHASES else None

    def _request(self) -> str:
        return self._task.requests.get(self._phases[0], _REQUESTS[self._phases[0]])


def most_replies(settings: AgentSettings) -> int:
    return min(settings.turns, settings.tries * len(settings.phases))
