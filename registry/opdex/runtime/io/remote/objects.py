"""Requests that are tried again, and fail with the object's name.

An object that is not there is a `FileNotFoundError`. Any other failure is a `StorageError`.
"""

import errno
import itertools
import os
import random
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from ... import urls
from ...errors import StorageError
from . import buckets, relay, web
from .pools import REQUESTS
from .replies import Reply, RequestError, Version, setting

Result = TypeVar("Result")

_RETRIES = 8
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 15
_jitter = random.SystemRandom()  # The global generator is the user's.


class Fetch(NamedTuple):
    """A range of an object that is on its way. Without a `stop`, it is the whole object."""

    start: int
    stop: int | None
    reply: Future[Reply]

    def covers(self, start: int, stop: int | None) -> bool:
        return self.stop is None or (stop is not None and self.start <= start and stop <= self.stop)

    def part(self, start: int, stop: int | None) -> memoryview:
        """Wait for a part of the range, which is short where the object ends."""
        return memoryview(self.reply.result().data)[start - self.start : None if stop is None else stop - self.start]

    @property
    def has_failed(self) -> bool:
        return self.reply.done() and self.reply.exception() is not None


def fetch(url: str, start: int = 0, stop: int | None = None, known: Version | None = None) -> Fetch:
    """Ask for a range of an object, which must still be the `known` version."""
    return Fetch(start, stop, REQUESTS.submit(_get, url, start, stop, known))


def version(url: str) -> Version:
    return _awaited(web.version if urls.is_on_web(url) else buckets.version, url)


def is_folder(url: str) -> bool:
    return url.endswith("/") if urls.is_on_web(url) else _awaited(buckets.is_folder, url)


def names_in(folder: str) -> tuple[list[str], list[str]]:
    """Return the names of a folder's files and of its subfolders."""
    if urls.is_on_web(folder):
        raise _error(folder, "a web server's folders cannot be listed. Name the files, or give a list of them.")
    return _awaited(buckets.names_in, folder)


def changed(url: str, how: str = "it was replaced") -> StorageError:
    return _error(url, f"the object has changed while it was being read: {how}.")


def _get(url: str, start: int, stop: int | None, known: Version | None) -> Reply:
    try:
        reply = _retried(web.get if urls.is_on_web(url) else buckets.get, url, start, stop)
    except FileNotFoundError:
        if known is None:
            raise
        raise changed(url, "it was deleted") from None
    if known is not None and reply.version != known:
        raise changed(url)
    return reply


def _awaited(request: Callable[[str], Result], url: str) -> Result:
    # Ctrl-C gets through to a thread that waits in Python, but not to one inside obstore.
    return REQUESTS.submit(lambda: _retried(request, url)).result()


def _retried(request: Callable[..., Result], url: str, *arguments: Any) -> Result:
    retries = 0.0
    for attempt in itertools.count():
        try:
            retries = setting("OPDEX_REMOTE_RETRIES", _RETRIES)
            if urls.is_on_web(url):
                return request(url, *arguments)
            return relay.call(request, "".join(urls.parts_of(url)), *arguments)
        except RequestError as error:
            cause, status, may_pass = error.cause, error.status, error.may_pass
        if not may_pass or attempt >= retries:
            break
        time.sleep(min(_FIRST_PAUSE * 2 ** min(attempt, 20), _LONGEST_PAUSE) * _jitter.uniform(0.5, 1))
    if status in (404, 410):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), urls.without_secrets(url))
    raise _error(url, f"{cause} It was tried {attempt + 1} times." if attempt else cause)


def _error(url: str, cause: str) -> StorageError:
    scheme, _, address, _ = urls.parts_of(url)
    return StorageError(f"{scheme}{address}: {cause}")
