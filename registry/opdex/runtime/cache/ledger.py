"""The size of a folder's entries, in a file that its writers lock in turn."""

import contextlib
import errno
import fcntl
import os
import struct
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

_CONTENT = struct.Struct("<qq")
"""The size, and its complement as a check."""
_PATIENCE_SECONDS = 20


class Ledger:
    def __init__(self, path: Path, count: Callable[[], int]) -> None:
        """`count` gives the size where the file does not: at first, and after a writer was killed."""
        self._path, self._count = path, count
        self._patience = _PATIENCE_SECONDS
        self.size = 0
        """Whoever has the lock keeps it up to date."""

    @contextlib.contextmanager
    def locked(self) -> Iterator[Self]:
        """Keep other threads and processes out, or raise `OSError`."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            stack.callback(os.close, file := os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666))
            self._lock(file)
            # Closing would not be enough, if a process was forked meanwhile.
            stack.callback(fcntl.flock, file, fcntl.LOCK_UN)
            size, check = _CONTENT.unpack(os.pread(file, _CONTENT.size, 0).ljust(_CONTENT.size, b"\0"))
            self.size = size if size == ~check else self._count()
            os.pwrite(file, bytes(_CONTENT.size), 0)
            stack.callback(lambda: os.pwrite(file, _CONTENT.pack(self.size, ~self.size), 0))
            yield self

    def _lock(self, file: int) -> None:
        """A process that was stopped while it had the lock holds up the others only once."""
        deadline = time.monotonic() + self._patience
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._patience = _PATIENCE_SECONDS
                return
            if time.monotonic() >= deadline:
                self._patience = 0
                raise TimeoutError(errno.ETIMEDOUT, "another process keeps it locked")
            time.sleep(0.001)
