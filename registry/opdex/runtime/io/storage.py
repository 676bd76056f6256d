"""Where readers get their bytes. Nothing else looks at a user's path, so a new kind of path is one more `Storage`."""

import abc
import collections
import copy
import io
import os
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO, NamedTuple, Protocol, TypeVar

import numpy as np

from opdex import _native

from .. import urls
from ..data.batch import Batch, Int64s
from ..errors import SampleError
from ..kernel.structs import Member, Struct, Table
from .block_cache import BlockCache
from .remote import objects, ranges
from .remote.file import RemoteFile
from .remote.pools import JOBS, MAX_JOBS, as_jobs
from .remote.replies import Version as Version

Result = TypeVar("Result")
Location = str | os.PathLike[str]
Fetched = Mapping[int, Sequence[objects.Fetch]]
"""The ranges that have been asked for, by the number of their file."""
ReadAt = Callable[[int, int], bytes]
"""Takes an offset and a count, and gives fewer bytes only where the file ends."""

FILES_AHEAD = 64
"""A reader of whole remote files asks for this many beyond its next batches."""
STEPS_AHEAD = 6
"""Up to this many batches are kept on top of that, for the steps that a pipeline has in its queue."""
REMOTE_HEAD_BYTES = 256 << 10
"""This much of a held remote file comes with the first request."""

_HEAD_BYTES = 128
"""This much of each held span is read at once, which is enough for most headers."""
_URL_ESCAPES = {ord(sign): f"%{ord(sign):X}" for sign in "%?#"}
_SECOND = 10**9
_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND
"""A file's times advance in steps no longer than these. The second is for file systems that keep whole seconds."""


class Span(Struct):
    """A range of bytes in one of some files."""

    file = Member("The file's number in the list.", np.int64)
    offset = Member("The first byte.", np.int64)
    size = Member("The number of bytes, or -1 for the whole file.", np.int64)


class FileVersion(Struct):
    """What tells a file from the one that it is replaced by or rewritten into."""

    size = Member("The number of bytes, or -1 if the version is not known.", np.int64)
    modified = Member("When the contents were last written, in nanoseconds.", np.int64)
    changed = Member("When anything about the file last changed, in nanoseconds.", np.int64)
    identity = Member("A number that a replacement does not share, such as an inode's.", np.uint64)


ANY_VERSION: Version = (-1, 0, 0, 0)


class Folder(NamedTuple):
    """The names in a folder, in any order."""

    identity: Hashable
    """The same for every path that leads to this folder."""
    files: list[str]
    folders: list[str]
    dangling: list[str]
    """Links to nothing."""


class HeldSpans(Protocol):
    """Spans that are ready to be read in parts, by Python or by a native kernel."""

    def sizes(self) -> Int64s: ...

    def read(self, span: int, offset: int, count: int, /) -> bytes:
        """Return a part of one span, which is short where the span ends."""


def held(contents: Batch) -> HeldSpans:
    """Return the samples of a batch of bytes as spans."""
    spans: HeldSpans = _native.formats.HeldSpans(contents)
    return spans


class Storage(abc.ABC):
    """One kind of place that files lie in. A path that is not there is an `OSError`."""

    @abc.abstractmethod
    def exists(self, path: str) -> bool: ...

    @abc.abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abc.abstractmethod
    def list(self, folder: str) -> Folder: ...

    @abc.abstractmethod
    def version(self, path: str) -> Version: ...

    @abc.abstractmethod
    def open(self, path: str) -> BinaryIO:
        """Return a buffered file that can seek, for a parser."""

    @abc.abstractmethod
    def read(self, files: "Files", spans: Table, threads: int) -> Batch:
        """Return each span's bytes as a sample, all in one piece of memory, or raise `SampleError` for those that fail.

        A file that no longer has its version in `files` fails.
        """

    def read_rows(self, files: "Files", spans: Table, threads: int) -> Sequence[Batch]:
        """Like `read`, for a table with a row for each batch. The spans' sizes must be known."""
        return [self.read(files, row, threads) for row in spans]

    def hold(self, files: "Files", spans: Table, threads: int) -> HeldSpans:
        """Like `read`, but a storage may leave the bytes where they are until some are asked for."""
        return held(self.read(files, spans, threads))


class LocalStorage(Storage):
    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def list(self, folder: str) -> Folder:
        if os.path.islink(link := folder.rstrip("/")) and not os.path.exists(link):
            raise ValueError(f"{link} is a link to {os.readlink(link)}, which is not there. Mend or remove it.")
        status = os.stat(folder or os.curdir)
        found = Folder((status.st_dev, status.st_ino), [], [], [])
        with os.scandir(folder or os.curdir) as entries:
            for entry in entries:
                if entry.is_dir():
                    found.folders.append(entry.name)
                else:
                    (found.files if entry.is_file() or os.path.exists(entry) else found.dangling).append(entry.name)
        return found

    def version(self, path: str) -> Version:
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def read(self, files: "Files", spans: Table, threads: int) -> Batch:
        batch: Batch = _native.formats.read_spans(files.paths, files.folder, files.versions, spans, 1, threads)[0]
        return batch

    def read_rows(self, files: "Files", spans: Table, threads: int) -> Sequence[Batch]:
        rows: list[Batch] = _native.formats.read_spans(
            files.paths, files.folder, files.versions, spans, len(spans), threads
        )
        return rows

    def hold(self, files: "Files", spans: Table, threads: int) -> HeldSpans:
        opened = _native.formats.HeldSpans(files.paths, files.folder, files.versions, spans)
        opened.open(threads, _HEAD_BYTES)
        return opened  # type: ignore[no-any-return]


