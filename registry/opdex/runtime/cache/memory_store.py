"""Entries in the memory of one process."""

import contextlib
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

DEFAULT_SHARE = 0.25
"""Of a machine's memory, for all its ranks' caches that have no limit of their own."""
_OVERHEAD_BYTES = 160
"""What Python spends on an entry besides its bytes."""

_sharing: "weakref.WeakValueDictionary[int, MemoryStore]" = weakref.WeakValueDictionary()


class MemoryStore:
    """It fills up once and evicts nothing: each epoch visits all samples, so none is worth more than another."""

    def __init__(self, limit: int | None, shards: int) -> None:
        self._entries: dict[int, bytes] = {}
        self._lock = threading.Lock()
        self._used = 0
        self._shares_limit = limit is None
        self._limit = _default_limit(shards) if limit is None else limit
        if self._shares_limit:
            _sharing[id(self)] = self

    def holds(self, indices: Sequence[int]) -> list[bool]:
        return [index in self._entries for index in indices]

    def get(self, indices: Sequence[int], threads: int) -> list[memoryview | None]:
        return [memoryview(entry) if entry else None for entry in map(self._entries.get, indices)]

    def put(self, entries: Mapping[int, bytes], threads: int) -> None:
        others = [store() for store in _sharing.valuerefs()] if self._shares_limit else []
        room = self._limit - sum(store._used for store in others if store and store is not self)
        with self._lock:
            for index, entry in entries.items():
                if older := self._entries.pop(index, None):
                    self._used -= len(older) + _OVERHEAD_BYTES
                if self._used + len(entry) + _OVERHEAD_BYTES <= room:
                    self._entries[index] = entry
                    self._used += len(entry) + _OVERHEAD_BYTES

    def close(self) -> None:
        """The entries stay until the pipeline is dropped."""


def machine_limit() -> int:
    """Return how much memory the caches of all ranks take by default."""
    return int(DEFAULT_SHARE * min([psutil.virtual_memory().total, *_container_limits()]))


def _default_limit(shards: int) -> int:
    # torchrun tells how many ranks a machine has. Otherwise, all shards may be on this one.
    ranks = os.environ.get("LOCAL_WORLD_SIZE", "")
    return machine_limit() // max(int(ranks) if ranks.isdecimal() else shards, 1)


def _container_limits() -> list[int]:
    """Return the limits of the control groups that the process is in, as Docker and Slurm set them."""
    files, limits = [], []
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controller else "memory.max"
            files += [f"/sys/fs/cgroup/{controller}{outer}/{name}" for outer in (group, *Path(group).parents)]
    for file in files:
        with contextlib.suppress(OSError, ValueError):  # No limit is "max".
            limits.append(int(Path(file).read_text()))
    return limits
