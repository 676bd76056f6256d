"""The samples of a tar archive, and where their members lie: from its headers, or from an index file."""

import contextlib
import gzip
import lzma
import os
import posixpath
import re
import shutil
import tarfile
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from .listing import is_litter, text_lines

MAX_SHARE_OF_FREE_SPACE = 0.5
"""No member of a compressed archive may unpack to more than this share of the temporary folder's free space."""

_INDEX_HEAD = re.compile(r"v1\.(?P<minor>[12]) +(?P<samples>\d+)")
_INDEX_MEMBER = {
    "1": re.compile(r"(\S+) +(\d+) +(\d+)()(?: +|$)"),
    "2": re.compile(r"(\S+) +(\d+) +(\d+) +(.*?)\.\1(?: +|$)"),
}
# A header that claims an absurd size, or an endless chain of headers, ends in one of the last three.
_SIGNS_OF_DAMAGE = (
    *(tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError),
    *(OverflowError, MemoryError, RecursionError),
)

Span = tuple[int, int]
"""An offset and a size in bytes."""


class Sample(NamedTuple):
    key: str
    members: dict[str, Span]
    """By extension, in the archive's order."""


class Unpacked:
    """One temporary file for the members of all compressed archives, which cannot be read out of order."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    @property
    def path(self) -> str:
        # The file has no name, so that nothing is left behind if the process is killed.
        return "" if self._file is None else f"/dev/fd/{self._file.fileno()}"

    def add(self, stream: IO[bytes], member: tarfile.TarInfo) -> Span:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        free = shutil.disk_usage(tempfile.gettempdir()).free
        if member.size > free * MAX_SHARE_OF_FREE_SPACE:
            raise ValueError(
                f"{member.name} unpacks to {member.size} bytes, too many for the {free} that are free in "
                f"{tempfile.gettempdir()}. Decompress the archive first, or point TMPDIR at a larger disk."
            )
        offset = self._file.tell()
        shutil.copyfileobj(stream, self._file)
        self._file.flush()
        return offset, member.size


class _StrictInfo(tarfile.TarInfo):
    """On its own, tarfile takes a damaged header for the end of the archive, and the samples after it are lost."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if any(buf):
                raise tarfile.ReadError(error) from None
            raise


def scan_tar(path: Path, unpacked: Unpacked, is_wanted: Callable[[str], object]) -> tuple[list[Sample], bool]:
    """Return an archive's samples, and whether their spans are in `unpacked` rather than in the archive."""
    with open(path, "rb") as file, _refusing_damage():
        try:
            # Zero blocks end an archive, but one made with `cat` goes on after them.
            tar = tarfile.open(fileobj=file, tarinfo=_StrictInfo, ignore_zeros=True)  # noqa: SIM115
        except tarfile.ReadError:
            raise ValueError("it is not a tar archive, either plain or compressed with gzip, bzip2 or xz.") from None
        with tar:
            is_compressed = tar.fileobj is not file
            return _grouped(_members(tar, unpacked if is_compressed else None, is_wanted)), is_compressed


@contextlib.contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise ValueError(f"the archive is truncated or damaged: {error}.") from None


def _members(
    tar: tarfile.TarFile, unpacked: Unpacked | None, is_wanted: Callable[[str], object]
) -> Iterator[tuple[str, str, Span]]:
    """Yield the key, the extension and the span of each member that belongs to a sample."""
    spans: dict[str, Span] = {}
    links: dict[str, str] = {}
    end = 0
    for member in tar:
        end = tar.offset
        name = member.name.removeprefix("./")
        if member.issparse():
            raise ValueError(f"{name} is stored as a sparse file. Pack the archive again without --sparse.")
        if member.islnk() or member.issym():
            folder = posixpath.dirname(name) if member.issym() else ""
            target = posixpath.normpath(posixpath.join(folder, member.linkname))
            if target not in spans:
                links[name] = target
                continue
            spans[name] = spans[target]
        elif not member.isreg():
            continue
        elif unpacked is None:
            spans[name] = member.offset_data, member.size
        else:
            stream: Any = tar.extractfile(member)
            spans[name] = unpacked.add(stream, member)
        yield from _named(name, spans[name])
    if tar.offset == end:
        raise tarfile.ReadError("it breaks off without the zero blocks that end a tar")
    for name, target in links.items():
        if target in spans:
            yield from _named(name, spans[target])
        elif any(is_wanted(extension) for _, extension, _ in _named(name, (0, 0))):
            raise ValueError(f"{name} is a link to {target}, which is not in the archive. Pack it with --dereference.")


def _named(name: str, span: Span) -> Iterator[tuple[str, str, Span]]:
    base = name.rpartition("/")[2]
    extension = base.partition(".")[2]
    if extension and not is_litter(base):
        yield name[: -len(extension) - 1], extension, span


def _grouped(members: Iterable[tuple[str, str, Span]]) -> list[Sample]:
    """Gather the members that share a key, adjacent or not. A name that comes again starts another sample."""
    samples = []
    latest: dict[str, Sample] = {}
    for key, extension, span in members:
        if key not in latest or extension in latest[key].members:
            latest[key] = Sample(key, {})
            samples.append(latest[key])
        latest[key].members[extension] = span
    return samples


def read_index(index_path: Path, path: Path) -> list[Sample]:
    """Return the samples that an index file in DALI's format lists for an archive."""
    lines = text_lines(index_path)
    head = _INDEX_HEAD.fullmatch(next(lines, (0, ""))[1])
    if head is None:
        raise _bad_index(index_path, "does not start with a version and a count, such as 'v1.2 100'")
    samples: list[Sample] = []
    for number, line in lines:
        found = list(_INDEX_MEMBER[head["minor"]].finditer(line))
        if sum(len(one[0]) for one in found) != len(line):
            raise _bad_index(index_path, f"has something other than extensions, offsets and sizes on line {number}")
        key = found[0][4].removeprefix("./") or str(len(samples))
        samples.append(Sample(key, {one[1]: (int(one[2]), int(one[3])) for one in found}))
    if len(samples) != int(head["samples"]):
        raise _bad_index(index_path, f"announces {head['samples']} samples, but lists {len(samples)}")
    if not _describes(samples, path):
        raise _bad_index(index_path, "does not match the archive, which is another one, or is truncated or compressed")
    return _grouped((key, *member) for key, members in samples for member in members.items())


def _describes(samples: list[Sample], path: Path) -> bool:
    """Hold a few of an index's members against their headers: a stale index would give other members' bytes."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if any(not tarfile.BLOCKSIZE <= at <= size - count for one in samples for at, count in one.members.values()):
            return False
        for sample in samples[:: len(samples) // 8 + 1] + samples[-1:]:
            for offset, count in sample.members.values():
                block = os.pread(file.fileno(), tarfile.BLOCKSIZE, offset - tarfile.BLOCKSIZE)
                try:
                    if tarfile.TarInfo.frombuf(block, "utf-8", "replace").size != count:
                        return False
                except tarfile.HeaderError:
                    return False
    return True


def _bad_index(index_path: Path, fault: str) -> ValueError:
    return ValueError(f"its index {index_path} {fault}. Make it again, or leave out 'index_paths'.")
