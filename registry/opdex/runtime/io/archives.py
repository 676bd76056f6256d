"""Data sets whose samples are spans of large files. Remote ones are fetched, kept and shuffled in blocks."""

from collections.abc import Sequence

import numpy as np

from ..data.batch import Int64s
from ..kernel.structs import Table
from ..sampling.blocks import block_order
from ..sampling.orders import Order
from ..urls import without_secrets
from .block_cache import BlockCache
from .files import STEPS_AHEAD, Fetched, Files
from .read_ahead import MOST_SAMPLES_AHEAD
from .reading import Dataset, joined_stamps

# Saved states rely on the order that follows from these two.
BLOCK_BYTES = 2 << 20
WINDOW_BYTES = 128 << 20
"""About this much is shuffled together. Three times as much is kept: two windows for a batch, and the next."""


class ArchiveDataset(Dataset):
    parallel = has_stamps = True

    def __init__(self, files: Files, spans: Table, originals: Files | None = None) -> None:
        """`spans` has a column for each sample, with all that is read for it. The samples come file by file.

        `originals` are the user's files, where some of `files` are unpacked copies.
        """
        self._files, self._originals = files, originals or files
        self._sample_spans = np.atleast_2d(spans)
        self._is_in_blocks = files.is_remote and spans.size > 0
        if self._is_in_blocks:
            self._edges, total_bytes = _blocks(self._sample_spans)
            count = len(self._edges) - 1
            self._window = max(1, WINDOW_BYTES // max(BLOCK_BYTES, total_bytes // count))
            self._blocks = BlockCache[Fetched](3 * self._window)
            self.samples_ahead = min(self._window * spans.shape[-1] // count // 2 + 1, MOST_SAMPLES_AHEAD)

    def order(self, shuffle_seed: int | None) -> Order:
        if not self._is_in_blocks:
            return super().order(shuffle_seed)
        return block_order(np.diff(self._edges), self._window, shuffle_seed)

    def read_ahead(self, indices: Int64s) -> None:
        self.files_for(indices)

    def stamps(self, indices: Int64s, threads: int) -> Sequence[object]:
        spans = self._sample_spans[:, indices]
        names = [without_secrets(self.source(index)) for index in indices.tolist()]
        return joined_stamps(self._originals.stamps(spans["file"][0], threads), spans.T.tolist(), names)

    def close(self) -> None:
        if self._is_in_blocks:
            self._blocks.clear()

    def files_for(self, indices: Int64s) -> Files:
        """Return the files to read some samples from, with their blocks on the way."""
        if not self._is_in_blocks:
            return self._files
        numbers = dict.fromkeys((self._edges.searchsorted(indices, side="right") - 1).tolist())
        per_batch = len(indices) * (len(self._edges) - 1) // int(self._edges[-1])
        self._blocks.make_room(3 * self._window + STEPS_AHEAD * per_batch)
        return self._files.with_fetched(map(self._block, numbers))

    def _block(self, number: int) -> Fetched:
        block = self._blocks.get(number, self._fetch)
        if any(fetch.has_failed for fetches in block.values() for fetch in fetches):
            self._blocks.pop(number)
            return self._blocks.get(number, self._fetch)
        return block

    def _fetch(self, block: int) -> Fetched:
        return self._files.fetch(self._sample_spans[:, self._edges[block] : self._edges[block + 1]].ravel())


def _blocks(spans: Table) -> tuple[Int64s, int]:
    """Return the first sample of each block and then the number of samples, and about how many bytes all take."""
    files, sizes = spans["file"][0], spans["size"].sum(axis=0)
    firsts = np.append(0, np.flatnonzero(np.diff(files)) + 1)
    counts = np.diff(firsts, append=len(files))
    # What lies between the spans is fetched too, so each sample bears an even share of it.
    extents = np.maximum.reduceat((spans["offset"] + spans["size"]).max(axis=0), firsts)
    sizes += (np.maximum(extents - np.add.reduceat(sizes, firsts), 0) // counts).repeat(counts)
    before = sizes.cumsum() - sizes
    blocks = (before - before[firsts].repeat(counts)) // BLOCK_BYTES
    return np.unique(np.concatenate([firsts, np.flatnonzero(np.diff(blocks)) + 1, [len(files)]])), int(sizes.sum())
