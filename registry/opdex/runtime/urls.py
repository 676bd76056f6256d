"""URLs as paths, and keeping what is secret in them out of sight.

A password or a signed query is taken out where a URL comes in, and a random word stands in for the user.
The result joins, splits and prints like any other path, and only the request puts the secrets back.
"""

import os
import re
from typing import Any

SCHEMES = ("s3", "gs", "az", "http", "https")

# `pathlib` leaves only one of the two slashes.
_START = re.compile(rf"({'|'.join(SCHEMES)})://?", re.IGNORECASE)
# A password may have slashes, but a port and a path with an @ are none.
_USER = r"(?:[^/?\s]*@|[^/:?\s]+:(?!\d+/)[^@\s]*@)"
_PARTS = re.compile(rf"(\w+://)({_USER}?)(.*)", re.DOTALL)
_USER_IN_TEXT = re.compile(rf"\b({_START.pattern}){_USER}", re.IGNORECASE)
_QUERY_IN_TEXT = re.compile(r"(\bhttps?:/[^\s?]*)\?[^\s'\"]*", re.IGNORECASE)
# These parts of a query say who may read, not what is read, and change when a URL is signed again.
_SIGNING = re.compile(
    r"(x-amz-.*|x-goog-.*|awsaccesskeyid|googleaccessid|signature|expires|policy|key-pair-id|token|sig|s[eprtv]|spr|sk.*)=",
    re.IGNORECASE,
)

_stand_ins: dict[tuple[str, str], str] = {}
_secrets: dict[str, tuple[str, str]] = {}


class _Hidden(str):
    def __reduce__(self) -> tuple[Any, ...]:
        # Another process, such as a DataLoader's worker, does not know this one's stand-ins.
        return hidden, ("".join(parts_of(self)),)


def is_url(path: str) -> bool:
    return _START.match(path) is not None


def is_on_web(path: str) -> bool:
    return path[:4].lower() == "http" and is_url(path)


def parts_of(url: str) -> tuple[str, str, str, str]:
    """Return `scheme://`, `user:password@`, the host with the path, and `?query`. Hidden secrets are put back."""
    start = _START.match(url)
    parts = _PARTS.match(f"{start[1].lower()}://{url[start.end() :]}") if start else None
    assert parts is not None
    scheme, user, rest = parts.groups()
    # In a bucket, ? is a wildcard or belongs to the name.
    address, mark, query = rest.partition("?") if scheme.startswith("http") else (rest, "", "")
    user, hidden_query = _secrets.get(user, (user, ""))
    return scheme, user, address, mark + query or hidden_query


def hidden(path: str) -> str:
    """Return a URL with a stand-in for its secrets. Any other path stays as it is."""
    if not is_url(path):
        return path
    scheme, user, address, query = parts_of(path)
    if not user and not query:
        return scheme + address
    stand_in = _stand_ins.setdefault((user, query), f"hidden-{os.urandom(8).hex()}@")
    _secrets[stand_in] = user, query
    return _Hidden(scheme + stand_in + address)


def unsigned(path: str) -> str:
    """Return what a URL names, whoever asks for it. That is for hashing, since the query may still hold a secret."""
    if not is_url(path):
        return path
    scheme, _, address, query = parts_of(path)
    return "&".join([scheme + address, *(part for part in query[1:].split("&") if part and not _SIGNING.match(part))])


def without_secrets(text: str) -> str:
    """Return a name or a message without the users, passwords, queries and stand-ins of its URLs."""
    return _QUERY_IN_TEXT.sub(r"\1", _USER_IN_TEXT.sub(r"\1", text)) if ":/" in text else text


def remove_secrets_from(error: BaseException | None) -> None:
    """Clean the messages of an error and of those behind it, which may quote a line of a list file."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        error.args = tuple(without_secrets(one) if type(one) is str else one for one in error.args)
        error = error.__cause__ or error.__context__
