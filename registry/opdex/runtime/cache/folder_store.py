"""Entries in a folder that the processes of one machine share.

``.opdex-cache/RECIPE/INDEX.entry`` is a checksum and an entry. Reading takes no lock, and a few native calls for a
batch: a file that is half written, cut or damaged fails its checksum, and counts as missing. Writers take turns with
the `Ledger`. Each process holds a shared lock on the folder of a recipe that it is using.
"""

import contextlib
import fcntl
import functools
import os
import re
import shutil
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import psutil

from opdex import _native

from ..data.batch import Batch
from ..data.memory import Array
from ..errors import SampleError, warn_once
from ..io.files import Files
from ..io.spans import whole_files
from .entries import ALIGNMENT
from .ledger import Ledger
from .memory_store import machine_limit

DEFAULT_SHARE = 0.5
"""Of the room that the disk would have without the cache."""
# Readers skip hidden folders, so a cache inside a data set does not become a class of it.
_ROOT_NAME = ".opdex-cache"
_RECIPE_NAME, _ENTRY_NAME = re.compile("[0-9a-f]{64}"), re.compile(r"[0-9]+\.entry")
_BLOCK_BYTES = 4096


class FolderStore:
    """To make room, it evicts only the entries of recipes that no process is using."""

    def __init__(self, folder: Path, recipe: str, limit: int | None) -> None:
        self._root = folder.absolute() / _ROOT_NAME
        self._own = self._root / recipe
        self._given_limit = limit
        # Files in /dev/shm count against a job's memory, which may be far less than the room that it reports.
        self._ceiling = machine_limit() if _is_in_memory(folder) else sys.maxsize
        self._ledger = Ledger(self._root / "opdex.ledger", functools.partial(_count, self._root))
        self._has_recounted = False
        self._claims: list[Callable[[], object]] = []
        self._claim()
        # An earlier run may have had a higher limit.
        with self._writing(), self._ledger.locked():
            self._make_room(0)
            self._evict(self._own, self._limit())

    def holds(self, indices: Sequence[int]) -> list[bool]:
        return _are_there(self._files(indices), 1)

    def get(self, indices: Sequence[int], threads: int) -> list[memoryview | None]:
        self._claim()
        files, entries = self._files(indices), dict[int, memoryview]()
        if len(present := np.flatnonzero(_are_there(files, threads))):
            with contextlib.suppress(SampleError):  # Another process has just removed one.
                contents = files.read(whole_files(present), threads).samples
                sums = _checksums([content[ALIGNMENT:] for content in contents], threads)
                for at, content, checksum in zip(present.tolist(), contents, sums, strict=True):
                    if len(content) > ALIGNMENT and content.data[:ALIGNMENT] == checksum:
                        entries[at] = content.data[ALIGNMENT:].toreadonly()
        return list(map(entries.get, range(len(indices))))

    def put(self, entries: Mapping[int, bytes], threads: int) -> None:
        sums = _checksums([np.frombuffer(entry, np.uint8) for entry in entries.values()], threads)
        paths = self._files(list(entries)).paths
        costs = [_cost(ALIGNMENT + len(entry)) for entry in entries.values()]
        with self._writing(), self._ledger.locked() as ledger:
            self._own.mkdir(exist_ok=True)
            for path in paths:
                self._remove(path)
            limit = self._make_room(sum(costs))
            for path, checksum, entry, cost in zip(paths, sums, entries.values(), costs, strict=True):
                if ledger.size + cost <= limit:
                    _write(path, checksum, entry)
                    ledger.size += cost

    def close(self) -> None:
        while self._claims:
            self._claims.pop()()

    def _files(self, indices: Sequence[int]) -> Files:
        folder = str(self._own)
        return Files([f"{folder}/{index}.entry" for index in indices])

    def _claim(self) -> None:
        if not self._claims:
            with contextlib.suppress(OSError):
                self._own.mkdir(parents=True, exist_ok=True)
                descriptor = os.open(self._own, os.O_RDONLY)
                self._claims.append(weakref.finalize(self, os.close, descriptor))
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                os.utime(self._own)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """A cache that cannot be written to only costs time, so the pipeline goes on."""
        try:
            yield
        except OSError as error:
            problem = f"cannot write to {self._root.parent}: {error.strerror or error}"
            warn_once(f"fn.cache: {problem}. Samples that are not cached will be computed each time.", RuntimeWarning)

    def _limit(self) -> int:
        return min(int(DEFAULT_SHARE * self._room()), self._ceiling) if self._given_limit is None else self._given_limit

    def _room(self) -> int:
        return self._ledger.size + shutil.disk_usage(self._root).free

    def _make_room(self, wanted: int) -> int:
        """Evict what may go, those recipes first that were used longest ago. Return the limit."""
        limit = self._limit()
        # The disk may be full before the limit is reached.
        most = min(limit, self._room()) - wanted
        if self._ledger.size <= most:
            return limit
        if not self._has_recounted:  # The user may have deleted entries.
            self._ledger.size, self._has_recounted = _count(self._root), True
        for recipe in sorted(_recipes_in(self._root), key=os.path.getmtime):
            if recipe != self._own:
                self._evict_unused(recipe, most)
        return limit

    def _evict_unused(self, recipe: Path, size: int) -> None:
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            stack.callback(os.close, descriptor := os.open(recipe, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            last_use = recipe.stat().st_mtime
            self._evict(recipe, size)
            os.utime(recipe, (last_use, last_use))
            recipe.rmdir()  # It fails unless nothing is left.

    def _evict(self, recipe: Path, size: int) -> None:
        """Remove a recipe's entries until all that are left in the cache have at most this size."""
        for entry in _entries_in(recipe):
            if self._ledger.size <= size:
                return
            self._remove(entry.path)

    def _remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            size = os.lstat(path).st_size
            os.unlink(path)
            self._ledger.size -= _cost(size)


def _is_in_memory(folder: Path) -> bool:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    real = Path(os.path.realpath(folder))
    return next((kinds[outer] for outer in (real, *real.parents) if outer in kinds), "") == "tmpfs"


def _count(root: Path) -> int:
    return sum(_cost(entry.stat().st_size) for recipe in _recipes_in(root) for entry in _entries_in(recipe))


def _recipes_in(root: Path) -> list[Path]:
    named = (path for path in root.iterdir() if _RECIPE_NAME.fullmatch(path.name))
    return [path for path in named if path.is_dir() and not path.is_symlink()]


def _entries_in(recipe: Path) -> Iterator[os.DirEntry[str]]:
    with os.scandir(recipe) as found:
        yield from (one for one in found if _ENTRY_NAME.fullmatch(one.name) and one.is_file(follow_symlinks=False))


def _cost(size: int) -> int:
    return size + -size % _BLOCK_BYTES


def _are_there(files: Files, threads: int) -> list[bool]:
    """A file of another size is damaged, and would leave those that are read after it at odd addresses."""
    sizes = files.current_versions(np.arange(len(files.paths)), threads)["size"]
    return [size > 0 and size % ALIGNMENT == 0 for size in sizes.tolist()]


def _checksums(entries: Sequence[Array], threads: int) -> list[bytes]:
    sums = _native.formats.checksums(Batch.from_samples(entries), threads).tolist()
    return [checksum.to_bytes(ALIGNMENT) for checksum in sums]


def _write(path: str, checksum: bytes, entry: bytes) -> None:
    file = open(path, "xb")  # noqa: SIM115 (a file that was there already must not be removed)
    try:
        with file:
            file.writelines((checksum, entry))
    except OSError:
        os.unlink(path)
        raise
