"""Ranges of bytes in files, and the versions of those files, as Python and the native readers share them."""

from typing import Protocol

import numpy as np

from opdex import _native

from ..data.batch import Batch, Int64s
from ..kernel.structs import Member, Struct, Table
from .remote.replies import Version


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


class HeldSpans(Protocol):
    """Spans that are ready to be read in parts, by Python or by a native kernel."""

    def sizes(self) -> Int64s: ...

    def read(self, span: int, offset: int, count: int, /) -> bytes:
        """Return a part of one span, which is short where the span ends."""


def held(contents: Batch) -> HeldSpans:
    """Return the samples of a batch of bytes as spans."""
    spans: HeldSpans = _native.formats.HeldSpans(contents)
    return spans


def whole_files(numbers: Int64s) -> Table:
    """Return the spans that cover some files of a list."""
    return Span.table(len(numbers), file=numbers, size=-1)


def ranges_of(spans: Table) -> list[tuple[int, int, int | None]]:
    return [(file, offset, None if size < 0 else offset + size) for file, offset, size in spans.tolist()]
