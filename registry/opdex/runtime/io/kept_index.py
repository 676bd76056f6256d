"""Indexes of remote archives. Making one reads the whole archive, so it is kept on disk."""

import contextlib
import fcntl
import hashlib
import json
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from opdex.schema.files import cache_folder, write_if_changed

from .. import urls
from .remote.objects import changed
from .storage import Version, version_of


def kept_index(kind: str, path: str, version: Version, build: Callable[[], Any]) -> Any:
    """Return what `build` gives for this version of a file. It is kept as JSON: tuples and arrays become lists.

    `kind` changes with the form of that data. Of the processes that ask at once, one builds and the others wait.
    """
    if not urls.is_url(path) or not version[-1]:  # Without a mark of its version, a change would go unnoticed.
        return build()
    key = json.dumps([kind, urls.unsigned(path), version])
    file = cache_folder() / "indexes" / hashlib.sha256(key.encode()).hexdigest()
    with _locked(file.with_suffix(".lock")):
        with contextlib.suppress(OSError, zlib.error):
            return json.loads(zlib.decompress(file.read_bytes()))
        index = build()
        if version_of(path) != version:
            raise changed(path)
        with contextlib.suppress(OSError):
            write_if_changed(file, zlib.compress(json.dumps(index, default=np.ndarray.tolist).encode(), 1))
        return index


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Where the cache is read-only or has no locks, each process builds for itself."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context(open(path, "ab"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Closing would not be enough, if a process was forked meanwhile.
            stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)
        yield
