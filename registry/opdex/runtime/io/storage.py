"""Where readers get their bytes. Nothing else looks at a user's path, so a new kind of path is one more `Storage`."""

import abc
import io
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TypeVar

from opdex import _native

from .. import urls
from ..data.batch import Batch
from ..kernel.structs import Table
from .remote import objects, ranges
from .remote.file import RemoteFile
from .remote.pools import as_jobs
from .remote.replies import Version as Version
from .spans import HeldSpans, held, ranges_of

if TYPE_CHECKING:
    from .files import Files

Result = TypeVar("Result")
Location = str | os.PathLike[str]
ReadAt = Callable[[int, int], bytes]
"""Takes an offset and a count, and gives fewer bytes only where the file ends."""

REMOTE_HEAD_BYTES = 256 << 10
"""This much of a held remote file comes with the first request."""

_HEAD_BYTES = 128
"""This much of each held span is read at once, which is enough for most headers."""
_URL_ESCAPES = {ord(sign): f"%{ord(sign):X}" for sign in "%?#"}


class Folder(NamedTuple):
    """The names in a folder, in any order."""

    identity: Hashable
    """The same for every path that leads to this folder."""
    files: list[str]
    folders: list[str]
    dangling: list[str]
    """Links to nothing."""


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
        wanted = ranges_of(spans)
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
    if may_have_urls(texts) or urls.is_on_web(prefix):
        return [path_under(prefix, name) for name in texts]
    return [name if name.startswith("/") else prefix + name for name in texts] if prefix else texts


def path_under(prefix: str, name: str) -> str:
    """A relative name is a file's own, also on a web server, where some of its signs would mean something else."""
    if is_absolute(name):
        return urls.hidden(name)
    return prefix + (name.translate(_URL_ESCAPES) if urls.is_on_web(prefix) else name)


def may_have_urls(paths: Sequence[str]) -> bool:
    """One search through all of them is several times quicker than one through each."""
    return ":" in "".join(paths)
