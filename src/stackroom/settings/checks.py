"""What a single setting's value must be like, and how a fault is put to the user."""

import difflib
import ipaddress
import os
import re
from collections.abc import Iterable
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator
from pydantic_core import ErrorDetails


def _check_absolute(pattern: str) -> str:
    if not os.path.isabs(os.path.expanduser(pattern)):
        raise ValueError(
            "a relative pattern is refused, since it would change with the folder served; "
            "start with / or ~"
        )
    return pattern


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    is_http = parts.scheme in ("http", "https")
    if not (is_http and parts.hostname and parts.port != 0 and url.isprintable()):
        raise ValueError("it should be like http://127.0.0.1:8080")
    return url.rstrip("/")


def _check_key(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("it must be printable ASCII, to fit in an HTTP header")
    return key.strip()


def _check_collection(name: str) -> str:
    is_well_formed = re.fullmatch(r"[A-Za-z0-9][\w.-]{1,200}[A-Za-z0-9]", name, re.ASCII)
    if not is_well_formed or ".." in name:
        raise ValueError(
            "it needs three or more letters and digits, with nothing but - _ . between them"
        )
    return name


AbsolutePattern = Annotated[str, AfterValidator(_check_absolute)]
Url = Annotated[str, AfterValidator(_check_url)]
ApiKey = Annotated[str, AfterValidator(_check_key)]
CollectionName = Annotated[str, AfterValidator(_check_collection)]


def is_loopback(url: str) -> bool:
    """Whether the URL names this machine. No name is looked up."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def explain(fault: ErrorDetails, known_settings: Iterable[str]) -> str:
    """One of pydantic's faults, in our words. An API key is never quoted."""
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        similar = difflib.get_close_matches(name, known_settings, n=1)
        advice = f"did you mean {similar[0]!r}?" if similar else "see docs/settings.md"
        return f"there is no setting {name!r}; {advice}"

    message = fault["msg"].removeprefix("Value error, ")
    message = message.replace("valid tuple", "list").replace("Input", "it")
    if not name:  # the fault lies in several settings together
        return message
    shown_value = "set" if name.endswith("_key") else repr(fault["input"])
    return f"the setting {name} is {shown_value}, but {message}"