class RemoteStorage(Storage):
    """Buckets and web servers. A failure that is not one file's fault is a `StorageError`."""

    def exists(self, path: str) -> bool:
        try:
            self.version(path)
        except FileNotFoundError:
            return False
        return True

    def is_folder(self, path: str) -> bool:
        return objects.is_folder(path)

    def list(self, folder: str) -> Folder:
        return Folder(folder, *objects.names_in(folder), [])

    def version(self, path: str) -> Version:
        return objects.version(path)

    def open(self, path: str) -> BinaryIO:
        return io.BufferedReader(RemoteFile(path))

    def read(self, files: "Files", spans: Table, threads: int) -> Batch:
        wanted = _ranges_of(spans)
        fetched = {file: files.take_fetched(file) for file in {file for file, *_ in wanted}}
        parts = [ranges.part_of(fetched[file], start, stop) for file, start, stop in wanted]
        if not all(parts):
            rest = files.fetch(spans[[part is None for part in parts]])
            parts = [part or ranges.part_of(rest[one[0]], *one[1:]) for part, one in zip(parts, wanted, strict=True)]
        return ranges.batch_of(ranges.arrived(list(filter(None, parts))))

    def hold(self, files: "Files", spans: Table, threads: int) -> HeldSpans:
        if (spans["size"] >= 0).any():
            return super().hold(files, spans, threads)
        paths = [files.paths[file] for file in spans["file"].tolist()]
        heads = [
            next(iter(files.take_fetched(file)), None) or objects.fetch(path, 0, REMOTE_HEAD_BYTES)
            for file, path in zip(spans["file"].tolist(), paths, strict=True)
        ]
        contents = ranges.arrived([ranges.Part(head, 0, None) for head in heads])
        partly = ranges.PartlyFetched(paths, heads)
        return held(ranges.batch_of(contents)) if partly.sizes().sum() == sum(map(len, contents)) else partly


def _ranges_of(spans: Table) -> list[tuple[int, int, int | None]]:
    return [(file, offset, None if size < 0 else offset + size) for file, offset, size in spans.tolist()]


REMOTE = RemoteStorage()
STORAGES: dict[str, Storage] = {"": LocalStorage(), **dict.fromkeys(urls.SCHEMES, REMOTE)}
"""The storage for each scheme that a path may start with. Any other path is local."""


def storage_of(path: str) -> Storage:
    return STORAGES.get(path.partition(":/")[0].lower() if ":/" in path else "", STORAGES[""])


def map_paths(function: Callable[..., Result], paths: Sequence[str], *others: Iterable[object]) -> Iterator[Result]:
    """Like `map`, but the waits for remote paths overlap."""
    if any(map(urls.is_url, paths)):
        return as_jobs(lambda arguments: function(*arguments), zip(paths, *others, strict=False))
    return map(function, paths, *others)


def open_file(path: Location) -> BinaryIO:
    return storage_of(name := os.fspath(path)).open(name)


def read_at(file: BinaryIO) -> ReadAt:
    """Return what the native parsers read an open file through."""
    if isinstance(getattr(file, "raw", None), io.FileIO):
        descriptor = file.fileno()
        return lambda offset, count: os.pread(descriptor, count, offset)

    def read(offset: int, count: int) -> bytes:
        file.seek(offset)
        return file.read(count)

    return read


def version_of(path: Location) -> Version:
    return storage_of(name := os.fspath(path)).version(name)


def is_folder(path: str) -> bool:
    return storage_of(path).is_folder(path)


def is_absolute(path: str) -> bool:
    return path.startswith("/") or (":/" in path and storage_of(path) is not STORAGES[""])


def prefix_of(folder: Location | None) -> str:
    """Return what the paths in a folder start with."""
    name = "" if folder is None else os.fspath(folder)
    return "" if name in ("", os.curdir) else name.removesuffix("/") + "/"


def folder_of(path: Location) -> str:
    return "".join(os.fspath(path).rpartition("/")[:2])


def under(folder: Location | None, names: Iterable[Location]) -> list[str]:
    """Return the names as paths, with the relative ones starting at a folder."""
    prefix = prefix_of(folder)
    texts = list(map(str, names))
    if _may_have_urls(texts) or urls.is_on_web(prefix):
        return [path_under(prefix, name) for name in texts]
    return [name if name.startswith("/") else prefix + name for name in texts] if prefix else texts


def path_under(prefix: str, name: str) -> str:
    """A relative name is a file's own, also on a web server, where some of its signs would mean something else."""
    if is_absolute(name):
        return urls.hidden(name)
    return prefix + (name.translate(_URL_ESCAPES) if urls.is_on_web(prefix) else name)


def _may_have_urls(paths: Sequence[str]) -> bool:
    """One search through all of them is several times quicker than one through each."""
    return ":" in "".join(paths)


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
        others = [storage_of(path) for path in paths if ":/" in path] if _may_have_urls(paths) else []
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
        for file, start, stop in _ranges_of(spans):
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


def whole_files(numbers: Int64s) -> Table:
    """Return the spans that cover some files of a list."""
    return Span.table(len(numbers), file=numbers, size=-1)
