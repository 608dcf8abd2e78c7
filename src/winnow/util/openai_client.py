"""Requests to an OpenAI-compatible endpoint, with time-outs and bounded retries."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from winnow.config.settings import Connection
from winnow.errors import WinnowError, strip_control_chars

A = TypeVar("A")
B = TypeVar("B")
_PASSING = (408, 429, *range(500, 600))
_LONGEST_PAUSE = 120
_SHORTEST_KEY = 8


class EndpointError(WinnowError):
    """`status` is None where no answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Endpoint:
    def __init__(self, url: str, settings: Connection, keyed: bool = True) -> None:
        self.url, self._settings = url.rstrip("/"), settings
        self._key = os.environ.get(settings.key_variable, "").strip() if keyed else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise WinnowError(
                f"${settings.key_variable} holds characters that no key has. Mend it."
            )
        retry = Retry(
            total=settings.retries,
            redirect=0,
            allowed_methods=None,
            status_forcelist=_PASSING,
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
        address = f"{self.url}/{path}"
        try:
            answer = self._session.post(
                address, json=body, timeout=self._settings.seconds, allow_redirects=False
            )
        except requests.RequestException as error:
            cause = getattr(next(iter(error.args), None), "reason", None) or error
            raise EndpointError(f"{address} gave no answer: {self._safe(str(cause))}") from None
        if answer.status_code != 200:
            refused = answer.status_code in (401, 403)
            cure = f" Put its key in ${self._settings.key_variable}." if refused else ""
            problem = f"{address} answered {answer.status_code}: {self._safe(answer.text)}{cure}"
            raise EndpointError(problem, answer.status_code)
        return answer

    def choice(self, path: str, body: dict[str, Any], read: Callable[[Any], A]) -> A:
        """What `read` takes from the first choice of a completion."""
        answer = self.post(path, body)
        try:
            return read(answer.json()["choices"][0])
        except (ValueError, LookupError, TypeError, AttributeError):
            problem = f"{answer.url} did not answer as OpenAI's API does: {self._safe(answer.text)}"
            raise EndpointError(problem, answer.status_code) from None

    def each(
        self, ask: Callable[[A], B], questions: Sequence[A]
    ) -> tuple[list[B | None], EndpointError | None]:
        """Ask several at a time. After the first that fails for good, no more are begun."""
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

    def without_key(self, text: str) -> str:
        """A server may quote the key back. A short one is a placeholder, and may be a word too."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_KEY else text

    def _safe(self, text: str) -> str:
        return " ".join(strip_control_chars(self.without_key(text)[:300]).split())
