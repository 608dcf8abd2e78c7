"""How an endpoint is reached changes no result, so it reaches a job through the environment.

A new address or a longer time-out then reruns nothing, and no stored file holds the address.
"""

import copy
import json
import os
from typing import Any
from urllib.parse import urlsplit

from winnow.config.settings import Connection, Study

VARIABLE = "WINNOW_CONNECTIONS"
_SECTIONS = ("server", "summariser", "labeler")
_KEYS = {*Connection.model_fields, "startup_seconds"}


def connections(study: Study) -> str:
    """The value of the environment variable."""
    return json.dumps(study.model_dump(include=dict.fromkeys(_SECTIONS, _KEYS)))


def without_connection(section: Connection) -> dict[str, Any]:
    return section.model_dump(exclude=_KEYS)


def with_connection(name: str, section: Any) -> Any:
    connection = json.loads(os.environ.get(VARIABLE, "{}")).get(name)
    return connection | section if connection else section


def without_url_paths(study: dict[str, Any]) -> dict[str, Any]:
    """The settings as they may be stored. The path of a URL can hold a token."""
    settings = copy.deepcopy(study)
    for section in (settings[name] for name in _SECTIONS if settings[name]["url"]):
        section["url"] = urlsplit(section["url"])._replace(path="").geturl()
    return settings
