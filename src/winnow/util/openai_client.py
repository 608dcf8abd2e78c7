"""Requests to an OpenAI-compatible endpoint, with time-outs and bounded retries.

A URL's path may hold a token, so it is as secret as the key: messages show only the origin.
"""

import logging
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Event
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.utils import requote_uri
from urllib3.util import Retry

from winnow.config.settings import Connection
from winnow.errors import WinnowError, strip_control_chars

A = TypeVar("A")
B = TypeVar("B")
_RETRIED_STATUSES = (408, 429, *range(500, 600))
_LONGEST_PAUSE = 120
# A shorter text may be an ordinary word, which must stay in a reply, or a piece of any word.
_SHORTEST_IN_A_REPLY, _SHORTEST_IN_A_MESSAGE = 8, 4


class EndpointError(WinnowError):
    """A request failed for good. `status` is the HTTP status, or None if no answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def origin_of(url: str) -> str:
    """Return scheme://host:port, the only part of an endpoint's URL that may be shown or stored."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class Endpoint:
    """A client of one server. Show `origin`, never `url`."""

    def __init__(self, url: str, settings: Connection, keyed: bool = True) -> None:
        self.url, self._settings = url.rstrip("/"), settings
        self.origin, self._path = origin_of(url), urlsplit(self.url).path
        _hide_from_urllib3_logs(self._path)
        self._key = os.environ.get(settings.key_variable, "").strip() if keyed else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise WinnowError(
                f"${settings.key_variable} holds characters that no key has. Mend it."
            )
        retry = Retry(
            total=settings.retries,
            redirect=0,
            allowed_methods=None,
            status_forcelist=_RETRIED_STATUSES,
            backoff_factor=1,
            retry_after_max=_LONGEST_PAUSE,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.trust_env = urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1")
        self._session.mount(self.url, HTTPAdapter(1, settings.concurrency, retry))
        if self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"

    def post(self, path: str, body: dict[str, Any]) -> requests.Response:
        try:
            answer = self._session.post(
                f"{self.url}/{path}",
                json=body,
                timeout=self._settings.seconds,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            cause = getattr(next(iter(error.args), None), "reason", None) or error
            raise EndpointError(f"{self.origin} gave no answer: {self._safe(str(cause))}") from None
        if answer.status_code != 200:
            refused = answer.status_code in (401, 403)
            cure = f" Put its key in ${self._settings.key_variable}." if refused else ""
            problem = (
                f"{self.origin} answered {answer.status_code}: {self._safe(answer.text)}{cure}"
            )
            raise EndpointError(problem, answer.status_code)
        return answer

    def choice(self, path: str, body: dict[str, Any], read: Callable[[Any], A]) -> A:
        """Request a completion, and return what `read` takes from its first choice."""
        answer = self.post(path, body)
        try:
            return read(answer.json()["choices"][0])
        except (ValueError, LookupError, TypeError, AttributeError):
            problem = (
                f"{self.origin} did not answer as OpenAI's API does: {self._safe(answer.text)}"
            )
            raise EndpointError(problem, answer.status_code) from None

    def each(
        self, ask: Callable[[A], B], questions: Sequence[A]
    ) -> tuple[list[B | None], EndpointError | None]:
        """Call `ask` on the questions concurrently. After the first error, no more are begun."""
        failed, errors = Event(), list[EndpointError]()

        def attempt(question: A) -> B | None:
            try:
                return None if failed.is_set() else ask(question)
            except EndpointError as error:
                errors.append(error)
                failed.set()
                return None

        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            return list(pool.map(attempt, questions)), next(iter(errors), None)

    def without_secrets(self, text: str) -> str:
        """Blank the key and the URL's path in a reply, since a server may quote them back."""
        if len(self._key) >= _SHORTEST_IN_A_REPLY:
            text = text.replace(self._key, "[key]")
        tokens = (part for part in self._path.split("/") if not re.fullmatch("[a-z]{,15}", part))
        return _blanked(text, [self._path, *tokens], _SHORTEST_IN_A_REPLY)

    def _safe(self, text: str) -> str:
        """Make the words of a server or a library fit for a one-line message."""
        text = _without_path(self.without_secrets(text), self._path)
        return " ".join(strip_control_chars(text[:300]).split())


def _without_path(message: str, path: str) -> str:
    return _blanked(message, [path, *path.split("/")], _SHORTEST_IN_A_MESSAGE)


def _blanked(text: str, parts: list[str], shortest: int) -> str:
    """Blank each part of a path that is long enough, whether percent-encoded or not."""
    plain = [unquote(part) for part in parts]
    forms = {*parts, *plain, *map(requote_uri, parts), *(quote(part, safe="") for part in plain)}
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        if len(unquote(form)) >= shortest:
            text = text.replace(form, "[path]")
    return text


@cache
def _hide_from_urllib3_logs(path: str) -> None:
    """Filter urllib3's log lines, which name the path of each request and each retry."""

    def hide(record: logging.LogRecord) -> bool:
        if (hidden := _without_path(record.getMessage(), path)) != record.getMessage():
            record.msg, record.args, record.exc_info = hidden, (), None
        return True

    for module in ("connection", "connectionpool", "util.retry"):
        logging.getLogger(f"urllib3.{module}").addFilter(hide)
