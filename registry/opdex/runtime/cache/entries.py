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


class _Header(msgspec.Struct, array_like=True, gc=False):
    stamp: bytes
    source: bytes | None
    layouts: list[str]
    forms: list[tuple[list[int], str]]
    """The shape and the dtype of each array."""


_decode_header = msgspec.msgpack.Decoder(_Header).decode


class Entry(NamedTuple):
    stamp: bytes
    """A hash of all that the arrays were made from."""
    source: bytes | None
    """The name of the sample's file, if that is not the one that its reader gives."""
    layouts: list[str]
    arrays: list[Array]

    def packed(self) -> bytes:
        """Return the header's length, the header in MessagePack, and the arrays' elements."""
        forms = [(list(array.shape), array.dtype.str) for array in self.arrays]
        header = msgspec.msgpack.encode(_Header(self.stamp, self.source, self.layouts, forms))
        parts: list[Any] = [len(header).to_bytes(_LENGTH_BYTES), header, _padding(_LENGTH_BYTES + len(header))]
        for array in self.arrays:
            parts += array, _padding(array.nbytes)
        return b"".join(parts)


def unpacked(packed: memoryview, stamp: bytes) -> Entry | None:
    """Return an entry whose arrays are views of `packed`, or None if it was made from something else."""
    end = _LENGTH_BYTES + int.from_bytes(packed[:_LENGTH_BYTES])
    header = _decode_header(packed[_LENGTH_BYTES:end])
    if header.stamp != stamp:
        return None
    arrays: list[Array] = []
    for shape, dtype in header.forms:
        end += -end % ALIGNMENT
        arrays.append(np.ndarray(shape, dtype, packed, end))
        end += arrays[-1].nbytes
    return Entry(stamp, header.source, header.layouts, arrays)


def _padding(size: int) -> bytes:
    return bytes(-size % ALIGNMENT)
