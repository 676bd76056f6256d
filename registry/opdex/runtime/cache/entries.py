"""What a cache keeps of one sample, as bytes, and the interface of a place that keeps them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from ..data.memory import Array

ALIGNMENT = 16
"""Each array starts at a multiple of this many bytes, and so does the end of the entry."""
_LENGTH_BYTES = 4


class Store(Protocol):
    """Holds at most one entry for each sample's index. Several threads may use one at once."""

    def holds(self, indices: Sequence[int]) -> list[bool]: ...

    def get(self, indices: Sequence[int], threads: int) -> list[memoryview | None]:
        """Return a read-only view of each entry as it was put, or None."""

    def put(self, entries: Mapping[int, bytes], threads: int) -> None:
        """Keep those that fit, in place of any older ones."""

    def close(self) -> None:
        """Let others have the room if they need it, until the store is used again."""


class Row(NamedTuple):
    """One sample of a batch. An entry has that of the cached value, and then those that are kept beside it."""

    array: Array
    layout: str
    source: bytes | None
    """The name of its file, if that is not the one that its reader gives."""


class _Header(msgspec.Struct, array_like=True, gc=False):
    stamp: bytes
    rows: list[tuple[list[int], str, str, bytes | None]]
    """The shape, dtype, layout and source of each."""


_decode_header = msgspec.msgpack.Decoder(_Header).decode


def packed(stamp: bytes, rows: Sequence[Row]) -> bytes:
    """Return an entry: its header's length, the header in MessagePack, and the arrays' elements."""
    described = [(list(array.shape), array.dtype.str, layout, source) for array, layout, source in rows]
    header = msgspec.msgpack.encode(_Header(stamp, described))
    parts: list[Any] = [len(header).to_bytes(_LENGTH_BYTES), header, _padding(_LENGTH_BYTES + len(header))]
    for row in rows:
        parts += row.array, _padding(row.array.nbytes)
    return b"".join(parts)


def unpacked(entry: memoryview, stamp: bytes) -> list[Row]:
    """Return an entry's rows, whose arrays are views of it. One with another stamp is stale, and gives none."""
    end = _LENGTH_BYTES + int.from_bytes(entry[:_LENGTH_BYTES])
    header, rows = _decode_header(entry[_LENGTH_BYTES:end]), []
    for shape, dtype, layout, source in header.rows if header.stamp == stamp else ():
        end += -end % ALIGNMENT
        rows.append(Row(array := np.ndarray(shape, dtype, entry, end), layout, source))
        end += array.nbytes
    return rows


def _padding(size: int) -> bytes:
    return bytes(-size % ALIGNMENT)
