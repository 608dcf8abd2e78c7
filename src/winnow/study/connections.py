"""How an endpoint is reached changes no result, so it travels beside a job and not in it.

A new address or a longer time-out then reruns nothing, and a failed job keeps its journal.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

VARIABLE = "WINNOW_CONNECTIONS"
SECTIONS = ("server", "summariser", "labeler")
_OF_THE_CONNECTION = ("url", "key_variable", "concurrency", "seconds", "retries", "startup_seconds")


def without_connection(section: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key not in _OF_THE_CONNECTION}


def connections(settings: Mapping[str, Any]) -> str:
    """The value of the variable."""
    return json.dumps(
        {s: {k: v for k, v in settings[s].items() if k in _OF_THE_CONNECTION} for s in SECTIONS}
    )


def with_connection(name: str, section: Mapping[str, Any]) -> dict[str, Any]:
    return {**json.loads(os.environ.get(VARIABLE, "{}")).get(name, {}), **section}
