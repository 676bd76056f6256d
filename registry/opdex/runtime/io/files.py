"""A reader's list of files: reading spans of them from any storage, asking ahead, and noticing changes."""

import collections
import copy
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from opdex import _native

from .. import urls
from ..data.batch import Batch, Int64s
from ..errors import SampleError
from ..kernel.structs import Table
from .block_cache import BlockCache
from .remote import objects, ranges
from .remote.pools import JOBS, MAX_JOBS
from .spans import ANY_VERSION, FileVersion, HeldSpans, held, ranges_of, whole_files
from .storage import (
    REMOTE,
    STORAGES,
    Result,
    Version,
    is_absolute,
    map_paths,
    may_have_urls,
    prefix_of,
    storage_of,
    under,
    version_of,
)

Fetched = Mapping[int, Sequence[objects.Fetch]]
"""The ranges that have been asked for, by the number of their file."""

FILES_AHEAD = 64
"""A reader of whole remote files asks for this many beyond its next batches."""
STEPS_AHEAD = 6
"""Up to this many batches are kept on top of that, for the steps that a pipeline has in its queue."""

_SECOND = 10**9
_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND
"""A file's times advance in steps no longer than these. The second is for file systems that keep whole seconds."""


def _working_folder() -> str:
    try:
        return prefix_of(os.getcwd())
    except OSError:  # It was deleted, which matters only to relative paths.
        return ""


class Files:
    """Files that stay the same ones if the program changes its working directory.

    With `versions`, a file is refused once it has changed, since the spans that were found in it would not hold.
    """

    def __init__(self, paths: Sequence[str], versions: Sequence[Version] = ()) -> None:
        self.paths = paths
        others = [storage_of(path) for path in paths if ":/" in path] if may_have_urls(paths) else []
        self.folder = _working_folder()
        """Where relative paths start."""
        self.versions: Table = np.array(list(versions), FileVersion.numpy_dtype)
        storages = {*others, *([STORAGES[""]] if len(others) < max(len(paths), 1) else [])}
        self.is_remote = REMOTE in storages
        """Some are."""
        self._storage = storages.pop() if len(storages) == 1 else None
        """The one that all lie in, if there is one."""
        self._fetched: Fetched = {}
        self._expected = BlockCache[objects.Fetch](FILES_AHEAD)

    def full_path(self, file: int) -> str:
        return under(self.folder, [self.paths[file]])[0]

    def current_versions(self, numbers: Int64s, threads: int) -> Table:
        """Return the versions that some files have now. That of a file which cannot be opened is not known."""
        found = FileVersion.table(len(numbers), size=-1)
        if self.is_remote:
            paths = list(map(self.full_path, numbers.tolist()))
            found[:] = list(map_paths(version_if_marked, paths))
        else:
            spans = _native.formats.HeldSpans(self.paths, self.folder, self.versions[:0], whole_files(numbers))
            spans.versions(found, threads)
        return found

    def stamps(self, numbers: Int64s, threads: int) -> list[object]:
        """Return the name and the version of some files, as `Dataset.stamps`. Later reads get nothing older."""
        distinct = np.array(sorted(set(numbers.tolist())))
        versions = self.current_versions(distinct, threads)
        _wait_for_next_tick(versions)
        stamps = {}
        for number, version in zip(distinct.tolist(), versions.tolist(), strict=True):
            path = self.paths[number]
            if self.is_remote:
                path = urls.unsigned(path)
                self._forget_outdated(number, version)
            if version[0] >= 0 and (not len(self.versions) or self.versions[number].item() == version):
                stamps[number] = "" if is_absolute(path) else self.folder, path, version
        return list(map(stamps.get, numbers.tolist()))

    def _forget_outdated(self, file: int, version: Version) -> None:
        early = self._expected.pop(file)
        if early and early.reply.exception() is None and early.reply.result().version == version:
            self._expected.get(file, lambda _: early)

    def read(self, spans: Table, threads: int) -> Batch:
        if self._storage:
            return self._storage.read(self, spans, threads)
        owners = np.array([storage_of(self.paths[file]) for file in spans["file"].tolist()])
        contents, causes = dict[int, memoryview](), dict[int, BaseException | str]()
        for storage in set(owners):
            own = np.flatnonzero(owners == storage).tolist()
            try:
                samples = storage.read(self, spans[own], threads).samples
                contents.update(zip(own, (sample.data for sample in samples), strict=True))
            except SampleError as error:
                causes.update({own[failed]: cause for failed, cause in error.causes.items()})
        if causes:
            raise SampleError(causes)
        return ranges.batch_of([contents[sample] for sample in range(len(spans))])

    def read_rows(self, spans: Table, threads: int) -> Sequence[Batch]:
        if self._storage:
            return self._storage.read_rows(self, spans, threads)
        return [self.read(row, threads) for row in spans]

    def hold(self, spans: Table, threads: int) -> HeldSpans:
        return self._storage.hold(self, spans, threads) if self._storage else held(self.read(spans, threads))

    def overlapped(self, function: Callable[[int], Result], count: int, threads: int) -> Callable[[int], Result]:
        """Return a function that reads these files, for some threads to call with 0 .. count-1.

        If it would keep them waiting for a server, more calls than there are threads are under way already.
        """
        if not self.is_remote or threads >= MAX_JOBS:
            return function
        jobs = [JOBS.submit(function, number) for number in range(count)]
        return lambda number: jobs[number].result()

    def fetch(self, spans: Table) -> Fetched:
        """Ask for the remote ones of some spans, without waiting. Neighbors share a request."""
        by_file = collections.defaultdict(list)
        for file, start, stop in ranges_of(spans):
            by_file[file].append((start, stop))
        return {
            file: ranges.fetch_joined(path, wanted, self.versions[file].item() if len(self.versions) else None)
            for file, wanted in by_file.items()
            if urls.is_url(path := self.paths[file])
        }

    def with_fetched(self, fetched: Iterable[Fetched]) -> "Files":
        """Return the same files, for reads that take what they can from earlier calls of `fetch`."""
        files, merged = copy.copy(self), collections.defaultdict[int, list[objects.Fetch]](list)
        for each in fetched:
            for file, fetches in each.items():
                merged[file] += fetches
        files._fetched = merged
        return files

    def expect(self, numbers: Int64s, head_bytes: int | None = None) -> None:
        """Ask for the remote ones of some files, or for the start of each. The next read of each takes that."""
        self._expected.make_room(FILES_AHEAD + STEPS_AHEAD * len(numbers))
        for number in numbers.tolist():
            if urls.is_url(self.paths[number]):
                self._expected.get(number, lambda file: objects.fetch(self.paths[file], 0, head_bytes))

    def take_fetched(self, file: int) -> Sequence[objects.Fetch]:
        """Return what has been asked for of a file. A request that failed ahead of time gets another chance."""
        expected = self._expected.pop(file)
        return [expected] if expected and not expected.has_failed else self._fetched.get(file, ())


def version_if_marked(path: str) -> Version:
    """Return a version, which is not known if the file is missing or its server tells nothing but its size."""
    try:
        version = version_of(path)
    except (OSError, ValueError):
        return ANY_VERSION
    return version if version[-1] else ANY_VERSION


def _wait_for_next_tick(versions: Table) -> None:
    """A file that is written twice within one step of its times keeps its version, so let that step pass."""
    latest = int(versions["changed"].max())
    tick = _TICK if latest % _SECOND else _COARSE_TICK
    if abs(age := time.time_ns() - latest) < tick:
        time.sleep((tick - age) / _SECOND)
