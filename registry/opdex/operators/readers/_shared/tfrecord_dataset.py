"""The data set of `readers.tfrecord`: where each record lies, from its file's headers or from an index."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from opdex import _native
from opdex.runtime import Batch
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.archives import ArchiveDataset
from opdex.runtime.io.files import Files
from opdex.runtime.io.kept_index import kept_index
from opdex.runtime.io.spans import ANY_VERSION, Span
from opdex.runtime.io.storage import Version, map_paths, open_file, read_at, version_of
from opdex.tfrecord import Feature

from .compressed import SIGNS_OF_DAMAGE, Unpacked, unpacked_pieces
from .listing import blaming
from .text_files import SPACE, integer_columns

_INDEX_LINE = rf"([0-9]{{1,17}}+){SPACE}++([0-9]{{1,17}}+)"


class Examples(ArchiveDataset):
    def __init__(self, paths: Sequence[str], index_paths: Sequence[str], features: dict[str, Feature]) -> None:
        self._paths, self._features, self._unpacked = paths, features, Unpacked()
        stored, versions, tables, self._starts = [], [], [], []
        originals = list(map_paths(_version_of, paths))
        opened = map_paths(self._open, paths, originals, index_paths or itertools.repeat(""))
        for number, (path, version, start, offsets, sizes) in enumerate(opened):
            stored.append(path)
            versions.append(version)
            tables.append(Span.table(len(sizes), file=number, offset=start + offsets, size=sizes))
            self._starts.append(start)
        self._spans = np.concatenate(tables, dtype=Span.numpy_dtype)
        super().__init__(Files(stored, versions), self._spans, Files(paths, originals))

    def _open(self, path: str, version: Version, index_path: str) -> tuple[str, Version, int, Int64s, Int64s]:
        """Return the file to read with its version, where the contents start in it, and their records' spans."""
        with blaming(path):
            start, size = 0, version[0]
            if size and (copy := self._unpack(path)):
                path, version, (start, size) = self._unpacked.path, ANY_VERSION, copy
            if index_path:
                return path, version, start, *_indexed(index_path, size)
            sizes = np.asarray(kept_index("tfrecord-1", path, version, lambda: _scanned(path, start, size)), np.int64)
            return path, version, start, sizes.cumsum() - sizes, sizes

    def _unpack(self, path: str) -> tuple[int, int] | None:
        """Return the offset and the size of a compressed file's contents in the temporary file."""
        with open_file(path) as file:
            # A plain file starts with a length, which may look like any signature.
            if _native.formats.starts_with_tfrecord(read_at(file)):
                return None
            if (pieces := unpacked_pieces(file)) is None:
                raise ValueError("it is not a TFRecord file, either plain or compressed, or its start is damaged.")
            try:
                return self._unpacked.add("it", pieces)
            except SIGNS_OF_DAMAGE as error:
                raise ValueError(f"the compressed file is truncated or damaged: {error}.") from None

    def __len__(self) -> int:
        return len(self._spans)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        records = self.files_for(indices).read(self._spans.take(indices), op.context.threads)
        return tuple(_native.formats.parse_tfrecords(records, self._features, op.context.threads))

    def source(self, index: int) -> str:
        file, offset, _ = self._spans[index].item()
        return f"{self._paths[file]}:{offset - self._starts[file]}"


def _version_of(path: str) -> Version:
    with blaming(path):
        return version_of(path)


def _scanned(path: str, start: int, size: int) -> Int64s:
    with open_file(path) as file:
        sizes: Int64s = _native.formats.tfrecord_sizes(read_at(file), start, size)
    return sizes


def _indexed(index_path: str, size: int) -> tuple[Int64s, Int64s]:
    """Return the offsets and sizes that an index lists. Each is held against its record when that is read."""
    offsets, sizes = integer_columns(index_path, _INDEX_LINE, "is not a byte offset and a size.")
    end = int((offsets + sizes).max(initial=0))
    if end > size:
        raise ValueError(
            f"it has {size} bytes, but {index_path} lists records up to byte {end}. "
            "The file is truncated, or the index belongs to another."
        )
    # An index that leaves out records here and there is a selection.
    if end < size and sizes.sum() == end:
        raise ValueError(
            f"{index_path} lists {len(sizes)} records, but more follow them. It was made before those were added, or "
            "is truncated. Make it again, or leave 'index_path' out."
        )
    return offsets, sizes
