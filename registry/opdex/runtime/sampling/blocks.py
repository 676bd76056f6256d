"""Shuffling data that is cheap to read only in blocks, such as Parquet's row groups or ranges of a remote tar.

Each epoch puts the blocks in a random order, takes them a few at a time, and shuffles the samples of each such
*window* among themselves. Saved states rely on this order, so it must never change.
"""

import dataclasses
import functools
import zlib
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ..data.batch import Int64s
from .once import computed_once
from .orders import Order, Part, permuted_between, plain_order
from .shuffling import permuted

_SHORTEST_RUN = 8
"""With shorter runs, a shard that starts over has so few orders that the same one comes again."""


class _Layout(NamedTuple):
    """The blocks of one part of an epoch, in their shuffled order."""

    starts: Int64s
    """The first sample of each."""
    offsets: Int64s
    """The number of samples before each, and then that of all."""
    window_edges: Int64s
    """The offsets at which windows start, and the last one ends."""


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Blocked(Order):
    """A reader that keeps the blocks of two windows, since a batch may lie across both, loads each block once."""

    edges: Int64s
    """The first sample of each block, and then the number of samples."""
    window: int
    """The most blocks that are mixed at a time."""

    def samples_at(self, positions: Int64s, part: Part) -> Int64s:
        starts, offsets, window_edges = _layout(self, part)
        mixed = permuted_between(positions - part.span.start, window_edges, part.key)
        blocks = offsets.searchsorted(mixed, side="right") - 1
        samples: Int64s = starts[blocks] + mixed - offsets[blocks]
        return samples

    @property
    def longest_run(self) -> int:
        return max(_SHORTEST_RUN, self.length * self.window // (len(self.edges) - 1) // 4)

    @computed_once
    def fingerprint(self) -> str:
        return f"/blocks-{self.window}-{zlib.crc32(self.edges.astype('<i8').tobytes()):08x}"


@functools.lru_cache(maxsize=16)
def _layout(order: Blocked, part: Part) -> _Layout:
    edges = np.unique(order.edges.clip(part.span.start, part.span.stop))
    count = len(edges) - 1
    blocks = permuted(np.arange(count), count, part.key)
    offsets = np.append(0, np.diff(edges)[blocks].cumsum())
    # The windows are of even size: a last one with a block or two would hardly be mixed.
    windows = -(-count // order.window)
    return _Layout(edges[blocks], offsets, offsets[np.arange(windows + 1) * count // windows])


def block_order(sizes: npt.ArrayLike, window: int, shuffle_seed: int | None) -> Order:
    """Return the order for a data set whose blocks have these numbers of samples, mixing `window` blocks at a time."""
    edges = np.unique(np.append(0, np.cumsum(sizes, dtype=np.int64)))
    if shuffle_seed is None or len(edges) - 1 <= window:
        return plain_order(int(edges[-1]), shuffle_seed)
    return Blocked(int(edges[-1]), shuffle_seed, edges=edges, window=window)
